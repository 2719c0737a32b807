"""Each pass between kernels fires where it should and nowhere else, going by the profile's counts."""

from harness import PassTest

VECTORS = """
config const n = 1000;
var A, B, C: [0..#n] real;
fill(A, 1); fill(B, 2); fill(C, 3);
%s
on here.gpus[0] {
  %s
}
show(A); show(B); show(C);
"""

GRIDS = """
config const n = %d, steps = %d;
const grid = {%s}, inner = grid.expand(-%d);
var A, B, F: [grid] %s;
fill(A, 1); fill(B, 2); fill(F, 3);
on here.gpus[0] {
  for step in 1..steps {
    %s
  }
}
show(A); show(B);
"""


def vectors(body, procs=""):
    return VECTORS % (procs, body)


def grids(body, n=70, steps=13, ranges="0..n, -3..n", rim=1, element="real"):
    return GRIDS % (n, steps, ranges, rim, element, body)


class FuseLoops(PassTest):
    def test_statements_loops_and_a_reduction(self):
        body = "A = B + C; forall i in 0..#n do B[i] = 2 * A[i]; const s = + reduce (A * B); writeln(s);"
        self.fires("fuse-loops", vectors(body), 1)

    def test_each_array_crosses_the_bus_once_each_way(self):
        body = "for 1..5 { A = B + C; B = 2 * A; C = A - B; }"
        optimized = self.fires("fuse-loops", vectors(body).replace("n = 1000", "n = 1 << 17"), 5)
        self.assertLessEqual(sum(optimized.copies), 6 << 20)

    def test_a_copy_between_loops(self):
        body = "var U, V: [0..#n] real; for 1..5 { U += A; V = U; U += V; } show(V);"
        optimized, plain = self.compare(vectors(body), "fuse-loops")
        self.assertEqual((optimized.copies.count(8000), plain.copies.count(8000)), (0, 5))

    def test_across_calls(self):
        procs = "proc scale(ref X, Y, k) { forall i in X.domain do X[i] = k * Y[i]; }"
        self.fires("fuse-across-calls", vectors("scale(A, B, 2); scale(C, A, 3);", procs), 1)

    def test_a_temporary_over_a_domain_that_is_assigned_at_other_times(self):
        procs = """var D = {0..0}, Kept: [D] real;
        D = A.domain;
        proc twice(X) { var Y: [D] real = 2 * X; return Y; }"""
        self.fires("fuse-across-calls", vectors("B = twice(A) + C;", procs), 1)

    def test_past_an_unrelated_loop(self):
        self.fires("fuse-loops", vectors("A += 1; C[0..9] = 4.0; B = A * A;"), 2)

    def test_members(self):
        procs = """class Pair { var X, Y: [0..#n] real; proc step() { X += 1; Y += X; } }
                   const pair = new Pair();"""
        self.fires("fuse-loops", vectors("pair.step(); show(pair.Y);", procs), 1)

    def test_the_count_of_source_loops_stays(self):
        body = """startGpuDiagnostics();
                  { const T = A * B; var U: [0..#n] real; U = T + 1; C = U * 2; }
                  writeln(getGpuDiagnostics()[0].kernel_launch);"""
        self.fires("fusion", vectors(body, "use GpuDiagnostics;"), 1)

    def test_a_store_in_a_branch_is_seen(self):
        body = "forall i in 0..#n do if A[i] > 30 { A[i] = 0; C[i] = A[i]; } B = A + 1;"
        self.fires("fuse-loops", vectors(body), 1)

    def test_a_proc_that_a_kernel_calls_too(self):
        procs = "proc scale(ref X) { const top = max reduce X; X /= top; X += 1; }"
        body = "scale(A); forall i in 0..#10 do scale(B[i * 100..#100]);"
        self.fires("fuse-loops", vectors(body, procs), 3)

    def test_interleaved_cells_of_one_colour(self):
        sweep = "forall (i, j) in {%d..<n by 2, %d..<n by 2} do A[i, j] = (A[i - 1, j] + A[i, j + 1]) / 2;"
        self.fires("fuse-loops", grids(sweep % (1, 1) + sweep % (2, 2) + "writeln(step);", steps=3), 3)
        self.declines(grids(sweep % (1, 1) + sweep % (1, 2) + "writeln(step);", steps=3))

    def test_not_a_neighbour(self):
        self.declines(vectors("forall i in 1..<n do A[i] = B[i]; forall i in 1..<n do C[i] = A[i - 1];"))

    def test_not_a_neighbour_at_run_time(self):
        body = "forall i in 5..<n do A[i] = B[i]; forall i in 5..<n do C[i] = A[i - k];"
        self.declines(vectors(body, "config const k = 2;"))

    def test_not_aliases(self):
        procs = """proc both(ref X, ref Y, ref Z) {
                     forall i in 0..#n do X[i] = i;
                     forall i in 0..#n do Z[i] = Y[n - 1 - i];
                   }"""
        self.declines(vectors("both(A, A, C);", procs))

    def test_not_overlapping_slices(self):
        self.declines(vectors("A[1..<n] = B[1..<n] + 1; C[1..<n] = A[0..<n - 1] * 2;"))

    def test_not_other_extents(self):
        body = "forall i in 0..#n do A[i] += 1; forall i in 0..#m do B[i] = A[i];"
        self.declines(vectors(body, "config const m = 10;"))

    def test_not_past_a_read(self):
        self.declines(vectors("A += 1; const x = A[3]; A += x;"))

    def test_not_past_a_write(self):
        self.declines(vectors("A += 1; A[3] = 0; B = A * 2;"))

    def test_not_past_the_clock(self):
        self.declines(vectors("var watch: stopwatch; A += 1; watch.start(); A *= 2;"))

    def test_not_past_output(self):
        self.declines(vectors("A += 1; writeln('between'); A *= 2;"))

    def test_not_a_result_that_the_second_needs(self):
        self.declines(vectors("const top = max reduce A; A /= top;"))

    def test_not_a_scalar_that_changes(self):
        optimized, _ = self.compare(vectors("var k = 2.0; A *= k; k += 1; A += k; k *= 2; writeln(k);"))
        self.assertEqual(optimized.behaviour[1].split()[0], "6.0")

    def test_not_the_members_of_nil(self):
        procs = "class Pair { var X, Y: [0..#n] real; } var pair: owned Pair?;"
        self.declines(vectors("A += 1; B += 1; pair!.X += A; pair!.Y += B;", procs), fails=True)

    def test_the_first_loop_fails_first(self):
        self.declines(vectors("forall i in 0..#n do A[i + 1] = 1;\nforall i in 0..#n do B[i - 1] = 2;"), fails=True)

    def test_the_first_loop_fails_first_on_its_data(self):
        body = "forall i in 0..#n do assert(i < 900 || A[i] < 0);\nforall i in 0..#n do assert(A[i] < 0);"
        self.declines(vectors(body), fails=True)


class Scans(PassTest):
    FLAGS = "const Keep = (A > 30): int; const Place = + scan Keep;"

    def test_flags_a_scan_and_a_scatter(self):
        body = self.FLAGS + "forall i in 0..#n do if Keep[i] == 1 then B[Place[i] - 1] = A[i];"
        self.fires("fuse-loops", vectors(body), 1)

    def test_a_reduction_of_the_result(self):
        self.fires("fuse-loops", vectors(self.FLAGS + "writeln(max reduce (Place * B));"), 1)

    def test_not_a_consumer_of_other_positions(self):
        optimized, _ = self.compare(vectors(self.FLAGS + "forall i in 0..#n do B[i] = Place[n - 1 - i];"))
        self.assertEqual(optimized.launches, 2)

    def test_not_a_scatter_over_the_input(self):
        self.fires("fuse-loops", vectors(self.FLAGS + "forall i in 0..#n do if Keep[i] == 1 then A[Place[i]] = i;"), 2)


class DeadArrays(PassTest):
    def test_temporaries(self):
        body = "const T = A * B; const U = T + C; writeln(+ reduce U);"
        optimized, _ = self.compare(vectors(body))
        self.assertEqual(optimized.launches, 1)
        self.assertEqual(optimized.changes["remove-temporaries"], 2)

    def test_a_temporary_that_is_read_later_stays(self):
        optimized, _ = self.compare(vectors("const T = A * B; C = T + 1; writeln(T[5]);"))
        self.assertEqual(optimized.changes["remove-temporaries"], 0)

    def test_initialization(self):
        body = "var T: [0..#n] real; forall i in 0..#n { var s = 0.0; for j in 0..i do s += A[j]; T[i] = s; } show(T);"
        self.fires("dead-initialization", vectors(body), 1)

    def test_not_an_initialization_that_shows(self):
        body = "var T: [0..#n] real = 7; forall i in 0..#m do T[i] = A[i]; show(T);"
        self.declines(vectors(body, "config const m = 999;"))


class Recompute(PassTest):
    RELAX = """proc relax(ref X) {
                 var T: [X.domain] real;
                 forall i in 0..#n do T[i] = X[n - 1 - i] + 0.001;
                 forall i in 0..#n do X[i] = 0.75 * X[i] + 0.25 * T[(i + 5) % n];
               }"""

    def test_a_temporary(self):
        body = "const T = A * 2; forall i in 0..#n do B[i] = T[i] + (if i > 0 then T[i - 1] else 0.0);"
        self.fires("recompute", vectors(body), 1)

    def test_two_outputs_of_one_loop(self):
        body = """var T, U: [0..#n] real;
                  forall i in 0..#n { const x = A[i] / 3; T[i] = x + 1; U[i] = x * x; }
                  forall i in 0..#n do B[i] = T[max(i - 1, 0)] + U[min(i + 1, n - 1)];"""
        self.fires("recompute", vectors(body), 1)

    def test_steps_with_a_reduction_between_them(self):
        body = """for 1..8 {
                    const top = max reduce A;
                    const T = [i in 0..#n] A[n - 1 - i] / top;
                    forall i in 0..#n do A[i] += T[(i + 5) % n];
                  }"""
        self.fires("compose-steps", vectors(body).replace("n = 1000", "n = 5000"), 8 * 2)

    def test_a_check_behind_a_test_of_the_data(self):
        body = """for 1..2 {
                    const T = [i in 0..#n] if A[i] != A[(i + 5) % n] then B[i] else 1.0;
                    forall i in 0..#n do B[i] = T[min(i + 1, n - 1)];
                  }"""
        self.declines(vectors(body))

    def test_not_from_an_input_that_changes(self):
        self.declines(vectors("const T = A * 2; forall i in 0..#n do A[i] = T[n - 1 - i];"))

    def test_steps(self):
        self.fires("compose-steps", vectors("for 1..17 do relax(A);", self.RELAX), 4 + 2)

    def test_steps_keep_the_last_intermediate(self):
        body = (
            "for 1..9 { forall i in 0..#n do B[i] = A[(i * 7) % n] / 2; forall i in 0..#n do A[i] = B[n - 1 - i] + 1; }"
        )
        self.fires("compose-steps", vectors(body), 2 + 2)

    def test_steps_leave_the_array_where_its_aliases_are(self):
        body = "ref View = A[3..5]; ref one = A[9]; for 1..8 do relax(A); writeln(View, ' ', one);"
        self.fires("compose-steps", vectors(body, self.RELAX), 2)


class DeviceScalars(PassTest):
    def waits(self, source):
        optimized, plain = self.compare(source, "device-scalars")
        self.assertEqual(optimized.behaviour[0], 0, optimized.behaviour)
        return plain.waits - optimized.waits

    def test_a_result_that_only_a_loop_needs(self):
        self.assertEqual(self.waits(vectors("const top = max reduce A; A /= sqrt(top);")), 1)

    def test_results_that_go_around_a_loop(self):
        body = """var top = 1.0, total = 0.5;
                  for i in 1..20 { const next = max reduce A; A *= top / next; A += i; top = next + 1; total += top; }
                  writeln(top, ' ', total);"""
        self.assertGreaterEqual(self.waits(vectors(body)), 18)

    def test_a_reduce_intent_keeps_its_earlier_value(self):
        body = """var s = 3.0;
                  for 1..20 { forall a in A with (+ reduce s) do s += a; B += s; }
                  writeln(s);"""
        self.assertGreaterEqual(self.waits(vectors(body)), 18)

    def test_not_a_result_that_the_host_tests(self):
        body = "for 1..20 { const top = max reduce A; if top < 10 then break; A -= top / 8; }"
        self.assertEqual(self.waits(vectors(body)), 0)

    def test_not_a_result_that_is_a_count(self):
        self.assertEqual(self.waits(vectors("const top = (max reduce A): int; forall i in 0..#top do B[i] = 0;")), 0)


class SerialCode(PassTest):
    def launches(self, source, name):
        optimized, plain = self.compare(source, name)
        self.assertEqual(optimized.behaviour[0], 0, optimized.behaviour)
        return optimized.launches, plain.launches

    def test_a_swap_after_slices_in_a_loop_that_runs_to_convergence(self):
        body = """var steps = 0;
                  do { forall i in 1..<n do B[i] = A[i - 1] / 2; steps += 1;
                       const change = max reduce abs(A[1..<n] - B[1..<n]); A <=> B; } while change > 0 && steps < 10;"""
        self.OPTIONS += ("--disable-pass=tile-convergence",)
        self.assertEqual(self.launches(vectors(body), "rename-swaps"), (10, 20))

    def test_a_swap_of_an_objects_fields(self):
        pair = """class Pair { var U, V: [0..#n] real;
                               proc step() { forall i in 0..#n do V[i] = U[n - 1 - i] + 1; U <=> V; } }"""
        body = "const pair = new Pair(); var steps = 0; while steps < 10 { pair.step(); steps += 1; } A = pair.U + 1;"
        renamed, moved = self.launches(vectors(body, pair), "rename-swaps")
        self.assertEqual(moved - renamed, 10)

    def test_an_older_slice_follows_its_array(self):
        body = "ref part = A[1..2]; for 1..6 { A <=> B; writeln(part[1]); }"
        self.assertEqual(self.launches(vectors(body), "rename-swaps")[0], 0)

    def test_not_a_swap_of_an_array_that_a_formal_also_names(self):
        watch = "proc watch(Part: [] real) { for 1..6 { A <=> B; writeln(Part[1]); } }"
        self.assertEqual(self.launches(vectors("watch(A[1..2]); watch(B[0..3]);", watch), "rename-swaps"), (12, 12))

    def test_a_store_between_kernels_needs_no_wait(self):
        body = "for k in 0..#20 { A[k] = sqrt(A[k]); forall i in k + 1..<n do A[i] += A[k]; }"
        optimized, plain = self.compare(vectors(body), "offload-serial-code")
        self.assertLessEqual(optimized.waits, 2)
        self.assertGreaterEqual(plain.waits, 19)

    def test_an_element_of_a_copy_scales_the_next_kernel_with_no_wait(self):
        body = """var U, V = A;
                  for k in 0..#20 { V = U; U /= V[k] + 2; forall i in U.domain do U[i] += V[i]; }
                  A = U;"""
        optimized, plain = self.compare(vectors(body), "offload-serial-code")
        self.assertLessEqual(optimized.waits, 3)
        self.assertGreaterEqual(plain.waits, 19)

    def test_tiny_arrays_stay_on_the_host(self):
        body = "for i in 1..50 { var V: [1..n / 300] real; V[1] = i; writeln(V[1]); }"
        stays, leaves = self.launches(vectors(body), "small-loops-on-host")
        self.assertLessEqual(stays, 1)
        self.assertEqual(leaves, 50)


class Convergence(PassTest):
    """A launch runs up to 12 sweeps of a small grid. The last runs again, and the loop itself ends the rest."""

    SWEEP = """var moved = 0;
               forall (i, j) in inner with (+ reduce moved) {
                 B[i, j] = (A[i - 1, j] + A[i + 1, j] + A[i, j - 1] + A[i, j + 1]) / 4;
                 moved += (abs(B[i, j] - A[i, j]) > 0.25): int;
               }"""
    BACK = "forall p in inner do A[p] = B[p];"

    @staticmethod
    def program(loop, n=60):
        return f"""config const n = {n};
                   var A, B: [0..n, 0..n] real, steps = 0, weight = 0.25;
                   fill(A, 1); fill(B, 2);
                   on here.gpus[0] {{ const inner = {{1..<n, 1..<n}}; {loop} }}
                   show(A); show(B); writeln(steps);"""

    def test_a_while_with_a_swap(self):
        loop = f"while steps < 50 {{ {self.SWEEP} A <=> B; steps += 1; if moved == 0 then break; }}"
        self.fires("tile-convergence", self.program(loop), 7)

    def test_every_total_is_printed(self):
        loop = f"for t in 1..25 {{ {self.SWEEP} {self.BACK} writeln(t, moved); }}"
        self.fires("tile-convergence", self.program(loop, 900), 6)

    def test_an_end_between_the_sweeps(self):
        loop = f"for 1..100 {{ {self.SWEEP} steps += moved; if steps > 90000 then break; {self.BACK} }}"
        self.fires("tile-convergence", self.program(loop), 6)

    def test_a_failure_of_the_host_comes_in_its_step(self):
        loop = f"for t in 1..50 {{ {self.SWEEP} A <=> B; steps += 1; writeln(moved / (30 - steps)); }}"
        optimized, _ = self.compare(self.program(loop), "tile-convergence")
        self.assertEqual((optimized.behaviour[0], optimized.changes["tile-convergence"]), (1, 1))

    def test_not_sweeps_that_use_a_total(self):
        loop = f"for 1..20 {{ {self.SWEEP} weight = 1.0 / (1 + moved); A = B * weight; }}"
        self.declines(self.program(loop), disabled="tile-convergence")

    def test_not_a_host_that_looks_at_a_cell(self):
        self.declines(self.program(f"for 1..20 {{ {self.SWEEP} {self.BACK} writeln(moved, A[3, 3]); }}"),
                      disabled="tile-convergence")


class TimeTiles(PassTest):
    FIVE = "forall (i, j) in inner do %s[i, j] = 0.25 * (%s[i, j - 1] + %s[i, j + 1] + %s[i - 1, j] + %s[i + 1, j]);"
    SWEEP = FIVE % ("B", *"AAAA")
    BACK = FIVE % ("A", *"BBBB")

    def tiles(self, source, launches):
        self.fires("time-tiles", source, launches)

    def test_two_sweeps(self):
        self.tiles(grids(self.SWEEP + self.BACK), 4)

    def test_a_large_grid(self):
        self.tiles(grids(self.SWEEP + self.BACK, n=851, steps=7), 2)

    def test_a_copy_back_and_a_source(self):
        self.tiles(grids(self.SWEEP + "forall p in inner do A[p] = B[p] + F[p];"), 2)

    def test_a_swap(self):
        self.tiles(grids(self.SWEEP + "A <=> B;", steps=12), 2)

    def test_a_swap_that_ends_with_the_buffers_exchanged(self):
        self.tiles(grids(self.SWEEP + "A <=> B;", steps=13), 4)

    def test_a_flattened_grid(self):
        body = """for 1..12 {
                    forall c in 0..#n { const i = c / w, j = c % w;
                                        if i > 0 && i < n / w - 1 && j > 0 && j < w - 1 then
                                          B[c] = A[c - 1] + A[c + 1] - A[c - w] - A[c + w]; }
                    A <=> B; }"""
        self.tiles(vectors(body, "config const w = 40;"), 2)

    def test_slices(self):
        body = "B[1..<n, 0..<n] = A[0..n - 2, 0..<n] + A[2..n, 1..n]; B[0, ..] = 1.0; forall p in inner do A[p] = B[p];"
        self.tiles(grids(body), 2)

    def test_nine_points_in_single_precision(self):
        body = """forall (i, j) in inner { var s: real(32); for a in -1..1 do for b in -1..1 do s += A[i + a, j + b];
                                           B[i, j] = s / 9; }
                  forall (i, j) in inner do A[i, j] = B[i - 1, j + 1];"""
        self.tiles(grids(body, element="real(32)"), 4)

    def test_a_border_test_and_a_border_loop(self):
        body = """forall (i, j) in grid do B[i, j] = if i == 0 || i == n then A[i, j] else A[i - 1, j] - A[i + 1, j];
                  forall j in grid.dim(1) do B[0, j] = B[1, j];
                  forall (i, j) in grid do A[i, j] = B[i, j] + j;"""
        self.tiles(grids(body), 4)

    def test_one_dimension_and_a_wide_reach(self):
        body = "forall i in inner do B[i] = A[i - 2] ^ A[i + 1]; forall i in inner do A[i] = B[i + 2] + B[i] / 2;"
        self.tiles(grids(body, n=3000, ranges="1..n", rim=2, element="int"), 2)

    def test_members(self):
        for kind in ("record", "class"):
            source = f"""config const n = 500;
                {kind} Rod {{
                  var A, B: [0..n + 1] real;
                  proc sweep(ref X, Y) {{ forall i in 1..n do X[i] = (Y[i - 1] + Y[i + 1]) / 2; }}
                }}
                proc main() {{
                  var rod = new Rod();
                  fill(rod.A, 1);
                  on here.gpus[0] do for 1..9 {{ rod.sweep(rod.B, rod.A); rod.sweep(rod.A, rod.B); }}
                  show(rod.A); show(rod.B);
                }}"""
            self.tiles(source, 2)

    def test_a_temporary_in_a_proc(self):
        procs = """proc smooth(ref X, part) {
                     var T: [X.domain] real;
                     forall (i, j) in part do T[i, j] = X[i - 1, j] + X[i, j + 1];
                     forall (i, j) in part do X[i, j] = T[i + 1, j] / 2;
                   }"""
        self.tiles(procs + grids("smooth(A, inner);"), 2)

    def test_three_dimensions(self):
        sweep = "forall (i, j, k) in inner do X[i, j, k] = (Y[i - 1, j, k] + Y[i, j + 1, k] + Y[i, j, k - 1]) / 3;"
        body = sweep.replace("X", "B").replace("Y", "A") + sweep.replace("X", "A").replace("Y", "B")
        self.tiles(grids(body, n=190, steps=3, ranges="0..n, 0..n, 1..n"), 2)
        self.declines(grids(body, n=20, ranges="0..n, 0..n, 1..n"))

    def test_a_sweep_that_uses_the_step(self):
        source = "forall j in grid.dim(1) do A[0, j] = step % 3;"
        self.tiles(grids(source + self.SWEEP + self.BACK.replace("0.25", "1.0 / (3 + step)")), 4)

    def test_sources_from_an_array_of_the_steps(self):
        for source in ("A[0, ..] = F[step, 0];", "A[n / 2, 9] += F[step, 0];"):
            with self.subTest(source):
                self.tiles(grids(source + self.SWEEP + self.BACK), 4)

    def test_rows_that_alternate_and_a_row_of_data_for_each_step(self):
        source = """config const n = 3000, steps = %d;
            var Cost: [0..1, 0..n] int(32), Wall: [1..steps, 0..n] int(32);
            fill(Cost, 1); fill(Wall, 2);
            on here.gpus[0] do for t in 1..steps do forall j in 1..<n do
              Cost[t %% 2, j] = Wall[t, j] + min(Cost[1 - t %% 2, j - 1], Cost[1 - t %% 2, j + 1]);
            show(Cost);"""
        self.tiles(source % 40, 2)
        self.tiles(source % 41, 2 + 1)

    def test_clamped_and_wrapped_subscripts(self):
        for moved in ("max(i - 1, 0), min(j + 1, n)", "(i + n) % (n + 1), (j + 1) % (n + 1)"):
            with self.subTest(moved):
                body = f"forall (i, j) in grid do B[i, j] = (A[i, j] + A[{moved}]) / 2; A <=> B;"
                self.tiles(grids(body, steps=12, ranges="0..n, 0..n"), 2)

    def test_cells_that_are_records(self):
        self.tiles("""config const n = 70;
            record cell { var u: real(32); var v: uint(8); }
            var A = for p in {0..n, 0..n} do new cell(p(0): real(32), p(1): uint(8)), B = A;
            on here.gpus[0] do for 1..12 {
              forall (i, j) in {1..<n, 1..<n} { B[i, j].u = A[i - 1, j].u / 3 + A[i, j + 1].v; B[i, j].v += 1; }
              A <=> B;
            }
            const U = A.u, V = B.v; show(U); show(V);""", 2)

    def test_a_reduction_between_steps_leaves_one_step_to_a_launch(self):
        body = """const top = 1 + max reduce A;
                  forall (i, j) in grid do B[i, j] = (A[max(i - 1, 0), j] + A[i, min(j + 1, n)]) / top;
                  forall (i, j) in grid do A[i, j] += B[min(i + 1, n), j] - B[i, max(j - 1, 0)];"""
        optimized, plain = self.compare(grids(body, steps=12, ranges="0..n, 0..n"))
        self.assertEqual((optimized.changes["time-tiles"], optimized.launches, plain.launches), (1, 12 * 2, 12 * 3))

    def test_not_one_iteration(self):
        self.declines(grids(self.SWEEP + self.BACK, steps=1))

    def test_not_past_a_read(self):
        self.declines(grids(self.SWEEP + self.BACK + "writeln(A[3, 3]);"))

    def test_not_a_border_that_is_copied_from_the_far_side(self):
        self.declines(grids(self.SWEEP + "forall j in grid.dim(1) do B[0, j] = B[n - 1, j];" + self.BACK))

    def test_not_a_sweep_out_of_bounds(self):
        self.declines(grids(self.SWEEP + self.BACK.replace("inner", "grid")), fails=True)
