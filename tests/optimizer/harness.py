"""Compiles and runs programs, and counts what each pass changed and what the device really did."""

import tempfile
import unittest
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import support

# Neither proc launches anything. With 7 `parts`, sums of reals show their order.
# The digest depends on every bit of every element, and on its place.
PRELUDE = """
use Sort, Time;
proc fill(ref A, seed: int, parts = 1.0) {
  var state = seed * 7919 + 1;
  for a in A {
    state = (state * 1103515245 + 12345) % 2147483648;
    a = (state / 65536 % 64 / parts): A.eltType;
  }
}
proc show(A) {
  var digest: uint;
  for a in A do digest = digest * 1000003 + (a: real).transmute(uint);
  writeln(digest);
}
"""


@dataclass
class Outcome:
    #: The exit status, standard output and any failure's message.
    behaviour: tuple[int, str, list[str]]
    #: By the name of the pass.
    changes: Counter[str]
    #: The schedule of each launch, in order. The rest are empty too if the program failed.
    schedules: list[str]
    #: The bytes of each copy.
    copies: list[int]
    waits: int

    @property
    def launches(self):
        return len(self.schedules)


def compile_in(folder, source, *flags):
    """Returns how many changes each pass made, and all that the compiler printed."""
    Path(folder, "case.toy").write_text(source)
    built = support.run(support.TOYC, "--time-passes", *flags, "case.toy", cwd=folder)
    if built.returncode != 0 or "warning:" in built.stderr:
        raise AssertionError(f"{built.stderr}\nin\n{source}")
    output = built.stdout + built.stderr
    return support.changes_in(output), output


def run(source, *flags):
    """Always launches the cost model's favourite, as timing would make the schedules vary."""
    with tempfile.TemporaryDirectory() as folder:
        changes, _ = compile_in(folder, PRELUDE + source, "--disable-pass=time-candidates", *flags)
        timeline = Path(folder, "timeline.json")
        done = support.run("./case", cwd=folder, env={"TOY_DEVICE": support.DEVICE, "TOY_PROFILE": timeline.name})
        events = support.events_in(timeline)
    errors = [line for line in done.stderr.splitlines() if "error:" in line]
    return Outcome((done.returncode, done.stdout, errors), changes, support.schedules_in(events),
                   [event["args"]["bytes"] for event in events if "bytes" in event["args"]],
                   sum(event["name"].startswith("wait for") for event in events))


class PassTest(unittest.TestCase):
    #: The tests are so small that one block would run most of their serial loops.
    OPTIONS = ("--disable-pass=resident-steps",)

    def compare(self, source, disabled="fusion"):
        optimized, plain = run(source, *self.OPTIONS), run(source, *self.OPTIONS, f"--disable-pass={disabled}")
        self.assertEqual(optimized.behaviour, plain.behaviour)
        return optimized, plain

    def fires(self, name, source, launches):
        """The pass brings the launches down to this many, and the program prints the same."""
        optimized, plain = self.compare(source, name)
        self.assertEqual(optimized.behaviour[0], 0, optimized.behaviour)
        self.assertGreater(optimized.changes[name], 0)
        self.assertEqual(optimized.launches, launches)
        self.assertGreater(plain.launches, launches)
        return optimized

    def declines(self, source, fails=False, disabled="fusion"):
        optimized, plain = self.compare(source, disabled)
        self.assertEqual(optimized.behaviour[0], int(fails), optimized.behaviour)
        self.assertEqual(optimized.launches, plain.launches)
        self.assertTrue(fails or optimized.launches > 0)
