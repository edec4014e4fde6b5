"""R sessions that use this Python and none of the user's mirkinstat settings."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mirkinstat.r import package_path

TIMEOUT_SECONDS = 1200


def build_environment(directory, **variables):
    defaults = {"MIRKINSTAT_PYTHON": sys.executable, "R_USER_CONFIG_DIR": str(directory / "config")}
    return os.environ | defaults | variables


def run_command(command, directory, **variables):
    """Return the standard output of `command`, which must succeed."""
    process = subprocess.run(
        command,
        cwd=directory,
        env=build_environment(directory, **variables),
        text=True,
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


class RInstallation:
    """The R in `bin_directory`, with the package installed in `library`."""

    def __init__(self, bin_directory, library):
        self.bin_directory, self.library = bin_directory, library
        options = ["--no-docs", "--no-byte-compile", "--no-test-load", f"--library={library}"]
        run_command([bin_directory / "R", "CMD", "INSTALL", *options, package_path()], library)

    @classmethod
    def find_on_path(cls, library):
        if (rscript := shutil.which("Rscript")) is None:
            pytest.skip("Rscript is not installed")
        return cls(Path(rscript).parent, library)

    def run_script(self, code, directory, **variables):
        """Return the standard output of `code`, run with the package attached."""
        command = self._write_script(code, directory)
        return run_command(command, directory, R_LIBS=str(self.library), **variables)

    def start_script(self, code, directory, **variables):
        """Return an R process that runs `code` in a process group of its own."""
        return subprocess.Popen(
            self._write_script(code, directory),
            cwd=directory,
            env=build_environment(directory, R_LIBS=str(self.library), **variables),
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def _write_script(self, code, directory):
        """Return the command that runs the script."""
        (directory / "script.R").write_text(f"library(mirkinstat)\n{code}", "utf-8")
        return [self.bin_directory / "Rscript", "script.R"]
