from pathlib import Path

from mirkinstat.report import glossary
from mirkinstat.report.glossary.__main__ import render_glossary_page


def test_terms_are_unique_and_complete():
    names = [name for topic in glossary.load_topics().values() for name in topic]
    assert [name for name in set(names) if names.count(name) > 1] == []
    for name, term in glossary.load_terms().items():
        assert term.format in glossary.Format.__args__, name
        assert term.meaning.endswith("."), name


def test_glossary_page_is_current():
    committed_page = (Path(__file__).parents[2] / "docs" / "glossary.md").read_text("utf-8")
    assert committed_page == render_glossary_page(), (
        "python -m mirkinstat.report.glossary > docs/glossary.md"
    )
