import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import mirkinstat as ms
from mirkinstat.methods.partition.short_form import selection
from tests.support.mixed import make_mixed_table


@pytest.fixture(scope="module")
def planted():
    """A table of four groups that only the columns x3 and x7 separate, and its partition."""
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=600)
    table = pd.DataFrame(rng.normal(size=(600, 10))).add_prefix("x")
    table["x3"] += 6 * (groups % 2)
    table["x7"] += 6 * (groups // 2)
    return table, ms.explain(table, groups)


def test_selects_informative_features(planted):
    table, result = planted
    short_form = result.build_short_form(table)
    assert set(short_form.features) == {"x3", "x7"}
    assert short_form.accuracy > 0.99
    assert short_form.curve["accuracy"][1] == pytest.approx(0.5, abs=0.06)
    assert short_form.curve["selection_rate"].tolist() == [1, 1] + [0] * 8
    assert (short_form.predict(table[["x7", "x3"]]) == result.labels).mean() > 0.99


def test_selection_is_inside_folds():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 400)))
    result = ms.explain(table, rng.integers(2, size=80))
    short_form = result.build_short_form(table, 12)
    assert (short_form.predict(table) == result.labels).mean() > 0.9
    assert short_form.accuracy < 0.65


def test_classifier_matches_scikit_learn(monkeypatch):
    monkeypatch.setattr(selection, "RIDGE", 1e-9)
    table, _ = make_mixed_table(500, 0)
    result = ms.kmeans(table, 4)
    dummies = pd.get_dummies(table, drop_first=True)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(dummies, result.labels)
    assert result.build_short_form(table, 5).predict(table).tolist() == list(
        expected.predict(dummies)
    )


def test_accuracy_estimates_agreement_on_new_rows_with_missing_cells():
    (table, weights), new_rows = make_mixed_table(3000, 0.1), make_mixed_table(3000, 0.1, 1)[0]
    result = ms.kmeans(table.assign(w=weights), 4, weights="w")
    short_form = result.build_short_form(table.assign(w=weights), 3)
    with pytest.warns(ms.DataWarning, match="unlabelled"):
        agreement = (short_form.predict(new_rows) == result.predict(new_rows)).fillna(False).mean()
    assert short_form.accuracy == pytest.approx(agreement, abs=0.025)
    decomposition = short_form.decomposition
    assert decomposition.explained + decomposition.residual == pytest.approx(decomposition.total)


def test_default_count_retains_rare_cluster():
    rng = np.random.default_rng(0)
    groups = np.repeat([0, 1, 2], [490, 490, 20])
    table = pd.DataFrame(rng.normal(size=(1000, 3)) + 8 * np.eye(3)[groups] * [1, 0, 1])
    assert set(ms.explain(table, groups).build_short_form(table).features) == {0, 2}


def test_frequency_weights_count_as_rows(planted):
    table = planted[0][:8].assign(n=40)
    result = ms.kmeans(table, 4, weights="n", weight_type="frequency")
    assert "used 320 rows" in result.build_short_form(table).notes[0]


def test_saved_short_form_keeps_names(planted, tmp_path):
    table, result = planted
    short_form = result.rename_clusters(list("wxyz")).build_short_form(table)
    short_form.save(tmp_path / "short.json")
    loaded = ms.load(tmp_path / "short.json")
    assert loaded.to_html() == short_form.to_html()
    assert set(loaded.predict(table)) == set("wxyz")
    pd.testing.assert_series_equal(loaded.predict(table), short_form.predict(table))


@pytest.mark.parametrize("feature_count", [0, 11, 1.5, "2", True])
def test_invalid_feature_count_raises(planted, feature_count):
    with pytest.raises(ms.DataError, match="feature_count must be from 1 to 10"):
        planted[1].build_short_form(planted[0], feature_count)


def test_single_or_absent_cluster_raises(planted):
    table, result = planted
    with pytest.raises(ms.DataError, match="at least 2 clusters"):
        ms.kmeans(table, 1).build_short_form(table)
    with pytest.raises(ms.DataError, match="all 4 clusters"):
        result.build_short_form(table[result.labels > 0])
