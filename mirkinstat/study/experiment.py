"""The grid of trials, run in parallel and kept in a checkpoint."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd

from mirkinstat import __version__
from mirkinstat.core.atomic_write import FilePath, write_file
from mirkinstat.core.progress import track_progress
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features.options import Scale
from mirkinstat.errors import DataError
from mirkinstat.methods import public_method
from mirkinstat.methods.partition.k_rules.options import KSelectionOptions
from mirkinstat.results.serialization import dumps, load
from mirkinstat.study.generator import validate_mixture_options
from mirkinstat.study.result import StudyResult, build_study_result
from mirkinstat.study.trial import Design, Trial, run_trial

BATCH_SIZE = 6  # the trials between two checkpoints, on up to as many threads


@dataclass(frozen=True)
class Checkpoint:
    """The scores of the first `completed_count` trials of a design."""

    design: Design
    completed_count: int
    scores: pd.DataFrame


@public_method
def run_study(
    *,
    replicates: int = 15,
    clusters: Sequence[int] = (6, 7, 9),
    rows: int = 1000,
    features: int = 20,
    variance: float = 1.0,
    q: int = 6,
    min_k: int = 4,
    max_k: int = 14,
    starts: int = 100,
    scale: Scale = "balanced",
    seed: int = 0,
    checkpoint: str | None = None,
) -> StudyResult:
    """Measure how well each rule for K recovers simulated clusters.

    Gaussian mixtures of three shapes, at a large and a small spread, go to every rule of
    `choose_k`. Each is scored by the K that it finds, the distance of its centroids from the
    true ones, and the adjusted Rand index. The design is after Mirkin's, with a generator of
    our own: this is no replication.

    Parameters
    ----------
    replicates
        The number of data sets for each setting and number of clusters.
    clusters
        The true numbers of clusters.
    rows
        The number of rows in a data set.
    features
        The number of features in a data set.
    variance
        The variance of a spherical cluster in each feature.
    q
        The number of latent dimensions of an elongated cluster.
    min_k
        The least K that the rules with an index compare.
    max_k
        The largest K that they compare.
    starts
        The number of random starts of K-Means for each K.
    scale
        How the features are standardised.
    seed
        Seeds the data and the rules.
    checkpoint
        A file that keeps the finished trials. Run the same study again to resume from it.

    Returns
    -------
    StudyResult
        With `scores`, a row per data set and rule, and `recovery`, their means and errors.

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck, University of London.
    """
    design = Design(
        replicates=replicates,
        clusters=_parse_cluster_counts(clusters),
        rows=rows,
        features=features,
        variance=variance,
        q=q,
        min_k=min_k,
        max_k=max_k,
        starts=starts,
        scale=scale,
        seed=seed,
        version=__version__,
    )
    _validate_design(design)
    state = Checkpoint(design, 0, pd.DataFrame())
    if checkpoint is not None:
        state = _load_checkpoint(checkpoint, state)
    trials = design.list_trials()
    for start in track_progress(
        range(state.completed_count, len(trials), BATCH_SIZE), "Batches of data sets"
    ):
        state = _run_batch(state, trials[start : start + BATCH_SIZE])
        if checkpoint is not None:
            write_file(checkpoint, dumps(state))
    return build_study_result(design, state.scores)


def _run_batch(state: Checkpoint, batch: list[Trial]) -> Checkpoint:
    """Run `batch` in parallel, and return the checkpoint with its scores appended."""
    records = chain.from_iterable(map_in_threads(partial(run_trial, state.design), batch))
    scores = pd.concat([state.scores, pd.DataFrame(records)], ignore_index=True)
    return Checkpoint(state.design, state.completed_count + len(batch), scores)


def _parse_cluster_counts(clusters: Sequence[int]) -> tuple[int, ...]:
    """Return `clusters` as sorted unique integers."""
    numbers = pd.Series(clusters).tolist()
    if not numbers or not all(isinstance(k, int | float) and k % 1 == 0 for k in numbers):
        raise DataError(f"clusters must be whole numbers, such as [6, 7, 9]; got {clusters!r}.")
    return tuple(sorted(set(map(int, numbers))))


def _validate_design(design: Design) -> None:
    """Raise DataError for an invalid option, before any trial runs."""
    if design.replicates < 1:
        raise DataError(f"replicates must be at least 1; got {design.replicates}.")
    KSelectionOptions(min_k=design.min_k, max_k=design.max_k, starts=design.starts)
    for k in design.clusters:
        validate_mixture_options(k, design.rows, design.features, design.variance, design.q)


def _load_checkpoint(path: FilePath, initial: Checkpoint) -> Checkpoint:
    """Return the checkpoint at `path`. A missing file is created first, to test write access."""
    if not Path(path).expanduser().exists():
        write_file(path, dumps(initial))
    advice = "Name another checkpoint file, or delete this one to start again."
    try:
        saved = load(path)
    except DataError as error:
        raise DataError(f"{path} cannot be read as a study's checkpoint. {advice}") from error
    if not isinstance(saved, Checkpoint):
        raise DataError(f"{path} is a saved result, not a study's checkpoint. {advice}")
    saved_options, options = asdict(saved.design), asdict(initial.design)
    if changed := [
        f"{name} was {saved_options[name]!r}, not {options[name]!r}"
        for name in options
        if saved_options[name] != options[name]
    ]:
        raise DataError(f"{path} was made with other settings: {'; '.join(changed)}. {advice}")
    return saved
