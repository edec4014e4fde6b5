"""Simulated tables and a brute-force density, for the tests of mixtures and memberships."""

import numpy as np
import pandas as pd
from scipy.stats import multivariate_normal


def generate_clusters(row_count, k, separation, *, nominal_count=0, missing_share=0.0, seed=0):
    """Return a frame and its classes. The class means are all `separation` SDs apart."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(k, size=row_count)
    values = rng.normal(size=(row_count, k + 1)) + np.eye(k, k + 1)[classes] * separation / 2**0.5
    frame = pd.DataFrame(values).add_prefix("x")
    for index in range(nominal_count):
        codes = np.where(rng.random(row_count) < 0.4, classes, rng.integers(k, size=row_count))
        frame[f"c{index}"] = np.array(list("pqrstuvw"))[codes]
    return frame.mask(rng.random(frame.shape) < missing_share), classes


def compute_reference_log_densities(values, codes, parameters):
    """Return log π_k f_k(x), (rows, k), from SciPy's density of each row's observed cells."""
    proportions, means, covariances, probabilities = parameters
    log_densities = np.tile(np.log(proportions), (len(values), 1))
    for k, mean in enumerate(means):
        covariance = expand_covariance(covariances, k)
        for i, is_observed in enumerate(~np.isnan(values)):
            if is_observed.any():
                marginal = covariance[np.ix_(is_observed, is_observed)]
                row = values[i, is_observed]
                log_densities[i, k] += multivariate_normal.logpdf(row, mean[is_observed], marginal)
            log_densities[i, k] += np.log(probabilities[codes[i][codes[i] >= 0], k]).sum()
    return log_densities


def expand_covariance(covariances, k):
    """Return the (p, p) covariance of component `k`, from the kernels' compact form."""
    covariance = covariances[min(k, len(covariances) - 1)]
    return np.diag(covariance[0]) if len(covariance) == 1 else covariance
