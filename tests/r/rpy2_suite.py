"""Conversion between Python and rpy2's embedded R. test_rpy2.py runs this file."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
lazy from rpy2 import robjects

import mirkinstat as ms
from mirkinstat.data.sources.r_embedded import decode_node, start_embedded_r
from mirkinstat.data.sources.r_objects import convert_r_frame
from mirkinstat.r.nodes import encode_value


@pytest.fixture(scope="module")
def r():
    start_embedded_r()
    return robjects.r


R_FRAME = """data.frame(
  double = c(0.1, NA, 3), integer = c(1L, NA, -2L), logical = c(TRUE, NA, FALSE),
  text = c("é数", NA, "NA"), factor = factor(c("b", NA, "b"), c("b", "a")),
  ordered = ordered(c("lo", NA, "hi"), c("lo", "hi")),
  date = as.Date(c("1600-02-29", NA, "2020-01-01")),
  time = as.POSIXct(c("2020-06-01 12:00:00", NA, "1969-12-31 00:00:01"), "Europe/Paris"),
  span = as.difftime(c(1.5, NA, 2), units = "days"), row.names = c("ü", "b", "c")
)"""
TIMES = ["2020-06-01 12:00:00", None, "1969-12-31 00:00:01"]
FRAME = pd.DataFrame(
    {
        "double": [0.1, np.nan, 3],
        "integer": pd.array([1, None, -2]),
        "logical": pd.array([True, None, False]),
        "text": ["é数", None, "NA"],
        "factor": pd.Categorical(["b", None, "b"], ["b", "a"]),
        "ordered": pd.Categorical(["lo", None, "hi"], ["lo", "hi"], ordered=True),
        "date": pd.to_datetime(["1600-02-29", None, "2020-01-01"]),
        "time": pd.to_datetime(TIMES).tz_localize("Europe/Paris"),
        "span": pd.to_timedelta(["36h", None, "48h"]),
    },
    ["ü", "b", "c"],
)


def test_column_types_round_trip_with_missing_values(r):
    pd.testing.assert_frame_equal(convert_r_frame(r(R_FRAME)), FRAME, check_exact=True)
    assert r["identical"](decode_node(encode_value(FRAME)), r(R_FRAME))[0]


def test_arrays_and_dist_keep_labels_and_orientation(r):
    titanic = convert_r_frame(r("Titanic"))
    assert titanic.loc["Crew.Male.Adult", "No"] == 670
    assert convert_r_frame(r("matrix(c(1:5, NA), 2)")).fillna(0).to_numpy().tolist() == [
        [1, 3, 5],
        [2, 4, 0],
    ]
    assert convert_r_frame(r("dist(c(a = 0, b = 1, c = 5))")).loc["a"].tolist() == [0, 1, 5]
    for distances in (None, True):
        tree = ms.similarity_hierarchy(r("dist(c(0, 1, 2, 10, 11, 12))"), 2, distances=distances)
        assert pd.factorize(tree.labels)[0].tolist() == [0, 0, 0, 1, 1, 1]
    with pytest.raises(ms.DataError, match="data frame or matrix"):
        convert_r_frame(r("1:3"))


def test_haven_and_bit64_columns_are_decoded(r):
    frame = convert_r_frame(
        r("""list2DF(list(
          sex = structure(c(2, 1, NA), labels = c(m = 1, f = 2), class = "haven_labelled"),
          id = structure(c(5e-324, 1e-323, -0), class = "integer64")
        ))""")
    )
    assert frame["sex"].tolist() == ["f", "m", np.nan]
    assert frame["id"].tolist() == [1, 2, pd.NA]


@pytest.mark.parametrize("nominal", [[], ["age"]])
def test_single_labelled_row_prediction_matches_fit(r, nominal):
    make_survey = r("""function(rows) {
      make_labelled <- function(x, ...) {
        structure(x[rows], labels = c(...), class = "haven_labelled")
      }
      list2DF(list(
        age = make_labelled(c(rep(21:30, 2), 99), refused = 99),
        sex = make_labelled(c(3, rep(1:2, each = 10)), m = 1, f = 2)
      ))
    }""")
    fit = ms.kmeans(make_survey(r("1:21")), 2, nominal=nominal)
    for row in (1, 2, 21):
        assert fit.predict(make_survey(row)).tolist() == [fit.labels[row]]


def test_logicals_use_r_levels_and_match_booleans(r, iris):
    fit = ms.kmeans(r("transform(iris, long = Petal.Length > 3)"), 2)
    assert set(fit.centroids["long"]) == {"FALSE", "TRUE"}
    predicted = fit.predict(iris.assign(long=iris["Petal.Length"] > 3))
    assert predicted.tolist() == fit.labels.tolist()


def test_method_accepts_rpy2_frame(r):
    fit = ms.r.to_r(ms.explain(r("iris"), "Species", scale="none"))
    between = r("sum(anova(lm(Petal.Length ~ Species, iris))[1, 2])")[0]
    assert sum(fit.rx2("contributions").rx2("Petal.Length")) == pytest.approx(between)


def test_default_index_is_renumbered_and_ids_are_preserved():
    frame = pd.DataFrame({"x": np.sin(np.arange(40)) + np.arange(40) // 20 * 9})
    frame.loc[2, "x"] = 999999
    for ids in (None, [f"r{row}" for row in range(40)], list(range(0, 400, 10))):
        result = ms.kmeans(frame.assign(id=ids) if ids else frame, 2)
        fit = ms.r.to_r(result)
        members = result.typical["member"] if ids else result.typical["member"] + 1
        assert list(fit.rx2("tables").rx2("typical").rx2("member")) == members.tolist()
        assert f"in row {ids[2] if ids else 3}," in " ".join(fit.rx2("notes"))
    for method in (ms.pca, ms.divisive):
        assert "in row 3," in " ".join(ms.r.to_r(method(frame, 1)).rx2("notes"))


def test_base_r_reads_and_prints_saved_result(iris, tmp_path):
    ms.r.save_rds(ms.explain(iris, "Species"), tmp_path / "fit.rds")
    code = "fit <- readRDS('fit.rds'); print(fit); cat(identical(fit$labels, iris$Species))"
    output = subprocess.check_output(["Rscript", "--vanilla", "-e", code], cwd=tmp_path, text=True)
    assert "centroids :" in output
    assert "record" not in output
    assert output.endswith("TRUE")


def test_starting_r_preserves_library_path():
    code = (
        "import os, mirkinstat as ms; before = os.environ.get('LD_LIBRARY_PATH');"
        "ms.r.to_r(ms.correspondence(ms.datasets.load('smoke')));"
        "print(os.environ.get('LD_LIBRARY_PATH') == before)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "True"


MIXED_FRAME_CODE = """
set_missing <- function(x, index) replace(x, index, NA)
i <- 1:90
group <- i %% 3
mixed <- data.frame(
  double = set_missing(group + (i %% 7) / 8, 1),
  integer = set_missing(as.integer(group * 5 + i %% 4), 2),
  logical = set_missing(group == 1, 3), text = set_missing(c("é", "数", "NA")[1 + i %% 5 %/% 2], 4),
  factor = set_missing(factor(group), 5),
  ordered = set_missing(ordered(group, 2:0, c("lo", "mid", "hi")), 6),
  date = set_missing(as.Date("2020-01-01") + group * 30 + i %% 11, 7),
  time = set_missing(as.POSIXct("2020-01-01", "UTC") + group * 3600 + i %% 13, 8)
)
"""


def make_mixed_frame():
    i = np.arange(1, 91)
    group = i % 3
    start = pd.Timestamp("2020-01-01")
    frame = pd.DataFrame(
        {
            "double": group + i % 7 / 8,
            "integer": pd.array(group * 5 + i % 4),
            "logical": pd.array(group == 1),
            "text": np.array(["é", "数", "NA"])[i % 5 // 2],
            "factor": pd.Categorical(group.astype(str)),
            "ordered": pd.Categorical.from_codes(2 - group, ["lo", "mid", "hi"], ordered=True),
            "date": start + pd.to_timedelta(group * 30 + i % 11, "D"),
            "time": start.tz_localize("UTC") + pd.to_timedelta(group * 3600 + i % 13, "s"),
        }
    )
    return frame.mask(np.eye(*frame.shape, dtype=bool))


def test_both_directions_give_identical_objects(r, system_r, tmp_path):
    calls = {
        "cluster": "mixed",
        "pca": "mixed",
        "divisive": "mixed",
        "correspondence": "occupationalStatus",
        "additive_clusters": "cor(mtcars)",
        "box_clusters": "scale(USArrests)",
    }
    # A fit from R also has its call and the keys of its input's rows.
    script = MIXED_FRAME_CODE + (
        "is_saved <- function(fit, path) {\n"
        "  fit$call <- NULL\n"
        "  identical(structure(fit, row_keys = NULL), readRDS(path))\n"
        "}\n"
    )
    for name, data in calls.items():
        ms.r.save_rds(getattr(ms, name)(r(MIXED_FRAME_CODE + data), k=2), tmp_path / name)
        script += f"stopifnot(is_saved(itex_{name}({data}, k = 2), '{name}'))\n"
    native = ms.cluster(make_mixed_frame())
    with_factor = make_mixed_frame()
    with_factor["logical"] = (
        with_factor["logical"].map({False: "FALSE", True: "TRUE"}).astype("category")
    )
    ms.r.save_rds(ms.cluster(with_factor), tmp_path / "native")
    script += "fit <- itex_cluster(mixed); stopifnot(is_saved(fit, 'native'))\n"
    assert (
        system_r.run_script(script + "cat(fit$labels)", tmp_path).split()
        == native.labels.astype(str).tolist()
    )
