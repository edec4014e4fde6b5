"""Plaid layers: boxes with row and column effects, θ_ij = μ + α_i + β_j."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import log

import numpy as np

from mirkinstat.arrays import Bools, Floats
from mirkinstat.methods.boxes.kernels import add_effects, sweep_effects
from mirkinstat.methods.boxes.model import EXACT_FIT_TOLERANCE, MAX_SMALL_PROBLEM_BOXES
from mirkinstat.methods.boxes.search import MAX_SMALL_MATRIX_CELLS, Box

MAX_MEMBERSHIP_ITERATIONS = 12
MAX_BACKFIT_SWEEPS = 200


@dataclass(frozen=True, eq=False)
class Layer:
    """θ_ij = α_i + β_j on a box. The effects, which here include μ, are zero outside it."""

    rows: Bools
    columns: Bools
    alpha: Floats
    beta: Floats
    contribution: float = 0.0

    @classmethod
    def create_empty(cls, rows: Bools, columns: Bools) -> Layer:
        """Return a layer on `rows` × `columns` with zero effects."""
        return cls(rows, columns, np.zeros(len(rows)), np.zeros(len(columns)))

    @property
    def intensity(self) -> float:
        """μ, the mean of θ."""
        return float(self.alpha[self.rows].mean() + self.beta[self.columns].mean())

    @property
    def box(self) -> Box:
        return Box(self.rows, self.columns, self.intensity, self.contribution)

    @cached_property
    def effect_count(self) -> int:
        """The number of free parameters, m + p - 1."""
        return int(np.count_nonzero(self.rows) + np.count_nonzero(self.columns)) - 1

    @property
    def scatter(self) -> float:
        """Σθ² over the whole box."""
        return float((np.add.outer(self.alpha[self.rows], self.beta[self.columns]) ** 2).sum())

    def compute_centred_effects(self) -> tuple[Floats, Floats]:
        """Return α (n,) and β (m,) centred on μ, with NaN outside the box."""
        alpha = np.where(self.rows, self.alpha - self.alpha[self.rows].mean(), np.nan)
        return alpha, np.where(self.columns, self.beta - self.beta[self.columns].mean(), np.nan)

    def compute_description_length(self, variance: float) -> float:
        """Return the description length of μ, α and β, each a normal sample with its own variance.

        Effects within the noise level cost exactly what they gain, so constant layers cost
        little.
        """
        alpha, beta = self.alpha[self.rows], self.beta[self.columns]
        scale, length = len(alpha) * len(beta) / variance, 0.0
        for count, square in (
            (1, self.intensity**2),
            (len(alpha) - 1, alpha.var()),
            (len(beta) - 1, beta.var()),
        ):
            f = scale * square / max(count, 1)
            length += count / 2 * (1 + log(f) if f > 1 else f)
        return length

    def add_to_matrix(self, values: Floats, observed: Bools, factor: float = 1.0) -> None:
        """Add `factor`·θ to the observed cells of `values` (n, m), in place."""
        add_effects(
            values, observed, self.rows, self.columns, factor * self.alpha, factor * self.beta
        )


class PlaidModel:
    """A background layer, which covers the matrix, further layers, and their residuals."""

    def __init__(self, residual: Floats, observed: Bools, layers: Sequence[Layer]) -> None:
        self.residual, self.observed = residual.copy(), observed
        self.layers = [
            replace(layer, alpha=layer.alpha.copy(), beta=layer.beta.copy()) for layer in layers
        ]

    @property
    def is_small_problem(self) -> bool:
        """Whether the cell and layer counts are small enough to try every search move."""
        return (
            self.residual.size <= MAX_SMALL_MATRIX_CELLS
            and len(self.layers) <= MAX_SMALL_PROBLEM_BOXES
        )

    @property
    def residual_scatter(self) -> float:
        return float(np.einsum("ij,ij->", self.residual, self.residual))

    @property
    def degrees_of_freedom(self) -> int:
        """The residual degrees of freedom."""
        used = sum(layer.effect_count for layer in self.layers)
        return int(np.count_nonzero(self.observed) - used)

    @property
    def membership_cost(self) -> float:
        """The description length of the layers' members."""
        return sum(layer.box.log_candidate_count for layer in self.layers[1:])

    @property
    def description_length(self) -> float:
        """The description length of the residuals, the members and the effects."""
        cell_count, degrees_of_freedom = (
            np.count_nonzero(self.observed),
            max(self.degrees_of_freedom, 1),
        )
        variance = (self.residual_scatter + EXACT_FIT_TOLERANCE) / degrees_of_freedom
        effects = sum(layer.compute_description_length(variance) for layer in self.layers)
        return (
            float(cell_count * log(variance) + degrees_of_freedom) / 2
            + self.membership_cost
            + effects
        )

    def backfit_effects(self, tolerance: float = 1e-5) -> float:
        """Refit each layer's effects in turn until convergence. Return the scatter explained."""
        explained, initial_scatter = 0.0, self.residual_scatter
        for _ in range(MAX_BACKFIT_SWEEPS):
            gain = sum(map(self._sweep_layer, self.layers))
            explained += gain
            if gain <= tolerance * max(
                initial_scatter - explained, EXACT_FIT_TOLERANCE * initial_scatter
            ):
                break
        return explained

    def remove_layer(self, k: int) -> PlaidModel:
        """Return a back-fitted copy without layer `k`."""
        model = PlaidModel(self.residual, self.observed, self.layers)
        model.layers.pop(k).add_to_matrix(model.residual, model.observed)
        model.backfit_effects()
        return model

    def add_layers(self, *seeds: Box) -> PlaidModel:
        """Return a copy with a layer per seed added, and all memberships re-optimised."""
        added = [Layer.create_empty(seed.rows, seed.columns) for seed in seeds]
        model = PlaidModel(self.residual, self.observed, [*self.layers, *added])
        model.backfit_effects()
        for _ in range(MAX_MEMBERSHIP_ITERATIONS):
            changed = [model._update_memberships(k) for k in range(len(model.layers) - 1, 0, -1)]
            if not any(changed):
                break
            model.backfit_effects()
        return model

    def _update_memberships(self, k: int) -> bool:
        """Reselect the rows, then the columns, of layer `k`. Return whether they changed."""
        old, variance = self.layers[k], self.residual_scatter / max(self.degrees_of_freedom, 1)
        old.add_to_matrix(self.residual, self.observed)
        rows, alpha = _select_members(
            self.residual, self.observed, old.columns, old.beta, old.rows, variance
        )
        row_updated = Layer(rows, old.columns, alpha, old.beta)
        row_updated.add_to_matrix(self.residual, self.observed, -1.0)
        self._sweep_layer(self.layers[0])
        row_updated.add_to_matrix(self.residual, self.observed)
        columns, beta = _select_members(
            self.residual.T, self.observed.T, rows, alpha, old.columns, variance
        )
        self.layers[k] = new = Layer(rows, columns, alpha, beta)
        new.add_to_matrix(self.residual, self.observed, -1.0)
        self._sweep_layer(self.layers[0])
        return not new.box.has_same_cells(old.box)

    def _sweep_layer(self, layer: Layer) -> float:
        """Update the effects of `layer` once, in place. Return the scatter explained."""
        parts = layer.rows, layer.columns, layer.alpha, layer.beta
        return sweep_effects(self.residual, self.observed, *parts)


def _select_members(
    residual: Floats,
    observed: Bools,
    crossing: Bools,
    effects: Floats,
    members: Bools,
    variance: float,
) -> tuple[Bools, Floats]:
    """Return the mask (n,) of lines that gain significantly from a layer, and their effects (n,).

    Each line's background effect is refitted under both hypotheses. The threshold is the
    expected maximum gain of n noise lines, doubled if all members gain far more. It is capped
    at a quarter of the members' mean gain, which for a constant layer is the λ/2 rule of boxes.
    """
    patterns = np.array([np.ones(len(crossing)), crossing, effects, effects**2])
    line_sums, inside_sums, cross, _ = patterns @ residual.T
    line_counts, inside_counts, expected, squares = patterns @ observed.T
    inside_excess, outside_sums = inside_sums - expected, line_sums - inside_sums
    inside_mean, outside_mean = (
        inside_excess / np.maximum(inside_counts, 1),
        outside_sums / np.maximum(line_counts - inside_counts, 1),
    )
    gain = 2 * cross - squares + inside_excess * inside_mean + outside_sums * outside_mean
    gain -= line_sums**2 / np.maximum(line_counts, 1)
    mean_gain = gain[members].mean()
    noise_threshold = max(variance * (2 * log(len(gain)) + 4), 1e-9 * mean_gain)
    strong_gain_roots = np.sqrt(gain[members & (gain > 2 * noise_threshold)])
    is_well_separated = len(
        strong_gain_roots
    ) > 2 and strong_gain_roots.mean() - 4 * strong_gain_roots.std() > np.sqrt(2 * noise_threshold)
    selected = gain > min(noise_threshold * (1 + is_well_separated), mean_gain / 4)
    if not selected.any():
        selected = members
    return selected, (inside_mean - outside_mean) * selected


def decompose_scatter(model: PlaidModel) -> tuple[float, list[Layer], float]:
    """Return the scatter about the background, the layers with their contributions, and L².

    The layers enter in turn, largest first, and are back-fitted. Every step is a projection, so
    the scatter that the steps explain adds up.
    """
    shifted = model.residual.copy()
    for layer in model.layers[1:]:
        layer.add_to_matrix(shifted, model.observed)
    refitted = PlaidModel(shifted, model.observed, [])
    total, gains = refitted.residual_scatter, []
    for layer in sorted(model.layers[1:], key=lambda layer: -layer.scatter):
        refitted.layers.append(Layer.create_empty(layer.rows, layer.columns))
        gains.append(refitted.backfit_effects(EXACT_FIT_TOLERANCE))
    layers = [
        replace(layer, contribution=g) for layer, g in zip(refitted.layers, gains, strict=True)
    ]
    return total, layers, refitted.residual_scatter
