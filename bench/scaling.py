#!/usr/bin/env python3
"""Compiles generated programs at two sizes, ten times apart, and prints how time and memory grow."""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

from scaling_programs import SHAPES


def measure(command: list[str], text: str) -> tuple[float, float]:
    """The CPU seconds of all threads and child processes, and the peak MiB."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "program.toy")
        source.write_text(text)
        process = subprocess.Popen([*command, source, "-o", source.with_suffix("")])
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit("toyc failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("toyc")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the programs whose names match")
    arguments, flags = parser.parse_known_args()
    print("| Program | Sizes | CPU seconds | Growth | Peak MiB |\n|---|---|---|---|---|")
    for name, (generate, size) in SHAPES.items():
        if not re.search(arguments.only, name):
            continue
        small, large = (measure([arguments.toyc, *flags], generate(count)) for count in (size, 10 * size))
        print(f"| {name} | {size:,}; {10 * size:,} | {small[0]:.2f}; {large[0]:.2f} | {large[0] / small[0]:.0f}x "
              f"| {small[1]:.0f}; {large[1]:.0f} |", flush=True)


if __name__ == "__main__":
    main()
