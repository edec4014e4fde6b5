"""Print the glossary page of the manual."""

from mirkinstat.report.glossary import load_topics
from mirkinstat.report.writers.escaping import escape_markdown

PAGE_HEADER = """# Glossary

The columns of `result.tables`, the label that each has in a report, and what it means.
`python -m mirkinstat.report.glossary > docs/glossary.md` writes this page from the TOML files in
`mirkinstat/report/glossary/`.
"""


def render_glossary_page() -> str:
    """Return the glossary in Markdown, with a table per topic."""
    lines = [PAGE_HEADER]
    for topic, terms in sorted(load_topics().items(), key=lambda item: item[0] != "common"):
        lines += [f"## {topic.replace('_', ' ').capitalize()}\n"]
        lines += ["| Column | Label | Meaning |", "|---|---|---|"]
        for name, term in terms.items():
            lines.append(
                f"| `{name}` | {escape_markdown(term.label)} | {escape_markdown(term.meaning)} |"
            )
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(render_glossary_page(), end="")
