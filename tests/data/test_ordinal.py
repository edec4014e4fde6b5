"""Ordinal scales in text and in value-labelled files."""

import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import mirkinstat as ms
from mirkinstat.cli import run_command
from mirkinstat.data.features.inference import infer_feature

AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
QUALITY = {1: "Very bad", 2: "Bad", 3: "Middling", 4: "Good", 5: "Very good"}


def infer_from_texts(texts, name="x"):
    values = np.random.default_rng(0).permutation(texts * 4)
    return infer_feature(pd.Series(values, name=name)).feature


def make_ratings():
    rng = np.random.default_rng(0)
    centres = np.repeat([[2, 4, 2, 4], [4, 2, 4, 2]], 40, axis=0)
    return pd.DataFrame(centres + rng.integers(-1, 2, centres.shape)).add_prefix("q")


def write_labelled(path, codes, labels, **options):
    write = pyreadstat.write_sav if path.suffix == ".sav" else pyreadstat.write_dta
    write(pd.DataFrame({"q": codes}), path, variable_value_labels={"q": labels}, **options)
    return path


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly Disagree|Disagree|Neither agree nor disagree|Agree|Strongly Agree",
        "Strongly disagree|Disagree|Somewhat disagree|Neutral|Somewhat agree|Agree|Strongly agree",
        "Disagree strongly|Disagree a little|Neither agree nor disagree|Agree a little",
        "strongly_disagree|disagree|agree|strongly_agree",
        "Extremely dissatisfied|Somewhat dissatisfied|Somewhat satisfied|Extremely satisfied",
        "Very unsatisfied|Unsatisfied|Neutral|Satisfied|Very satisfied",
        "Not at all satisfied|Not very satisfied|Fairly satisfied|Very satisfied",
        "Not important|Slightly important|Moderately important|Important|Very important",
        "Not important at all|Not very important|Somewhat important|Very important",
        "Not at all important|Of little importance|Important|Very important|Essential",
        "Very unimportant|Unimportant|Neutral|Important|Very important",
        "Extremely unlikely|Unlikely|Neutral|Likely|Extremely likely",
        "Definitely not|Probably not|Might or might not|Probably yes|Definitely yes",
        "Definitely would not|Probably would not|Probably would|Definitely would",
        "Very difficult|Difficult|Neither easy nor difficult|Easy|Very easy",
        "Much worse|Somewhat worse|About the same|Somewhat better|Much better",
        "Never|Rarely|Sometimes|Often|Very often",
        "Never|Seldom|Occasionally|Frequently|Always",
        "Never|Monthly|Weekly|Daily",
        "Never|Monthly or less|2-4 times a month|2-3 times a week|4 or more times a week",
        "Less often|A few times a year|Once per month|Most days|Every day|Several times a day",
        "Never|Less than once a month|1-3 times a month|Once a week|2-3 times a week|Daily",
        "Not at all|Several days|More than half the days|Nearly every day",
        "Not at all|A little|Moderately|Quite a bit|Extremely",
        "Terrible|Poor|Average|Good|Excellent",
        "Poor|Fair|Good|Very good|Excellent",
        "Low|Medium|High",
        "Low risk|Moderate risk|High risk",
        "Not at all likely|2|3|4|Extremely likely",
        "Strongly disagree 1|2|3|4|Strongly agree 5",
        "0%|1-25%|26-50%|51-99%|100%",
        "1 - Not at all|2|3|4|5|6|7 - Very much",
        "0 (Not likely)|1|2|3|4|5|6|7|8|9|10 (Very likely)",
        "1. Primary|2. Secondary|3. Tertiary",
        "Poor (1)|Fine (2)|Superb (3)",
        "1 = Strongly agree|2 = Agree|3 = Disagree",
        "<10|10-20|20-100|100+",
        "Under 18|18 to 24|25 to 64|65 or older",
        "18–24 years|25–34 years|35–44 years|45 years and over",
        "Less than $10,000|$10,000 - $49,999|$50,000 - $99,999|$100,000 or more",
        "<£5k|£5-20k|£20k-£100k|>£100k",
        "Less than 6 months|6-12 months|1-2 years|More than 2 years",
        "Less than a year|1 to 5 years|Over 5 years",
        "None|1-2|3-5|More than 5",
        "0|1|2|3+",
        "(-5, 0]|(0, 10]|(10, 100]",
        "<0|0<=X<200|>=200",
    ],
)
def test_scale_is_ordered(scale):
    feature = infer_from_texts(scale.split("|"))
    assert (feature.kind, feature.levels) == ("ordered", tuple(scale.split("|")))


@pytest.mark.parametrize(
    "levels",
    [
        "North|South|East",
        "Good|Poor",
        "Agree|Disagree|Blue",
        "Married|Not married|Widowed",
        "Yes|No|Don't know",
        "Active|Inactive|Pending",
        "Site-1|Site-2|Site-3",
        "1-0|2-1|0-0",
        "10-20|10-30|20-40",
        "A1|B2|C3",
        "Monday|Holiday|Birthday",
        "1. White|2. Black|3. Asian",
    ],
)
def test_categories_are_nominal(levels):
    assert infer_from_texts(levels.split("|"), "race").kind == "nominal"


def test_unused_levels_are_kept_and_nonresponse_is_missing():
    texts = ["Disagree", "Neutral", "Strongly agree", "Don’t know", "Prefer not to say", "Refused"]
    feature = infer_from_texts(texts)
    assert feature.levels == tuple(AGREEMENT)
    ranks = feature.encode_numbers(pd.Series([*texts, "Agree", "N/A"]))
    np.testing.assert_array_equal(ranks, [2, 3, 5, np.nan, np.nan, np.nan, 4, np.nan])
    assert len(infer_from_texts(["1 - Low", "2", "4", "5 - High"]).levels) == 5


def test_nonresponse_among_numbers_is_missing():
    column = pd.Series(["1", "2", "Don't know", "5"] * 3, name="x")
    feature = infer_feature(column).feature
    np.testing.assert_array_equal(feature.encode_numbers(column)[:4], [1, 2, np.nan, 5])


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_words_and_numbers_give_equal_fits(dtype):
    numbers = make_ratings()
    words = numbers.map(lambda code: AGREEMENT[code - 1]).astype(dtype)
    expected, actual = ms.kmeans(numbers, 2), ms.kmeans(words, 2)
    assert actual.labels.equals(expected.labels)
    assert actual.decomposition.total == pytest.approx(expected.decomposition.total)
    assert set(ms.kmeans(words, 2, nominal=list(words)).treatment["kind"]) == {"nominal"}


def test_groups_that_are_bands_are_listed_in_order():
    bands = ["<10", "10-20", "20-100", "100+"]
    assert ms.explain(make_ratings(), bands[::-1] * 20).clusters.tolist() == bands


def test_ordinal_option_sets_levels():
    data = pd.DataFrame({"size": ["S", "L", "M", "Refused"] * 3, "dose": [10, 2, 0.5, 2] * 3})
    result = ms.kmeans(data, 2, ordinal={"size": ["S", "M", "L", "XL"], "dose": None})
    levels = {feature.name: feature.levels for feature in result.active.coding.features}
    assert levels == {"size": ("S", "M", "L", "XL"), "dose": ("0.5", "2", "10")}
    assert result.treatment["missing"].tolist() == [3, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ordinal": "size"}, "Cannot infer the order of column 'size'"),
        ({"ordinal": {"size": ["S", "M"]}}, "'L' in row 1, which is not among"),
        ({"ordinal": {"size": ["S", "S"]}}, "distinct levels"),
        ({"ordinal": {"size": "SML"}}, "distinct levels"),
        ({"ordinal": ["sise"]}, "'size'"),
        ({"ordinal": "size", "nominal": "size"}, "both ordinal and nominal"),
    ],
)
def test_invalid_ordinal_option_raises(options, message):
    with pytest.raises(ms.DataError, match=message):
        ms.kmeans(pd.DataFrame({"size": ["S", "L", "M"] * 3}), 2, **options)


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
@pytest.mark.parametrize(
    ("labels", "codes", "levels"),
    [
        (QUALITY | {-99: "Refused", 8: "Don't know"}, [1, 2, 5, -99], [*QUALITY.values()]),
        (dict(enumerate(AGREEMENT[::-1], 1)), [1, 2, 3], AGREEMENT[::-1]),
        (
            {1: "Low", 2: "Not sure", 3: "Medium", 4: "High"},
            [1, 2],
            ["Low", "Not sure", "Medium", "High"],
        ),
        ({1: "Left", 5: "Right"}, [2, 3, 5], ["Left", "2", "3", "4", "Right"]),
        (
            {1: "1. Never", 2: "2. Often", 3: "3. Always"},
            [1, 2],
            ["1. Never", "2. Often", "3. Always"],
        ),
        ({1: "North", 2: "South", 3: "East"}, [1, 2, 3], None),
        ({1: "1. Bus", 2: "2. Car", 3: "3. Tram"}, [1, 2, 3], None),
        ({1: "Yes", 5: "No", 8: "Don't know"}, [1, 5, 8], None),
    ],
)
def test_value_labels_are_ordered_only_on_a_scale(tmp_path, suffix, labels, codes, levels):
    data = ms.read_table(write_labelled(tmp_path / f"q{suffix}", codes * 3, labels))
    (feature,) = ms.kmeans(data, 2).active.coding.features
    assert feature.kind == ("ordered" if levels else "nominal")
    assert feature.levels == tuple(levels or labels.values())
    assert data["q"].isna().sum() == 3 * (-99 in codes)


@pytest.mark.parametrize("marker", [-99, "Other"])
def test_missing_option_applies_to_codes_and_labels(tmp_path, marker):
    path = write_labelled(tmp_path / "q.sav", [1, 2, 5, -99], QUALITY | {-99: "Other"})
    column = ms.read_table(path, missing=[marker])["q"]
    assert column.dtype == pd.CategoricalDtype(list(QUALITY.values()), ordered=True)
    assert column.cat.codes.tolist() == [0, 1, 4, -1]


def test_labelled_and_coded_surveys_score_each_other(tmp_path):
    codes = make_ratings().assign(region=[1, 2, 3, 3] * 20, age=[*range(20, 99), -1])
    codes.loc[0, "q0"] = 9
    labels = dict.fromkeys(codes.columns[:4], QUALITY | {9: "Refused"})
    labels |= {"region": {1: "North", 2: "South", 3: "East"}, "age": {-1: "No answer"}}
    pyreadstat.write_sav(codes, tmp_path / "survey.sav", variable_value_labels=labels)
    labelled = ms.read_table(tmp_path / "survey.sav")
    ms.kmeans(labelled, 4).save(tmp_path / "fit.json")
    fit = ms.load(tmp_path / "fit.json")
    with pytest.warns(ms.DataWarning, match="-1 in row 79"):
        assert fit.predict(codes).equals(fit.labels)
    coded_fit = ms.kmeans(codes[1:-1], 4, nominal="region")
    assert coded_fit.predict(labelled[1:-1]).equals(coded_fit.labels)


def test_command_line_mixes_columns_and_levels(tmp_path, capsys):
    path = tmp_path / "shirts.csv"
    pd.DataFrame({"size": ["S", "L", "M"] * 3, "dose": [1, 5, 2] * 3}).to_csv(path, index=False)
    options = ["--ordinal", "size=S,M,L", "--ordinal", "dose", "--variable-labels", "dose=Dose, mg"]
    assert run_command(["inspect", str(path), *options]) == 0
    assert re.search(
        r"size +active +ordered.*\ndose +Dose, mg +active +ordered", capsys.readouterr().out
    )
