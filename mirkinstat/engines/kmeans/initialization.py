"""Starting centres for K-Means, in standardised coordinates."""

from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.coding import Coding, Dummies
from mirkinstat.data.features.rows import Rows
from mirkinstat.data.sources.frames import convert_to_frame
from mirkinstat.engines.distances import find_nearest_centres
from mirkinstat.engines.kmeans.anomalous_patterns import extract_anomalous_patterns
from mirkinstat.engines.kmeans.lloyd import convert_to_centres
from mirkinstat.engines.kmeans.solution_path import SolutionPath, argsort_descending
from mirkinstat.errors import DataError


def select_anomalous_centres(rows: Rows, coding: Coding, k: int) -> Floats:
    """Return the centres (k, coordinates) of the anomalous patterns that contribute most.

    If there are fewer than `k` patterns, clusters are bisected until there are `k`.
    """
    patterns = list(extract_anomalous_patterns(Blocks([rows]), coding))
    leading = argsort_descending(np.array([pattern.contribution for pattern in patterns]))[:k]
    start = np.array([patterns[index].centre for index in leading])
    if len(start) == k:
        return start
    path = SolutionPath(rows, coding.dummies)
    return path.split_to_k(path.run_kmeans(start, 0.0), k).fit.centres


def sample_random_centres(rows: Rows, dummies: Dummies, k: int, rng: np.random.Generator) -> Floats:
    """Return `k` rows as centres, sampled by weight without replacement."""
    indices = rng.choice(len(rows.weights), k, replace=False, p=rows.weights / rows.weights.sum())
    return convert_to_centres(rows.take(indices), dummies)


def sample_plus_plus_centres(
    rows: Rows, dummies: Dummies, k: int, rng: np.random.Generator
) -> Floats:
    """Return greedy k-means++ centres: each is the best of 2 + ln k sampled candidates."""
    centres = sample_random_centres(rows, dummies, 1, rng)
    distance = find_nearest_centres(rows, centres, dummies).distance
    while len(centres) < k:
        sampling_weights = rows.weights * distance if distance.any() else rows.weights
        indices = rng.choice(
            len(sampling_weights), 2 + int(np.log(k)), p=sampling_weights / sampling_weights.sum()
        )
        candidates = convert_to_centres(rows.take(indices), dummies)
        new_distances = [
            np.minimum(distance, find_nearest_centres(rows, c[None], dummies).distance)
            for c in candidates
        ]
        best = int(np.argmin(np.array(new_distances) @ rows.weights))
        centres, distance = np.vstack([centres, candidates[best]]), new_distances[best]
    return centres


def standardise_initial_centres(init: Any, coding: Coding, columns: list[Any]) -> Floats:
    """Standardise the centres `init`: a table with the features' names, or an array.

    An array has a column per active feature, or per column of the data, in the data's order.
    """
    frame = convert_to_frame(init)
    names = [coding.features[v].name for v in np.argsort(coding.column_indices)]
    if isinstance(init, np.ndarray | list | tuple) or frame.columns.equals(
        pd.RangeIndex(len(names))
    ):
        if frame.shape[1] not in (len(names), len(columns)):
            raise DataError(
                f"init has {frame.shape[1]} columns, but there are {len(names)} active features: "
                f"{', '.join(map(str, names[:10]))}. Give a column for each, and a row per centre."
            )
        frame = frame.set_axis(names if frame.shape[1] == len(names) else columns, axis=1)
    rows = Rows.concatenate([block.rows for block in coding.encode_table(frame).partitions])
    return convert_to_centres(rows, coding.dummies)
