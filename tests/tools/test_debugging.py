"""What -g gives to a failure's message, to gdb and to NVIDIA's tools; and the check of races."""

import re
import shutil
import unittest

from support import TOYC, FolderTest, needs_toolkit, run, toyc_on

PROGRAM = """\
config const limit = 3;
record point { var x, y: real; }
proc triangle(n: int, ref calls: int) {
  var total = 0;
  for i in 1..n {
    const term = i * 10;
    total += term;
  }
  calls += 1;
  return total;
}
proc main() {
  var calls = 41;
  const corner = new point(1.5, -2.0);
  const isLarge = limit > 2;
  writeln(triangle(limit, calls), corner, isLarge);
  on here.gpus[0] {
    var A: [1..4] int;
    foreach k in 1..4 do
      A[k] = k * limit;
    writeln(A);
  }
}
"""

VALUES = """\
enum color { red, green }
class Shape { var name: string; var next: owned Shape?; proc area(): real do return 0; }
class Square: Shape { var side: real; override proc area(): real { if side > 0 then halt("flat"); return 0; } }
record entry { var tint: color; var tags: [1..2] string; }
proc main() {
  const shape: owned Shape = new Square("é", nil, 1.5), empty = "";
  var Grid: [1..2, 3..5] int;
  on here.gpus[0] do forall (i, j) in Grid.domain do Grid[i, j] = 10 * i + j;
  ref Ends = Grid[.., 3..5 by 2];
  var note = new entry(color.green, ["a", "b"]);
  writeln(shape.area(), empty, Ends, note);
}
"""

IN_A_KERNEL = """\
use List, Map, Set;
const gravity = 9.5;
var unused = 3;
proc fall(depth: real) {
  const speed = gravity * depth;
  if speed > 20 then halt("too fast");
  const later = speed / 2;
  return later;
}
proc main() {
  var steps: list(int), names: map(string, int), seen: set(int), Speeds: [1..3] real;
  for i in 1..14 do steps.pushBack(i * i);
  names.add("one", 1);
  seen.add(7);
  on here.gpus[0] do forall k in 1..3 do Speeds[k] = fall(k);
}
"""

CALLERS = """\
config const place = "";
proc check(k: int) { if k == 700 then halt("at ", k); }
proc descend(depth: int, k: int) { if depth == 0 then check(k); else descend(depth - 1, k); }
proc sweep() {
  if place == "recursion" then descend(50, 700);
  if place == "threads" then forall k in -999_999..700 do
    check(k);
  if place == "task" then sync begin
    check(700);
  if place == "kernel" then on here.gpus[0] do forall (i, j) in {5..9, 690..710} do
    check(i + j);
}
proc main() { if place == "throw" then refuse(); else sweep(); }
proc raise(message: string) throws { throw new Error(message); }
proc refuse() throws {
  try { raise("caught"); } catch { }
  raise("uncaught");
}
"""

RACES = """\
use GPU;
config const kind = "";
class Counter { var count: int; }
record pair { var left, right: int; }
proc bump(ref x: int) { x += 1; }
on here.gpus[0] {
  var A: [-3..300] int, Pairs: [0..1, 0..1] pair, total = 0, lock: atomic bool;
  const counter = new Counter(), Index = [i in 0..255] i / 200;
  select kind {
    when "callee" do forall i in Index do
      bump(A[i - 2]);
    when "field" do forall i in Index do if i == 1 then counter.count += 1;
    when "record" do forall (i, k) in zip(Index, 1..) do Pairs[1, i].right = k;
    when "variable" do forall i in Index with (ref total) do if i == 1 then total += i;
    when "barrier" do @gpu.blockSize(64) foreach i in 0..255 {
      var Tile = createSharedArray(int, 64);
      Tile[i % 64] = i;
      A[i] = Tile[63 - i % 64];
    }
    otherwise {
      forall i in Index do A[i] = 7;
      forall i in 0..3 do if i % 2 == 0 then Pairs[i / 2, 0].left += 1; else Pairs[i / 2, 0].right += 1;
      forall i in 0..255 with (+ reduce total) {
        var Own: [0..3] int, Scratch: [0..Index.size] int;
        const made = new Counter();
        bump(Own[i % 4]); bump(Scratch[1]); bump(made.count); bump(A[i]);
        total += Own[0] + Scratch[1] + made.count;
      }
      @gpu.blockSize(64) foreach i in 0..255 {
        var Tile = createSharedArray(int, 64);
        Tile[i % 64] = i;
        syncThreads();
        A[i] = Tile[63 - i % 64];
      }
      forall 1..8 {
        while lock.testAndSet() { }
        counter.count += 1;
        lock.clear();
      }
      writeln(total, " ", A[0], " ", counter.count);
    }
  }
}
"""


class Debugging(FolderTest):
    def setUp(self):
        super().setUp()
        self.write("my café.toy", PROGRAM)

    def gdb(self, *commands):
        self.succeed(TOYC, "-g", "my café.toy", "-o", "program")
        return self.succeed("gdb", "-nx", "-batch", *(f"-ex={command}" for command in commands), "./program")

    def debug(self, program, device, *commands):
        with self.write("script", "\n".join(["set width 0", *commands, "kill", ""])).open() as script:
            return toyc_on(program, "debug", stdin=script, env={"LC_ALL": "C.UTF-8", "TOY_DEVICE": device}).stdout

    @unittest.skipUnless(shutil.which("gdb"), "needs gdb")
    def test_gdb_steps_through_lines(self):
        output = self.gdb("break 'my café.toy':4", "run", *["next"] * 6, "backtrace")
        self.assertEqual(re.findall(r"^(\d+)\t", output, re.MULTILINE), ["4", "5", "6", "7", "5", "6", "7"])
        self.assertRegex(output, r"#0  triangle \(n=3, calls=41\) at my café.toy:7\n#1 .* main \(\) at my café.toy:16")

    @unittest.skipUnless(shutil.which("gdb"), "needs gdb")
    def test_gdb_prints_variables(self):
        names = ["print i", "print term", "print total", "print limit", "up", "print corner", "print isLarge"]
        output = self.gdb("break 'my café.toy':7", "run", "continue", *names)
        values = re.findall(r"^\$\d+ = (.*)", output, re.MULTILINE)
        self.assertEqual(values, ["2", "20", "10", "3", "{x = 1.5, y = -2}", "true"])

    @unittest.skipUnless(shutil.which("gdb"), "needs gdb")
    def test_toyc_debug_stops_at_a_halt_and_shows_values(self):
        names = ["shape", "empty", "Grid", "Ends", "note", "$at(Grid, 2, 4)", "$at(shape).side"]
        output = self.debug(VALUES, "emulated", "break Square.area", "run", "continue", "up",
                            *(f"print {name}" for name in names))
        self.assertRegex(output, r"(?s)Breakpoint 1, Square.area \(this=Square .*SIGTRAP.* in Square.area .*toy:3\n")
        self.assertEqual(re.findall(r"\$\d+ = (.*)", output), [
            'Square = {name = "é", next = nil, side = 1.5}', '""', "[1..2, 3..5] = {13, 14, 15, 23, 24, 25}",
            "[1..2, 3..5 by 2] = {13, 15, 23, 25}", '{tint = green, tags = {"a", "b"}}', "24", "1.5"])

    @unittest.skipUnless(shutil.which("gdb"), "needs gdb")
    def test_toyc_debug_stops_inside_a_kernels_procs(self):
        output = self.debug(IN_A_KERNEL, "", "break fall", "run", "delete", "continue", "info locals", "print gravity",
                            "print unused", "up", "print k", "frame function main", "print steps", "print names",
                            "print seen")
        self.assertRegex(output, r"Breakpoint 1, fall \(depth=\d\.0\)")
        self.assertIn("(gdb) speed = 28.5\n(gdb) ", output)
        self.assertEqual(re.findall(r"\$\d+ = (.*)", output), [
            "9.5", "3", "3", "list of 14 = {" + ", ".join(str(i * i) for i in range(1, 15)) + "}",
            'map of 1 = {["one"] = 1}', "set of 1 = {7}"])

    @unittest.skipUnless(shutil.which("gdb"), "needs gdb")
    def test_a_loop_with_checks_still_calls_its_procs(self):
        program = """
            config const n = 20;
            proc tenth(x: real) do return x / 10;
            proc fill(ref A: [] real) { for i in 1..n do A[i] = tenth(i); }
            var A: [1..n] real;
            fill(A);"""
        output = self.debug(program, "", "break tenth", "run", "continue", "up", "print $at(A, i - 1)")
        self.assertRegex(output, r"(?s)tenth \(x=2.0\).*\$1 = 0.1\n")

    @unittest.skipUnless(shutil.which("gdb"), "needs gdb")
    def test_finish_shows_no_wrong_result(self):
        program = "proc pair(x: real) do return (x, 2 * x);\nproc half(x: real) do return x / 2;\n"
        output = self.debug(program + "writeln(pair(3), half(3));", "", "break pair", "break half", "run", "finish",
                            "continue", "finish")
        self.assertEqual(re.findall(r"Value returned is \$\d+ = (.*)", output), ["1.5"])

    def test_failures_name_their_callers(self):
        self.write("p.toy", CALLERS)
        self.succeed(TOYC, "-g", "p.toy")
        expected = {
            "recursion": ["3: note: 'check' is called here", "3: note: 'descend' is called here, 50 times over",
                          "5: note: 'descend' is called here"],
            "threads": ["7: note: 'check' is called here", "6: note: it is reached from here"],
            "task": ["9: note: 'check' is called here", "8: note: it is reached from here"],
            "kernel": ["11: note: 'check' is called here",
                       "10: note: in the iteration of this loop where i = 5, j = 695"]}
        for place, notes in expected.items():
            lines = ["2: error: halt reached - at 700", *notes, "13: note: 'sweep' is called here"]
            done = run("./p", f"--place={place}", cwd=self.folder)
            self.assertEqual((done.returncode, done.stderr), (1, "".join(f"p.toy:{line}\n" for line in lines)))
        self.assertEqual(run("./p", "--place=throw", cwd=self.folder).stderr.splitlines(), [
            "p.toy:13: error: uncaught Error: uncaught", "p.toy:14: note: it is thrown here",
            "p.toy:17: note: 'raise' is called here", "p.toy:13: note: 'refuse' is called here"])

    def test_a_stack_overflow_names_its_line(self):
        done = toyc_on("writeln(down(1));\nproc down(n: int): int do return down(n + 1) ^ n;", "run")
        self.assertRegex(done.stderr, "^example.toy:2: error: stack overflow: the recursion in 'down'")

    def test_the_check_of_races_says_when_it_has_nothing_to_check(self):
        self.assertIn("checks only kernels", toyc_on("forall 1..9 { }", "--check-races").stderr)

    def test_races_are_found_and_nothing_else(self):
        self.write("p.toy", RACES)
        self.succeed(TOYC, "--check-races", "p.toy")
        self.assertEqual(self.succeed("./p"), "576 63 8\n")
        expected = {"callee": (5, "reads A[-2]", "writes", 5), "field": (12, "reads counter.count", "writes", 12),
                    "record": (13, "writes Pairs[1, 0].right", "writes", 13),
                    "variable": (14, "reads total", "writes", 14), "barrier": (17, "writes Tile[32]", "reads", 18)}
        for kind, (line, use, other, other_line) in expected.items():
            done = run("./p", f"--kind={kind}", cwd=self.folder)
            self.assertEqual(done.stderr.splitlines()[0], f"p.toy:{line}: error: data race: this {use}, "
                             f"which another iteration {other} at p.toy:{other_line}")

    @needs_toolkit
    def test_ptx_names_the_proc_and_the_lines(self):
        ptx = self.succeed(TOYC, "-g", "--emit=ptx", "my café.toy")
        self.assertIn(".entry main_line19", ptx)
        self.assertRegex(ptx, r'\.file\s+1 ".*my caf')
        self.assertRegex(ptx, r"\.loc\s+1 20 ")
        self.assertNotIn(".loc\t", self.succeed(TOYC, "--emit=ptx", "my café.toy"))
