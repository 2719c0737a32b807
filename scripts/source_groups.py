"""Finds the C++ sources that can be read as one text, so that their headers are parsed and instantiated only once.

scripts/source_groups.py SOURCE... prints a line for each group, with its sources in the order to read them.
"""

import re
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
#: Larger groups gain little more, and leave cores idle.
LARGEST_GROUP = 16
NOT_CODE = re.compile(r"""//.*|R"(\w*)\((?s:.*?)\)\1"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\]|\\.)'""")
USING = re.compile(r"^using (?:\w*::)*(\w+)::(\w+);", re.MULTILINE)
# clang-format starts a line with whatever a namespace declares, and indents all else.
DECLARATION = re.compile(
    r"^(?:template <.*> )?(?:(?:class|struct|union|using|concept|enum class|enum) (?:\w+::)*(\w+)"
    r"|(?!namespace )(?:[\w\[](?:[^(=\n<]|<[^\n=]*>)*?[ *&])?(\w+)(?:\(|\[\w*\]| =|;|\{))", re.MULTILINE)


@cache
def code_of(path: Path) -> str:
    return NOT_CODE.sub("", path.read_text(encoding="utf-8"))


def declared_in(code: str) -> set[str]:
    return {kind or other for kind, other in DECLARATION.findall(code)} - {"namespace", "TEST", "TEST_F"}


@cache
def headers_of(path: Path) -> frozenset[Path]:
    names = re.findall(r'^#include "(.*\.h)"', path.read_text(encoding="utf-8"), re.MULTILINE)
    direct = frozenset(ROOT / name for name in names if (ROOT / name).exists())
    return direct.union(*map(headers_of, direct))


@cache
def namespace_of(path: Path) -> str:
    return "".join(re.findall(r"^namespace (?:\w+::)*(\w+) \{", code_of(path), re.MULTILINE)[:1])


@cache
def declared_by(path: Path) -> set[tuple[str, str]]:
    """Each name that a file declares, with the innermost namespace that it comes from."""
    code = code_of(path)
    return {*USING.findall(code), *((namespace_of(path), name) for name in declared_in(USING.sub("", code)))}


class Source:
    def __init__(self, path: Path) -> None:
        code = code_of(path)
        self.path = path
        self.has_macros = bool(re.search(r"^#(?:define|if|pragma)", code, re.MULTILINE))
        self.directives = set(re.findall(r"^using namespace (\w+)", code, re.MULTILINE))
        unnamed = "\n".join(re.findall(r"^namespace \{$.*?^\}  $", code, re.MULTILINE | re.DOTALL))
        #: What the sources after this one would see of it.
        self.leaks = {*USING.findall(code), *((str(path), name) for name in declared_in(USING.sub("", unnamed)))}
        #: For each name that it uses unqualified, or that its headers declare, the namespaces where it may be from.
        self.origins: dict[str, set[str]] = {name: set() for name in re.findall(r"(?<![\w.])(?<!->|::)\w+", code)}
        used = set(self.origins)
        for origin, name in declared_by(path).union(*map(declared_by, headers_of(path))):
            self.origins.setdefault(name, set()).add(origin)
        #: A header that it does not include must not give these another meaning.
        self.known = {name for name in used if self.origins[name]}

    def is_disturbed_by(self, header: Path) -> bool:
        return namespace_of(header) in {namespace_of(self.path), *self.directives} and any(
            name in self.known and (origin == namespace_of(header) or self.origins[name] != {origin})
            for origin, name in declared_by(header))

    def may_follow(self, other: "Source") -> bool:
        return (not other.has_macros and other.directives <= self.directives
                and all(self.origins.get(name, {origin}) == {origin} for origin, name in other.leaks)
                and not any(map(self.is_disturbed_by, headers_of(other.path) - headers_of(self.path))))


def place_in(group: list[Source], source: Source) -> int | None:
    """The last place where the source neither disturbs a neighbour nor is disturbed."""
    place = next((number for number, other in enumerate(group) if not source.may_follow(other)), len(group))
    return place if len(group) < LARGEST_GROUP and all(other.may_follow(source) for other in group[place:]) else None


def make_groups(paths: list[Path]) -> list[list[Path]]:
    groups: list[list[Source]] = []
    for source in map(Source, sorted(paths)):
        for group in groups:
            if (place := place_in(group, source)) is not None:
                group.insert(place, source)
                break
        else:
            groups.append([source])
    return [[source.path for source in group] for group in groups]


if __name__ == "__main__":
    for members in make_groups([Path(argument) for argument in sys.argv[1:]]):
        print(*members)
