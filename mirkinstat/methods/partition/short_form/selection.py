"""Forward selection for a linear discriminant, and its cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.interpret.summary import safe_divide

FOLD_COUNT = 5
RIDGE = 1e-3  # of a coordinate's variance; dummies are collinear, or constant within clusters
MAX_CANDIDATES = 60
MAX_SEARCH_CELLS = 120_000  # rows × candidates × clusters, in one step of the search
MIN_SEARCH_ROWS_PER_CLUSTER = 30


@dataclass(frozen=True)
class Design:
    """Labelled rows as a dense matrix.

    Attributes
    ----------
    values
        (rows, coordinates), standardised, with 0 for a missing cell.
    is_observed
        (rows, groups): whether the row has a value in the group.
    groups
        The coordinates of each input column, which are selected together.
    """

    values: Floats
    is_observed: Bools
    labels: Ints
    weights: Floats
    groups: Sequence[Ints]
    k: int

    def take_rows(self, rows: Ints | Bools) -> Design:
        """Return the rows selected by an index array or a mask."""
        names = ("values", "is_observed", "labels", "weights")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def get_coordinates(self, groups: Sequence[int]) -> Ints:
        """Return the coordinates of `groups`, in their order."""
        return np.concatenate([self.groups[group] for group in groups])


@dataclass(frozen=True)
class Discriminant:
    """Log priors (k,), cluster means (k, coordinates) and their pooled covariance."""

    log_priors: Floats
    means: Floats
    covariance: Floats

    @staticmethod
    def from_design(design: Design, coordinates: Ints) -> Discriminant:
        """Return the weighted estimates for `coordinates`."""
        values, shares = design.values[:, coordinates], design.weights / design.weights.sum()
        priors, means = _compute_cluster_means(design, values)
        residuals = (values - means[design.labels]) * np.sqrt(shares)[:, None]
        variances = shares @ np.square(values - shares @ values)
        ridge = np.diag(np.where(variances > 1e-20, RIDGE * variances, 1))
        return Discriminant(
            np.log(np.maximum(priors, 1e-300)), means, residuals.T @ residuals + ridge
        )

    def compute_coefficients(self, count: int) -> tuple[Floats, Floats]:
        """Return the intercepts (k,) and slopes (k, count) on the first `count` coordinates."""
        means = self.means[:, :count]
        slopes = np.linalg.solve(self.covariance[:count, :count], means.T).T
        return self.log_priors - (slopes * means).sum(axis=1) / 2, slopes


def _compute_cluster_means(design: Design, values: Floats) -> tuple[Floats, Floats]:
    """Return each cluster's share of the weight (k,), and its means of `values`."""
    memberships = (design.labels == np.arange(design.k)[:, None]) * design.weights
    sizes = memberships.sum(axis=1)
    return sizes / sizes.sum(), safe_divide(memberships @ values, sizes[:, None], 0)


def _screen_groups(design: Design, count: int) -> list[int]:
    """Return the `count` groups with the largest sum of correlation ratios, in input order."""
    priors, means = _compute_cluster_means(design, design.values)
    grand_means = priors @ means
    variances = np.average(np.square(design.values - grand_means), 0, design.weights)
    ratios = safe_divide(priors @ np.square(means - grand_means), variances, 0)
    scores = [-ratios[group].sum() for group in design.groups]
    return sorted(np.argsort(scores, kind="stable")[:count].tolist())


def select_groups(design: Design, count: int) -> list[int]:
    """Return `count` groups, each of which most lowers the Brier score given the earlier ones.

    The coordinates are kept orthogonal, within clusters, to the selected ones, so that a
    candidate's effect on the scores is additive. The score is measured on the leading rows.
    """
    candidates = _screen_groups(design, max(MAX_CANDIDATES, count))
    coordinates = design.get_coordinates(candidates)
    model = Discriminant.from_design(design, coordinates)
    row_count = max(
        MAX_SEARCH_CELLS // (len(candidates) * design.k), MIN_SEARCH_ROWS_PER_CLUSTER * design.k
    )
    search = design.take_rows(np.arange(min(row_count, len(design.labels))))
    values, means, covariance = search.values[:, coordinates].T, model.means.T, model.covariance
    targets = search.labels == np.arange(design.k)[:, None]
    scores = model.log_priors[:, None] + np.zeros(targets.shape)
    owners = np.repeat(candidates, [len(design.groups[group]) for group in candidates])
    indices = {group: np.flatnonzero(owners == group) for group in candidates}

    def compute_scores(group: int) -> Floats:
        own = indices[group]
        slopes = np.linalg.solve(covariance[own][:, own], means[own])
        offsets = (slopes * means[own]).sum(axis=0) / 2
        return scores + np.dot(slopes.T, values[own]) - offsets[:, None]  # type: ignore[no-any-return]

    def compute_loss(group: int) -> float:
        candidate_scores = compute_scores(group)
        odds = np.exp(np.maximum(candidate_scores - candidate_scores.max(axis=0), -30))
        return float(np.square(odds / odds.sum(axis=0) - targets).sum(axis=0) @ search.weights)

    selected: list[int] = []
    while len(selected) < count:
        selected.append(min(indices, key=compute_loss))
        scores, own = compute_scores(selected[-1]), indices.pop(selected[-1])
        slopes = np.linalg.solve(covariance[own][:, own], covariance[own]).T
        values, means, covariance = (a - slopes @ a[own] for a in (values, means, covariance))
    return selected


def cross_validate(design: Design, max_count: int) -> tuple[Bools, Ints]:
    """Select and fit on the training rows of each stratified fold, and label its test rows.

    Returns whether each row is labelled correctly, (max_count, rows), and the selected groups,
    (folds, max_count). A row with no value in the selected groups is incorrect.
    """
    folds = np.argsort(np.argsort(design.labels, kind="stable")) % FOLD_COUNT
    is_correct, selections = np.zeros((max_count, len(folds)), bool), []
    for fold in range(FOLD_COUNT):
        training, test = design.take_rows(folds != fold), design.take_rows(folds == fold)
        selections.append(select_groups(training, max_count))
        for index, labels in enumerate(_generate_labels(training, test, selections[-1])):
            is_correct[index, folds == fold] = labels == test.labels
    return is_correct, np.array(selections)


def _generate_labels(training: Design, test: Design, groups: list[int]) -> Iterator[Ints]:
    """Yield the labels of `test` from each prefix of `groups`, with -1 for an empty row."""
    coordinates = training.get_coordinates(groups)
    model, values = Discriminant.from_design(training, coordinates), test.values[:, coordinates]
    has_value = np.logical_or.accumulate(test.is_observed[:, groups], axis=1)
    for index, count in enumerate(np.cumsum([len(training.groups[g]) for g in groups])):
        intercepts, slopes = model.compute_coefficients(count)
        labels = (values[:, :count] @ slopes.T + intercepts).argmax(axis=1)
        yield np.where(has_value[:, index], labels, -1)
