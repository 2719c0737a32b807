"""What a newcomer from C, Python or Chapel is told, and the short forms of the reports."""

import json

from support import TOYC, FolderTest, in_parallel, toyc_on

#: A faulty program, and a part of the message or the help of its first error.
ADVICE = {
    "var x: double;": "write 'real'",
    "print(1);": "write 'writeln'",
    "var Print = 1; writeln(print);": "did you mean 'Print'?",
    "var A: [1..3] int; writeln(A.length);": "write 'size'",
    "var A: [1..3] int; writeln(A.max());": "max reduce A",
    "record r { var lenght: int; } writeln(new r().length);": "did you mean 'lenght'?",
    "var A: [1..3] int; A.sort();": "write 'sort(A)'",
    "var sum = 1; writeln(smu);": "did you mean 'sum'?",
    "import numpy;": "arrays are built in",
    "for i in range(10) { }": "'0..<n'",
    "var x = 1.5; writeln(int(x));": "write a cast: 'x: int(64)'",
    "var A: int[3];": "'[0..<n] real'",
    "var A: [1..3] int; writeln(A[1:2]);": "'A[first..last]'",
    "writeln(pi);": "add 'use Math;'",
    "use Crypto;": "a module of Chapel's library that toyc does not have",
    "writeln(rootLocale);": "a part of Chapel that toyc does not have",
    "if true and false then writeln();": "write '&&'",
    "var b = not true;": "write '!'",
    "var x = true ? 1 : 2;": "'if condition then a else b'",
    "if true { } elif (false) { }": "'else if'",
    "for (int i = 0; i < 3; i++) { }": "'for i in 0..<n'",
    "def f(x):\n  return x": "'proc name(x: int)",
    "proc f(int x) { }": "a type follows its name",
    "struct P { }": "'record Name",
    "switch (1) { }": "'select x",
    "from math import sqrt": "'use Module;'",
    "#include <stdio.h>": "'use Name;'",
    "writeln(p->x);": "a member is named with '.'",
    "std::cout << 1;": "reached with '.'",
    "double x = 1;": "'var name: type'",
    'writef("%.3f", 1.0);': "write '%.3dr'",
    'writef("%i %i", 1);': "no argument for '%i'",
    'writef("%i", 1, 2);': "no conversion for this argument",
    'writef("%r", "one");': "'%r' takes a number",
    'use IO; writeln("%q".format(1));': "unknown conversion",
    'use IO; var x: int; readf("%d", x);': "write '%i'",
}

LOOPS = """\
extern proc getpid(): int(32);
on here.gpus[0] {
  var A: [1..9] int = noinit;
  forall a in A do a = 1;
  forall a in A do a = getpid();
}
"""


def errors_in(program):
    return json.loads(toyc_on(program, "check", "--diagnostics-format=json").stderr)


class Messages(FolderTest):
    def test_a_short_name_is_no_slip_for_one_that_shares_a_letter(self):
        self.assertNotIn("did you mean", errors_in("use Vec;")[0]["help"])

    def test_habits_of_other_languages_are_translated(self):
        for (program, advice), errors in zip(ADVICE.items(), in_parallel(errors_in, ADVICE), strict=True):
            with self.subTest(program):
                self.assertIn(advice, f"{errors[0]['message']} {errors[0].get('help')}")

    def test_those_words_are_still_names(self):
        self.assertEqual(errors_in("var from, def, switch, and = 1; from = def + switch + and;"), [])
        self.assertNotIn("help", errors_in("var from = 1;\nfrom = (1 2);")[0])

    def test_a_format_whose_error_is_caught_fails_when_it_runs(self):
        done = toyc_on('use IO; try { writeln("%q".format(1)); } catch { writeln("caught"); }', "run")
        self.assertEqual(done.stdout, "caught\n")

    def test_help_shows_defaults(self):
        self.write("p.toy", "config const n = 2 ** 10;\nconfig var title: string;")
        self.assertIn("  n: int(64) = 2 ** 10\n  title: string\n", self.succeed(TOYC, "run", "p.toy", "--help"))

    def test_the_short_report_has_a_line_for_each_loop(self):
        self.assertEqual(toyc_on(LOOPS, "check", "--report-gpu=short").stdout.splitlines(), [
            "example.toy:4:3: this loop runs on the GPU",
            "example.toy:5:3: this loop cannot run on a GPU: 'getpid' is a C function, which only the CPU can call"])
