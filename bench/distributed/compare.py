#!/usr/bin/env python3
"""Times this folder's programs beside by_hand.c on this machine's cores, counts the stencil's messages, and
models its weak scaling from those counts."""

import argparse
import math
import os
import re
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from harness import Command, build_all, parser_for, print_header, print_row, run

HERE = Path(__file__).resolve().parent
#: For each rank, so that every run takes about as long.
STEPS = {"stencil": 10, "transpose": 1, "gradients": 4}
RUN_SECONDS = 60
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
    succeeded, printed = run(tuple(str(word) for word in command), RUN_SECONDS)
    if not succeeded:
        raise SystemExit(1)
    return printed


def figure(name: str, printed: str) -> float:
    found = re.search(rf"^{name} (\S+)", printed, re.MULTILINE)
    if found is None:
        raise SystemExit(f"no '{name}' in:\n{printed}")
    return float(found[1])


def grid_of(ranks: int) -> tuple[int, int]:
    columns = max(each for each in range(1, math.isqrt(ranks) + 1) if ranks % each == 0)
    return ranks // columns, columns


def compare_times(programs: dict[str, Path], launcher: list[str], arguments: argparse.Namespace) -> None:
    print_header("Program", "Ranks", "toyc, ms a step", "C", "Ratio")
    for name in STEPS:
        for ranks in arguments.ranks if re.search(arguments.only, name) else []:
            start, steps = [*launcher, "-n", ranks], STEPS[name] * ranks
            runs = [(output_of(*start, programs[name], f"--n={arguments.n}", f"--steps={steps}"),
                     output_of(*start, programs["by_hand"], name, arguments.n, steps)) for _ in range(arguments.runs)]
            if not all(math.isclose(figure("result", ours), figure("result", theirs), rel_tol=1e-8)
                       for ours, theirs in runs):
                raise SystemExit(f"{name} differs from C on {ranks} ranks: {runs}")
            own, by_hand = (statistics.median(figure("seconds", pair[side]) for pair in runs) for side in (0, 1))
            print_row(name, str(ranks), *(f"{each:.2f}" for each in (own / steps * 1e3, by_hand / steps * 1e3,
                                                                     own / by_hand)))


def count_traffic(stencil: Path, launcher: list[str], ranks: int, n: int) -> Traffic:
    steps, side = 10, n + 2
    printed = output_of(*launcher, "-n", ranks, stencil, f"--n={n}", f"--steps={steps - 1}", "--countsMessages")
    rows = [[int(word) for word in line.split()[1:]] for line in printed.splitlines() if line.startswith("node ")]
    messages, sent, fetches, held = zip(*rows, strict=True)
    cuts = sum(grid_of(ranks)) - 2
    return Traffic(sum(messages) / steps, sum(sent) / steps, sum(fetches) / steps, 2 * cuts * n * REAL_BYTES,
                   max(count / neighbours for count, neighbours in zip(messages, fetches, strict=True)),
                   max(held) / (2 * side * side * REAL_BYTES / ranks))


def print_traffic(traffic: dict[int, Traffic]) -> None:
    print()
    print_header("Ranks", "Messages a neighbour and step", "On the busiest rank", "Bytes / halo", "Most memory / share")
    for ranks, each in traffic.items():
        print_row(str(ranks), f"{each.messages / each.neighbours:.2f}", f"{each.most_messages_per_neighbour:.2f}",
                  f"{each.sent_bytes / each.halo_bytes:.3f}", f"{each.most_memory_per_share:.3f}")


def print_model(measured: Traffic, arguments: argparse.Namespace) -> None:
    """The order and its replies go down and up a binary tree. Packing precedes the interior, which hides the halo's
    journey, and the edges follow it."""
    latency, byte_seconds = arguments.latency_us * 1e-6, 1e-9 / arguments.gigabytes_per_second
    control_bytes = (measured.sent_bytes - measured.halo_bytes) / (measured.messages - measured.neighbours)
    interior, edge = arguments.interior_ms * 1e-3, arguments.edge_us * 1e-6
    print(f"\nA model, not a measurement: {arguments.side} x {arguments.side} points on each GPU.\n")
    print_header("GPUs", "Neighbours", "Tree levels", "ms a step", "Efficiency")
    for gpus in (1, 4, 16, 64, 256, 1024):
        neighbours = sum(min(count - 1, 2) for count in grid_of(gpus))
        levels = math.ceil(math.log2(gpus))
        halo = latency + neighbours * arguments.side * REAL_BYTES * byte_seconds
        step = 2 * levels * (latency + control_bytes * byte_seconds) + neighbours * edge + max(interior, halo)
        print_row(f"{gpus:,}", str(neighbours), str(levels), f"{step * 1e3:.2f}", f"{interior / step:.0%}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--mpicc", default="mpicc")
    parser.add_argument("--mpiexec", default="mpiexec", help="the launcher, with any options")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4, 8, 16], help="powers of 2, from 2")
    parser.add_argument("--n", type=int, default=4096)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", metavar="PATTERN", help="time only the programs whose names match")
    parser.add_argument("--times-only", action="store_true", help="neither count messages nor model")
    model = parser.add_argument_group("the model")
    model.add_argument("--side", type=int, default=16384, help="of a GPU's square")
    model.add_argument("--interior-ms", type=float, default=1.5, help="one GPU's sweep of it")
    model.add_argument("--edge-us", type=float, default=60, help="to pack, unpack and compute one edge")
    model.add_argument("--latency-us", type=float, default=10, help="of a message, with the runtime's work on it")
    model.add_argument("--gigabytes-per-second", type=float, default=12.5, help="of a node's link")
    arguments = parser.parse_args()
    launcher = arguments.mpiexec.split()
    # A rank has one thread, as in C.
    os.environ["CHPL_RT_NUM_THREADS_PER_LOCALE"] = "1"
    names: dict[Command, str] = {(arguments.toyc, str(HERE / f"{name}.toy")): name for name in STEPS}
    names[arguments.mpicc, "-O3", "-march=native", str(HERE / "by_hand.c")] = "by_hand"
    with tempfile.TemporaryDirectory() as folder:
        programs = {names[command]: path for command, path in build_all(names, Path(folder)).items()}
        if len(programs) < len(names):
            raise SystemExit(1)
        compare_times(programs, launcher, arguments)
        if arguments.times_only:
            return
        traffic = {ranks: count_traffic(programs["stencil"], launcher, ranks, arguments.n) for ranks in arguments.ranks}
    print_traffic(traffic)
    print_model(traffic[max(traffic)], arguments)


if __name__ == "__main__":
    main()
