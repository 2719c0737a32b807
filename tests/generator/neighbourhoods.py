"""Loops over a cell and its neighbours, matrices that are read both ways, and serial loops of many short steps."""

from section import REALS, Section, Value, shifted


def window(s: Section) -> None:
    """Ranges that are cut at the borders, wrapped positions, and tests for membership."""
    of = s.choice([*REALS, "int", "uint(8)"])
    wrap = s.choice(["mod(%s, %s)", "((%s) %% %s + %s) %% %s", "(%s + 3 * %s) %% %s"])

    def wrapped(position: str, size: str) -> str:
        return wrap % (position, *[size] * (wrap.count("%s") - 1))

    term = s.expression(of, [Value("A[a, b]", of), Value("A[i, j]", of)], 1)
    visit = s.choice([
        f"for a in max(i - r, 0)..min(i + r, m - 1) do for b in max(j - r, 0)..min(j + r, n - 1) do t += {term};",
        f"for a in max(i / 4 - 1, 0)..min(i / 4 + 1, m - 1) do "
        f"for b in j / 8 * 8..<min(j / 8 * 8 + 8, n) do t += {term};",
        f"for (a, b) in B.domain[i - r..i + r, j - 1..j + 1] do t += {term};",
        f"for b in (i + j) % 3..<min(n, 20) by {s.randint(2, 4)} {{ const a = i; t += {term}; }}",
        f"for d in -r..r {{ const a = {wrapped('i + d', 'm')}, b = {wrapped(shifted('j', -1), 'n')}; t += {term}; }}",
        f"const a = abs(A[i, j]: int * 77777777777 - i) % m, b = ((A[i, j]: int - 9) % n + n) % n; t = {term};",
        f"const a = i, c = (A[i, j]: int + j) % n, b = (c + 1) % n; t = {term} / 2 + A[a, c];",
        "for step in ((-1, 0), (1, 0), (0, -1), (0, 2)) do if B.domain.contains((i, j) + step) "
        f"{{ const (a, b) = (i, j) + step; t += {term}; }}",
        "for (c, d) in {-1..1, -1..1} { const a = i + c, b = j + d; "
        f"if (c == 0 && d == 0) || !B.domain.contains(a, b) then continue; t += {term}; }}",
        f"var w: [0..4] {of}; for k in 0..4 do w[k] = A[i, min(j + k, n - 1)]; "
        "for a in 0..3 do for b in a + 1..4 do if w[b] < w[a] then w[a] <=> w[b]; t = w[2];"])
    ending = s.choice(["B[i, j] = t;", "B[i, j] += t; C[i, j] = B[i, j] / 2; B[i, j] = C[i, j] + A[i, j];"])
    with s.at_sizes(m=lambda: s.extent(40, large=300), n=lambda: s.extent(90, large=700), r=lambda: s.randint(0, 3)):
        for name in "ABC":
            s.array(name, of, "0..#m", "0..#n")
        with s.block(f"for 1..{s.hidden(s.randint(1, 5))}"):
            s.emit(f"forall (i, j) in {{0..#m, 0..#n}} {{ var t: {of}; {visit} {ending} }}")
            if s.chance(0.6):
                s.emit("writeln();", f"A[1..<m, 0..<n / 2] = {s.choice('BBA')}[0..<m - 1, n - n / 2..<n];")
        s.show("B", "C")


def updates(s: Section) -> None:
    """Reads and stores of the same few elements in any order, in a serial loop or in none."""
    of = s.choice([*REALS, "int"])
    layout, is_serial = s.choice(["i, %s", "%s, i"]), s.chance(0.7)
    own = [f"{name}[{layout % 'j'}]" for name in "PQ"]
    earlier = [f"P[{layout % 'j - 1'}]", "S[i]"] if is_serial else [f"P[{layout % '0'}]"]
    places = [Value(text, of) for text in [*own, *own, *earlier, f"R[{layout % 'j'}]", "t"]]

    def statement() -> str:
        target = s.choice([*own, "t", *["S[i]"] * is_serial])
        value = f"{s.expression(of, s.sample(places, 3), 1)} / 4"
        plain = f"{target} {s.choice(['=', '+=', '-='])} {value};"
        return s.choice([plain, plain, f"if {s.choice(own)} > 5 then {plain}", f"{own[0]} <=> {own[1]};"])

    step = " ".join(statement() for _ in range(s.randint(2, 5)))
    with s.at_sizes(n=lambda: s.extent(140, large=600)):
        for name in "PQR":
            s.array(name, of, "0..n", "0..n")
        s.array("S", of, "0..n")
        nest = (f"i in 0..n {{ var t: {of}; for j in 1..n by {s.choice([1, 1, -1, 2])} {{ {step} }} S[i] += t; }}"
                if is_serial else f"(i, j) in {{1..n, 1..n}} {{ var t: {of}; {step} }}")
        s.emit(f"for 1..{s.hidden(s.randint(1, 5))} do forall {nest}")
        s.show("P", "Q", "S")


def uneven_rows(s: Section) -> None:
    """Nested loops over a checkerboard's colour or a triangle, with stores around them."""
    of = s.choice([*REALS, "int"])
    product = f"var t: {of}; for k in 0..#depth do t += A[k, i] * A[k, j];"
    diagonal = f"C[i, {s.choice(['i', 'i', 'n - 1'])}] = 1;"
    body = s.choice([
        "forall j in (i + step) % 2..<n by 2 do C[i, j] += C[i, if j > 0 then j - 1 else min(1, n - 1)] / 2;",
        f"C[i, i] = 2; forall j in i + 1..<n {{ {product} C[i, j] = t; C[j, i] += t; }}",
        f"forall j in i + {s.randint(0, 2)}..<n {{ {product} C[i, j] += t; }} {diagonal}",
        f"{diagonal} forall j in 0..<n {{ {product} C[i, j] += t; }}",
        "for k in 0..#depth { const most = max reduce C[i, ..]; if most > 60 + k then break; "
        "forall j in 0..<n do C[i, j] += min(A[k, j], most) - 9; }"])
    with s.at_sizes(n=lambda: s.extent(100, large=300), depth=lambda: s.extent(20, 0)):
        s.array("A", of, "0..#depth", "0..#n")
        s.array("C", of, "0..#n", "0..#n")
        s.emit(f"for step in 1..{s.hidden(s.randint(1, 4))} do forall i in 0..<n {{ {body} }}")
        s.show("C")


def both_ways(s: Section) -> None:
    """A reduction along each row of a matrix, beside one down each column. Only a large one is read once."""
    of = s.choice([*REALS, "int(32)"])
    across, down = (s.choice(["+", "max"]) for _ in range(2))
    rows = f"forall i in 0..#m do T[i] = (({across} reduce (A[i, ..] * X)): int % 3): {of};"
    result, weights = s.choice("YYX"), s.choice("TTU")
    columns = f"forall j in 0..#n do {result}[j] = (({down} reduce (A[.., j] * {weights})): int % 5): {of};"
    m, n = s.extent(60), s.extent(200)
    if s.is_large:
        n = s.randint(2048, 9000)
        m = (6_400_000 if of == "real" else 12_700_000) // n + s.randint(400, 500)
    with s.on_device():
        s.emit(f"const m = {s.hidden(m)}, n = {s.hidden(n)};",
               f"var A: [0..#m, 0..#n] {of}, X, Y: [0..#n] {of}, T, U: [0..#m] {of};")
        s.fill("A", of, 2)
        for name in "XTU":
            s.fill(name, of)
        s.emit('writeln("filled");', *s.choices([[rows, columns], [columns, rows]], [3, 1])[0])
        s.show("X", "Y", "T")


def short_steps(s: Section) -> None:
    """Steps of short loops, whose results the host tests, carries on and stores."""
    of = s.choice([*REALS, "int"])
    statements = [
        "carried = (carried + max reduce X[0..k]) / 2;",
        "const least = min reduce (X + Y); forall i in 0..n do Y[i] = (Y[i] - least) / 2 + X[n - i];",
        "Y[k] = X[k] - carried / 4;", "X[0..<k] = Y[0..<k];", "X[1..k] = X[0..k - 1];", "X <=> Y;",
        "forall i in k + 1..n do X[i] = (X[i] + Y[k] * G[k % 8, i % 8]) / 32;",
        "const (_, at) = maxloc reduce zip(Y, 0..n); count += at; if at != k then Y[at] <=> Y[k];",
        "forall (i, j) in G.domain with (+ reduce count) "
        "{ G[i, j] = (G[i, j] + carried) / 2; count += (G[i, j] > 9): int; }",
        "if count % 3 == 0 { count += + reduce (X > Y); continue; }", "if X[k] > Y[k] + 40 then break;",
        "for pass in 0..count % 3 do carried = min(carried, 9) + max reduce Y[pass..];",
        "var left = 2; while left > 0 { forall i in 0..n do X[i] = X[i] / 2 + 1; "
        "left -= 1 + (|| reduce (X > 20)): int; }",
        "forall i in 0..7 do for j in 0..7 do G[i, j] = max(G[i, j] / 2, Y[(i + j) % (n + 1)]);"]
    with s.at_sizes(n=lambda: s.extent(70, 2, 200)):
        s.array("X", of, "0..n")
        s.array("Y", of, "0..n")
        s.array("G", of, "0..7", "0..7")
        s.emit(f"var carried: {of}, count = 0, step = 0;")
        steps = s.choice(["for k in 1..n {", "for k in 1..n by -1 {",
                          "while step < n && carried < 1000 { step += 1; const k = step;"])
        s.emit(steps, *[f"  {{ {text} }}" for text in s.sample(statements, s.randint(2, 5))], "}")
        s.emit('writeln(carried, " ", count, " ", step);')
        s.show("X", "Y", "G")


CAN_FAIL = [window, updates, uneven_rows, short_steps]
KINDS = [*CAN_FAIL, both_ways]
