"""The null model of the structure test: a Gaussian copula with the data's own marginals."""

import numpy as np
lazy from scipy.special import ndtri

from mirkinstat.arrays import Floats
from mirkinstat.data.features.rows import Rows

HERMITE_TERMS = 8
CORRECTION_STEPS = 20
MAX_CORRECTED_FEATURES = 100


class GaussianCopula:
    """Tables with the marginals, missing cells and correlations of equally weighted rows.

    Values are normal scores, so that a marginal's skew neither hides nor mimics clusters.
    Multinomial features are independent of all others.
    """

    def __init__(self, rows: Rows) -> None:
        scores = np.empty_like(rows.values)
        coefficients = np.empty((HERMITE_TERMS, scores.shape[1]))
        for v, column in enumerate(rows.values.T):
            scores[:, v], coefficients[:, v] = _compute_normal_scores(column)
        self.rows = rows._replace(values=scores)
        self.sorted_scores = np.sort(scores, axis=0)
        self.root = _compute_latent_root(scores, coefficients)

    def draw_rows(self, seed: int) -> Rows:
        """Return a table without clusters, in the shape of `rows`."""
        rng, template = np.random.default_rng(seed), self.rows
        latent = rng.standard_normal((len(template.weights), len(self.root))) @ self.root
        latent[np.isnan(template.values)] = np.nan
        np.put_along_axis(latent, np.argsort(latent, axis=0), self.sorted_scores, axis=0)
        codes = template.codes.copy()
        for column in codes.T:
            column[column >= 0] = rng.permutation(column[column >= 0])
        return Rows(latent, codes, template.weights)


def _compute_normal_scores(column: Floats) -> tuple[Floats, Floats]:
    """Return the standardised normal scores (rows,), and their Hermite coefficients (terms,).

    The score of a value is the mean of a standard normal variable over the value's quantiles.
    """
    is_observed = ~np.isnan(column)
    _, inverse, counts = np.unique(column[is_observed], return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return 0 * column, np.zeros(HERMITE_TERMS)
    shares = counts / counts.sum()
    thresholds = ndtri(np.cumsum(shares)[:-1])
    densities = np.exp(-(thresholds**2) / 2) / np.sqrt(2 * np.pi)
    levels = -np.diff(densities, prepend=0, append=0) / shares
    levels /= np.sqrt(shares @ levels**2)
    scores = column.copy()
    scores[is_observed] = levels[inverse]
    polynomials = np.polynomial.hermite_e.hermevander(thresholds, HERMITE_TERMS - 1)
    norms = np.sqrt(np.cumprod(np.arange(1, HERMITE_TERMS + 1)))
    return scores, (np.diff(levels) * densities) @ polynomials / norms


def _compute_latent_root(scores: Floats, coefficients: Floats) -> Floats:
    """Return a matrix (dimensions, features) whose Gram matrix is the latent correlation.

    Ties weaken a latent correlation ρ to Σ_j a_j·b_j·ρ^j, for the Hermite coefficients a and b of
    two features. That series is solved for ρ.
    """
    filled, is_observed = np.nan_to_num(scores), 1.0 * ~np.isnan(scores)
    if scores.shape[1] > MAX_CORRECTED_FEATURES:
        return filled
    latent = observed = filled.T @ filled / np.maximum(is_observed.T @ is_observed, 1)
    products = coefficients[:, :, None] * coefficients[:, None, :]
    for _ in range(CORRECTION_STEPS):
        implied = latent * np.polynomial.polynomial.polyval(latent, products, tensor=False)
        latent = np.clip(latent + observed - implied, -1, 1)
    np.fill_diagonal(latent, 1)
    variances, axes = np.linalg.eigh(latent)
    return np.asarray((axes * np.sqrt(np.maximum(variances, 0))) @ axes.T)
