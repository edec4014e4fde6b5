from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import mirkinstat as ms
from mirkinstat.data.matrices.contingency import build_contingency_table


@pytest.fixture
def smoke():
    return ms.datasets.load("smoke")


def compute_chi2(counts):
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    is_nonzero = expected > 0
    return ((counts - expected)[is_nonzero] ** 2 / expected[is_nonzero]).sum()


def merge_categories(counts, axes, a, b):
    for axis in axes:
        oriented = np.moveaxis(counts.copy(), axis, 0)
        oriented[a] += oriented[b]
        counts = np.moveaxis(np.delete(oriented, b, axis=0), 0, axis)
    return counts


def merge_by_brute_force(counts, shape, square, ordered):
    """Try every merge on the table itself, and keep the one that leaves most χ²."""
    while counts.shape != shape:
        axis_sets = [(0, 1)] if square else [(a,) for a in (0, 1) if counts.shape[a] > shape[a]]
        tables = [
            merge_categories(counts, axes, a, b)
            for axes in axis_sets
            for a, b in combinations(range(counts.shape[axes[0]]), 2)
            if b == a + 1 or not ordered
        ]
        counts = max(tables, key=compute_chi2)
    return counts


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(
    ("shape", "square"), [((3, 9), False), ((9, 2), False), ((3, 4), False), ((3, 3), True)]
)
def test_merging_agrees_with_brute_force(shape, square, ordered):
    for seed in range(8):
        counts = np.random.default_rng(seed).integers(1, 80, (9, 9))
        result = ms.aggregate(counts, *shape, square=square, ordered=ordered)
        decomposition, n = result.decomposition, counts.sum()
        assert (
            result.table.to_numpy().tolist()
            == merge_by_brute_force(counts, shape, square, ordered).tolist()
        )
        assert decomposition.explained + decomposition.residual == pytest.approx(
            compute_chi2(counts) / n
        )
        assert result.merges["chi2_kept"][result.steps] == pytest.approx(
            n * decomposition.explained
        )


def test_aggregation_matches_published_values(smoke):
    losses = ms.aggregate(smoke, 1).merges["chi2_lost"]
    assert losses.tolist() == pytest.approx([0.675, 0.812, 1.944, 13.011], abs=5e-4)
    titanic = ms.datasets.load("titanic")
    assert ms.aggregate(titanic, 5).decomposition.share == pytest.approx(0.9872221, abs=1e-7)
    assert ms.aggregate(titanic, 3).decomposition.share == pytest.approx(0.948656, abs=1e-6)
    status = ms.aggregate(ms.datasets.load("occupational_status").iloc[:, ::-1], 4, square=True)
    assert status.row_groups.tolist() == status.column_groups.tolist() == [1, 2, 3, 3, 3, 4, 4, 4]
    assert status.decomposition.share == pytest.approx(0.813792, abs=1e-6)


def test_square_table_keeps_empty_row():
    counts = np.random.default_rng(0).integers(1, 50, (5, 5))
    counts[2] = 0
    result = ms.aggregate(counts, 3, square=True)
    assert (
        result.table.to_numpy().tolist()
        == merge_by_brute_force(counts, (3, 3), True, False).tolist()
    )


def test_automatic_stop_recovers_planted_groups():
    rng = np.random.default_rng(0)
    rates = np.kron([[60, 20], [20, 60], [40, 40]], np.ones((4, 3)))
    assert ms.aggregate(rng.poisson(rates)).table.shape == (3, 2)
    assert ms.aggregate(rng.poisson(rates), axis="rows").table.shape == (3, 6)
    shapes = [ms.aggregate(rng.poisson(30, (8, 6))).table.shape for _ in range(30)]
    assert shapes.count((1, 1)) >= 27


def test_correspondence_agrees_with_r(smoke):
    reference = pd.read_csv(Path(__file__).parents[2] / "reference/smoke_ca.csv", index_col=0)
    result = ms.correspondence(smoke)
    national = pd.DataFrame([[9, 20, 29, 42]], ["national"], smoke.columns[::-1])
    points = pd.concat([result.scores, result.transform(national), result.loadings]).to_numpy()
    signs = np.sign(points[0] * reference.to_numpy()[0])
    assert points * signs == pytest.approx(reference.to_numpy())
    inertias = result.decomposition.contributions.tolist()
    assert inertias == pytest.approx([0.074759, 0.010017, 0.000414], abs=1e-6)
    assert result.chi2 == pytest.approx(16.4416, abs=1e-4)
    assert result.p_value == pytest.approx(chi2_contingency(smoke).pvalue)
    assert ms.correspondence(smoke, 1).decomposition.residual == pytest.approx(sum(inertias[1:]))
    with pytest.raises(ms.DataError, match="lack heavy"):
        result.transform(smoke.drop(columns="heavy"))


def test_cases_are_cross_tabulated(penguins):
    expected = pd.crosstab(penguins["species"], penguins["sex"])
    long = expected.stack().rename("n").reset_index()
    for table in (
        build_contingency_table(penguins, ["species", "sex"]),
        build_contingency_table(penguins[["species", "sex"]]),
        build_contingency_table(long, weights="n"),
        build_contingency_table(long),
    ):
        assert table.counts.to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize("name", ["Total", "x"])
@pytest.mark.parametrize("first", [False, True])
def test_totals_and_empty_categories_are_dropped_with_note(smoke, name, first):
    table = smoke.assign(unused=0, **{name: smoke.sum(axis=1)})
    table.loc[name] = table.sum()
    step = -1 if first else 1
    contingency = build_contingency_table(table.iloc[::step, ::step])
    pd.testing.assert_frame_equal(contingency.counts.iloc[::step, ::step], smoke.astype(float))
    for phrase in "column 'unused'", f"row '{name}'", f"column '{name}'":
        assert phrase in " ".join(contingency.notes)
    assert build_contingency_table(table, keep_totals=True).counts.shape == (6, 5)


def test_subtotal_is_dropped(smoke):
    table = 7 * smoke + 1
    table.loc["juniors and secretaries"] = table.iloc[3:].sum()
    table.loc["everyone"] = table.iloc[:5].sum()
    assert build_contingency_table(table).counts.index.equals(smoke.index)


@pytest.mark.parametrize(
    "counts",
    [
        [[1, 2], [2, 1], [3, 3]],
        [[100, 200], [200, 100], [300, 300]],
        np.outer([1, 2, 3], [70, 110, 180, 290]),
    ],
)
def test_coincidental_sum_is_kept_with_note(counts):
    contingency = build_contingency_table(counts)
    assert contingency.counts.shape == np.shape(counts)
    assert "Kept, though equal to a sum" in contingency.notes[0]


def test_category_named_total_is_kept(smoke):
    assert build_contingency_table(smoke.rename(columns={"heavy": "Total"})).counts.shape == (5, 4)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ([[1, 2], [3, -4]], {}, "row '1', column '1' is -4"),
        ([[1, 2], [3, None]], {}, "is empty"),
        ([[1, 2], [0, 0]], {}, "at least two"),
        ([[1, 2], [3, 4]], {"rows": 3}, "1 to 2 groups"),
        ({"a": ["x", "y"], "b": ["x", "y"], "c": ["x", "y"]}, {}, "cross="),
        ({"a": ["x", "y"], "b": ["x", "y"]}, {"cross": ["a", "bb"]}, "Did you mean 'b'"),
        ({"a": ["x", "y"], "b": ["x", "y"], "n": [1, -1]}, {"weights": "n"}, "holds -1 in row 1"),
    ],
)
def test_invalid_input_raises(table, options, message):
    with pytest.raises(ms.DataError, match=message):
        ms.aggregate(table, **options)


@pytest.mark.parametrize("method", [ms.aggregate, ms.correspondence, ms.contingency_boxes])
@pytest.mark.parametrize("counts", [[[10, 20], [30, 60]], [[90, 20, 5], [30, 60, 9], [4, 9, 70]]])
def test_results_render_and_round_trip(method, counts, tmp_path):
    result = method(counts)
    assert result.decomposition.total == pytest.approx(
        compute_chi2(np.array(counts)) / np.sum(counts)
    )
    result.save(tmp_path / "table.json")
    assert ms.load(tmp_path / "table.json").to_markdown() == result.to_markdown()
    assert "<svg" in result.to_html()


def test_quetelet_near_one_is_formatted_as_100_percent():
    assert "(+100%)" in ms.aggregate([[9980, 20], [20, 9980]], 2, 2).to_markdown()


def test_crossed_columns_merge_spellings():
    cases = pd.DataFrame({"a": ["Male", "Male", "male ", "Female", None], "b": list("xyxyx")})
    table = ms.aggregate(cases, 2, 2, cross=["a", "b"]).table
    assert table.T.to_dict("list") == {"Female": [0, 1], "Male": [2, 1]}


def test_trailing_label_column_is_used_and_text_column_is_dropped():
    smoke = ms.datasets.load("smoke")
    expected = ms.correspondence(smoke).scores.to_numpy()
    labels_last = smoke.reset_index(drop=True).assign(group=smoke.index)
    with_text_column = ms.correspondence(smoke.assign(remarks="checked"))
    assert ms.correspondence(labels_last).scores.index.tolist() == smoke.index.tolist()
    np.testing.assert_allclose(ms.correspondence(labels_last).scores, expected)
    np.testing.assert_allclose(with_text_column.scores, expected)
    assert "'remarks' holds no number" in " ".join(with_text_column.notes)
