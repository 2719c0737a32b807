#!/usr/bin/env python3
"""Runs each benchmark at a small and at an odd size beside plain CUDA, and prints a Markdown table."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from compare import HERE, NVCC, SINGLE_PRECISION, output_of, parse

VECTOR = ("n=100000", "n=10000019")
SIZES = {
    **dict.fromkeys(["dot", "histogram", "members", "options", "pipeline", "prefix"], VECTOR),
    **dict.fromkeys(["procparam", "shapes", "transfer", "triad"], VECTOR),
    **dict.fromkeys(["particles", "scratch"], ("n=10000", "n=1000003")),
    **dict.fromkeys(["heat", "rowsum", "transpose"], ("n=256", "n=5003")),
    "cg": ("w=64", "w=777"),
    "jacobi": ("n=32", "n=333"),
    "matmul": ("n=128", "n=1501"),
    "nbody": ("n=1024", "n=20011"),
}


def speedup(folder: str, name: str, size: str, reps: int) -> float | None:
    """Returns None if either version fails or their checksums differ."""
    flags = [f"--{size}", f"--reps={reps}"]
    cuda, toy = (parse(output_of([f"{folder}/{name}-{kind}", *flags], 20)) for kind in ("cuda", "toy"))
    tolerance = 1e-5 if name in SINGLE_PRECISION else 1e-9
    if not cuda or not toy or not abs(toy.checksum - cuda.checksum) <= tolerance * abs(cuda.checksum):
        return None
    return cuda.seconds / toy.seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(SIZES))
    parser.add_argument("--toyc", required=True)
    parser.add_argument("--reps", type=int, default=21)
    args = parser.parse_args()
    all_good = True
    with tempfile.TemporaryDirectory() as folder:
        builds = [[*NVCC, f"{HERE}/cuda/{name}.cu", "-o", f"{folder}/{name}-cuda"] for name in args.names]
        builds += [[args.toyc, f"{HERE}/toy/{name}.toy", "-o", f"{folder}/{name}-toy"] for name in args.names]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(output_of, builds))
        print("| benchmark | small | toy vs cuda | odd | toy vs cuda |\n|---|---|---|---|---|")
        for name in args.names:
            cells = [name]
            for size in SIZES[name]:
                ratio = speedup(folder, name, size, args.reps)
                all_good &= ratio is not None
                cells += [size, "WRONG" if ratio is None else f"{ratio:.2f}x"]
            print("| " + " | ".join(cells) + " |", flush=True)
    return 0 if all_good else 1


if __name__ == "__main__":
    sys.exit(main())
