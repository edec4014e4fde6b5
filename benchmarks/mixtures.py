"""The speed of `fit_mixture` against scikit-learn, StepMix and R's mclust, as whole calls.

The peers run with their defaults. StepMix and mclust must be installed for their benchmarks.
"""

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture
lazy from stepmix.stepmix import StepMix

import mirkinstat as ms
from benchmarks.harness import measure_time, print_table, run_benchmarks

MCLUST_SCRIPT = """
suppressMessages(library(mclust))
data <- read.csv("data.csv")
seconds <- system.time(fit <- Mclust(data, verbose = FALSE))[["elapsed"]]
cat(seconds, fit$loglik, -fit$bic, fit$G, fit$modelName)
"""


def generate_gaussians(row_count, feature_count, k, spread, seed=0):
    """Return rows from `k` Gaussians with random covariances, and means of SD `spread`."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(k, row_count, p=rng.dirichlet(np.full(k, 10)))
    values = rng.normal(size=(row_count, feature_count))
    for cluster in range(k):
        noise = rng.normal(size=(feature_count, feature_count)) / np.sqrt(feature_count)
        members = values[labels == cluster] @ (np.eye(feature_count) + 0.3 * noise)
        values[labels == cluster] = members + rng.normal(0, spread, feature_count)
    return values


def generate_latent_classes(row_count, feature_count, k, level_count=4, seed=0):
    """Return the level codes of rows from `k` latent classes."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(k, row_count, p=rng.dirichlet(np.full(k, 10)))
    cumulative = rng.dirichlet(np.ones(level_count), (k, feature_count)).cumsum(axis=2)
    return (rng.random((row_count, feature_count, 1)) > cumulative[labels]).sum(axis=2)


def time_own_fit(data, *arguments):
    """Return the seconds and the result of `fit_mixture`, after a warm-up."""
    fit = partial(ms.fit_mixture, transform="none")
    fit(data[:300], *arguments)
    return measure_time(partial(fit, data, *arguments))


def print_comparison(title, own_seconds, result, peer_seconds, peer_log_likelihood, **columns):
    row = {
        "Ours, s": own_seconds,
        "Peer, s": peer_seconds,
        "Times as fast": peer_seconds / own_seconds,
        "Our log-likelihood": f"{result.log_likelihood:,.2f}",
        "Peer's log-likelihood": f"{peer_log_likelihood:,.2f}",
    }
    print_table(title, [row | columns])


def benchmark_gaussians():
    values = generate_gaussians(300_000, 16, 8, spread=0.4)
    peer_seconds, peer = measure_time(partial(GaussianMixture(8, random_state=0).fit, values))
    print_comparison(
        "300,000 × 16, K = 8, full covariance, against scikit-learn",
        *time_own_fit(values, 8, "full"),
        peer_seconds,
        peer.score(values) * len(values),
    )


def benchmark_latent_classes():
    codes = generate_latent_classes(20_000, 8, 7)
    peer = StepMix(7, measurement="categorical", random_state=0, progress_bar=0)
    peer_seconds, _ = measure_time(partial(peer.fit, codes))
    print_comparison(
        "20,000 rows, 8 nominal features, K = 7, against StepMix",
        *time_own_fit(pd.DataFrame(codes).map("abcd".__getitem__).astype("category"), 7),
        peer_seconds,
        peer.score(codes) * len(codes),
    )


def benchmark_selection():
    frame = pd.DataFrame(generate_gaussians(1_000, 20, 4, spread=1.0)).add_prefix("x")
    with TemporaryDirectory() as directory:
        frame.to_csv(Path(directory) / "data.csv", index=False)
        output = subprocess.check_output(["Rscript", "-e", MCLUST_SCRIPT], cwd=directory, text=True)
    seconds, log_likelihood, bic, k, model = output.split()
    own_seconds, result = time_own_fit(frame)
    print_comparison(
        "1,000 × 20, K and covariance chosen, against Mclust",
        own_seconds,
        result,
        float(seconds),
        float(log_likelihood),
        **{
            "Our model": f"{result.mixture.covariance}, K = {result.k}, BIC {result.bic:,.1f}",
            "Peer's model": f"{model}, K = {k}, BIC {float(bic):,.1f}",
        },
    )


if __name__ == "__main__":
    run_benchmarks(
        gaussians=benchmark_gaussians,
        latent_classes=benchmark_latent_classes,
        selection=benchmark_selection,
    )
