"""Progress bars, disabled by default and enabled by the command line."""

from collections.abc import Iterable
from contextvars import ContextVar

lazy from tqdm import tqdm

show_progress = ContextVar("show_progress", default=False)


def track_progress[T](
    steps: Iterable[T], description: str, total: int | None = None
) -> Iterable[T]:
    """Wrap `steps` in a progress bar that appears on a terminal after a delay of one second."""
    if not show_progress.get():
        return steps
    progress_bar: Iterable[T] = tqdm(steps, description, total, delay=1, leave=False, disable=None)
    return progress_bar
