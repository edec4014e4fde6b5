"""One data set of the study: draw it, run every rule, and score what each found."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.data.features.options import Scale
from mirkinstat.data.features.rows import Rows
from mirkinstat.data.features.table import FeatureTable, prepare_table
from mirkinstat.engines.distances import compute_cluster_sums, find_nearest_centres
from mirkinstat.engines.kernels import compute_cluster_means
from mirkinstat.methods.compare.compare import centroid_distance, compare
from mirkinstat.methods.partition.k_rules.options import K_RULE_NAMES, KSelectionOptions
from mirkinstat.methods.partition.k_rules.registry import KChoice, KSelector
from mirkinstat.study.generator import SETTINGS, Shape, Spread, generate

ORACLE_RULE = "ceiling"  # assigns each row to its nearest true centre


class Trial(NamedTuple):
    """The coordinates of one data set in the grid."""

    replicate: int
    shape: Shape
    spread: Spread
    true_k: int


@dataclass(frozen=True, kw_only=True)
class Design:
    """Everything that the study's figures depend on. The fields are the options of `run_study`."""

    replicates: int
    clusters: tuple[int, ...]
    rows: int
    features: int
    variance: float
    q: int
    min_k: int
    max_k: int
    starts: int
    scale: Scale
    seed: int
    version: str

    def list_trials(self) -> list[Trial]:
        """Return every trial of the grid, ordered by replicate."""
        cells = [(*setting, k) for setting in SETTINGS for k in self.clusters]
        return [Trial(r, *cell) for r in range(1, self.replicates + 1) for cell in cells]


def run_trial(design: Design, trial: Trial) -> list[dict[str, Any]]:
    """Return a record per rule and for the oracle, seeded by `design.seed` and `trial` only."""
    spawn_key = (trial.replicate, list(SETTINGS).index((trial.shape, trial.spread)), trial.true_k)
    data_seed, rule_seed = np.random.SeedSequence(design.seed, spawn_key=spawn_key).spawn(2)
    mixture = generate(
        trial.true_k,
        trial.shape,
        trial.spread,
        rows=design.rows,
        features=design.features,
        variance=design.variance,
        q=design.q,
        seed=data_seed,
    )
    table = prepare_table(mixture.data, {"scale": design.scale})
    seed = int(rule_seed.generate_state(1)[0])
    panel = KSelector(
        table,
        KSelectionOptions(min_k=design.min_k, max_k=design.max_k, starts=design.starts, seed=seed),
    )
    true_centres = (mixture.centres - table.coding.shift) / table.coding.unit
    choices: dict[str, KChoice] = {rule: panel.apply_rule(rule) for rule in K_RULE_NAMES}
    choices[ORACLE_RULE] = KChoice(true_centres)
    rows = table.gather_rows("The study")
    return [
        trial._asdict()
        | {"rule": rule}
        | _score_recovery(table, rows, choice, mixture.labels, true_centres)
        for rule, choice in choices.items()
    ]


def _score_recovery(
    table: FeatureTable, rows: Rows, choice: KChoice, labels: Ints, centres: Floats
) -> dict[str, float]:
    """Return the K, centroid distances and ARI of `choice` against the true clusters."""
    dummies = table.coding.dummies
    assigned: Ints
    if choice.model:
        assigned = choice.model.compute_log_scores(rows).argmax(axis=1).astype(np.int32)
    else:
        assigned = find_nearest_centres(rows, choice.centres, dummies, l1=choice.l1).labels
    sums = compute_cluster_sums(rows, assigned, len(choice.centres), dummies)
    sums = sums[sums[:, -1] > 0]
    arguments = centres, compute_cluster_means(sums, *dummies), np.bincount(labels)[1:], sums[:, -1]
    return {
        "found_k": len(sums),
        "centroid_distance": centroid_distance(*arguments),
        "centroid_distance_l1": centroid_distance(*arguments, norm="l1"),
        "ari": compare(labels, assigned).ari,
    }
