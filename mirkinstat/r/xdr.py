"""Nodes in R's XDR serialization format, version 2, as `serialize` and `readRDS` use it.

A node consists of strings, raw vectors and lists with optional names. No other type is supported.
"""

import struct
from io import BufferedIOBase
from typing import Any

from mirkinstat.data.sources.r_embedded import Node

# The format's version, the writer's R version (4.2.0) and the minimum reader's (2.3.0).
HEADER = b"X\n" + struct.pack(">3i", 2, 0x040200, 0x020300)
SYMSXP, LISTSXP, CHARSXP, STRSXP, VECSXP, RAWSXP = 1, 2, 9, 16, 19, 24
NILVALUE_SXP, REFSXP = 254, 255
TYPE_MASK, HAS_ATTRIBUTES, HAS_TAG, IS_UTF8 = 0xFF, 1 << 9, 1 << 10, 1 << 15
MAX_SHORT_LENGTH = 2**31 - 1


def read_node(file: BufferedIOBase) -> Node:
    """Read one node. A named list becomes a dict, and a raw vector a bytearray."""
    if (header := file.read(len(HEADER)))[:6] != HEADER[:6]:
        raise ValueError(f"Expected R's XDR serialization format 2; got the header {header!r}.")
    node: Node = _read_item(file)
    return node


def write_node(node: Node, file: BufferedIOBase) -> None:
    """Write one node. A dict becomes a named list, and a bytearray a raw vector."""
    file.write(HEADER)
    _write_item(node, file)


def _read_integer(file: BufferedIOBase) -> int:
    return int.from_bytes(file.read(4), signed=True)


def _read_length(file: BufferedIOBase) -> int:
    """Return a vector's length. After -1, a 64-bit length follows."""
    length = _read_integer(file)
    return int.from_bytes(file.read(8)) if length == -1 else length


def _read_item(file: BufferedIOBase) -> Any:
    """Return the next item. A character vector gives its first string."""
    flags = _read_integer(file)
    item_type = flags & TYPE_MASK
    if item_type == CHARSXP:
        return file.read(_read_integer(file)).decode()
    if item_type == RAWSXP:
        buffer = bytearray(_read_length(file))
        if file.readinto(buffer) != len(buffer):
            raise EOFError(f"The file ends within a raw vector of {len(buffer):,} bytes.")
        return buffer
    if item_type not in (STRSXP, VECSXP):
        raise ValueError(f"A node cannot contain an object of SEXP type {item_type}.")
    items = [_read_item(file) for _ in range(_read_length(file))]
    if flags & HAS_ATTRIBUTES:
        return dict(zip(_read_names(file), items, strict=True))
    return items[0] if item_type == STRSXP else items


def _read_names(file: BufferedIOBase) -> list[str]:
    """Return the strings of an attribute pairlist whose only entry is `names`."""
    _read_integer(file)  # LISTSXP
    if _read_integer(file) & TYPE_MASK != REFSXP:  # the symbol's first occurrence has its text
        _read_item(file)
    _read_integer(file)  # STRSXP
    names = [_read_item(file) for _ in range(_read_length(file))]
    _read_integer(file)  # NILVALUE_SXP
    return names


def _pack_header(flags: int, length: int) -> bytes:
    if length > MAX_SHORT_LENGTH:
        return struct.pack(">iiq", flags, -1, length)
    return struct.pack(">ii", flags, length)


def _pack_string(text: str) -> bytes:
    encoded = text.encode()
    return _pack_header(CHARSXP | IS_UTF8, len(encoded)) + encoded


def _write_item(item: Any, file: BufferedIOBase) -> None:
    if isinstance(item, bytearray):
        file.write(_pack_header(RAWSXP, len(item)))
        file.write(item)
    elif isinstance(item, str):
        file.write(_pack_header(STRSXP, 1) + _pack_string(item))
    elif isinstance(item, dict) and item:
        file.write(_pack_header(VECSXP | HAS_ATTRIBUTES, len(item)))
        for value in item.values():
            _write_item(value, file)
        file.write(struct.pack(">ii", LISTSXP | HAS_TAG, SYMSXP) + _pack_string("names"))
        file.write(_pack_header(STRSXP, len(item)) + b"".join(map(_pack_string, item)))
        file.write(struct.pack(">i", NILVALUE_SXP))
    else:
        file.write(_pack_header(VECSXP, len(item)))
        for value in item:
            _write_item(value, file)
