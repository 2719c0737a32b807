#!/usr/bin/env python3
"""Times this folder's programs beside by_hand.c on this machine's cores, counts the stencil's messages, and
models its weak scaling from those counts."""

import argparse
import math
import os
import re
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
STEPS = {"stencil": 100, "transpose": 10, "gradients": 40}
# A rank has one thread, as in C.
ENVIRONMENT = os.environ | {"CHPL_RT_NUM_THREADS_PER_LOCALE": "1"}
REAL_BYTES = 8


@dataclass
class Traffic:
    """Of one step, summed over the ranks."""

    messages: float
    sent_bytes: float
    neighbours: float
    halo_bytes: float
    most_messages_per_neighbour: float
    most_memory_per_share: float


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], env=ENVIRONMENT, check=True, text=True,
                          stdout=subprocess.PIPE, timeout=600).stdout


def figure(name: str, printed: str) -> float:
    found = re.search(rf"^{name} (\S+)", printed, re.MULTILINE)
    if found is None:
        raise SystemExit(f"no '{name}' in:\n{printed}")
    return float(found[1])


def grid_of(ranks: int) -> tuple[int, int]:
    columns = max(each for each in range(1, math.isqrt(ranks) + 1) if ranks % each == 0)
    return ranks // columns, columns


def compare_times(folder: Path, launcher: list[str], arguments: argparse.Namespace) -> None:
    print("| Program | Ranks | toyc s | C s | Ratio |\n|---|---|---|---|---|")
    for name, steps in STEPS.items():
        for ranks in arguments.ranks if re.search(arguments.only, name) else []:
            start = [*launcher, "-n", ranks]
            runs = [(output_of(*start, folder / name, f"--n={arguments.n}", f"--steps={steps}"),
                     output_of(*start, folder / "by_hand", name, arguments.n, steps)) for _ in range(arguments.runs)]
            if not all(math.isclose(figure("result", ours), figure("result", theirs), rel_tol=1e-8)
                       for ours, theirs in runs):
                raise SystemExit(f"{name} differs from C on {ranks} ranks: {runs}")
            own, by_hand = (statistics.median(figure("seconds", run[side]) for run in runs) for side in (0, 1))
            print(f"| {name} | {ranks} | {own:.3f} | {by_hand:.3f} | {own / by_hand:.2f} |", flush=True)


def count_traffic(folder: Path, launcher: list[str], ranks: int, n: int) -> Traffic:
    steps, side = 20, n + 2
    printed = output_of(*launcher, "-n", ranks, folder / "stencil", f"--n={n}", f"--steps={steps}", "--countsMessages")
    rows = [[int(word) for word in line.split()[1:]] for line in printed.splitlines() if line.startswith("node ")]
    messages, sent, fetches, held = zip(*rows, strict=True)
    cuts = sum(grid_of(ranks)) - 2
    return Traffic(sum(messages) / steps, sum(sent) / steps, sum(fetches) / steps, 2 * cuts * n * REAL_BYTES,
                   max(count / neighbours for count, neighbours in zip(messages, fetches, strict=True)),
                   max(held) / (2 * side * side * REAL_BYTES / ranks))


def print_traffic(traffic: dict[int, Traffic]) -> None:
    print("\n| Ranks | Messages a neighbour and step | On the busiest rank | Bytes / halo | Most memory / share |")
    print("|---|---|---|---|---|")
    for ranks, each in traffic.items():
        print(f"| {ranks} | {each.messages / each.neighbours:.2f} | {each.most_messages_per_neighbour:.2f} "
              f"| {each.sent_bytes / each.halo_bytes:.3f} | {each.most_memory_per_share:.3f} |")


def print_model(measured: Traffic, arguments: argparse.Namespace) -> None:
    """The order and its replies go down and up a binary tree. Packing precedes the interior, which hides the halo's
    journey, and the edges follow it."""
    latency, byte_seconds = arguments.latency_us * 1e-6, 1e-9 / arguments.gigabytes_per_second
    control_bytes = (measured.sent_bytes - measured.halo_bytes) / (measured.messages - measured.neighbours)
    interior, edge = arguments.interior_ms * 1e-3, arguments.edge_us * 1e-6
    print(f"\nA model, not a measurement: {arguments.side} x {arguments.side} points on each GPU.\n")
    print("| GPUs | Neighbours | Tree levels | Step ms | Efficiency |\n|---|---|---|---|---|")
    for gpus in (1, 4, 16, 64, 256, 1024):
        neighbours = sum(min(count - 1, 2) for count in grid_of(gpus))
        levels = math.ceil(math.log2(gpus))
        halo = latency + neighbours * arguments.side * REAL_BYTES * byte_seconds
        step = 2 * levels * (latency + control_bytes * byte_seconds) + neighbours * edge + max(interior, halo)
        print(f"| {gpus:,} | {neighbours} | {levels} | {step * 1e3:.2f} | {interior / step:.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toyc", default="toyc")
    parser.add_argument("--mpicc", default="mpicc")
    parser.add_argument("--mpiexec", default="mpiexec", help="the launcher, with any options")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4, 8, 16], help="powers of 2, from 2")
    parser.add_argument("--n", type=int, default=4096)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", metavar="PATTERN", help="time only the programs whose names match")
    model = parser.add_argument_group("the model")
    model.add_argument("--side", type=int, default=16384, help="of a GPU's square")
    model.add_argument("--interior-ms", type=float, default=1.5, help="one GPU's sweep of it")
    model.add_argument("--edge-us", type=float, default=60, help="to pack, unpack and compute one edge")
    model.add_argument("--latency-us", type=float, default=10, help="of a message, with the runtime's work on it")
    model.add_argument("--gigabytes-per-second", type=float, default=12.5, help="of a node's link")
    arguments = parser.parse_args()
    launcher = arguments.mpiexec.split()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for program in STEPS:
            output_of(arguments.toyc, HERE / f"{program}.toy", "-o", folder / program)
        output_of(arguments.mpicc, "-O3", "-march=native", HERE / "by_hand.c", "-o", folder / "by_hand")
        compare_times(folder, launcher, arguments)
        traffic = {ranks: count_traffic(folder, launcher, ranks, arguments.n) for ranks in arguments.ranks}
    print_traffic(traffic)
    print_model(traffic[max(traffic)], arguments)


if __name__ == "__main__":
    main()
