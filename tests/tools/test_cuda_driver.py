"""How programs start on GPUs and drivers of every kind, against a stand-in for NVIDIA's library."""

import re
import tempfile
import unittest
from pathlib import Path

from support import ROOT, TOYC, needs_toolkit, run

FIELDS = ("CAPABILITY", "GIB", "MULTIPROCESSORS", "THREADS", "CACHE_MIB", "SHARED_KIB")
CARDS = {
    "Tesla P100": (60, 16, 56, 2048, 4, 48),
    "Tesla V100": (70, 16, 80, 2048, 6, 96),
    "Tesla T4": (75, 15, 40, 1024, 4, 64),
    "GeForce RTX 4090": (89, 24, 128, 1536, 72, 99),
    "B200": (100, 178, 148, 2048, 126, 227),
    "GeForce RTX 5090": (120, 32, 170, 1536, 96, 99),
}
NO_DEVICE, TIMEOUT, DRIVER_MISMATCH, UNKNOWN = 100, 702, 803, 999

# The loops for which the most shared memory is planned. Only the copies give a result.
PROGRAM = """
config const n = 1024, steps = 16;
for gpu in here.gpus do on gpu {
  var A, B, C: [1..n, 1..n] real, Counts: [0..<8000] atomic int, Keys: [1..n * n] int;
  for 1..steps do forall (i, j) in C.domain {
    var sum = 0.0;
    for k in 1..n do sum += A[i, k] * B[k, j];
    C[i, j] = sum;
  }
  const inner = A.domain.expand(-1);
  for 1..steps {
    forall (i, j) in inner do B[i, j] = A[i-1, j] + A[i+1, j] + A[i, j-1] + A[i, j+1];
    forall (i, j) in inner do A[i, j] = B[i-1, j] + B[i+1, j] + B[i, j-1] + B[i, j+1];
  }
  for 1..steps do forall key in Keys do Counts[key].add(1);
}
var There: [1..3] int = [1, 2, 3], Back: [1..3] int;
on here.gpus[0] { const Copy = There; Back = Copy; }
writeln(Back);
"""

# The first loop moves 64 MB, and the second 32 kB of the 32 MB that it spans.
TRAFFIC = """\
config const n = 2000;
on here.gpus[0] {
  var A, B: [1..n, 1..n] real;
  writeln();
  forall (a, b) in zip(A, B) do a = b + 1;
  writeln();
  forall i in 1..n do A[i, 1] = B[i, 2];
  writeln();
}
"""


@needs_toolkit
class Driver(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (cls.folder / "program.toy").write_text(PROGRAM)
        headers = re.search(r"TOYC_CUDA_INCLUDE_DIR:PATH=(.*)", (TOYC.parents[1] / "CMakeCache.txt").read_text())[1]
        for command in (["cc", "-shared", "-fPIC", "-I", headers, ROOT / "tests/tools/stand_in_driver.c", "-o",
                         "libcuda.so.1"], [TOYC, "program.toy"]):
            done = run(*command, cwd=cls.folder)
            assert done.returncode == 0, done.stderr

    def run_on(self, card, *command, device="auto", **settings):
        settings = dict(zip(FIELDS, CARDS[card], strict=True), NAME=card, COUNT=1, DRIVER=12040) | settings
        environment = {f"GPU_{name}": str(value) for name, value in settings.items()}
        return run(*command or [self.folder / "program"],
                   env=environment | {"LD_LIBRARY_PATH": str(self.folder), "TOY_DEVICE": device})

    def assert_fails(self, done, pattern):
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stderr, pattern)

    def test_each_card_gets_its_code_and_launches_within_its_limits(self):
        for card, target in [("Tesla V100", 70), ("Tesla T4", 70), ("GeForce RTX 4090", 70), ("B200", 90),
                             ("GeForce RTX 5090", 90)]:
            for driver in (12000, 13000):
                with self.subTest(card, driver=driver):
                    done = self.run_on(card, DRIVER=driver)
                    self.assertEqual((done.returncode, done.stdout), (0, "1 2 3\n"), done.stderr)
                    self.assertEqual(set(done.stderr.splitlines()), {f"loaded sm_{target}"})

    def test_the_profile_gives_a_share_of_the_cards_bandwidth(self):
        # Every kernel takes 1 ms, and the memory delivers 320 GB/s.
        source = self.folder / "traffic.toy"
        source.write_text(TRAFFIC)
        table = self.run_on("Tesla T4", TOYC, "run", "--profile", source, MEMORY_MHZ=5000, BUS_BITS=256).stderr
        self.assertRegex(table, r"traffic.toy:5 +1 +1.000 +64.0 +20% ")
        self.assertRegex(table, r"traffic.toy:7 +1 +1.000 +0.0 +0% ")
        self.assertRegex(table, r"traffic.toy:5 .* driver compiles and loads kernels\n")
        self.assertIn("driver starts the GPU\n", table)

    def test_the_heap_shrinks_to_the_addresses_that_the_driver_has(self):
        for count, addresses in [(1, 1 << 40), (4, 1 << 40), (1, 1 << 30)]:
            with self.subTest(count=count, addresses=addresses):
                done = self.run_on("GeForce RTX 4090", COUNT=count, ADDRESSES=addresses)
                self.assertEqual((done.returncode, done.stdout), (0, "1 2 3\n"), done.stderr)
        self.assert_fails(self.run_on("Tesla T4", ADDRESSES=1 << 20), r"cannot reserve \d+ bytes of address space")

    def test_errors_give_the_cause_and_what_to_do(self):
        for card, settings, cause in [
            ("Tesla P100", {}, r"Tesla P100 \(compute capability 6\.0\): it is too old, and compute capability 7\.0"),
            ("Tesla T4", {"LACKS_VMM": 1}, "no virtual memory management"),
            ("Tesla T4", {"DRIVER": 11080}, "too old: it supports CUDA 11.8, and 12.0 is needed; install version 525"),
            ("Tesla T4", {"INIT_ERROR": DRIVER_MISMATCH}, r"start the NVIDIA driver: .*803\)\nhelp: .*restart"),
            ("Tesla T4", {"INIT_ERROR": UNKNOWN}, "help: .*nvidia_uvm"),
            ("GeForce RTX 4090", {"WAIT_ERROR": TIMEOUT}, "help: .*watchdog"),
        ]:
            with self.subTest(cause):
                self.assert_fails(self.run_on(card, **settings), cause + ".*TOY_DEVICE=cpu")
        self.assertIn("(unusable: it is too old", self.run_on("Tesla P100", TOYC, "devices").stdout)

    def test_with_no_gpu_the_cpu_stands_in_unless_cuda_is_asked_for(self):
        small = [self.folder / "program", "--n=8"]
        done = self.run_on("Tesla T4", *small, INIT_ERROR=NO_DEVICE)
        self.assertEqual(done.stdout, "1 2 3\n")
        self.assertIn("note: no NVIDIA GPU is visible; using the CPU", done.stderr)
        self.assertEqual(self.run_on("Tesla T4", TOYC, "devices", INIT_ERROR=NO_DEVICE).stderr, done.stderr)
        self.assert_fails(self.run_on("Tesla T4", device="cuda", INIT_ERROR=NO_DEVICE), "TOY_DEVICE is cuda, but")
        self.assertEqual(self.run_on("Tesla P100", *small, device="cpu").stdout, "1 2 3\n")
