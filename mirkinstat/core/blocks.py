"""Map and reduce over row blocks on threads. `core.dask_blocks` does the same on Dask."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from operator import add
from typing import Any, Concatenate

import pandas as pd

from mirkinstat.core.threads import map_in_threads

BLOCK_ROWS = 32_768


class Blocks[B]:
    """The rows of a table, partitioned into blocks.

    Block boundaries and the summation order depend only on the row count, so results do not depend
    on the thread count. A mapped function takes a block and small arguments, and returns a small
    result.
    """

    in_memory = True

    def __init__(self, parts: Sequence[Any]) -> None:
        self.partitions = parts

    def map[**P, R](
        self, function: Callable[Concatenate[B, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> list[R]:
        """Return the result of `function` for each block, in block order."""
        return map_in_threads(lambda block: function(block, *args, **kwargs), self.partitions)

    def sum[**P, R](
        self, function: Callable[Concatenate[B, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Return the sum of the results of `function`. Tuples are added element-wise."""
        return reduce(add_results, self.map(function, *args, **kwargs))

    def sum_with_state[S, **P, R](
        self,
        function: Callable[Concatenate[B, S, P], R],
        states: Blocks[S],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> R:
        """Return the sum of `function`, which also takes the block's state and may modify it."""
        pairs: Blocks[tuple[B, S]] = Blocks(
            list(zip(self.partitions, states.partitions, strict=True))
        )
        return pairs.sum(lambda pair: function(*pair, *args, **kwargs))

    def transform[**P, R](
        self, function: Callable[Concatenate[B, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> Blocks[R]:
        """Return the results of `function` as blocks. Dask recomputes them until `persist`."""
        return Blocks(self.map(function, *args, **kwargs))

    def persist(self) -> Blocks[B]:
        """Return these blocks, cached for repeated passes."""
        return self

    def make_writable(self) -> Blocks[B]:
        """Return blocks that one `transform` may modify in place. Dask copies each in its task."""
        return self

    def collect[**P](
        self, function: Callable[Concatenate[B, P], Any], *args: P.args, **kwargs: P.kwargs
    ) -> Any:
        """Concatenate the Series or DataFrames that `function` returns, one row per table row."""
        results = self.map(function, *args, **kwargs)
        return pd.concat(results) if len(results) > 1 else results[0]


def add_results(left: Any, right: Any) -> Any:
    """Return `left + right`, element-wise for tuples."""
    return (
        tuple(map(add_results, left, right, strict=False))
        if isinstance(left, tuple)
        else add(left, right)
    )


def split_rows(frame: pd.DataFrame) -> Blocks[pd.DataFrame]:
    """Split `frame` into an even number of equal blocks, or one up to half of `BLOCK_ROWS`."""
    row_count = len(frame)
    if row_count <= BLOCK_ROWS // 2:
        return Blocks([frame])
    block_count = 2 * -(-row_count // (2 * BLOCK_ROWS))
    bounds = [row_count * block // block_count for block in range(block_count + 1)]
    return Blocks([frame.iloc[start:stop] for start, stop in pairwise(bounds)])
