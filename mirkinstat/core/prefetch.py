"""Software prefetch for kernels that read rows in non-sequential order.

Without it, `divisive` on 300,000 x 16 takes 10-13% more CPU time at k=10 and 8% more at k=64;
`kmeans` on 500,000 x 20 takes 2% more (median ratios of interleaved runs on two cores).

After changing this module, delete the callers' cache in __pycache__: numba does not track it.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import extending, void
from numba.core import cgutils

from mirkinstat.arrays import Floats
from mirkinstat.core.jit import kernel

CACHE_LINE_BYTES = 64


def _define_prefetch(typing_context: Any, address: Any) -> tuple[Any, Any]:
    """Return the signature and code generator of a numba intrinsic for `llvm.prefetch`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = cast(Any, cgutils).get_or_insert_function(
            builder.module, function_type, "llvm.prefetch"
        )
        read_access, max_locality, data_cache = flag(0), flag(3), flag(1)
        target = builder.inttoptr(arguments[0], pointer)
        builder.call(function, [target, read_access, max_locality, data_cache])

    return void(address), generate_code


# Prefetch the cache line at an address. This has no side effect and cannot fault.
_prefetch_line: Callable[[Any], None] = cast(Any, extending).intrinsic(_define_prefetch)


@kernel
def prefetch_row(values: Floats, row: int) -> None:
    """Prefetch every cache line of `values[row]`."""
    row_bytes = values.strides[0]
    start = np.int64(values.ctypes.data) + row_bytes * row
    for line in range(row_bytes // CACHE_LINE_BYTES + 1):
        _prefetch_line(start + CACHE_LINE_BYTES * line)
    _prefetch_line(start + row_bytes - values.itemsize)
