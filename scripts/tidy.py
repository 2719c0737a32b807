"""Runs clang-tidy on the sources of a build: scripts/tidy.py BUILD [FILE OR FOLDER...]

Most of clang-tidy's time goes to headers, so neighbours that have the same flags are joined into one text. Only a text
with no fault counts: a source that is blamed for one, perhaps just for its neighbours' names, is checked again alone.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from source_groups import ROOT, make_groups

INCLUDE = re.compile(r"^#include (\S+).*\n", re.MULTILINE)
JOINED_ONLY = ("-Wno-subobject-linkage", "-Wno-error=")


@dataclass
class Source:
    path: Path
    flags: tuple[str, ...]

    def __post_init__(self) -> None:
        text = self.path.read_text(encoding="utf-8")
        head, *rest = re.split(r"^(?=namespace |#if|#define)", text, maxsplit=1, flags=re.MULTILINE)
        self.includes = list(INCLUDE.finditer(head))
        self.body = INCLUDE.sub("", head) + "".join(rest)


def read_batches(build: Path, chosen: list[Path]) -> list[list[Source]]:
    alike = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        paths = [Path(entry["file"])]
        if paths[0].parent == build / "joined":
            paths = [ROOT / name.strip('"') for name in INCLUDE.findall(paths[0].read_text())]
        command = shlex.split(entry["command"])
        flags = tuple(flag for flag in command[1:command.index("-o")] if not flag.startswith(JOINED_ONLY))
        for path in paths:
            if not path.is_relative_to(build) and any(map(path.is_relative_to, chosen)):
                alike[flags, path.relative_to(ROOT).parts[0]].append(path)
    batches = [[Source(path, flags) for path in group]
               for (flags, _), paths in alike.items() for group in make_groups(paths)]
    return sorted(batches, key=len, reverse=True)


def tidy(path: Path, flags: Sequence[str]) -> str:
    """The complaints, if there are any."""
    done = subprocess.run(["clang-tidy-22", "--quiet", f"--config-file={ROOT}/.clang-tidy", path, "--", *flags],
                          capture_output=True, text=True, check=False)
    return done.stdout + done.stderr + f"{path} failed\n" if done.returncode != 0 else ""


def check(batch: list[Source]) -> str:
    if len(batch) <= 1:
        return "".join(tidy(source.path, source.flags) for source in batch)
    head, included = "", set[str]()
    for source in batch:
        head += "".join(line[0] for line in source.includes if line[1] not in included)
        included |= {line[1] for line in source.includes}
    parts = [head, *(source.body for source in batch)]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.write("".join(parts))
        joined.flush()
        complaints = tidy(Path(joined.name), [*batch[0].flags, "-ferror-limit=0"])
    if not complaints:
        return ""
    ends = list(accumulate(part.count("\n") for part in parts))
    lines = re.findall(rf"^{re.escape(joined.name)}:(\d+):\d+: error", complaints, re.MULTILINE)
    blamed = {bisect(ends, int(line) - 1) - 1 for line in lines} & set(range(len(batch))) or set(range(len(batch)))
    others = [source for number, source in enumerate(batch) if number not in blamed]
    return "".join(check([batch[number]]) for number in sorted(blamed)) + check(others)


def main() -> int:
    build, *chosen = (Path(argument).resolve() for argument in sys.argv[1:])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        complaints = "".join(pool.map(check, read_batches(build, chosen or [ROOT])))
    print(complaints, end="")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
