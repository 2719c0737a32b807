#!/usr/bin/env python3
"""Times the cases of one suite, beside the same in C++ or CUDA if it has that, and prints a Markdown table."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from harness import HERE, SUPPORT, Command, Results, build_all, parser_for, report_cases, run


class Suite(NamedTuple):
    #: Without a suffix. It prints a line for each case: the name, the seconds and any checksums.
    program: str
    suffix: str
    peers: dict[str, Command]
    flags: Command = ()
    #: A program that is timed as a whole, and prints numbers.
    printer: str | None = None
    #: How many MiB of the GPU's memory are left free for toyc's program, if not all.
    free_memory: int | None = None


OPENMP = ("g++", "-O3", "-fopenmp")
NVCC = ("nvcc", "-O2", "-std=c++17", "--extended-lambda")
CROWD = (*NVCC, str(HERE / "streaming/crowd.cu"))
CUDA = (*NVCC, "-lcublas", "-lcusolver", "-lcusparse", "-lcufft")
SUITES = {
    "loops": Suite("cpu/loops", "cpp", {"g++": OPENMP, "g++ v3": (*OPENMP, "-march=x86-64-v3")}, printer="cpu/print"),
    "everyday": Suite("cpu/everyday", "cpp", {"g++": ("g++", "-O2", "-pthread")}),
    "libraries": Suite("libraries/numerics", "cu", {"cuda": CUDA}, flags=("--fast",)),
    "streaming": Suite("streaming/loops", "cu", {"bus": NVCC}, free_memory=1024),
    "cliffs": Suite("cliffs/cliffs", "", {}),
}
RUN_SECONDS = 600


def run_once(launcher: Command, cases: Path, printer: Path | None = None) -> Results:
    succeeded, lines = run((*launcher, str(cases)), RUN_SECONDS, cases.parent)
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
              for kind, compiler in {"toy": (toyc, "-M", str(SUPPORT), *suite.flags), **suite.peers}.items()}
    names = {command: Path(command[-1]).stem for commands in builds.values() for command in commands}
    if suite.free_memory:
        names[CROWD] = "crowd"
    best: dict[str, Results] = {kind: {} for kind in builds}
    with tempfile.TemporaryDirectory() as folder:
        executables = build_all(names, Path(folder))
        if len(executables) < len(names):
            sys.exit(1)
        for _ in range(rounds):
            for kind, commands in builds.items():
                crowd = (str(executables[CROWD]), str(suite.free_memory)) if suite.free_memory and kind == "toy" else ()
                for case, result in run_once(crowd, *(executables[command] for command in commands)).items():
                    best[kind][case] = min(result, best[kind].get(case, result))
    return best


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--suite", choices=SUITES, default="loops", help="(default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each program (default: %(default)s)")
    args = parser.parse_args()
    return 0 if report_cases(measure(args.toyc, SUITES[args.suite], args.rounds)) else 1


if __name__ == "__main__":
    sys.exit(main())
