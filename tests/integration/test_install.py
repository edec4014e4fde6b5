"""Installation into a clean environment outside the checkout, without a C compiler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mirkinstat import datasets

ROOT = Path(__file__).parents[2]
UV = (sys.executable, "-m", "uv", "--quiet")
# Every dependency must install from a wheel. Only mirkinstat, which is pure Python, may be built.
WHEELS_ONLY = ("--only-binary", ":all:")

pytestmark = pytest.mark.needs("git")


def run_process(directory, *command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    process = subprocess.run(
        command, cwd=directory, env=environment, text=True, capture_output=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def build_wheel(directory):
    """Build the working tree through its sdist, and return the install arguments of the wheel."""
    run_process(directory, *UV, "build", "--python", sys.executable, "--out-dir", "dist", ROOT)
    (wheel_path,) = directory.glob("dist/*.whl")
    return [wheel_path]


def get_git_requirement(directory):
    """Return the install arguments that build the last commit from source."""
    return ["--no-binary", "mirkinstat", f"mirkinstat @ git+{ROOT.as_uri()}"]


@pytest.mark.parametrize("source", [build_wheel, get_git_requirement])
def test_clean_install_is_complete_and_runs_cluster(source, tmp_path):
    run_process(tmp_path, *UV, "venv", "--python", sys.executable, "env")
    install = (*UV, "pip", "install", "--python", tmp_path / "env", *WHEELS_ONLY)
    run_process(tmp_path, *install, *source(tmp_path))

    (package,) = tmp_path.glob("env/lib/*/site-packages/mirkinstat")
    expected_files = ["py.typed", "report/templates/report.tex.j2", "datasets/iris.csv"]
    expected_files += [
        "r_bridge/DESCRIPTION",
        "r_bridge/R/methods.R",
        "r_bridge/man/itex_cluster.Rd",
    ]
    assert [file for file in expected_files if not (package / file).is_file()] == []
    (record,) = package.parent.glob("mirkinstat-*.dist-info/RECORD")
    top_level = {line.partition("/")[0] for line in record.read_text("utf-8").splitlines()}
    assert top_level == {"mirkinstat", record.parent.name, ".."}  # "..": the console script

    shutil.copy(datasets.path("penguins"), tmp_path)
    arguments = ["cluster", "penguins.csv", "--supplementary", "species", "-o", "report.html"]
    summary = run_process(tmp_path, tmp_path / "env" / "bin" / "mirkinstat", *arguments)
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "344 rows" in summary
    assert "Gentoo" in report
    assert "<svg" in report
