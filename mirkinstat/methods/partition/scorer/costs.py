"""Expressions for each cluster's cost under a classifier. A row joins the cluster of least cost."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.engines.kernels import TIE_FACTOR, build_level_lookup
from mirkinstat.engines.kmeans.classifier import Classifier
from mirkinstat.engines.mixture.classifier import MixtureClassifier
from mirkinstat.engines.mixture.emissions import Emissions
from mirkinstat.methods.partition.scorer.expressions import (
    Expression,
    Program,
    Term,
    apply_operator,
    select_branch,
    select_item,
)
from mirkinstat.methods.partition.scorer.inputs import EncodedCell, build_range_indicator
from mirkinstat.methods.partition.short_form.classifier import LinearClassifier

type Costs = list[tuple[int, Term]]  # cluster indices and their costs, in the order of ties


def define_costs(program: Program, classifier: object, cells: Sequence[EncodedCell]) -> Costs:
    """Define the cost of each cluster for the row `cells`."""
    match classifier:
        case Classifier():
            return _define_distances(program, classifier, cells)
        case MixtureClassifier():
            return _define_deviances(program, classifier, cells)
        case LinearClassifier():
            return _define_linear_costs(program, classifier, cells)
    raise TypeError(f"classifier has the unsupported type {type(classifier).__name__}.")


def is_lower_cost(cost: Term, reference: Term) -> Expression:
    """Return whether `cost` is below `reference` by more than rounding error."""
    return apply_operator(
        "<", cost, reference - (1 - TIE_FACTOR) * apply_operator("abs", reference)
    )


def _list_level_terms(
    cells: Sequence[EncodedCell], bounds: Sequence[int], table: Floats
) -> list[Term]:
    """Return a term per nominal cell: its level's entry of `table` (levels,), or 0 if missing."""
    return [
        select_item(cell.value, [0, *table[start:stop]])
        for cell, (start, stop) in zip(cells, pairwise(bounds), strict=True)
    ]


def _define_distances(program: Program, model: Classifier, cells: Sequence[EncodedCell]) -> Costs:
    """Define the distances to the centres over the observed cells."""
    count, dummies = len(model.coding.quantitative), model.coding.dummies
    centres = np.vstack([model.centres, *[np.zeros_like(model.centres[0])] * model.sequential])
    lookup = build_level_lookup(centres, *dummies, model.l1)[:, 1:]
    distances = []
    for centre, by_level in zip(centres, lookup, strict=True):
        terms = [
            cell.observed * apply_operator("abs" if model.l1 else "square", cell.value - c)
            for cell, c in zip(cells[:count], centre.tolist(), strict=False)
        ]
        terms += _list_level_terms(cells[count:], dummies.bounds.tolist(), by_level)
        distances.append(program.define_sum("distance", terms))
    if model.sequential:  # the first centre that is nearer than the origin, or else the last
        *candidates, _, origin = distances
        outside = (select_branch(is_lower_cost(d, origin), 0, 1) for d in candidates)
        distances = [*(program.define_variable("outside", cost) for cost in outside), 0.0]
    return list(zip(model.clusters.tolist(), distances, strict=True))


def _define_linear_costs(
    program: Program, model: LinearClassifier, cells: Sequence[EncodedCell]
) -> Costs:
    """Define the negated discriminant scores."""
    count, bounds = len(model.coding.quantitative), model.coding.dummies.bounds.tolist()
    costs = []
    for intercept, slopes in zip(-model.intercepts, -model.slopes, strict=True):
        terms = [cell.value * slope for cell, slope in zip(cells[:count], slopes, strict=False)]
        terms += _list_level_terms(cells[count:], bounds, slopes[count:])
        costs.append(program.define_sum("cost", [*terms, intercept]))
    return list(enumerate(costs))


def _define_deviances(
    program: Program, model: MixtureClassifier, cells: Sequence[EncodedCell]
) -> Costs:
    """Define −2·log π_k f_k(x) of the observed cells, up to a constant."""
    emissions, coding = model.emissions, model.coding
    count = len(coding.quantitative)
    # `Emissions` reads a nominal source as its index among the levels of all features.
    offsets = [0] * count + [start - 1 for start in coding.dummies.bounds[:-1].tolist()]
    sources = [c._replace(value=c.value + o) for c, o in zip(cells, offsets, strict=True)]
    gaussians = _define_gaussian_cells(program, emissions, sources)
    is_dense = model.covariances.shape[1] > 1
    factors = [_define_factor(program, c, gaussians) for c in model.covariances if is_dense]
    costs = []
    for k, (proportion, means) in enumerate(zip(model.proportions, model.means, strict=True)):
        c = min(k, len(model.covariances) - 1)
        if is_dense:
            terms = _list_dense_terms(program, factors[c], gaussians, means)
        else:
            terms = [
                cell.observed
                * (apply_operator("square", cell.value - mean) / variance + math.log(variance))
                for cell, mean, variance in zip(
                    gaussians, means, model.covariances[c, 0], strict=True
                )
            ]
        # The appended entry serves the code -1, of a level that the mixture ignores.
        deviances = np.append(-2 * np.log(model.probabilities[:, k]), 0)
        for f, source in enumerate(emissions.multinomial_sources.tolist()):
            cell = cells[source]
            if source < count:
                low, high = deviances[emissions.level_bounds[f] :][:2]
                is_high = cell.value > emissions.thresholds[f]
                terms.append(cell.observed * select_branch(is_high, high, low))
            else:
                bounds = coding.dummies.bounds[source - count :][:2].tolist()
                terms += _list_level_terms([cell], bounds, deviances[emissions.level_map])
        costs.append(program.define_sum("deviance", [*terms, -2 * math.log(proportion)]))
    return list(enumerate(costs))


def _define_gaussian_cells(
    program: Program, emissions: Emissions, sources: Sequence[EncodedCell]
) -> list[EncodedCell]:
    """Define the Gaussian values of `Emissions.encode_rows`, with 0 for a missing one."""
    cells = []
    for v, source in enumerate(emissions.gaussian_sources.tolist()):
        value, observed, _ = sources[source]
        observed = program.define_variable(
            "observed", observed * build_range_indicator(value, emissions.low[v], emissions.high[v])
        )
        value = observed * (value - emissions.shift[v]) / emissions.unit[v]
        cells.append(EncodedCell(program.define_variable("z", value), observed))
    if emissions.projection is None:
        return cells
    components = (
        [cell.value * loading for cell, loading in zip(cells, axis, strict=True)]
        for axis in emissions.projection.T
    )
    return [EncodedCell(program.define_sum("component", terms), 1.0) for terms in components]


type Factor = tuple[list[list[Term]], list[Term]]


def _define_factor(program: Program, covariance: Floats, cells: Sequence[EncodedCell]) -> Factor:
    """Define the factorisation L·diag(w)·L′ of the observed block of `covariance`.

    Features are eliminated in turn. w_j is 1/L_jj, or 0 if feature j is missing, which removes
    its row and column exactly.
    """
    lower: list[list[Term]] = [[] for _ in cells]
    weights: list[Term] = []
    for j, cell in enumerate(cells):
        for a in range(j, len(cells)):
            updates = [-1.0 * weights[i] * lower[a][i] * lower[j][i] for i in range(j)]
            lower[a].append(program.define_sum("factor", [*updates, float(covariance[a, j])]))
        weights.append(program.define_variable("precision", cell.observed / lower[j][j]))
    return lower, weights


def _list_dense_terms(
    program: Program, factor: Factor, cells: Sequence[EncodedCell], means: Floats
) -> list[Term]:
    """Return the terms of the squared Mahalanobis distance and the log-determinant."""
    lower, weights = factor
    residuals: list[Term] = []
    for j, (cell, mean) in enumerate(zip(cells, means.tolist(), strict=True)):
        updates = [-1.0 * weights[i] * lower[j][i] * residuals[i] for i in range(j)]
        residuals.append(program.define_sum("residual", [cell.value - mean, *updates]))
    return [
        weights[j] * apply_operator("square", residuals[j])
        + cell.observed * apply_operator("log", lower[j][j])
        for j, cell in enumerate(cells)
    ]
