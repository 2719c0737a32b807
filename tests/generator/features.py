"""Sections for the rest of the language: ranges, records, classes, proc values, tasks, output and failures."""

from section import GPU, NUMBERS, Section, Value


def ranges(s: Section) -> None:
    def some_range() -> str:
        text = f"{s.hidden(s.randint(-40, 10))}{s.choice(['..', '..<'])}{s.hidden(s.randint(-15, 40))}"
        if s.chance(0.8):
            text += f" by {s.hidden(s.choice([-7, -2, -1, 2, 3, 5]))}"
            text += f" align {s.hidden(s.randint(-3, 3))}" * s.chance(0.4)
        return text

    with s.on_device():
        s.emit(f"const r = {some_range()}, q = {some_range()};",
               "var A: [-40..40] int, B: [r] int, C: [r, q] int, G: [-40..40, -40..40] int;")
        choices = ["foreach i in r do A[i] += i;", "forall (i, n) in zip(q, 1..) do A[i] += 100 * n;",
                   "forall (b, i) in zip(B, r) do b = i * i;", "forall (i, j) in C.domain do C[i, j] = 100 * i + j;",
                   "forall (i, j) in {r, q} do G[i, j] += i - 3 * j;", "A[r] = B + 1;", "G[r, q] += C;",
                   "G[3, q] = A[q];", "B += G[r, -2];", "forall (c, (i, j)) in zip(C, C.domain) do c += i * j;",
                   "writeln(+ reduce r, ' ', max reduce [i in q] i % 7);", "forall i in r do B[i] = A[i] - i;"]
        s.emit(*s.sample(choices, 5))
        s.show("A", "B", "C", "G")


def records(s: Section) -> None:
    cell, width = s.name("cell"), s.randint(1, 5)
    first, second, third = s.choices(NUMBERS, k=3)
    fields = [Value("a", first), Value("pair(0)", second), Value("pair(1)", second), Value(f"row[k % {width}]", third)]
    s.declare(f"record {cell} {{ var a: {first}; var flag: bool; var pair: 2 * {second}; "
              f"var row: [0..#{width}] {third}; proc ref mix(k: int) {{ flag = !flag; "
              + " ".join(f"{f.text} += {s.expression(f.type, [Value('k'), *fields])};" for f in s.sample(fields, 3))
              + f" }} proc total(k: int): int do return {s.expression('int', s.sample(fields, 4), 3)}; }}")
    s.emit(f"const n = {s.hidden(s.extent(700))};", f"var Cells: [0..#n] {cell}, one: {cell};", "one.mix(5);")
    choices = ["foreach i in 0..#n do Cells[i].mix(i);", "forall c in Cells do c.mix(3);", "Other = Cells;",
               "forall i in 0..#n { var c = Cells[n - 1 - i]; c.mix(i); Other[i] = c; }", "Cells[n / 2].mix(9);",
               "forall i in 0..#n do Out[i] += one.total(i) + Cells[i].total(i);", "one.mix(2);",
               "forall i in 0..#n with (in one) { one = Cells[i]; one.mix(1); Out[i] += one.total(2); }",
               "foreach i in 0..#n with (ref one) do if i == n / 3 then one.mix(i);", "Out += Cells.a: int;",
               "forall i in 0..#n do Cells[i] <=> Other[i];", "forall c in Cells { c.row += 1; c.pair += c.pair; }",
               f"forall i in 0..#n with (var t: [0..#{width}] int) {{ t = Cells[i].row: int; Out[i] += + reduce t; }}"]
    with s.on_device():
        s.emit(f"var Other: [0..#n] {cell}, Out: [0..#n] int;", *s.sample(choices, 6),
               "for i in 0..#n do Out[i] += Other[i].total(i) + Cells[i].total(1) + Cells[i].flag;")
        s.show("Out", "one.total(0)")


def declare_hierarchy(s: Section) -> tuple[str, str]:
    """Returns the root class, and a proc that makes an object of some class for any number."""
    root, make = s.name("Node"), s.name("make")
    fields = {root: [Value("weight")]}
    s.declare(f"class {root} {{ var weight: int; var next: unmanaged {root}?; "
              "proc value(k: int): int do return weight + k; proc change(k: int) { weight += k; } }")
    for _ in range(s.randint(1, 4)):
        name, parent, own = s.name("Node"), s.choice(list(fields)), Value(s.name("f"), s.choice(NUMBERS))
        fields[name] = [own, *fields[parent]]
        operands = [*fields[name], Value("k")]
        value = s.expression("int", [Value("super.value(k)")] * s.chance(0.4) + operands)
        methods = [f"override proc value(k: int): int do return {value};",
                   f"override proc change(k: int) {{ {own.text} += {s.expression(own.type, operands[::-1])}; }}"]
        s.declare(f"class {name}: {parent} {{ var {own.text}: {own.type} = {s.literal(own.type)}; "
                  f"{' '.join(s.sample(methods, s.randint(1, 2)))} }}")
    cases = " ".join(f"if noise(k) % {len(fields)} == {n} then return new unmanaged {name}(weight = k % 50);"
                     for n, name in enumerate(fields))
    s.declare(f"proc {make}(k: int): unmanaged {root} {{ {cases} return new unmanaged {root}(); }}")
    return root, make


def classes(s: Section) -> None:
    root, make = declare_hierarchy(s)
    s.emit(f"const n = {s.hidden(s.extent(3000, large=200000))};",
           f"var Nodes: [0..#n] unmanaged {root}?, Out: [0..#n] int;")
    for statement in (f"Nodes[i] = {make}(i);", "Nodes[i]!.next = Nodes[noise(i) % n];"):
        s.emit(s.choice(["for", f"on {GPU} do forall"]) + f" i in 0..#n do {statement}")
    choices = ["forall i in 0..#n do Out[i] += Nodes[i]!.value(i);", "foreach node in Nodes do node!.change(3);",
               "for 1..3 do forall i in 0..#n do Nodes[i]!.change(Out[i] % 9);", "Nodes[n / 2]!.change(7);",
               "forall i in 0..#n { var at = Nodes[i]!; for 1..i % 4 do at = at.next!; Out[i] += at.value(1); }",
               "forall i in 0..#n do Out[i] += chosen.value(i) + chosen.next!.weight;", "chosen = chosen.next!;",
               "foreach i in 0..#n do for k in 0..<min(n, 9) do Out[i] ^= Nodes[k]!.value(i);",
               f"forall i in 0..#n {{ const t = {make}(i + 1); t.change(i); Out[i] += t.value(2); delete t; }}",
               f"forall i in 0..#n {{ const t = new {root}(i); t.change(2); Out[i] += t.value(i); }}",
               "writeln(+ reduce [node in Nodes] node!.value(0));", "chosen.weight = Out[0];"]
    with s.on_device():
        s.emit("var chosen = Nodes[0]!;", *s.sample(choices, 5))
    s.emit("for i in 0..#n do Out[i] += Nodes[i]!.value(5);",
           s.choice(["for", f"on {GPU} do forall"]) + " node in Nodes do delete node;")
    s.show("Out")


def procs(s: Section) -> None:
    of = s.choice(["int", "int(32)", "real"])
    kind, x = f"proc(x: {of}): {of}", Value("x", of)
    names = [s.name("f") for _ in range(3)]
    bind, compose, apply, descend = (s.name(stem) for stem in ("bind", "compose", "apply", "descend"))
    for name in names:
        s.declare(f"proc {name}(x: {of}): {of} do return {s.expression(of, [x, Value('zero')])};")
    s.declare(f"proc {bind}(c: int) {{ return {kind} {{ return {s.expression(of, [Value('c'), x])}; }}; }}")
    s.declare(f"proc {compose}(f: {kind}, g: {kind}) {{ return {kind} {{ return f(g(x)); }}; }}")
    s.declare(f"proc {apply}(ref A: [] {of}, f: {kind}) {{ {s.loop()} a in A do a = f(a); }}")
    s.declare(f"proc {descend}(f: {kind}, x: {of}, depth: int): {of} "
              f"{{ if depth == 0 then return x; return f({descend}(f, x, depth - 1)) - x; }}")

    def some_proc() -> str:
        return s.choice([*names, f"{bind}({s.randint(1, 9)})", f"{compose}({s.choice(names)}, {bind}(zero))"])

    s.emit(f"const table = [{some_proc()}, {some_proc()}, {some_proc()}];", f"var f = {some_proc()};")
    choices = [f"{apply}(A, {some_proc()});", f"{apply}(A, f);", "f = table[zero + 1];",
               f"for g in table do {apply}(A, g);", "forall i in A.domain do A[i] = table[i % 3](A[i]);",
               f"forall i in A.domain do A[i] = {descend}(f, A[i], i % 6);",
               f"forall i in A.domain {{ const g = if i % 2 == 0 then f else {bind}(i); A[i] += g(A[i]); }}"]
    with s.on_device():
        s.emit(f"var A: [0..#{s.hidden(s.extent(2000, large=300000))}] {of};")
        s.fill("A", of)
        s.emit(*s.sample(choices, 4))
        s.show("A")


def tasks(s: Section) -> None:
    parts = s.randint(2, 4)
    position = s.choice(["part * n + i", f"i * {parts} + part"])
    place = s.choice([GPU, f"(if part % 2 == 0 then {GPU} else here)"])
    s.emit(f"const n = {s.hidden(s.extent(9000))};", f"var A, B: [0..#({parts} * n)] int, count: atomic int;")
    s.fill("B", "int")
    with s.block(f"coforall part in 0..<{parts} do on {place}"):
        s.emit("var Own: [0..#n] int = B[part * n..#n];")
        with s.block(f"for 1..{s.randint(1, 4)}"):
            value = s.expression("int", [Value("Own[i]"), Value("B[i]"), Value("i")])
            s.emit(f"forall i in 0..#n do A[{position}] += {value};",
                   s.choice(["Own += 1;", "count.add(+ reduce Own);", "forall x in Own do count.add(x);"]))
    s.emit(s.choice([f"cobegin {{ on {GPU} do A += 2; B *= 3; }}", f"sync {{ begin on {GPU} do B += A; }}"]))
    s.show("A", "B", "count.read()")


def output(s: Section) -> None:
    of = s.choice(NUMBERS)
    statement = s.choice(['writeln(i, ": ", A[i], " ", A[i] > 2);', "writeln((i, A[i]), ' ', i..i + 2);",
                          'writef("%5i|%.3dr|%s\\n", i, A[i]: real, "text");', 'for k in 0..i % 3 do write(k, " ");'])
    with s.on_device():
        s.emit(f"var A: [0..#{s.hidden(s.extent(1500))}] {of};")
        s.fill("A", of)
        s.emit(f"foreach i in A.domain do if noise(i) % 97 == 0 {{ {statement} }}", 'writeln("done");')


def failure(s: Section) -> None:
    """Exactly one iteration fails, so that every device must report the same one."""
    n = s.extent(3000, 2, 400000)
    fault = s.choice(["B[i] = A[i + 1];", "B[i] = A[i - 1];", "B[i] = A[if i == bad then n else i];",
                      "B[i] = A[i] / (i - bad);", 'if i == bad then halt("at ", i, " of ", n);', "assert(i != bad);"])
    with s.on_device():
        s.emit(f"const n = {s.hidden(n)}, bad = {s.hidden(s.randrange(n))};", "var A, B: [0..#n] int;")
        s.fill("A", "int")
        s.emit('writeln("before");', *["A += 1;"] * s.chance(0.5), f"{s.loop()} i in 0..#n do {fault}",
               *s.sample(["A = B + 1;", "B = 0;", "writeln(+ reduce B);"], s.randint(0, 2)), 'writeln("after");')
