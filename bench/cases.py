#!/usr/bin/env python3
"""Times the cases of cpu/ or libraries/ beside the same in C++ or CUDA, and prints a Markdown table."""

import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from harness import HERE, SUPPORT, Command, build_all, parser_for, print_header, print_row, run


class Suite(NamedTuple):
    #: Without a suffix. It prints a line for each case: the name, the seconds and any checksums.
    program: str
    suffix: str
    peers: dict[str, Command]
    flags: Command = ()
    #: A program that is timed as a whole, and prints numbers.
    printer: str | None = None


OPENMP = ("g++", "-O3", "-fopenmp")
CUDA = ("nvcc", "-O2", "-std=c++17", "-lcublas", "-lcusolver", "-lcusparse", "-lcufft")
SUITES = {
    "loops": Suite("cpu/loops", "cpp", {"g++": OPENMP, "g++ v3": (*OPENMP, "-march=x86-64-v3")}, printer="cpu/print"),
    "everyday": Suite("cpu/everyday", "cpp", {"g++": ("g++", "-O2", "-pthread")}),
    "libraries": Suite("libraries/numerics", "cu", {"cuda": CUDA}, flags=("--fast", "-M", str(SUPPORT))),
}
# Fused multiply-adds change which side of its boundary a few of Mandelbrot's points fall on.
TOLERANCE = 1e-4
RUN_SECONDS = 600

# The seconds, and then the checksums, of each case.
Results = dict[str, tuple[float, ...]]


def run_once(cases: Path, printer: Path | None = None) -> Results:
    succeeded, lines = run((str(cases),), RUN_SECONDS, cases.parent)
    if not succeeded:
        sys.exit(1)
    results = {name: tuple(map(float, numbers)) for name, *numbers in map(str.split, lines.splitlines())}
    if printer is None:
        return results
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        subprocess.run([printer], stdout=output, check=True)
        seconds = time.perf_counter() - start
        output.seek(0)
        results["writeln"] = (seconds, sum(map(float, output)))
    return results


def measure(toyc: str, suite: Suite, rounds: int) -> dict[str, Results]:
    """Each case's best time. The compilers take turns, so that a busy spell slows them alike."""
    builds = {kind: [(*compiler, f"{HERE / name}.{'toy' if kind == 'toy' else suite.suffix}")
                     for name in filter(None, (suite.program, suite.printer))]
              for kind, compiler in {"toy": (toyc, *suite.flags), **suite.peers}.items()}
    names = {command: Path(command[-1]).stem for commands in builds.values() for command in commands}
    best: dict[str, Results] = {kind: {} for kind in builds}
    with tempfile.TemporaryDirectory() as folder:
        executables = build_all(names, Path(folder))
        if len(executables) < len(names):
            sys.exit(1)
        for _ in range(rounds):
            for kind, commands in builds.items():
                for case, result in run_once(*(executables[command] for command in commands)).items():
                    best[kind][case] = min(result, best[kind].get(case, result))
    return best


def speedup(own: tuple[float, ...], peer: tuple[float, ...]) -> str:
    agrees = all(math.isclose(a, b, rel_tol=TOLERANCE) for a, b in zip(own[1:], peer[1:], strict=True))
    return f"{peer[0] / own[0]:.2f}x" if agrees else "WRONG"


def report(best: dict[str, Results]) -> bool:
    """Returns whether every checksum agrees."""
    peers = list(best)[1:]
    print_header("case", *(f"{kind} ms" for kind in best), *(f"toy vs {peer}" for peer in peers))
    all_agree = True
    for case, own in best["toy"].items():
        times = [f"{results[case][0] * 1e3:.3f}" if case in results else "-" for results in best.values()]
        ratios = [speedup(own, best[peer][case]) if case in best[peer] else "-" for peer in peers]
        all_agree &= "WRONG" not in ratios
        print_row(case, *times, *ratios)
    return all_agree


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--suite", choices=SUITES, default="loops", help="(default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each program (default: %(default)s)")
    args = parser.parse_args()
    return 0 if report(measure(args.toyc, SUITES[args.suite], args.rounds)) else 1


if __name__ == "__main__":
    sys.exit(main())
