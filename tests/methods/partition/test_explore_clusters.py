"""The partitions, tables and geometry of `explore_clusters`."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import mirkinstat as ms
from mirkinstat.cli import run_command
from mirkinstat.methods.partition.explore.maps import project_on_discriminant_plane
from mirkinstat.methods.partition.explore.snippets import format_arguments
from mirkinstat.methods.partition.explore.tree import build_tree
from tests.support.exploration import decode_page_content


@pytest.fixture(scope="module")
def table():
    """Penguins with sampling weights, row labels and a feature that is unrelated to the rest."""
    rng = np.random.default_rng(0)
    penguins = ms.datasets.load("penguins").drop(columns="species")
    return penguins.assign(
        noise=rng.normal(size=len(penguins)),
        weight=rng.uniform(0.5, 2, len(penguins)),
        ring=[f"RING-{index:04d}" for index in range(len(penguins))],
    )


@pytest.fixture(scope="module")
def result(table):
    return ms.explore_clusters(table, [2, 3, 5], weights="weight")


@pytest.mark.parametrize(
    ("k_values", "options"),
    [
        ([1, 2, 4], {}),
        ([3, 4, 5, 6, 7], {"model": "kmeans"}),
        ([2, 4], {"scale": "std"}),
        ([17, 18], {"model": "kmeans"}),
        ([2, 3], {"model": "mixture", "min_cluster_size": 0.1}),
    ],
)
def test_partitions_equal_cluster(table, k_values, options):
    result = ms.explore_clusters(table, k_values, weights="weight", **options)
    for k in k_values:
        expected = ms.cluster(table, k, weights="weight", **options)
        pd.testing.assert_series_equal(result.get_partition(k).labels, expected.labels)
        assert result.get_partition(k).to_text() == expected.to_text()
    assert result.recommended_k == ms.cluster(table, weights="weight", **options).k


def test_default_range_has_seven_values_around_recommended_k():
    rng = np.random.default_rng(0)
    points = 12 * np.repeat(np.eye(9), 25, axis=0) + rng.normal(size=(225, 9))
    result = ms.explore_clusters(points)
    assert (result.recommended_k, result.k_values) == (9, tuple(range(5, 12)))
    assert result.solutions.query("is_recommended").index.tolist() == [9]


def test_unclustered_data_recommends_one_cluster():
    result = ms.explore_clusters(np.random.default_rng(0).normal(size=(150, 3)))
    assert result.recommended_k == result.get_partition().k == result.k_values[0] == 1
    assert "no evidence of clusters" in result.summary()


def test_infeasible_k_is_skipped_by_default_and_rejected_if_requested():
    table = pd.DataFrame({"x": [0.0, 5, 11] * 10, "y": [1.0, 9, 4] * 10})
    result = ms.explore_clusters(table)
    assert result.k_values[-1] == 3
    assert any("only 3 distinct rows" in note for note in result.notes)
    with pytest.raises(ms.DataError, match="only 3 distinct rows"):
        ms.explore_clusters(table, [2, 4])


@pytest.mark.parametrize("k_values", [[], [0, 2], [2.5], "23", [True], [np.nan], range(1, 40)])
def test_invalid_k_values_raise(table, k_values):
    with pytest.raises(ms.DataError, match="k_values"):
        ms.explore_clusters(table, k_values)


def test_get_partition_rejects_k_that_was_not_fitted(result):
    with pytest.raises(ms.DataError, match=r"k_values=\[2, 3, 5\]; got 4"):
        result.get_partition(4)


def test_flows_and_sizes_equal_weighted_crosstabs(result, table):
    for k, next_k in itertools.pairwise(result.k_values):
        labels = [result.get_partition(count).labels for count in (k, next_k)]
        expected = table["weight"].groupby(labels).sum()
        flows = result.flows.loc[k]
        assert list(zip(flows["cluster"], flows["next_cluster"], strict=True)) == list(
            expected.index
        )
        np.testing.assert_allclose(flows["size"], expected)
        np.testing.assert_allclose(flows.groupby("cluster")["flow_share"].sum(), 1)
        np.testing.assert_allclose(result.sizes.loc[k, "size"], expected.groupby(level=0).sum())


def test_solutions_table_summarises_partitions(result):
    for k, row in result.solutions.iterrows():
        partition = result.get_partition(k)
        assert row["explained_share"] == partition.decomposition.share
        assert row["min_stability"] == partition.stability.min()
        assert row["entropy"] == partition.entropy


def test_histograms_equal_numpy(result, table):
    partition = result.get_partition(3)
    for feature, bins, histogram in zip(
        partition.active.coding.quantitative, result.bins, result.histograms[1], strict=True
    ):
        edges = np.array([-np.inf, *bins.edges[1:-1].round(9), np.inf])
        for label, rows in table.dropna(subset=feature.name).groupby(partition.labels):
            expected = np.histogram(rows[feature.name], edges, weights=rows["weight"])[0]
            np.testing.assert_allclose(histogram[label - 1, : bins.count], expected, atol=1e-9)


def test_discriminant_plane_without_ridge_equals_scikit_learn(iris):
    values, labels = iris.iloc[:, :4].to_numpy(), pd.factorize(iris["Species"])[0]
    centred, weights = values - values.mean(axis=0), np.full(150, 1 / 150)
    points, _ = project_on_discriminant_plane(centred, weights, labels, ridge=1e-12)
    expected = LinearDiscriminantAnalysis().fit_transform(values, labels)
    np.testing.assert_allclose(np.abs(np.corrcoef(points.T, expected.T)[[0, 1], [2, 3]]), 1)


def test_map_matches_pca_and_memberships(iris):
    table = iris.iloc[:, :4].drop_duplicates().rename(index="row {}".format)
    result = ms.explore_clusters(table, [3], scale="none", row_labels=True)
    maps, rows = result.maps, list(result.maps.row_labels)
    pca = PCA(2).fit(table)
    np.testing.assert_allclose(maps.principal.shares, pca.explained_variance_ratio_)
    correlations = np.corrcoef(maps.principal.points.T, pca.transform(table.loc[rows]).T)
    np.testing.assert_allclose(np.abs(correlations[[0, 1], [2, 3]]), 1)
    partition = result.get_partition(3)
    np.testing.assert_array_equal(maps.labels[0] + 1, partition.labels[rows])
    np.testing.assert_allclose(
        maps.probabilities[0], partition.memberships.loc[rows].max(axis=1), atol=1e-3
    )


def test_larger_part_of_split_cluster_keeps_colour():
    sizes = [np.array([60.0, 40]), np.array([40.0, 35, 25])]
    overlap = np.array([[0.0, 35, 25], [40, 0, 0]])
    nodes = build_tree(sizes, [overlap], 0).nodes
    assert nodes["colour"].tolist() == [0, 1, 1, 0, 2]
    assert nodes["identity"].tolist() == [0, 1, 1, 2, 3]
    assert nodes.query("level == 1").sort_values("left")["cluster"].tolist() == [1, 2, 0]
    assert build_tree(sizes, [overlap], 1).nodes["colour"].tolist() == [1, 0, 0, 1, 2]


def test_arguments_are_formatted_as_literals():
    options = {
        "ordinal": {'a"b': ["low", "high"], "c": None},
        "features": pd.Index(["x\\", "TRUE"]),
        "weights": np.ones(3),
    }
    assert format_arguments(options) == {
        "python": (
            r'ordinal={"a\"b": ["low", "high"], "c": None}',
            r'features=["x\\", "TRUE"]',
            "weights=weights",
        ),
        "r": (
            r'ordinal = list("a\"b" = c("low", "high"), "c" = NULL)',
            r'features = c("x\\", "TRUE")',
            "weights = weights",
        ),
    }


@pytest.mark.parametrize("row_labels", [False, True])
def test_page_has_row_labels_and_outlier_values_only_on_request(table, row_labels):
    table = table.assign(body_mass_g=table["body_mass_g"].mask(table.index == 7, 87654321))
    result = ms.explore_clusters(table, [2], weights="weight", row_labels=row_labels)
    assert any("87654321 in row RING-0007" in note for note in result.notes)
    page = result.to_html()
    text = page + str(decode_page_content(page))
    assert ("RING-" in text) == ("87654321" in text) == row_labels


def test_page_drops_features_to_meet_size_limit(result, monkeypatch):
    limit = len(result.to_html().encode()) - 2000
    monkeypatch.setattr("mirkinstat.methods.partition.explore.page.MAX_PAGE_BYTES", limit)
    page = result.to_html()
    solution = decode_page_content(page)["solutions"][0]
    assert len(page.encode()) <= limit
    assert 0 < len(solution["features"]) < solution["featureCount"]


def test_large_table_is_sampled_for_map_and_counted_in_full():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40_000, 2)) + 8 * rng.integers(2, size=(40_000, 1))
    result = ms.explore_clusters(points, [2, 3], model="kmeans")
    assert len(result.maps.counts) < 2000
    assert result.flows["size"].sum() == result.histograms[0][0].sum() == 40_000


def test_static_outputs_have_tables_and_no_scripts(result):
    assert "<script" not in result.to_html(table="flows") + result.get_partition(3).to_html()
    for text in (result.to_latex(), result.to_markdown(), result.to_html(sections="solutions")):
        assert "Entropy" in text
        assert "<script" not in text
    assert "Goes to" in result.to_text()


def test_command_writes_page_and_labels(table, tmp_path):
    source, page, labels = (tmp_path / name for name in ("in.csv", "page.html", "labels.csv"))
    table.to_csv(source, index=False)
    arguments = [source, "--k-values", "2,3", "--weights", "weight", "-o", page, "--labels", labels]
    assert run_command(["explore_clusters", *map(str, arguments)]) == 0
    content = decode_page_content(page.read_text("utf-8"))
    assert [solution["k"] for solution in content["solutions"]] == [2, 3]
    assert pd.read_csv(labels).nunique()[["cluster_2", "cluster_3"]].tolist() == [2, 3]
