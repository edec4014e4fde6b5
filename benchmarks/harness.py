"""Timing and printing, shared by the benchmarks."""

import sys
import time
from collections.abc import Callable, Sequence

TIME_BUDGET_SECONDS = 5.0  # no further repeat starts after this total


def measure_time[T](function: Callable[[], T], repeats: int = 3) -> tuple[float, T]:
    """Return the minimum time of up to `repeats` calls, and the last result. Warm up first."""
    durations = []
    while len(durations) < repeats and sum(durations) < TIME_BUDGET_SECONDS:
        start = time.perf_counter()
        result = function()
        durations.append(time.perf_counter() - start)
    return min(durations), result


def print_table(title: str, rows: Sequence[dict[str, object]]) -> None:
    """Print rows as a Markdown table."""

    def format_cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        return str(value)

    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[format_cell(row.get(column, "")) for column in columns] for row in rows]
    print(f"\n### {title}\n")
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), flush=True)


def run_benchmarks(**benchmarks: Callable[[], None]) -> None:
    """Run the benchmarks whose keywords are on the command line, or else all of them."""
    for name, benchmark in benchmarks.items():
        if name in sys.argv[1:] or len(sys.argv) == 1:
            benchmark()
