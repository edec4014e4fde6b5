"""A notice on standard error when numba compiles kernels."""

from contextlib import AbstractContextManager
from typing import Any

import click
lazy from numba.core import event


def notify_on_compile() -> AbstractContextManager[Any]:
    """Return a context that prints a notice at the first compilation. Cache hits print none."""

    class CompileListener(event.Listener):
        has_notified = False

        def on_start(self, _: Any) -> None:
            if not self.has_notified:
                self.has_notified = True
                click.echo("Compiling for this machine. Later runs will skip this wait.", err=True)

        def on_end(self, _: Any) -> None:
            """Do nothing. `Listener` requires this method."""

    context: AbstractContextManager[Any] = event.install_listener(
        "numba:compile", CompileListener()
    )
    return context
