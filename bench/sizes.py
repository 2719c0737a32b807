#!/usr/bin/env python3
"""Runs each benchmark at about a quarter, twice and an odd multiple of its work, beside plain CUDA."""

import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from compare import SUITES, Benchmark, build, describe, measure, sources
from harness import HERE, Command, parser_for, print_header, print_row

MULTIPLES = (0.25, 2, 0.7371)
#: The size that each program takes from the command line, its default, and the power of it that its data grows by.
SIZES = {
    **dict.fromkeys(["dot", "prefix", "triad", "compact"], ("n", 1 << 27, 1)),
    **dict.fromkeys(["histogram", "members", "options", "pipeline", "transfer"], ("n", 1 << 26, 1)),
    **dict.fromkeys(["procparam", "shapes", "pic", "sort"], ("n", 1 << 24, 1)),
    **dict.fromkeys(["particles", "scratch", "montecarlo", "spmv", "xsbench"], ("n", 1 << 22, 1)),
    **dict.fromkeys(["gmm", "pagerank"], ("n", 1 << 21, 1)),
    **dict.fromkeys(["rowsum", "transpose"], ("n", 16384, 2)),
    **dict.fromkeys(["matmul", "hotspot", "srad", "mandelbrot", "nw"], ("n", 4096, 2)),
    **dict.fromkeys(["lbm", "attention", "raytrace"], ("n", 2048, 2)),
    **dict.fromkeys(["adi", "lu"], ("n", 2000, 2)),
    "atax": ("n", 16000, 1), "bfs": ("n", 1 << 23, 1), "cg": ("w", 1024, 2), "conv": ("n", 112, 2),
    "covariance": ("m", 2600, 2), "fdtd2d": ("n", 5200, 1), "floyd": ("n", 2800, 2), "gesummv": ("n", 14000, 2),
    "gramschmidt": ("n", 600, 1), "heat": ("n", 8192, 2), "jacobi": ("n", 256, 2), "kmeans": ("n", 1 << 20, 1),
    "knn": ("n", 1 << 17, 1), "md": ("side", 80, 3), "mriq": ("n", 1 << 19, 1), "mvt": ("n", 16000, 2),
    "nbody": ("n", 65536, 1), "pathfinder": ("n", 1000000, 1), "syrk": ("n", 2600, 2), "twomm": ("n", 1600, 2),
    "wave3d": ("n", 480, 3),
}
#: These take an exponent.
EXPONENTS = {"fft": ["bits=22", "bits=25", "bits=23"], "multigrid": ["levels=11", "levels=13", "levels=9"]}


def settings(name: str) -> list[str]:
    if name in EXPONENTS:
        return EXPONENTS[name]
    size, default, power = SIZES[name]
    quarter, twice, odd = (round(default * multiple ** (1 / power)) for multiple in MULTIPLES)
    return [f"{size}={value}" for value in (quarter, twice, odd | 1)]


def speedup(benchmark: Benchmark, setting: str, executables: dict[Command, Path]) -> float | None:
    """Returns None if either version fails or their checksums differ."""
    row = measure(replace(benchmark, flags=[f"--{setting}"]), executables)
    cuda, toy = row["cuda"], row["toy"]
    if not cuda or not toy or not toy.agrees(cuda, benchmark.tolerance):
        return None
    return statistics.median(cuda.times) / statistics.median(toy.times)


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("names", nargs="*", help="only these programs")
    args = parser.parse_args()
    pairs = [pair for suite in SUITES for pair in sources(HERE / suite) if not args.names or pair[0].stem in args.names]
    plan = [describe(toy, cuda, args.toyc, False, []) for toy, cuda in pairs]
    all_good = True
    with tempfile.TemporaryDirectory() as folder:
        executables = build(plan, Path(folder))
        print_header("benchmark", "quarter", "toy vs cuda", "twice", "toy vs cuda", "odd", "toy vs cuda")
        for benchmark in plan:
            cells = [benchmark.name]
            for setting in settings(benchmark.name):
                ratio = speedup(benchmark, setting, executables)
                all_good &= ratio is not None
                cells += [setting, "WRONG" if ratio is None else f"{ratio:.2f}x"]
            print_row(*cells)
    return 0 if all_good else 1


if __name__ == "__main__":
    sys.exit(main())
