"""How time and memory grow with rows and levels, and data larger than the workers' memory."""

import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import mirkinstat as ms
from benchmarks.data import generate_blobs, generate_mixed_table
from benchmarks.harness import measure_time, print_table, run_benchmarks


def measure_time_and_memory(function):
    """Return the seconds that `function` takes, its peak added RSS in bytes, and its result."""
    process, done = psutil.Process(), threading.Event()
    rss_samples = [process.memory_info().rss]

    def sample_memory():
        while not done.wait(0.005):
            rss_samples.append(process.memory_info().rss)

    threading.Thread(target=sample_memory, daemon=True).start()
    start = time.perf_counter()
    result = function()
    done.set()
    return time.perf_counter() - start, max(rss_samples) - rss_samples[0], result


def benchmark_row_count(row_count):
    ms.cluster(generate_blobs(20_000, 20, 9)[0])
    values, _ = generate_blobs(row_count, 20, 9)
    seconds, added_bytes, result = measure_time_and_memory(partial(ms.cluster, values))
    return {
        "Rows": f"{row_count:,}",
        "Seconds": seconds,
        "Input, MB": values.nbytes / 1e6,
        "Peak with the input, times the input": 1 + added_bytes / values.nbytes,
        "Report, kB": len(result.to_html().encode()) / 1e3,
    }


def benchmark_rows():
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as executor:
        print_table(
            "cluster on 20 features", list(executor.map(benchmark_row_count, [10**5, 10**6, 10**7]))
        )


def benchmark_levels():
    records = []
    for level_count in (5, 5000):
        seconds = []
        for n in (100_000, 2_100_000):
            frame, _ = generate_mixed_table(n, 12, 1, levels=level_count)
            seconds.append(measure_time(partial(ms.cluster, frame))[0])
        records.append(
            {
                "Levels": f"{level_count:,}",
                "100,000 rows, s": seconds[0],
                "Each further million, s": (seconds[1] - seconds[0]) / 2,
            }
        )
    print_table("cluster on 12 quantitative features and one nominal", records)


def benchmark_out_of_core(file_count=60, limit=900_000_000):
    """Two workers with `limit` bytes each, and Parquet files of 250,000 × 20 numbers."""
    values, labels = generate_blobs(250_000, 20, 9)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with TemporaryDirectory() as directory:
        for file in range(file_count):
            jitter = 0.1 * generate_blobs(250_000, 20, 1, 0, seed=file)[0]
            part = pd.DataFrame(values + jitter).add_prefix("x").assign(truth=labels)
            part.to_parquet(Path(directory) / f"{file:03}.parquet", compression=None)
        with LocalCluster(n_workers=2, memory_limit=limit, **settings) as cluster, Client(cluster):
            data = dd.read_parquet(directory)
            function = partial(ms.cluster, data, supplementary="truth", nominal="truth")
            seconds, added_bytes, result = measure_time_and_memory(function)
    row = {
        "Rows": f"{file_count * len(values):,}",
        "Data, GB": file_count * values.nbytes / 1e9,
        "Workers' limits together, GB": 2 * limit / 1e9,
        "Seconds": seconds,
        "Added on the client, GB": added_bytes / 1e9,
        "K found (true: 9)": result.k,
        "Goodman–Kruskal tau-b for the true cluster": result.associations["tau"]["truth"],
    }
    print_table("cluster on Dask", [row])


if __name__ == "__main__":
    run_benchmarks(
        rows=benchmark_rows, levels=benchmark_levels, beyond_memory=benchmark_out_of_core
    )
