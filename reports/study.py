"""Which rule for K recovers simulated clusters best? Run: python -m reports.study OUT_DIR"""

import argparse
from pathlib import Path
from typing import Any

from mirkinstat.core.progress import show_progress
from mirkinstat.study import run_study

QUICK_OPTIONS: dict[str, Any] = {
    "replicates": 2,
    "clusters": [6],
    "rows": 150,
    "max_k": 8,
    "starts": 5,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", type=Path, help="the output directory")
    parser.add_argument("--quick", action="store_true", help="a small grid, to check the code")
    arguments = parser.parse_args()
    output_directory = arguments.out_dir
    output_directory.mkdir(parents=True, exist_ok=True)
    checkpoint = output_directory / "study.checkpoint.json"

    show_progress.set(True)
    result = run_study(checkpoint=str(checkpoint), **QUICK_OPTIONS if arguments.quick else {})
    for suffix in ("json", "html", "tex"):
        result.write(output_directory / f"study.{suffix}")
    result.write(output_directory / "study_tables.md", sections=["overall"])
    checkpoint.unlink()
    print(result.summary())


if __name__ == "__main__":
    main()
