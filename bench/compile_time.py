#!/usr/bin/env python3
"""Times toyc, and prints a Markdown table: on the benchmarks beside nvcc, or on generated programs."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from compare import SUITES, describe, sources
from generated import SHAPES, write_application
from harness import HERE, Command, parser_for, print_header, print_row


class Cost(NamedTuple):
    wall: float
    cpu: float  # user and system time of all threads and child processes
    mebibytes: float


def least_cost(command: Command, runs: int) -> Cost:
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"failed: {' '.join(command)}")
        costs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return Cost(*map(min, zip(*costs, strict=True)))


def beside_nvcc(toyc: str, names: list[str], runs: int, folder: Path) -> None:
    print_header("benchmark", "nvcc ms (CPU)", "toyc ms (CPU)", "toyc check ms (CPU)")
    rows = []
    for toy, cuda in [pair for suite in SUITES for pair in sources(HERE / suite)]:
        if names and toy.stem not in names:
            continue
        builds, output = describe(toy, cuda, toyc, False, []).builds, ("-o", str(folder / toy.stem))
        commands = {"nvcc": builds["cuda"] + output, "toyc": builds["toy"] + output,
                    "toyc check": (toyc, "check", *builds["toy"][1:])}
        rows.append({kind: least_cost(command, runs) for kind, command in commands.items()})
        print_row(toy.stem, *(f"{cost.wall * 1e3:.0f} ({cost.cpu * 1e3:.0f})" for cost in rows[-1].values()))
    print()
    for kind in ("toyc", "toyc check"):
        wall = [row["nvcc"].wall / row[kind].wall for row in rows]
        cpu = [row["nvcc"].cpu / row[kind].cpu for row in rows]
        print(
            f"{kind} vs nvcc: geometric mean {statistics.geometric_mean(wall):.1f}x, worst {min(wall):.1f}x; "
            f"in CPU time {statistics.geometric_mean(cpu):.1f}x"
        )


def growth(toyc: str, patterns: list[str], runs: int, folder: Path) -> None:
    def cost_of(text: str) -> Cost:
        (folder / "program.toy").write_text(text)
        return least_cost((toyc, str(folder / "program.toy"), "-o", str(folder / "program")), runs)

    print_header("program", "sizes", "wall s", "CPU s", "growth", "peak MiB")
    for name, (generate, size) in SHAPES.items():
        if re.search("|".join(patterns), name):
            small, large = (cost_of(generate(count)) for count in (size, 10 * size))
            print_row(name, f"{size:,}; {10 * size:,}", f"{small.wall:.2f}; {large.wall:.2f}",
                      f"{small.cpu:.2f}; {large.cpu:.2f}", f"{large.cpu / small.cpu:.0f}x",
                      f"{small.mebibytes:.0f}; {large.mebibytes:.0f}")


def application(toyc: str, lines: int, runs: int, folder: Path) -> None:
    source = str(write_application(lines, folder))
    print_header("command", "wall s", "CPU s", "peak MiB")
    output = ("-o", str(folder / "program"))
    for words, more in (((), output), (("-g",), output), (("check",), ())):
        cost = least_cost((toyc, *words, source, *more), runs)
        print_row(" ".join(("toyc", *words)), f"{cost.wall:.2f}", f"{cost.cpu:.2f}", f"{cost.mebibytes:.0f}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("names", nargs="*", help="only these programs; with --growth, those that match")
    parser.add_argument("--runs", type=int, default=3, help="the least of this many counts (default: %(default)s)")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--growth", action="store_true", help="programs that grow one way each, at two sizes")
    kind.add_argument("--application", type=int, metavar="LINES", help="one program of many modules")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.application:
            application(args.toyc, args.application, args.runs, Path(folder))
        else:
            (growth if args.growth else beside_nvcc)(args.toyc, args.names, args.runs, Path(folder))


if __name__ == "__main__":
    main()
