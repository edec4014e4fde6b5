import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms
from tests.support.mixed import make_mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::mirkinstat.DataWarning")

CENTRES = np.outer([0, 2.5, 5], np.ones(5))


def make_cohort(seed, centres=CENTRES, row_count=450):
    rng = np.random.default_rng(seed)
    means = np.array(centres, float)[rng.integers(len(centres), size=row_count)]
    return pd.DataFrame(rng.normal(means)).add_prefix("x")


@pytest.fixture(scope="module", params=["kmeans", "fit_mixture"])
def fitted(request):
    return getattr(ms, request.param)(make_cohort(0), 3)


def test_second_sample_replicates(fitted):
    result = fitted.validate_cohort(cohort := make_cohort(1))
    assert result.is_replicated
    assert result.agreement > 0.97
    labels = fitted.predict(cohort)
    assert result.verdicts["cohort_rows"].tolist() == labels.value_counts().sort_index().tolist()
    for column, table, groups in (
        ("cohort_value", cohort, labels),
        ("fitted_value", make_cohort(0), fitted.labels),
    ):
        np.testing.assert_allclose(result.profile[column], table.groupby(groups).mean().stack())
    decomposition = result.decomposition
    assert decomposition.explained + decomposition.residual == pytest.approx(decomposition.total)


@pytest.mark.parametrize("kind", ["gaussian", "uniform", "permuted", "skewed"])
def test_noise_fails(fitted, kind):
    rng, cohort = np.random.default_rng(2), make_cohort(1)
    gaussian = rng.multivariate_normal(cohort.mean(), cohort.cov(), len(cohort))
    noise = {
        "gaussian": gaussian,
        "uniform": rng.uniform(cohort.min(), cohort.max(), cohort.shape),
        "permuted": rng.permuted(cohort, axis=0),
        "skewed": np.exp(gaussian / 3),
    }[kind]
    result = fitted.validate_cohort(pd.DataFrame(noise, columns=cohort.columns))
    assert "replicated" not in result.verdicts["verdict"].tolist()
    assert "None of the 3 clusters replicates" in result.summary()
    if kind == "gaussian":  # agreement alone would accept it
        assert result.agreement > 0.7


def test_absent_cluster_fails_alone(fitted):
    result = fitted.validate_cohort(make_cohort(1, CENTRES[:2]))
    verdicts = result.verdicts["verdict"][fitted.centroids["x0"].sort_values().index]
    assert verdicts.tolist() == ["replicated", "replicated", "too few rows"]


def test_clusters_in_one_feature_replicate():
    centres = [[0, 0], [7, 0]]
    result = ms.kmeans(make_cohort(0, centres), 2).validate_cohort(make_cohort(1, centres))
    assert result.is_replicated


def test_weighted_mixed_cohort_with_missing_cells(tmp_path):
    (table, weights), (cohort, new_weights) = (make_mixed_table(900, 0.05, s) for s in (0, 1))
    fit = ms.kmeans(table.assign(w=weights), 3, weights="w").rename_clusters(list("xyz"))
    result = fit.validate_cohort(cohort.assign(w=new_weights))
    sizes = pd.Series(new_weights).groupby(fit.predict(cohort)).sum()
    np.testing.assert_allclose(result.verdicts["cohort_share"], sizes / sizes.sum())
    assert result.verdicts.index.tolist() == list("xyz")
    result.save(tmp_path / "cohort.json")
    assert ms.load(tmp_path / "cohort.json").to_html() == result.to_html()
    assert "has no weights" in fit.validate_cohort(cohort).notes[0]


def test_single_cluster_or_tiny_cohort_raises(fitted):
    with pytest.raises(ms.DataError, match="at least 2 clusters"):
        ms.kmeans(make_cohort(0), 1).validate_cohort(make_cohort(1))
    with pytest.raises(ms.DataError, match="at least 15 usable rows"):
        fitted.validate_cohort(make_cohort(1)[:14])
