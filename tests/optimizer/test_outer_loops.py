"""The passes that run several steps of a serial loop in one launch, other than time tiles."""

from harness import PassTest

MATRICES = """
config const m = %d, n = %d;
var A, B: [0..m, 0..n] %s;
fill(A, 1, 7); fill(B, 2);
on here.gpus[0] {
  %s
}
show(A); show(B);
"""


def matrices(body, m=100, n=100, element="real"):
    return MATRICES % (m, n, element, body)


class Wavefronts(PassTest):
    """A tile has up to 64 steps of 64 positions, and a launch runs a diagonal of tiles."""

    DIAGONALS = "for d in 2..m + n do forall i in max(1, d - n)..min(m, d - 1) { const j = d - i; %s }"
    ALIGN = "A[i, j] = max(A[i - 1, j - 1] + B[i, j], A[i - 1, j] - 1, A[i, j - 1] - 1);"

    def test_an_alignment(self):
        self.fires("tile-wavefronts", matrices(self.DIAGONALS % self.ALIGN, 200, 250, "int(32)"), 8 + 4 - 1)

    def test_two_tables(self):
        body = "B[i, j] = min(B[i, j - 1], A[i, j - 1] + 3); A[i, j] = (A[i - 1, j - 1] + B[i - 1, j]) / 2;"
        self.fires("tile-wavefronts", matrices(self.DIAGONALS % body, element="int(16)"), 4 + 2 - 1)

    def test_relaxation_in_place_reads_cells_that_are_yet_to_change(self):
        body = "if i < m && j < n then A[i, j] = (A[i - 1, j] + A[i + 1, j] + A[i, j - 1] + A[i, j + 1]) / 4;"
        self.fires("tile-wavefronts", matrices(self.DIAGONALS % body, element="real(32)"), 4 + 2 - 1)

    def test_a_lookup_that_fails_is_reported_as_written(self):
        body = "A[i, j] = A[i - 1, j] + A[i, j - 1] + B[0, B[i, j] * 2];"
        self.declines(matrices(self.DIAGONALS % body, element="int"), fails=True)

    def test_not_a_cell_at_a_distance_that_data_decide(self):
        body = "A[i, j] = A[i - 1, j] + A[i, max(j - 1 - B[i, j], 0)];"
        self.declines(matrices(self.DIAGONALS % body, element="int"))

    def test_not_a_few_steps(self):
        self.declines(matrices(self.DIAGONALS % self.ALIGN, 4, 4))


class Pivots(PassTest):
    """Each 32 steps take a launch for the pivots' lines, one for the rest, if any, and one for the corner."""

    SCALE = "forall i in k + 1..m do A[i, k] /= 1 + abs(A[k, k]);"
    UPDATE = "forall (i, j) in {k + 1..m, k + 1..n} do A[i, j] -= A[i, k] * A[k, j] / 64;"

    def test_elimination(self):
        self.fires("block-pivots", matrices(f"for k in 0..m {{ {self.SCALE} {self.UPDATE} }}", 100, 130), 4 * 3 - 1)

    def test_a_triangle_with_a_pivot_that_the_host_takes(self):
        body = """for k in 0..m { A[k, k] = sqrt(1 + abs(A[k, k])); const pivot = A[k, k];
                    forall i in k + 1..m do A[i, k] /= pivot;
                    forall i in k + 1..m do forall j in k + 1..i do A[i, j] -= A[i, k] * A[j, k] / 64; }"""
        self.fires("block-pivots", matrices(body), 4 * 3 - 1)

    def test_shortest_paths_with_their_routes(self):
        body = """for k in 0..m do forall (i, j) in A.domain do
                    if A[i, k] + A[k, j] < A[i, j] { A[i, j] = A[i, k] + A[k, j]; B[i, j] = B[i, k]; }"""
        self.fires("block-pivots", matrices("A += 1; writeln();" + body, element="int(32)"), 1 + 4 * 3)

    def test_not_fewer_than_64_steps(self):
        self.declines(matrices(f"for k in 0..#63 {{ {self.SCALE} {self.UPDATE} }}"), disabled="block-pivots")

    def test_not_a_read_away_from_the_pivot(self):
        update = self.UPDATE.replace("A[k, j]", "A[k / 2, j]")
        self.declines(matrices(f"for k in 0..m {{ {self.SCALE} {update} }}"), disabled="block-pivots")

    def test_not_a_step_out_of_bounds(self):
        self.declines(matrices(f"for k in 0..m {{ {self.SCALE} {self.UPDATE} }}", 100, 80), fails=True)


class Stages(PassTest):
    """A tile has 12 bits of the position, of which the lowest few are always among them."""

    BUTTERFLY = """forall p in 0..#n / 2 { const k = p % half, top = 2 * (p - k) + k, a = X[top], b = X[top + half];
                                           X[top] = (a + b) / 3; X[top + half] = a - b / 7; }"""

    def vector(self, body, size):
        return f"config const n = {size}; var X: [0..#n] real; fill(X, 1); on here.gpus[0] {{ {body} }} show(X);"

    def transform(self, size, between=""):
        return self.vector(f"var half = 1; while half < n {{ {self.BUTTERFLY} {between} half *= 2; }}", size)

    def test_one_pass_for_a_tile_and_two_for_more(self):
        self.fires("block-stages", self.transform("1 << 12"), 1)
        self.fires("block-stages", self.transform("1 << 15"), 2)

    def test_a_sorting_network(self):
        body = """for run in 1..12 do for step in 0..#run by -1 do forall i in 0..#n {
                    const mate = i ^ (1 << step);
                    if mate > i && (X[i] > X[mate]) == (i & (1 << run) == 0) then X[i] <=> X[mate]; }"""
        self.fires("block-stages", self.vector(body, "1 << 12"), 5)

    def test_not_less_than_a_tile(self):
        self.declines(self.transform("1 << 9"), disabled="block-stages")

    def test_not_past_a_read(self):
        self.declines(self.transform("1 << 12", "writeln(X[1]);"), disabled="block-stages")

    def test_not_a_stage_out_of_bounds(self):
        self.declines(self.transform("3 << 12"), fails=True, disabled="block-stages")


class LoopsOfSteps(PassTest):
    SWEEPS = """forall (i, j) in {1..<m, 1..<n} do B[i, j] = (A[i - 1, j] + A[i, j + 1]) / 2;
                forall (i, j) in {1..<m, 1..<n} do A[i, j] = (B[i + 1, j] + B[i, j - 1]) / 2;"""
    RELAX = "A[i, j] = (A[i - 1, j] + A[i + 1, j] + A[i, j - 1] + A[i, j + 1]) / 4;"

    def test_a_while_that_adds_up_its_time(self):
        self.fires("count-steps", matrices(f"var t = 0.0; while t < 1.2 {{ {self.SWEEPS} t += 0.1; }} writeln(t);"), 2)

    def test_not_a_while_that_the_data_end(self):
        self.declines(matrices(f"var t = 0.0; while t < 20 {{ {self.SWEEPS} t += 1 + A[5, 5]; }} writeln(t);"),
                      disabled="count-steps")

    def test_colours_by_parity(self):
        body = "for 1..12 do for c in 0..1 do forall (i, j) in {1..<m, 1..<n} do if (i + j) % 2 == c then " + self.RELAX
        self.fires("unroll-phases", matrices(body), 2)

    def test_colours_by_strides(self):
        sweeps = " ".join(f"forall (i, j) in {{{i}..<m by 2, {j}..<n by 2}} do {self.RELAX}"
                          for i, j in ("11", "22", "12", "21"))
        self.fires("time-tiles", matrices(f"for 1..12 {{ {sweeps} }}"), 4)


class ShortLoops(PassTest):
    STEPS = """for k in 0..9 { const norm = max reduce A[k, ..]; B[k, k] = norm;
                               forall j in 0..n do A[k + 1, j] -= A[k, j] / (1 + B[k, k]); }"""

    def test_one_block_runs_them_in_turn(self):
        self.fires("merge-small-loops", matrices(self.STEPS, 10), 10)

    def test_not_long_ones(self):
        self.declines(matrices(self.STEPS, 10, 5000), disabled="merge-small-loops")


class ResidentSteps(PassTest):
    OPTIONS = ()

    def test_steps_with_reductions_and_stores(self):
        self.fires("resident-steps", matrices(ShortLoops.STEPS, 10), 1)

    def test_a_loop_to_convergence_brings_its_variables_back(self):
        body = """var change: real, steps = 0;
                  do { forall (i, j) in {1..<m, 1..<n} do B[i, j] = (A[i - 1, j] + A[i, j + 1]) / 2;
                       change = max reduce abs(A - B); A <=> B; steps += 1; } while change > 30 && steps < 9;
                  writeln(change, " ", steps);"""
        self.fires("resident-steps", matrices(body, 12, 9), 1)

    def test_a_launch_runs_at_most_4096_steps(self):
        body = "var top = 0.0; for k in 1..4100 { top += max reduce A[1, ..]; A[1, k % 3] = k % 7; } writeln(top);"
        self.fires("resident-steps", matrices(body, 1, 2), 2)

    def test_the_first_failure_is_reported(self):
        body = """for k in 0..m { const top = (max reduce A[k, ..]): int;
                                  forall j in 0..n do A[k, j] += B[k, j + top / 8]; }"""
        optimized, _ = self.compare(matrices(body, 40, 9), "resident-steps")
        self.assertEqual((optimized.behaviour[0], optimized.changes["resident-steps"]), (1, 1))

    def test_not_long_steps(self):
        self.declines(matrices(ShortLoops.STEPS, 10, 60000), disabled="resident-steps")

    def test_not_a_copy_between_slices_that_overlap(self):
        body = "for k in 1..n { B[0, k] = max reduce A[0, ..]; A[0, 1..k] = A[0, 0..<k]; }"
        self.declines(matrices(body, 2, 9), disabled="resident-steps")


class SliceCopies(PassTest):
    def kernels(self, statement):
        source = matrices(f"var P = A, Q = B; for 1..5 {{ P += 1; writeln(); {statement} }} A = P; B = Q;", 20, 20)
        optimized, plain = self.compare(source, "launch-slice-copies")
        return optimized.launches - plain.launches

    def test_a_kernel_takes_the_place_of_the_copy(self):
        self.assertEqual(self.kernels("Q[1..9, 1..9] = P[2..10, 3..11];"), 5)

    def test_not_slices_that_overlap(self):
        self.assertEqual(self.kernels("P[1..9, 1..9] = P[2..10, 3..11];"), 0)


class Columns(PassTest):
    """Sums of these small whole numbers are exact in any order."""

    ROWS = "forall i in 0..m do T[i] = + reduce (A[i, ..] * X);"
    COLUMNS = "forall j in 0..n do Y[j] = + reduce (A[.., j] * %s);"

    def changes(self, loops, m=2900):
        optimized, plain = self.compare(f"""config const m = {m}, n = 2202;
            on here.gpus[0] {{
              var A: [0..m, 0..n] real, X, Y: [0..n] real, T, U: [0..m] real;
              forall (i, j) in A.domain do A[i, j] = (i * 31 + j * 17) % 13;
              fill(X, 1); fill(T, 2); fill(U, 3);
              {loops}
              show(T); show(Y);
            }}""", "fuse-columns")
        self.assertEqual(optimized.behaviour[0], 0, optimized.behaviour)
        return plain.schedules.count("groups") - optimized.schedules.count("groups")

    def test_columns_that_use_the_rows_results(self):
        self.assertEqual(self.changes(self.ROWS + self.COLUMNS % "T"), 1)

    def test_independent_loops_in_the_other_order(self):
        self.assertEqual(self.changes(self.COLUMNS % "U" + self.ROWS), 1)

    def test_not_columns_that_use_the_earlier_values(self):
        self.assertEqual(self.changes(self.COLUMNS % "T" + self.ROWS), 0)

    def test_not_a_matrix_that_the_cache_holds(self):
        self.assertEqual(self.changes(self.ROWS + self.COLUMNS % "T", m=300), 0)


class Rows(PassTest):
    SCALE = """forall i in 0..m do B[i, 0] = max reduce A[i, ..];
               forall (i, j) in A.domain do A[i, j] -= B[%s, 0];"""

    def test_a_row_is_used_while_it_is_in_the_cache(self):
        self.fires("fuse-rows", matrices(self.SCALE % "i", 150), 1)

    def test_not_with_the_result_of_another_row(self):
        self.declines(matrices(self.SCALE % "m - i", 150), disabled="fuse-rows")
