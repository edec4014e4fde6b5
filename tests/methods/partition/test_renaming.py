"""`rename_clusters`, from Python and the command line."""

import pandas as pd
import pytest

import mirkinstat as ms
from mirkinstat.cli import run_command

PENGUINS = ms.datasets.load("penguins")
NAMES = {1: "Small, dark", 2: "Large", 3: "2"}


@pytest.fixture(scope="module", params=[ms.cluster, ms.fit_mixture])
def result(request):
    return request.param(PENGUINS, 3, supplementary="species")


def test_names_survive_save_and_predict(result, tmp_path):
    result.rename_clusters(list(NAMES.values())).save(tmp_path / "named.json")
    named = ms.load(tmp_path / "named.json")
    assert named.labels.tolist() == result.labels.map(NAMES).tolist()
    complete = PENGUINS.dropna()
    expected = result.predict(complete).map(NAMES).tolist()
    assert named.predict(complete).tolist() == expected
    assert named.score_rows(complete)["cluster"].tolist() == expected
    for clusters in named.centroids.index, named.memberships.columns, named.profile.columns[:3]:
        assert clusters.tolist() == list(NAMES.values())
    assert named.to_text() == result.to_text(names=NAMES)
    assert result.clusters.tolist() == [1, 2, 3]


def test_mapping_renames_only_its_clusters(result):
    named = result.rename_clusters({2: "Large"}).rename_clusters({"Cluster 3": "Other"})
    assert named.clusters.tolist() == ["Cluster 1", "Large", "Other"]


@pytest.mark.parametrize(
    "labels", ["species", PENGUINS["species"].to_numpy()], ids=["name", "array"]
)
def test_swapped_group_names_keep_their_rows(labels):
    result = ms.explain(PENGUINS, labels)
    named = result.rename_clusters({"Adelie": "Gentoo", "Gentoo": "Adelie"})
    assert named.labels.iloc[0] == "Gentoo"
    pd.testing.assert_frame_equal(
        named.entity_contributions(PENGUINS), result.entity_contributions(PENGUINS)
    )


def test_dask_labels_are_renamed():
    dd = pytest.importorskip("dask.dataframe")
    result = ms.kmeans(dd.from_pandas(PENGUINS, npartitions=2), 3)
    named = result.rename_clusters(NAMES)
    assert named.labels.compute().tolist() == result.labels.compute().map(NAMES).tolist()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a", "b"], "2 entries, but there are 3"),
        (["a", "b", "a"], "unique"),
        ({1: "Cluster 2"}, "unique"),
        ({4: "a"}, "no cluster 4"),
        (["a", None, "c"], "non-empty"),
        ("abc", "list or a mapping"),
    ],
)
def test_invalid_names_raise(result, names, message):
    with pytest.raises(ms.DataError, match=message):
        result.rename_clusters(names)


def test_command_saves_renamed_result(result, tmp_path):
    saved, named = str(tmp_path / "saved.json"), str(tmp_path / "named.json")
    result.save(saved)
    assert run_command(["rename_clusters", saved, "--names", "2=Large", "-o", named]) == 0
    assert ms.load(named).clusters.tolist() == ["Cluster 1", "Large", "Cluster 3"]
    assert run_command(["rename_clusters", saved]) == 2
