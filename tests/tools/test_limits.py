"""Huge or self-referring programs are compiled or refused: toyc neither crashes, hangs nor exhausts memory."""

import json
import resource
import unittest

from support import toyc_on

MEMORY_LIMIT = 4 << 30


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))


def chain(count, line):
    return "".join(line.format(this=index, last=index - 1) + "\n" for index in range(1, count + 1))


REFUSED = {
    "parentheses": ("nesting-limit", "writeln(" + "-(" * 100_000 + "1" + ")" * 100_000 + ");"),
    "operators": ("nesting-limit", "var x = 1; writeln(x" + " + x" * 100_000 + ");"),
    "blocks": ("nesting-limit", "{" * 100_000 + "}" * 100_000),
    "param recursion": ("compile-limit", "proc f(param n) param do return f(n + 1);\nwriteln(f(0));"),
    "growing argument": ("compile-limit", "proc f(x) { f((x, x)); }\nf(1);"),
    "growing type": ("compile-limit", "record R { type t; }\nproc f(type t) { f(R(t)); }\nf(int);"),
    "branching instances": ("compile-limit",
                            "proc f(param n) { if n < 2**40 { f(2 * n); f(2 * n + 1); } }\nf(1);"),
    "recursive field default": ("compile-limit", "class C { var next: owned C? = new C(); }\nvar c = new C();"),
    "recursive formal default": ("compile-limit", "proc f(x = f()) do return 1;\nwriteln(f());"),
    "recursive where": ("compile-limit", "proc f(x) where f(x) do return true;\nwriteln(f(1));"),
    "tuple size": ("compile-limit", "var t: 1_000_000_000 * int;"),
    "doubling tuple": ("compile-limit", "const t0 = 1;\n" + chain(60, "const t{this} = (t{last}, t{last});")),
    "doubling string": ("compile-limit", 'param s0 = "ab";\n' + chain(60, "param s{this} = s{last} + s{last};")
                        + "writeln(s60);"),
    "unrolling": ("compile-limit", "for param i in 1..1_000_000_000 do writeln(i);"),
    "recursion with a local type": ("compile-limit", "proc f(type t) { enum e { a } f(e); f(e); }\nf(int);"),
    "defers and exits": ("compile-limit", "config const n = 0;\nproc main() {\n"
                         + chain(20_000, "defer n; if n == {this} then return;") + "}"),
    "nested unrolling": ("compile-limit", "var s = 0;\n" + "for param i in 1..100 do " * 5 + "s += 1;"),
}

ACCEPTED = {
    "operators": ("1901", "var x = 1; writeln(x" + " + x" * 1900 + ");"),
    "else if": ("900", "config const x = 900;\n" + chain(900, "if x == {this} then writeln({this}); else") + ";"),
    "blocks": ("1", "{" * 1900 + "writeln(1);" + "}" * 1900),
    "array literal": ("20000", "const A = [" + "1, " * 20_000 + "]; writeln(+ reduce A);"),
    "deep calls": ("1000", "proc f0() do return 0;\n" + chain(1000, "proc f{this}() do return f{last}() + 1;")
                   + "writeln(f1000());"),
    "diamond calls in a kernel": (
        "0 1",
        "proc f0(x: int) do return x;\n"
        + chain(60, "proc f{this}(x: int) do return if x % 2 == 0 then f{last}(x) else f{last}(x * x);")
        + "on here.gpus[0] { var A: [0..1] int; @assertOnGpu foreach i in 0..1 do A[i] = f60(i); writeln(A); }"),
    "long name and string": ("1000000", f'const {"n" * 100_000} = "{"s" * 1_000_000}"; writeln({"n" * 100_000}.size);'),
}


class Limits(unittest.TestCase):
    def test_refused(self):
        for name, (code, program) in REFUSED.items():
            with self.subTest(name):
                done = toyc_on(program, "check", "--diagnostics-format=json", preexec_fn=limit_memory)
                self.assertEqual(done.returncode, 1, done.stderr[:500])
                self.assertEqual(json.loads(done.stderr)[0]["code"], code)

    def test_checking_stops_after_a_hundred_errors(self):
        done = toyc_on(chain(20_000, "var value{this} = valu{this};"), "check", "--diagnostics-format=json")
        errors = json.loads(done.stderr)
        self.assertEqual([error["location"]["startLine"] for error in errors], list(range(1, 101)))
        self.assertIn("stops here", errors[-1]["notes"][-1]["message"])

    def test_accepted(self):
        for name, (output, program) in ACCEPTED.items():
            with self.subTest(name):
                done = toyc_on(program, "run")
                self.assertEqual(done.stdout, output + "\n", done.stderr[:500])
