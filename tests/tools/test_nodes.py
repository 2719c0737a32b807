"""Programs on several nodes: real processes of a real MPI, which talk through shared memory and loopback."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from support import ON_THIS_MACHINE, OPEN_MPI, ROOT, TOYC, in_parallel, run

SOURCES = ROOT / "tests/tools/nodes"
MPICH = shutil.which("mpiexec.mpich")


def is_alive(process: int) -> bool:
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@unittest.skipUnless(OPEN_MPI, "needs MPI")
class Nodes(unittest.TestCase):
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for done in in_parallel(lambda source: run(TOYC, source.name, "-o", cls.folder / source.stem, cwd=SOURCES),
                                sorted(SOURCES.glob("*.toy"))):
            assert done.returncode == 0, done.stderr

    def start(self, name: str, *arguments: str, **settings: str) -> subprocess.CompletedProcess[str]:
        return run(self.folder / name, *arguments, env=ON_THIS_MACHINE | settings)

    def expect_golden(self, name: str, done: subprocess.CompletedProcess[str]) -> None:
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual(done.stdout, (SOURCES / f"{name}.good").read_text())

    def test_tasks_print_the_same_on_any_number_of_nodes(self) -> None:
        for nodes in "123":
            with self.subTest(nodes=nodes):
                self.expect_golden("tasks", self.start("tasks", "-nl", nodes))

    def test_arrays_print_the_same_over_any_nodes_and_gpus(self) -> None:
        for nodes, gpus in [(1, 0), (3, 0), (4, 0), (1, 4), (2, 2)]:
            with self.subTest(nodes=nodes, gpus=gpus):
                self.expect_golden("arrays", self.start("arrays", f"-nl{nodes}", f"--onGpus={str(gpus > 0).lower()}",
                                                        TOY_EMULATED_GPUS=str(max(gpus, 1))))

    def test_loops_scans_and_sorts_agree_with_ordinary_arrays(self) -> None:
        for name in ["random_loops", "scans_and_sorts"]:
            for nodes, gpus in [(3, 0), (1, 3), (2, 2)]:
                with self.subTest(name, nodes=nodes, gpus=gpus):
                    self.expect_golden(name, self.start(name, f"-nl{nodes}", f"--onGpus={str(gpus > 0).lower()}",
                                                        TOY_EMULATED_GPUS=str(max(gpus, 1))))

    def test_halos_can_go_from_gpu_to_gpu(self) -> None:
        self.expect_golden("arrays", self.start("arrays", "-nl2", "--onGpus", TOY_MPI_DEVICE_MEMORY="1"))

    def test_the_cpu_takes_over_a_loop_that_its_gpu_cannot_serve(self) -> None:
        for nodes, gpus in [("1", "3"), ("3", "1")]:
            self.expect_golden("far_kernels", self.start("far_kernels", "-nl", nodes, TOY_EMULATED_GPUS=gpus))
        done = self.start("far_kernels", "-nl2", "--insists")
        self.assertRegex(done.stderr, r"far_kernels.toy:38: error: this loop must run on the GPU, but follows a ref")
        self.assertRegex(self.start("far_kernels", "-nl2", TOY_PROFILE="1").stderr,
                         r"far_kernels.toy:25 .* loop runs on the CPU: it has atomic operations")

    @unittest.skipUnless(MPICH, "needs MPICH")
    def test_runs_under_the_launcher_of_mpich(self) -> None:
        for name in ["tasks", "arrays"]:
            self.expect_golden(name, run(MPICH, "-n", "2", self.folder / name, env=ON_THIS_MACHINE))

    def test_a_halo_takes_one_message_from_each_neighbour(self) -> None:
        side, steps, neighbours = 2048, 4, 2
        printed = self.start("halo", "-nl", "4", f"--n={side - 2}", f"--steps={steps}").stdout
        gets = re.findall(r"^\| +\d \| +(\d+) \|", printed, re.MULTILINE)
        self.assertEqual(gets, [str(steps * neighbours)] * 4, printed)
        # The first node also starts the others' parts.
        for messages, sent in re.findall(r"messages = (\d+), bytesSent = (\d+)", printed)[1:]:
            self.assertLessEqual(int(messages), 2 * neighbours * steps + 1)
            self.assertLess(int(sent), 1.1 * steps * neighbours * side // 2 * 8)
        for held in printed.splitlines()[-1].split():
            self.assertLess(int(held), 1.3 * 2 * side * side * 8 / 4)

    def test_a_failure_is_reported_once_with_its_locale(self) -> None:
        done = self.start("faults", "-nl", "3", "--what=halt")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"\Afaults.toy:8: error: halt reached - stop\nnote: this was on locale [12]\n\Z")
        done = self.start("faults", "-nl", "3", "--what=bounds")
        self.assertRegex(done.stderr, r"\Afaults.toy:9: .*\nnote: index was 13 .*\nnote: this was on locale 2\n\Z")

    def test_any_node_can_exit(self) -> None:
        self.assertEqual(self.start("faults", "-nl", "2", "--what=exit").returncode, 3)

    def test_a_killed_node_ends_the_job(self) -> None:
        with subprocess.Popen([self.folder / "faults", "-nl", "3", "--what=wait"], text=True, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              env=os.environ | ON_THIS_MACHINE) as job:
            assert job.stdout is not None
            processes = [int(job.stdout.readline()) for _ in range(3)]
            os.kill(processes[1], signal.SIGKILL)
            self.assertNotEqual(job.wait(timeout=30), 0)
        deadline = time.monotonic() + 10
        while any(map(is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertFalse(any(map(is_alive, processes)))

    def test_says_what_is_missing(self) -> None:
        self.assertIn("several locales need MPI", self.start("faults", "-nl", "2", TOY_MPIEXEC="/absent").stderr)
        self.assertIn("TOY_MPI_LIBRARY", self.start("faults", "-nl", "2", TOY_MPI_LIBRARY="/absent").stderr)
        self.assertIn("must be 1 or more", self.start("faults", "-nl", "0").stderr)
