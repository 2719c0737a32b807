"""Programs under a machine's limits, on other CPUs, and with no GPU."""

import os
import re
import resource
import shutil
import unittest
from pathlib import Path

from support import TOYC, FolderTest, needs_toolkit, run

GIB = 1 << 30
ON_CPU = {"TOY_DEVICE": "cpu"}


def limited(which, value):
    return {"preexec_fn": lambda: resource.setrlimit(which, (value, value))}


class Machines(FolderTest):
    def build(self, text, *flags, **options):
        self.succeed(TOYC, *flags, self.write("program.toy", text), **options)
        return self.folder / "program"

    def test_most_of_a_limit_on_addresses_is_usable(self):
        program = self.build("""
            use CTypes;
            config const mib = 0, withGpu = false;
            const memory = allocate(uint(8), (mib << 20): c_size_t);
            if withGpu then on here.gpus[0] { var A: [1..4] int = 1..4; writeln(+ reduce A); }
            writeln(memory != nil);""")
        limit = limited(resource.RLIMIT_AS, 2 * GIB)
        self.assertEqual(self.succeed(program, "--mib=900", **limit), "true\n")
        self.assertEqual(self.succeed(program, "--mib=300", "--withGpu", **limit), "10\ntrue\n")
        self.assertIn("raise 'ulimit -v'", run(program, "--mib=900", "--withGpu", **limit).stderr)

    @unittest.skipUnless(resource.getrlimit(resource.RLIMIT_STACK)[1] == resource.RLIM_INFINITY, "stacks are limited")
    def test_an_unlimited_stack_is_large_for_tasks_too(self):
        program = self.build("""
            proc depth(n: int): int { if n == 0 then return 0; const below = depth(n - 1); return below + n % 2; }
            config const n = 2_000_000;
            sync begin writeln(depth(n));""")
        self.assertEqual(self.succeed(program, **limited(resource.RLIMIT_STACK, resource.RLIM_INFINITY)), "1000000\n")

    def test_target_cpu(self):
        source = self.write("sum.toy",
                            "config const n = 99; var A: [1..n] real = 1; A = A * A + 2; writeln(+ reduce A);")
        for cpu, has_avx in [("x86-64", False), ("nehalem", False), ("znver3", True)]:
            with self.subTest(cpu):
                self.succeed(TOYC, f"--target-cpu={cpu}", source)
                self.assertEqual("%ymm" in self.succeed("objdump", "-d", "sum"), has_avx)
        done = run(TOYC, "run", "--target-cpu=x86-64-v4", source)
        if "avx512vl" in Path("/proc/cpuinfo").read_text():
            self.assertEqual(done.stdout, "297.0\n")
        else:
            self.assertRegex(done.stderr, r"newer CPU \(x86-64-v4\); compile it with --target-cpu=x86-64")
        self.assertIn("found 'pentium'", run(TOYC, "--target-cpu=pentium", source).stderr)

    @unittest.skipUnless(shutil.which("qemu-x86_64"), "needs QEMU")
    def test_too_old_a_cpu_gets_advice(self):
        program = self.build("writeln(1);", "--target-cpu=x86-64-v3")
        for cpu, level in [("qemu64", "x86-64"), ("Nehalem", "x86-64-v2")]:
            self.assertIn(f"compile it with --target-cpu={level} to", run("qemu-x86_64", "-cpu", cpu, program).stderr)

    def test_pages_change_hands_under_gvisor(self):
        # It reports a write as a read, and has no /proc/self/mem.
        sandbox = ["runsc", f"--root={self.folder}/state", "--network=none", "--ignore-cgroups", "do"]
        if not shutil.which("runsc") or run(*sandbox, "true").returncode != 0:
            self.skipTest("needs runsc, and the right to use it")
        program = self.build("""
            config const n = 100_000;
            var A: [1..n] real;
            for 1..3 {
              on here.gpus[0] do @assertOnGpu foreach a in A do a += 1;
              coforall task in 1..4 do for i in task..n by 4 do if A[i] > 0 then A[i] *= 2;
            }
            writeln(+ reduce A / n);""")
        self.assertEqual(self.succeed(*sandbox, "env", "TOY_DEVICE=emulated", program, timeout=60), "14.0\n")

    @needs_toolkit
    def test_with_no_toolkit_the_report_agrees_with_the_warning(self):
        if not shutil.which("unshare") or run("unshare", "-rm", "true").returncode != 0:
            self.skipTest("needs unshare, and the right to use it")
        hide = ("unshare", "-rm", "sh", "-ec",
                'while found=$("$0" --version | sed -n "s|^.*libdevice: /|/|p"); [ "$found" ]; '
                'do mount -t tmpfs none "${found%/*}"; done; exec "$0" "$@"', TOYC)
        for value, outcome, warnings in [("a * a", "the GPU", 0), ("sin(a)", "the CPU, for want of .* Toolkit", 1)]:
            self.write("a.toy", f"use Math; var A: [1..4] real; on here.gpus[0] do foreach a in A do a = {value};")
            for command in (["check"], ["run"]):
                done = run(*hide, *command, "--report-gpu=short", "a.toy", cwd=self.folder, env={"TOY_DEVICE": "auto"})
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertRegex(done.stdout, f"this loop runs on {outcome}\n")
                self.assertEqual(done.stderr.count("will not use a GPU"), warnings)

    def test_cxx_names_the_compiler(self):
        source = self.write("a.toy", "writeln(1);")
        commands = self.succeed(TOYC, "--print-commands", source, env={"CXX": "env g++"})
        self.assertTrue(commands.startswith("env g++ "), commands)
        self.assertIn("CXX names 'absent++'", run(TOYC, source, cwd=self.folder, env={"CXX": "absent++"}).stderr)

    def test_the_cpu_stands_in_for_a_gpu_unnoticed(self):
        program = self.build("""
            use GPU;
            config const n = 1 << 20, firstBad = n;
            on here.gpus[0] {
              var A: [0..<n] int, Asked: [0..<4] bool, Next: [0..<32] int;
              @assertOnGpu foreach i in 0..<n do A[if i < firstBad then i else n + i] = i;
              @assertOnGpu foreach i in 0..<4 do Asked[i] = onGpu();
              @assertOnGpu @gpu.blockSize(32) foreach i in 0..<32 do Next[i] = gpuShuffleDown(A[i], 1);
              forall i in 0..<n do if i % (n / 4) == n / 4 - 1 then writeln(i);
              writeln(+ reduce A, " ", Asked, " ", Next[5], " ", A.locale, " ", here.isGpu());
            }""")
        for arguments in ([], ["--firstBad=500000"]):
            emulated, on_cpu = run(program, *arguments), run(program, *arguments, env=ON_CPU)
            self.assertEqual(emulated.returncode, len(arguments))
            self.assertEqual((on_cpu.stdout, on_cpu.stderr), (emulated.stdout, emulated.stderr))

    def test_the_cpu_keeps_no_second_copy(self):
        program = self.build("""
            use IO;
            var A: [1..8 << 20] int = 1;
            on here.gpus[0] do @assertOnGpu foreach a in A do a += 1;
            writeln(A[1]);
            for line in openReader("/proc/self/status").lines() do write(line);""", env={"TOY_DEVICE": "cuda"})
        for device, copies in [("cpu", 1), ("emulated", 2)]:
            kib = re.search(r"VmHWM:\s*(\d+)", self.succeed(program, env={"TOY_DEVICE": device}))[1]
            self.assertEqual(round(int(kib) / (64 << 10)), copies)

    def test_a_profile_shows_kernels_unless_the_cpu_is_asked_for(self):
        program = self.build("var A: [1..99] int; on here.gpus[0] do foreach a in A do a += 1;")
        self.assertIn("kernel", run(program, env={"TOY_PROFILE": "1", "TOY_DEVICE": "auto"}).stderr)
        self.assertNotIn("kernel", run(program, env={"TOY_PROFILE": "1"} | ON_CPU).stderr)

    def test_chapels_variable_sets_the_threads(self):
        program = self.build("writeln(here.maxTaskPar);")
        self.assertEqual(self.succeed(program, env={"CHPL_RT_NUM_THREADS_PER_LOCALE": "7"}), "7\n")
        self.assertLessEqual(int(self.succeed(program, env={"CHPL_RT_NUM_THREADS_PER_LOCALE": "MAX_LOGICAL"})),
                             os.cpu_count())
