"""Stub results for report tests, and wrappers for the programs that render reports."""

import os
import re
import subprocess
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mirkinstat.core.decomposition import Decomposition
from mirkinstat.report.document import Cell, Figure, Item, Items, Paragraph, Section, Style, Table
from mirkinstat.report.figures.axes_helpers import add_point_labels, draw_heat_map
from mirkinstat.results.base import ITEXResult

SPECIAL_TEXTS = [
    "<script>alert(1)</script>",
    r"\input{x}",
    "$x^2$",
    r"$\frac$",
    "a|b",
    "50%_&#~^",
    "=1+1",
    "[1] *a* `b`",
    "a--b &amp; _c_",
    "{{ 7*7 }} << 7 >>",
]

REPORT_METHODS = ["to_html", "to_latex", "to_markdown", "to_text"]
SIZE_TABLE = Table("sizes", "Sizes", pd.DataFrame({"size": [1200, 34], "share": [0.61234, 0.3]}))


def create_figure(name, caption, draw, *arguments, **options):
    """Return a `Figure` with empty data."""
    return Figure(name, caption, draw, *arguments, data=pd.DataFrame(), **options)


LINE_FIGURE = create_figure(
    "line", "A line", lambda figure: figure.subplots().plot([1, 2], marker="o")
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StubResult(ITEXResult):
    kind = "shown"
    elements: tuple = ()
    frames: dict = field(default_factory=dict)

    def _build_tables(self):
        return {e.name: e.frame for e in self.elements if isinstance(e, Table)} | dict(self.frames)

    def _build_finding(self, style: Style):
        items = (Item(f"{style.get_display_name(k)} is here.", colour=k - 1) for k in (1, 2))
        return Paragraph("Two were found.", "lead"), Items(tuple(items))

    def _build_sections(self, style: Style):
        treatment = Section("treatment", "Ignored", (Paragraph("Columns were scaled."),))
        return treatment, Section("body", "The body", self.elements)


def create_stub_result(*elements, title="A report", notes=("Two rows were dropped.",), **frames):
    """Return a two-cluster result whose report holds `elements`, and whose tables add `frames`."""
    contributions = pd.Series([6.0, 3.0], pd.Index([1, 2], name="cluster"))
    decomposition = Decomposition(10.0, contributions, 1.0)
    return StubResult(
        method="shown",
        title=title,
        decomposition=decomposition,
        notes=notes,
        elements=elements,
        frames=frames,
    )


def create_text_result(texts):
    """Return a result with each text as a paragraph, item, label, cell and figure label."""
    square = pd.DataFrame(np.eye(len(texts)), texts, texts)

    def draw(figure):
        left, right = figure.subplots(1, 2)
        draw_heat_map(left, square)
        right.plot(range(1, len(texts) + 1), label=texts[0])
        right.set(xlabel=texts[-1], xlim=(-10, 20), yscale="log")
        add_point_labels(right, range(len(texts)), range(1, len(texts) + 1), texts)

    grouped = pd.DataFrame({"words": texts}, pd.MultiIndex.from_arrays([texts, texts[::-1]]))
    return create_stub_result(
        *map(Paragraph, texts),
        Items(tuple(Item(text, (text,)) for text in texts)),
        Table("square", texts[0], square, term="contribution", shade="size", note=texts[-1]),
        Table("grouped", "Groups", grouped),
        create_figure("picture", texts[0], draw, (8, 4)),
        title=" ".join(texts[:2]),
        notes=tuple(texts),
    )


def create_large_result(feature_count=60):
    """Return a result with 25 clusters and `feature_count` features, all with long names."""
    features = [
        f"q{j}_how_satisfied_are_you_with_the_service_{'W' * (j % 30)}"
        if j % 2
        else f"Question {j}: how often in the last twelve months did you visit the library"
        for j in range(feature_count)
    ]
    clusters = [f"Cluster {k} of occasional visitors" if k % 3 else f"C{k}" for k in range(25)]
    units = 10.0 ** (np.arange(feature_count) % 5)[:, None]
    values = np.random.default_rng(0).lognormal(size=(feature_count, 25)) * units
    frame = pd.DataFrame(values, features, clusters)
    colours = {name: k for k, name in enumerate(clusters)}
    pairs = frame.map(lambda x: Cell(x, "size", x / 1e6, "share"))
    rules = pd.DataFrame(
        {"words": [" and ".join(features[k : k + 4]) for k in range(25)]}, clusters
    )
    return create_stub_result(
        Paragraph("x" * 300),
        Table("wide", "Wide", frame, term="contribution", shade="size", colours=colours),
        Table("pairs", "Pairs", pairs.iloc[:12], term="size", colours=colours),
        Table("across", "Across", frame.T.iloc[:3], term="", colours=colours),
        Table("wordy", "Wordy", rules.assign(share=0.5), colours=colours),
        create_figure(
            "heat", "Heat", lambda figure: draw_heat_map(figure.subplots(), frame), (6.4, 7)
        ),
    )


def run_command(*command, directory=None):
    """Run `command` in `directory`, assert that it succeeds, and return its stdout."""
    process = subprocess.run(command, cwd=directory, capture_output=True, timeout=300, check=False)
    output = process.stdout.decode(errors="replace")
    assert process.returncode == 0, output[-3000:] + process.stderr.decode(errors="replace")[-1000:]
    return output


def compile_latex(engine, path):
    """Return the PDF's text without whitespace, asserting no overfull box or missing glyph."""
    run_command(
        engine, "-interaction=nonstopmode", "-halt-on-error", path.name, directory=path.parent
    )
    log = path.with_suffix(".log").read_text(errors="replace")
    assert not re.findall(r"Overfull.*|Missing character.*|Float too large.*", log)
    return "".join(run_command("pdftotext", "-raw", path.with_suffix(".pdf"), "-").split())


def run_chromium(directory, *arguments):
    """Run headless Chromium with a profile in `directory`, and return its stdout."""
    root_flags = ["--no-sandbox"] * (os.geteuid() == 0)
    headless_flags = [
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--incognito",
    ]
    return run_command(
        "chromium",
        *headless_flags,
        *root_flags,
        f"--user-data-dir={directory / 'profile'}",
        *arguments,
    )
