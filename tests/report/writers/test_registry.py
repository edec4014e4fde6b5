import subprocess
import sys

import pytest

import mirkinstat as ms
from mirkinstat.errors import DataError, MirkinstatError
from mirkinstat.report.writers.registry import WRITERS, get_writer
from tests.support.reporting import LINE_FIGURE, SIZE_TABLE, create_figure, create_stub_result


def test_write_dispatches_on_suffix(tmp_path):
    result = create_stub_result(SIZE_TABLE, LINE_FIGURE)
    for suffix in ("HTML", "tex", "md", "txt", "xlsx"):
        result.write(tmp_path / f"r.{suffix}")
    names = ["r-line.pdf", "r-line.svg", "r.HTML", "r.md", "r.tex", "r.txt", "r.xlsx"]
    assert sorted(path.name for path in tmp_path.iterdir()) == names
    assert (tmp_path / "r.HTML").read_text("utf-8") == result.to_html()
    assert "](r-line.svg)" in (tmp_path / "r.md").read_text("utf-8")
    with pytest.raises(DataError, match=r"\.html"):
        result.write(tmp_path / "r.odt")
    with pytest.raises(MirkinstatError, match=r"r\.tex"):
        result.write(tmp_path / "absent" / "r.tex")


def test_failed_write_preserves_existing_file(tmp_path):
    (path := tmp_path / "r.tex").write_text("old")
    with pytest.raises(ZeroDivisionError):
        create_stub_result(LINE_FIGURE, create_figure("bad", "Bad", lambda figure: 1 / 0)).write(
            path
        )
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_unknown_suffix_error_lists_supported_suffixes():
    with pytest.raises(DataError, match=r"r\.odt.*'\.odt'") as error:
        get_writer("r.odt")
    assert all(suffix in str(error.value) for suffix in WRITERS)


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_writer_writes_a_file(suffix, tmp_path):
    ms.compare([1, 1, 2, 2], [1, 2, 2, 2]).write(path := tmp_path / f"r{suffix}")
    assert path.stat().st_size > 0


def test_registry_imports_no_heavy_module():
    script = (
        "import sys; from mirkinstat.report.writers.registry import get_writer\n"
        "get_writer('r.html'); assert not {'pandas', 'jinja2', 'xlsxwriter'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
