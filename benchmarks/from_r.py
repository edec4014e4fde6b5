"""Calls from R, beside the same calls from Python and beside FactoMineR."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import mirkinstat as ms
from benchmarks.data import generate_mixed_table
from benchmarks.harness import measure_time, print_table

PRELUDE = """
library(mirkinstat)
data <- itex_read_table("data.parquet")
time_call <- function(run) {
  times <- NULL
  while (length(times) < 3 && sum(times) < 5) {
    times <- c(times, system.time(run())[["elapsed"]])
  }
  cat(min(times), "")
}
"""
FAMD_HCPC = """FactoMineR::HCPC(
  FactoMineR::FAMD(data, graph = FALSE), nb.clust = -1, graph = FALSE
)"""


def time_in_r(directory, frame, our_calls, peer_calls=()):
    """Return the seconds of each call in one R session, after a warm-up of `our_calls`."""
    frame.to_parquet(directory / "data.parquet")
    lines = [
        f"fit <- {our_calls[0]}",
        *(f"invisible({call})" for call in our_calls[1:]),
        *(f"time_call(function() {call})" for call in (*our_calls, *peer_calls)),
    ]
    (directory / "script.R").write_text(PRELUDE + "\n".join(lines))
    libraries = os.pathsep.join(filter(None, [str(directory), os.environ.get("R_LIBS")]))
    variables = os.environ | {"R_LIBS": libraries, "MIRKINSTAT_PYTHON": sys.executable}
    output = subprocess.check_output(["Rscript", "script.R"], cwd=directory, env=variables)
    return [float(word) for word in output.split()]


def measure_overhead(directory):
    """Python is timed on an array per column, as R holds a table, and on one 2-D block."""
    block, _ = generate_mixed_table(1_000_000, 20, 0)
    columns = {name: values.to_numpy(copy=True) for name, values in block.items()}
    layouts = {"columns": pd.DataFrame(columns, copy=False), "block": block}
    fit = ms.cluster(block)
    calls = {
        "itex_cluster(data)": ms.cluster,
        "itex_kmeans(data, 9)": partial(ms.kmeans, k=9),
        "predict(fit, data)": fit.predict,
    }
    rows = []
    for (call, function), seconds in zip(
        calls.items(), time_in_r(directory, block, list(calls)), strict=True
    ):
        row = {"Call": call, "From R, s": seconds}
        for name, frame in layouts.items():
            python_seconds = measure_time(partial(function, frame))[0]
            row |= {
                f"Python on {name}, s": python_seconds,
                f"Overhead over {name}, s": seconds - python_seconds,
            }
        rows.append(row)
    print_table("From R and from Python, 1,000,000 × 20", rows)


def call_eagerly(function, frame):
    """Return the tables and summary, which Python computes on demand and an R result contains."""
    value = function(frame)
    return (dict(value.tables), value.summary()) if isinstance(value, ms.ITEXResult) else value


def measure_latency(directory):
    frame = ms.datasets.load("iris").iloc[:, :4]
    fit = ms.kmeans(frame, 3)
    calls = {
        "itex_kmeans(data, 3)": partial(ms.kmeans, k=3),
        "itex_cluster(data)": ms.cluster,
        "predict(fit, data)": fit.predict,
    }
    r_seconds = time_in_r(directory, frame, list(calls))
    rows = []
    for (call, function), seconds in zip(calls.items(), r_seconds, strict=True):
        python_seconds = measure_time(partial(function, frame))[0]
        eager_seconds = measure_time(partial(call_eagerly, function, frame))[0]
        milliseconds = {
            "From R, ms": 1000 * seconds,
            "Python, ms": 1000 * python_seconds,
            "Python with tables and summary, ms": 1000 * eager_seconds,
        }
        rows.append(
            {"Call": call, **milliseconds, "Overhead, ms": 1000 * (seconds - python_seconds)}
        )
    print_table("From R and from Python, 150 × 4", rows)


def compare_with_peer(directory, frame, call, peer, peer_call):
    our_seconds, peer_seconds = time_in_r(directory, frame, [call], [peer_call])
    row = {
        "Call": call,
        "Ours, s": our_seconds,
        f"{peer}, s": peer_seconds,
        "Times as fast": peer_seconds / our_seconds,
    }
    print_table(f"From R, {len(frame):,} rows, 12 quantitative and 8 nominal features", [row])


def compare_catdes(directory):
    frame, labels = generate_mixed_table(100_000, 12, 8)
    frame["group"] = pd.Categorical(labels.astype(str))
    compare_with_peer(
        directory, frame, 'itex_explain(data, "group")', "catdes", "FactoMineR::catdes(data, 21)"
    )


def compare_hcpc(directory):
    frame, _ = generate_mixed_table(10_000, 12, 8)
    compare_with_peer(directory, frame, "itex_cluster(data)", "FAMD and HCPC", FAMD_HCPC)


PARTS = {
    "latency": measure_latency,
    "overhead": measure_overhead,
    "catdes": compare_catdes,
    "hcpc": compare_hcpc,
}


def main(parts=()):
    with TemporaryDirectory() as name:
        install = ["R", "CMD", "INSTALL", f"--library={name}", ms.r.package_path()]
        subprocess.run(install, check=True, capture_output=True)
        for part, run_part in PARTS.items():
            if not parts or part in parts:
                run_part(Path(name))


if __name__ == "__main__":
    main(sys.argv[1:])
