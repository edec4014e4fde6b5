import pytest

from tests.r.sessions import RInstallation


@pytest.fixture(scope="session")
def system_r(tmp_path_factory):
    """The R on PATH, with the package installed in a temporary library."""
    return RInstallation.find_on_path(tmp_path_factory.mktemp("library"))


@pytest.fixture(scope="session")
def conda_r(tmp_path_factory, conda_r_prefix):
    """conda-forge's R, with the package installed in a temporary library."""
    return RInstallation(conda_r_prefix / "bin", tmp_path_factory.mktemp("library"))


@pytest.fixture(params=["system_r", "conda_r"])
def each_r(request):
    return request.getfixturevalue(request.param)
