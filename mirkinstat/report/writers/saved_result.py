"""The writer of saved results. The JSON format is defined in `results.serialization`."""

from mirkinstat.core.atomic_write import FilePath
from mirkinstat.report.options import ReportOptions
from mirkinstat.report.writers.registry import Reportable


def write_saved_result(result: Reportable, path: FilePath, options: ReportOptions) -> None:
    """Write `result` to `path` as JSON. No report option applies."""
    result.save(path)
