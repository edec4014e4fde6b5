"""Compare the rules for the number of clusters."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
lazy import pandas as pd

from mirkinstat.data.features.options import TableLike, TableOptions
from mirkinstat.methods import public_method
from mirkinstat.methods.partition.k_rules.options import K_RULE_NAMES, KSelectionOptions
lazy from mirkinstat.core.decomposition import Decomposition
lazy from mirkinstat.data.features.input_checks import fit_input_check
lazy from mirkinstat.data.features.table import prepare_table
lazy from mirkinstat.engines.kmeans.final_fit import build_canonical_classifier
lazy from mirkinstat.methods.partition.k_rules.kmeans_runs import KMeansRuns
lazy from mirkinstat.methods.partition.k_rules.registry import KSelector, parse_rule_names
lazy from mirkinstat.methods.partition.k_rules.result import ChoiceResult


@public_method
def choose_k(
    data: TableLike,
    *,
    rules: Sequence[str] | str | None = None,
    min_k: int = KSelectionOptions.min_k,
    max_k: int | None = KSelectionOptions.max_k,
    starts: int = KSelectionOptions.starts,
    references: int = KSelectionOptions.references,
    sample_size: int = KSelectionOptions.sample_size,
    seed: int = KSelectionOptions.seed,
    **options: Unpack[TableOptions],
) -> "ChoiceResult":
    """Compare rules for the number of clusters, on shared K-Means runs.

    For each K the run of least within-cluster scatter W_K is kept, and each rule ranks K by its
    own index. The scatter splits as T = (T - W_first) + Σ (W_{K-1} - W_K) + W_last.

    Parameters
    ----------
    data
        A table with a row per entity.
    rules
        Which to run, of "default" (the rule of `cluster`), "hartigan", "calinski_harabasz",
        "jump", "silhouette", "gap", "consensus_area", "consensus_monti", "consensus_mean",
        "ikmeans", "ikmeans_l1" and "ikmeans_adjusted". By default, all.
    min_k
        The least K to compare. The default rule and iK-Means are not bound by the range.
    max_k
        The largest K to compare. By default the square root of the number of rows, up to 20.
    starts
        The number of random starts of K-Means for each K.
    references
        The number of tables without clusters that the gap statistic draws.
    sample_size
        A table with more distinct rows is sampled down to about this many.
    seed
        Seeds the starts and the reference tables.
    {table options}

    Returns
    -------
    ChoiceResult
        With `choices` by rule, `indices` by K, and `assign(data, k)` for a K's partition.

    Examples
    --------
    >>> import mirkinstat as ms
    >>> iris = ms.datasets.load("iris").select_dtypes("number")
    >>> result = ms.choose_k(iris, rules=["silhouette", "calinski_harabasz"], scale="none")
    >>> result.choices.to_dict()
    {'silhouette': 2, 'calinski_harabasz': 3}

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck, University of London.
    """
    rule_names = K_RULE_NAMES if rules is None else parse_rule_names(rules)
    selection_options = KSelectionOptions(
        min_k=min_k,
        max_k=max_k,
        starts=starts,
        references=references,
        sample_size=sample_size,
        seed=seed,
    )
    table = prepare_table(data, options)
    selector = KSelector(table, selection_options)
    runs = selector.get_runs()
    choices = [selector.apply_rule(rule) for rule in rule_names]
    decomposition = _decompose_by_k(runs)
    shares = decomposition.contributions.cumsum() / (decomposition.total or 1.0)
    measures = pd.DataFrame({"within_scatter": runs.within, "explained_share": shares})
    indices = [frame.reindex(runs.k_values) for frame in (measures, *(c.indices for c in choices))]
    fits = [runs.best[k].fit for k in runs.k_values]
    return ChoiceResult(
        method="choose_k",
        title="The number of clusters",
        decomposition=decomposition,
        notes=(
            *table.notes,
            *selector.build_notes(),
            *_build_range_notes(runs),
            *(note for choice in choices for note in choice.notes),
        ),
        choices=pd.Series(
            [len(choice.centres) for choice in choices],
            pd.Index(rule_names, name="rule"),
            name="chosen_k",
        ),
        indices=pd.concat(indices, axis=1),
        coding=table.coding,
        input_check=fit_input_check(
            table.blocks, table.coding, np.ones(len(table.coding.features))
        ),
        centres=tuple(
            build_canonical_classifier(table.coding, f.centres, f.weights).cluster_centres
            for f in fits
        ),
    )


def _decompose_by_k(runs: KMeansRuns) -> Decomposition:
    """Return the increment of Σ N_kv c_kv² at each K, with W at the last K as the residual."""
    explained = [
        runs.best[k].fit.compute_contributions(runs.points.dummies).sum() for k in runs.k_values
    ]
    contributions = pd.Series(np.diff(explained, prepend=0), runs.k_values, name="contribution")
    return Decomposition(runs.points.scatter, contributions, runs.best[runs.k_values[-1]].within)


def _build_range_notes(runs: KMeansRuns) -> list[str]:
    """Return a note if the number of distinct rows truncated the range of K."""
    largest_k = runs.k_values[-1]
    if largest_k + 1 in runs.best:
        return []
    return [f"K stops at {largest_k}: there are no more distinct rows to part."]
