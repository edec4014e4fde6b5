import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats.contingency import association
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

import mirkinstat as ms

label_pairs = st.lists(
    st.tuples(st.integers(0, 3), st.sampled_from("abcde")), min_size=2, max_size=40
)


@given(label_pairs)
def test_measures_match_pairwise_definitions(rows):
    a, b = (np.array(labels) for labels in zip(*rows, strict=True))
    in_a, in_b = a[:, None] == a, b[:, None] == b
    both = (in_a & in_b).sum(axis=1)
    result, counts = ms.compare(a, b), contingency_matrix(a, b)
    np.testing.assert_array_equal(result.confusion, counts)
    assert result.ari == pytest.approx(adjusted_rand_score(a, b))
    assert result.mirkin_cherny == pytest.approx(np.mean(in_a != in_b))
    assert result.overlap == pytest.approx(np.mean(both / in_a.sum(1) + both / in_b.sum(1)) / 2)
    expected = association(counts, "tschuprow") ** 2 if min(counts.shape) > 1 else np.nan
    assert result.tchouproff == pytest.approx(expected, nan_ok=True)
    decomposition = result.decomposition
    assert decomposition.explained + decomposition.residual == pytest.approx(decomposition.total)


def test_contributions_sum_to_r_chi_squared(penguins):
    result = ms.compare(penguins["species"], penguins["island"])
    assert result.decomposition.explained == pytest.approx(299.5503274)


def test_ari_does_not_overflow():
    a = np.arange(1_000_000) % 2
    b = np.where(np.arange(len(a)) % 7, a, 2)
    assert ms.compare(a, b).ari == pytest.approx(adjusted_rand_score(a, b))


def test_results_and_series_are_aligned_by_index(penguins):
    result = ms.kmeans(penguins, 3)
    expected = adjusted_rand_score(result.labels, penguins["species"])
    assert ms.compare(result, penguins["species"][::-1]).ari == pytest.approx(expected)
    assert ms.compare(result, penguins["species"].tolist()).ari == pytest.approx(expected)
    assert ms.compare(result.labels[::-1], result).mirkin_cherny == 0


def test_standalone_confusion_table_is_not_truncated():
    result = ms.compare([0, 1] * 40, [f"g{n % 40:02}" for n in range(80)])
    assert "g39" not in result.to_markdown()
    assert "g39" in result.to_markdown(table="confusion")


def test_vector_is_matched_by_position():
    assert ms.compare(pd.Series([1, 1, 2], index=[2, 1, 0]), ["x", "x", "y"]).ari == 1


def test_unlabelled_rows_are_dropped_and_counted():
    result = ms.compare([1, 1, None, 2, 2, 2], pd.Categorical([*"xxxyy", None], list("zyx")))
    assert result.confusion.to_dict("list") == {"y": [0, 2], "x": [2, 0]}
    assert result.notes == ("Rows that lack a label in a or b, which are left out: 2.",)


def test_mixed_type_labels_are_distinct():
    assert ms.compare([1, "1", 1, "1"], [0, 1, 0, 1]).ari == 1


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([1, 2, 3], [1, 2], "a has 3 labels and b has 2"),
        (pd.Series([1, 2]), pd.Series([1, 2], index=[1, 2]), "Only one of a and b has the row 0"),
        ([1, None], [None, 1], "No row has a label in both"),
        ([], [], "No row has a label in both"),
        ("species", [1, 2], "one label per row"),
        ([1, 2], np.eye(2), "one label per row"),
        (np.arange(5000), np.arange(5000), "not ids"),
    ],
)
def test_invalid_labels_raise(a, b, message):
    with pytest.raises(ms.DataError, match=message):
        ms.compare(a, b)


def test_centroid_distance_matches_worked_example():
    arguments = [0, 10], [1, -2, 13], [60, 40], [0.3, 0.2, 0.5]
    assert ms.centroid_distance(*arguments) == pytest.approx(0.6 * (0.3 + 0.2 * 4) / 0.5 + 0.4 * 9)
    assert ms.centroid_distance(*arguments, norm="l1") == pytest.approx(0.6 * 0.7 / 0.5 + 0.4 * 3)


def test_centroid_matching_allows_many_to_one():
    assert ms.centroid_distance([[0, 0], [2, 2]], [[1, 0]]) == pytest.approx((1 + 5) / 2)


def test_centroids_and_sizes_are_aligned_by_name():
    true = pd.DataFrame({"x": [0, 10], "y": [5, 7]}, index=["p", "q"])
    found = pd.DataFrame({"y": [5, 9], "x": [0, 10]})
    assert ms.centroid_distance(true, found, pd.Series({"q": 1, "p": 3})) == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 1]], [[0]]), "2 features"),
        (([0, np.nan], [0]), "finite numbers"),
        (([0, 1], [0], [1]), "positive size"),
        (([0, 1], [0], None, [0]), "positive size"),
        ((pd.DataFrame({"x": [1]}), pd.DataFrame({"y": [1]})), "column 'x'"),
    ],
)
def test_invalid_centroids_raise(arguments, message):
    with pytest.raises(ms.DataError, match=message):
        ms.centroid_distance(*arguments)
