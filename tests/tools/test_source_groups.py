"""Which sources the build and the linter read as one text."""

import sys

from support import ROOT, FolderTest


def source(private="", public="", head=""):
    return f"{head}\nnamespace toyc {{\nnamespace {{\n{private}\n}}  // namespace\n{public}\n}}  // namespace toyc\n"


class SourceGroups(FolderTest):
    def groups(self, first, second):
        self.write("a", first)
        self.write("b", second)
        return self.succeed(sys.executable, "-B", ROOT / "scripts/source_groups.py", "a", "b").splitlines()

    def test_sources_that_define_one_name_stay_apart(self):
        for definition in ["int size(int x) { return x; }", "class Finder {};", "constexpr int kMost = 1;",
                           "template <class T>\nstd::map<int, T> table() { return {}; }", "using Names = int;"]:
            with self.subTest(definition):
                self.assertEqual(self.groups(source(definition), source(definition)), ["a", "b"])

    def test_what_would_change_a_neighbours_meaning_comes_after_it(self):
        user = source(public="int twice() { return 2 * abs(-1); }")
        self.assertEqual(self.groups(source("int other();"), user), ["a b"])
        for first in [source("int abs(int x);"), source("using llvm::abs;"), source("using namespace ir;"),
                      source(head="#define MOST 1")]:
            with self.subTest(first):
                self.assertEqual(self.groups(first, user), ["b a"])

    def test_a_header_counts_as_a_neighbour(self):
        self.assertEqual(self.groups(source("struct Round {};"), source(head='#include "driver/process.h"')), ["a b"])
        self.assertEqual(self.groups(source("struct Outcome {};"), source(head='#include "driver/process.h"')), ["b a"])

    def test_a_neighbours_header_must_not_declare_a_private_name(self):
        private = source("struct Outcome {};").replace("namespace toyc {", "namespace toyc::driver {")
        self.assertEqual(self.groups(source(head='#include "driver/process.h"'), private), ["a", "b"])
