import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from mirkinstat import datasets

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        for program in mark.args:
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skip_under_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skip_under_ci((yield))


def fail_skip_under_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped under CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def conda_r_prefix():
    """The directory in which .ci/conda-r installs conda-forge's R."""
    prefix = Path(__file__).parents[1] / "build" / "r"
    if not (prefix / "bin" / "Rscript").exists():
        pytest.skip("R 4.5 is not in build/r: install micromamba and run `make test`")
    return prefix


@pytest.fixture
def rpy2_environment(conda_r_prefix):
    """The environment variables with which a new Python process can use rpy2."""
    if find_spec("rpy2") is None:
        pytest.skip("rpy2 is not installed: run `make test`")
    libraries = [conda_r_prefix / "lib", conda_r_prefix / "lib" / "R" / "lib"]
    return {
        "PATH": f"{conda_r_prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
        "RPY2_CFFI_MODE": "ABI",
    }


@pytest.fixture
def penguins():
    return datasets.load("penguins")


@pytest.fixture
def iris():
    return datasets.load("iris")
