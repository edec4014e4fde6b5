"""Access to rpy2's embedded R through the R package's encoder and decoder."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
lazy from rpy2 import rinterface
lazy from rpy2.robjects import default_converter

from mirkinstat.errors import MirkinstatError

# An R object in the encoding of r_bridge/R/transport.R: [type, payload, attributes].
type Node = list[Any]
# Starting R changes this variable, after which a child Python can load another Python's library.
LIBRARY_PATH_VARIABLE = "LD_LIBRARY_PATH"


def package_path() -> Path:
    """Return the source directory of the R package, for ``R CMD INSTALL``."""
    package = Path(__file__).parents[2]
    installed = package / "r_bridge"
    return installed if installed.is_dir() else package.parent / "r_bridge"


@cache
def start_embedded_r() -> Any:
    """Start R once, and return rpy2's low-level interface."""
    library_path = os.environ.get(LIBRARY_PATH_VARIABLE)
    try:
        rinterface.initr()
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        raise MirkinstatError(
            "This call needs R 4.5 or later and rpy2. Install R, then mirkinstat's extra [r]: in "
            f"its source directory, pip install '.[r]'. ({error})"
        ) from error
    finally:
        os.environ.pop(LIBRARY_PATH_VARIABLE, None)
        os.environ.update({} if library_path is None else {LIBRARY_PATH_VARIABLE: library_path})
    return rinterface


@cache
def _load_transport() -> Any:
    """Return an R environment with the functions of transport.R."""
    base = start_embedded_r().baseenv
    functions = base["new.env"](parent=base)
    base["sys.source"](str(package_path() / "R" / "transport.R"), functions)
    return functions


def encode_r_object(r_object: Any) -> Node:
    """Return the node of an rpy2 object."""
    node: Node = _convert_from_sexp(_load_transport()["encode"](r_object))
    return node


def decode_node(node: Node) -> Any:
    """Return the object that `node` encodes, in the embedded R."""
    decoded = _load_transport()["decode"](_convert_to_sexp(node))
    return default_converter.rpy2py(decoded)


def _convert_from_sexp(part: Any) -> Any:
    r = start_embedded_r()
    if isinstance(part, r.ByteSexpVector):
        return bytearray(np.asarray(part).data)
    if isinstance(part, r.StrSexpVector):
        return part[0]
    items = [_convert_from_sexp(item) for item in part]
    return items if part.names is r.NULL else dict(zip(part.names, items, strict=True))


def _convert_to_sexp(part: Any) -> Any:
    r = start_embedded_r()
    if isinstance(part, bytearray):
        return r.ByteSexpVector.from_memoryview(memoryview(part)) if part else r.baseenv["raw"]()
    if isinstance(part, str):
        return r.StrSexpVector([part])
    if isinstance(part, dict):
        return r.baseenv["list"](**{name: _convert_to_sexp(item) for name, item in part.items()})
    return r.ListSexpVector([_convert_to_sexp(item) for item in part])
