"""The command-line interface. Expensive imports are deferred until a command needs them."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from mirkinstat.cli.group import root_command
from mirkinstat.core.progress import show_progress
from mirkinstat.errors import DataWarning, MirkinstatError

EXIT_FAILURE, EXIT_INTERRUPTED = 1, 130
TRACEBACK_VARIABLE = "MIRKINSTAT_TRACEBACK"


def main() -> NoReturn:
    """Run the command in `sys.argv` and exit the process."""
    # Garbage collection during imports and at exit would take about 10% of the run time.
    gc.set_threshold(200_000)
    sys.unraisablehook = _handle_unraisable
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    exit_code = run_command(sys.argv[1:])
    if exit_code == EXIT_INTERRUPTED:
        os._exit(exit_code)  # without waiting for busy threads
    gc.freeze()
    sys.exit(exit_code)


def run_command(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code. A failure prints one line to standard error."""
    progress_token = show_progress.set(True)
    try:
        with warnings.catch_warnings(action="default", category=DataWarning):
            warnings.showwarning = _show_warning
            return (
                root_command.main(arguments or ["--help"], "mirkinstat", standalone_mode=False) or 0
            )
    except click.Abort, KeyboardInterrupt:
        return _report_failure("Interrupted.", EXIT_INTERRUPTED)
    except click.ClickException as error:
        return _report_failure(error.format_message(), error.exit_code)
    except Exception as error:
        if os.environ.get(TRACEBACK_VARIABLE):
            raise
        return _report_failure(_format_error(error), EXIT_FAILURE)
    finally:
        show_progress.reset(progress_token)


def _format_error(error: Exception) -> str:
    """Return the user-facing message for `error`."""
    if isinstance(error, MirkinstatError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Analyse fewer rows or columns, or use --scheduler."
    return (
        f"Unexpected {type(error).__name__}: {error}. Set {TRACEBACK_VARIABLE}=1 for a traceback."
    )


def _report_failure(message: str, exit_code: int) -> int:
    """Print `message` on one line to standard error, and return `exit_code`."""
    click.echo(f"mirkinstat: {' '.join(message.split())}", err=True)
    return exit_code


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    """Print a warning to standard error without its source location."""
    click.echo(f"Warning: {message}", err=True)


def _handle_unraisable(event: Any) -> None:
    """Exit on a `KeyboardInterrupt` in a compiler callback, which Python would discard."""
    if isinstance(event.exc_value, KeyboardInterrupt):
        os._exit(_report_failure("Interrupted.", EXIT_INTERRUPTED))
    sys.__unraisablehook__(event)
