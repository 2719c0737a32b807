"""Which CPU loops get threads, lose their checks and are vectorized."""

import re
import unittest

from support import toyc_on

ARRAYS = "config const n = 1000; var A, B: [1..n] real = noinit, Where: [1..n] int = noinit; var s = 0.0;\n"


class CpuLoops(unittest.TestCase):
    def compile(self, code, *flags):
        done = toyc_on(ARRAYS + code + "\nwriteln(s, A[1]);", *flags)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout + done.stderr

    def changes(self, name, code):
        return int(re.search(rf"^{name} +\S+ +(\d+)$", self.compile(code, "--time-passes"), re.MULTILINE)[1])

    def threaded_loops(self, code):
        return self.compile(code, "--dump-after=cpu").count("call toy_parallel_for")

    def test_only_a_loop_that_is_worth_it_gets_threads(self):
        for code, loops in {
            "forall i in 1..n do A[i] = i;": 1,
            "forall i in 1..4 do for j in 1..n do if j % 4 + 1 == i then A[j] = i;": 1,
            "forall i in 1..n do forall j in 1..n do if i == j then A[j] = i;": 1,
            "forall i in 1..4 do A[i] = i;": 0,
            "foreach i in 1..n do A[i] = i;": 0,
        }.items():
            with self.subTest(code):
                self.assertEqual(self.threaded_loops(code), loops)

    def test_checks_are_hoisted_only_where_the_indices_are_known_ahead(self):
        for code, versions in {
            "for i in 2..n do A[i] = B[i - 1];": 1,
            "proc get(i) do return B[i - 1]; for i in 2..n do s += get(i);": 1,
            "for w in Where do A[w] = 1;": 0,
            "var k = 1; for 1..n { A[k] = 1; k *= 2; }": 0,
        }.items():
            with self.subTest(code):
                self.assertEqual(self.changes("cpu-hoist-checks", code), versions)

    def test_only_a_parallel_sum_is_reordered(self):
        packed_sum = r"fadd reassoc <\d+ x double>"
        self.assertRegex(self.compile("forall i in 1..n with (+ reduce s) do s += B[i];", "--emit=llvm"), packed_sum)
        self.assertNotIn("reassoc", self.compile("for i in 1..n do s += B[i];", "--emit=llvm"))

    def test_a_loop_over_an_object_is_vectorized(self):
        code = """
            class Grid {
              var U, V: [1..n] real;
              proc step() { for i in 2..n do V[i] = U[i] / U[i - 1]; }
            }
            var grid = new Grid();
            grid.step();
            s = grid.V[2];"""
        self.assertRegex(self.compile(code, "--emit=llvm"), r"fdiv <\d+ x double>")
