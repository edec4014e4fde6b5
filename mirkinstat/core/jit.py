"""Decorators that compile numba kernels, which take and return arrays.

Kernels that call each other must share a file, because numba does not invalidate its cache when a
callee in another file changes.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a serial, cached kernel that releases the GIL.

    The only fastmath flag is `contract` (fused multiply-add): full fastmath removes NaN checks.
    """
    return _compile_kernel(function, {"contract"})


def summing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel with the `reassoc` flag, which allows deterministic SIMD reductions."""
    return _compile_kernel(function, {"contract", "reassoc"})


def _compile_kernel[Function: Callable[..., Any]](
    function: Function, fastmath_flags: set[str]
) -> Function:
    """Return `function` compiled by numba with `fastmath_flags`, cached on disk if possible."""
    dispatcher: Any = cast(Any, numba.njit)(
        nogil=True,
        error_model="numpy",
        fastmath=fastmath_flags,
        no_cfunc_wrapper=True,  # no kernel is passed as a value, and the wrapper slows compilation
    )(function)
    if dispatcher is not function:  # NUMBA_DISABLE_JIT returns the function itself
        with suppress(RuntimeError):  # numba found no writable cache directory
            dispatcher.enable_caching()
    return cast(Function, dispatcher)
