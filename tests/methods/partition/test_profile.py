"""The profile table and figure, and the page layout of a partition's report."""

import re

import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms
from mirkinstat.cli import run_command as run_cli
from mirkinstat.report.tables.formatted_table import format_table
from mirkinstat.report.tables.page_layout import compute_print_layout
from tests.results.saved.make import SAVED_DIRECTORY
from tests.support.reporting import run_chromium, run_command

ANSWERS = ["Never", "Rarely", "Sometimes", "Often", "Always"]
ITEMS = [f"q{j}" for j in range(25)]


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    group = np.arange(1200) % 6
    return pd.DataFrame(
        {
            "group": group,
            "age": rng.normal(50 + 4 * group, 8),
            "peptide": rng.lognormal(6 + 0.4 * group, 0.8).round(),
            "diabetes": (rng.random(1200) < 0.1 + 0.15 * group).astype(int),
            "smoker": rng.choice(["Yes", "No"], 1200),
            "site": rng.choice(["North", "South", "East"], 1200),
            "died": rng.random(1200) < 0.1 * group,
            "w": rng.uniform(0.5, 2, 1200),
        }
    )


@pytest.fixture(scope="module")
def phenotypes(cohort):
    labels = {"age": "Age, years"}
    return ms.explain(cohort, "group", weights="w", supplementary="died", variable_labels=labels)


@pytest.fixture(scope="module")
def scores():
    rng = np.random.default_rng(0)
    means = rng.normal(3, 0.8, (4, 25))[np.arange(800) % 4]
    table = pd.DataFrame(rng.normal(means).round().clip(1, 5), columns=ITEMS)
    table["q0"] = table["q0"].clip(2)  # an item with an unused end of the scale
    return table.mask(rng.random(table.shape) < 0.02)


@pytest.fixture(scope="module", params=["numbers", "words"])
def segments(request, scores):
    table = scores
    if request.param == "words":
        codes = scores.fillna(0).astype(int) - 1
        table = codes.apply(lambda column: pd.Categorical.from_codes(column, ANSWERS, True))
    labels = {name: f"I think about matter {name} when I go shopping" for name in ITEMS}
    return ms.explain(table, np.arange(800) % 4, variable_labels=labels)


def get_active_cells(result, **options):
    return result.formatted("profile", **options)["Group 5"]["Active features"]


def test_each_feature_gets_its_statistic(cohort):
    cells = get_active_cells(ms.explain(cohort.drop(columns="w"), "group", supplementary="died"))
    rows = cohort[cohort["group"] == 5]
    q1, median, q3 = np.quantile(rows["peptide"], [0.25, 0.5, 0.75], method="averaged_inverted_cdf")
    assert cells["peptide", ""] == f"{median:,.0f} [{q1:,.0f}, {q3:,.0f}]"
    assert cells["age", ""] == f"{rows['age'].mean():.1f} ({rows['age'].std():.1f})"
    for name, is_positive in ("diabetes", rows["diabetes"]), ("smoker", rows["smoker"] == "Yes"):
        assert cells[name].tolist() == [f"{is_positive.sum()} ({is_positive.mean():.1%})"]


def test_binary_count_is_unweighted_and_its_share_weighted(cohort, phenotypes):
    rows = cohort[cohort["group"] == 5]
    share = np.average(rows["diabetes"], weights=rows["w"])
    assert get_active_cells(phenotypes)["diabetes", ""] == f"{rows['diabetes'].sum()} ({share:.1%})"


def test_statistic_is_selected_per_feature(phenotypes):
    cells = get_active_cells(phenotypes, statistics={"age": "median", "peptide": "mean"})
    assert "[" in cells["Age, years", ""]
    assert "(" in cells["peptide", ""]


@pytest.mark.parametrize(
    ("statistics", "message"),
    [
        ("mode", "no statistic 'mode'"),
        ({"agee": "mean"}, "Did you mean 'age'"),
        ({"site": "median"}, "must be 'count'"),
        ({"age": "top_two"}, "must be 'mean' or 'median'"),
    ],
)
def test_invalid_statistics_raise(phenotypes, statistics, message):
    with pytest.raises(ms.DataError, match=message):
        phenotypes.to_text(statistics=statistics)


def test_command_line_selects_statistics(phenotypes, tmp_path):
    saved, output = tmp_path / "saved.json", tmp_path / "profile.txt"
    phenotypes.save(saved)
    options = ["--table", "profile", "--statistics", "age=median,peptide=mean"]
    assert run_cli(["report", str(saved), "-o", str(output), *options]) == 0
    statistics = {"age": "median", "peptide": "mean"}
    assert output.read_text("utf-8") == phenotypes.to_text(table="profile", statistics=statistics)


def test_battery_has_one_shaded_row_per_item(segments, scores):
    rows = format_table(segments.document().tables["profile"], 3).rows[1:]
    means = scores.iloc[::4].mean()
    assert [row.entries[1].text for row in rows] == [f"{mean:.2f}" for mean in means]
    differences = (means - scores.mean()) / scores.std()
    shades = np.array([row.entries[1].shade for row in rows])
    assert (np.sign(shades) == np.sign(differences))[differences.abs() > 0.1].all()


def test_top_two_share_is_of_observed_answers(segments, scores):
    cells = segments.formatted("profile", statistics="top_two")["Group 0"].iloc[1:]
    shares = (scores.iloc[::4] >= 4).sum() / scores.iloc[::4].count()
    assert cells.tolist() == [f"{share:.1%}" for share in shares]


def test_rating_is_described_by_its_mean(segments):
    assert re.search(
        r"(high|low) “I think .+?” \(\d(\.\d)? against", segments.describe()["description"][0]
    )
    assert "Ratings run from 1" in " ".join(segments.summary().split())


def test_profile_figure_is_first_and_in_original_units(cohort, phenotypes):
    name, figure = next(iter(phenotypes.document().figures.items()))
    assert name == "profile"
    rows, cells = cohort[cohort["group"] == 5], figure.data.query("cluster == 'Group 5'")
    drawn = phenotypes.plot().axes[0]
    for feature, label in ("age", "Age, years"), ("diabetes", "diabetes"):
        (cell,) = cells[cells["label"] == label].itertuples()
        assert cell.value == pytest.approx(np.average(rows[feature], weights=rows["w"]))
        assert cell.overall == pytest.approx(np.average(cohort[feature], weights=cohort["w"]))
        assert cell.text in [text.get_text() for text in drawn.texts]
    assert {"Age, years", "peptide, median"} < {
        label.get_text() for label in drawn.get_yticklabels()
    }


def test_diagnostics_are_in_appendices(phenotypes):
    sections = phenotypes.document().sections
    assert [s.name for s in sections if not s.is_appendix] == ["finding", "profile", "methods"]
    assert sections[3].title.startswith("Appendix A.")


def test_six_cluster_profile_is_not_split(phenotypes):
    grid = format_table(phenotypes.document().tables["profile"], 3)
    assert len(compute_print_layout(grid).panels) == 1
    assert "further columns" not in phenotypes.to_latex(sections="profile")
    assert "further columns" not in phenotypes.to_latex(table="profile")


@pytest.mark.needs("chromium")
@pytest.mark.needs("pdftotext")
@pytest.mark.parametrize("segments", ["words"], indirect=True)
def test_main_part_prints_on_four_pages(segments, tmp_path):
    segments.to_html(tmp_path / "r.html")
    run_chromium(tmp_path, f"--print-to-pdf={tmp_path / 'r.pdf'}", (tmp_path / "r.html").as_uri())
    pages = run_command("pdftotext", tmp_path / "r.pdf", "-").split("\f")
    assert 2 <= ["Appendix A" in page for page in pages].index(True) <= 4


def test_result_saved_without_quantiles_reports_means():
    result = ms.load(SAVED_DIRECTORY / "cluster.json")
    assert "mean (SD)" in result.to_text(table="profile")
    assert "median" not in set(result.document().figures["profile"].data["statistic"])


def test_figure_shows_means_where_medians_are_tied():
    spend = np.zeros(200)
    spend[100:130] = np.arange(30) + 20.5
    data = ms.explain({"spend": spend}, np.arange(200) // 100).document().figures["profile"].data
    assert data["value"].tolist() == pytest.approx([0, spend[100:].mean()])
