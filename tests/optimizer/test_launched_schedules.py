"""Each schedule is the one launched for the loops that it is meant for, and gives the plain kernel's bits."""

from harness import PassTest, run


def program(declarations, loop):
    """Fills and shows every array whose name is one capital letter."""
    arrays = [name for name in "ABCXY" if f"{name}:" in declarations or f"{name}," in declarations]
    return f"""config const zero = 0;
        {declarations}
        {" ".join(f"fill({name}, {seed}, 7);" for seed, name in enumerate(arrays))}
        on here.gpus[0] do {loop}
        {" ".join(f"show({name});" for name in arrays)}"""


class Launched(PassTest):
    def launches(self, schedule, declarations, loop, fails=False):
        optimized, _ = self.compare(program(declarations, loop), "tune-kernels")
        self.assertEqual(optimized.behaviour[0], int(fails), optimized.behaviour)
        self.assertGreater(optimized.changes["tune-kernels"], 0)
        self.assertEqual(optimized.schedules, [] if fails else [schedule])


class Products(Launched):
    MATRICES = "const n = 70 + zero, w = 37 + zero; var A, B: [1..n, 1..w] %s, C: [1..n, 1..n] %s;"
    PRODUCT = """forall (i, j) in C.domain do %s {
                   var t = C[i, j]; for k in 1..w do t += A[i, k] * B[j, k]; C[i, j] = t; }"""

    def test_double_precision_runs_on_the_matrix_units(self):
        self.launches("matrix32", self.MATRICES % ("real", "real"), self.PRODUCT % "")

    def test_a_triangle(self):
        self.launches("matrix32", self.MATRICES % ("real", "real"), self.PRODUCT % "if j <= i then")

    def test_an_element_that_accumulates_under_a_guard(self):
        self.launches("matrix32", self.MATRICES % ("real", "real"),
                      "forall (i, j) in C.domain do if j <= i then for k in 1..w do C[i, j] += A[i, k] * B[j, k];")

    def test_serial_loops_over_the_sum_and_then_the_columns(self):
        self.launches("matrix32", self.MATRICES % ("real", "real"),
                      "forall i in 1..n do for k in 1..w do for j in 1..n do C[i, j] += A[i, k] * B[j, k];")

    def test_a_sum_over_a_triangle(self):
        self.launches("matrix32", self.MATRICES % ("real", "real"),
                      "forall (i, j) in C.domain { var t = 0.0; for k in 1..i - 33 do t += A[i, k] * B[j, k]; "
                      "C[i, j] = t; }")

    def test_an_upper_triangle_that_is_mirrored_beside_its_diagonal(self):
        self.launches("matrix32", self.MATRICES % ("real", "real"), """forall i in 1..n { C[i, i] = 1;
            forall j in i + 1..n { var t = 0.0; for k in 1..w do t += A[i, k] * A[j, k];
                                   C[i, j] = t; C[j, i] = t; } }""")

    def test_steps_outside_a_triangle_do_not_divide(self):
        loop = """forall (i, j) in C.domain { var t = 0.0;
                    for k in i + 1..w do t += A[i, k] * B[j, k] * (100 / (k - i)); C[i, j] = t; }"""
        optimized, _ = self.compare(program(self.MATRICES % ("real", "real"), loop), "tune-kernels")
        self.assertEqual(optimized.behaviour[0], 0)

    def test_single_precision_does_not(self):
        self.launches("staged16", self.MATRICES % ("real(32)", "real(32)"), self.PRODUCT % "")

    def test_a_layer_of_windows_over_channels(self):
        self.launches("staged16",
                      "const n = 13 + zero, m = 21 + zero; var A: [1..5, 0..n + 2, 0..n + 2] real(32), "
                      "B: [1..m, 1..5, 0..2, 0..2] real(32), C: [1..m, 0..n, 0..n] real(32);",
                      "forall (f, y, x) in C.domain { var t: real(32); for c in 1..5 + zero do "
                      "for (p, q) in {0..2, 0..2} do t += B[f, c, p, q] * A[c, y + p, x + q]; "
                      "C[f, y, x] = max(t, 0); }")


class Groups(Launched):
    MATRIX = "const n = 300 + zero; var A: [1..n, 1..n] int, Y: [1..n] int;"

    def test_along_rows(self):
        self.launches("groups", self.MATRIX, "forall i in 1..n do Y[i] = + reduce A[i, ..];")

    def test_along_columns(self):
        self.launches("groups", self.MATRIX, "forall j in 1..n do Y[j] = + reduce A[.., j];")


class Tables(Launched):
    POINTS = """const n = 333 + zero, m = 45 + zero, w = %d + zero;
                var A: [1..n, 1..w] real, B: [1..m, 1..w] real, Y: [1..n] real;"""
    NEAREST = """forall i in 1..n { var best = max(real);
                   for c in 1..m { var t = 0.0; for d in 1..w do t += (A[i, d] - B[c, d]) ** 2; best = min(best, t); }
                   Y[i] = best; }"""

    def test_the_kernel_for_the_length_of_a_row(self):
        for length, longest in ((3, 4), (9, 16), (32, 32)):
            with self.subTest(length):
                self.launches(f"rows{longest}", self.POINTS % length, self.NEAREST)

    def test_the_table_passes_through_shared_memory(self):
        self.assertGreater(run(program(self.POINTS % 9, self.NEAREST)).changes["share-tables"], 0)


class RaggedRows(Launched):
    SPARSE = """const n = 500 + zero, Start = + scan [i in 0..n] (if i == 77 then 900 else i * i %% 11);
                var Column = [e in 0..Start[n]] e * 37 %% n, Stop = Start[1..].reindex(0..#n);
                var A: [Column.domain] real, X, Y: [0..#n] real; %s"""
    MULTIPLY = "forall i in 0..#n { var t = 0.0; for e in Start[i]..<Stop[i] do t += A[e] * X[Column[e]]; Y[i] = t; }"

    def test_rows_that_follow_each_other(self):
        self.launches("ragged", self.SPARSE % "", self.MULTIPLY)

    def test_rows_that_overlap_or_leave_gaps(self):
        self.launches("ragged", self.SPARSE % "Stop[40] += 9; Stop[76] -= 300;", self.MULTIPLY)

    def test_the_first_bad_column_is_reported(self):
        self.launches("ragged", self.SPARSE % "Column[700] = -1; Column[2000] = n;", self.MULTIPLY, fails=True)


class LoadAhead(Launched):
    GRIDS = "const m = 75 + zero, n = 203 + zero; var A, B: [0..n, 1..m] real;"

    def test_a_recurrence_down_each_column(self):
        self.launches("ahead", self.GRIDS, "forall j in 1..m do for i in 1..n do B[i, j] = A[i, j] - B[i - 1, j] / 3;")

    def test_a_recurrence_along_each_row(self):
        self.launches("ahead", self.GRIDS,
                      "forall i in 0..n do for j in 2..m by -1 do B[i, j - 1] = A[i, j] - B[i, j] / 3;")

    def test_a_load_of_what_an_earlier_step_stores_waits_for_it(self):
        self.launches("ahead", self.GRIDS, "forall j in 1..m do for i in 3..n do B[i, j] = A[i, j] - B[i - 3, j] / 3;")


class Lookups(Launched):
    def test_searches_run_in_the_order_of_their_keys(self):
        self.launches("sorted", "const n = 280000 + zero, m = 99 + zero, Keys = [k in 0..m] k * k / 999.0; "
                                "var X, Y: [1..n] real;",
                      """forall i in 1..n { const x = X[i]; for shift in 0..3 + zero { var low = 0, high = m;
                           while high - low > 1 { const middle = (low + high) / 2;
                             if Keys[middle] + shift > x then high = middle; else low = middle; }
                           Y[i] += low; } }""")

    def test_objects_that_every_iteration_reads(self):
        self.launches("objects",
                      """class Term { var a: real; proc at(x: real) do return a * x; }
                         class Bent: Term { var b: int; override proc at(x: real) do return a * x * x + b; }
                         const Terms = [k in 1..30 + zero] (if k % 3 == 0 then new Term(k / 3.0)
                                                            else new Bent(k / 7.0, k): owned Term);
                         var X, Y: [1..500 + zero] real;""",
                      "forall i in X.domain { var t = 0.0; for term in Terms do t += term.at(X[i]); Y[i] = t; }")

    def test_a_wide_stencil_keeps_planes_in_registers(self):
        self.launches("planes2", "const n = 129 + zero; var A, B: [-2..n + 3, 0..n, 0..n] real;",
                      "for 0..zero do forall (i, j, k) in {1..n, 1..n, 1..n} do "
                      "B[i, j, k] = A[i - 3, j, k] + A[i + 3, j, k] - A[i, j, k] * A[i, j - 1, k] + A[i, j, k - 1];")


class LocalArrays(PassTest):
    def is_one_kernel(self, declarations, loop):
        source = program(declarations, loop)
        on_gpu, on_cpu = run(source), run(source.replace("here.gpus[0]", "here"))
        self.assertEqual((on_gpu.behaviour, on_gpu.launches), (on_cpu.behaviour, 1))

    def test_one_launch_whatever_the_size(self):
        loop = """forall i in 1..50 { var T: [0..#w] real; for k in T.domain do T[k * 7 % w] += X[i] + k;
                                      for t in T do Y[i] = Y[i] / 2 + t; }"""
        for size in (5, 1000, 9000):
            with self.subTest(size):
                self.is_one_kernel(f"const w = {size} + zero; var X, Y: [1..50] real;", loop)

    def test_scratch_space_of_a_task(self):
        self.is_one_kernel("const w = 9 + zero; var X, Y: [1..50] real;",
                           "forall i in 1..50 with (var T: [0..#w] real) { T = X[i]; T[i % w] = 1; Y[i] = T[3]; }")

    def test_a_sort(self):
        self.is_one_kernel("const n = 58 + zero; var X, Y: [1..n] real;",
                           "forall i in 1..50 { var T: [0..8] real = X[i..#9]; sort(T); Y[i] = T[4]; }")


class RadixSort(PassTest):
    def launches(self, element, key):
        """Sorts on both sides, and counts the launches: three to prepare, and one for each pass."""
        outcome = run(f"""config const n = 9001;
            var Keys = [i in 1..n] ({key}): {element}, Expected = Keys;
            sort(Expected);
            on here.gpus[0] do sort(Keys);
            writeln(Keys.equals(Expected));""")
        self.assertEqual(outcome.behaviour, (0, "true\n", []))
        return outcome.launches

    def test_a_pass_for_each_byte_in_which_keys_differ(self):
        two, four = (self.launches("uint(32)", f"i * 2654435761 % (1 << {bits})") for bits in (16, 32))
        self.assertEqual((two, four), (3 + 2, 3 + 4))

    def test_reals_of_both_signs(self):
        self.assertEqual(self.launches("real", "(i * 7919 % 1009 - 500) / 7.0"), 3 + 8)
