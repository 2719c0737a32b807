"""Makes a valid, race-free program from a seed. `python3 program.py SEED` prints it."""

import random
import sys
from collections.abc import Callable

import features
import inner_loops
import lookups
import neighbourhoods
import outer_loops
import passes_over_data
import schedules
import solvers
from section import GPU, Section, failing
from statements import statements

KINDS: dict[Callable[[Section], None], int] = {
    statements: 10, schedules.stencil: 3, schedules.borders: 2, schedules.time_steps: 2, schedules.pipeline: 3,
    schedules.product: 2, schedules.rows_and_columns: 2, schedules.shared_inner_loop: 2, schedules.histogram: 1,
    schedules.nested_loops: 1, schedules.reductions: 1, features.ranges: 1, features.records: 1, features.classes: 2,
    features.procs: 1, features.tasks: 1, features.output: 1, solvers.flattened: 2, solvers.triangle: 1,
    solvers.sparse_rows: 2, solvers.nearest: 1, solvers.recurrence: 1, solvers.elimination: 1, solvers.rotation: 1,
    **dict.fromkeys([*inner_loops.KINDS, *lookups.KINDS, *neighbourhoods.KINDS, *outer_loops.KINDS,
                     *passes_over_data.KINDS], 2)}
#: These end the program.
FAILURES = [features.failure, solvers.failing_gather,
            *map(failing, [*inner_loops.KINDS, *lookups.KINDS, *neighbourhoods.CAN_FAIL, *outer_loops.KINDS,
                           *passes_over_data.CAN_FAIL])]

# A digest is computed serially, on the CPU, and takes in 60 bits of a real's fraction.
PRELUDE = """\
use CTypes, GPU, Sort;
config const zero = 0;
proc noise(k: int): int do return ((k * 2654435761) >> 7) & 0xfffff;
proc scatter(ref A: [], in seed: int, parts: real) {
  for a in A { a = (noise(seed * seed % 999983) % 23 / parts): A.eltType; seed += 1; }
}
proc digest(x: integral): int do return x: int;
proc digest(x: real): int { const y = x * 2.0 ** 30; return y: int + ((y - y: int) * 2.0 ** 30): int; }
proc digest(A: []): int { var h = 17; for a in A do h = h * 31 + digest(a); return h; }
"""


def generate(seed: int, sections: int = 4, kind: str | None = None) -> list[str]:
    """The text of each section, which needs only the prelude. `kind` lists the kinds to use, with commas."""
    chooser = random.Random(seed)
    kinds = chooser.choices(list(KINDS), list(KINDS.values()), k=sections)
    if kind is not None:
        known = {write.__name__: write for write in [*KINDS, *FAILURES]}
        kinds = [known[name] for name in chooser.choices(kind.split(","), k=sections)]
    elif chooser.random() < 0.1:
        kinds[-1] = chooser.choice(FAILURES)
    texts = []
    for number, write in enumerate(kinds):
        section = Section(f"{seed}/{number}")
        write(section)
        name = f"{write.__name__}{number}"
        texts.append("\n".join([*section.declarations, f"proc {name}() {{", *section.lines, "}", f"{name}();", ""]))
    return texts


def for_cpu(text: str) -> str:
    """The same program, on the same lines, with no GPU."""
    return text.replace(GPU, "Locales[0]")


if __name__ == "__main__":
    print(PRELUDE + "".join(generate(int(sys.argv[1]))), end="")
