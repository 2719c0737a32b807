"""What -g gives to gdb and to NVIDIA's tools."""

import re
import shutil
import unittest

from support import TOYC, FolderTest, needs_toolkit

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


class Debugging(FolderTest):
    def setUp(self):
        super().setUp()
        self.write("my café.toy", PROGRAM)

    def gdb(self, *commands):
        self.succeed(TOYC, "-g", "my café.toy", "-o", "program")
        # The runtime learns by page faults which memory the host uses.
        script = ["handle SIGSEGV nostop noprint pass", *commands]
        return self.succeed("gdb", "-nx", "-batch", *(f"-ex={command}" for command in script), "./program")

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

    @needs_toolkit
    def test_ptx_names_the_proc_and_the_lines(self):
        ptx = self.succeed(TOYC, "-g", "--emit=ptx", "my café.toy")
        self.assertIn(".entry main_line19", ptx)
        self.assertRegex(ptx, r'\.file\s+1 ".*my caf')
        self.assertRegex(ptx, r"\.loc\s+1 20 ")
        self.assertNotIn(".loc\t", self.succeed(TOYC, "--emit=ptx", "my café.toy"))
