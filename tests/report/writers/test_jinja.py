import re

import pandas as pd
import pytest

from mirkinstat.errors import DataError
from mirkinstat.report.document import Table
from tests.support.reporting import (
    REPORT_METHODS,
    SIZE_TABLE,
    create_stub_result,
    create_text_result,
)


@pytest.mark.parametrize("method_name", REPORT_METHODS)
def test_report_options_are_applied(method_name):
    write = getattr(create_stub_result(SIZE_TABLE), method_name)
    text = write(title="Birds", digits=4, names={1: "Gentoo"}, sections=["body", "finding"])
    assert text.index("Birds") < text.index("61.23") < text.index("Gentoo is here")
    assert "Cluster 2 is here" in text
    assert "dropped" not in text


@pytest.mark.parametrize("method_name", REPORT_METHODS)
def test_term_is_defined_once(method_name):
    second_table = Table("again", "Again", SIZE_TABLE.frame)
    assert (
        getattr(create_stub_result(SIZE_TABLE, second_table), method_name)().count(
            "The number of members"
        )
        == 1
    )


@pytest.mark.parametrize("method_name", REPORT_METHODS)
def test_table_option_disables_truncation(method_name):
    frame = pd.DataFrame({"size": range(1000)}, [f"r{i}x" for i in range(1000)])
    write = getattr(create_stub_result(Table("long", "Long", frame, total_rows=1)), method_name)
    report = write()
    assert "the first 399 of 999 rows" in report
    assert ("r500x" in report, "r999x" in report) == (False, True)
    assert len(re.findall(r"r\d+x", write(table="long"))) == 1000
    excerpt = create_stub_result(Table("long", "Long", frame[:5]), long=frame)
    assert len(re.findall(r"r\d+x", getattr(excerpt, method_name)(table="long"))) == 1000


@pytest.mark.parametrize("method_name", REPORT_METHODS)
def test_empty_and_mixed_type_tables(method_name):
    mixed = pd.DataFrame(
        [[pd.Timestamp("2020-01-02"), (1, "b"), 1e200, None]],
        pd.MultiIndex.from_tuples([("g", 2.5, None)]),
        pd.MultiIndex.from_product([["x", "y"], [1, 2]]),
    )
    frames = {"no_rows": SIZE_TABLE.frame[:0], "no_columns": SIZE_TABLE.frame[[]], "odd": mixed}
    text = getattr(
        create_stub_result(*(Table(n, n, f, shade="size") for n, f in frames.items())), method_name
    )()
    assert all(part in text for part in ("2020-01-02", "1, b", "1e200", "y, 2"))


def test_control_characters_are_removed():
    result = create_text_result(["a\x1b[31mb", "c\nd\x00e"])
    for method_name in ["to_markdown", "to_text", "to_latex"]:
        assert not re.search("[\x00\x1b]|c\nd", getattr(result, method_name)())


def test_template_directory_overrides_builtin(tmp_path):
    template = tmp_path / "report.html.j2"
    template.write_text(
        '{% extends "default/report.html.j2" %}{% block footer %}By {{ title }}{% endblock %}'
    )
    html = create_stub_result(SIZE_TABLE).to_html(title="<b>", templates=tmp_path)
    assert "By &lt;b&gt;" in html
    assert "1,200" in html
    template.write_text("{{ titel }}")
    with pytest.raises(DataError, match="titel"):
        create_stub_result().to_html(templates=tmp_path)
