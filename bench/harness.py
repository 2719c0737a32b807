"""What the benchmarks' commands share: running and building programs, and printing tables."""

import argparse
import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
SUPPORT = HERE / "support"
BUILD_SECONDS = 180
# Fused multiply-adds change which side of its boundary a few of Mandelbrot's points fall on.
TOLERANCE = 1e-4
Command = tuple[str, ...]
# The seconds, and then the checksums, of each case.
Results = dict[str, tuple[float, ...]]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--toyc", required=True, metavar="PATH", help="the compiler, from a Release build")
    return parser


def run(command: Command, limit: int, folder: Path | None = None) -> tuple[bool, str]:
    """Returns whether the command succeeded, and its output."""
    done = subprocess.run(["timeout", "-k", "5", str(limit), *command], cwd=folder, capture_output=True, text=True,
                          check=False)
    if done.returncode != 0:
        why = f"no end in {limit} s" if done.returncode == 124 else f"exit {done.returncode}"
        print(f"{why}: {' '.join(command)}\n{done.stderr[-3000:]}", file=sys.stderr, flush=True)
    return done.returncode == 0, done.stdout


def build_all(names: dict[Command, str], folder: Path) -> dict[Command, Path]:
    """Runs compilers on all cores, and returns the executable of each that succeeded."""
    paths = {command: folder / f"{number}-{name}" for number, (command, name) in enumerate(names.items())}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = {c: pool.submit(run, (*c, "-o", str(path)), BUILD_SECONDS) for c, path in paths.items()}
    return {command: path for command, path in paths.items() if jobs[command].result()[0]}


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*cells: str) -> None:
    """Begins a table in Markdown."""
    print_row(*cells)
    print("|---" * len(cells) + "|")


def speedup(own: tuple[float, ...], peer: tuple[float, ...]) -> str:
    agrees = all(math.isclose(a, b, rel_tol=TOLERANCE) for a, b in zip(own[1:], peer[1:], strict=True))
    return f"{peer[0] / own[0]:.2f}x" if agrees else "WRONG"


def report_cases(best: dict[str, Results]) -> bool:
    """Prints the cases of "toy", which comes first, beside its peers. Returns whether every checksum agrees."""
    peers = list(best)[1:]
    print_header("case", *(f"{kind} ms" for kind in best), *(f"toy vs {peer}" for peer in peers))
    all_agree = True
    for case, own in best["toy"].items():
        times = [f"{results[case][0] * 1e3:.4f}" if case in results else "-" for results in best.values()]
        ratios = [speedup(own, best[peer][case]) if case in best[peer] else "-" for peer in peers]
        all_agree &= "WRONG" not in ratios
        print_row(case, *times, *ratios)
    return all_agree
