"""The package's errors and warnings."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class MirkinstatError(Exception):
    """Base class of the package's exceptions."""


class DataError(MirkinstatError, ValueError):
    """The input cannot be analysed as given. The message names the cause and the remedy."""


class DataWarning(UserWarning):
    """The input was accepted, but some values were interpreted differently, such as missing."""


def check_k(k: int | None, max_k: int, limit_description: str = "the limit") -> None:
    """Raise `DataError` if `k` exceeds `max_k`."""
    if k is not None and k > max_k:
        raise DataError(f"k must be between 1 and {max_k:,}, {limit_description}; got {k}.")


def join_truncated(names: Sequence[str], limit: int, total: int | None = None) -> str:
    """Join the first `limit` names, as in "a, b and 4 more".

    `total` is the full count, if `names` is already truncated.
    """
    omitted_count = (len(names) if total is None else total) - limit
    return ", ".join(names[:limit]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")


def make_unknown_name_error(kind: str, name: object, valid: Iterable[object]) -> DataError:
    """Return the error for an unknown column, option or value, with the closest valid name."""
    valid_names = [str(candidate) for candidate in valid]
    matches = get_close_matches(str(name), valid_names, n=1, cutoff=0.45)
    suggestion = f" Did you mean {matches[0]!r}?" if matches else ""
    choices = f" Choose from: {', '.join(valid_names)}." if 0 < len(valid_names) <= 15 else ""
    return DataError(f"There is no {kind} {name!r:.60}.{suggestion}{choices}")
