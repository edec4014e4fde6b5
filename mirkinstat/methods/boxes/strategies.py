"""Fit boxes jointly (forward selection with backward elimination) or sequentially."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, permutations
from math import log

from mirkinstat.core.progress import track_progress
from mirkinstat.methods.boxes.model import EXACT_FIT_TOLERANCE, BoxFitter, BoxModel, are_neighbours
from mirkinstat.methods.boxes.search import MAX_SMALL_MATRIX_CELLS, Box, ResidualMatrix
from mirkinstat.methods.boxes.stopping import MAX_BOXES, select_box_count

MAX_EXTRA_BOXES = 2  # fitted beyond k, since backward elimination may then improve the first k
MAX_STEPS_PER_BOX = 3  # after this, backward elimination is disabled
MAX_RESTARTS = 8
RESTART_BUDGET = 10_000_000  # cells × boxes² × restarts
DESCRIPTION_LENGTH_TOLERANCE = 2.0  # increase accepted for a simpler model
MIN_STEP_COST_CELLS = 100_000  # a step takes about the same time in any smaller matrix

EvidenceFunction = Callable[[ResidualMatrix, Box], float]


def fit_joint_model(
    fitter: BoxFitter, k: int | None, compute_evidence: EvidenceFunction
) -> BoxModel:
    """Return the best model found with `k` boxes, or with the number that the evidence supports.

    Greedy steps can divide overlapping boxes incorrectly, so the search restarts from each box
    with its neighbours removed.
    """

    if fitter.refit_boxes([]).residual_scatter <= EXACT_FIT_TOLERANCE * fitter.total:
        return fitter.refit_boxes([])

    def compute_description_length(model: BoxModel) -> float:
        """Return the description length, which is comparable between model sizes."""
        membership_cost = sum(box.log_candidate_count for box in model.boxes)
        return fitter.residuals.cell_count / 2 * log(model.residual_scatter) + membership_cost

    def is_improvement(trial: BoxModel) -> bool:
        if k is not None and len(trial.boxes) == len(best.boxes):
            return fitter.is_better(trial, best)
        return compute_description_length(trial) < compute_description_length(best) - 1e-6

    best = _run_stepwise_selection(fitter, fitter.refit_boxes([]), k, compute_evidence)
    if k is not None and fitter.is_small_problem(best.boxes):
        # Also start from the significant boxes alone.
        start = _run_stepwise_selection(fitter, fitter.refit_boxes([]), None, compute_evidence, k)
        trial = _run_stepwise_selection(fitter, start, k, compute_evidence)
        best = trial if len(trial.boxes) == k and fitter.is_better(trial, best) else best
    trials = _generate_restart_candidates(best) if _should_refine(fitter, best) else iter(())
    restart_cost = (
        max(fitter.residuals.cell_count, MIN_STEP_COST_CELLS) * max(len(best.boxes), 1) ** 2
    )
    for _ in range(min(MAX_RESTARTS, RESTART_BUDGET // restart_cost)):
        if (boxes := next(trials, None)) is None:
            break
        trial = _run_stepwise_selection(fitter, fitter.refine_boxes(boxes), k, compute_evidence)
        if is_improvement(trial):
            best, trials = trial, _generate_restart_candidates(trial)
    for _ in best.boxes:
        simpler = map(fitter.refit_boxes, _generate_simplifications(best.boxes, merge=k is None))
        if (candidate := min(simpler, key=compute_description_length, default=None)) is None:
            break
        if (
            compute_description_length(candidate)
            > compute_description_length(best) + DESCRIPTION_LENGTH_TOLERANCE
        ):
            break
        best = fitter.refine_boxes(candidate.boxes)
    return best


def _generate_simplifications(boxes: Sequence[Box], *, merge: bool) -> Iterator[list[Box]]:
    """Yield `boxes` with two aligned boxes merged, or a cancelling intersection removed."""
    for a, b in permutations(boxes, 2):
        others = [box for box in boxes if box is not a and box is not b]
        (a_rows, a_columns), (b_rows, b_columns) = a.compute_overlap(b), b.compute_overlap(a)
        if a.intensity * b.intensity > 0:
            if merge and 1 in (a_rows * b_rows, a_columns * b_columns):
                yield [*others, Box(a.rows | b.rows, a.columns | b.columns)]
        elif a_columns == b_rows == 1 > max(a_rows, b_columns):
            yield [*others, Box(a.rows & ~b.rows, a.columns), Box(b.rows, b.columns & ~a.columns)]


def _generate_restart_candidates(model: BoxModel) -> Iterator[list[Box]]:
    """Yield, for each box in reverse order, the model's boxes without its neighbours."""
    for anchor in reversed(model.boxes):
        unrelated = [box for box in model.boxes if not are_neighbours(anchor, box)]
        if len(unrelated) + 1 < len(model.boxes):
            yield [*unrelated, anchor]


def _run_stepwise_selection(
    fitter: BoxFitter,
    start: BoxModel,
    k: int | None,
    compute_evidence: EvidenceFunction,
    max_boxes: int = MAX_BOXES,
) -> BoxModel:
    """Return the model reached from `start` by forward selection with backward elimination.

    After each addition the weakest box is removed, and the reduced model is kept if it is the
    best of its size.
    """
    cell_count, min_scatter = fitter.residuals.cell_count, 2 * EXACT_FIT_TOLERANCE * fitter.total
    models = [start]  # by size
    while models[0].boxes:
        models.insert(0, fitter.refit_boxes(fitter.separate_weakest_box(models[0])[1]))
    evidence: list[float] = []

    def select_model_size() -> tuple[int, bool]:
        """Return the selected number of boxes, and whether to stop searching."""
        if k is not None:
            return min(k, len(models) - 1), len(models) > k + MAX_EXTRA_BOXES
        for model in models[len(evidence) + 1 :]:
            weakest_box, others = fitter.separate_weakest_box(model)
            fitter.set_subtracted_boxes(others)
            evidence.append(compute_evidence(fitter.residuals, weakest_box))
        size, should_stop = select_box_count(evidence)
        return size, should_stop or len(evidence) >= max_boxes

    for step in track_progress(count(), "Searching"):
        if (
            select_model_size()[1]
            or models[-1].residual_scatter <= min_scatter
            or not (box := fitter.find_next_box(models[-1]))
        ):
            break
        if cell_count > MAX_SMALL_MATRIX_CELLS and not box.exceeds_noise_threshold(
            models[-1].residual_scatter / cell_count
        ):
            if k is None or len(models) > k:
                break
            models.append(fitter.refit_boxes([*models[-1].boxes, box]))  # skip refinement of noise
            continue
        if cell_count > MAX_SMALL_MATRIX_CELLS:
            box = fitter.residuals.split_merged_box(box, models[-1].level)
        model = fitter.add_box(models[-1], box)
        while len(model.boxes) > 1 and step < MAX_STEPS_PER_BOX * (len(models) + 1):
            weakest_box, others = fitter.separate_weakest_box(model)
            if all(map(Box.has_same_cells, others, models[-1].boxes, strict=False)):
                break
            smaller = fitter.refine_boxes(others, weakest_box)
            if not fitter.is_better(smaller, models[-1]):
                break
            model = smaller
            models.pop()
        del evidence[len(models) - 1 :]
        models.append(model)
    model = models[select_model_size()[0]]
    return fitter.refine_boxes(model.boxes) if _should_refine(fitter, model) else model


def _should_refine(fitter: BoxFitter, model: BoxModel) -> bool:
    """Return whether the matrix is small or `model` has a box above the noise threshold."""
    return (
        fitter.residuals.cell_count <= MAX_SMALL_MATRIX_CELLS or fitter.compute_score(model)[0] > 0
    )


def extract_sequential_boxes(
    fitter: BoxFitter, level: float, compute_evidence: EvidenceFunction | None
) -> Iterator[Box]:
    """Yield boxes without refitting: all, or those that `compute_evidence` supports if given."""
    boxes: list[Box] = []
    evidence: list[float] = []
    yielded_count = 0
    while (box := fitter.find_next_box(BoxModel(tuple(boxes), level, 0.0))) is not None:
        boxes.append(box)
        box_count, should_stop = len(boxes), False
        if compute_evidence:
            evidence.append(compute_evidence(fitter.residuals, box))
            box_count, should_stop = select_box_count(evidence)
        yield from boxes[yielded_count:box_count]
        yielded_count = box_count
        if should_stop:
            return
