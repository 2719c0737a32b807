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

from support import ON_THIS_MACHINE, OPEN_MPI, ROOT, TOYC, events_in, in_parallel, run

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

        def build(source: Path) -> subprocess.CompletedProcess[str]:
            flags = ["--profile"] * (source.stem == "profiled")
            return run(TOYC, source.name, *flags, "-o", cls.folder / source.stem, cwd=SOURCES)

        for done in in_parallel(build, sorted(SOURCES.glob("*.toy"))):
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

    def test_toyc_run_starts_nodes_and_profiles_their_kernels(self) -> None:
        source = self.folder / "fused.toy"
        source.write_text("on Locales[1] do on here.gpus[0] {\n  var A, B: [1..9000] int;\n"
                          "  forall i in A.domain do A[i] = i;\n  B = A * 2;\n  writeln(B[7]);\n}\n")
        for launcher in filter(None, (OPEN_MPI, MPICH)):
            done = run(TOYC, "run", "--profile", source.name, "-nl", "2", cwd=self.folder,
                       env=ON_THIS_MACHINE | {"TOY_MPIEXEC": launcher})
            self.assertEqual(done.stdout, "14\n")
            self.assertRegex(done.stderr, r"fused.toy:3 .*also for fused.toy:4")

    def test_arrays_print_the_same_over_any_nodes_and_gpus(self) -> None:
        for nodes, gpus in [(1, 0), (3, 0), (4, 0), (1, 4), (2, 2)]:
            with self.subTest(nodes=nodes, gpus=gpus):
                self.expect_golden("arrays", self.start("arrays", f"-nl{nodes}", f"--onGpus={str(gpus > 0).lower()}",
                                                        TOY_EMULATED_GPUS=str(max(gpus, 1))))

    def test_loops_scans_and_sorts_agree_with_ordinary_arrays(self) -> None:
        for name in ["random_loops", "scans_and_sorts", "neighbours"]:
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
        for on_gpus in ["false", "true"]:
            printed = self.start("halo", "-nl4", f"--n={side - 2}", f"--steps={steps}", f"--onGpus={on_gpus}").stdout
            gets = re.findall(r"^\| +\d \| +(\d+) \|", printed, re.MULTILINE)
            self.assertEqual(gets, [str(steps * neighbours)] * 4, printed)
            messages, sent = zip(*re.findall(r"messages = (\d+), bytesSent = (\d+)", printed), strict=True)
            self.assertLessEqual(max(map(int, messages)), 2 * neighbours * steps)
            self.assertLess(sum(map(int, sent)), 1.1 * 4 * steps * neighbours * side // 2 * 8)
            for held in printed.splitlines()[-1].split():
                self.assertLess(int(held), 1.3 * 2 * side * side * 8 / 4)

    def test_a_row_of_nodes_sends_two_messages_for_each_neighbour(self) -> None:
        printed = self.start("halo", "-nl5", "--n=200", "--steps=4").stdout
        messages = [int(count) // 4 for count in re.findall(r"messages = (\d+)", printed)]
        self.assertTrue(all(sent <= most for sent, most in zip(messages, [2, 4, 4, 4, 2], strict=True)), printed)

    def test_the_gpus_of_a_node_copy_halos_from_each_other(self) -> None:
        table = self.start("halo", "--onGpus", "--steps=2", TOY_EMULATED_GPUS="4", TOY_PROFILE="1").stderr
        self.assertRegex(table, r"halo.toy:14( +-){4} +\d+( +-){3} +\S+  assignment to an array")
        self.assertNotRegex(table, r"halo.toy:14 .* k?B ")

    def test_the_profile_has_each_node_and_the_lines_of_far_accesses(self) -> None:
        table = self.start("profiled", "-nl3", TOY_PROFILE="1").stderr
        self.assertRegex(table, r"profiled.toy:9 .* host fetches pages of an array")
        self.assertRegex(table, r"profiled.toy:10 .* atomic operation on locale 0")
        self.start("profiled", "-nl3", f"--folder={self.folder / 'marked'}")
        events = events_in(self.folder / "marked/marked-0.json")
        tracks = {event["pid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
        self.assertEqual([tracks[event["pid"]] for event in events if event["name"] == "part of a distributed loop"],
                         [f"locale {node} host" for node in range(3)])
        self.assertIn("by hand", [event["name"] for event in events])

    def test_a_failure_is_reported_once_with_its_locale(self) -> None:
        done = self.start("faults", "-nl", "3", "--what=halt")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"\Afaults.toy:8: error: halt reached - stop\nnote: this was on locale [12]\n\Z")
        done = self.start("faults", "-nl", "3", "--what=bounds")
        self.assertRegex(done.stderr, r"\Afaults.toy:9: .*\nnote: index was 13 .*\nnote: this was on locale 2\n\Z")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(self.start("faults", "-nl2", "--what=memory").stderr, r"\Afaults.toy:11: .* out of memory")

    def test_any_node_can_exit(self) -> None:
        self.assertEqual(self.start("faults", "-nl", "2", "--what=exit").returncode, 3)

    def test_a_killed_node_or_launcher_ends_the_job(self) -> None:
        for launcher, victim in [(OPEN_MPI, 1), (MPICH or OPEN_MPI, 0), (OPEN_MPI, 3), (MPICH or OPEN_MPI, 3)]:
            with self.subTest(launcher=launcher, victim=victim), subprocess.Popen(
                    [self.folder / "faults", "-nl", "3", "--what=wait"], text=True, stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                    env=os.environ | ON_THIS_MACHINE | {"TOY_MPIEXEC": str(launcher)}) as job:
                assert job.stdout is not None
                processes = [*(int(job.stdout.readline()) for _ in range(3)), job.pid]
                os.kill(processes[victim], signal.SIGKILL)
                deadline = time.monotonic() + 10
                while any(map(is_alive, processes)) and time.monotonic() < deadline:
                    time.sleep(0.05)
                self.assertFalse(any(map(is_alive, processes)))
                self.assertNotEqual(job.wait(), 0)

    def test_says_what_is_missing(self) -> None:
        self.assertIn("several locales need MPI", self.start("faults", "-nl", "2", TOY_MPIEXEC="/absent").stderr)
        self.assertIn("TOY_MPI_LIBRARY", self.start("faults", "-nl", "2", TOY_MPI_LIBRARY="/absent").stderr)
        self.assertIn("must be 1 or more", self.start("faults", "-nl", "0").stderr)
