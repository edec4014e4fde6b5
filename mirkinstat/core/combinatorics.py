"""Logarithms of combinatorial counts."""

from math import lgamma


def compute_log_binomial(n: float, k: float) -> float:
    """Return the natural logarithm of the binomial coefficient C(n, k)."""
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
