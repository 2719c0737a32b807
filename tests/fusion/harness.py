"""Runs a program with and without the optimizations between loops, and counts what the device really did."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

TOYC = Path(os.environ.get("TOYC", Path(__file__).resolve().parents[2] / "build/bin/toyc")).resolve()

# Neither proc launches anything. The digest depends on every bit of every element, and on its place.
PRELUDE = """
use Time;
proc fill(ref A, seed: int) {
  var state = seed * 7919 + 1;
  for a in A {
    state = (state * 1103515245 + 12345) % 2147483648;
    a = (state / 65536 % 64): A.eltType;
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
    launches: int
    waits: int
    report: str


def run(source, *flags):
    with tempfile.TemporaryDirectory() as folder:

        def command(*words, **environment):
            return subprocess.run(
                words,
                cwd=folder,
                env=os.environ | environment,
                capture_output=True,
                text=True,
                timeout=300,
                check=False,
            )

        Path(folder, "case.toy").write_text(PRELUDE + source)
        built = command(TOYC, "--report-gpu", *flags, "case.toy", "-o", "case")
        if built.returncode != 0:
            raise AssertionError(f"{built.stderr}\nin\n{source}")
        done = command("./case", TOY_PROFILE="1", TOY_DEVICE=os.environ.get("TOY_DEVICE", "emulated"))
    lines = done.stderr.splitlines()
    totals = next((line.replace("-", "0").split() for line in lines if line.startswith("total")), ["0"] * 3)
    errors = [line for line in lines if "error:" in line]
    return Outcome((done.returncode, done.stdout, errors), int(totals[1]), int(totals[-2]), built.stdout)
