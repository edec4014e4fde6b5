"""Kernels run when neither the installation nor the home directory is writable."""

import os
import subprocess
import sys

import pytest

KERNEL_MODULE = """
from mirkinstat.core.jit import kernel

@kernel
def add_one(x):
    return x + 1

print(add_one(41))
"""


@pytest.mark.parametrize("is_writable", [True, False])
def test_kernel_runs_with_or_without_cache_directory(tmp_path, is_writable):
    (tmp_path / "module.py").write_text(KERNEL_MODULE)
    # A regular file in place of a directory is unwritable even for root.
    (home := tmp_path / "home").touch()
    if not is_writable:
        (tmp_path / "__pycache__").touch()
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    environment.pop("NUMBA_CACHE_DIR", None)
    process = subprocess.run(
        [sys.executable, tmp_path / "module.py"], env=environment, capture_output=True, text=True
    )
    assert process.stdout == "42\n", process.stderr
    assert any(tmp_path.rglob("*.nbi")) == is_writable
