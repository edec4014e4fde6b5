"""The manual: its examples run, its links resolve and its generated pages are current."""

import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from mirkinstat import datasets
from mirkinstat.methods import list_method_names
from mirkinstat.r import package_path

ROOT = Path(__file__).parents[2]
MANUAL_PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
ALL_PAGES = sorted({*MANUAL_PAGES, *ROOT.glob("*.md"), ROOT / "reports" / "README.md"})
EXECUTED_LANGUAGES = {"python", "sh", "r"}
DISPLAY_ONLY_LANGUAGES = {
    "console",
    "text",
    "latex",
    "pycon",
}  # pycon blocks are copies of the doctests


def get_relative_path(path):
    return path.relative_to(ROOT).as_posix()


def parse_tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def find_code_blocks(page):
    return [token for token in parse_tokens(page) if token.type == "fence"]


def iter_example_pages():
    for page in MANUAL_PAGES:
        if blocks := [
            block for block in find_code_blocks(page) if block.info in EXECUTED_LANGUAGES
        ]:
            requires_r = any(block.info == "r" or "rpy2" in block.content for block in blocks)
            marks = [pytest.mark.needs("Rscript")] * requires_r
            yield pytest.param(page, blocks, id=get_relative_path(page), marks=marks)


def run_process(*command):
    process = subprocess.run(command, text=True, capture_output=True)
    assert process.returncode == 0, process.stdout + process.stderr


def convert_to_python(block):
    if block.info == "python":
        return block.content
    command = ["bash", "-euo", "pipefail", "-c", block.content]
    return f"import subprocess; subprocess.run({command!r}, check=True)\n"


@pytest.fixture(scope="module")
def r_library(tmp_path_factory):
    directory = tmp_path_factory.mktemp("library")
    run_process("R", "CMD", "INSTALL", "--no-docs", f"--library={directory}", package_path())
    return directory


@pytest.fixture
def example_directory(tmp_path, monkeypatch):
    """Change to a directory with the example tables, and put this interpreter first on PATH."""
    for table in datasets.names():
        shutil.copy(datasets.path(table), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("MIRKINSTAT_PYTHON", sys.executable)
    monkeypatch.setenv("R_USER_CONFIG_DIR", str(tmp_path / "config"))


@pytest.mark.usefixtures("example_directory")
@pytest.mark.parametrize(("page", "blocks"), list(iter_example_pages()))
def test_examples_run(page, blocks, request, monkeypatch):
    """Python and shell blocks run in their order, and then the R blocks in one session.

    Each page has a fresh interpreter, as its reader does, so that no example (starting R, for
    one) can change the process in which other tests run.
    """
    if script := "".join(convert_to_python(block) for block in blocks if block.info != "r"):
        Path("page.py").write_text(script, "utf-8")
        with monkeypatch.context() as patch:
            if "rpy2" in script:
                for name, value in request.getfixturevalue("rpy2_environment").items():
                    patch.setenv(name, value)
            run_process(sys.executable, "-W", "error::RuntimeWarning", "page.py")
    if script := "".join(block.content for block in blocks if block.info == "r"):
        monkeypatch.setenv("R_LIBS", str(request.getfixturevalue("r_library")))
        Path("page.R").write_text(script, "utf-8")
        run_process("Rscript", "page.R")


@pytest.mark.parametrize("page", MANUAL_PAGES, ids=get_relative_path)
def test_code_block_languages_are_known(page):
    assert {
        block.info for block in find_code_blocks(page)
    } <= EXECUTED_LANGUAGES | DISPLAY_ONLY_LANGUAGES


@pytest.mark.usefixtures("example_directory")
@pytest.mark.parametrize(
    "source",
    [path for path in sorted(ROOT.glob("mirkinstat/**/*.py")) if b">>> " in path.read_bytes()],
    ids=get_relative_path,
)
def test_doctests_pass(source):
    module = get_relative_path(source.with_suffix("")).replace("/", ".").removesuffix(".__init__")
    outcome = doctest.testmod(import_module(module), verbose=False)
    assert outcome.attempted
    assert not outcome.failed


def collect_anchors(page):
    """The anchors that GitHub gives to the headings."""
    parts = parse_tokens(page)
    headings = [parts[i + 1].content for i, part in enumerate(parts) if part.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_valid_link(page, link):
    address = urlsplit(link)
    if address.scheme:
        return True
    target = page.parent / unquote(address.path) if address.path else page
    anchor = unquote(address.fragment)
    return target.exists() and (not anchor or anchor in collect_anchors(target))


@pytest.mark.parametrize("page", ALL_PAGES, ids=get_relative_path)
def test_relative_links_resolve(page):
    inline = [child for token in parse_tokens(page) for child in token.children or ()]
    links = {child.attrs.get("href") or child.attrs.get("src") for child in inline} - {None}
    assert [link for link in sorted(links) if not is_valid_link(page, link)] == []


def test_every_method_has_a_page():
    assert set(list_method_names()) <= {page.stem for page in ROOT.glob("docs/methods/*.md")}


def test_api_reference_is_current():
    tool = runpy.run_path(str(ROOT / "docs" / "tools" / "api.py"))
    is_current = tool["PAGE_PATH"].read_text("utf-8") == tool["render_page"]()
    assert is_current, "Run make docs"
