"""What kernels that use objects and proc values compile to."""


from support import ROOT, TOYC, FolderTest, in_parallel, needs_toolkit, run

CASES = ROOT / "tests/programs/acceptance"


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
