"""Results in R. `to_r` and `save_rds` need R and the extra ``[r]``, but no R package."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mirkinstat.core.atomic_write import FilePath, write_file
from mirkinstat.data.sources import r_embedded
from mirkinstat.data.sources.r_embedded import package_path
from mirkinstat.errors import DataError
from mirkinstat.r.results import build_s3_object
from mirkinstat.results.base import ITEXResult

__all__ = ["package_path", "save_rds", "to_r"]


def to_r(result: ITEXResult) -> Any:
    """Return `result` in rpy2's embedded R, as the S3 object of the ``itex_*`` functions."""
    if not isinstance(result, ITEXResult):
        raise DataError(f"result must be the result of a method; got {type(result).__name__}.")
    return r_embedded.decode_node(build_s3_object(result))


def save_rds(result: ITEXResult, path: FilePath) -> None:
    """Write the result for R's ``readRDS``."""
    with TemporaryDirectory() as directory:
        temporary_path = Path(directory) / "result.rds"
        r_object = to_r(result)
        r_embedded.start_embedded_r().baseenv["saveRDS"](r_object, str(temporary_path))
        write_file(path, temporary_path.read_bytes())
