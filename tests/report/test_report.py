import pandas as pd
import pytest

import mirkinstat as ms
from mirkinstat.errors import DataError
from tests.support.reporting import SIZE_TABLE, create_stub_result


def test_section_order():
    finding, body, treatment = create_stub_result(SIZE_TABLE).document().sections
    assert [finding.name, body.name, treatment.name] == ["finding", "body", "treatment"]
    notes, treatment_text = treatment.elements
    assert (notes.items[0].text, treatment_text.text) == (
        "Two rows were dropped.",
        "Columns were scaled.",
    )


def test_summary_omits_tables():
    result = create_stub_result(SIZE_TABLE)
    assert str(result) == repr(result) == result.summary()
    assert "- Cluster 2 is here." in str(result)
    assert "Two rows were dropped." in str(result)
    assert "1,200" not in str(result)


@pytest.mark.parametrize("names", [["A", "B"], {"1": "A", "2": "B"}, pd.Series({2: "B", 1: "A"})])
def test_names_accepts_list_mapping_and_series(names):
    assert "- A is here.\n- B is here." in create_stub_result().to_text(names=names)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "size"}, "Did you mean 'sizes'"),
        ({"sections": ["bod"]}, "Did you mean 'body'"),
        ({"digit": 2}, "Did you mean 'digits'"),
        ({"digits": 0}, "from 1 to 17"),
        ({"names": "A"}, "list or a mapping"),
        ({"names": {3: "C"}}, "gives 'C' to 3, but no cluster.* The labels are 1 and 2"),
        ({"names": ["A", "B", "C"], "table": "sizes"}, "gives 'C' to 3"),
        ({"names": ["A", "A"]}, "two clusters 'A'"),
        ({"names": {1: "Cluster 2"}}, "two clusters 'Cluster 2'"),
        ({"templates": "absent"}, "templates must be an existing directory"),
    ],
)
def test_invalid_options_raise(options, message):
    with pytest.raises(DataError, match=message):
        create_stub_result(SIZE_TABLE).to_html(**options)


def test_names_without_clusters_raises():
    with pytest.raises(DataError, match="no clusters to name"):
        ms.compare([1, 1, 2, 2], [1, 2, 2, 2]).to_text(names=["A", "B"])


def test_names_apply_to_standalone_table():
    lines = create_stub_result().to_text(table="decomposition", names=["A", "B"]).splitlines()
    assert [line.split() for line in lines[4:6]] == [["A", "6", "60.0%"], ["B", "3", "30.0%"]]
