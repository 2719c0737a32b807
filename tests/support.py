"""What the end-to-end tests share: running toyc and its programs, and reading what they report."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOYC = Path(os.environ.get("TOYC", ROOT / "build/bin/toyc")).resolve()
#: For the tests that a real GPU can run too.
DEVICE = os.environ.get("TOY_DEVICE", "emulated")
OPEN_MPI = shutil.which("mpiexec.openmpi") or shutil.which("mpiexec")
#: Nodes talk through shared memory and loopback.
ON_THIS_MACHINE = {
    "TOY_MPIEXEC": OPEN_MPI or "", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo", "HYDRA_IFACE": "lo", "UCX_TLS": "self,sm",
}


def run(*command, cwd=None, env=None, timeout=300, **options):
    """Runs a command on the emulated device, and captures its output unless the options say otherwise."""
    environment = os.environ | {"TOY_DEVICE": "emulated"} | (env or {})
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command, cwd=cwd, env=environment, text=True, errors="replace", timeout=timeout, check=False,
                          **streams | options)


def needs_toolkit(test):
    return unittest.skipUnless("libdevice: /" in run(TOYC, "--version").stdout, "needs the CUDA Toolkit")(test)


def toyc_on(text, *arguments, name="example.toy", **options):
    """Runs toyc on a source that has this text, in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(text)
        return run(TOYC, *arguments, name, cwd=folder, **options)


def in_parallel(function, items, jobs=None):
    with ThreadPoolExecutor(jobs or os.cpu_count()) as pool:
        return list(pool.map(function, items))


def changes_in(output):
    """How many changes each pass made, from what --time-passes prints."""
    return Counter({name: int(count) for name, count in re.findall(r"^(\S+) +[\d.]+ +(\d+)$", output, re.M)})


def events_in(timeline):
    """Empty if the program wrote no profile."""
    return json.loads(timeline.read_text())["traceEvents"] if timeline.exists() and timeline.stat().st_size else []


def schedule_of(kernel):
    """A kernel's name ends in its schedule if its loop has several."""
    match = re.search(r"_line[\d_]+_([a-z]+\d*)(_\d+)?$", kernel)
    return match[1] if match else "only"


def schedules_in(events):
    """That of each launch, in order."""
    return [schedule_of(event["name"]) for event in events if re.fullmatch(r"kernel \S+", event["name"])]


class FolderTest(unittest.TestCase):
    """Each test works in an empty folder."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def succeed(self, *command, **options):
        """Returns the command's standard output."""
        done = run(*command, cwd=self.folder, **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout
