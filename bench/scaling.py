#!/usr/bin/env python3
"""Compiles generated programs at two sizes, ten times apart, and prints how time and memory grow."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path


def many_procs(lines: int) -> str:
    procs = [f"proc f{i}(n: int) {{\n  var s = {i};\n  for j in 1..n do s = (s * 31 + j) % 1009;\n  return s; }}\n"
             for i in range(lines // 5)]
    calls = [f"total += f{i}(n);\n" for i in range(lines // 5)]
    return "config const n = 9;\nvar total = 0;\n" + "".join(procs + calls) + "writeln(total);\n"


def one_proc(lines: int) -> str:
    body = "".join(f"  const x{i + 1} = if x{i} % 3 == 0 then x{i} / 3 else x{i} + {i};\n" for i in range(lines))
    return f"config const x0 = 9;\nproc main() {{\n{body}  writeln(x{lines});\n}}\n"


def on_gpu(body: str) -> str:
    return f"config const n = 99;\non here.gpus[0] {{\n  var A, B: [0..n] int;\n{body}  writeln(+ reduce A);\n}}\n"


def kernels(count: int) -> str:
    pairs = ("AB", "BA")
    return on_gpu("".join(f"  foreach i in 1..n do {pairs[k % 2][0]}[i] += {pairs[k % 2][1]}[i - 1] % {k + 2} + 1;\n"
                          for k in range(count)))


def call_graph(count: int, body: Callable[[int], str], top: str) -> str:
    procs = "".join(f"proc f{i}(x: int): int do return {body(i)};\n" for i in range(1, count + 1))
    return "proc f0(x: int): int do return x;\n" + procs + on_gpu(f"  foreach i in 1..n do A[i] = {top};\n")


def deep(count: int) -> str:
    return call_graph(count, lambda i: f"f{i - 1}(x) % 1009 + {i}", f"f{count}(i)")


def wide(count: int) -> str:
    return call_graph(count, lambda i: f"x % {i + 1}", " + ".join(f"f{i}(i)" for i in range(count + 1)))


def diamonds(count: int) -> str:
    return call_graph(count, lambda i: f"if x % {i + 1} == 0 then f{i - 1}(x + 1) else f{i - 1}(x * 3)", f"f{count}(i)")


SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "lines in many procs": (many_procs, 2000),
    "lines in one proc": (one_proc, 500),
    "kernels": (kernels, 50),
    "procs in a chain": (deep, 100),
    "procs called by one kernel": (wide, 100),
    "procs in diamonds": (diamonds, 100),
}


def measure(toyc: str, text: str) -> tuple[float, float]:
    """The CPU seconds of all threads and child processes, and the peak MiB."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "program.toy")
        source.write_text(text)
        process = subprocess.Popen([toyc, source, "-o", source.with_suffix("")])
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit("toyc failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("toyc")
    toyc = parser.parse_args().toyc
    print("| Program | Sizes | CPU seconds | Peak MiB |\n|---|---|---|---|")
    for name, (generate, size) in SHAPES.items():
        small, large = measure(toyc, generate(size)), measure(toyc, generate(10 * size))
        print(f"| {name} | {size:,}; {10 * size:,} | {small[0]:.2f}; {large[0]:.2f} | {small[1]:.0f}; {large[1]:.0f} |",
              flush=True)


if __name__ == "__main__":
    main()
