"""Serial loops of steps, several of which can share a launch: time tiles, wavefronts, pivots and butterflies."""

from section import NUMBERS, REALS, Section, Value, pattern, shifted


def bounded(s: Section, of: str, operands: list[Value], depth: int = 2) -> str:
    """An expression whose value stays small however often it is fed back, and still depends on every operand."""
    mean = f"({' + '.join(operand.cast(of) for operand in operands)}) / {len(operands) + 1}"
    other = s.expression(of, operands, depth)
    return f"{mean} + max(min({other}, 9), -9) / 4" if of in REALS else f"{mean} + ({other} & 7)"


def numbered_steps(s: Section) -> None:
    """Sweeps that use the step's number, over swapped arrays or over two rows that its parity picks."""
    of, rank = s.choice(NUMBERS), s.choice([1, 1, 1, 2, 2, 2, 2, 3])
    indices, low, first = "ijk"[:rank], s.choice([0, 1, -2]), s.choice([0, 1, 1, 4, -3])
    own, reach = ", ".join(indices), s.choice([1, 1, 2])
    grid = [f"{low}..#n{index}" for index in indices]
    has_rows = s.chance(0.4)
    is_whole = s.chance(0.5)

    def choose(index: str, at: str) -> str:
        ends = [str(low), f"{low} + n{index} - 1"][::1 if "-" in at else -1]
        test = f"{at} {'<' if '-' in at else '>'} {ends[0]}"
        return index if at == index else f"if {test} then {s.choice(ends)} else {at}"

    def neighbour(array: str) -> Value:
        moved = [shifted(index, s.randint(-reach, reach) * s.chance(0.7)) for index in indices]
        sized = [(at, f"n{index}") for at, index in zip(moved, indices, strict=True)]
        inside = " && ".join(f"{at} >= {low} && {at} < {low} + {size}" for at, size in sized)
        clamped = ", ".join(f"min(max({at}, {low}), {low} + {size} - 1)" for at, size in sized)
        wrapped = ", ".join(f"({at} - {low} + 2 * {size}) % {size} + {low}" for at, size in sized)
        chosen = ", ".join(choose(index, at) for index, at in zip(indices, moved, strict=True))
        masked = ", ".join(f"(({at} - {low}) & ({size} - 1)) + {low}" for at, size in sized)
        plain = array % ", ".join(moved)
        return Value({"guard": f"(if {inside} then {plain} else {s.literal(of)})", "clamp": array % clamped,
                      "wrap": array % wrapped, "choice": array % chosen, "mask": array % masked}[border]
                     if is_whole else plain, of)

    def sweep(target: str, source: str) -> str:
        timed = s.choice([Value("(t % 5)"), Value(f"Wall[t, {own}]", of), Value("Pulse[t]", of), Value("scale", of),
                          Value(f"(if i == t then 3 else {indices[-1]} % 2)"), Value(target % own, of)])
        value = bounded(s, of, [*(neighbour(source) for _ in range(s.randint(2, 4))), timed], 1)
        return f"{s.loop()} {pattern(indices)} in {'grid' if is_whole else 'inner'} do {target % own} = {value};"

    border = s.choice(["guard", "guard", "guard", "clamp", "wrap", "choice", "choice", "mask"])
    sizes = {f"n{index}": lambda: s.extent([2500, 90, 20][rank - 1], 2 * reach, [200000, 450, 60][rank - 1])
             for index in indices}
    with s.at_sizes(**sizes, steps=lambda: s.extent(9 if s.is_large else 35, 0)):
        s.emit(f"const grid = {{{', '.join(grid)}}}, inner = grid.expand(-{reach});")
        for name in "AB":
            s.array(name, of, *["0..1"] * has_rows, *grid)
        s.array("Wall", of, f"{first}..#steps", *grid)
        s.array("Pulse", of, f"{first}..#steps")
        s.emit(f"var clock: {of}, Probe: [{first}..#steps] {of};")
        with s.block(f"for t in {first}..#steps{s.choice([''] * 12 + [' by -1', ' by 3'])}"):
            s.emit(s.choice([f"const scale = (t * t % 7): {of};"] * 3 +
                            ["const scale = Pulse[t];", f"clock += {s.literal(of)}; const scale = clock;"]))
            if has_rows:
                now = s.choice(["t & 1", "(t + 1) & 1"] + ["t % 2", "(t + 1) % 2"] * (first >= 0))
                s.emit(f"const now = {now}, before = {s.choice(['1 - now', 'now ^ 1', '(now + 1) % 2'])};",
                       sweep("A[now, %s]", "A[before, %s]"), *[sweep("B[0, %s]", "A[now, %s]")] * s.chance(0.2))
            else:
                edge = ", ".join([str(low), *[".."] * (rank - 1)])
                point = ", ".join(f"{low} + n{index} / 2" for index in indices)
                sources = [f"A[{edge}] = scale;", f"A[{edge}] = Pulse[t];", f"A[{point}] += Pulse[t];"]
                s.emit(*[s.choice(sources)] * s.chance(0.3), sweep("B[%s]", "A[%s]"),
                       s.choice([sweep("A[%s]", "B[%s]"), "A <=> B;"]), *[f"Probe[t] = A[{point}];"] * s.chance(0.1))
        s.show("A", "B", "Probe", "clock")


def converging_steps(s: Section) -> None:
    """Sweeps until a test of their totals ends them, with the host's counts, sums and output between."""
    of, rank = s.choice(NUMBERS), s.choice([1, 2, 2, 2, 3])
    indices, low = "ijk"[:rank], s.choice([0, 1, -2])
    own, wraps = ", ".join(indices), s.chance(0.3)
    cells = "grid" if wraps else "inner"

    def sweep(target: str, source: str, reduces: bool) -> str:
        def neighbour() -> Value:
            moved = [(shifted(index, s.randint(-1, 1)), f"n{index}") for index in indices]
            return Value(f"{source}[" + ", ".join(f"({at} - {low} + 2 * {size}) % {size} + {low}" if wraps else at
                                                  for at, size in moved) + "]", of)

        value = bounded(s, of, [neighbour() for _ in range(s.randint(2, 4))] + [Value(f"F[{own}]", of)], 1)
        totals = f"most = max(most, abs(new - {source}[{own}])); count += (new > {source}[{own}]): int;"
        return (f"forall {pattern(indices)} in {cells} {'with (max reduce most, + reduce count) ' * reduces}"
                f"{{ const fresh = {value}; {target}[{own}] = fresh; {totals.replace('new', 'fresh') * reduces} }}")

    sizes = {f"n{index}": lambda: s.extent([2500, 90, 20][rank - 1], 2, [200000, 900, 60][rank - 1])
             for index in indices}
    with s.at_sizes(**sizes, steps=lambda: s.extent(25 if s.is_large else 70, 0)):
        s.emit(f"const grid = {{{', '.join(f'{low}..#n{index}' for index in indices)}}}, inner = grid.expand(-1);")
        for name in "ABF":
            s.array(name, of, *(f"{low}..#n{index}" for index in indices))
        s.emit(f"var most: {of}, count = 0, sum = 0, step = 0;")
        going = f"step < steps && sum % {s.choice([17, 53, 211])} != 5"
        opening, closing = s.choice([
            (f"while {going} {{", "}"), ("do {", f"}} while {going};"), ("for t in 1..steps {", "}"),
            (f"while {going} && (+ reduce (A > 1)) % 29 != 3 {{", "}"),
            ("while true {", f"  if !({going}) then break;\n}}")])
        is_fused = s.chance(0.5)
        measures = [] if is_fused else [f"most = max reduce abs(B[{cells}] - A[{cells}]);",
                                        f"count = + reduce [p in {cells}] B[p] > A[p];"]
        host = ["sum = (sum * 3 + count) % 100003;", "if step % 7 == 3 then writeln(step, ' ', most, ' ', count);",
                "if count % 41 == 7 then break;", "if step == 40 then sum = 0;"]
        body = ["step += 1;", "most = 0;", "count = 0;", sweep("B", "A", is_fused), *measures,
                *s.sample(host, s.randint(0, 2)),
                s.choice(["A <=> B;", "A <=> B;", "A = B;", f"A[{cells}] = B[{cells}];", sweep("A", "B", False)]),
                host[0], *s.sample(host[1:], s.randint(0, 2))]
        s.emit(opening, *(f"  {line}" for line in body), closing)
        s.emit("writeln(step, ' ', most, ' ', count, ' ', sum);")
        s.show("A", "B")


def record_cells(s: Section) -> None:
    """Steps over a grid of records, which are stored whole or a field at a time."""
    first, second, cell = s.choice(NUMBERS), s.choice(NUMBERS), s.name("cell")
    s.declare(f"record {cell} {{ var u: {first}; var v: {second}; }}")
    border = s.choice(["rim", "rim", "clamp", "wrap"])

    def moved(index: str, size: str) -> str:
        at = shifted(index, s.randint(-1, 1))
        return {"rim": at, "clamp": f"min(max({at}, 0), {size} - 1)", "wrap": f"({at} + {size}) % {size}"}[border]

    def value(of: str) -> str:
        fields = s.choices([("u", first), ("v", second)], k=3)
        return bounded(s, of, [Value(f"abs(A[{moved('i', 'm')}, {moved('j', 'n')}].{name})", kind)
                               for name, kind in fields], 1)

    store = s.choice([f"B[i, j] = new {cell}({value(first)}, {value(second)});",
                      f"B[i, j].u = {value(first)}; B[i, j].v = {value(second)};", f"B[i, j].v = {value(second)};"])
    with s.at_sizes(m=lambda: s.extent(90, 2, 450), n=lambda: s.extent(150, 2, 450), steps=lambda: s.extent(14, 0)):
        s.array("Start", "int", "0..#m", "0..#n")
        s.emit(f"var A = [x in Start] new {cell}(x: {first}, (x * x % 17): {second}), B = A;",
               f"const grid = {{0..#m, 0..#n}}.expand({-(border == 'rim')});",
               f"for 1..steps {{ forall (i, j) in grid {{ {store} }} A <=> B; }}",
               "const U = A.u, V = B.v;")
        s.show("U", "V")


def coloured_steps(s: Section) -> None:
    """Relaxation in place, a colour at a time, in a `for` or in a `while` that counts or adds up its time."""
    of, low = s.choice(NUMBERS), s.choice([0, 1, 4])
    taps = [Value(f"A[{at}]", of) for at in s.sample(["i - 1, j", "i + 1, j", "i, j - 1", "i, j + 1"], s.randint(2, 4))]
    update = f"A[i, j] = {bounded(s, of, [*taps, Value(s.choice(['A[i, j]', 'F[i, j]']), of)], 1)};"

    def quarter(row: str, column: str) -> str:
        return (f"forall (i, j) in {{{low} + 1 + {row}..{low} + m - 2 by 2, {low} + 1 + {column}..{low} + n - 2 by 2}} "
                f"do {update}")

    step = s.choice([f"for colour in 0..1 do forall (i, j) in inner do if (i + j) % 2 == colour then {update}",
                     f"for colour in 0..1 do forall (i, j) in inner do if (i + j + colour) & 1 then {update}",
                     f"for colour in 0..1 {{ {quarter('0', 'colour')} {quarter('1', '1 - colour')} }}",
                     " ".join(quarter(row, column) for row, column in ("00", "11", "01", "10"))])
    with s.at_sizes(m=lambda: s.extent(90, 3, 450), n=lambda: s.extent(150, 3, 450), steps=lambda: s.extent(14, 0)):
        for name in "AF":
            s.array(name, of, f"{low}..#m", f"{low}..#n")
        s.emit(f"const inner = {{{low}..#m, {low}..#n}}.expand(-1);", "var done = 0, time = 0.0;",
               s.choice([f"for 1..steps {{ {step} }}", f"while done < steps {{ {step} done += 1; }}",
                         f"while time < steps * 0.1 {{ time += 0.1; {step} }}",
                         f"do {{ done += 2; {step} }} while done < steps;",
                         f"while true {{ {step} done += 1; if done > steps then break; {step} }}",
                         f"while done < steps {{ done += 1; {step} F[{low} + 1, {low} + 1] = done: {of}; }}"]))
        s.show("A", "F", "done", "time")


def wavefront(s: Section) -> None:
    """Dynamic programming by anti-diagonals, skewed fronts or rows, in one table or two, or relaxation in place."""
    of, low = s.choice(NUMBERS), s.choice([1, 1, 0, -5])
    slope = s.choice([1, 1, 1, 2, 0])
    # The front `d` holds the cells with slope * i + j == d, or with no slope a row. Other fronts' cells may be read.
    offsets = [(down, across) for down in (-2, -1, 0, 1) for across in (-2, -1, 0, 1)
               if (slope * down + across if slope else down) != 0]
    if s.chance(0.7):
        offsets = [(down, across) for down, across in offsets if (slope * down + across if slope else down) < 0]
    names = s.choice(["T", "T", "TU"])
    has_rim = s.chance(0.7)

    def tap() -> Value:
        down, across = s.choice(offsets)
        row, column = shifted("i", down), shifted("j", across)
        cell = f"{s.choice(names)}[{row}, {column}]"
        inside = f"{row} >= {low} && {column} >= {low} && {row} <= lastRow && {column} <= lastColumn"
        return Value(cell if has_rim else f"(if {inside} then {cell} else {s.literal(of)})", of)

    def store(name: str) -> str:
        extra = s.choice([Value("X[i]", of), Value("Y[j]", of), Value("Pairs[X[i]: int, Y[j]: int]", of),
                          Value("(d % 3)"), Value(f"{name}[i, j]", of)])
        return (f"{s.choice([''] * 4 + ['if X[i] != Y[j] then '])}"
                f"{name}[i, j] = {bounded(s, of, [tap(), tap(), tap(), extra], 1)};")

    fronts = f"{(slope + 1) * low}..{slope} * lastRow + lastColumn" if slope else f"{low}..lastRow"
    by_row = f"i in max({low}, d - lastColumn)..min(lastRow, d - {low}) {{ const j = d - i;"
    headings = {0: [f"j in {low}..lastColumn {{ const i = d;"],
                1: [by_row, by_row, f"j in max({low}, d - lastRow)..min(lastColumn, d - {low}) {{ const i = d - j;",
                    f"k in 0..min(lastRow, d - {low}) - top {{ const i = top + k, j = d - i;",
                    f"i in {low}..lastRow {{ const j = d - i; if j >= {low} && j <= lastColumn then"],
                2: [f"i in {low}..lastRow {{ const j = d - 2 * i; if j >= {low} && j <= lastColumn then",
                    f"i in max({low}, (d - lastColumn + 1) >> 1)..min(lastRow, (d - {low}) >> 1) "
                    "{ const j = d - 2 * i;"]}
    with s.at_sizes(m=lambda: s.extent(s.choice([30, 200]), large=500), n=lambda: s.extent(280, large=500)):
        s.emit(f"const lastRow = {low} + m - 1, lastColumn = {low} + n - 1;")
        for name in "TU":
            s.array(name, of, *(f"{low - 2 * has_rim}..{last} + {int(has_rim)}" for last in ("lastRow", "lastColumn")))
        s.array("X", of, f"{low}..lastRow", exact=True)
        s.array("Y", of, f"{low}..lastColumn", exact=True)
        s.array("Pairs", of, "0..22", "0..22")
        s.emit(f"var best: {of};")
        heading, stores = s.choice(headings[slope]), " ".join(map(store, names))
        if s.chance(0.15):
            heading, stores = heading.replace("{", "with (max reduce best) {"), stores + " best reduce= T[i, j];"
        with s.block(f"for d in {fronts}{s.choice([''] * 5 + [' by -1'])}"):
            s.emit(f"const top = max({low}, d - lastColumn);",
                   f"{s.loop()} {heading} {{ {stores} }} }}")
        s.show("T", "U", "best")


def pivots(s: Section) -> None:
    """Elimination and closure: each step updates a matrix from the row and the column of its pivot."""
    of, low = s.choice(["real", "real", "real(32)", "int", "int(32)", "uint(8)"]), s.choice([0, 1, -3])
    below, right = "k + 1..lastRow", "k + 1..lastColumn"

    def mixed(own: str, first: str, second: str) -> str:
        return f"{own} -= {first} * {second} / 256;" if of in REALS else f"{own} = ({own} + {first} * {second}) % 23;"

    def scaled(own: str, by: str) -> str:
        return f"{own} /= 1 + abs({by});" if of in REALS else f"{own} = ({own} * 3 + {by}) % 19;"

    column, row = f"forall i in {below} do {scaled('A[i, k]', 'A[k, k]')}", scaled("A[k, j]", "A[k, k]")
    update = mixed("A[i, j]", "A[i, k]", "A[k, j]")
    rest = f"forall (i, j) in {{{below}, {right}}} do "
    rows, columns = f"{low}..lastRow", f"{low}..lastColumn"
    apart = f"forall (i, j) in {{{rows}, {columns}}} do if i != k && j != k then "
    through = "if A[i, k] + A[k, j] < A[i, j]"
    square = [
        [scaled("A[k, k]", "A[k, k]"), column,
         f"forall i in {below} do forall j in k + 1..i do {mixed('A[i, j]', 'A[i, k]', 'A[j, k]')}"],
        [f"forall i in {below} do forall j in i..lastColumn do {mixed('A[i, j]', 'A[k, i]', 'A[k, j]')}"],
        [f"forall j in {right} do {row}", f"{rest}if j >= i then {mixed('A[i, j]', 'A[k, i]', 'A[k, j]')}"]]
    general = [
        [column, rest + update],
        ["const pivot = A[k, k];", f"forall i in {below} do {scaled('A[i, k]', 'pivot')}", rest + update],
        [f"forall i in {below} {{ {scaled('A[i, k]', 'A[k, k]')} "
         f"{s.choice(['for', 'forall'])} j in {right} do {update} }}"],
        [f"forall j in {right} do {row}", f"forall (i, j) in {{{rows}, {right}}} do if i != k then {update}",
         *[f"forall i in {rows} do if i != k then A[i, k] = 0;"] * s.chance(0.5)],
        [rest + update, column],
        ['if A[k, k] == 99 then halt("singular");', column, rest + update],
        [f"forall i in {below} {{ const f = A[i, k] / 2; for j in {right} do {mixed('A[i, j]', 'f', 'A[k, j]')} "
         "A[i, k] = f; }"],
        [apart + "A[i, j] = min(A[i, j], A[i, k] + A[k, j]);"],
        [f"forall (i, j) in {{{rows}, {columns}}} do {through} {{ A[i, j] = A[i, k] + A[k, j]; "
         f"B[i, j] = {s.choice(['B[i, k]', 'B[k, j]', f'(k % 9 + 3): {of}'])}; }}"],
        [f"A[{below}, k] /= 2;", f"{rest}{{ {update} {mixed('B[i, j]', 'A[i, k]', 'B[k, j]')} }}"],
        [f"forall (i, j) in {{{below}, {columns}}} do {mixed('B[i, j]', 'A[i, k]', 'B[k, j]')}"],
        [f"forall i in {below} {{ X[i] = A[i, k]; Y[i] -= X[i] * Y[k] / 64; }}",
         f"forall (i, j) in {{{below}, k..lastColumn}} do {mixed('A[i, j]', 'X[i]', 'A[k, j]')}"],
        ["X[k] = Y[k] / (1 + A[k, k]);", f"forall i in {below} do {mixed('Y[i]', 'A[i, k]', 'X[k]')}"],
        [f"forall (i, j) in {{{low}..k - 1, {low}..k - 1}} do {update}"]]
    is_square = s.chance(0.5)
    with s.at_sizes(m=lambda: s.extent(s.choice([70, 105]), 60, 170), n=lambda: s.extent(135, 63, 170)):
        s.emit(f"const lastRow = {low} + m - 1, lastColumn = {low} + {'m' if is_square else 'n'} - 1;")
        for name in "AB":
            s.array(name, of, rows, columns)
        for name in "XY":
            s.array(name, of, rows)
        last = f"min(lastRow, lastColumn) - {s.choice([0, 0, 1, 3])}"
        with s.block(f"for k in {low + s.choice([0, 0, 0, 1, 5])}..{last}{s.choice([''] * 7 + [' by -1'])}"):
            s.emit(*s.choice(general + square * 2 * is_square))
        s.show("A", "B", "X", "Y")


def butterflies(s: Section) -> None:
    """Stages that pair elements at doubling or halving distances, in place: transforms, sorting networks and sums."""
    of, low = s.choice(NUMBERS), s.choice([0, 0, 1])
    top, bottom = f"X[{low} + top]", f"X[{low} + top + half]"
    twiddle = s.choice(["b", "b * W[k * (n / (2 * half))] / 16", "b + W[half - 1 + k]"])
    exchange = s.choice([
        *[f"const a = {top}, b = {bottom}, c = {twiddle}; {top} = (a + c) / 2; {bottom} = a - c / 2;"] * 3,
        f"if ({top} > {bottom}) == (top & 4 * half == 0) then {top} <=> {bottom};", f"{bottom} += {top};"])
    stage = s.choice([
        f"forall p in 0..#n / 2 {{ const k = p % half, top = 2 * (p - k) + k; {exchange} }}",
        f"forall p in 0..#n / 2 {{ const k = p & (half - 1), top = p / half * 2 * half + k; {exchange} }}",
        f"forall (group, k) in {{0..#n by 2 * half, 0..#half}} {{ const top = group + k; {exchange} }}",
        f"forall group in 0..#n by 2 * half do forall k in 0..#half {{ const top = group + k; {exchange} }}",
        f"forall top in 0..#n do if top & half == 0 {{ const k = top % half; {exchange} }}",
        f"forall top in 0..#n {{ const k = top % half, mate = top ^ {s.choice(['half', '(2 * half - 1)'])}; "
        f"if mate > top {{ {exchange.replace('top + half', 'mate')} }} }}"])
    with s.at_sizes(bits=lambda: s.randint(14, 18) if s.is_large else s.choice([0, 5, 11, 12, 12, 13, 13, 14])):
        s.emit(f"const n = {s.choice([1, 1, 1, 1, 3])} << bits;")
        s.array("X", of, f"{low}..#n")
        s.array("W", of, "0..#n")
        first, order = s.choice([0, 0, 0, 2]), s.choice(["", " by -1"])
        s.emit(s.choice([f"for stage in {first}..<bits{order} {{ const half = 1 << stage; {stage} }}",
                         f"var half = {1 << first}; while half < 1 << bits {{ {stage} half *= 2; }}",
                         f"var half = (1 << bits) / 2; while half > {first} {{ {stage} half /= 2; }}"]))
        s.show("X")


def small_steps(s: Section) -> None:
    """Many steps of a few small loops, reductions and single elements, each of which needs the one before."""
    of = s.choice(["int", "int(32)", *REALS])
    total = "max" if of in REALS else "+"

    def value(*texts: str) -> str:
        return bounded(s, of, [Value(text, of) for text in texts], 1)

    choices = [f"const norm = ({total} reduce [i in 0..#m] A[i, k]): {of}; R[k, k] = norm; "
               f"forall i in 0..#m do X[i] = {value('A[i, k]', 'norm')};",
               f"forall j in k + 1..<n {{ R[k, j] = ({total} reduce [i in 0..#m] X[i] * A[i, j]): {of}; "
               f"forall i in 0..#m do A[i, j] = {value('A[i, j]', 'R[k, j] / 64', 'X[i]')}; }}",
               f"forall j in k + 1..<n {{ var t: {of}; for i in 0..#m do t += X[i] * A[i, j]; R[k, j] = t / 64; }}",
               f"forall (i, j) in {{0..#m, k + 1..<n}} do A[i, j] = {value('A[i, j]', 'X[i]', 'R[k, j]')};",
               f"Y[k] = {value('Y[k]', 'R[k, k]')}; "
               f"forall j in k + 1..<n do Y[j] = {value('Y[j]', 'Y[k]', 'R[k, j]')};",
               f"forall i in 0..#m do X[i] = {value('A[m - 1 - i, k]', 'X[i]')};",
               "const (_, at) = maxloc reduce zip(A[0..#m, k], 0..#m); forall j in 0..#n do A[at, j] <=> A[k % m, j];",
               "if Y[k] > 2 then X += 1;", f"sum += Y[k] / 4; if k == {s.randint(20, 200)} then break;"]
    with s.at_sizes(m=lambda: s.extent(90, large=600), n=lambda: s.extent(90, 0)):
        s.array("A", of, "0..#m", "0..#n")
        s.array("R", of, "0..#n", "0..#n")
        s.array("X", of, "0..#m")
        s.array("Y", of, "0..#n")
        s.emit(f"var sum: {of};")
        with s.block(f"for k in 0..#n{s.choice(['', '', ' by -1'])}"):
            s.emit(*s.sample(choices, s.randint(1, 4)))
        s.show("A", "R", "X", "Y", "sum")


KINDS = [numbered_steps, converging_steps, record_cells, coloured_steps, wavefront, pivots, butterflies, small_steps]
