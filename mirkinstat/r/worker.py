"""The child process of an R session. r_bridge/R/worker.R is the other end of the protocol.

R writes the file ``request`` and then one byte to standard input. The worker answers with the file
``reply``. Standard output and standard error go to a log file, and carry no messages.
"""

import os
import shutil
import signal
import sys
import time
from contextlib import chdir
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, NoReturn

from mirkinstat.data.sources.r_embedded import Node
from mirkinstat.data.sources.r_objects import RObject, parse_node
from mirkinstat.errors import DataError
from mirkinstat.r.dispatch import handle_request
from mirkinstat.r.nodes import encode_list, encode_value, set_attributes
from mirkinstat.r.xdr import read_node, write_node

PARENT_POLL_SECONDS = 0.2


class Worker:
    """Serves the calls of one R process, through files in the private `directory`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._notifications: SimpleQueue[bytes] = SimpleQueue()

    def serve_calls(self) -> dict[str, RObject]:
        """Answer calls, and return the first other message: the outcome of a callback."""
        while True:
            message = self._receive_message()
            if message["type"].values[0] != "call":
                return message
            directory = message["working_directory"]
            # getwd() is NULL in R if the directory has been deleted.
            with chdir(directory.values[0] if directory.type == "character" else self.directory):
                reply = handle_request(message["name"], message["arguments"], message["result"])
            del message  # an idle worker must not retain the data
            self._send_message(reply)
            del reply

    def read_notifications(self, descriptor: int) -> NoReturn:
        """Queue each byte from the pipe `descriptor`, and exit when R closes it."""
        while notification := os.read(descriptor, 1):
            self._notifications.put(notification)
        self._exit_process()

    def monitor_parent(self, r_pid: int) -> NoReturn:
        """Exit when the process `r_pid` ends. R's other children can keep the pipe open."""
        try:
            while True:
                os.kill(r_pid, 0)
                time.sleep(PARENT_POLL_SECONDS)
        except OSError:
            self._exit_process()

    def _exit_process(self) -> NoReturn:
        """Exit from any thread, without waiting for a running kernel."""
        shutil.rmtree(self.directory, ignore_errors=True)
        os._exit(0)

    def _receive_message(self) -> dict[str, RObject]:
        """Return the fields of R's next message by name."""
        self._notifications.get()
        path = self.directory / "request"
        with path.open("rb") as file:
            message = parse_node(read_node(file), self._call_r_function)
        path.unlink()
        return dict(zip(message.get_attribute("names"), message.values, strict=True))

    def _send_message(self, node: Node) -> None:
        path = self.directory / "reply.part"
        with path.open("wb") as file:
            write_node(node, file)
        path.replace(self.directory / "reply")

    def _call_r_function(self, index: int, arguments: tuple[Any, ...]) -> RObject:
        """Return the value of R's callback number `index`, serving any calls that it makes."""
        encoded = set_attributes(encode_list(arguments), {})
        self._send_message(encode_value({"type": "callback", "index": index, "arguments": encoded}))
        response = self.serve_calls()
        if "value" not in response:
            raise DataError("The R function raised an error.")
        return response["value"]


def run_worker(directory: str, r_pid: int) -> None:
    """Serve the R process `r_pid` until it ends. The file ``pid`` signals readiness."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # R handles Ctrl-C by killing this process
    worker = Worker(Path(directory).resolve())
    # Library code that reads standard input must not consume the notifications.
    descriptor = os.dup(0)
    with Path(os.devnull).open("rb") as null_device:
        os.dup2(null_device.fileno(), 0)
    Thread(target=worker.read_notifications, args=[descriptor], daemon=True).start()
    if sys.platform != "win32":  # there, signal 0 is CTRL_C_EVENT
        Thread(target=worker.monitor_parent, args=[r_pid], daemon=True).start()
    os.chdir(worker.directory.parent)  # R's initial working directory may be deleted later
    path = worker.directory / "pid.part"
    path.write_text(f"{os.getpid()}\n")
    path.replace(worker.directory / "pid")
    worker.serve_calls()
