import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirkinstat.report.document import Cell, Table
from mirkinstat.report.numbers import (
    format_count,
    format_distinct_pair,
    format_list,
    format_number,
    format_percent,
    format_plural,
)
from mirkinstat.report.palette import get_palette_colour, get_palette_marker
from mirkinstat.report.tables.formatted_table import format_table

finite = st.floats(-1e300, 1e300)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (5076.02, "5,076"),
        (14.98, "15.0"),
        (999.7, "1,000"),
        (0.5, "0.5"),
        (-0.0, "0"),
        (-0.012345, "−0.0123"),
        (1e200, "1e200"),
        (1.2345e-12, "1.23e−12"),
        (np.float32(2.5), "2.5"),
        (np.int64(1234567), "1,234,567"),
        (-np.inf, "−∞"),
        (np.nan, "–"),
        (pd.NA, "–"),
        (pd.NaT, "–"),
        ("007", "007"),
        (pd.Timestamp("2020-03-01"), "2020-03-01"),
        (pd.Timestamp("2020-03-01 10:30:12.5", tz="Asia/Tokyo"), "2020-03-01 10:30"),
        (pd.Timedelta(hours=36), "1.5 days"),
    ],
)
def test_number_formatting(value, text):
    assert format_number(value) == text


@given(finite, st.integers(1, 10))
def test_number_round_trips_to_requested_digits(x, digits):
    parsed = float(format_number(x, digits).replace("−", "-").replace(",", ""))
    assert abs(parsed - x) <= 0.51 * 10.0 ** (1 - digits) * abs(x) + 1e-323


@given(finite, st.floats(1e-15, 1e-2))
def test_close_numbers_format_differently(x, step):
    first, second = format_distinct_pair(x, x * (1 + step), 3)
    assert (first == second) == (x == x * (1 + step))


def test_distinct_pair_uses_minimal_digits():
    assert format_distinct_pair(217.19, 200.92, 3) == ("217", "201")
    assert format_distinct_pair(15, 15.02, 3) == ("15", "15.02")


def test_percent_reserves_0_and_100_for_exact_values():
    shares = [0, 1e-9, 0.004, 0.364, 0.996, 1 - 1e-16, 1, 1.002, -0.001]
    expected = ["0%", "<1%", "<1%", "36%", ">99%", "100%", "100%", ">100%", ">−1%"]
    assert [format_percent(share) for share in shares] == expected
    assert format_percent(0.99999, 1) == ">99.9%"


def test_count_plural_and_list_formatting():
    assert [format_count(n) for n in (1234, 12.5, 2.9999999999999)] == ["1,234", "12.5", "3"]
    nouns = [format_plural(2, noun) for noun in ("row", "box", "entity", "day")]
    assert nouns == ["2 rows", "2 boxes", "2 entities", "2 days"]
    assert format_plural(1.0, "row") == "1 row"
    lists = [format_list("abcdef"[:n], 3) for n in (0, 1, 3, 6)]
    assert lists == ["", "a", "a, b and c", "a, b, c and 3 more"]


def test_sixty_clusters_have_distinct_styles():
    assert len({(get_palette_colour(k), get_palette_marker(k)) for k in range(60)}) == 60


def format_cells(frame, **options):
    rows = format_table(Table("t", "", pd.DataFrame(frame), **options), 3).rows
    return [[f"{entry.text} {entry.aside}".strip() for entry in row.entries[1:]] for row in rows]


def test_column_has_uniform_decimals():
    frame = {"contribution": [120.0, 3.14159, 0.0002, 1e-30], "share": [0.5, 0.12345, 1e-6, 0]}
    assert format_cells(frame) == [
        ["120.0", "50.0%"],
        ["3.1", "12.3%"],
        ["0.0", "<0.1%"],
        ["0.0", "0.0%"],
    ]


def test_decimals_are_per_feature_in_either_orientation():
    frame = pd.DataFrame({"mass": [3710.7, 5076.0], "ratio": [0.01234, 0.04567]})
    assert format_cells(frame, term="") == [["3,711", "0.0123"], ["5,076", "0.0457"]]
    assert format_cells(frame.T, term="") == [["3,711", "5,076"], ["0.0123", "0.0457"]]


def test_small_value_keeps_significant_digits():
    assert format_cells({"x": [52000.5, 0.00123]}) == [["52,000.5"], ["0.0012"]]


def test_close_values_in_column_differ():
    assert format_cells({"year": [2008.031, 2008.082]}) == [["2,008.03"], ["2,008.08"]]


def test_secondary_and_missing_values():
    cells = [Cell(124, "size", 0.36, "share"), None, Cell(np.nan, "size", np.nan), True]
    assert format_cells({"a": cells}, term="size") == [["124 (36.0%)"], [""], ["–"], ["yes"]]


def test_shading_is_signed_and_excludes_totals():
    frame = pd.DataFrame({"a": [-9.0, 3.0, 900.0]})
    rows = format_table(Table("t", "", frame, term="", shade="sign", total_rows=1), 3).rows
    assert [row.entries[1].shade for row in rows] == [-9, 3, 0]


def test_sd_uses_decimals_of_mean_unless_rounded_to_zero():
    cells = [
        Cell(18.36, "size", 1.19, "size"),
        Cell(14.98, "size", 0.004),
        Cell(17.2, "size", np.nan),
    ]
    assert format_cells({"a": cells}, term="") == [["18.4 (1.2)"], ["15.0 (0.004)"], ["17.2"]]
    assert format_cells({"a": [Cell(2.0, "", 0.816)]}, term="") == [["2 (0.82)"]]


def test_only_p_values_use_upper_bound():
    frame = {"effect_size": [1e-5, 0.5], "chi2": [0.004, 200], "p_value": [1e-5, 0.5]}
    assert format_cells(frame)[0] == ["0.000", "0.0", "<0.001"]


def test_integer_coefficient_keeps_decimals():
    assert format_cells({"stability": [1.0, 1.0]}) == [["1.000"], ["1.000"]]


def test_near_zero_mean_uses_decimals_of_sd():
    assert format_cells({"a": [Cell(-0.0678, "", 10.26)]}, term="") == [["−0.07 (10.26)"]]
