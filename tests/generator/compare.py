#!/usr/bin/env python3
"""Checks that generated programs print the same with every pass on a device as with none on the CPU."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from distribute import distribute
from program import PRELUDE, for_cpu, generate
from support import ON_THIS_MACHINE, TOYC, changes_in, events_in, in_parallel, run, schedules_in

SOURCE, TIMELINE = "generated.toy", "timeline.json"
TIME_LIMIT = 120


@dataclass
class Outcome:
    #: Empty if the two agree.
    fault: str = ""
    detail: str = ""
    #: How many changes each optimization made.
    fired: Counter[str] = field(default_factory=Counter)
    #: How often each schedule was launched, if the run was profiled.
    launched: Counter[str] = field(default_factory=Counter)


class Comparer:
    def __init__(self, toyc: Path, device: str, nodes: int = 1) -> None:
        self.nodes = nodes
        self.toyc = str(toyc.resolve())
        self.uses_gpu = device != "cpu"
        self.environment = ON_THIS_MACHINE | {"TOY_DEVICE": device if self.uses_gpu else "emulated"}

    def _run(self, folder: str, *command: str, checks_heap: bool = False, profiles: bool = False) -> tuple[int, str]:
        environment = self.environment | {"TOY_CHECK_HEAP": str(int(checks_heap))}
        if profiles:
            environment["TOY_PROFILE"] = TIMELINE
        try:
            done = run(*command, cwd=folder, env=environment, timeout=TIME_LIMIT)
        except subprocess.TimeoutExpired:
            return -1, "timed out"
        return done.returncode, done.stdout + done.stderr

    def _compile(self, folder: str, text: str, *flags: str) -> tuple[bool, str]:
        """A warning counts as a failure: it means a race, or a loop that is no kernel."""
        Path(folder, SOURCE).write_text(PRELUDE + text)
        status, output = self._run(folder, self.toyc, SOURCE, "-o", "program", *flags)
        return status == 0 and "warning:" not in output, output

    def _compare_distributed(self, folder: str, text: str, expected: tuple[int, str], *flags: str) -> Outcome:
        """Parts fail in any order, so only the status of a failure must agree."""
        _, output = self._compile(folder, distribute(text, len(text), self.uses_gpu), *flags)
        if "error:" in output:
            return Outcome("does not compile distributed", output)
        for nodes in (1, self.nodes):
            actual = self._run(folder, "./program", f"--numLocales={nodes}")
            if actual != expected and not actual[0] == expected[0] == 1:
                return Outcome(f"differs on {nodes} nodes", describe_difference(expected, actual))
        return Outcome()

    def compare(self, text: str, *flags: str) -> Outcome:
        with tempfile.TemporaryDirectory() as folder:
            compiled, output = self._compile(folder, for_cpu(text), "--disable-pass=all")
            if not compiled:
                return Outcome("does not compile for the CPU", output)
            # With several threads, the CPU reports whichever failure comes first.
            expected = self._run(folder, "env", "CHPL_RT_NUM_THREADS_PER_LOCALE=1", "./program", checks_heap=True)
            if expected[0] != 0 and not (expected[0] == 1 and "before\n" in expected[1]):
                return Outcome("fails on the CPU", expected[1])
            if self.nodes > 1:
                return self._compare_distributed(folder, text, expected, *flags)
            compiled, output = self._compile(folder, text if self.uses_gpu else for_cpu(text), "--time-passes", *flags)
            if not compiled:
                return Outcome("does not compile", output)
            fired = changes_in(output)
            # The check writes to what is freed, which could hide a fault in moving data; so only some have it.
            # Likewise the profile, which keeps launches from overlapping and from being replayed as graphs.
            actual = self._run(folder, "./program", checks_heap=len(text) % 4 == 0, profiles=len(text) % 3 > 0)
            launched = Counter(schedules_in(events_in(Path(folder, TIMELINE))))
        if actual == expected:
            return Outcome(fired=fired, launched=launched)
        return Outcome("differs", describe_difference(expected, actual), fired)


def describe_difference(expected: tuple[int, str], actual: tuple[int, str]) -> str:
    return f"expected, with status {expected[0]}:\n{expected[1]}\nactual, with status {actual[0]}:\n{actual[1]}"


def print_counts(heading: str, unit: str, counters: list[Counter[str]]) -> None:
    print(f"{heading:28} {'programs':>8} {unit:>8}")
    for name in dict.fromkeys(name for counter in counters for name in counter):
        counts = [counter[name] for counter in counters]
        print(f"{name:28} {sum(map(bool, counts)):8} {sum(counts):8}")


def flags_for(seed: int, text: str) -> list[str]:
    """Some programs are compiled without checks, unless they fail one, or with an odd block size."""
    return ["--fast"] * (seed % 5 == 0 and "proc fail" not in text) + ["--gpu-block-size=96"] * (seed % 13 == 0)


def removals(lines: list[str]) -> list[range]:
    """Each block and each simple line, last first, so that uses go before their declarations."""
    spans, openings = [], []
    for number, line in enumerate(lines):
        if line.endswith("{"):
            openings.append(number)
        else:
            spans.append(range(openings.pop() if line.strip() == "}" else number, number + 1))
    return spans[::-1]


def shrink(sections: list[str], is_faulty: Callable[[str], bool]) -> str:
    lines = next(filter(is_faulty, sections), "".join(sections)).splitlines()
    kept = set(range(len(lines)))

    def text_of(numbers: set[int]) -> str:
        return "".join(lines[number] + "\n" for number in sorted(numbers))

    for span in removals(lines):
        if span.start in kept and is_faulty(text_of(kept - set(span))):
            kept -= set(span)
    return text_of(kept)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toyc", type=Path, default=TOYC)
    parser.add_argument("--device", choices=["emulated", "cuda", "cpu"], default="emulated")
    parser.add_argument("--nodes", type=int, default=1, help="distribute each program, and run it on 1 and this many")
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many programs")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no program after this long")
    parser.add_argument("--sections", type=int, default=4, help="how many tests each program holds")
    parser.add_argument("--kind", help="use only these kinds of section, such as stencil,product")
    parser.add_argument("--jobs", type=int, help="by default, one on each core")
    parser.add_argument("--keep", type=Path, help="a folder for the programs that show a fault")
    parser.add_argument("--shrink", action="store_true", help="make those as short as possible")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    comparer = Comparer(arguments.toyc, arguments.device, arguments.nodes)
    deadline = time.monotonic() + arguments.seconds

    def check(seed: int) -> Outcome | None:
        if time.monotonic() > deadline:
            return None
        sections = generate(seed, arguments.sections, arguments.kind)
        text = "".join(sections)
        flags = flags_for(seed, text)
        outcome = comparer.compare(text, *flags)
        if outcome.fault:
            print(f"seed {' '.join([str(seed), *flags])} {outcome.fault}:\n{outcome.detail[:1500]}", flush=True)
            if arguments.shrink:
                text = shrink(sections, lambda shorter: comparer.compare(shorter, *flags).fault == outcome.fault)
            if arguments.keep:
                arguments.keep.mkdir(parents=True, exist_ok=True)
                (arguments.keep / f"seed{seed}.toy").write_text(PRELUDE + text)
        return outcome

    seeds = range(arguments.first, arguments.first + arguments.count)
    outcomes = list(filter(None, in_parallel(check, seeds, arguments.jobs)))
    print_counts("optimization", "changes", [outcome.fired for outcome in outcomes])
    print_counts("schedule", "launches", [outcome.launched for outcome in outcomes])
    faults = sum(bool(outcome.fault) for outcome in outcomes)
    print(f"{len(outcomes)} programs of {arguments.sections} sections, {arguments.device}: {faults} faulty")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
