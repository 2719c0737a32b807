"""The manual stays true: its programs run, and every diagnostic and flag is described."""

import json
import re
import shlex
import subprocess
import unittest

from support import ROOT, TOYC, in_parallel, run, toyc_on

CODES = [code for phase in ("frontend", "sema", "gpu_lower")
         for code in re.findall(r'^TOYC_DIAGNOSTIC\(\w+,\s*"([^"]+)"', (ROOT / phase / "diagnostics.def").read_text(),
                                re.MULTILINE)]


def fenced_blocks(markdown):
    """The language and text of each."""
    return re.findall(r"^```([^\n]*)\n(.*?)^```$", markdown, re.MULTILINE | re.DOTALL)


def flags_of(program):
    match = re.match(r"// flags: (.*)", program)
    return shlex.split(match[1]) if match else []


def check(program):
    """Whether a program is accepted, and its diagnostics' codes. `/* N times: TEXT */` stands for N copies."""
    expanded = re.sub(r"/\* (\d+) times:(.*?)\*/", lambda match: match[2] * int(match[1]), program)
    done = toyc_on(expanded, "check", "--diagnostics-format=json", *flags_of(program))
    items = [item for diagnostic in json.loads(done.stderr) for item in [diagnostic, *diagnostic["notes"]]]
    return done.returncode == 0, {item["code"] for item in items if "code" in item}


class Explanations(unittest.TestCase):
    def test_codes_and_pages_correspond(self):
        self.assertEqual(sorted(CODES), sorted(run(TOYC, "explain").stdout.split()))

    def test_examples_give_their_code_and_fixes_remove_it(self):
        for code in CODES:
            with self.subTest(code):
                page = run(TOYC, "explain", code).stdout
                failing, fixed = [text for language, text in fenced_blocks(page) if language == "chapel"]
                self.assertIn(code, check(failing)[1])
                is_accepted, codes = check(fixed)
                self.assertTrue(is_accepted, codes)
                self.assertNotIn(code, codes)


def programs_in(page):
    """Each whole program, with the output block that follows it, if one does."""
    blocks = [*fenced_blocks(page.read_text()), ("", "")]
    return [(page.name, text, following if next_language == "output" else None)
            for (language, text), (next_language, following) in zip(blocks, blocks[1:], strict=False)
            if language == "chapel"]


def run_example(example):
    _, program, output = example
    named = re.search(r"[\w-]+\.toy(?=:)", output or "")
    return toyc_on(program, "run", *flags_of(program), name=named[0] if named else "example.toy",
                   stderr=subprocess.STDOUT)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


class Manual(unittest.TestCase):
    maxDiff = None
    pages = [ROOT / "README.md", ROOT / "examples/README.md", ROOT / "bench/README.md",
             *sorted(ROOT.glob("docs/*.md"))]

    def test_programs_print_what_the_manual_says(self):
        examples = [example for page in self.pages for example in programs_in(page)]
        self.assertTrue(examples)
        for (page, program, output), done in zip(examples, in_parallel(run_example, examples), strict=True):
            with self.subTest(page, program=program[:80]):
                self.assertEqual(done.returncode, 1 if "error:" in (output or "") else 0, done.stdout)
                if output is not None:
                    self.assertEqual(done.stdout, output)

    def test_links_lead_to_files_and_headings(self):
        for page in self.pages:
            prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
            for name, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", prose):
                with self.subTest(page.name, target=name):
                    target = page.parent / (name or page.name)
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_in(target))

    def test_every_environment_variable_is_described(self):
        sources = [path for part in ("driver", "runtime") for path in (ROOT / part).rglob("*.cpp")]
        text = "".join(path.read_text() for path in [*sources, *ROOT.glob("python/toyc/*.py")])
        names = re.findall(r'(?:getenv|fromEnvironment|environ\.get)\("(\w+)"|"(TOYC?_[A-Z_]+)"', text)
        table = (ROOT / "docs/command-line.md").read_text().split("## Environment")[1]
        # The one that is left marks the processes that `-nl` has started.
        self.assertEqual({name for name in map("".join, names) if f"`{name}`" not in table}, {"TOY_INSIDE_JOB"})

    def test_every_flag_is_described(self):
        flags = re.findall(r"^  (-[\w-]+) .*  \w", run(TOYC, "--help").stdout, re.MULTILINE)
        self.assertIn("--report-gpu", flags)
        for name in ("command-line.md", "man/toyc.1"):
            text = (ROOT / "docs" / name).read_text().replace("\\-", "-")
            self.assertEqual([flag for flag in flags if flag not in text], [], name)
