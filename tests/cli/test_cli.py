import io
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms
from mirkinstat.cli import run_command
from mirkinstat.cli.group import TOOL_SUMMARIES
from mirkinstat.methods import list_method_names
from mirkinstat.report.writers.registry import WRITERS

BASE_COMMAND = [sys.executable, "-m", "mirkinstat"]


@pytest.fixture(autouse=True)
def _copy_datasets(tmp_path, monkeypatch):
    for name in ms.datasets.names():
        shutil.copy(ms.datasets.path(name), tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_cli(capsys):
    def run_and_capture(command_line):
        exit_code = run_command(shlex.split(command_line))
        stdout, stderr = capsys.readouterr()
        assert exit_code == 0, stderr
        return stdout

    return run_and_capture


def test_cluster_command_matches_python_api(run_cli, penguins):
    stdout = run_cli(
        "cluster penguins.csv --supplementary species,sex -k 3 --weight_type sampling "
        "-o r.html -o r.json -o r.xlsx --labels l.csv --title Birds --names 2=Large"
    )
    result = ms.cluster(penguins, 3, supplementary=["species", "sex"])
    assert stdout.strip() == result.summary()
    assert ms.load("r.json").labels.equals(result.labels)
    assert pd.read_csv("l.csv")["cluster"].tolist() == result.labels.tolist()
    assert all(word in Path("r.html").read_text() for word in ("Birds", "Large"))
    assert "profile" in pd.ExcelFile("r.xlsx", engine="openpyxl").sheet_names


@pytest.mark.parametrize("name", [*list_method_names(), *TOOL_SUMMARIES])
def test_every_command_has_help(run_cli, name):
    assert f"\n  {name} " in run_cli("--help")
    assert f"  mirkinstat {name} " in run_cli(f"{name.replace('_', '-')} --help")


def test_output_help_lists_every_writer(run_cli):
    help_text = "".join(run_cli("report --help").split())
    for suffix, writer in WRITERS.items():
        assert f"{suffix}({writer.description})".replace(" ", "") in help_text


def test_root_help_skips_expensive_imports():
    command = [sys.executable, "-X", "importtime", "-m", "mirkinstat", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imports
    assert not [name for name in ("pandas", "numba", "matplotlib", "scipy") if name in imports]


def test_method_help_does_not_import_numba():
    code = (
        "import sys; from mirkinstat.cli import run_command\n"
        "failed = any(run_command([name, '--help']) for name in sys.argv[1:])\n"
        "sys.exit(failed or 'numba' in sys.modules)"
    )
    names = list_method_names()
    assert subprocess.run([sys.executable, "-c", code, *names], check=False).returncode == 0


def test_standard_input_and_output():
    process = subprocess.run(
        [*BASE_COMMAND, "kmeans", "-", "-k", "2", "--labels", "-"],
        input=b"name;x\nAnn;0,5\nBob;0,7\nCy;9,5\n",
        capture_output=True,
        check=True,
    )
    assert process.stdout == b"name,cluster,probability\nAnn,1,1.0\nBob,1,1.0\nCy,2,1.0\n"


@pytest.mark.parametrize("groups", ["author", "--labels author"])
def test_explain_accepts_label_column(run_cli, groups):
    run_cli(f"explain masterpieces.csv {groups} --scale std -o r.json")
    contributions = ms.load("r.json").decomposition.contributions.round(2).to_dict()
    assert contributions == {"Dickens": 6.01, "Tolstoy": 9.24, "Twain": 7.15}


def test_label_file_is_aligned_by_row_label(run_cli):
    books = pd.read_csv("masterpieces.csv")
    books.loc[::-1, ["title", "author"]].to_csv("authors.csv", index=False)
    run_cli("explain masterpieces.csv --labels authors.csv -o r.json")
    assert ms.load("r.json").labels.tolist() == books["author"].tolist()
    run_cli("compare masterpieces.csv:author authors.csv -o c.json")
    assert ms.load("c.json").ari == 1


def test_kmeans_reads_init_file(run_cli, iris):
    centres = iris.iloc[[0, 1, 2], :4]
    centres.to_csv("centres.csv", index=False)
    run_cli("kmeans iris.csv -k 3 --init centres.csv --supplementary Species -o r.json")
    assert ms.load("r.json").labels.equals(
        ms.kmeans(iris, 3, centres, supplementary="Species").labels
    )


def test_report_and_predict_from_saved_result(run_cli):
    run_cli("kmeans iris.csv --k 3 -o r.json --labels l.csv")
    run_cli("report r.json -o profile.tex --table profile")
    assert r"\toprule" in Path("profile.tex").read_text()
    assert run_cli("predict r.json iris.csv") == Path("l.csv").read_text()
    run_cli("pca iris.csv -k 2 -o p.json --labels scores.csv")
    scores = pd.read_csv(io.StringIO(run_cli("predict p.json iris.csv")))
    pd.testing.assert_frame_equal(scores, pd.read_csv("scores.csv"))


def test_inspect_shows_roles_missing_counts_and_shares(run_cli):
    Path("t.csv").write_text('name,x,"a, b",same\nAnn,1,5,0\nBob,,6,0\nCy,3,5,0\nDi,4,6,0\n')
    stdout = run_cli("inspect t.csv --supplementary 'a, b'")
    lines = {" ".join(line.split()) for line in stdout.splitlines()}
    assert {"name row labels", "x active number 1 100.0%", "a, b supplementary number 0"} < lines


def test_extract_accepts_pattern_and_weights_file(run_cli):
    smoke = ms.datasets.load("smoke")
    (1 / smoke).to_csv("w.csv")
    run_cli("extract smoke.csv --pattern line -k 2 --weights w.csv -o r.json")
    expected = ms.extract(smoke, pattern="line", k=2, weights=1 / smoke).decomposition
    assert ms.load("r.json").decomposition.explained == pytest.approx(expected.explained)


def test_image_is_read_as_greyscale(run_cli):
    from PIL import Image

    pixels = np.arange(64, dtype=np.uint8).reshape(8, 8)
    Image.fromarray(pixels).save("ramp.png")
    run_cli("spatial_hierarchy ramp.png -o r.json")
    expected = ms.spatial_hierarchy(pixels).decomposition.total
    assert ms.load("r.json").decomposition.total == pytest.approx(expected)


def test_study_removes_temporary_checkpoint(run_cli):
    initial_files = set(Path().iterdir())
    run_cli("study --replicates 1 --clusters 3 --rows 60 --min-k 2 --max-k 4 --starts 2 -o s.txt")
    assert set(Path().iterdir()) - initial_files == {Path("s.txt")}


def test_scheduler_clusters_parquet_directory(run_cli, iris):
    from distributed import LocalCluster

    Path("flowers").mkdir()
    for part, rows in enumerate((iris[:70], iris[70:])):
        rows.to_parquet(f"flowers/{part}.parquet", index=False)
    run_cli("divisive flowers -k 4 -o tree.json")
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **loopback) as cluster:
        on_dask = f"flowers --scheduler {cluster.scheduler_address}"
        summary = run_cli(f"cluster {on_dask} -o r.html --labels clusters.csv")
        run_cli(f"predict tree.json {on_dask} --labels leaves.csv")
    assert summary.strip() == ms.cluster(iris).summary()
    for file, result in ("clusters.csv", ms.cluster(iris)), ("leaves.csv", ms.divisive(iris, 4)):
        assert pd.read_csv(file, index_col="row")["cluster"].to_dict() == result.labels.to_dict()


def test_label_csv_escapes_formulas(run_cli):
    Path("t.csv").write_text('=name,x\n=1+1,0\n@home,1\n"a,b",8\n-3,9.5\n')
    run_cli("kmeans t.csv -k 2 --labels l.csv")
    assert pd.read_csv("l.csv")["'=name"].tolist() == ["'=1+1", "'@home", "a,b", "-3"]


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("clutser iris.csv", "Did you mean 'cluster'"),
        ("cluster iris.csv --suplementary Species", "Did you mean '--supplementary'"),
        ("cluster iris.csv --supplementary species", "Did you mean 'Species'"),
        ("cluster iris.csv -k many", "'many'"),
        ("cluster iris.csv --scale wide", "'wide'"),
        ("cluster absent.csv", "absent.csv"),
        ("kmeans iris.csv", "--k"),
        ("kmeans iris.csv -k 3 --init randon", "Did you mean 'random'"),
        ("explain iris.csv", "--labels species"),
        ("report iris.csv", "iris.csv"),
        ("cluster absent.csv -o report.doc", "format"),
        ("cluster absent.csv -o labels.csv", "Use --labels"),
        ("cluster absent.csv -o nowhere/report.html", "no directory"),
        ("cluster absent.csv -o r.html --digits 99", "digits"),
        ("cluster absent.csv --title Birds", "-o report.html"),
        ("cluster iris.csv -o r.html -o ./r.html", "another output"),
        ("cluster iris.csv --labels iris.csv", "replace the input"),
        ("cluster iris.csv --labels soft.csv", "replace the input"),
        ("cluster iris.csv --labels hard.csv", "replace the input"),
        ("cluster . --labels l.csv", "within the input"),
        ("kmeans penguins.csv -k 3 --init iris.csv --labels iris.csv", "replace the input"),
    ],
)
def test_failure_prints_one_line_and_writes_nothing(capsys, command_line, message):
    Path("soft.csv").symlink_to("iris.csv")
    Path("hard.csv").hardlink_to("iris.csv")
    initial_files = {path: path.read_bytes() for path in Path().iterdir()}
    assert run_command(shlex.split(command_line)) in (1, 2)
    stdout, stderr = capsys.readouterr()
    assert (stdout, stderr.count("\n")) == ("", 1)
    assert message in stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == initial_files


def test_compile_notice_and_sigint_exit(tmp_path_factory):
    initial_files = set(Path().iterdir())
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}
    with subprocess.Popen(
        [*BASE_COMMAND, "cluster", "penguins.csv", "-o", "r.html"],
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert "Compiling" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "mirkinstat: Interrupted."
    assert process.returncode == 130
    assert set(Path().iterdir()) == initial_files


@pytest.mark.parametrize(
    ("report", "figure"), [("rep.tex", "rep-map.pdf"), ("rep.md", "rep-map.svg")]
)
def test_every_written_file_is_reported(capsys, report, figure):
    assert run_command(["explain", "iris.csv", "Species", "-o", report]) == 0
    lines = capsys.readouterr().err.splitlines()
    reported = {line.removeprefix("Wrote ") for line in lines if line.startswith("Wrote ")}
    assert figure in reported
    assert reported == {path.name for path in Path().glob("rep*")}
