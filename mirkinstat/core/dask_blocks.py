"""Map and reduce over the partitions of a Dask DataFrame."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import reduce
from typing import Any, Concatenate, cast

import dask
import dask.dataframe as dd

from mirkinstat.core.blocks import Blocks, add_results

REDUCTION_FAN_IN = 8
_dask = cast(Any, dask)


class DaskBlocks[B](Blocks[B]):
    """Blocks stored on Dask workers. Tasks are idempotent, so Dask can recompute lost blocks."""

    in_memory = False

    def __init__(self, parts: Sequence[Any], divisions: tuple[Any, ...]) -> None:
        super().__init__(parts)
        self.divisions = divisions

    def map[**P, R](
        self, function: Callable[Concatenate[B, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> list[R]:
        return list(_dask.compute(*self.transform(function, *args, **kwargs).partitions))

    def sum[**P, R](
        self, function: Callable[Concatenate[B, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        total: R = _reduce_terms(self.transform(function, *args, **kwargs).partitions).compute()
        return total

    def sum_with_state[S, **P, R](
        self,
        function: Callable[Concatenate[B, S, P], R],
        states: Blocks[S],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> R:
        """Replace the partitions of `states` by updated copies, which keeps tasks idempotent."""
        task = _dask.delayed(_StatefulFunction(function, args, kwargs), pure=False, nout=2)
        terms, updated = zip(
            *map(task, self.partitions, states.partitions, strict=True), strict=True
        )
        persisted_sum, *states.partitions = _dask.persist(_reduce_terms(terms), *updated)
        total: R = persisted_sum.compute()
        return total

    def transform[**P, R](
        self, function: Callable[Concatenate[B, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> DaskBlocks[R]:
        task = _dask.delayed(_BoundFunction(function, args, kwargs), pure=False)
        return DaskBlocks([task(block) for block in self.partitions], self.divisions)

    def persist(self) -> DaskBlocks[B]:
        return DaskBlocks(_dask.persist(*self.partitions), self.divisions)

    def make_writable(self) -> DaskBlocks[B]:
        return self.transform(deepcopy)

    def collect[**P](
        self, function: Callable[Concatenate[B, P], Any], *args: P.args, **kwargs: P.kwargs
    ) -> Any:
        """Return a persisted Dask Series or DataFrame that holds no reference to these blocks."""
        results = self.transform(function, *args, **kwargs).persist().partitions
        meta = results[0].iloc[:0].compute()
        return cast(Any, dd).from_delayed(results, meta, self.divisions, verify_meta=False)


class _BoundFunction:
    """A function bound to its arguments, so that Dask does not traverse them for tasks."""

    def __init__(self, function: Callable[..., Any], args: Any, kwargs: Any) -> None:
        self.function, self.args, self.kwargs = function, args, kwargs
        self.__name__ = getattr(function, "__name__", "sweep").strip("_<>")

    def __call__(self, *inputs: Any) -> Any:
        return self.function(*inputs, *self.args, **self.kwargs)


class _StatefulFunction(_BoundFunction):
    """A bound function of a block and its state, which returns its result and the new state."""

    def __call__(self, *inputs: Any) -> Any:
        block, state = inputs[0], deepcopy(inputs[1])
        return super().__call__(block, state), state


def _reduce_terms(terms: Sequence[Any]) -> Any:
    """Return the delayed sum of the delayed `terms`, as a tree."""
    add = _dask.delayed(_sum_terms)
    while len(terms) > 1:
        terms = [
            add(*terms[start : start + REDUCTION_FAN_IN])
            for start in range(0, len(terms), REDUCTION_FAN_IN)
        ]
    return terms[0]


def _sum_terms(*terms: Any) -> Any:
    """Return the sum of `terms`, element-wise for tuples."""
    return reduce(add_results, terms)
