"""Pins where each of the scheduler's transformations fires, and where it must not.

These only compile. test_launched_schedules.py and tests/programs/kernels check the kernels' values.
"""

import re
import tempfile
import unittest

from harness import compile_in
from support import schedule_of

PROGRAM = """
use GPU, Math;
config const n = 100, m = 10, which = 0;
class Cell {{ var value: real; }}
proc twice(x: real): real do return 2 * x;
proc half(x: real): real do return x / 2;
on here.gpus[0] {{
  var A, B, C: [0..#n, 0..#n] real;
  var X, Y: [0..#n] real;
  var F, G: [0..#n] real(32);
  var Keys, Bins: [0..#n] int;
  const cell = new Cell(2.0);
  const choices = [twice, half];
  const f = choices[which];
  {loop}
  writeln(A, B, C, X, Y, F, G, Keys, Bins);
}}
"""


def compile_loop(loop, *flags, repeated=True):
    source = PROGRAM.format(loop=f"for 1..m {{ {loop} }}" if repeated else loop)
    with tempfile.TemporaryDirectory() as folder:
        return compile_in(folder, source, "--disable-pass=fusion", "--disable-pass=resident-steps",
                          "--dump-after=make-kernels", "--emit=llvm", *flags)


def keeps_checks(loop):
    """Whether the loop's kernel 'threads' can fail."""
    return "check " in re.search(r"^kernel .*// threads\n((?: .*\n)*)", compile_loop(loop)[1], re.MULTILINE)[1]


def plan(loop, *flags, repeated=True):
    """The changes that each pass makes, and the schedules of the loop's kernels."""
    line = PROGRAM[:PROGRAM.index("{loop}")].count("\n") + 1
    changes, output = compile_loop(loop, *flags, repeated=repeated)
    return changes, [schedule_of(name) for name in sorted(set(re.findall(rf"kernel_line{line}\w*", output)))]


class ScheduleTest(unittest.TestCase):
    def check(self, name, fires, refuses, schedule=None):
        """The pass changes the loop `fires`, and not the others. With `schedule`, it is the kernel of that name."""

        def applies(loop, *flags):
            changes, schedules = plan(loop, *flags)
            return schedule in schedules if schedule else changes[name] > 0

        self.assertTrue(applies(fires))
        self.assertFalse(applies(fires, f"--disable-pass={name}"))
        for loop in refuses:
            with self.subTest(loop):
                self.assertFalse(applies(loop))

    def test_checks_move_to_the_launch_unless_they_depend_on_data(self):
        self.check(
            "hoist-checks",
            "foreach i in 1..<m do Y[i] = X[i - 1];",
            ["foreach (y, key) in zip(Y, Keys) do y = X[key];"],
        )

    def test_only_invariant_divisors_become_multipliers(self):
        self.check(
            "divide-by-multiplying",
            "foreach i in 0..#n do Y[i] = X[(i + 1) % m];",
            ["foreach i in 1..<n do Y[i] = X[m % i];"],
        )

    def test_members_are_read_at_launch_unless_the_loop_writes_them(self):
        self.check(
            "read-members-at-launch",
            "foreach y in Y do y = cell.value;",
            ["foreach i in 0..0 { cell.value += 1; Y[i] = cell.value; }"],
        )

    def test_an_invariant_proc_value_selects_a_kernel(self):
        self.check(
            "specialize-kernels",
            "foreach y in Y do for 1..m do y = f(y);",
            ["foreach i in 0..#n do Y[i] = choices[i % 2](X[i]);"],
        )

    def test_an_accumulator_stays_in_a_register_only_if_it_is_one_element(self):
        self.check(
            "keep-in-registers",
            "foreach i in 0..#n do for k in 0..#m do Y[i] += X[k];",
            [
                "foreach i in 0..#n do for k in 0..#m do A[i, k] += X[k];",
                "foreach i in 0..#n do for k in 0..#m do if X[k] > i then Y[i] += 1;",
            ],
        )

    def test_atomics_are_privatized_only_if_nothing_observes_them(self):
        self.check(
            "privatize-atomics",
            "foreach key in Keys do gpuAtomicAdd(Bins[key], 1);",
            [
                "foreach key in Keys do key = gpuAtomicAdd(Bins[key], 1);",
                "foreach key in Keys { gpuAtomicAdd(Bins[key], 1); gpuAtomicMax(Bins[0], key); }",
                "foreach key in Keys do gpuAtomicAdd(Bins[key], Bins[0]);",
            ],
        )

    def test_only_a_parallel_reduction_is_spread(self):
        self.check(
            "spread-reductions",
            "forall i in 0..#n do Y[i] = + reduce [j in 0..#Bins[i]] A[i, Keys[j]];",
            ["forall i in 0..#n { var s = 0.0; for j in 0..#n do s += A[i, j]; Y[i] = s; }"],
        )

    def test_a_nested_loop_is_collapsed_only_if_it_is_affine_and_alone(self):
        self.check(
            "collapse-loops",
            "forall i in 0..#n { const x = X[i]; forall j in 0..i do A[i, j] = x; }",
            [
                "forall i in 0..#n do forall j in 0..Keys[i] do A[i, j] = 1;",
                "forall i in 0..#n { const x = A[i, 0]; forall j in 0..#m do A[i, j] += x; }",
            ],
        )

    def test_speculation_needs_a_loop_that_can_be_run_again(self):
        self.check(
            "speculate-on-ranges",
            "foreach i in 0..#n { var s: real(32); for x in F do s += F[i] / sqrt(x); G[i] = s; }",
            ["foreach i in 0..#n do for j in 0..#n do A[i, j] = F[i] / sqrt(F[j]);"],
        )

    def test_iterations_are_jammed_unless_the_loop_fixes_its_threads(self):
        self.check(
            "jam-iterations",
            "foreach i in 0..#n do Y[i] += X[i];",
            ["@gpu.blockSize(64) foreach i in 0..#n do Y[i] += X[i];"],
        )

    def test_products_are_tiled_unless_an_operand_is_written_or_gathered(self):
        loop = "forall (i, j) in C.domain {{ var s = 0.0; for k in 0..#n do s += {}; C[i, j] = s; }}"
        self.check(
            "stage-operands",
            loop.format("A[i, k] * B[k, j]"),
            [loop.format("A[i, k] * C[k, j]"), loop.format("A[i, k] * B[Keys[k], j]")],
        )

    def test_a_window_needs_the_same_step_for_both_indices(self):
        loop = "foreach i in 0..#m {{ var s = 0.0; for k in 0..#m do s += {}; Y[i] = s; }}"
        self.check("stage-operands", loop.format("X[i + k]"), [loop.format("X[i + 2 * k]")], "staged4")

    def test_only_reads_across_rows_are_transposed(self):
        self.check(
            "stage-operands",
            "forall (i, j) in B.domain do B[i, j] = A[j, i];",
            ["forall (i, j) in B.domain do B[j, i] = A[j, i] + 1;"],
        )

    def test_a_simple_loop_that_runs_once_has_one_kernel(self):
        loop = "foreach i in 0..#n do Y[i] += X[i];"
        self.assertEqual(plan(loop, repeated=False)[1], ["only"])
        self.assertEqual(plan(loop, "--disable-pass=tune-kernels")[1], ["only"])
        self.assertEqual(plan(loop)[1], ["jammed4", "plain"])

    def test_fields_are_loaded_early_unless_another_reference_reaches_them(self):
        cells = "const Cells = for i in 0..#n do new Cell(i); "
        self.check(
            "load-fields-early",
            cells + "foreach c in Cells do if c.value > 1 then c.value /= 2;",
            [cells + "foreach (c, key) in zip(Cells, Keys) { c.value = 1; c.value += Cells[key].value; }"],
        )

    def test_a_reduction_keeps_its_direction(self):
        self.check(
            "alternate-direction",
            "foreach i in 0..#n do Y[i] += X[i];",
            ["writeln(+ reduce X);"],
        )

    def test_only_tests_of_one_index_are_taken_for_borders(self):
        self.check(
            "assume-interior",
            "foreach i in 0..#n do if i > 0 then Y[i] = X[i - 1];",
            [
                "forall (i, j) in A.domain do if j < i then B[i, j] = A[i, j];",
                "foreach i in 0..#n do if X[i] > 0 then Y[i] = X[i];",
            ],
        )

    def test_an_index_regains_its_dimensions_only_if_the_divisor_is_invariant(self):
        self.check(
            "unflatten",
            "foreach c in 0..#(n * n) do B[c / n, c % n] = A[c / n, c % n];",
            ["foreach c in 0..#n do Y[c] = A[c / Keys[c], c % Keys[c]];"],
        )

    def test_a_narrow_index_regains_its_dimensions(self):
        loop = "foreach c in 0..<(n * n): int(32) do B[A.domain.orderToIndex(c)] = 1;"
        self.check("unflatten", loop, [])

    def test_a_default_block_size_yields_to_tuned_kernels(self):
        loop = "foreach i in 0..#n do Y[i] += X[i];"
        self.assertEqual(plan(loop, "--gpu-block-size=512")[1], plan(loop)[1])
        self.assertNotEqual(plan(f"@gpu.blockSize(512) {loop}")[1], plan(loop)[1])

    def test_checks_of_a_gather_leave_a_loop_that_only_computes(self):
        self.check(
            "defer-checks",
            "foreach i in 0..#n { var s = 0.0; for e in 0..#Bins[i] do s += X[Keys[e]]; Y[i] = s; }",
            ["foreach i in 0..#n do for e in 0..#Bins[i] do A[i, Keys[e]] = 1;"],
        )

    def test_a_row_stays_in_registers_only_if_the_loop_leaves_it_alone(self):
        search = "foreach i in 0..#n do for c in 0..#n { var s = 0.0; for d in 0..#m do s += A[i, d] * B[c, d]; %s }"
        self.check("keep-in-registers", search % "Y[i] = min(Y[i], s);", [search % "A[i, 0] = s;"])

    def test_only_the_last_store_is_carried_to_the_next_step(self):
        sweep = "foreach i in 0..#n do for j in 2..<n do A[i, j] = A[i, j - %d] / 2;"
        self.check("keep-in-registers", sweep % 1, [sweep % 2])

    def test_positions_are_narrowed_only_where_the_launch_bounds_them(self):
        self.check(
            "narrow-positions",
            "foreach i in 0..#n { var s = 0.0; for d in 0..#m do s += sin(X[min(i + d, n - 1)]); Y[i] = s; }",
            ["foreach i in 0..#n do Bins[i] = min(Keys[i], Bins[i]);"],
        )

    def test_a_sine_and_a_cosine_are_paired_only_for_one_angle(self):
        loop = "foreach i in 0..#n do Y[i] = sin(X[i]) + cos(%s);"
        self.check("pair-sines", loop % "X[i]", [loop % "2 * X[i]"])

    def test_loads_pass_a_division_but_not_a_store_to_their_array(self):
        self.check("load-first", "foreach i in 0..#n { const q = 1 / X[i]; Y[i] = q * F[i]; }",
                   ["foreach i in 0..#n { Y[Keys[i]] = 1; F[i] = Y[i]: real(32); }"])

    def test_checks_leave_ranges_and_positions_that_stay_within_the_borders(self):
        sums = "foreach i in 0..#n { var s = 0.0; %s Y[i] = s; }"
        for inside in ("for k in max(i - m, 0)..min(i + m, n - 1) do s += X[k];",
                       "for k in i % 2..<n by 2 do s += X[k];", "s = X[mod(i - 1, n)] + X[((i - 2) % n + n) % n];",
                       "for d in (-1, 1) do if X.domain.contains(i + d) then s += sin(X[i + d]);"):
            with self.subTest(inside):
                self.assertFalse(keeps_checks(sums % inside))
        self.assertTrue(keeps_checks(sums % "for k in Keys[i]..min(i + m, n - 1) do s += X[k];"))

    def test_a_short_sort_stays_in_registers(self):
        sort = """foreach i in 0..#n { var w: [0..8] real; for k in 0..8 do w[k] = X[min(i + k, n - 1)];
                    for a in 0..4 do for b in a + 1..%s do if w[b] < w[a] then w[a] <=> w[b]; Y[i] = w[4]; }"""
        self.assertEqual(plan(sort % 8)[0]["unroll-short-loops"] - plan(sort % "min(m, 8)")[0]["unroll-short-loops"], 6)

    def test_nested_loops_in_a_serial_one_get_a_block(self):
        steps = "forall i in 0..#n do for k in 1..m { const top = max reduce A[i, ..]; %s }"
        self.check("spread-reductions", steps % "forall j in 0..#n do A[i, j] /= top;",
                   [steps % "writeln(top);"], "groups")

    def test_only_loops_of_a_known_length_are_unrolled(self):
        self.check(
            "unroll-short-loops",
            "foreach i in 0..#m do for k in 0..2 do Y[i] += X[i + k];",
            ["foreach i in 0..#m do for k in 0..#m do Y[i] += X[i + k];"],
        )
