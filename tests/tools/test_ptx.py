"""What kernels that use objects and proc values compile to."""

import re

from support import ROOT, TOYC, FolderTest, in_parallel, needs_toolkit, run

CASES = ROOT / "tests/programs/acceptance"


def ptxas():
    return re.search("ptxas: (.*)", run(TOYC, "--version").stdout)[1]


@needs_toolkit
class Ptx(FolderTest):
    def test_objects_and_proc_values_need_no_indirect_call(self):
        sources = sorted([*CASES.glob("objects/*.toy"), *CASES.glob("procs/*.toy")])
        self.assertGreater(len(sources), 10)
        texts = in_parallel(lambda source: self.succeed(TOYC, "--emit=ptx", source), sources)
        for source, ptx in zip(sources, texts, strict=True):
            with self.subTest(source.name):
                self.assertIn(".entry", ptx)
                # An indirect call names a register, and a prototype or a list of targets.
                self.assertNotRegex(ptx, r"\.callprototype|\.calltargets|\bcall(\.uni)?\s+(\(\w+\),\s*)?%")

    def test_the_oldest_and_a_recent_architecture_assemble(self):
        source = self.write("clamp.toy", """
            use Math;
            on here.gpus[0] {
              var A: [1..4] real(32);
              foreach i in 1..4 do A[i] = max(min(sin(i: real(32)), 0.5), A[i]);
              writeln(A);
            }""")
        for arch in ("sm_75", "sm_90"):
            self.assertEqual(self.succeed(TOYC, "run", f"--gpu-arch={arch}", source), "0.5 0.5 0.14112 0.0\n")

    def test_every_architecture_assembles(self):
        report = self.succeed(ROOT / "scripts/assemble", "bench/basic/toy/matmul.toy",
                              env={"TOYC": str(TOYC), "PTXAS": ptxas() + " -O0"})
        self.assertRegex(report, "assemble for .*sm_75 .*sm_89 sm_90")

    def test_an_intrinsic_that_the_gpu_lacks_is_an_error(self):
        source = self.write("lacks.toy", """
            @gpu.only extern "llvm.x86.rdtsc" proc ticks(): int;
            on here.gpus[0] {
              var A: [1..4] int;
              @assertOnGpu foreach i in 1..4 do A[i] = ticks();
              writeln(A);
            }""")
        done = run(TOYC, source, cwd=self.folder)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"error: .*llvm\.x86\.rdtsc")

    def atomics_in(self, body):
        """How many of a loop's kernels have a fence, how many have none, and their text."""
        source = self.write("atomics.toy", """
            use GPU;
            config const n = 1000;
            proc walk(depth: int, ref visits: atomic int): void {
              visits.add(1);
              if depth > 0 then walk(depth - 1, visits);
            }
            on here.gpus[0] {
              var X, Y: [0..n] atomic int, In, Out, Plain, Tail: [0..n] int;
              @assertOnGpu foreach i in 0..n { """ + body + """ }
            }""")
        ptx = self.succeed(TOYC, "--emit=ptx", source)
        kernels = [kernel.split("\n}\n")[0] for kernel in ptx.split(".entry")[1:]]
        fenced = [bool(re.search(r"fence\.|membar", kernel)) for kernel in kernels if "atom." in kernel]
        return fenced.count(True), fenced.count(False), ptx

    def test_atomics_that_could_be_seen_out_of_order_have_fences(self):
        for body in ["while !X[0].compareAndSwap(0, 1) { } Out[0] += i; X[0].write(0);",
                     "Plain[In[i]] = 1; if X[0].fetchAdd(1) == n then Out[0] = + reduce Plain;",
                     "X[i].exchange(1); Out[i] = X[n - i].read();",
                     "X[In[i]].add(1); Y[0].add(1); Out[i] = Y[0].read() - X[0].read();",
                     "while gpuAtomicCAS(Plain[0], 0, 1) != 0 { } Out[0] += i; gpuAtomicExch(Plain[0], 0);"]:
            with self.subTest(body):
                fenced, unfenced, _ = self.atomics_in(body)
                self.assertEqual((fenced > 0, unfenced), (True, 0))

    def test_other_atomics_have_a_kernel_with_no_fence(self):
        for body in ["X[In[i]].add(1); Y[In[i]].max(i);",
                     "Out[X[0].fetchAdd(1)] = In[i];",
                     "for j in 0..In[i] do if gpuAtomicCAS(Plain[j], 0, 1) == 0 then "
                     "Out[gpuAtomicAdd(Tail[0], 1)] = j;",
                     "X[i].exchange(1, memoryOrder.relaxed); Out[i] = X[n - i].read(memoryOrder.relaxed);"]:
            with self.subTest(body):
                self.assertGreater(self.atomics_in(body)[1], 0)

    def test_a_threads_own_atomic_is_plain_memory(self):
        self.assertNotIn("atom.local", self.atomics_in("var own: atomic int; own.add(i); Out[i] = own.read();")[2])
        self.assertIn("isspacep.local", self.atomics_in("var own: atomic int; walk(i, own); Out[i] = own.read();")[2])
