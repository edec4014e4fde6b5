"""Rebuild the worked analyses."""

import argparse
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import reports

NAMES = [module.name for module in pkgutil.iter_modules(reports.__path__) if module.name[0] != "_"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m reports", description=__doc__)
    parser.add_argument("out_dir", type=Path, help="the output directory")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES, help="these analyses")
    parser.add_argument("--quick", action="store_true", help="run the study on a small grid")
    arguments = parser.parse_args()
    output_directory = arguments.out_dir
    output_directory.mkdir(parents=True, exist_ok=True)
    for name in sorted(arguments.only, key=lambda name: name == "study"):  # the long one last
        print(f"\n# {name}\n", flush=True)
        if name == "study":
            options = ["--quick"] if arguments.quick else []
            subprocess.run(
                [sys.executable, "-m", "reports.study", output_directory, *options], check=True
            )
        else:
            import_module(f"reports.{name}").main(output_directory)


if __name__ == "__main__":
    main()
