"""Gaussian mixtures with known clusters."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.errors import DataError, make_unknown_name_error

Shape = Literal["spherical", "k", "k2"]
Spread = Literal["large", "small"]

# The standard deviation of the centres' coordinates, in each of the six settings.
SETTINGS: dict[tuple[Shape, Spread], float] = {
    ("spherical", "large"): 2.0,
    ("k", "large"): 10.0,
    ("k2", "large"): 10.0,
    ("spherical", "small"): 0.2,
    ("k", "small"): 0.5,
    ("k2", "small"): 2.0,
}
NOISE_VARIANCE = 0.1  # the variance that an elongated cluster has in every direction


@dataclass(frozen=True)
class Mixture:
    """Rows, the cluster of each (from 1), and the centres that they were drawn about."""

    data: Floats
    labels: Ints
    centres: Floats


def generate(
    k: int,
    shape: Shape = "spherical",
    spread: Spread = "large",
    *,
    rows: int = 1000,
    features: int = 20,
    variance: float = 1.0,
    q: int = 6,
    seed: int | np.random.SeedSequence = 0,
) -> Mixture:
    """Draw a mixture of k Gaussian clusters, whose proportions are normalised uniform draws.

    Parameters
    ----------
    k
        The number of clusters. Each has at least one row.
    shape
        "spherical" clusters have the covariance `variance`·I. Under "k" and "k2", cluster k has
        k·Σ and k²·Σ, where Σ = WW′ + 0.1·I and W is I_q stacked on rows of ones.
    spread
        How far apart the centres lie: they are N(0, I) times the figure in `SETTINGS`.
    rows, features
        The size of the table.
    variance
        The variance of a spherical cluster in each feature.
    q
        The number of latent dimensions of the other shapes.
    seed
        Seeds every draw.

    Examples
    --------
    >>> generate(7, "k2", "small").data.shape
    (1000, 20)
    """
    validate_mixture_options(k, rows, features, variance, 1 if shape == "spherical" else q)
    if (shape, spread) not in SETTINGS:
        raise make_unknown_name_error("setting", f"{shape} {spread}", map(" ".join, SETTINGS))
    rng = np.random.default_rng(seed)
    proportions = rng.random(k)
    sizes = 1 + rng.multinomial(rows - k, proportions / proportions.sum())
    labels = rng.permutation(np.repeat(np.arange(1, k + 1), sizes))
    centres = SETTINGS[shape, spread] * rng.standard_normal((k, features))
    noise = rng.standard_normal((rows, features))
    if shape == "spherical":
        deviations = np.sqrt(variance) * noise
    else:
        loadings = np.vstack([np.eye(q), np.ones((features - q, q))])
        elongated = rng.standard_normal((rows, q)) @ loadings.T + np.sqrt(NOISE_VARIANCE) * noise
        deviations = elongated * (np.sqrt(labels) if shape == "k" else labels)[:, None]
    return Mixture(centres[labels - 1] + deviations, labels, centres)


def validate_mixture_options(k: int, rows: int, features: int, variance: float, q: int) -> None:
    """Raise DataError if `k`, `q` or `variance` is out of range."""
    if not 1 <= k <= rows:
        raise DataError(f"The number of clusters must be from 1 to rows, {rows}; got {k}.")
    if not 1 <= q <= features:
        raise DataError(f"q must be from 1 to features, {features}; got {q}.")
    if not variance > 0:
        raise DataError(f"variance must be positive; got {variance}.")
