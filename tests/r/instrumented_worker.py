"""The worker, with additional functions that block, crash, print and inspect the process."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

lazy import numba

from mirkinstat.r import dispatch
from mirkinstat.r.worker import run_worker


def get_pid():
    return os.getpid()


def get_library_path():
    return os.environ.get("LD_LIBRARY_PATH")


def count_sockets():
    socket_count = 0
    for descriptor in range(256):
        with suppress(OSError):
            socket_count += stat.S_ISSOCK(os.fstat(descriptor).st_mode)
    return socket_count


def use_standard_streams():
    print("from print")
    os.write(1, b"from descriptor 1 \xff\0\n")
    os.write(2, b"from descriptor 2\n")
    return len(sys.stdin.read())


def exit_abruptly():
    print("last output", file=sys.stderr)
    os._exit(7)


def kill_process():
    os.kill(os.getpid(), 9)


def run_endless_kernel():
    @numba.njit("float64(float64)", nogil=True)
    def iterate_logistic_map(x):
        while x < 2:
            x = 3.9 * x * (1 - x)
        return x

    Path("pid.part").write_text(str(os.getpid()))
    Path("pid.part").replace("kernel.pid")
    return iterate_logistic_map(0.3)


if __name__ == "__main__":
    names = [name for name, value in globals().items() if type(value) is type(get_pid)]
    dispatch.FUNCTIONS.update({name: (__name__, name) for name in names})
    run_worker(sys.argv[-2], int(sys.argv[-1]))
