"""Iterations that look things up: in sorted tables, among objects, in a short list of their own, in other planes."""

from section import NUMBERS, REALS, Section, Value, shifted


def searches(s: Section) -> None:
    """Each iteration searches sorted rows for a value of its own."""
    of = s.choice(["real", "real(32)", "int", "int(32)"])
    wanted = s.choice([f"(noise(i) % (3 * m)): {of}", "Wanted[i] * m / 7", f"(noise(i) % 2): {of}", f"i: {of}"])
    search = s.choice([
        "var low = 0, high = m - 1; while high - low > 1 { const middle = (low + high) / 2; "
        "if Keys[r, middle] > x then high = middle; else low = middle; }",
        "var low = 0; while low < m - 1 && Keys[r, low] < x do low = if Keys[r, low] * 2 < x then "
        "min(2 * low + 1, m - 1) else low + 1;"])
    rows = s.choice(["0..#kinds", "0..kind", "kind..kind"])
    intent, note = s.choice([("", ""), ("with (+ reduce total) ", "total += found;"),
                             ("with (max reduce total) ", "total reduce= found;")])
    with s.at_sizes(n=lambda: s.extent(s.choice([3000, 3000, 300000]), large=600000),
                    m=lambda: s.extent(300, 2), kinds=lambda: s.extent(4)):
        s.emit(f"const Keys = [(r, k) in {{0..#kinds, 0..#m}}] (3 * k + noise(r + k) % 3): {of};")
        s.array("Wanted", of, "0..#n")
        s.array("Table", "int", "0..#kinds", "0..#m")
        s.array("Y", "int", "0..#n")
        s.emit("var total = 0;",
               f"for 1..{s.hidden(s.choice([1, 3]))} do forall i in 0..#n {intent}{{ const x = {wanted}, "
               f"kind = noise(i + 5) % kinds; var found = 0; for r in {rows} {{ {search} "
               f"found += Table[r, low] + low; }} Y[i] += found; {note} }}")
        s.show("Y", "total")


def shared_objects(s: Section) -> None:
    """Every iteration goes through the same objects, of several classes."""
    of, other = s.choice(NUMBERS), s.choice(NUMBERS)
    base, left, right, deep = (s.name(stem) for stem in ("Base", "Left", "Right", "Deep"))

    def measure(*fields: Value) -> str:
        return f"proc measure(x: {of}): {of} do return {s.expression(of, [*fields, Value('x', of)])};"

    a, b, c, d = Value("a", of), Value("b", other), Value("c[1]", of), Value("d", "uint(8)")
    s.declare(f"class {base} {{ var a: {of}; var uses: int; {measure(a)} }}")
    s.declare(f"class {left}: {base} {{ var b: {other}; override {measure(b, a)} }}")
    s.declare(f"class {right}: {base} {{ var c: 3 * {of}; override {measure(c, a)} }}")
    s.declare(f"class {deep}: {left} {{ var d: uint(8); override {measure(d, b)} }}")
    own = f"a = (k % 7): {of}"
    made = [f"{base}({own})", f"{left}({own}, b = (k % 5): {other})",
            f"{right}({own}, c = (1: {of}, (k % 9): {of}, 2: {of}))",
            f"{deep}({own}, b = 3: {other}, d = (k % 11): uint(8))"]
    use = s.choice(["t += Things[k]!.measure(X[i]);"] * 2 + [
        "{ const thing = Things[k]!; if thing.a > 2 then t = max(t, thing.measure(X[i])); }",
        f"if const thing = Things[k].borrow(): {left}? then t += thing.b: {of};",
        "{ t += Things[k]!.measure(t) / 4; if t > 30 then break; }",
        "if Things[k] != nil then t += Things[k]!.a;"])
    has_gaps = s.fails or use.startswith("if")
    with s.at_sizes(n=lambda: s.extent(900, large=20000), m=lambda: s.extent(s.choice([9, 70, 1500]), 0)):
        s.emit(f"var Things: [0..#m] owned {base}?;",
               f"for k in 0..#m do select noise(k) % {4 + has_gaps} {{ "
               + " ".join(f"when {number} do Things[k] = new {text};" for number, text in enumerate(made)) + " }")
        for name in "XY":
            s.array(name, of, "0..#n")
        s.emit(f"for 1..{s.hidden(s.choice([1, 3]))} do forall i in 0..#n {{ var t: {of}; "
               f"for k in {s.choice(['0..#m'] * 4 + ['0..#m by -1', '1..<m'])} do {use} Y[i] += t; }}")
        s.show("Y")


def short_lists(s: Section) -> None:
    """Each iteration keeps the best few of a table's rows in order, or tallies them, and may add its row to a sum."""
    of, low, length = s.choice(NUMBERS), s.choice([0, 1]), s.choice([1, 3, 8, 16, 20])
    last = low + length - 1
    keep = s.choice([
        f"if t < Best[{last}] {{ var p = {last}; while p > {low} && Best[p - 1] > t {{ Best[p] = Best[p - 1]; "
        "Who[p] = Who[p - 1]; p -= 1; } Best[p] = t; Who[p] = c; }",
        f"var p = {low}; while p < {last} && Best[p] < t do p += 1; Best[p] = t; Who[p] += c;",
        f"Who[{low} + (c + i) % {length + s.fails}] += 1; Best[{low}] = min(Best[{low}], t);"])
    with s.at_sizes(n=lambda: s.extent(700, large=20000), m=lambda: s.extent(70, 0), w=lambda: s.extent(40)):
        s.array("P", of, "0..#n", "0..#w", exact=True)
        s.array("Q", of, "0..#m", "0..#w")
        s.array("Y", "int", "0..#n")
        s.emit(f"var Sums: [0..4, 0..#w] atomic {of if of in REALS else 'int'};",
               f"forall i in 0..#n {{ var Best: [{low}..{last}] real = 1e9, Who: [{low}..{last}] int; "
               "for c in 0..#m { var t = 0.0; for d in 0..#w do t += (P[i, d]: real - Q[c, d]: real) ** 2; "
               f"{keep} }} for p in {low}..{last} do Y[i] = Y[i] * 3 + Who[p] + Best[p]: int; "
               + s.choice(["", f"const own = Who[{low}] % 5; for d in 0..#w do "
                               f"Sums[own, d].add(P[i, d]: {of if of in REALS else 'int'});"]) + " }",
               "const Totals = Sums.read();")
        s.show("Y", "Totals")


def planes(s: Section) -> None:
    """A wide stencil in three dimensions, over two or three time levels."""
    of, reach, low = s.choice(NUMBERS), s.randint(1, 4), s.choice([0, 1, -4])

    def tap(axis: int) -> Value:
        moved = [shifted(index, s.randint(-reach, reach) * (own == axis)) for own, index in enumerate("ijk")]
        return Value(f"{s.choice('AAAW')}[{', '.join(moved)}]", of)

    taps = [Value(f"A[i - {reach}, j, k]", of), Value("A[i + 1, j, k]", of), *map(tap, s.choices(range(3), k=5))]
    value = f"({' + '.join(each.text for each in taps)}) / 9 + {s.expression(of, [Value('B[i, j, k]', of), *taps], 1)}"
    store = s.choice(["B[i, j, k] = min(%s, 99);"] * 3 + ["if (i + k) & 3 then B[i, j, k] = min(%s, 99);"]) % value
    with s.at_sizes(l=lambda: s.extent(30, large=140), m=lambda: s.extent(20, large=90),
                    n=lambda: s.extent(50, large=150)):
        for name in "ABW":
            s.array(name, of, *(f"{low - reach}..#({size} + {2 * reach})" for size in "lmn"))
        s.emit(f"for 1..{s.hidden(s.choice([1, 4]))} {{ forall (i, j, k) in {{{low}..#l, {low}..#m, {low}..#n}} do "
               f"{store} {s.choice(['A <=> B;', 'A <=> B;', ''])} }}")
        s.show("A", "B")


KINDS = [searches, shared_objects, short_lists, planes]
