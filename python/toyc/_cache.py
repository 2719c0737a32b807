"""Compiles sources to libraries, and keeps those for as long as all their inputs stay the same.

A request (the compiler, the flags and the sources' paths) has a folder. Each library in it has a folder of its own,
named by the digests of its inputs, which appears whole or not at all: so processes need no locks.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from toyc._command import compiler
from toyc._errors import CompileError

_LIBRARY = "libmodule.so"
_ENVIRONMENT = ("CUDA_HOME", "CUDA_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH",
                "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CXX", "TOY_DEVICE")
_LARGEST_TO_READ = 1 << 20


def folder() -> Path:
    named = os.environ.get("TOYC_CACHE_DIR")
    path = Path(named) if named else Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "toyc"
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path.absolute()


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def _fingerprint(path: Path) -> object:
    try:
        status = path.stat()
        if status.st_size > _LARGEST_TO_READ:
            return str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ino
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None


def _state_of(inputs: Iterable[Path]) -> str:
    return digest([(str(path), _fingerprint(path)) for path in inputs])


@cache
def _processor() -> str:
    """Code is made for the machine that compiles it, and machines may share a cache."""
    return next((line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("flags")), "")


def _toolchain() -> object:
    toyc = compiler()
    toolkit = Path(os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda")
    files = [toyc, *sorted((toyc.parents[1] / "lib/toyc").iterdir()), *sorted(toolkit.glob("nvvm/libdevice/*"))]
    return _state_of(files), _processor(), [os.environ.get(name) for name in _ENVIRONMENT]


def _inputs_of(library: Path) -> list[Path]:
    manifest = json.loads(library.with_suffix(".json").read_bytes())
    return [Path(os.fsdecode(bytes.fromhex(path))) for path in manifest["inputs"]]


def is_current(library: Path) -> bool:
    """For one in the cache."""
    try:
        return library.is_file() and library.parent.name == _state_of(_inputs_of(library))
    except (OSError, ValueError):
        return False


@dataclass(frozen=True)
class Request:
    sources: Sequence[Path]
    flags: Sequence[str]
    # Where relative paths in the flags start.
    working_folder: Path

    def library(self, *more_flags: str) -> Path:
        """Compiles it if need be."""
        arguments = [*self.flags, *more_flags, *map(str, self.sources)]
        home = folder() / digest([_toolchain(), arguments, str(self.working_folder)])
        home.mkdir(exist_ok=True)
        for library in sorted(home.glob(f"[!.]*/{_LIBRARY}"), key=lambda path: -path.stat().st_mtime):
            if is_current(library):
                return library
        while (made := self._compile(arguments, home)) is None:
            pass
        return made

    def _compile(self, arguments: list[str], home: Path) -> Path | None:
        """None if an input changed meanwhile."""
        with tempfile.TemporaryDirectory(prefix=".", dir=home) as scratch:
            partial = Path(scratch, "partial")
            start = time.time_ns()
            done = subprocess.run(
                [compiler(), *arguments, "--library-python", "-o", partial / _LIBRARY], cwd=self.working_folder,
                stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", check=False)
            if done.returncode != 0:
                raise CompileError(done.stderr.rstrip() or f"toyc ended with the status {done.returncode}")
            print(done.stdout, end="")
            print(done.stderr, end="", file=sys.stderr)
            inputs = _inputs_of(partial / _LIBRARY)
            final = home / _state_of(inputs)
            if any(path.exists() and start <= path.stat().st_mtime_ns <= time.time_ns() for path in inputs):
                return None
            try:
                partial.rename(final)
            except OSError:
                # Another process was first, or what is there is damaged.
                if not is_current(final / _LIBRARY):
                    for file in partial.iterdir():
                        file.replace(final / file.name)
            return final / _LIBRARY


def source_for(text: str, name: str) -> Path:
    """A file that holds the text."""
    path = folder() / "text" / digest(text) / f"{name}.toy"
    contents = text.encode(errors="surrogateescape")
    if not path.is_file() or path.read_bytes() != contents:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            partial.write(contents)
        Path(partial.name).replace(path)
    return path
