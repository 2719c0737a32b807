"""The language server and the syntax files, as a real client sees them."""

import json
import re
import unittest
from urllib.parse import unquote

from support import ROOT, TOYC, FolderTest, run

PROGRAM = """\
const count = 4;
record Pair { var left: int; }
proc twice(x: int) do return 2 * x;
extern proc getpid(): int(32);
var A: [1..count] int;
on here.gpus[0] do foreach i in A.domain do A[i] = i;
on here.gpus[0] do foreach i in A.domain do A[i] = getpid();
writeln("é😀", twice(count))
"""

DETAILS = """\
use Math, Sort;
use Sort only isSorted;
enum side { left }
record pair { }
proc first(A: [?D] real) do return A[D.low];
var Words: domain(string), plain = new pair();
Words.add("a");
writeln(first([1.0]), side.left, max(1, 2), here.gpus[0].id);
"""

MAIN = """\
use Cells, Solver;
import Cells.{energyOf};
config const n = 8;
on here.gpus[0] {
  var U: [1..n] Cell = new Cell(mass = 1.0);
  advance(U, dt = 0.5); // advance the mass
  writeln(energyOf(U[1]), " advance ", U.size);
}
const limiter: owned Limiter = new Minmod();
writeln(limiter.apply(1.0));
"""

SOLVER = """\
use Cells;
// Moves the cells on.
proc advance(ref Grid: [] Cell, dt: real) {
  var total = 0.0;
  forall cell in Grid with (+ reduce total) {
    cell.mass += dt;
    total += cell.mass;
  }
}
proc neverCalled(Grid: [] Cell, other) {
  advance(Grid, 1.0);
  return Grid[1].mass + other.size;
}
"""

CELLS = """\
record Cell {
  var mass: real;
  var size: int;
  proc density() do return mass / size;
}
proc energyOf(cell: Cell) do return cell.mass;
class Limiter { proc apply(x: real): real do return x; }
class Minmod: Limiter { override proc apply(x: real): real do return min(x, 0.5); }
"""

CHECK = "use Cells, Solver;\nvar Few: [1..2] Cell;\nadvance(Few, 0.1);\n"
FILES = {"main.toy": MAIN, "Solver.toy": SOLVER, "lib/Cells.chpl": CELLS, "tests/check.toy": CHECK}


def ask(method, place, **extra):
    return ["ask", method if "/" in method else f"textDocument/{method}", place, extra]


def labels(completions):
    return [item["label"] for item in completions["items"]]


def codes(diagnostics):
    return [(item["range"]["start"]["line"] + 1, item["code"]) for item in diagnostics]


class Session(FolderTest):
    maxDiff = None

    def session(self, *steps):
        """What the steps saw, but for those that only open or edit."""
        seen = json.loads(self.succeed(
            "nvim", "--headless", "--clean", "-n", "--cmd", "lua vim.opt.runtimepath:append(vim.env.PLUGIN)",
            "-c", "lua dofile(vim.env.SESSION)",
            env={"TOYC": str(TOYC), "PLUGIN": str(ROOT / "editors/vim"), "XDG_CACHE_HOME": str(self.folder),
                 "SESSION": str(ROOT / "tests/tools/editor_session.lua"), "STEPS": json.dumps(steps)}))
        self.assertIsNone(seen.get("error"))
        self.assertEqual(seen["status"], 0)
        self.highlight = seen["results"][0]
        return [result for step, result in zip(steps, seen["results"], strict=True)
                if step[0] not in ("open", "replace")]

    def places(self, locations):
        folder = f"file://{self.folder}/"
        return sorted(f"{unquote(each['uri']).removeprefix(folder)}:{each['range']['start']['line'] + 1}"
                      for each in locations)


class OneFile(Session):
    def test_session(self):
        name = "my program.toy"
        self.write(name, PROGRAM)
        before, _, _, after, definition, hover, symbols, hints = self.session(
            ["open", name], ["diagnostics", name, ["syntax"]], ask("codeAction", "|const"), ["apply"],
            ["diagnostics", name, ["gpu-fallback"]], ask("definition", ", |twice"), ask("hover", "twice(c|ount)"),
            ask("documentSymbol", "|const"), ask("inlayHint", "|const"))
        self.assertEqual(before[0]["range"]["start"], {"line": 7, "character": len(PROGRAM.splitlines()[7]) + 1})
        self.assertEqual(codes(after), [(7, "gpu-fallback")])
        self.assertIn(f"{name}:7", self.places(note["location"] for note in after[0]["relatedInformation"]))
        self.assertEqual(self.places(definition), [f"{name}:3"])
        self.assertIn("const count: int", hover["contents"]["value"])
        self.assertEqual([symbol["name"] for symbol in symbols], ["count", "Pair", "twice", "getpid", "A"])
        by_line = {hint["position"]["line"]: hint["label"] for hint in hints}
        self.assertEqual(by_line[5], "GPU")
        self.assertRegex(by_line[6], "^CPU: .*getpid")
        self.assertEqual(self.highlight, "toyStorage")


class Details(Session):
    def test_queries_results_and_use_statements(self):
        self.write("p.toy", DETAILS)
        *completions, result, constant, signature, _, renamed = self.session(
            ["open", "p.toy"], ask("completion", "use Math, So|"), ask("completion", "only is|"),
            ask("completion", "gpus[0].i|"), ask("completion", "Words.ad|"), ask("completion", "new pa|"),
            ask("hover", "writeln(fi|rst"), ask("hover", "side.le|ft"), ask("signatureHelp", "max(1, |"),
            ask("rename", "[|D.low", newName="Cells"), ["apply"])
        self.assertEqual([labels(each)[:2] for each in completions],
                         [["Socket", "Sort"], ["isSorted"], ["id", "isGpu"], ["add"], ["pair"]])
        self.assertIn("proc first(A: [?D] real)  // gives real(64)", result["contents"]["value"])
        self.assertIn("side.left", constant["contents"]["value"])
        shown = [each["label"] for each in signature["signatures"]]
        self.assertEqual(len(shown), len(set(shown)))
        self.assertEqual(renamed["p.toy"], DETAILS.replace("?D]", "?Cells]").replace("[D.", "[Cells."))


class SeveralFiles(Session):
    def setUp(self):
        super().setUp()
        for name, text in FILES.items():
            self.write(name, text)
        self.write("tests/check.compopts", "-M ..\n")

    def test_a_module_is_analysed_within_its_program(self):
        hints, hover, definition, typo, fixed, caller = self.session(
            ["open", "Solver.toy"], ask("inlayHint", "|use"), ask("hover", "in Gr|id"),
            ask("definition", "cell.m|ass +="),
            ["replace", "+= dt", "+= dtt"], ["diagnostics", "Solver.toy", ["unknown-name"]],
            ["replace", "dt: real", "dtt: real"], ["diagnostics", "Solver.toy", []],
            ["diagnostics", "main.toy", ["no-matching-call"]])
        self.assertEqual([(hint["position"]["line"] + 1, hint["label"]) for hint in hints], [(5, "GPU")])
        self.assertRegex(hover["contents"]["value"], r"Grid: \[domain\(1.*\] Cell")
        self.assertEqual(self.places(definition), ["lib/Cells.chpl:2"])
        self.assertEqual((codes(typo), codes(fixed), codes(caller)),
                         ([(6, "unknown-name")], [], [(6, "no-matching-call")]))

    def test_answers_while_the_syntax_is_wrong(self):
        self.write("Solver.toy", SOLVER.replace("    total +=", "    cell.\n    if (advance(Grid, {\n    total +="))
        outline, members, signature, names, hover, references, symbols, modules = self.session(
            ["open", "Solver.toy"], ask("documentSymbol", "|use"),
            ["replace", "    cell.mass +=", "    Grid[1].;\n    to\n    cell.mass +="],
            ask("completion", "Grid[1].|;"), ask("signatureHelp", "if (advance(Grid, |"), ask("completion", "    to|"),
            ask("hover", "+= d|t"), ask("references", "proc adv|ance", context={"includeDeclaration": False}),
            ask("workspace/symbol", "|use", query="dnsty"), ask("completion", "use |"))
        self.assertEqual([symbol["name"] for symbol in outline], ["advance", "neverCalled"])
        self.assertEqual(labels(members), ["mass", "size", "density"])
        self.assertEqual(signature["activeParameter"], 1)
        self.assertEqual([(each["label"], each["documentation"]) for each in signature["signatures"]],
                         [("advance(ref Grid: [] Cell, dt: real)", "Moves the cells on.")])
        self.assertEqual(labels(names)[0], "total")
        self.assertIn("dt: real", hover["contents"]["value"])
        self.assertLessEqual({"Solver.toy:10", "Solver.toy:15", "main.toy:6"}, set(self.places(references)))
        self.assertEqual([(each["name"], each["containerName"]) for each in symbols], [("density", "Cell")])
        self.assertLessEqual({"Cells", "Math"}, set(labels(modules)))

    def test_rename_reaches_every_program_and_nothing_else(self):
        renames = [("  adv|ance(U", "evolve"), ("(m|ass =", "weight"), ("d|t =", "step"), ("limiter.ap|ply", "limit"),
                   ("{ener|gyOf", "energy")]
        for place, name in renames:
            with self.subTest(name):
                old = place.replace("|", "").strip(" ({=U").split(".")[-1]
                _, texts = self.session(["open", "main.toy"], ask("rename", place, newName=name), ["apply"])
                expected = {path: text.replace(old, name) for path, text in FILES.items() if old in text}
                expected["main.toy"] = (expected["main.toy"].replace("// evolve the", "// advance the")
                                        .replace("the weight", "the mass").replace('" evolve "', '" advance "'))
                self.assertEqual(texts, expected)

    def test_rename_sees_the_edits_just_before_it(self):
        begin = (["open", "Solver.toy"], ask("hover", "in Gr|id"))
        rename = ask("rename", "proc adv|ance", newName="evolve")
        longer = "Cells;\n\nconst tiny = 0.1;"
        *_, moved = self.session(*begin, ["replace", "Cells;", longer], rename, ["apply"])
        self.assertEqual(moved["Solver.toy"], SOLVER.replace("Cells;", longer).replace("advance", "evolve"))
        hidden = "{ const advance = 1; writeln(advance); } var total"
        *_, shadowed = self.session(*begin, ["replace", "var total", hidden], rename, ["apply"])
        self.assertEqual(shadowed["Solver.toy"], SOLVER.replace("advance", "evolve").replace("var total", hidden))
        *_, refused = self.session(*begin, ["replace", "use Cells;", "use Cells; var evolve = 1;"], rename)
        self.assertIn("would clash", refused["error"])

    def test_rename_refuses_what_could_change_the_meaning(self):
        refusals = self.session(
            ["open", "lib/Cells.chpl"], ask("rename", "var s|ize", newName="extent"),
            ask("rename", "var m|ass", newName="density"), ask("rename", "m|in(x", newName="least"),
            ask("rename", "var m|ass", newName="forall"), ask("rename", "override proc apply(|x", newName="min"))
        self.assertEqual([each["error"] for each in refusals], [
            "'size' at Solver.toy:12 can also mean something else",
            "'density' would clash with another of that name, at Cells.chpl:4",
            "'min' belongs to the standard library", "'forall' cannot be a name",
            "'min' would clash with another of that name, at Cells.chpl:8"])


class EditorFiles(unittest.TestCase):
    EXTENSION = ROOT / "editors/vscode"

    def test_both_editors_highlight_every_keyword(self):
        rules = re.findall(r'^((?:"[a-z]+"\|?)+) +return', (ROOT / "frontend/syntax/scanner.l").read_text(), re.M)
        keywords = set(re.findall("[a-z]+", " ".join(rules)))
        self.assertIn("forall", keywords)
        in_vim = re.findall(r"^syntax keyword \w+ (.*)", (ROOT / "editors/vim/syntax/toy.vim").read_text(), re.M)
        patterns = json.loads((self.EXTENSION / "toy.tmLanguage.json").read_text())["patterns"]
        in_code = re.findall(r"\\b\(([a-z|]+)\)\\b", " ".join(each.get("match", "") for each in patterns))
        self.assertEqual(set(" ".join(in_vim).split()), set("|".join(in_code).split("|")))
        self.assertEqual(keywords - set(" ".join(in_vim).split()), set())

    def test_the_manifest_agrees_with_the_extension(self):
        manifest = json.loads((self.EXTENSION / "package.json").read_text())
        (language,), (grammar,) = manifest["contributes"]["languages"], manifest["contributes"]["grammars"]
        self.assertEqual(language["extensions"], [".toy", ".chpl"])
        self.assertIn("comments", json.loads((self.EXTENSION / language["configuration"]).read_text()))
        self.assertEqual(json.loads((self.EXTENSION / grammar["path"]).read_text())["scopeName"], grammar["scopeName"])
        read = re.findall(r'settings\.get\("(\w+)"\)', (self.EXTENSION / manifest["main"]).read_text())
        self.assertEqual({f"toy.{name}" for name in read}, set(manifest["contributes"]["configuration"]["properties"]))
        self.assertIn(manifest["version"], run(TOYC, "--version").stdout)
