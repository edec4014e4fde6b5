"""The search for plaid layers, and selection of their number."""

from collections.abc import Iterator
from itertools import product
from math import log, prod, sqrt

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.core.progress import track_progress
from mirkinstat.methods.boxes.alternating import MAX_ALS_BOXES, fit_als_boxes
from mirkinstat.methods.boxes.model import EXACT_FIT_TOLERANCE, BoxFitter
from mirkinstat.methods.boxes.plaid_model import Layer, PlaidModel
from mirkinstat.methods.boxes.search import MAX_SMALL_MATRIX_CELLS, Box, ResidualMatrix
from mirkinstat.methods.boxes.stopping import (
    MAX_BOXES,
    compute_permutation_evidence,
    select_box_count,
)

MIN_COMPLEMENT_SHARE = 0.4  # a layer with this share of an axis is compared with its complement
SEED_VARIANCE_FACTOR = 1.5  # allows for the structure that a median polish leaves
LOOKAHEAD_LAYERS = 1  # layers tried after a non-significant one


def _apply_median_polish(values: Floats) -> Floats:
    """Return the residuals (n, m) of two rounds of Tukey's median polish."""
    for axis in (1, 0, 1, 0):
        values = values - np.nanmedian(values, axis=axis, keepdims=True)
    return values


def _minimise_box(box: Box) -> Box:
    """Return `box` with each side that covers over half of its axis complemented.

    Under row and column effects, a constant box is equivalent to its complement in either axis.
    """
    rows, columns = (~side if 0.5 < side.mean() < 1 else side for side in (box.rows, box.columns))
    return Box(rows, columns)


def _try_complements(model: PlaidModel) -> PlaidModel:
    """Return `model` with wide layers complemented where that shortens the description length."""
    for k in range(len(model.layers) - 1, 0, -1):
        layer = model.layers[k]
        sides = [
            [lines, ~lines] if MIN_COMPLEMENT_SHARE <= lines.mean() < 1 else [lines]
            for lines in (layer.rows, layer.columns)
        ]
        if complements := [Box(rows, columns) for rows, columns in product(*sides)][1:]:
            trials = map(model.remove_layer(k).add_layers, complements)
            model = min(model, *trials, key=lambda trial: trial.description_length)
    return model


def _add_best_layer(model: PlaidModel) -> tuple[PlaidModel, Box]:
    """Return the best model with one more layer, and the best box in the residuals of `model`.

    Mean effects spread a layer over the whole matrix and median effects do not, so both kinds
    of residual provide a seed.
    """
    residual = np.where(model.observed, model.residual, np.nan)
    box = ResidualMatrix(residual).find_best_box()
    seeds = [box, ResidualMatrix(_apply_median_polish(residual)).find_best_box()]
    seeds.append(_minimise_box(box))
    distinct = {(seed.rows.tobytes(), seed.columns.tobytes()): seed for seed in seeds}
    trials = [model.add_layers(s) for s in distinct.values() if s.rows.any() and s.columns.any()]
    return min(trials, key=lambda trial: trial.description_length), box


def _reseed_layers(model: PlaidModel) -> PlaidModel:
    """Return `model` after searching again for each layer but the last, given the others."""
    for k in range(len(model.layers) - 2, 0, -1):
        reduced = model.remove_layer(k)
        if (
            reduced.residual_scatter > 0
            and (trial := _add_best_layer(reduced)[0]).description_length
            < model.description_length - 1
        ):
            model = trial
    return model


def _compute_layer_evidence(before: PlaidModel, box: Box, after: PlaidModel, k: int = -1) -> float:
    """Return the evidence for layer `k`: the minimum of the F-test and permutation evidence.

    The permutation test applies to the seed `box`, or to the part of the layer that is
    orthogonal to the background.
    """
    layer = after.layers[k]
    values = after.residual.copy()
    layer.add_to_matrix(
        values, after.observed, sqrt((1 - layer.rows.mean()) * (1 - layer.columns.mean()))
    )
    permutation_evidence = max(
        compute_permutation_evidence(before.residual, before.observed, box),
        compute_permutation_evidence(values, after.observed, layer.box),
    )
    effect_count, residual_df = layer.effect_count, after.degrees_of_freedom
    residual_share = max(
        after.residual_scatter / (before.residual_scatter or np.inf), EXACT_FIT_TOLERANCE
    )
    if (
        residual_df < 1
        or before.residual_scatter < EXACT_FIT_TOLERANCE
        or residual_share >= residual_df / (residual_df + effect_count)
    ):
        return -layer.box.log_candidate_count
    # The residual share expected under noise, from which Chernoff's bound follows.
    null_share = residual_df / (residual_df + effect_count)
    f_test_evidence = (
        residual_df * log(null_share / residual_share)
        + effect_count * log((1 - null_share) / (1 - residual_share))
    ) / 2
    return min(permutation_evidence, float(f_test_evidence) - layer.box.log_candidate_count)


def _prune_layers(model: PlaidModel) -> PlaidModel:
    """Return `model` without the layers whose evidence is not positive, removed weakest first."""
    while len(model.layers) > 1:
        reduced_models = {k: model.remove_layer(k) for k in range(1, len(model.layers))}
        evidence, k = min(
            (_compute_layer_evidence(reduced, model.layers[k].box, model, k), k)
            for k, reduced in reduced_models.items()
        )
        if evidence > 0:
            break
        model = reduced_models[k].add_layers()
    return model


def _generate_joint_seeds(
    values: Floats, k: int | None, layer_count: int
) -> Iterator[list[list[Box]]]:
    """Yield lists of candidate seed sets, each a list of constant boxes.

    These separate two boxes of opposite sign, which a single layer can also fit.
    """
    if values.size <= 10 * MAX_SMALL_MATRIX_CELLS:
        for box_count in range(1, layer_count + 3) if k is None else [k]:
            if 0 < box_count <= MAX_ALS_BOXES:
                # A constant background distinguishes a box from its complement.
                constant_background_seeds = fit_als_boxes(values, box_count, effects=False)[:1]
                yield constant_background_seeds + fit_als_boxes(values, box_count, effects=True)
    if layer_count and (layer_count > 2 or values.size > MAX_SMALL_MATRIX_CELLS):
        yield [
            _find_constant_boxes(_apply_median_polish(values), 2 * layer_count)[: k or MAX_BOXES]
        ]


def _find_constant_boxes(values: Floats, max_boxes: int) -> list[Box]:
    """Return boxes above the noise threshold, except those mostly inside a stronger box."""
    fitter = BoxFitter(values, None, fit_background=True)
    model = fitter.refit_boxes([])
    for _ in range(max_boxes):
        box = fitter.find_next_box(model)
        if not box or not box.exceeds_noise_threshold(
            SEED_VARIANCE_FACTOR * model.residual_scatter / fitter.residuals.cell_count
        ):
            break
        model = fitter.add_box(model, fitter.residuals.split_merged_box(box, model.level))
    boxes = list(fitter.order_by_contribution(model))
    return [
        box
        for k, box in enumerate(boxes)
        if all(prod(box.compute_overlap(other)) <= 1 / 2 for other in boxes[:k])
    ]


def fit_plaid(values: Floats, k: int | None) -> PlaidModel:
    """Return the background and `k` layers, or the number that the evidence supports.

    Layers are added one by one, and also seeded all at once by flat boxes.
    """
    observed = ~np.isnan(values)
    background = Layer.create_empty(np.ones(len(values), bool), np.ones(values.shape[1], bool))
    null_model = PlaidModel(np.where(observed, values, 0.0), observed, [background])
    min_scatter = EXACT_FIT_TOLERANCE * null_model.residual_scatter
    null_model.backfit_effects(EXACT_FIT_TOLERANCE)
    best = _run_forward_selection(null_model, k, min_scatter)
    best = _try_complements(best) if best.is_small_problem else best
    for seeds in (
        _generate_joint_seeds(values, k, len(best.layers) - 1)
        if null_model.residual_scatter > min_scatter
        else ()
    ):
        trials = (null_model.add_layers(*map(_minimise_box, boxes)) for boxes in seeds)
        trial = min(trials, key=lambda trial: trial.description_length, default=best)
        if (
            trial.is_small_problem
            and trial.description_length < best.description_length + best.membership_cost
        ):
            trial = _try_complements(trial)
        if k is None and trial.description_length < best.description_length:
            trial = _prune_layers(trial)
        if trial.description_length < best.description_length and k in (
            None,
            len(trial.layers) - 1,
        ):
            best = trial
    best.backfit_effects(EXACT_FIT_TOLERANCE)
    return best


def _run_forward_selection(model: PlaidModel, k: int | None, min_scatter: float) -> PlaidModel:
    """Return the model from adding layers until `k`, the stopping rule or `min_scatter` is met."""
    best, size = model, model.residual.size
    evidence: list[float] = []
    for _ in track_progress(range(size if k is None else k), "Searching", total=k):
        if model.residual_scatter <= min_scatter:
            break
        before, (model, box) = model, _add_best_layer(model)
        if k is None:
            evidence.append(_compute_layer_evidence(before, box, model))
        if model.is_small_problem:
            model = _reseed_layers(model)
        if model.residual_scatter < min_scatter * 1e8:
            model.backfit_effects(EXACT_FIT_TOLERANCE)
        box_count, should_stop = select_box_count(evidence)
        if k is not None or box_count == len(evidence):
            best = model
        if should_stop or len(evidence) > box_count + LOOKAHEAD_LAYERS:
            break
    return best if best.is_small_problem else _reseed_layers(best)
