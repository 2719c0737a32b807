"""Large programs for timing the compiler: an application, and others that grow in one direction each."""

import re
from collections.abc import Callable
from pathlib import Path

from harness import SUPPORT

Line = Callable[[int], str]


def each(count: int, line: Line) -> str:
    return "".join(line(i) + "\n" for i in range(1, count + 1))


def write_application(lines: int, folder: Path) -> Path:
    """Writes modules like support/Part.toy.in, with that many lines that are not blank, and returns the main file."""
    part = (SUPPORT / "Part.toy.in").read_text()
    count = -(-lines // len(part.replace("\n\n", "\n").splitlines()))
    for k in range(1, count + 1):
        (folder / f"Part{k}.toy").write_text(re.sub(r"(?<=[a-z])N\b", str(k), part.replace("numberN", str(k))))
    calls = each(count, lambda k: f"total += run{k}(n, counts);")
    (folder / "main.toy").write_text("use Map;\n" + each(count, lambda k: f"use Part{k};") + in_main(
        f"var total = 0.0, counts: map(string, int);\n{calls}writeln(total);\n"))
    return folder / "main.toy"


def in_main(body: str) -> str:
    return f"config const n = 99;\nproc main() {{\n{body}}}\n"


def at_top_level(body: str) -> str:
    return f"config const n = 99;\n{body}"


def on_gpu(body: str) -> str:
    return at_top_level(f"on here.gpus[0] {{\n  var A, B: [0..n] int;\n{body}  writeln(+ reduce A);\n}}\n")


def chain(count: int) -> str:
    """Declares x0 to x`count`, each from the one before."""
    return "const x0 = n;\n" + each(
        count, lambda i: f"const x{i} = if x{i - 1} % 3 == 0 then x{i - 1} / 3 else x{i - 1} + {i};")


def mixed(count: int) -> str:
    """The kinds of statement that scripts are made of, in turn."""
    kinds: list[Line] = [
        lambda i: f"var v{i} = total % 17 + {i};",
        lambda i: f"T[{i} % n] += v{i - 1};",
        lambda i: f"if total > {i} then total -= T[v{i - 2} % n] % 5; else total += 3;",
        lambda i: f"for j in 1..v{i - 3} % 4 do total += T[j] % 7;",
        lambda i: f'writeln("step {i}: ", total);',
    ]
    return "var total = 0;\nvar T: [0..n] int;\n" + each(count, lambda i: kinds[(i - 1) % len(kinds)](i))


def many_procs(lines: int) -> str:
    procs = each(lines // 5, lambda i: f"proc f{i}(n: int) {{\n  var s = {i};\n"
                 "  for j in 1..n do s = (s * 31 + j) % 1009;\n  return s; }")
    return procs + at_top_level(f"var total = 0;\n{each(lines // 5, lambda i: f'total += f{i}(n);')}writeln(total);\n")


def owners_and_exits(lines: int) -> str:
    """Every exit has all the strings before it to release."""
    return in_main(each(lines // 2, lambda i: f"const s{i} = (n + {i}): string;\nif s{i}.size > n then return;"))


def cases(count: int) -> str:
    whens = each(count, lambda i: f"when {i} do total += n % {i};")
    return in_main(f"var total = 0;\nfor k in 1..n do select k {{\n{whens}}}\nwriteln(total);\n")


def long_kernel(lines: int) -> str:
    body = each(lines, lambda i: f"s = (s * 31 + B[(s + {i}) % n]) % 1009;")
    return on_gpu(f"foreach i in 1..n {{\nvar s = i;\n{body}A[i] = s;\n}}\n")


def kernels(count: int) -> str:
    loops = each(count, lambda k: f"foreach i in 1..n do {'AB'[k % 2]}[i] += {'BA'[k % 2]}[i - 1] % {k + 1} + 1;")
    return on_gpu(loops)


def fusable_kernels(count: int) -> str:
    return on_gpu(each(count, lambda k: f"{'AB'[k % 2]} = {'BA'[k % 2]} % {k + 1} + 1;"))


def kernels_with_arrays(count: int) -> str:
    steps = each(count, lambda k: f"var C{k}: [0..n] int;\nforall i in 1..n do C{k}[i] = C{k - 1}[i - 1] + {k};")
    return on_gpu(f"var C0 = B;\n{steps}A = C{count};\n")


def arrays_in_one_kernel(count: int) -> str:
    arrays = each(count + 1, lambda k: f"var C{k}: [0..n] int;")
    updates = each(count, lambda k: f"C{k}[i] += C{k + 1}[i] + 1;")
    return on_gpu(f"{arrays}for 1..2 do foreach i in 1..n {{\n{updates}}}\nA = C1;\n")


def triangular_nest(depth: int) -> str:
    loops = each(depth, lambda k: f"for i{k} in i{k - 1} + 1..n do")
    product = " * ".join(f"B[i{k + 1}]" for k in range(depth))
    return on_gpu(f"forall i0 in 0..n do\n{loops}A[i0] += {product};\n")


def kernels_in_procs(count: int) -> str:
    procs = each(count, lambda k: f"proc k{k}(ref X, Y) do forall i in 1..n do X[i] += Y[i - 1] % {k + 1} + 1;")
    return procs + on_gpu(each(count, lambda k: f"k{k}({'A, B' if k % 2 else 'B, A'});"))


def call_graph(count: int, body: Line, top: str) -> str:
    procs = each(count, lambda i: f"proc f{i}(x: int): int do return {body(i)};")
    return "proc f0(x: int): int do return x;\n" + procs + on_gpu(f"foreach i in 1..n do A[i] = {top};\n")


def deep(count: int) -> str:
    return call_graph(count, lambda i: f"f{i - 1}(x) % 1009 + {i}", f"f{count}(i)")


def deep_with_globals(count: int) -> str:
    variables = each(count, lambda i: f"var g{i} = {i};")
    return variables + call_graph(count, lambda i: f"f{i - 1}(x) + g{i}", f"f{count}(i)")


def wide(count: int) -> str:
    return call_graph(count, lambda i: f"x % {i + 1}", " + ".join(f"f{i}(i)" for i in range(count + 1)))


def diamonds(count: int) -> str:
    return call_graph(count, lambda i: f"if x % {i + 1} == 0 then f{i - 1}(x + 1) else f{i - 1}(x * 3)", f"f{count}(i)")


def classes(count: int) -> str:
    declarations = each(count, lambda i: f"class C{i}: C{i // 2} {{ override proc v(x: int): int do return x + {i}; }}")
    objects = each(count, lambda i: f"O[{i}] = new C{i}();")
    return (f"class C0 {{ proc v(x: int): int do return x; }}\n{declarations}var O: [0..{count}] owned C0?;\n{objects}"
            + on_gpu("foreach i in 1..n do A[i] = O[i]!.v(i);\n"))


def records(count: int) -> str:
    declarations = each(count, lambda i: f"record R{i} {{ var a: int; var s: string; }}\n"
                        f"proc weigh(r: R{i}) do return r.a + r.s.size + {i};")
    uses = each(count, lambda i: f'total += weigh(new R{i}(n, "r"));')
    return declarations + in_main(f"var total = 0;\n{uses}writeln(total);\n")


#: Each program's generator, and its smaller size.
SHAPES: dict[str, tuple[Line, int]] = {
    "lines in many procs": (many_procs, 2000),
    "constants in one proc": (lambda count: in_main(chain(count) + f"writeln(x{count});\n"), 2000),
    "constants at top level": (lambda count: at_top_level(chain(count) + f"writeln(x{count});\n"), 2000),
    "mixed lines in one proc": (lambda count: in_main(mixed(count)), 2000),
    "mixed lines at top level": (lambda count: at_top_level(mixed(count)), 2000),
    "mixed lines in one loop": (lambda count: in_main(f"for 1..n {{\n{mixed(count)}}}\n"), 2000),
    "mixed lines in an on block": (lambda count: on_gpu(mixed(count)), 2000),
    "lines with strings and returns": (owners_and_exits, 2000),
    "cases of one select": (cases, 2000),
    "lines in one kernel": (long_kernel, 2000),
    "kernels": (kernels, 50),
    "kernels that fuse": (fusable_kernels, 50),
    "kernels with an array each": (kernels_with_arrays, 50),
    "kernels with a proc each": (kernels_in_procs, 50),
    "arrays in one kernel": (arrays_in_one_kernel, 20),
    "triangular loops in one nest": (triangular_nest, 1),
    "procs in a chain": (deep, 200),
    "procs in a chain, with a global each": (deep_with_globals, 200),
    "procs called by one kernel": (wide, 100),
    "procs in diamonds": (diamonds, 200),
    "classes in one hierarchy": (classes, 200),
    "records with an overload each": (records, 200),
}
