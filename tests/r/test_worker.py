"""The life cycle of the R package's Python process."""

import os
import shlex
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from mirkinstat.r import xdr

PRELUDE = """
call_worker <- function(name) mirkinstat:::call_python(name, list())
get_error <- function(code) tryCatch(code, mirkinstat_worker_error = conditionMessage)
"""


def write_executable(path, command):
    path.write_text(f"#!/bin/sh\n{command}\n")
    path.chmod(0o700)
    return str(path)


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"Timeout after {timeout_seconds} s"
        time.sleep(0.05)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.fixture
def instrumented_python(tmp_path):
    """An interpreter that runs instrumented_worker.py, at a path that needs shell quoting."""
    script = Path(__file__).with_name("instrumented_worker.py")
    command = shlex.join([sys.executable, "-u", str(script)])
    return write_executable(tmp_path / "test python", f'exec {command} "$@"')


@pytest.fixture
def start_kernel(each_r, tmp_path, instrumented_python):
    """A function that starts an R script, and returns it and the pid of its running kernel."""
    processes = []

    def start_script(code):
        variables = {"MIRKINSTAT_PYTHON": instrumented_python, "TMPDIR": str(tmp_path)}
        processes.append(each_r.start_script(PRELUDE + code, tmp_path, **variables))
        wait_until((tmp_path / "kernel.pid").exists)
        return processes[0], int((tmp_path / "kernel.pid").read_text())

    yield start_script
    for process in processes:
        with process, suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def test_worker_is_reused_isolated_and_ends_with_r(each_r, tmp_path, instrumented_python):
    code = """
    Sys.setenv(LD_LIBRARY_PATH = R.home("lib"))
    pid <- call_worker("get_pid")
    output <- tryCatch(call_worker("use_standard_streams"), message = conditionMessage)
    stopifnot(
      grepl("from print.*from descriptor 1.*from descriptor 2", output),
      suppressMessages(call_worker("use_standard_streams")) == 0,
      call_worker("count_sockets") == 0,
      is.null(call_worker("get_library_path")),
      Sys.getenv("LD_LIBRARY_PATH") == R.home("lib"),
      call_worker("get_pid") == pid
    )
    cat(pid)
    """
    pid = int(each_r.run_script(PRELUDE + code, tmp_path, MIRKINSTAT_PYTHON=instrumented_python))
    wait_until(lambda: not is_running(pid))


def test_crash_is_reported_and_worker_restarts(system_r, tmp_path, instrumented_python):
    code = """
    cat(get_error(call_worker("exit_abruptly")), get_error(call_worker("kill_process")))
    pid <- call_worker("get_pid")
    closeAllConnections()
    unrelated <- file("unrelated", "w")
    stopifnot(call_worker("get_pid") != pid, isOpen(unrelated))
    """
    output = system_r.run_script(PRELUDE + code, tmp_path, MIRKINSTAT_PYTHON=instrumented_python)
    assert "exited with status 7.\nlast output" in output
    assert "killed by signal 9" in output


def test_interrupt_stops_kernel_and_r_stays_usable(start_kernel):
    process, pid = start_kernel("""
    tryCatch(call_worker("run_endless_kernel"), interrupt = function(x) cat("interrupted "))
    cat(nrow(itex_example("iris")))
    """)
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate(timeout=120)[0] == "interrupted 150"
    assert not is_running(pid)


def test_sigkill_of_r_stops_kernel_and_removes_files(start_kernel, tmp_path):
    """The background `sleep` inherits the worker's pipe, so the worker sees no end of file."""
    process, pid = start_kernel("""
    stopifnot(itex_available())
    system("sleep 600", wait = FALSE)
    call_worker("run_endless_kernel")
    """)
    assert list(tmp_path.glob("Rtmp*/mirkinstat-*"))
    process.kill()
    process.wait()
    wait_until(lambda: not is_running(pid))
    assert not list(tmp_path.glob("Rtmp*/mirkinstat-*"))


def test_parallel_r_processes_use_separate_workers(each_r, tmp_path, instrumented_python):
    code = """
    pid <- call_worker("get_pid")
    fit <- itex_kmeans(iris[1:4], 3)
    run_task <- function(i) {
      gc()
      list(pid = mirkinstat:::call_python("get_pid", list()), labels = predict(fit, iris))
    }
    cluster <- parallel::makeForkCluster(1)
    results <- c(
      parallel::mclapply(1:2, run_task, mc.cores = 2), parallel::parLapply(cluster, 1, run_task)
    )
    parallel::stopCluster(cluster)
    for (result in results) stopifnot(identical(result$labels, fit$labels))
    stopifnot(call_worker("get_pid") == pid)
    cat(pid, sapply(results, `[[`, "pid"))
    """
    output = each_r.run_script(PRELUDE + code, tmp_path, MIRKINSTAT_PYTHON=instrumented_python)
    pids = set(map(int, output.split()))
    assert len(pids) == 4
    wait_until(lambda: not any(map(is_running, pids)))


def test_setup_is_required_and_then_saved(system_r, tmp_path):
    call = "cat(tryCatch(nrow(itex_example('iris')), mirkinstat_error = conditionMessage))"
    setup = f"itex_setup(python = {sys.executable!r})"
    assert "Run itex_setup(" in system_r.run_script(
        f"{call}; {setup}", tmp_path, MIRKINSTAT_PYTHON=""
    )
    assert system_r.run_script(call, tmp_path, MIRKINSTAT_PYTHON="") == "150"
    assert "(from MIRKINSTAT_PYTHON)" in system_r.run_script(
        call, tmp_path, MIRKINSTAT_PYTHON=str(tmp_path / "absent")
    )


def test_setup_reports_import_failure_and_saves_nothing(system_r, tmp_path):
    """With -S, the interpreter does not see its site-packages."""
    python = write_executable(tmp_path / "python", f'exec {shlex.quote(sys.executable)} -S "$@"')
    code = f"""
    options(warn = 2)
    cat(get_error(itex_setup(python = {python!r})), get_error(itex_example("iris")))
    """
    output = system_r.run_script(PRELUDE + code, tmp_path, MIRKINSTAT_PYTHON=python)
    assert output.count("No module named 'mirkinstat'") == 2
    assert not (tmp_path / "config").exists()


def test_setup_reports_failure_of_test_call(system_r, tmp_path):
    program = (
        "import sys; from mirkinstat.r import dispatch, worker;"
        "dispatch.FUNCTIONS['kmeans'] = ('absent_module', 'kmeans');"
        "worker.run_worker(sys.argv[-2], int(sys.argv[-1]))"
    )
    command = shlex.join([sys.executable, "-c", program])
    python = write_executable(tmp_path / "python", f'exec {command} "$@"')
    code = f"cat(get_error(itex_setup(python = {python!r})))"
    output = system_r.run_script(PRELUDE + code, tmp_path)
    assert "test call of itex_kmeans failed" in output
    assert "absent_module" in output
    assert not (tmp_path / "config").exists()


def test_xdr_round_trips_through_r(each_r, tmp_path):
    empty = ["raw", bytearray(), []]
    node = ["list", [["raw", bytearray(range(256)), {"é": empty}]], {"a": empty, "b": empty}]
    with (tmp_path / "input").open("wb") as file:
        xdr.write_node(node, file)
    each_r.run_script('mirkinstat:::write_node(readRDS("input"), "output")', tmp_path)
    with (tmp_path / "output").open("rb") as file:
        assert xdr.read_node(file) == node
