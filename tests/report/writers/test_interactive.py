"""The interactive page, operated in Chromium."""

import io
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import mirkinstat as ms

pytestmark = pytest.mark.needs("chromium")

MARKUP = '</script><img src=x onerror="document.title=1">'
FORMULA = '=1+"a\\b"'
PHONE_VIEWPORT = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def table():
    return ms.datasets.load("penguins").rename(columns={"island": MARKUP})


@pytest.fixture(scope="module")
def result(table):
    return ms.explore_clusters(table, [2, 3, 4], supplementary="species")


@pytest.fixture(scope="module")
def page_path(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("explorer") / "page.html"
    result.write(path)
    return path


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_page(browser):
    """A function that opens a file. Script errors and network requests fail the test."""
    problems, pages = [], []

    def open_file(path, **options):
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or problems.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_file
    for page in pages:
        page.close()
    assert problems == []


@pytest.fixture
def page(open_page, page_path):
    page = open_page(page_path)
    select_k(page, 3)
    return page


def wait_until_rendered(page):
    page.locator("main[aria-busy=false]").wait_for()


def select_k(page, k):
    page.locator(f"[name=k][value='{k}']").check()
    wait_until_rendered(page)


def type_name(page, number, name):
    page.get_by_label(f"Name of cluster {number}", exact=True).fill(name)
    wait_until_rendered(page)


def download_file(page, selector):
    with page.expect_download() as download:
        page.locator(selector).click()
    return download.value.path().read_text("utf-8-sig")


def download_table(page, name):
    return pd.read_csv(io.StringIO(download_file(page, f"[data-csv={name}]")), index_col=0)


def read_map(page):
    return page.locator("#map-chart canvas").evaluate("canvas => canvas.toDataURL()")


def list_profile_features(page):
    return page.locator("#profile-table tbody button").all_text_contents()


def test_page_opens_at_recommended_k(open_page, page_path, result):
    page = open_page(page_path)
    expect(page.get_by_label(f"{result.recommended_k} clusters, recommended")).to_be_checked()
    expect(page.locator("#tree-chart")).to_contain_text(f"{result.recommended_k} ★")
    expect(page.locator("#fallback")).to_have_count(0)


def test_clicking_tree_updates_every_view(page, result):
    previous_map, tree = read_map(page), page.locator("#tree-chart")
    tree.click(position={"x": 10, "y": tree.bounding_box()["height"] - 20})
    expect(page.get_by_label("4 clusters")).to_be_checked()
    wait_until_rendered(page)
    share = result.get_partition(4).decomposition.share
    expect(page.locator("#finding")).to_contain_text(f"4 clusters explains {share:.0%}")
    for view in ("legend", "contribution-table", "distribution-chart", "profile", "contrast"):
        expect(page.locator(f"#{view}")).to_contain_text("Cluster 4")
    expect(page.locator("#code")).to_contain_text("k=4")
    assert read_map(page) != previous_map
    cards = page.locator(".card").all_text_contents()
    for card, rule in zip(cards, result.get_partition(4).rules["rule"], strict=True):
        assert rule in card


def test_map_switches_plane_and_draws_uncertain_rows_hollow(page, result):
    discriminant_map = read_map(page)
    page.get_by_label("Principal plane").check()
    assert read_map(page) != discriminant_map
    svg = download_file(page, "[data-svg=map]")
    assert "Component 1" in svg
    assert "bill_length_mm" in svg
    uncertain_count = (result.get_partition(3).memberships.max(axis=1) < 0.8).sum()
    points = ElementTree.fromstring(svg).find(".//*[@class='mark-symbol role-mark']")
    assert sum("stroke" in point.attrib for point in points) == uncertain_count > 0


def test_decomposition_matches_partition_and_sums_to_total(page, result):
    shares, partition = download_table(page, "decomposition"), result.get_partition(3)
    expected = 100 * partition.contributions.T / partition.decomposition.total
    np.testing.assert_allclose(shares.loc[expected.index].iloc[:, :3], expected, atol=1e-3)
    np.testing.assert_allclose(shares.iloc[:-1].sum(), shares.iloc[-1], atol=1e-3)
    expect(page.locator("#contribution-table tfoot td").last).to_have_text("100.0")


def test_choosing_feature_shows_its_distribution(page):
    page.locator("#contribution-table").get_by_role("button", name="sex").click()
    expect(page.locator("#distribution-chart")).to_contain_text("female")
    page.get_by_label("Distribution of", exact=True).select_option(label="body_mass_g")
    expect(page.locator("#distribution-chart")).to_contain_text("4,000")


def test_profile_matches_report_and_sorts_and_searches(page, result, table):
    partition = result.get_partition(3)
    expected = partition.formatted("profile").xs("body_mass_g", level=1).iloc[0, :4].tolist()
    profile = download_table(page, "profile").loc["body_mass_g"]
    assert profile.iloc[0, 2:6].tolist() == expected
    numbers = table.select_dtypes("number")
    z = ((numbers - numbers.mean()) / numbers.std())[partition.labels == 2].mean()
    for is_ascending in (False, True):
        page.locator("#profile-table").get_by_role("button", name="Cluster 2").click()
        order = [name for name in list_profile_features(page) if name in z]
        assert order == z.sort_values(ascending=is_ascending).index.tolist()
    page.get_by_role("searchbox").fill("FEMALE")
    assert list_profile_features(page) == ["sex"]
    page.get_by_role("searchbox").fill("(.*")
    expect(page.locator("#profile-note")).to_contain_text("No feature matches")


def test_contrast_gives_standardised_differences(page, result, table):
    page.get_by_label("First cluster").select_option(label="Cluster 3")
    differences = download_table(page, "contrast")["Difference in SD"]
    means = table["body_mass_g"].groupby(result.get_partition(3).labels).mean()
    expected = (means[3] - means[2]) / table["body_mass_g"].std()
    assert differences["body_mass_g"] == pytest.approx(expected, abs=0.011)
    assert differences.abs().is_monotonic_decreasing


def test_names_stay_text_in_views_downloads_and_code(page, result, table):
    type_name(page, 1, MARKUP)
    type_name(page, 2, FORMULA)
    for view in ("legend", "contribution-table", "profile-table", "contrast-note"):
        expect(page.locator(f"#{view}")).to_contain_text(MARKUP)
        expect(page.locator(f"#{view}")).to_contain_text(FORMULA)
    assert page.locator("img").count() == 0
    assert download_table(page, "clusters")["name"].tolist() == [MARKUP, f"'{FORMULA}", "Cluster 3"]
    for name in ("tree", "map", "scatter", "distribution", "contrast"):
        svg = ElementTree.fromstring(download_file(page, f"[data-svg={name}]"))
        assert FORMULA in "".join(svg.itertext()), name
    variables = {"data": table}
    exec(page.locator("#code").text_content(), variables)
    expected = result.get_partition(3).rename_clusters([MARKUP, FORMULA, "Cluster 3"])
    pd.testing.assert_series_equal(variables["result"].labels, expected.labels)
    page.get_by_label("R", exact=True).check()
    expect(page.locator("#code")).to_contain_text(
        'itex_cluster(data, k = 3, supplementary = "species")'
    )


def test_duplicate_name_is_rejected(page):
    type_name(page, 1, "Small")
    type_name(page, 2, "Small")
    expect(page.get_by_role("alert")).to_contain_text("Another cluster has this name")
    expect(page.locator("#legend button")).to_have_text(["Small", "Cluster 2", "Cluster 3"])


def test_saved_copy_keeps_solution_and_names(page, open_page, tmp_path):
    select_k(page, 4)
    type_name(page, 4, MARKUP)
    (tmp_path / "copy.html").write_text(download_file(page, "#save"), "utf-8")
    copy = open_page(tmp_path / "copy.html")
    expect(copy.get_by_label("Name of cluster 4")).to_have_value(MARKUP)
    expect(copy.locator("[name=k]")).to_have_count(3)


def test_keyboard_selects_k_and_keeps_focus(open_page, page_path, result):
    page = open_page(page_path)
    wait_until_rendered(page)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowLeft")
    expected_k = result.k_values[result.k_values.index(result.k) - 1]
    expect(page.locator(".card")).to_have_count(expected_k)
    wait_until_rendered(page)
    button = page.locator("#profile-table").get_by_role("button", name="Feature")
    button.press("Enter")
    expect(button).to_be_focused()
    expect(page.locator("[aria-sort=ascending]")).to_have_text("Feature")


def test_200_features_and_15_clusters_fit_phone(open_page, tmp_path):
    rng = np.random.default_rng(0)
    points = np.repeat(rng.normal(size=(15, 200)), 10, axis=0) + rng.normal(size=(150, 200)) / 2
    table = pd.DataFrame(points).add_prefix("gene_")
    ms.explore_clusters(table, [15], model="kmeans").to_html(tmp_path / "wide.html")
    page = open_page(tmp_path / "wide.html", viewport=PHONE_VIEWPORT)
    wait_until_rendered(page)
    page.get_by_role("searchbox").fill("gene_199")
    assert list_profile_features(page) == ["gene_199"]
    colours = page.locator("#legend path").evaluate_all("x => x.map(p => p.getAttribute('fill'))")
    assert len(set(colours)) == 15
    assert download_table(page, "decomposition").shape == (201, 17)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE_VIEWPORT["width"]


def test_notebook_frame_is_interactive(open_page, result, tmp_path):
    (tmp_path / "cell.html").write_text(f"<meta charset=utf-8>{result._repr_html_()}", "utf-8")
    frame = open_page(tmp_path / "cell.html").frame_locator("iframe")
    select_k(frame, 4)
    frame.get_by_role("link", name="Profile").click()
    expect(frame.locator("#profile-table")).to_be_in_viewport()


def test_viewer_without_scripts_shows_static_summary(open_page, page_path):
    page = open_page(page_path, java_script_enabled=False)
    expect(page.get_by_text("The solutions side by side")).to_be_visible()
    expect(page.locator("#fallback svg")).to_be_visible()
