"""Runs of loops that could make fewer passes over memory, and the library's sorts and warp operations."""

from section import GPU, INTEGERS, NUMBERS, REALS, Section, Value, shifted


def through_scans(s: Section) -> None:
    """A producer, a scan and its consumers, which may read other positions or change what the producer read."""
    of, count, low = s.choice(NUMBERS), s.choice(["int", "int(32)"]), s.choice([0, 1, -4])
    test = s.choice(["A[i] > 2", "A[i] > 99", f"i == {low} || A[i] != A[i - 1]", "A[i] < B[i]"])
    flags = s.choice([f"const Keep = [i in D] ({test}): {count};", f"const Keep = (A > B): {count};",
                      f"var Keep: [D] {count}; forall i in D do if {test} then Keep[i] = 1;"])
    target = f"{low} + Place[i] - 1"
    consumers = [f"forall i in D do if Keep[i] == 1 then Out[{target}] = A[i];",
                 f"forall i in D do Out[if Keep[i] == 1 then {target} else D.high - (i - D.low - Place[i])] = A[i];",
                 f"forall i in D do if Keep[i] == 1 then A[{target}] = B[i];",
                 f"forall i in D do B[i] = (Place[i] - Keep[i]): {of};",
                 f"forall i in D do A[i] += (Place[max(i - 1, {low})] % 5): {of};",
                 f"forall i in D do B[i] += (Place[{low} + n - 1] % 5): {of};",
                 "if n > 0 then total += Place[D.high];", "total += + reduce (Place & 3);", "total += digest(Keep);",
                 f"Out[D] = {s.choice(['max', 'min'])} scan (A[D] + (Place % 9): {of});"]
    with s.at_sizes(n=lambda: s.extent(s.choice([40, 9000]), 0, 300000)):
        s.emit(f"const D = {{{low}..#n}};", "var total = 0;")
        for name in ("A", "B", "Out"):
            s.array(name, of, f"{low}..#n")
        with s.block(f"for 1..{s.hidden(s.choice([1, 2]))}"):
            s.emit(flags, "const Place = + scan Keep;", *s.sample(consumers, s.randint(1, 3)))
        s.show("A", "B", "Out", "total")


def several_outputs(s: Section) -> None:
    """One loop makes several arrays, which the next reads at its own and at neighbouring cells."""
    of, low = s.choice(NUMBERS), s.choice([0, 1])
    outputs = "PQR"[:s.randint(2, 3)]
    border = s.choice(["clamp", "clamp", "wrap", "table"])

    def near(array: str) -> Value:
        def moved(index: str, size: str) -> str:
            offset = s.choice([0, 0, -1, 1])
            at = shifted(index, offset)
            return index if offset == 0 else {
                "clamp": f"min(max({at}, {low}), {low} + {size} - 1)", "table": f"Near{size}[{at}]",
                "wrap": f"({at} - {low} + {size}) % {size} + {low}"}[border]

        return Value(f"{array}[{moved('i', 'm')}, {moved('j', 'n')}]", of)

    with s.at_sizes(m=lambda: s.extent(80, large=700), n=lambda: s.extent(150, large=700)):
        s.emit(f"const D = {{{low}..#m, {low}..#n}};",
               *(f"const Near{size} = [i in {low} - 1..{low} + {size}] min(max(i, {low}), {low} + {size} - 1);"
                 for size in "mn" * (border == "table")))
        for name in "AB":
            s.array(name, of, f"{low}..#m", f"{low}..#n")
        declaration, is_local = f"var {', '.join(outputs)}: [D] {of};", s.chance(0.5)
        s.emit(*[declaration] * (not is_local))
        with s.block(f"for 1..{s.hidden(s.randint(1, 5))}"):
            stores = " ".join(f"{s.choice([''] * 7 + ['if x > 1 then '])}{name}[i, j] = "
                              f"{s.expression(of, [Value('x', of), near('A')], 1)};" for name in outputs)
            target = s.choice("AAB")
            value = s.expression(of, [*map(near, outputs), near(outputs[0]), Value(f"{target}[i, j]", of)], 3)
            s.emit(*[declaration] * is_local, *["const top = max reduce A;"] * s.chance(0.3),
                   f"forall (i, j) in {s.choice(['D'] * 5 + ['D.expand(-1)'])} "
                   f"{{ const x = {s.expression(of, [near('A'), near('A')])}; {stores} }}",
                   f"forall (i, j) in D do {target}[i, j] = max(min({value} + {near(outputs[-1]).text}, 20), 0);")
        s.show("A", "B", *outputs[:0 if is_local else s.randint(0, 2)])


def rows_then_columns(s: Section) -> None:
    """Loops over a matrix's rows and over its columns, of which the second may need the first's results."""
    of, low = s.choice(["int", "int(32)", *REALS]), s.choice([0, 1])
    is_serial = s.chance(0.5)
    rows, columns = f"{low}..#m", f"{low}..#n"

    def product(target: str, outer: str, inner: str, term: str) -> str:
        if is_serial:
            body = s.choice([f"var t: {of}; for {inner} do t += {term}; {target} = t;",
                             f"for {inner} do {target} += {term};"])
        else:
            body = f"{target} {s.choice(['=', '+='])} (+ reduce [{inner}] {term}): {of};"
        return f"forall {outer} {{ {body} }}"

    with s.at_sizes(m=lambda: s.extent(300, 0, 1200), n=lambda: s.extent(s.choice([40, 600]), 0, 1200)):
        s.array("M", s.choice([of, of, "uint(8)"]), rows, columns, exact=not is_serial)
        for name, span in (("X", columns), ("Y", columns), ("U", rows), ("V", rows)):
            s.array(name, of, span, exact=not is_serial)
        # Parallel sums of real(32) stay exact only if the second does not take up the first's.
        source = s.choice("UUV") if is_serial or of != "real(32)" else "V"
        cell = f"M[i, j]: {of}"
        loops = [product("U[i]", f"i in {rows}", f"j in {columns}", f"{cell} * X[j]"),
                 product(s.choice(["Y[j]", "Y[j]", "X[j]"]) if source == "U" else "Y[j]", f"j in {columns}",
                         f"i in {rows}", f"{cell} * {source}[i]")]
        between = s.choice(["", "", "", "U += V;", f"if M.size > 0 then M[{low}, {low}] += 1;", "M += 1;"])
        first, second = loops if source == "U" else s.sample(loops, 2)
        s.emit(first, between, second)
        s.show("X", "Y", "U")


def rows_again(s: Section) -> None:
    """Loops that reduce each row of a matrix, and others that then go through the same rows."""
    of, low = s.choice(["int", "int(32)", *REALS]), s.choice([0, 1])
    rows, columns = f"{low}..#m", f"{low}..#n"
    own = s.choice(["i"] * 5 + [f"{2 * low} + m - 1 - i"])
    loops = [f"forall i in {rows} do U[i] = max reduce M[i, ..];",
             s.choice([f"forall i in {rows} do V[i] = (+ reduce [j in {columns}] abs(M[i, j] - U[{own}])): {of};",
                       f"forall i in {rows} do U[i] += V[i];"]),
             s.choice([f"forall (i, j) in {{{rows}, {columns}}} do {s.choice('MN')}[i, j] = M[i, j] + V[i] - U[{own}];",
                       f"forall i in {rows} do N[i, ..] = M[i, ..] / (1 + abs(U[i]));"])]
    with s.at_sizes(m=lambda: s.extent(200, s.choice([0, 128])), n=lambda: s.extent(200, s.choice([1, 64]), 1500)):
        for name in "MN":
            s.array(name, of, rows, columns, exact=True)
        for name in "UV":
            s.array(name, of, rows, exact=True)
        s.emit(*loops)
        s.show("M", "N", "U", "V")


def colours(s: Section) -> None:
    """Updates in place of interleaved parts of a grid, which may or may not read each other's cells."""
    of, stride = s.choice(NUMBERS), s.choice([2, 2, 2, 3])
    with s.at_sizes(m=lambda: s.extent(70, 2, 800), n=lambda: s.extent(150, 2, 800)):
        s.array("A", of, "0..m", "0..n")
        s.emit(f"var change: {of};")
        with s.block(f"for 1..{s.hidden(s.randint(1, 4))}"):
            for _ in range(s.randint(2, 4)):
                rows, columns = (f"{s.randint(1, stride)}..<{size} by {stride}" for size in "mn")
                cells = ["i - 1, j", "i + 1, j", "i, j - 1", "i, j + 1", "i, j"] + ["i + 1, j + 1"] * s.chance(0.2)
                value = " + ".join(f"A[{cell}]" for cell in s.sample(cells, 3))
                intent, note = s.choice([("", "")] * 3 + [("with (max reduce change) ", " change reduce= A[i, j];")])
                s.emit(f"forall (i, j) in {{{rows}, {columns}}} {intent}{{ A[i, j] = ({value}) / 4 + 3;{note} }}")
        s.show("A", "change")


def sorting(s: Section) -> None:
    """Numbers, and records by a key, in either direction, with few or many distinct values."""
    of = s.choice([*NUMBERS, "int(8)", "uint(16)"])
    item, by_key = s.name("item"), s.name("byKey")
    key = s.choice(["noise(i) % 3", "noise(i) - 500000", "noise(i) * noise(i + 1) * 7919 - (1 << 50)",
                    "(noise(i) % 5) << 24", "n - i", "4"])
    key = f"(({key}) / 8.0 ** {s.choice([0, 1, 11])}): {of}" if of in REALS else f"({key}): {of}"
    s.declare(f"record {item} {{ var key: {of}; var origin: int(32); var rest: {s.choice(['uint(8)', '3 * int'])}; }}")
    s.declare(f"record {by_key}: keyComparator {{ proc key(x) do return x.key; }}")
    has_records = s.chance(0.5)
    comparator = f"new {by_key}()" if has_records else "new defaultComparator()"
    comparator = s.choice([comparator, f"new reverseComparator({comparator})"])
    with s.at_sizes(n=lambda: s.extent(s.choice([4200, 12000]), 4000, 70000)):
        element = f"new {item}({key}, i: int(32))" if has_records else key
        s.emit(f"var A = [i in {s.choice([0, 1, -9])}..#n] {element};",
               f"sort({s.choice(['A', 'A', 'A[5..n - 20]', 'A[A.domain by 2]'])}, {comparator}, stable = true);",
               f"const Order = {'[a in A] a.origin' if has_records else 'A'};")
        s.show("Order")


def warps(s: Section) -> None:
    """Shuffles and votes, beside what they should give."""
    of, distance = s.choice(NUMBERS), s.randint(0, 33)
    lanes = "A[i - lane..#32]"
    pairs = [(f"gpuShuffleXor(x, {distance % 32})", f"A[i ^ {distance % 32}]"),
             (f"gpuShuffleUp(x, {distance})", f"A[if lane >= {distance} then i - {distance} else i]"),
             (f"gpuShuffleDown((x, i), {distance})(0)", f"A[if lane + {distance} < 32 then i + {distance} else i]"),
             ("gpuShuffle(x, noise(i) % 32)", "A[i - lane + noise(i) % 32]"),
             ("gpuAny(x > 21)", f"(|| reduce ({lanes} > 21))"), ("gpuAll(x > 0)", f"(&& reduce ({lanes} > 0))")]
    pairs += [("gpuBallot(x > 9)", "(+ reduce [k in 0..#32] (A[i - lane + k] > 9): int << k)")] * (of in INTEGERS)
    with s.block(f"on {GPU}"):
        s.emit(f"const n = 32 * {s.hidden(s.extent(40))};")
        s.array("A", of, "0..#n", exact=True)
        s.emit(f"var B: [0..#n] {of};")
        for on_gpu, elsewhere in s.sample(pairs, 3):
            s.emit(f"@gpu.blockSize({s.choice([32, 64, 256])}) foreach i in 0..#n {{ const x = A[i], lane = i % 32; "
                   f"if onGpu() then B[i] += {on_gpu}: {of}; else B[i] += {elsewhere}: {of}; }}")
        s.show("B")


CAN_FAIL = [through_scans, several_outputs, rows_then_columns, rows_again, colours]
KINDS = [*CAN_FAIL, sorting, warps]
