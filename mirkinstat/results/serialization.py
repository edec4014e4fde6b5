"""A result as versioned JSON, and back.

A value is a JSON scalar, a JSON array (a tuple), ``{"kind": ..., parts}`` as `value_codecs`
lists them, or ``{"record": class name, "fields": ...}``. A file can only choose among those
kinds and the classes in saved_names.toml.
"""

import json
import math
import pkgutil
import tomllib
import zlib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from mirkinstat import __version__
from mirkinstat.core.atomic_write import FilePath
from mirkinstat.errors import DataError
from mirkinstat.results.value_codecs import CODECS

FORMAT = "mirkinstat result"
VERSION = 1
JSON_SCALAR_TYPES = frozenset({type(None), bool, int, str})


class RecordType(NamedTuple):
    """A saved class: its "module:name", and the attribute that holds each saved field."""

    path: str
    attributes: dict[str, str]


def dumps(result: Any) -> str:
    """Return `result` as strict JSON, at full precision."""
    body = _dump_compact_json(_encode_value(result))
    header = {
        "format": FORMAT,
        "version": VERSION,
        "package": __version__,
        "crc32": _compute_checksum(body),
    }
    return f'{_dump_compact_json(header)[:-1]},"result":{body}}}\n'


def loads(text: str | bytes, source: str = "The text") -> Any:
    """Return the result that `dumps` encoded. `source` names `text` in error messages."""
    corrupt_message = (
        f"{source} is a saved result, but it is cut short or damaged. Save the result again."
    )
    wrong_format_message = (
        f"{source} is not a saved mirkinstat result. Give a file written by result.save()."
    )
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(
            corrupt_message if FORMAT in str(text[:80]) else wrong_format_message
        ) from error
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise DataError(wrong_format_message)
    if isinstance(version := record.get("version"), int) and version > VERSION:
        raise DataError(
            f"{source} has the newer format version {version}, and mirkinstat {__version__} "
            f"reads up to version {VERSION}. Upgrade mirkinstat."
        )
    try:
        body = record["result"]
        if (
            version == VERSION
            and "record" in body
            and record["crc32"] == _compute_checksum(_dump_compact_json(body))
        ):
            return _decode_value(body)
    except _UnknownRecordError as error:
        raise DataError(
            f"{source} holds a {error} that mirkinstat {__version__} does not know. "
            f"It was saved by version {record.get('package')}: load it with that or a newer one."
        ) from error
    except Exception as error:  # numpy and pandas raise many error types for invalid parts
        raise DataError(corrupt_message) from error
    raise DataError(corrupt_message)


def load(path: FilePath) -> Any:
    """Read a result that ``result.save(path)`` wrote.

    The file is data alone: nothing in it is imported or executed.

    Parameters
    ----------
    path
        The saved JSON file.
    """
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    return loads(content, str(path))


class _UnknownRecordError(LookupError):
    """saved_names.toml has no record with this name and these fields."""


def _dump_compact_json(encoded: Any) -> str:
    """Return `encoded` as strict JSON without whitespace."""
    return json.dumps(encoded, allow_nan=False, separators=(",", ":"))


def _compute_checksum(body: str) -> int:
    """Return the CRC-32 of `body` in UTF-8."""
    return zlib.crc32(body.encode())


def _encode_value(value: Any) -> Any:
    """Return the JSON-serializable form of `value`, or raise `DataError` for its type."""
    value_type: Any = type(value)
    if value_type in JSON_SCALAR_TYPES or isinstance(value, str):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, tuple):
        return (
            value
            if JSON_SCALAR_TYPES.issuperset(map(type, value))
            else [_encode_value(item) for item in value]
        )
    if saved_name := _get_saved_name(value_type):
        attributes = load_record_types()[saved_name].attributes
        fields = {field: _encode_value(getattr(value, name)) for field, name in attributes.items()}
        return {"record": saved_name, "fields": fields}
    if hasattr(value_type, "__dask_graph__"):  # the lazy labels or scores of a fit on Dask
        return _encode_value(value.compute())
    name = _find_codec_name(value_type)
    if name is None:
        raise DataError(
            f"Cannot save the value {value!r} of type {value_type.__name__}. "
            "Use text, numbers or dates as row labels and column names."
        )
    return {"kind": name} | {
        key: _encode_value(part) for key, part in CODECS[name].encode(value).items()
    }


def _decode_value(encoded: Any) -> Any:
    """Return the value that `_encode_value` encoded as `encoded`."""
    if isinstance(encoded, list):
        return tuple(
            encoded
            if JSON_SCALAR_TYPES.issuperset(map(type, encoded))
            else map(_decode_value, encoded)
        )
    if not isinstance(encoded, dict):
        return encoded
    if "record" in encoded:
        return _decode_record(encoded["record"], encoded["fields"])
    encode = {name: _decode_value(part) for name, part in encoded.items() if name != "kind"}
    return CODECS[encoded["kind"]].decode(**encode)


@cache
def _find_codec_name(value_type: type) -> str | None:
    """Return the name of the first codec for `value_type`, or None."""
    return next(
        (name for name, codec in CODECS.items() if issubclass(value_type, codec.value_type)), None
    )


@cache
def load_record_types() -> dict[str, RecordType]:
    """Return the table in saved_names.toml, by saved name."""
    table = tomllib.loads(Path(__file__).with_name("saved_names.toml").read_text("utf-8"))
    return {
        name: RecordType(
            entry["class"], {f.partition("=")[0]: f.rpartition("=")[2] for f in entry["fields"]}
        )
        for name, entry in table.items()
    }


@cache
def _get_saved_name(value_type: type) -> str | None:
    """Return the saved name of a class, or None if the class is not in the table."""
    path = f"{value_type.__module__}:{value_type.__qualname__}"
    return next((name for name, entry in load_record_types().items() if entry.path == path), None)


def _decode_record(name: str, fields: dict[str, Any]) -> Any:
    """Return the instance of the class that is saved as `name`."""
    entry = load_record_types().get(name)
    if entry is None or not fields.keys() <= entry.attributes.keys():
        raise _UnknownRecordError(repr(name))
    arguments = {entry.attributes[field]: _decode_value(value) for field, value in fields.items()}
    return pkgutil.resolve_name(entry.path)(**arguments)
