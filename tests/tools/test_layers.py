"""Includes run one way, in the order of the tables in docs/architecture.md."""

import re
import unittest

from support import ROOT


def folders_of(section):
    text = (ROOT / "docs/architecture.md").read_text().split(f"## {section}\n")[1].split("\n## ")[0]
    return list(dict.fromkeys(re.findall(r"^\| `(\w+)/[\w/]*` \|", text, re.MULTILINE)))


def includes_in(folder, prefix):
    for path in sorted((ROOT / folder).rglob("*.[ch]*")):
        for included in re.findall(rf'^#include "{prefix}(\w+)/', path.read_text(), re.MULTILINE):
            yield path.relative_to(ROOT), included


class Layers(unittest.TestCase):
    def test_the_tables_have_each_folder(self):
        for part in ("sema", "gpu_lower", "driver", "runtime"):
            present = [path.name for path in (ROOT / part).iterdir() if path.is_dir()]
            self.assertCountEqual(folders_of(part), present, part)

    def test_a_folder_includes_only_those_above_it(self):
        phases = folders_of("The tree")
        orders = {"": ["runtime", *phases[:-1]], "sema/": folders_of("sema"), "gpu_lower/": folders_of("gpu_lower")}
        for prefix, order in orders.items():
            for position, folder in enumerate(order):
                for path, included in includes_in(prefix + folder, prefix):
                    self.assertNotIn(included, order[position + 1:], path)

    def test_the_subjects_of_resolution_meet_only_in_their_interfaces(self):
        for path, included in includes_in("sema/resolve", "sema/resolve/"):
            self.assertIn(included, ["model"] if "model" in path.parts else ["model", "interface"], path)

    def test_resolution_makes_no_statement_of_the_ir(self):
        for path in (ROOT / "sema/resolve").rglob("*.[ch]*"):
            self.assertNotRegex(path.read_text(), r"\bir::(Stmt|Block|Builder)", path)
