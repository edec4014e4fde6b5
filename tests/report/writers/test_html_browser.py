import html
import json
import re

import pytest

from mirkinstat.report.document import PHONE_INCHES
from tests.support.reporting import (
    SPECIAL_TEXTS,
    create_figure,
    create_large_result,
    create_stub_result,
    create_text_result,
    run_chromium,
    run_command,
)

pytestmark = pytest.mark.needs("chromium")


def draw_line(figure):
    figure.subplots().plot([1, 2])


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("browser")


@pytest.fixture(scope="module")
def measurements(directory):
    """Return measurements of reports in fixed-width iframes, from one browser process."""
    figures = (
        create_figure("a", "A", draw_line, compact=(PHONE_INCHES, 3)),
        create_figure("b", "B", draw_line),
    )
    cases = {
        "text": (
            create_text_result(SPECIAL_TEXTS),
            1000,
            """return [page.scripts.length, frame.performance.getEntriesByType("resource").length,
                ...["p", "th", "td", "svg text"].map(tag => all(tag).map(e => e.textContent))]""",
        ),
        "tables": (
            create_large_result(12),
            360,
            """const box = all(".scroll")[0], label = box.querySelector("tbody th");
            box.scrollLeft = 500;
            const {left, width} = label.getBoundingClientRect(), root = page.documentElement;
            return [root.scrollWidth - root.clientWidth, box.scrollLeft,
                    left - box.getBoundingClientRect().left, width / box.clientWidth]""",
        ),
        "figures": (
            create_stub_result(*figures),
            360,
            """return all(".picture .scroll").map(box => {
                const text = box.querySelector("text");
                const size = parseFloat(frame.getComputedStyle(text).fontSize);
                return [size * text.getScreenCTM().a, box.scrollWidth > box.clientWidth];
            })""",
        ),
    }
    calls = ", ".join(
        f"{name}: measure(frames[{i}], (frame, page, all) => {{{body}}})"
        for i, (name, (_, _, body)) in enumerate(cases.items())
    )
    script = f"""const measure = (frame, callback) =>
        callback(frame, frame.document, query => [...frame.document.querySelectorAll(query)]);
        onload = () => document.body.textContent = JSON.stringify({{{calls}}})"""
    frames = "".join(
        f'<iframe width="{width}" height="3000" srcdoc="{html.escape(result.to_html())}"></iframe>'
        for result, width, _ in cases.values()
    )
    path = directory / "frames.html"
    path.write_text(f'<meta charset="utf-8"><script>{script}</script>{frames}', "utf-8")
    dom = run_chromium(directory, "--hide-scrollbars", "--dump-dom", path.as_uri())
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


def test_text_is_escaped_and_no_resource_is_fetched(measurements):
    scripts, fetched, *texts_by_tag = measurements["text"]
    assert (scripts, fetched) == (0, 0)
    for texts in texts_by_tag:
        assert set(SPECIAL_TEXTS) <= set(texts)


def test_narrow_viewport_scrolls_table_with_sticky_labels(measurements):
    overflow, scrolled, shift, label_share = measurements["tables"]
    assert (overflow, scrolled, shift) == (0, 500, 0)
    assert label_share < 0.5


def test_narrow_viewport_keeps_figures_legible(measurements):
    pixels, scrolls = zip(*measurements["figures"], strict=True)
    assert min(pixels) > 8.5
    assert scrolls == (False, True)


@pytest.mark.needs("pdftotext")
def test_wide_table_prints_all_cells_legibly(directory):
    result = create_large_result(12)
    result.to_html(directory / "r.html")
    run_chromium(
        directory, f"--print-to-pdf={directory / 'r.pdf'}", (directory / "r.html").as_uri()
    )
    words = run_command("pdftotext", "-bbox", directory / "r.pdf", "-")
    boxes = re.findall(r'yMin="([\d.]+)"[^>]*yMax="([\d.]+)">([^<]+)<', words)
    points = {word: float(bottom) - float(top) for top, bottom, word in boxes}
    assert all(points[f"{value:,.1f}"] > 6.5 for value in result.tables["wide"].to_numpy().flat)
