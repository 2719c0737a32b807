"""What every kind of section is written with: a seeded source of choices, and random expressions."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

GPU = "here.gpus[0]"
INTEGERS = ("int", "int", "int(32)", "uint(32)", "int(16)", "uint(8)", "uint")
REALS = ("real", "real(32)")
NUMBERS = ("int", "int(32)", "real", "real", "real(32)", "real(32)", *INTEGERS)


@dataclass(frozen=True)
class Value:
    text: str
    type: str = "int"

    def cast(self, to: str) -> str:
        return self.text if to == self.type else f"({self.text}: {to})"


class Section(random.Random):
    """One test in a program: a proc that prints digests of what it computes, and the declarations it needs.

    Each statement takes one line, so that a failing program can be shrunk by deleting lines.
    """

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.declarations: list[str] = []
        self.lines: list[str] = []
        self.suffix = "".join(filter(str.isdigit, seed.rpartition("/")[2]))
        self._names = 0
        self._depth = 1
        #: Some schedules are chosen only for this much work.
        self.is_large = self.chance(0.25)
        #: Whether `array` sometimes makes one too small.
        self.fails = False

    def name(self, stem: str) -> str:
        """A name that nothing else in the program has."""
        self._names += 1
        return f"{stem}{self.suffix}_{self._names}"

    def declare(self, text: str) -> None:
        self.declarations.append(text)

    def emit(self, *lines: str) -> None:
        self.lines += ["  " * self._depth + line for line in lines]

    @contextmanager
    def block(self, heading: str) -> Iterator[None]:
        self.emit(heading + " {")
        self._depth += 1
        yield
        self._depth -= 1
        self.emit("}")

    @contextmanager
    def on_device(self) -> Iterator[None]:
        """Mostly a GPU that the compiler can see is one; sometimes one that it cannot, or the host.

        On the host, any of the failing iterations may be reported.
        """
        places = [GPU, f"(if zero == 0 then {GPU} else here)", "here"]
        with self.block("on " + self.choices(places, [8, 1, 0 if self.fails else 1])[0]):
            yield

    @contextmanager
    def at_sizes(self, **sizes: Callable[[], int]) -> Iterator[None]:
        """A device, with a constant for each size. Mostly tries several sets, as running costs less than compiling."""
        if self.fails:
            self.emit('writeln("before");')
        if self.is_large or self.chance(0.2):
            with self.on_device():
                self.emit("const " + ", ".join(f"{name} = {self.hidden(size())}" for name, size in sizes.items()) + ";")
                yield
        else:
            sets = [pattern([str(size()) for size in sizes.values()]) for _ in range(3)]
            with self.block(f"for {pattern(list(sizes))} in [{', '.join(sets)}]"), self.on_device():
                yield

    def array(self, name: str, of: str, *ranges: str, exact: bool = False) -> None:
        """Declares an array, or a view of a larger one, of small numbers. Reals are `exact` or show every rounding."""
        bounds = [f"({each})" for each in ranges]
        if self.fails and self.chance(0.4):
            cut = self.randrange(len(bounds))
            bounds[cut] = self.choice(["%s[..%s.high - 1]"] * 3 + ["%s[%s.low + 1..]"]) % (bounds[cut], bounds[cut])
        if self.chance(0.08):
            whole = ", ".join(f"{each}.low - {self.randint(0, 2)}..{each}.high + 1" for each in bounds)
            self.emit(f"var Whole{name}: [{whole}] {of};", f"ref {name} = Whole{name}[{', '.join(bounds)}];")
        else:
            self.emit(f"var {name}: [{', '.join(bounds)}] {of};")
        self.emit(f"scatter({name}, {self.randint(1, 999)}, {7 if of in REALS and not exact else 1});")

    def show(self, *names: str) -> None:
        self.emit("writeln(" + ', " ", '.join(f"digest({name})" for name in names) + ");")

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def hidden(self, number: int) -> str:
        """The number, usually in a form that is known only at run time."""
        return str(number) if self.chance(0.25) else f"({number} + zero)"

    def extent(self, largest: int, least: int = 1, large: int = 0) -> int:
        """Favours the sizes at which tiles, warps and blocks are just full or just not."""
        if large and self.is_large:
            least, largest = large // 2, large
        edges = [n + step for n in (2, 4, 16, 32, 64, 128, 256, 512, 1024, 4096, 1 << 18) for step in (-1, 0, 0, 1)]
        edges = [n for n in edges if least <= n <= largest]
        return self.choice(edges) if edges and self.chance(0.4) else self.randint(least, largest)

    def loop(self) -> str:
        attributes = ["", f"@gpu.blockSize({self.choice([1, 48, 128, 1024])}) ", "@gpu.itersPerThread(3) "]
        return self.choices(attributes, [20, 1, 1])[0] + self.choice(["forall", "foreach"])

    def fill(self, array: str, element: str, rank: int = 1) -> None:
        """Gives the array small whole numbers, on which sums of reals are exact in any order."""
        indices = "ijk"[:rank]
        mixed = " + ".join(f"{index} * {self.randint(1, 97)}" for index in indices)
        self.emit(f"{self.loop()} {pattern(indices)} in {array}.domain do "
                  f"{array}[{', '.join(indices)}] = (noise({mixed}) % {self.choice([5, 13, 16])}): {element};")

    def literal(self, of: str) -> str:
        if of in REALS:
            return Value(self.choice(["0.5", "0.25", "1.5", "0.1", "0.3", "2.0"]), "real").cast(of)
        return Value(str(self.randint(1, 9))).cast(of)

    def expression(self, of: str, operands: Sequence[Value], depth: int = 2, promoted: bool = False) -> str:
        """An expression of type `of` that cannot fail, and whose leftmost leaf is the first operand."""
        if depth == 0:
            return operands[0].cast(of)
        left = self.expression(of, operands, self.randrange(depth), promoted)
        right = self._operand(of, operands, depth - 1, promoted)
        constant = self.literal(of)
        forms = [f"({left} + {right})", f"({left} - {right})", f"({left} * {constant} + {right})",
                 f"min({left}, {right})", f"max({left}, {right})", f"({left} / {constant})"]
        if of in REALS:
            forms += [f"({left} * {constant} - {right} * {self.literal(of)})", f"sqrt(abs({left} * {right}))",
                      f"({left} / (abs({right}) + {constant}))"]
        else:
            divisor = Value(self.hidden(self.randint(1, 100))).cast(of)
            forms += [f"({left} * {right})", f"({left} ^ {right})", f"({left} & {right})", f"({left} % {divisor})",
                      f"({left} / {divisor})", f"({left} >> {self.randint(1, 5)})"]
        if not promoted:
            other = self._operand(of, operands, 0, promoted)
            forms.append(f"(if {left} {self.choice(['<', '>=', '!='])} {other} then {right} else {constant})")
        return self.choice(forms)

    def _operand(self, of: str, operands: Sequence[Value], depth: int, promoted: bool) -> str:
        return self.expression(of, self.sample(operands, len(operands)), depth, promoted)


def pattern(indices: Sequence[str]) -> str:
    return indices[0] if len(indices) == 1 else f"({', '.join(indices)})"


def shifted(index: str, offset: int) -> str:
    return index if offset == 0 else f"{index} {'+' if offset > 0 else '-'} {abs(offset)}"


def failing(kind: Callable[[Section], None]) -> Callable[[Section], None]:
    """The same kind of section, in which some index is likely to be out of bounds."""

    def write(s: Section) -> None:
        s.fails = True
        kind(s)

    write.__name__ = f"failing_{kind.__name__}"
    return write
