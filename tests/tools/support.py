"""What the end-to-end tests of toyc's tools share."""

import os
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOYC = Path(os.environ.get("TOYC", ROOT / "build/bin/toyc")).resolve()


def run(*command, cwd=None, env=None, **options):
    """Runs a command on the emulated device, and captures its output unless the options say otherwise."""
    environment = os.environ | {"TOY_DEVICE": "emulated"} | (env or {})
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command, cwd=cwd, env=environment, text=True, errors="replace", timeout=300, check=False,
                          **streams | options)


needs_toolkit = unittest.skipUnless("libdevice: /" in run(TOYC, "--version").stdout, "needs the CUDA Toolkit")


def toyc_on(text, *arguments, name="example.toy", **options):
    """Runs toyc on a source that has this text, in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(text)
        return run(TOYC, *arguments, name, cwd=folder, **options)


def in_parallel(function, items):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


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
