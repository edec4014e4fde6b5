"""Every benchmark, each in a process of its own. Run it on an idle machine."""

import argparse
import subprocess
import sys
from pathlib import Path

SPEED_BENCHMARKS = [
    "clustering",
    "from_r",
    "growth",
    "choosing_k",
    "components",
    "reading",
    "breadth",
    "corners",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, help="a directory of labelled/ and similarity/ CSV files")
data = parser.parse_args().data
commands = [
    *([name] for name in SPEED_BENCHMARKS),
    ["boxes"],
    ["similarity", *(["--data", data / "similarity"] if data else [])],
    ["quality", *([data / "labelled"] if data else [])],
    ["inference"],
]
for name, *arguments in commands:
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
