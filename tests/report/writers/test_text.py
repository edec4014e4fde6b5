import pandas as pd

from mirkinstat.report.document import Table
from tests.support.reporting import create_stub_result


def test_decimal_alignment_with_wide_characters():
    frame = pd.DataFrame(
        {"x": [1200.5, 0.0012]}, pd.MultiIndex.from_product([["g"], ["東京", "b"]])
    )
    lines = create_stub_result(Table("t", "T", frame)).to_text(table="t").splitlines()
    assert lines[4:] == ["g", "  東京  1,200.5", "  b         0.0012"]
