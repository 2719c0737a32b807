"""Shows a program's values in gdb as the language writes them, and stops at the user's line after a failure."""

import math
from collections.abc import Iterator

import gdb  # type: ignore[import-untyped, import-not-found, unused-ignore]

Children = Iterator[tuple[str, gdb.Value]]


def member_names(value: gdb.Value) -> list[str]:
    kind = value.type.strip_typedefs()
    return [field.name for field in kind.fields()] if kind.code == gdb.TYPE_CODE_STRUCT else []


def parts_of(homogeneous_tuple: gdb.Value) -> list[gdb.Value]:
    return [homogeneous_tuple[i] for i in range(homogeneous_tuple.type.range()[1] + 1)]


def indices_of(bounds: gdb.Value) -> range:
    low, high = int(bounds["_low"]), int(bounds["_high"])
    if "_stride" not in member_names(bounds):
        return range(low, high + 1)
    stride = int(bounds["_stride"])
    rising = range(low + (int(bounds["_alignment"]) - low) % abs(stride), high + 1, abs(stride))
    return rising if stride > 0 else rising[::-1]


def describe_range(bounds: gdb.Value) -> str:
    name = bounds.type.name
    low = "" if ",high" in name or ",neither" in name else bounds["_low"]
    high = "" if ",low" in name or ",neither" in name else bounds["_high"]
    stride = int(bounds["_stride"]) if "_stride" in member_names(bounds) else 1
    return f"{low}..{high}" + ("" if stride == 1 else f" by {stride}")


def describe_domain(domain: gdb.Value) -> str:
    return "{" + ", ".join(map(describe_range, parts_of(domain["_ranges"]))) + "}"


def element_of(array: gdb.Value, positions: list[int]) -> gdb.Value:
    return array["_data"][sum(p * int(step) for p, step in zip(positions, parts_of(array["_steps"]), strict=True))]


def object_of(reference: gdb.Value) -> gdb.Value | None:
    """As its own class, which may be a subclass of the reference's. None for nil."""
    number = int(reference["_class"])
    if number == 0:
        return None
    return reference["_object"].cast(gdb.lookup_type("struct toy_classes")[f"id{number}"].type).dereference()


class Text:
    def __init__(self, text: str) -> None:
        self.text = text

    def to_string(self) -> str:
        return self.text


class String:
    def __init__(self, value: gdb.Value) -> None:
        self.value = value

    def to_string(self) -> object:
        if int(self.value) == 0:
            return ""
        characters = self.value["text"].address.cast(self.value["text"].type.target().pointer())
        return characters.lazy_string(encoding="utf-8", length=int(self.value["size"]))

    def display_hint(self) -> str:
        return "string"


class Elements:
    """An array in the shared heap, in row-major order."""

    def __init__(self, array: gdb.Value) -> None:
        self.array = array

    def to_string(self) -> str:
        return "[" + describe_domain(self.array["_domain"])[1:-1] + "]"

    def children(self) -> Children:
        sizes = [int(size) for size in parts_of(self.array["_sizes"])]
        for number in range(math.prod(sizes)):
            strides = [math.prod(sizes[d + 1:]) for d in range(len(sizes))]
            yield str(number), element_of(self.array, [number // s % n for s, n in zip(strides, sizes, strict=True)])

    def display_hint(self) -> str:
        return "array"


class Object:
    def __init__(self, target: gdb.Value) -> None:
        self.target = target

    def to_string(self) -> str:
        return str(self.target.type.name)

    def children(self) -> Children:
        return ((name, self.target[name]) for name in member_names(self.target) if not name.startswith("_"))


def items_in(segments: gdb.Value) -> Iterator[gdb.Value]:
    """Those of the library's `_Segments`, in which each segment is four times as long as the last."""
    for position in range(int(segments["count"])):
        segment = ((position + 4).bit_length() - 3) // 2
        yield segments["table"][segment][position + 4 - (4 << 2 * segment)]


class Collection:
    """A list or a set, or with two columns a map."""

    def __init__(self, kind: str, *columns: gdb.Value) -> None:
        self.kind, self.columns = kind, columns

    def to_string(self) -> str:
        return f"{self.kind} of {self.columns[0]['count']}"

    def children(self) -> Children:
        items = (item for row in zip(*map(items_in, self.columns), strict=False) for item in row)
        return ((str(number), item) for number, item in enumerate(items))

    def display_hint(self) -> str:
        return "array" if len(self.columns) == 1 else "map"


def choose_collection(value: gdb.Value, names: list[str]) -> Collection | None:
    kind = (value.type.name or "").partition("(")[0]
    if kind == "list" and "_items" in names:
        return Collection(kind, value["_items"])
    if kind == "set" and "_table" in names:
        return Collection(kind, value["_table"]["keys"])
    if kind == "map" and "_values" in names:
        return Collection(kind, value["_table"]["keys"], value["_values"])
    return Collection("indices", value["table"]["keys"]) if kind == "_HashedIndices" and "table" in names else None


def choose_printer(value: gdb.Value) -> object:
    if value.type.name == "string":
        return String(value)
    if value.type.code == gdb.TYPE_CODE_FLT and value.type.sizeof == 8:
        return Text(repr(float(value)))
    names = member_names(value)
    if names == ["_object", "_class"]:
        target = object_of(value)
        return Text("nil") if target is None else choose_collection(target, member_names(target)) or Object(target)
    if names == ["_data", "_domain", "_sizes", "_steps"]:
        return Elements(value)
    if names == ["_ranges"]:
        return Text(describe_domain(value))
    return Text(describe_range(value)) if names[:2] == ["_low", "_high"] else choose_collection(value, names)


class At(gdb.Function):  # type: ignore[misc]
    """$at(A, i, j) is the element A[i, j]; $at(object) is an object, whose fields can then be named."""

    def invoke(self, value: gdb.Value, *index: gdb.Value) -> gdb.Value:
        if "_class" in member_names(value):
            target = object_of(value)
            if target is None:
                raise gdb.GdbError("the reference is nil")
            return target
        ranges = [indices_of(bounds) for bounds in parts_of(value["_domain"]["_ranges"])]
        if len(index) != len(ranges) or any(int(i) not in r for i, r in zip(index, ranges, strict=True)):
            raise gdb.GdbError("the index is not in " + describe_domain(value["_domain"]))
        return element_of(value, [r.index(int(i)) for i, r in zip(index, ranges, strict=True)])


def select_users_frame(_event: gdb.StopEvent) -> None:
    """gdb tells Python nothing of a SIGTRAP, so a failure is known by the runtime's frame."""
    frame, has_failed = gdb.newest_frame(), False
    while frame is not None:
        has_failed |= "toy::stopInDebugger" in (frame.name() or "")
        table = frame.find_sal().symtab
        if table is not None and table.filename.endswith((".toy", ".chpl")):
            if has_failed:
                gdb.execute(f"frame {frame.level()}")
            return
        frame = frame.older()


(gdb.current_objfile() or gdb).pretty_printers.append(choose_printer)
At("at")
gdb.events.stop.connect(select_users_frame)
# The runtime learns of the CPU's accesses to a GPU's data by faults.
gdb.execute("handle SIGSEGV nostop noprint pass", to_string=True)
