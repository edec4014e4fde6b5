"""Every method, reader and writer, small and large, from Python, the shell and R.

Run as ``python -m benchmarks.breadth [methods] [files] [shell] [from_r]``.
"""

import inspect
import shutil
import subprocess
import sys
from contextlib import chdir
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage
from sklearn import cluster, decomposition

import mirkinstat as ms
from benchmarks.components import compress_with_haar
from benchmarks.data import generate_blobs, generate_mixed_table
from benchmarks.from_r import in_r
from benchmarks.harness import measure_time, print_table, run_benchmarks
from benchmarks.sweep import encode_features
from mirkinstat.methods import find_method, list_method_names

# The rows of a feature table, and the side of a matrix. An image has twice that side.
SIZES = {"small": (300, 32), "large": (100_000, 512)}
K = 6
FORMATS = ["html", "tex", "md", "txt", "xlsx", "json"]
OPTIONS = {
    **{name: {"k": K} for name in ("kmeans", "pca", "divisive", "correspondence", "extract")},
    **{name: {"k": K} for name in ("additive_clusters", "spectral_clusters", "box_clusters")},
    "explain": {"labels": "c0"},
    "aggregate": {"rows": K},
    "spatial_hierarchy": {"keep": 100},
}
kmeans = cluster.KMeans(K, random_state=0)
spectral = cluster.SpectralClustering(K, affinity="precomputed", random_state=0)
svd = decomposition.TruncatedSVD(K, random_state=0)
# The peer of `cluster` takes too long for this table: `benchmarks.clustering` has it.
PEERS = {
    "kmeans": ("KMeans", lambda data: kmeans.fit(encode_features(data))),
    "pca": ("PCA", lambda data: decomposition.PCA(K).fit_transform(encode_features(data))),
    "divisive": (
        "BisectingKMeans",
        lambda data: cluster.BisectingKMeans(K).fit(encode_features(data)),
    ),
    "additive_clusters": ("SpectralClustering", spectral.fit),
    "spectral_clusters": ("SpectralClustering", spectral.fit),
    "box_clusters": ("SpectralBiclustering", cluster.SpectralBiclustering(K, random_state=0).fit),
    "aggregate": (
        "Ward linkage",
        lambda table: linkage(table.div(table.sum(axis=1), axis=0), "ward"),
    ),
    "correspondence": ("TruncatedSVD", svd.fit_transform),
    "extract": ("TruncatedSVD", svd.fit_transform),
    "spatial_hierarchy": ("PyWavelets", lambda image: compress_with_haar(image.to_numpy(), 100)),
}


@cache
def generate_inputs(size):
    """Return an input of each kind, keyed by the name of a method's first parameter."""
    rows, side = SIZES[size]
    rng, groups = np.random.default_rng(0), generate_blobs(side, 1, K)[1]
    same_group, noise = groups[:, None] == groups, rng.random((side, side))
    names = [f"e{n}" for n in range(side)]
    image = rng.normal(size=(2 * side, 2 * side)).cumsum(axis=0).cumsum(axis=1)
    return {
        "data": generate_mixed_table(rows, 12, 8, k=K)[0],
        "matrix": pd.DataFrame(same_group + noise + noise.T, names, names),
        "table": pd.DataFrame(rng.poisson(5 + 10 * same_group), names, names),
        "array": pd.DataFrame(image).add_prefix("x"),
    }


def get_input_kind(name):
    return next(iter(inspect.signature(find_method(name)).parameters))


def measure_seconds(function, size):
    return measure_time(function, 2 if size == "small" else 1)[0]


def compare_with_peer(size, function, peer=None):
    """Return table cells with our seconds and, if there is a peer, the speedup."""
    function()  # the first call may compile kernels
    own_seconds = measure_seconds(function, size)
    ratio = measure_seconds(peer, size) / own_seconds if peer else ""
    return {f"{size}, s": own_seconds, f"{size}, times as fast": ratio}


def benchmark_methods():
    rows = []
    for name in list_method_names():
        label, peer = PEERS.get(name, ("", None))
        rows.append({"Method": name, "Peer": label})
        for size in SIZES:
            data = generate_inputs(size)[get_input_kind(name)]
            function = partial(find_method(name), data, **OPTIONS.get(name, {}))
            rows[-1] |= compare_with_peer(size, function, peer and partial(peer, data))
    print_table("Methods, from Python", rows)


def build_file_jobs(data):
    """Return (function, peer function or None) by job name."""
    data.to_csv("data.csv", index=False)
    data.to_parquet("data.parquet")
    data[:5000].to_excel("data.xlsx", index=False)
    fit, components, tree = ms.cluster(data), ms.pca(data, K), ms.divisive(data, K)
    centres, axes = (
        kmeans.fit(encode_features(data)),
        decomposition.PCA(K).fit(encode_features(data)),
    )
    readers = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}
    return {
        **{
            f"read {extension}": (
                partial(ms.read_table, f"data.{extension}"),
                partial(read, f"data.{extension}"),
            )
            for extension, read in readers.items()
        },
        "predict": (partial(fit.predict, data), lambda: centres.predict(encode_features(data))),
        "predict by a tree": (partial(tree.predict, data), None),
        "transform": (
            partial(components.transform, data),
            lambda: axes.transform(encode_features(data)),
        ),
        "compare": (partial(ms.compare, fit, tree.labels), None),
        **{
            f"write {extension}": (partial(fit.write, f"fit.{extension}"), None)
            for extension in FORMATS
        },
        "load": (partial(ms.load, "fit.json"), None),
        "save components": (partial(components.save, "components.json"), None),
        "load components": (partial(ms.load, "components.json"), None),
    }


def benchmark_files():
    rows = {}
    for size in SIZES:
        for job, functions in build_file_jobs(generate_inputs(size)["data"]).items():
            rows.setdefault(job, {"Job": job}).update(compare_with_peer(size, *functions))
    title = "Files and new rows, from Python, against pandas and scikit-learn"
    print_table(f"{title} (a workbook has at most 5,000 rows)", list(rows.values()))


def benchmark_shell():
    """Time whole processes, each of which reads a CSV file and prints the summary."""
    commands = {
        name: " ".join(
            [
                name,
                f"{get_input_kind(name)}.csv",
                *(f"--{option}={value}" for option, value in OPTIONS.get(name, {}).items()),
            ]
        )
        for name in list_method_names()
    }
    commands["cluster"] += " -o fit.json"
    commands["inspect"], commands["predict"] = (
        "inspect data.csv",
        "predict fit.json data.csv -o new.csv",
    )
    commands["report, all formats"] = "report fit.json" + "".join(
        f" -o r.{extension}" for extension in FORMATS
    )
    rows = {name: {"Command": name, "small, s": ""} for name in commands}
    for size in SIZES:
        for kind, data in generate_inputs(size).items():
            data.to_csv(f"{kind}.csv", index=kind in ("matrix", "table"))
        for name, arguments in commands.items():
            if size == "small" and name in set(list_method_names()) - {"cluster"}:
                continue  # it would only time the start of the process again
            command = [sys.executable, "-m", "mirkinstat", *arguments.split()]
            function = partial(subprocess.run, command, check=True, capture_output=True)
            rows[name][f"{size}, s"] = measure_time(function, 1)[0]
    print_table("From the command line", list(rows.values()))


def benchmark_r():
    if not shutil.which("Rscript"):
        print("R is not installed.")
        return
    install = ["R", "CMD", "INSTALL", "--library=.", ms.r.package_path()]
    subprocess.run(install, check=True, capture_output=True)
    calls = {}
    for name in list_method_names():
        options = "".join(
            f", {option} = {value!r}" for option, value in OPTIONS.get(name, {}).items()
        )
        calls[name] = f"itex_{name}(given${get_input_kind(name)}{options})"
    calls |= {"predict": "predict(fit, data)", "read csv": 'itex_read_table("data.csv")'}
    calls |= {f"write {extension}": f'itex_report(fit, "fit.{extension}")' for extension in FORMATS}
    calls["load"] = 'itex_load("fit.json")'
    setup = """{
      given <- list(data = data)
      for (kind in c("matrix", "table", "array")) {
        given[[kind]] <- as.matrix(read.csv(paste0(kind, ".csv"), row.names = 1))
      }
      itex_cluster(data)
    }"""
    rows = {name: {"Call": name} for name in calls}
    for size in SIZES:
        for kind, data in generate_inputs(size).items():
            data.to_csv(f"{kind}.csv", index=kind != "data")
        _, *times = in_r(Path.cwd(), generate_inputs(size)["data"], [setup, *calls.values()])
        for name, time in zip(calls, times, strict=True):
            rows[name][f"{size}, s"] = time
    print_table("From R", list(rows.values()))


if __name__ == "__main__":
    with TemporaryDirectory() as directory, chdir(directory):
        run_benchmarks(
            methods=benchmark_methods,
            files=benchmark_files,
            shell=benchmark_shell,
            from_r=benchmark_r,
        )
