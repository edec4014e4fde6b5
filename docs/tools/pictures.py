"""Regenerate the images in docs/images. Requires Chromium."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from PIL import Image
from playwright.sync_api import sync_playwright

import mirkinstat as ms

IMAGE_DIRECTORY = Path(__file__).parents[1] / "images"


def capture_explorer(directory: Path) -> None:
    """Write explore.png in `directory`: the top of the interactive page."""
    penguins = ms.datasets.load("penguins")
    solutions = ms.explore_clusters(penguins, supplementary=["species"])
    counts = pd.crosstab(solutions.get_partition().labels, penguins["species"])
    names = counts.idxmax(axis=1).tolist()
    solutions.to_html(directory / "explore.html", names=names)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 1330})
        page.goto((directory / "explore.html").as_uri())
        page.locator("main[aria-busy=false]").wait_for()
        page.screenshot(path=directory / "explore.png")


def draw_figures(directory: Path) -> None:
    """Write profile.png and contributions.png in `directory`."""
    survey = ms.datasets.load("survey").drop(columns=["age", "area"])
    labels = {name: name.replace("_", " ").capitalize() for name in survey}
    segments = ms.cluster(survey, weights="weight", variable_labels=labels)
    figure = segments.plot(
        "profile", names=["Drivers", "Savers", "Greens", "Cautious"], size=(5.2, 4.6)
    )
    figure.savefig(directory / "profile.png", dpi=200)
    result = ms.cluster(ms.datasets.load("penguins"), supplementary=["species"])
    result.plot("contributions").savefig(directory / "contributions.png", dpi=130)


def main() -> None:
    with TemporaryDirectory() as name:
        directory = Path(name)
        draw_figures(directory)
        capture_explorer(directory)
        for path in directory.glob("*.png"):
            with Image.open(path) as image:
                image.convert("RGB").save(IMAGE_DIRECTORY / path.name, optimize=True)


if __name__ == "__main__":
    main()
