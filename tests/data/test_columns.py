"""Record columns, missing-value codes, multi-select answers, codes and variable labels."""

import io
import re

import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms
from mirkinstat.cli import run_command
from mirkinstat.data.features.table import prepare_table

ROW_COUNT = 120
RNG = np.random.default_rng(0)
BASE = pd.DataFrame(
    RNG.normal(size=(ROW_COUNT, 2)) + np.repeat([[0], [8]], 60, 0), columns=["x", "y"]
)
SPARSE_IDS = RNG.choice(10**6, ROW_COUNT, replace=False)
TIMES = pd.Timestamp("2025-03-03") + pd.to_timedelta(RNG.integers(0, 10**5, ROW_COUNT), "s")
SKEWED = RNG.lognormal(0, 0.7, ROW_COUNT)


def prepare_with(columns, **options):
    cells = {name: np.resize(np.asarray(values), ROW_COUNT) for name, values in columns.items()}
    return prepare_table(BASE.assign(**cells), options)


def read_csv_with(name, values, **options):
    data = BASE.assign(**{name: np.resize(values, ROW_COUNT)})
    return ms.read_table(io.StringIO(data.to_csv(index=False)), **options)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        *(
            (name, SPARSE_IDS, "row labels")
            for name in ("custid", "SEQN", "MRN", "idcode", "PatientNo", "USUBJID", "pid", "CASEID")
        ),
        ("SEQN", [*SPARSE_IDS[:-5], *[np.nan] * 5], "row labels"),
        ("serial", RNG.choice(400, ROW_COUNT, replace=False), "row labels"),
        ("obs", RNG.choice(400, ROW_COUNT, replace=False), "row labels"),
        ("custid", SPARSE_IDS[:40], "left out"),
        ("store_id", [1, 2, 3], "active"),
        *((name, SPARSE_IDS, "active") for name in ("paid", "lipid", "income", "bid", "orders")),
        *((name, TIMES, "supplementary") for name in ("Timestamp", "submitted_at", "StartDate")),
        ("Completion time", TIMES.astype(str), "supplementary"),
        ("Timestamp", TIMES.strftime("%m/%d/%Y %H:%M:%S"), "left out"),
        ("StartDate", TIMES.normalize(), "active"),
        ("last_purchase", TIMES, "active"),
        ("Duration (in seconds)", SKEWED, "left out"),
        ("IPAddress", ["10.7.0.5", "10.227.196.105", "10.226.156.205"], "left out"),
        ("Status", ["open", "closed"], "active"),
        ("weight", SKEWED / SKEWED.mean(), "supplementary"),
        ("WTMEC2YR", SKEWED * 3e4, "supplementary"),
        ("weight", RNG.normal(75, 12, ROW_COUNT), "active"),
    ],
)
def test_record_column_is_inactive_unless_named_in_features(name, values, role):
    table = prepare_with({name: values})
    assert table.treatment.loc[name, "role"] == role
    if role != "active":
        assert any(repr(name) in note and "features=" in note for note in table.notes)
    if name != "Timestamp":
        assert (
            prepare_with({name: values}, features=["x", name]).treatment["role"][name] == "active"
        )


def test_generic_names_are_metadata_in_platform_export():
    columns = {"Status": ["a", "b"], "Progress": [100, 50], "StartDate": TIMES, "EndDate": TIMES}
    roles = prepare_with(columns).treatment["role"]
    assert roles.index[roles == "active"].tolist() == ["x", "y"]


def test_expansion_weight_is_named_but_body_weight_is_not():
    assert "sampling weight" in " ".join(prepare_with({"weight": SKEWED * 2000}).notes)
    assert not prepare_with({"weight": SKEWED * 2000, "length": SKEWED}).notes


@pytest.mark.parametrize(
    ("values", "codes", "decision"),
    [
        (RNG.normal(20, 3, 5), [-999], "missing"),
        (RNG.normal(0, 3, 5), [-999] * 15, "missing"),
        (SKEWED[:19] * 4e4, [-99], "missing"),
        (RNG.integers(40, 150, 19), [999], "missing"),
        ([1, 2, 3, 4, 5], [-9, -8, 98, 99], "missing"),
        (range(11), [77, 88, 99], "missing"),
        ([0, 1], [99], "missing"),
        ([1, 2, 3, 4, 5], [9], "doubtful"),
        ([1, 2, 3, 4, 5], [8, 9], "doubtful"),
        (range(18, 66, 3), [99], "doubtful"),
        (range(0, 300, 20), [-1], "doubtful"),
        (range(90, 99), [99], "value"),
        (range(1, 7), [7, 8, 9], "value"),
        ([0, 1, 2], [-1], "value"),
        ([9, 19, 29], [199, 999], "value"),
        ([-5, -2, 0, 4], [-7], "value"),
    ],
)
def test_missing_value_codes(values, codes, decision):
    table = prepare_with({"z": [*values, *codes]})
    code_count = np.isin(np.resize([*values, *codes], ROW_COUNT), codes).sum()
    assert table.treatment.loc["z", "missing"] == code_count * (decision == "missing")
    notes = [note for note in table.notes if f"'z': {codes[0]} in row" in note]
    expected = {"missing": ["A code"], "doubtful": ["A poss"], "value": []}[decision]
    assert [note[:6] for note in notes] == expected


def test_missing_code_applies_to_supplementary_features_but_not_range_scale():
    columns = {"z": [1, 2, 3, -999]}
    assert prepare_with(columns, supplementary="z").treatment.loc["z", "missing"] == 30
    assert prepare_with(columns, scale="range").treatment.loc["z", "missing"] == 0


@pytest.mark.parametrize(
    ("answers", "separator"),
    [
        (["2,3", "2", "4", "3", "1,4", "1", "1,2"], ","),
        (["1", "4", "2", "3", "1,2", "1,2,4", "2,3"], ","),
        (["1", "4", "2", "3", "1 2", "1 2 4", "2 3"], " "),
        (["bus", "car", "own_bike", "bus car", "car own_bike train", "bus train"], " "),
        (["Plum;Fig", "Apple;Pear", "Fig", "Apple", "Pear;Plum;Fig"], ";"),
        (["TV, Web (news, blogs)", "Radio", "TV", "Radio, TV", "Web (news, blogs)"], ", (?=[A-Z])"),
    ],
)
def test_multiselect_equals_indicator_columns(answers, separator, tmp_path):
    data = read_csv_with("m", answers)
    choices = data["m"].map(lambda answer: re.split(separator, answer))
    indicators = {
        f"m: {option}": [option in row for row in choices]
        for option in sorted({*choices.explode()})
    }
    expected, actual = ms.kmeans(BASE.assign(**indicators), 3), ms.kmeans(data, 3)
    pd.testing.assert_frame_equal(actual.contributions, expected.contributions)
    actual.save(tmp_path / "fit.json")
    assert ms.load(tmp_path / "fit.json").predict(data).equals(actual.labels)
    assert actual.predict(data.iloc[5]).tolist() == [actual.labels[5]]
    assert ms.kmeans(data, 3, nominal="m").treatment.loc["m", "levels"] == len(answers)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["1", "1,5", "2", "2,5", "3", "3,5", "4", "4,5", "5"], "number"),
        (["1,2", "1,3", "2,1", "2", "3,4", "1"], "number"),
        (["Lyon, France", "Nice, France", "Bonn, Germany"], "nominal"),
        (["kind", "not kind", "very kind", "not very kind", "rude", "very rude"], "nominal"),
        (["north", "south", "east", "west", "north east", "south west", "north west"], "nominal"),
        (["1 200", "1 200 300", "15", "200"], "number"),
        (["Yes, often", "Yes, once", "No"], "nominal"),
        (["40005", "40007", "40007B", "40015", "40015B", "40001"], "nominal"),
        (["10.7.0.5", "10.227.196.105", "10.226.156.205"], "nominal"),
        (["192.168.100.200", "172.116.100.201"], "nominal"),
        (["250.01", "401.9", "V45.81", "E849.7", "428.0"], "nominal"),
        (["85123A", *map(str, range(21730, 21760))], "nominal"),
        (["1.234.567", "2.000.000"], "number"),
    ],
)
def test_single_valued_column_kind(values, kind):
    assert prepare_table(read_csv_with("z", values), {}).treatment.loc["z", "kind"] == kind


def test_long_format_note_gives_working_pivot():
    data = pd.DataFrame(
        {
            "Country": np.repeat([f"Land {n}" for n in range(20)], 3),
            "Indicator": ["Income", "Jobs", "School"] * 20,
            "Unit": ["USD", "PC", "YR"] * 20,
            "Value": SKEWED[:60],
        }
    )
    (note,) = prepare_table(data, {}).notes
    assert "data.pivot(index=['Country'], columns='Indicator', values='Value')" in note
    assert not prepare_table(data.assign(Country=["a", "b"] * 30), {}).notes


def test_dask_and_pandas_treatments_agree():
    dd = pytest.importorskip("dask.dataframe")
    columns = {
        "q": ["Never", "Always", "Often", "Refused"],
        "m": ["a;b", "b", "a"],
        "z": [1, 2, -99],
    }
    data = BASE.assign(
        custid=SPARSE_IDS, **{n: np.resize(v, ROW_COUNT) for n, v in columns.items()}
    )
    expected, actual = (ms.kmeans(table, 2) for table in (data, dd.from_pandas(data, 3)))
    pd.testing.assert_frame_equal(actual.treatment, expected.treatment)


@pytest.mark.parametrize("codes", [["01", "02", "A"], ["01", "1", "A"], ["1.10", "1.1", "A"]])
def test_text_codes_survive_command_line_predict(codes, tmp_path, capsys):
    data = pd.DataFrame({"site": codes * 10, "x": np.linspace(0, 1, 30)})
    fit = ms.kmeans(data, 3, nominal="site", feature_weights={"x": 0.01})
    fit.save(tmp_path / "fit.json")
    data[:2].to_csv(tmp_path / "new.csv", index=False)
    run_command(["predict", str(tmp_path / "fit.json"), str(tmp_path / "new.csv")])
    assert (
        pd.read_csv(io.StringIO(capsys.readouterr().out))["cluster"].tolist()
        == fit.labels[:2].tolist()
    )


def test_parsed_number_matches_padded_level():
    fit = ms.kmeans(pd.DataFrame({"site": ["01", "02", "A"] * 5}), 3, nominal="site")
    assert fit.predict(pd.DataFrame({"site": [1, 2]})).tolist() == fit.labels[:2].tolist()


@pytest.mark.parametrize(
    "fit",
    [
        lambda data, **options: ms.kmeans(data, 2, supplementary="v3", **options),
        lambda data, **options: ms.pca(data, supplementary="v3", **options),
        lambda data, **options: ms.divisive(data, 3, **options),
        lambda data, **options: ms.divisive(data, 3, split="feature", **options),
    ],
)
def test_reports_show_variable_labels_and_tables_keep_names(fit, tmp_path):
    data = BASE.set_axis(["v0", "v1"], axis=1).assign(v2=BASE["x"] > 4, v3=["a", "b"] * 60)
    data.attrs["variable_labels"] = {"v0": "Trust", "v1": "Old label", "v2": "Votes"}
    fit(data, variable_labels={"v1": "Income", "v3": "Arm"}).save(tmp_path / "fit.json")
    result = ms.load(tmp_path / "fit.json")
    assert result.variable_labels == {"v0": "Trust", "v1": "Income", "v2": "Votes", "v3": "Arm"}
    document = result.document()
    sections = [section.name for section in document.sections if section.name != "treatment"]
    texts = [result.to_text(sections=sections), result.summary()]
    texts += [figure.data.to_csv() for figure in document.figures.values()]
    assert not re.search(r"\bv\d", "\n".join(texts))
    assert "Income" in texts[0]
    assert "v1" in result.tables["contributions"]


def test_equal_variable_labels_are_distinguished():
    result = ms.kmeans(BASE, 2, variable_labels={"x": "Score", "y": "Score"})
    assert result.variable_labels == {"x": "Score (x)", "y": "Score (y)"}
    with pytest.raises(ms.DataError, match="variable_labels must be a mapping"):
        ms.kmeans(BASE, 2, variable_labels=["Score"])
