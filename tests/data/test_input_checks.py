"""Validation of new rows in `predict`, `assign` and `transform`."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms
from mirkinstat.cli import run_command

ITEMS = [f"item_{index}" for index in range(8)]
PREDICTORS = {
    "kmeans": lambda data: ms.kmeans(data, 2).predict,
    "transformed": lambda data: ms.kmeans(data, 2, transform={"item_0": "rank"}).predict,
    "divisive": lambda data: ms.divisive(data, 2).predict,
    "pca": lambda data: ms.pca(data, 1).transform,
    "choose_k": lambda data: partial(ms.choose_k(data, rules=["hartigan"]).assign, k=2),
}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    values = rng.normal(20, 1, (200, len(ITEMS))) + 4 * (np.arange(200) % 2)[:, None]
    return pd.DataFrame(values, columns=ITEMS).assign(income=rng.lognormal(10, 0.7, 200))


@pytest.fixture(scope="module", params=PREDICTORS)
def predict(request, table):
    return PREDICTORS[request.param](table)


def keep_columns(table, names):
    return table[names].reindex(columns=table.columns)


def test_typical_rows_raise_no_warning(predict, table):
    with warnings.catch_warnings(action="error"):
        for rows in (table, table[::2], table[:1], table[:5] * 1.01):
            assert predict(rows).notna().all(axis=None)


def test_wholly_missing_feature_is_named(predict, table):
    with pytest.warns(ms.DataWarning, match="without a usable value in data: 'item_3'"):
        assert predict(table.assign(item_3=np.nan)).notna().all(axis=None)


@pytest.mark.parametrize(
    ("name", "factor"), [("item_0", 2.2), ("item_0", 0.01), ("income", 12), ("income", 1e-3)]
)
def test_feature_in_other_units_is_named(predict, table, name, factor):
    with pytest.warns(ms.DataWarning, match=f"other units than in the fit: '{name}'"):
        predict(table.assign(**{name: table[name] * factor}))


def test_row_with_too_few_informative_values_is_unlabelled(predict, table):
    rows = pd.concat([table[:2], keep_columns(table[2:3], ["income"])])
    with pytest.warns(ms.DataWarning, match="1 of 3 rows"):
        assert pd.DataFrame(predict(rows)).isna().any(axis=1).tolist() == [False, False, True]


def test_table_without_usable_row_is_rejected(predict, table):
    with pytest.raises(ms.DataError, match=r"No row of data.*'item_0'"):
        predict(keep_columns(table, ["income"]))


def test_predict_reproduces_labels_of_sparse_fitted_rows(table, tmp_path):
    sparse = table.mask(np.random.default_rng(1).random(table.shape) < 0.6)
    ms.kmeans(sparse, 2).save(tmp_path / "fit.json")
    result = ms.load(tmp_path / "fit.json")
    assert len(result.input_check.fitted_patterns)
    with warnings.catch_warnings(action="ignore"):
        pd.testing.assert_series_equal(result.predict(sparse), result.labels)


def test_predict_command_fails_without_usable_row(table, tmp_path, capsys):
    ms.kmeans(table, 2).save(saved := tmp_path / "fit.json")
    keep_columns(table, ["income"]).to_csv(new := tmp_path / "new.csv", index=False)
    assert run_command(["predict", str(saved), str(new)]) == 1
    assert "No row of data" in capsys.readouterr().err
