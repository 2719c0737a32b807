"""TOY_CHECK_HEAP finds the faults that the program tests rely on it for."""

import unittest

from support import toyc_on

CLASSES = "class Plain { var x: int; }\nclass Holder { var n: int; var A: [1..n] int; var s = n: string; }\n"


def checked(program, setting="1"):
    done = toyc_on(CLASSES + program, "run", env={"TOY_CHECK_HEAP": setting})
    return done.returncode, done.stderr


class HeapCheck(unittest.TestCase):
    def test_counts_leaks_by_kind(self):
        program = "for 1..2 do new unmanaged Holder(100);"
        report = "error: heap check: these were never freed\n  array: 2\n  object of class 'Holder': 2\n  string: 2\n"
        self.assertEqual(checked(program), (1, report))
        self.assertEqual(checked(program, "0"), (0, ""))

    def test_finds_a_second_free(self):
        self.assertEqual(checked("var p = new unmanaged Plain(); delete p; delete p;"),
                         (1, "error: heap check: one object of class 'Plain' is freed twice\n"))

    def test_finds_a_pointer_in_freed_memory(self):
        status, message = checked("var h = new unmanaged Holder(100); delete h; writeln(h.s);")
        self.assertEqual(status, 1)
        self.assertIn("bad pointer", message)

    def test_refuses_another_value(self):
        self.assertEqual(checked("", "yes"), (1, "error: TOY_CHECK_HEAP must be 0 or 1, but is 'yes'\n"))
