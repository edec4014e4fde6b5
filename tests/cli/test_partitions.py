"""The commands that apply a saved partition."""

import subprocess
import sys
import zipfile

import pytest

import mirkinstat as ms
from mirkinstat.cli.partitions import build_partition_command


def run_command(name, *arguments):
    build_partition_command(name).main(list(map(str, arguments)), standalone_mode=False)


@pytest.fixture
def fitted(iris, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    iris[1::2].to_csv("new.csv", index=False)
    (result := ms.kmeans(iris[::2], 2, supplementary="Species")).save("saved.json")
    return result


def test_validate_cohort_prints_summary_and_writes_word(fitted, iris, capsys):
    run_command("validate_cohort", "saved.json", "new.csv", "-o", "cohort.docx")
    assert capsys.readouterr().out.strip() == fitted.validate_cohort(iris[1::2]).summary()
    assert "word/document.xml" in zipfile.Path("cohort.docx").root.namelist()


def test_short_form_is_saved_and_exported(fitted, iris, tmp_path):
    run_command("build_short_form", "saved.json", "new.csv", "--feature-count=2", "-o", "s.json")
    subprocess.run(
        [sys.executable, "-m", "mirkinstat", "export_scorer", "s.json", "s.sql"], check=True
    )
    ms.load("s.json").export_scorer("expected.sql")
    assert ms.load("s.json").features == fitted.build_short_form(iris[1::2], 2).features
    assert (tmp_path / "s.sql").read_text() == (tmp_path / "expected.sql").read_text()


def test_export_rejects_input_path_and_other_results(fitted, iris):
    with pytest.raises(ms.DataError, match="would replace the input"):
        run_command("export_scorer", "saved.json", "saved.json")
    ms.pca(iris).save("pca.json")
    with pytest.raises(ms.DataError, match="not a partition"):
        run_command("export_scorer", "pca.json", "scorer.sql")
