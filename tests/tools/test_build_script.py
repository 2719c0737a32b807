"""Where scripts/build gets its tools on a machine that has no apt. CMake and conda are stand-ins."""

import shutil

from support import ROOT, FolderTest, run


class BuildScript(FolderTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "scripts", self.folder / "scripts")
        (self.folder / "bin").mkdir()
        for name in ("bash", "cat", "cp", "dirname", "mkdir", "nproc", "rm", "touch"):
            (self.folder / "bin" / name).symlink_to(shutil.which(name))

    def tool(self, name, script):
        self.write(name, f"#!/bin/sh\n{script}\n").chmod(0o755)

    def build(self):
        return run(self.folder / "scripts/build", cwd=self.folder,
                   env={"PATH": str(self.folder / "bin"), "TOYC_ENVIRONMENT": "", "CXX": ""})

    def test_the_system_comes_first_then_conda_then_advice(self):
        self.tool("bin/cmake", "exit 1")
        done = self.build()
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "(?s)put micromamba, mamba or conda on PATH.*llvm-22-dev")

        self.tool("new-cmake", 'echo "cmake with $CXX" >&2')
        self.tool("bin/mamba", "mkdir -p build/environment/bin && cp new-cmake build/environment/bin/cmake")
        self.tool("bin/cmake", "exit 0")
        self.assertEqual((self.build().returncode, (self.folder / "build/environment").exists()), (0, False))

        self.tool("bin/cmake", "exit 1")
        for installs in (True, False):
            done = self.build()
            self.assertEqual((done.returncode, "Installing" in done.stderr), (0, installs), done.stderr)
            self.assertIn(f"cmake with {self.folder}/build/environment/bin/g++", done.stderr)
