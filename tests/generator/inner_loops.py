"""Loops whose inner loops are fed from registers and shared memory: contractions, tables, ragged rows and sweeps."""

from section import NUMBERS, REALS, Section, Value, pattern, shifted


def contraction(s: Section) -> None:
    """A sum over one to three indices, of operands of any rank and order, with windows, guards and epilogues."""
    of = s.choice(["real", "real", "real", "real", "real(32)", "real(32)", "int(32)", "int"])
    rows, columns = s.choice(["i", "i", "ia"]), s.choice(["j", "j", "jb"])
    batch, summed = s.choice(["", "", "", "c"]), s.choice(["k", "k", "k", "kp", "kpq"])
    free = s.sample(batch + rows + columns, len(batch + rows + columns)) if s.chance(0.2) else batch + rows + columns
    low = s.choice([0, 0, 1, -2])
    limits = {"i": (14, 110 // len(rows)), "j": (14, 110 // len(columns)), "k": (0, 70 // len(summed))}
    large = 500 if len(free) == 2 and len(summed) == 1 else 0

    def size(index: str) -> int:
        least, most = limits.get(index, (1, 4))
        return s.extent(most, least, large if index in "ij" else 0)

    def span(index: str) -> str:
        return f"{low}..#n{index}"

    def operand(name: str, own: str) -> str:
        subscripts = {index: (index, span(index)) for index in batch * s.chance(0.7) + own + summed}
        if s.chance(0.3):
            index, tap, stride = own[-1], summed[-1], s.choice([1, 1, 2])
            del subscripts[tap]
            first, last = (stride + 1) * low, f"{stride} * ({low} + n{index} - 1) + {low} + n{tap}"
            subscripts[index] = (f"{stride} * {index} + {tap}", f"{first}..{last}")
        elif s.chance(0.15):
            subscripts["k"] = (f"{2 * low} + nk - 1 - k", span("k"))
        order = s.sample(list(subscripts.values()), len(subscripts))
        element = s.choice([of] * 5 + ["uint(8)", "int(16)", "real(32)" if of in REALS else "int(32)"])
        s.array(name, element, *(bounds for _, bounds in order))
        return Value(f"{name}[{', '.join(position for position, _ in order)}]", element).cast(of)

    with s.at_sizes(**{f"n{index}": lambda index=index: size(index) for index in [*free, *summed]}):
        a, b = operand("A", rows), operand("B", columns)
        s.array("C", of, *map(span, free))
        s.array("Bias", of, span("j"))
        c = f"C[{', '.join(free)}]"
        bounds = [s.choice([span("k")] * 6 + [f"{low}..min(i, {low} + nk - 1)", f"j + 1..{low} + nk - 1",
                                              f"{low}..i - ni + nk", f"i..{low} + nk - 1",
                                              f"{span('k')} by -1"]), *map(span, summed[1:])]
        loops = "".join(f"for {index} in {each} do " for index, each in zip(summed, bounds, strict=True))
        if len(summed) > 1 and s.chance(0.3):
            loops = f"for {pattern(summed)} in {{{', '.join(map(span, summed))}}} do "
        update = s.choice([f"t += {a} * {b};"] * 9 + [
            f"t -= {a} * {b};", f"t = {b} * {a} + t;", f"t += {s.literal(of)} * {a} * {b};", f"t = min(t, {a} + {b});",
            f"t += ({a} - {b}) ** 2;", f"{{ t += {a} * {b}; u += {a}; }}", f"if k != i then t += {a} * {b};",
            f"{{ const x = {a} * {b}; t += x; }}", f"t += ({a} - Bias[j]) * {b};"])
        start = s.choice([f"0: {of}", f"0: {of}", c, "Bias[j]", f"{c} * {s.literal(of)}"])
        result = s.choice(["t", "t + u", s.expression(of, [Value("t", of), Value(c, of), Value("Bias[j]", of)])])
        later = [f"for k in {each} do t += {b} * {a};" for each in (f"i + 1..{low} + nk - 1", span("k"))]
        again = s.choice([""] * 5 + later)
        body = f"var t = {start}, u: {of}; {loops}{update} {again * (summed == 'k')} {c} = {result};"
        if s.chance(0.2):
            body = f"{c} *= {s.literal(of)}; {loops}{c} += {a} * {b};"
        guard = s.choice([""] * 8 + [f"if {test} then " for test in ("j <= i", "i + j > nj", "i != j", "Bias[j] > 1")]
                         + [f"if i == j then {c} = 1; else if i < j then ", f"if j > i + 3 then {c} += 2; else "])
        nest = f"forall {pattern(free)} in {{{', '.join(map(span, free))}}} do {guard}{{ {body} }}"
        if s.chance(0.25):
            outer = f"forall {pattern(free[:-1])} in {{{', '.join(map(span, free[:-1]))}}} do "
            last = f"for {free[-1]} in {span(free[-1])} do {guard}"
            sums = "".join(f"for {index} in {span(index)} do " for index in summed)
            nest = outer + s.choice([f"{last}{{ {body} }}", f"{sums}{last}{c} += {a} * {b};"])
        s.emit(f"for 1..{s.hidden(s.choice([1, 3]))} do {nest}")
        s.show("C")


def tables(s: Section) -> None:
    """Every iteration walks the same table, of numbers or of records, against a row of its own."""
    of, low = s.choice(NUMBERS), s.choice([0, 1])
    total = of if of in REALS else "int"
    entry = s.name("entry")
    s.declare(f"record {entry} {{ var tag: uint(8); var x, y: {of}; }}")
    with s.at_sizes(n=lambda: s.extent(700, large=20000), m=lambda: s.extent(s.choice([5, 70]), 0),
                    w=lambda: s.extent(s.choice([4, 16, 40]))):
        own, shared = s.choice(["i, d", "i, d", "d, i"]), s.choice(["c, d", "c, d", "d, c"])
        ranges = {"i": f"{low}..#n", "c": f"{low}..#m", "d": f"{low}..#w"}
        s.array("P", of, *(ranges[index] for index in own.split(", ")))
        s.array("Q", of, *(ranges[index] for index in shared.split(", ")))
        s.array("Weight", of, ranges["c"])
        s.array("Y", total, ranges["i"])
        s.array("Z", total, ranges["i"], ranges["c"])
        s.emit(f"const E = [c in {low}..#m] new {entry}((noise(c) % 3): uint(8), (c % 9): {of}, (noise(c) % 7): {of});")
        p, q = Value(f"P[{own}]", of), Value(f"Q[{shared}]", of)
        term = s.choice([f"({p.cast(total)} - {q.cast(total)}) ** 2", f"{p.cast(total)} * {q.cast(total)}",
                         s.expression(total, [q, p], 1)])
        fields = [Value("E[c].x", of), Value("Y[i]", total), Value("E[c].y", of), Value("Weight[c]", of)]
        measure = s.choice([f"var t: {total}; for d in {ranges['d']} do t += {term};"] * 5 + [
            f"var t: {total}; for d in {ranges['d']} {{ t += {term}; if t > 40 then break; }}",
            f"const t = {s.expression(total, fields)};",
            f"var t: {total}; if E[c].tag > 0 then t = {s.expression(total, fields)};"])
        use = s.choice([*["if t < best { best = t; found = c; }", f"best += t * {fields[3].cast(total)};"] * 2,
                        "Z[i, c] = t;", "{ best += t; Z[i, c] = best; }",
                        "{ if t > 30 then continue; found += c; }", "{ found += 1; if t < 2 then break; }"])
        rows = s.choice([ranges["c"]] * 8 + [f"{ranges['c']} by -1", f"{low}..#(i % (m + 1))"])
        s.emit(f"for 1..{s.hidden(s.choice([1, 3]))} do {s.loop()} i in {ranges['i']} do "
               f"{s.choice([''] * 7 + ['if i % 7 != 3 then '])}{{ var best = 99: {total}, found = 0; "
               f"for c in {rows} {{ {measure} {use} }} Y[i] = best / 3 + found: {total}; }}")
        s.show("Y", "Z")


def ragged_rows(s: Section) -> None:
    """Rows of a sparse matrix that follow each other, or that overlap, leave gaps or run backwards."""
    of, index, low = s.choice(NUMBERS), s.choice(["int", "int(32)"]), s.choice([0, 1])
    length = s.choice(["noise(i) % 3", "noise(i) % 40", "if i % 61 == 5 then 700 else noise(i) % 5", "7"])
    with s.at_sizes(n=lambda: s.extent(1500, large=30000)):
        s.emit(f"var Start: [{low}..{low} + n] {index} = {low}, Stop: [{low}..#n] {index};",
               f"for i in {low}..#n {{ Start[i + 1] = Start[i] + ({length}): {index}; Stop[i] = Start[i + 1]; }}",
               f"const entries = {low}..<Start[{low} + n]: int;",
               f"const Column = [e in entries] (noise(e) % n + {low}): {index};")
        if s.chance(0.3):
            s.emit(f"for i in {low}..#n by {s.choice([3, 50])} do "
                   f"Stop[i] = {s.choice(['Stop[i] - 2', f'Start[{low} + n]'])};")
        s.array("Weight", s.choice([of, of, "uint(8)"]), "entries")
        for name in "XY":
            s.array(name, of, f"{low}..#n")
        weight, gathered = f"Weight[e]: {of}", "X[Column[e]]"
        step = s.choice([f"t += {weight} * {gathered};"] * 3 + [
            f"t = min(t, {gathered} + {weight});", f"if Column[e] != i then t -= {weight} * {gathered};",
            f"t += {gathered} / ({weight} + 1);", f"t = t / 2 + {gathered} * X[i];",
            f"{{ t += {weight}; count += Column[e]; }}", f"{{ if Weight[e] > 2 then break; t += {gathered}; }}",
            f"t += {weight} * (e - Start[i]): {of};"])
        steps = s.choice(["Start[i]..<Start[i + 1]", "Start[i]..Start[i + 1] - 1", "Start[i]..<Stop[i]",
                          "Start[i] + 1..<Start[i + 1]", "Start[i]..<Stop[i] by -1"])
        rows = s.choice([f"{low}..#n"] * 4 + [f"{low}..#n by 2", f"{low} + 3..<n"])
        intent, note = s.choice([("", "")] * 3 + [("with (+ reduce total) ", " total += count + 1;")])
        s.emit("var total = 0;",
               f"for 1..{s.hidden(s.choice([1, 3]))} do forall i in {rows} {intent}do "
               f"{s.choice([''] * 7 + ['if X[i] > 1 then '])}{{ var t = Y[i], count = 0; for e in {steps} do {step} "
               f"Y[i] = t + (count % 5): {of};{note} }}")
        s.show("Y", "total")


def line_sweeps(s: Section) -> None:
    """A few long recurrences, whose loads may or may not be made ahead of their stores."""
    of, layout = s.choice(NUMBERS), s.choice(["i, %s", "%s, i"])

    def sweep() -> str:
        direction, (target, source) = s.choice([1, 1, -1, 2]), s.choice(["AB", "AB", "BA", "AA"])
        near = [Value(f"{name}[{layout % shifted('j', s.choice([0, 0, -1, 1, -3, 3]))}]", of)
                for name in (source, source, target)]
        value = s.expression(of, [s.choice(near[:2]), Value("carried", of), Value("W[j]", of), *near[:s.randint(1, 3)]])
        store = s.choice([f"{target}[{layout % 'j'}] {s.choice(['=', '=', '+='])} carried;"] * 4 +
                         [f"if carried > 1 then {target}[{layout % 'j'}] = carried;", "",
                          f"{target}[{layout % 'j'}] = carried; if j > i + 40 then break;"])
        last = s.choice(["n - 1"] * 4 + ["min(i, n - 1)"])
        return f"for j in 0..{last} by {direction} {{ carried = min({value}, 50: {of}) / 3 + carried / 2; {store} }}"

    with s.at_sizes(m=lambda: s.extent(140, large=600), n=lambda: s.extent(s.choice([20, 200]), 0)):
        for name in "AB":
            s.array(name, of, *(layout % "-3..n + 2").replace("i", "0..#m").split(", "))
        s.array("W", of, "0..#n")
        s.array("Y", of, "0..#m")
        s.emit(f"for 1..{s.hidden(s.choice([1, 3]))} do {s.loop()} i in 0..#m {{ var carried = Y[i]; "
               f"{' '.join(sweep() for _ in range(s.randint(1, 2)))} Y[i] = carried; }}")
        s.show("A", "B", "Y")


def local_arrays(s: Section) -> None:
    """Each iteration has arrays of its own, whose size is known at launch or depends on the iteration."""
    of, low = s.choice(NUMBERS), s.choice([0, 0, 1, -2])
    size = s.choice(["w"] * 5 + ["(w + m)", "(i % w + 1)"])
    span, last, helper = f"{low}..#{size}", f"{low} + {size} - 1", s.name("shift")
    s.declare(f"proc {helper}(ref V: []) {{ var Old: [V.domain] V.eltType = V; "
              "for k in V.domain do V[k] = Old[V.domain.high - (k - V.domain.low)] + 1; }")
    uses = [f"for k in {span} do V[k] += P[i, (k - {low}) % m];",
            f"for d in 0..#m do V[{low} + P[i, d]: int % ({size} + {int(s.fails)})] += 1;",
            f"for k in {low} + 1..{last} {{ var at = k; while at > {low} && V[at - 1] > V[at] "
            "{ V[at - 1] <=> V[at]; at -= 1; } }",
            f"for round in 1..<{size} do for k in {low}..{last} - round do V[k] = (V[k] + V[k + 1]) / 2;",
            f"{{ var M: [0..#m, {span}] {of}; for (d, k) in M.domain do M[d, k] += V[k] + P[i, d]; "
            f"V[{low}] = M[m - 1, {last}]; }}",
            f"for d in 0..1 {{ var U: [{span}] {of}; U[{last}] += V[{low}]; V += U; }}",
            f"if i % 3 == 0 then {helper}(V);", "V = V / 2 + (max reduce V) / 4;"]
    with s.at_sizes(n=lambda: s.extent(700, 0, 20000), m=lambda: s.extent(9), w=lambda: s.extent(s.choice([4, 40]))):
        s.array("P", of, "0..#n", "0..#m")
        s.array("Y", of, "0..#n")
        s.emit(f"for 1..{s.hidden(s.choice([1, 3]))} do {s.loop()} i in 0..#n {{ "
               f"var V: [{span}] {of}{s.choice(['', '', ' = Y[i]'])}; {' '.join(s.sample(uses, s.randint(1, 3)))} "
               "for v in V do Y[i] = Y[i] / 2 + v; }")
        s.show("Y")


KINDS = [contraction, tables, ragged_rows, line_sweeps, local_arrays]
