"""The wheel, installed in a fresh environment outside the checkout, and the module's own tests run there."""

import os
import unittest

from support import ROOT, TOYC, FolderTest


@unittest.skipUnless(TOYC.is_relative_to((ROOT / "build").resolve()), "scripts/wheel takes the build in build/")
class Wheel(FolderTest):
    def test_wheel(self):
        wheel = self.succeed(ROOT / "scripts/wheel").strip()
        self.succeed("python3" if "CONDA_PREFIX" in os.environ else "/usr/bin/python3", "-m", "venv", "environment")
        self.succeed("environment/bin/pip", "install", "--no-compile", wheel)
        options = {"env": {"TOYC": "", "TOYC_CACHE_DIR": str(self.folder / "cache")}}

        def python(*arguments):
            return self.succeed("environment/bin/python", "-B", *arguments, **options)

        python(ROOT / "tests/python/numpy_cases.py")
        self.assertRegex(python(ROOT / "examples/python/heat.py"), r"^peak 262.86; \d+ cells")
        example = (ROOT / "docs/python.md").read_text().split("```python\n")[2].split("```")[0]
        self.assertEqual(python("-c", example).strip(), example.rpartition("# ")[2].strip())

        self.write("ahead.toy", "export proc f(x: int) do return x + 1;")
        self.succeed("environment/bin/toyc", "--library-python", "--library-dir=.", "ahead.toy")
        self.assertEqual(python("-c", "import ahead; print(ahead.f(1))"), "2\n")
        self.assertTrue(list(self.folder.glob("environment/lib/*/site-packages/toyc/_native.pyi")))
