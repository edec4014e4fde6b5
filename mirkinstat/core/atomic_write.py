"""Atomic file writes."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from secrets import token_hex

from mirkinstat.errors import MirkinstatError

FilePath = str | PathLike[str]


def write_file(path: FilePath, content: str | bytes | Iterable[bytes]) -> None:
    """Write `content` to a temporary file in the directory of `path`, then rename it to `path`.

    A failure leaves an existing file unchanged.
    """
    target = Path(path).expanduser().resolve()
    temporary_path = target.parent / f".{token_hex(8)}.part"
    try:
        payload = content.encode() if isinstance(content, str) else content
        with temporary_path.open("wb") as file:
            file.writelines([payload] if isinstance(payload, bytes) else payload)
        if target.is_file():
            temporary_path.chmod(target.stat().st_mode)
        elif target.exists():
            raise MirkinstatError(f"Cannot write {path}: it is not a regular file.")
        temporary_path.replace(target)
    except OSError as error:
        raise MirkinstatError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if temporary_path.exists():
            temporary_path.unlink()
