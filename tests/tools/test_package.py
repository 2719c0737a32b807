"""An installed tree, and each package, works away from the checkout."""

import re

from support import TOYC, FolderTest

BUILD = TOYC.parents[1]
PROGRAM = "on here.gpus[0] {\n  var A: [1..4] int;\n  @assertOnGpu foreach i in 1..4 do A[i] = i;\n  writeln(A);\n}\n"


class Package(FolderTest):
    def check_installation(self, prefix):
        toyc = prefix / "bin/toyc"
        self.assertEqual(self.succeed(toyc, "run", self.write("a.toy", PROGRAM)), "1 2 3 4\n")
        example = min((prefix / "share/toyc/examples").glob("*.good")).with_suffix(".toy")
        self.assertIn("1 passed", self.succeed(toyc, "test", example))
        self.assertIn("# syntax", self.succeed(toyc, "explain", "syntax"))
        self.assertNotIn("LLVM", self.succeed("ldd", toyc))
        self.assertTrue((prefix / "share/man/man1/toyc.1").is_file())
        self.assertEqual([path for path in prefix.rglob("*") if path.is_symlink()], [])

    def test_installed_tree_can_move(self):
        self.succeed("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        self.check_installation((self.folder / "first").rename(self.folder / "second place"))

    def test_a_release_could_be_built_against_an_old_glibc(self):
        glibc = self.succeed("c++", "-print-file-name=libc.so.6").strip()
        versions = re.findall(r"GLIBC_2\.(\d+)\S*\s+(\w+)$", self.succeed("objdump", "-T", glibc), re.MULTILINE)
        recent = {name for _, name in versions} - {name for minor, name in versions if int(minor) <= 28}
        used = self.succeed("nm", "-uj", *BUILD.glob("libtoyc_*.a"), BUILD / "lib/toyc/libtoy_runtime.a").split()
        # The headers that go with an old glibc do these in other ways.
        unwritten = re.compile(r"__|[fl]?stat(at)?(64)?$|pthread_\w+_clock")
        self.assertEqual({name for name in used if name in recent and not unwritten.match(name)}, set())

    def test_packages(self):
        self.succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        archive = next(self.folder.glob("*.tar.gz"))
        # Only Debian's systems have dpkg.
        for packed in (next(self.folder.glob("*.deb")), "data.tar.gz", archive):
            self.succeed("cmake", "-E", "tar", "xf", packed)
        self.check_installation(self.folder / "usr")
        self.check_installation(self.folder / archive.name.removesuffix(".tar.gz"))
