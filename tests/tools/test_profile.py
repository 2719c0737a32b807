"""The profile, and a debugger's view of a program whose data is on a GPU."""

import re
import shutil
import unittest

from support import TOYC, FolderTest, events_in, run

PROGRAM = """var Samples: [0..#100_000] real = 1.0;
on here.gpus[0] {
  var A = Samples;
  for 1..3 {
    foreach a in A do a += 1;
    for a in A[0..3] do if a < 0 then halt("diverged");
  }
  Samples = A;
}
writeln(Samples[0]);
"""

PHASES = """use VisualDebug;
on here.gpus[0] {
  var A: [1..1000] int;
  A += 1;
  startVdebug("out/run");
  A += 1;
  pauseVdebug();
  A += 1;
  tagVdebug('a "tag"');
  A += 1;
  stopVdebug();
  A += 1;
  writeln(A[1]);
}
"""

COSTS = """use Math, Sort, Time;
proc spin() {
  var watch: stopwatch, x = 1.0;
  watch.start();
  while watch.elapsed() < 0.3 do for 1..100_000 do x = sqrt(x + 2);
  return x;
}
on here.gpus[0] {
  var A, B: [1..20_000] real;
  forall i in A.domain do A[i] = sin(i);
  forall i in A.domain do
    B[i] = A[i] * 2;
  sort(B);
  writeln(A[1] < B[20_000], spin());
}
"""


class ProfileTest(FolderTest):
    def test_table_names_the_line_of_each_access(self):
        self.write("p.toy", PROGRAM)
        done = run(TOYC, "run", "--profile", "p.toy", cwd=self.folder)
        self.assertEqual(done.stdout, "4.0\n")
        self.assertRegex(done.stderr, r"p.toy:3 .* 800.0 kB .* assignment to array 'A'\n")
        self.assertEqual(sum(map(int, re.findall(r"^p.toy:5 +(\d+) ", done.stderr, re.M))), 3)
        self.assertRegex(done.stderr, r"p.toy:6 .* 12.3 kB .* host reads array 'A'\n")
        self.assertEqual(sum(map(int, re.findall(r"p.toy:6 .* (\d+) +[0-9.]+  wait for ", done.stderr))), 3)

    def test_table_charges_the_users_lines_in_order_of_cost(self):
        self.write("p.toy", COSTS)
        table = run(TOYC, "run", "--profile", "p.toy", cwd=self.folder).stderr
        self.assertRegex(table, r"p.toy:10 +1 +[0-9.]+ +[0-9.]+ .* kernel \w+, also for p.toy:11\n")
        self.assertRegex(table, r"p.toy:13 .*  kernel \w+\n")
        self.assertRegex(table, r"p.toy:5 .*  code on the CPU\n")
        self.assertNotIn("modules", table)
        rows = [row.split("  kernel")[0] for row in table.splitlines()[1:-1]]
        costs = [sum(map(float, re.findall(r"\d+\.\d{3}\b", row))) for row in rows]
        self.assertEqual(costs, sorted(costs, reverse=True))

    def test_timeline_is_json_whatever_the_file_is_called(self):
        name = 'a "b\\.toy'
        self.write(name, PROGRAM)
        self.succeed(TOYC, "run", name, env={"TOY_PROFILE": "t.json"})
        events = events_in(self.folder / "t.json")
        on_gpu = [event["args"]["line"] for event in events if event["ph"] == "X" and event["pid"] == 2]
        self.assertEqual(on_gpu, [f"{name}:5"] * 3)

    def test_visual_debug_records_only_its_phases(self):
        self.write("p.toy", PHASES)
        self.assertEqual(self.succeed(TOYC, "run", "p.toy"), "5\n")
        events = events_in(self.folder / "out/run/run-0.json")
        slices = [event for event in events if event["ph"] == "X"]
        self.assertEqual([event["args"]["line"] for event in slices if event["pid"] == 2], ["p.toy:6", "p.toy:10"])
        phases = [event["name"] for event in slices if (event["pid"], event["tid"]) == (1, 0)]
        self.assertEqual(phases, ["Start", 'a "tag"'])

    @unittest.skipUnless(shutil.which("gdb"), "needs gdb")
    def test_debugger_sees_no_coherence_fault(self):
        self.write("p.toy", PROGRAM)
        self.succeed(TOYC, "-g", "p.toy", "-o", "p")
        output = self.succeed("gdb", "-batch", "-ex", "run", "./p")
        self.assertIn("4.0\n", output)
        self.assertIn("exited normally", output)
