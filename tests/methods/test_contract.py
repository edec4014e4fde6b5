"""The contract of every public method. New methods are discovered automatically."""

import copy
import dataclasses
import inspect
import json

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import mirkinstat as ms
from mirkinstat.methods import find_method, list_method_names


def build_example_input(kind):
    rng = np.random.default_rng(0)
    groups = np.repeat([0, 1, 2], 4)
    names = list("abcdefghijkl")
    blocks = 3.0 * (groups[:, None] == groups) + rng.normal(0, 0.1, (12, 12))
    return {
        "data": lambda: ms.datasets.load("penguins"),
        "matrix": lambda: pd.DataFrame(blocks + blocks.T, names, names),
        "table": lambda: ms.datasets.load("occupational_status"),
        "array": lambda: blocks,
    }[kind]()


@pytest.fixture(scope="module", params=list_method_names())
def fitted(request):
    method = find_method(request.param)
    first, *others = inspect.signature(method).parameters.values()
    required = {
        p.name: {"k": 3, "labels": "species"}[p.name] for p in others if p.default is p.empty
    }
    data = build_example_input(first.name)
    before = copy.deepcopy(data)
    return request.param, method(data, **required), data, before


def test_method_is_exported_and_named_in_result(fitted):
    name, result, *_ = fitted
    assert getattr(ms, name) is find_method(name)
    assert isinstance(result, ms.ITEXResult)
    assert result.method == name


def test_decomposition_sums_to_total(fitted):
    decomposition = fitted[1].decomposition
    assert decomposition.explained > 0
    assert decomposition.contributions.sum() + decomposition.residual == pytest.approx(
        decomposition.total, rel=1e-9
    )


def test_input_is_not_mutated(fitted):
    *_, data, before = fitted
    pd.testing.assert_frame_equal(pd.DataFrame(data), pd.DataFrame(before), check_exact=True)


def test_result_is_immutable(fitted):
    result = fitted[1]
    before = result.to_text()
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.notes = ()
    fields = [getattr(result, field.name) for field in dataclasses.fields(result)]
    for value in [*fields, *result.tables.values(), result.decomposition.contributions]:
        if isinstance(value, pd.Series | pd.DataFrame) and len(value):
            value.iloc[0] = value.iloc[-1]
            value.index = value.index[::-1]
        elif isinstance(value, np.ndarray):
            assert not value.flags.writeable
    assert result.to_text() == before


def test_save_load_round_trip(fitted, tmp_path):
    result = fitted[1]
    result.save(tmp_path / "saved.json")
    json.loads((tmp_path / "saved.json").read_text(), parse_constant=pytest.fail)
    loaded = ms.load(tmp_path / "saved.json")
    assert type(loaded) is type(result)
    assert loaded.to_markdown() == result.to_markdown()
    assert loaded.tables.keys() == result.tables.keys()
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table, check_exact=True)


def test_all_output_formats_render(fitted, tmp_path):
    result = fitted[1]
    assert result.title in result.summary() == str(result)
    assert "<svg" in result.to_html()
    assert r"\toprule" in result.to_latex()
    assert "| " in result.to_markdown()
    assert "<table" in result._repr_html_()
    assert result.plot().axes
    for name in result.tables:
        assert r"\documentclass" not in result.to_latex(table=name)
    result.to_docx(tmp_path / "report.docx")
    assert len(docx.Document(tmp_path / "report.docx").inline_shapes) > 0
    result.to_excel(tmp_path / "tables.xlsx")
    assert len(openpyxl.load_workbook(tmp_path / "tables.xlsx").sheetnames) >= len(result.tables)


def test_every_figure_has_data(fitted):
    figures = fitted[1].document().figures
    assert figures
    for name, figure in figures.items():
        assert isinstance(figure.data, pd.DataFrame), name
        assert not figure.data.empty, name


def test_misspelt_option_gets_suggestion(fitted):
    name, _, data, _ = fitted
    option = list(inspect.signature(find_method(name)).parameters)[-1]
    with pytest.raises(ms.DataError, match=f"Did you mean '{option}'"):
        find_method(name)(data, **{option + "x": 1})
