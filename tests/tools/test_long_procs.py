"""Procs long enough to be split, or to share their releases, do what short ones do. Python gives the answers."""

import re
import unittest

from support import needs_toolkit, toyc_on

LINES = 1500


def lines(count, text):
    return "".join(text.replace("#", str(number)) + "\n" for number in range(1, count + 1))


def mix(value, count):
    for number in range(1, count + 1):
        value = (value * 31 + number) % 10007
    return value


MIX = "s = (s * 31 + #) % 10007;"


class LongProcs(unittest.TestCase):
    def check(self, program, expected, splits=True):
        done = toyc_on("config const zero = 0;\n" + program, "run", "--time-passes", env={"TOY_CHECK_HEAP": "1"})
        self.assertEqual(done.returncode, 0, done.stderr[-2000:])
        self.assertEqual(done.stdout, "".join(f"{line}\n" for line in expected), done.stderr[-2000:])
        if splits:
            self.assertGreater(int(re.search(r"^split-long-procs +\S+ +(\d+)", done.stderr, re.M)[1]), 1)

    def test_jumps_leave_parts(self):
        program = f"""
            proc f(stop: int): (int, string) {{
              var s = zero;
              label outer for round in 1..4 {{
                for 1..2 {{
                  {lines(LINES, MIX + " if stop == # then return (s, 'early');")}
                  if round == 1 then continue outer;
                  if round == 2 then break;
                  if round == 3 then break outer;
                }}
                s += 1;
              }}
              return (s, "late");
            }}
            writeln(f(700)); writeln(f({LINES})); writeln(f(0));"""
        late = mix(mix(mix(0, LINES), LINES) + 1, LINES)
        self.check(program, [f"({mix(0, 700)}, early)", f"({mix(0, LINES)}, early)", f"({late}, late)"])

    def test_references_and_pointers_outlive_parts(self):
        program = f"""
            use CTypes;
            proc first(ref pair: 2*int) ref do return pair[0];
            proc f(ref total: int, in s: int, depth: int) {{
              var pair = (1, 2), alone = 5;
              ref part = first(pair);
              const pointer = c_ptrTo(alone);
              {lines(LINES, MIX + " part += 1; pointer.deref() += 2; total += 1;")}
              if depth > 0 then f(total, s, depth - 1);
              writeln(s, " ", part, " ", pointer.deref());
            }}
            var total = 0;
            f(total, zero, 1);
            writeln(total);"""
        rest = f" {LINES + 1} {2 * LINES + 5}"
        self.check(program, [f"{mix(mix(0, LINES), LINES)}{rest}", f"{mix(0, LINES)}{rest}", 2 * LINES])

    def test_a_kernel_names_the_first_iteration_that_fails(self):
        count = 2 * LINES
        program = f"""
            on here.gpus[0] {{
              var A: [0..3] int, total = 0;
              @assertOnGpu forall i in 0..3 with (+ reduce total) {{
                var s = i + zero;
                {lines(count, MIX)}
                A[i] = s;
                total += s;
              }}
              writeln(A, " ", total);
              @assertOnGpu foreach i in 0..999 {{
                var s = A[0];
                {lines(count, MIX)}
                if i >= 3 then halt("at ", i, " with ", s);
              }}
            }}"""
        values = [mix(i, count) for i in range(4)]
        done = toyc_on("config const zero = 0;\n" + program, "run", "--time-passes")
        self.assertEqual(done.stdout, f"{' '.join(map(str, values))} {sum(values)}\n", done.stderr[-2000:])
        self.assertIn(f"at 3 with {mix(values[0], count)}", done.stderr)
        self.assertRegex(done.stderr, r"split-long-procs +\S+ +[1-9]")

    @needs_toolkit
    def test_a_kernel_with_many_checks_assembles(self):
        program = f"""
            on here.gpus[0] {{
              var A, B: [0..6] int = 0..6;
              @assertOnGpu foreach i in 0..6 {{
                var s = i + zero;
                {lines(1100, "s = B[(s + #) % 7];")}
                A[i] = s;
              }}
              writeln(A[0]);
            }}"""
        done = toyc_on("config const zero = 0;\n" + program, "run", "--gpu-arch=sm_90")
        self.assertEqual(done.stdout, f"{sum(range(1101)) % 7}\n", done.stderr[-2000:])

    def test_every_exit_releases_what_is_live_newest_first(self):
        count = 200
        program = f"""
            record R {{ var id: int; proc deinit() do write(id, " "); }}
            proc take(in r: R) do write("took ");
            proc f(stop: int) throws {{
              var kept = new R(-1), moved = new R(-2);
              {lines(count, "var r# = new R(#); if stop == # then return kept; if stop == -# then throw new Error();")}
              defer write("deferred ");
              take(moved);
              {lines(20, "var s# = new R(1000 + #); if stop == 1000 + # then return s1;")}
              return new R(0);
            }}
            for stop in [3, 150, -170, 1018, 0] {{
              try {{ const r = f(stop); write("got "); }} catch {{ write("caught "); }}
              writeln();
            }}"""

        def down(first, last):
            return "".join(f"{number} " for number in range(first, last - 1, -1))

        older = f"deferred {down(count, 1)}-1 "
        self.check(program, ["3 2 1 -2 got -1 ", f"{down(150, 1)}-2 got -1 ", f"{down(170, 1)}-2 -1 caught ",
                             f"took -2 {down(1018, 1002)}{older}got 1001 ", f"took -2 {down(1020, 1001)}{older}got 0 "],
                   splits=False)
