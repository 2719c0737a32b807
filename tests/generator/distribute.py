"""Spreads the arrays and loops of a generated program over nodes or their GPUs, and leaves its lines where they are."""

import random
import re

from section import GPU

#: Goes after the program. `kind` picks the distribution.
POSTLUDE = """\
use BlockDist, CyclicDist, BlockCycDist;
proc targets() { return for node in Locales do TARGET; }
proc spread(param kind, ranges: range(?)...) do return spread(kind, {(...ranges)});
proc spread(param kind, D: domain(?)) {
  var start: D.rank * D.idxType, size: D.rank * int;
  for param d in 0..<D.rank do size(d) = 37 + 5 * d;
  if kind == 0 then return D dmapped new cyclicDist(start, targets());
  else if kind == 1 then return D dmapped new blockCycDist(start, size, targets());
  else return D dmapped new blockDist(D, targets());
}
"""
ARRAY = re.compile(r"^( *var \w+: \[)([^][]+)(?=\] )")
RANGES = r"(?!zip)(?:(?! with | do )[^][{}])*?\.\.[^][{}]*?"
LOOP = re.compile(r"\b(forall (?:\w+|\([\w, ]+\)) in )(\{[^{}]*\}|" + RANGES + r")(?= with | do | \{)")
OPENS_PARALLEL = re.compile(r"\b(forall|foreach)\b.*\{$|^(proc|record|class|iter) (?!\w+\d+\(\) \{$).*\{$")


def distribute(text: str, seed: int, uses_gpus: bool) -> str:
    """What a parallel loop or a helper proc holds stays as it is, since a kernel cannot make a distribution."""
    chooser = random.Random(seed)

    def spread(found: re.Match[str]) -> str:
        return found[0] if chooser.random() < 0.2 else f"{found[1]}spread({chooser.randrange(6)}, {found[2]})"

    lines: list[str] = []
    opened: list[bool] = []
    for line in text.splitlines():
        is_outer = not any(opened) and not re.match(r"(proc|record|class|iter) ", line)
        first = re.search(r"\b(forall|foreach)\b", line)
        head, loop = (line[:first.start()], line[first.start():]) if first else (line, "")
        found = LOOP.match(loop)
        spread_loop = spread(found) + loop[found.end():] if found else loop
        lines.append(ARRAY.sub(spread, head) + spread_loop if is_outer else line)
        if line.strip().startswith("}"):
            opened.pop()
        if line.count("{") > line.strip().removeprefix("}").count("}"):
            opened.append(bool(OPENS_PARALLEL.search(line)))
    node = chooser.choice(["Locales[0]", "Locales[numLocales - 1]"])
    postlude = POSTLUDE.replace("TARGET", "node.gpus[0]" if uses_gpus and chooser.random() < 0.7 else "node")
    return "\n".join(lines).replace(GPU, node + ".gpus[0]" * uses_gpus) + "\n" + postlude
