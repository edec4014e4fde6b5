import re

import numpy as np
import pandas as pd
import pytest

from mirkinstat.report import glossary
from mirkinstat.report.document import Cell, Paragraph, Table
from tests.support.reporting import (
    SPECIAL_TEXTS,
    compile_latex,
    create_large_result,
    create_stub_result,
    create_text_result,
    run_command,
)

pytestmark = pytest.mark.needs("pdflatex", "lualatex", "pdftotext")
both_engines = pytest.mark.parametrize("engine", ["pdflatex", "lualatex"])
SYMBOLS = "η² χ² Φ² τ λ μ Σ ≥ ≤ × − ± L² √ ≈ → ∞ ≠ x₁ ′ · … – — “a” ° µ €"


def write_article(directory, fragment, options="10pt"):
    """Write an article that inputs `fragment` with only its declared packages; return its path."""
    (directory / "table.tex").write_text(fragment, "utf-8")
    packages = re.match(r"% Needs (.*)", fragment)[1]
    body = r"\begin{document}\input{table}\end{document}"
    (directory / "paper.tex").write_text(rf"\documentclass[{options}]{{article}}{packages}{body}")
    return directory / "paper.tex"


@both_engines
def test_special_characters_are_escaped(engine, tmp_path):
    path = tmp_path / "my 50% report.v2" / "r é.tex"
    path.parent.mkdir()
    create_text_result([*SPECIAL_TEXTS, "Größe", "Łódź"]).to_latex(path)
    text = compile_latex(engine, path.rename(path.with_name("r.tex")))
    for expected in [*SPECIAL_TEXTS, "Größe", "Łódź"]:
        assert text.count(expected.replace(" ", "")) >= 7, expected
    assert "Figure1" in text


@both_engines
def test_symbols_and_glossary_compile(engine, tmp_path):
    meanings = (
        Paragraph(f"{term.label} {term.meaning}") for term in glossary.load_terms().values()
    )
    result = create_stub_result(
        Paragraph(SYMBOLS), *meanings, *create_text_result(["Việt", "Şık"]).elements
    )
    (tmp_path / "r.tex").write_text(result.to_latex(), "utf-8")
    text = compile_latex(engine, tmp_path / "r.tex")
    assert all(symbol in text for symbol in "ηχΦτλΣ≥≤×−±√≈→")
    assert "U+" not in text


def test_non_latin_text_compiles_with_both_engines(tmp_path):
    words = ["Ελλάδα", "Москва", "Größe"]
    create_text_result(words).to_latex(path := tmp_path / "r.tex")
    text = compile_latex("lualatex", path)
    assert all(text.count(word) >= 7 for word in words)
    assert "Use lualatex" in run_command(
        "pdflatex", "-halt-on-error", path.name, directory=tmp_path
    )
    printed = " ".join(run_command("pdftotext", path.with_suffix(".pdf"), "-").split())
    assert "[U+041C]" in printed
    assert "with lualatex to read them" in printed
    assert "lualatex" not in text


def test_fragment_declares_font_requirement():
    assert "use lualatex" in create_text_result(["Москва"]).to_latex(table="square")
    assert "use lualatex" not in create_text_result(["Việt η²", "Łódź"]).to_latex(table="square")


def test_fragment_substitutes_characters_that_pdflatex_lacks(tmp_path):
    words = ["Việt", "₹5", "Москва", "Wałęsa «x»", "Hương ✓"]
    path = write_article(tmp_path, create_text_result(words).to_latex(table="square"))
    log = run_command("pdflatex", "-halt-on-error", path.name, directory=tmp_path)
    assert "U+20B9 is substituted. Compile with lualatex" in log
    text = run_command("pdftotext", path.with_suffix(".pdf"), "-")
    assert "INR5" in text
    assert "[U+041C]" in text


@pytest.mark.parametrize(("engine", "title"), [("pdflatex", "Crowded"), ("lualatex", "Тесно")])
def test_large_report_fits_page_with_all_cells(engine, title, tmp_path):
    result = create_large_result(30)
    result.to_latex(tmp_path / "r.tex", title=title)
    text = compile_latex(engine, tmp_path / "r.tex")
    assert all(f"{value:,.1f}" in text for value in result.tables["wide"].to_numpy().flat)
    assert set(re.findall(r"Table(\d+)", text)) == {"1", "2", "3", "4"}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("wide", "10pt"),
        ("pairs", "11pt"),
        ("across", "10pt"),
        ("wordy", "12pt"),
        ("wordy", "twocolumn"),
        ("pairs", "twocolumn"),
    ],
)
def test_large_fragment_fits_article(name, options, tmp_path):
    text = compile_latex(
        "pdflatex", write_article(tmp_path, create_large_result().to_latex(table=name), options)
    )
    assert set(re.findall(r"Table(\d+)", text)) == {"1"}


@both_engines
def test_small_fragment_requires_only_booktabs(engine, tmp_path):
    frame = pd.DataFrame({"η² ≥ χ²": -1.5, "share": 0.25}, SPECIAL_TEXTS)
    fragment = create_stub_result(Table("t", "Caption", frame, shade="size")).to_latex(
        table="t", title="Mine"
    )
    assert fragment.startswith("% Needs \\usepackage{booktabs}\n")
    text = compile_latex(engine, write_article(tmp_path, fragment))
    assert "Table1:Mine" in text
    assert r"\input{x}−1.5025.0%" in text


def test_four_cluster_profile_is_one_panel(tmp_path):
    headings = ["Cluster 1", "Cluster 2", "Cluster 3", "Cluster 4", "Total"]
    frame = pd.DataFrame(124, ["flipper_length_mm", "Supplementary features"], headings)
    frame = frame.map(lambda n: Cell(n, "size", 1.0, "percent"))
    frame = frame.assign(effect=Cell(0.5, "effect_size"), p=Cell(0.0, "p_value"))
    result = create_stub_result(Table("profile", "Profile", frame, term=""))
    text = compile_latex("pdflatex", write_article(tmp_path, result.to_latex(table="profile")))
    assert "Cluster1Cluster2Cluster3Cluster4" in text
    assert "Continued" not in text


@pytest.mark.parametrize(("column_count", "environment"), [(2, "table"), (7, "table*")])
def test_only_wide_table_spans_two_columns(column_count, environment, tmp_path):
    frame = pd.DataFrame(1234.5, ["a", "b"], [f"Head {j}" for j in range(column_count)])
    fragment = create_stub_result(Table("t", "T", frame, term="contribution")).to_latex(table="t")
    assert rf"\begin{{{environment}}}" in fragment
    assert "1,23" in compile_latex("pdflatex", write_article(tmp_path, fragment, "twocolumn"))


def test_fragment_label_and_notes_override(tmp_path):
    result = create_stub_result(Table("t", "T", pd.DataFrame({"size": [1]})))
    (tmp_path / "notes.tex.j2").touch()
    result.to_latex(tmp_path / "men.tex", table="t", templates=tmp_path)
    fragment = (tmp_path / "men.tex").read_text("utf-8")
    assert r"\label{tab:men}" in fragment
    assert "members" in result.to_latex(table="t")
    assert "members" not in fragment


def test_long_text_wraps_in_numeric_column(tmp_path):
    date = Cell(pd.Timestamp("2026-03-29 13:24"), "", pd.Timedelta(days=16.7))
    column = [Cell(1.5, "", 0.5), 2.5, date, "Neither agree nor disagree with the statement"]
    frame = pd.DataFrame(dict.fromkeys("abc", column))
    fragment = create_stub_result(Table("t", "T", frame, term="")).to_latex(table="t")
    text = compile_latex("pdflatex", write_article(tmp_path, fragment))
    assert "Continued" not in text
    assert text.count("disagree") == text.count("(16.7days)") == 3


def test_longtable_headings_align_after_one_pass(tmp_path):
    frame = pd.DataFrame({"size": 7777}, [f"A rather long label {i}" for i in range(80)])
    path = write_article(
        tmp_path, create_stub_result(Table("t", "Long", frame)).to_latex(table="t")
    )
    compile_latex("pdflatex", path)
    words = run_command("pdftotext", "-bbox", path.with_suffix(".pdf"), "-")
    right_edges = re.findall(r'xMax="([\d.]+)"[^>]*>(?:Size|7,777)<', words)
    assert len(right_edges) > 81
    assert np.ptp(np.array(right_edges, float)) < 1
