"""toyc as a user meets it: files, statuses and streams."""

import json
import os
import shutil
import subprocess

from support import TOYC, FolderTest, run

HELLO = 'config const name = "world";\nwriteln("hello, ", name);\n'


class CommandTest(FolderTest):
    def fail_with(self, status, *arguments, **options):
        """Returns standard error."""
        done = run(TOYC, *arguments, cwd=self.folder, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr


class Compiling(CommandTest):
    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def test_output_is_named_after_the_source(self):
        self.write("src/hello.chpl", HELLO)
        self.succeed(TOYC, "src/hello.chpl")
        self.assertEqual(self.succeed("./hello", "--name=you"), "hello, you\n")

    def test_odd_paths_and_windows_text_work_and_leave_nothing_behind(self):
        name = "my \"été\" $(x) 100%.TOY"
        self.write(name, "\ufeff" + HELLO.replace("\n", "\r\n").rstrip())
        self.assertEqual(self.succeed(TOYC, "run", name, "--name", "é", env={"TMPDIR": str(self.folder)}), "hello, é\n")
        self.assertEqual(self.files(), [name])

    def test_a_flag_after_the_files_is_the_programs_or_else_explained(self):
        self.write("a.toy", HELLO + "config const fast = false;\nwriteln(fast);\n")
        self.assertEqual(self.succeed(TOYC, "run", "a.toy", "--fast", "--name", "-g"), "hello, -g\ntrue\n")
        self.assertIn("'--profile' is a flag of toyc, and goes before", self.fail_with(2, "run", "a.toy", "--profile"))

    def test_a_wrong_value_for_an_enum_lists_its_constants(self):
        self.write("a.toy", "enum side { left, right }\nconfig const hand = side.left;\n")
        self.assertIn("not 'up'; its constants are left right\n", self.fail_with(1, "run", "a.toy", "--hand=up"))

    def test_sources_are_never_overwritten(self):
        source = self.write("a.toy", HELLO)
        (self.folder / "a").symlink_to(source)
        for arguments in (["-o", "a.toy"], ["-o", "other.chpl"], [], ["--emit=ast", "-o", "a"]):
            self.assertIn("name another with -o", self.fail_with(2, "a.toy", *arguments))
        self.assertEqual(source.read_text(), HELLO)

    def test_failed_link_keeps_the_old_output(self):
        self.write("a.toy", "extern proc absent(): int;\nwriteln(absent());\n")
        old = self.write("a", "old")
        self.assertIn("absent", self.fail_with(1, "a.toy", env={"TMPDIR": str(self.folder)}))
        self.assertEqual((old.read_text(), self.files()), ("old", ["a", "a.toy"]))

    def test_modules_settings_and_c_files(self):
        self.write("lib/Helper.chpl", "config param factor = 1;\nproc scaled(x) do return x * factor;\n")
        self.write("one.c", "long one(void) { int class = 1; return class; }\n")
        self.write("two.c", "long two(void) { return 2; }\n")
        self.write("main.toy", 'use Helper;\nrequire "two.c";\nextern proc one(): int;\nextern proc two(): int;\n'
                               "writeln(scaled(one() + two()));\n")
        self.assertEqual(self.succeed(TOYC, "run", "-M", "lib", "-sfactor=7", "main.toy", "one.c"), "21\n")

    def test_flags_choose_the_main_module_and_its_handling_of_errors(self):
        self.write("one.toy", 'module First { proc main() { writeln("first"); } }')
        self.write("two.toy", 'module Second { proc f() throws { writeln("second"); } proc main() { f(); } }')
        files = ("one.toy", "two.toy")
        for flags, message in [((), "choose one with '--main-module'"), (("--main-module", "Third"), "'Third'"),
                               (("--main-module", "Second"), "prototype")]:
            self.assertIn(message, run(TOYC, "check", *flags, *files, cwd=self.folder).stderr)
        flags = ("--main-module", "Second", "--permit-unhandled-module-errors")
        self.assertEqual(self.succeed(TOYC, "run", *flags, *files), "second\n")

    def test_check_accepts_a_proc_that_refuses_callers_it_does_not_have(self):
        source = 'class Base { proc copy(): int { compilerError("override this"); } }\n'
        self.write("a.toy", source)
        self.assertEqual(self.succeed(TOYC, "check", "a.toy"), "")
        self.write("a.toy", source + "writeln((new Base()).copy());")
        self.assertIn("a.toy:2:9: error: override this", self.fail_with(1, "check", "a.toy"))

    def test_a_module_with_a_syntax_error_gives_only_that(self):
        self.write("Helper.toy", "proc f( {}\n")
        self.write("main.toy", "use Helper;\nf();\n")
        found = json.loads(self.fail_with(1, "check", "--diagnostics-format=json", "main.toy"))
        self.assertEqual([(item["code"], item["location"]["file"]) for item in found], [("syntax", "Helper.toy")])

    def test_wrong_command_lines_have_status_two(self):
        self.write("a.toy", HELLO)
        for arguments in ([], ["missing.toy"], ["a.toy", "--disable-pass=absent"], ["a.toy", "-sname=("],
                          ["explain", "sintax"], ["a.toy", "-o", "absent/a"]):
            self.assertIn("toyc: error: ", self.fail_with(2, *arguments))

    def test_full_disk_is_reported(self):
        self.write("a.toy", HELLO)
        with open("/dev/full", "w") as full:
            self.assertIn("No space left", self.fail_with(1, "--emit=ast", "a.toy", stdout=full))

    def test_emits_each_form(self):
        self.write("a.toy", HELLO)
        for form, text in (("ast", "(call writeln"), ("ir", "hello, "), ("llvm", "define ")):
            self.assertIn(text, self.succeed(TOYC, f"--emit={form}", "a.toy"))
        self.assertEqual(self.files(), ["a.toy"])


class OutsideLibraries(CommandTest):
    def test_only_a_program_that_calls_a_missing_library_needs_it(self):
        compiler = self.write("bin/g++", f'#!/bin/bash\nexec {shutil.which("g++")} "${{@/#-lpng/-lnot_installed}}"\n')
        compiler.chmod(0o755)
        without_png = {"CXX": str(compiler)}
        for kind in ("bmp", "png"):
            self.write(f"{kind}.toy", f'use Image;\nwriteImage("out.{kind}", imageType.{kind}, [1, 2; 3, 4]);\n')
        self.succeed(TOYC, "run", "bmp.toy", env=without_png)
        self.assertIn("needs libpng, which is not installed; install the package libpng-dev",
                      self.fail_with(1, "png.toy", env=without_png))


class Usage(CommandTest):
    def test_netcdf_is_bound_or_its_package_is_named(self):
        self.write("a.toy", """use NetCDF.C_NetCDF;
            var file, rows, heat: c_int, Saved = [1.5, 2.5, 3.5], Read: [0..1] real;
            on here.gpus[0] do Saved *= 2;
            nc_create("heat.nc", NC_NETCDF4, file);
            nc_def_dim(file, "rows", 3, rows);
            nc_def_var(file, "heat", NC_DOUBLE, 1, rows, heat);
            nc_put_var_double(file, heat, Saved[0]);
            nc_close(file);
            nc_open("heat.nc", NC_NOWRITE, file);
            const start: c_size_t = 1, count: c_size_t = 2;
            nc_get_vara_double(file, heat, start, count, Read[0]);
            writeln(Read, " ", nc_inq_varid(file, "cold", heat) == NC_ENOTVAR);""")
        if os.path.exists("/usr/include/netcdf.h"):
            self.assertEqual(self.succeed(TOYC, "run", "a.toy"), "5.0 7.0 true\n")
        else:
            self.assertIn("needs the package libnetcdf-dev", self.fail_with(1, "a.toy"))

    def test_a_main_with_arguments_can_list_the_configs(self):
        self.write("a.toy", "use Help;\nconfig const size = 1;\nproc main(args: [] string) do printUsage();\n")
        self.assertIn("size: int(64)", self.succeed(TOYC, "run", "a.toy"))


class Testing(FolderTest):
    def report(self, *arguments):
        done = run(TOYC, "test", *arguments, cwd=self.folder, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 1 if "FAIL" in done.stdout else 0, done.stdout)
        return done.stdout

    def test_compares_and_updates(self):
        self.write("a.toy", HELLO)
        self.write("Helper.toy", "not a test")
        good = self.write("a.good", "goodbye\n")
        self.assertIn("  -goodbye\n  +hello, world\n0 passed, 1 failed; device: emulated", self.report("."))
        self.report("--update", ".")
        self.assertEqual(good.read_text(), "hello, world\n")

    def test_runs_the_unit_tests_of_a_package(self):
        self.write("Mason.toml", "")
        self.write("src/two-fer.chpl", "module TwoFer { proc twice(x) do return 2 * x; }")
        tests = "use UnitTest, TwoFer;\nproc doubles(test: borrowed Test) throws { test.assertEqual(twice(2), %d); }\n"
        self.write("test/right.chpl", tests % 4 + "UnitTest.main();")
        self.write("test/wrong.chpl", tests % 5 + "UnitTest.main();")
        self.assertRegex(self.report("."),
                         r"(?s)^FAIL test/wrong.chpl: .*wrong.chpl:2 .*'4' != '5'\n1 passed, 1 failed")

    def test_a_package_counts_weekdays_as_its_version_does(self):
        self.write("src/Days.chpl", "module Days { public use Time; }")
        self.write("test/monday.chpl", "use Days;\nwriteln(dayOfWeek.Monday: int);")
        for version, monday in (("2.0.0", 0), ("2.1.0", 1)):
            self.write("Mason.toml", f'[brick]\nchplVersion = "{version}"\n')
            self.write("test/monday.good", f"{monday}\n")
            self.assertIn("1 passed", self.report("."))

    def test_each_line_of_options_is_a_run(self):
        self.write("a.toy", "config param p = 0;\nconfig const c = 0;\nwriteln(p + c);\n")
        self.write("a.compopts", "-sp=1\n--fast -s p=1\n")
        self.write("a.execopts", "--c=1\n--c=2 # three.good\n")
        self.write("a.good", "2\n")
        self.write("three.good", "3\n")
        self.assertIn("1 passed", self.report("."))
        self.write("three.good", "4\n")
        self.assertIn("with -sp=1: with --c=2: output differs", self.report("."))

    def test_runs_again_with_another_environment(self):
        self.write("a.toy", """
            use FileSystem;
            class Kept { }
            mkdir("new");
            new unmanaged Kept();""")
        self.write("a.good", "")
        self.assertIn("1 passed", self.report("--again-with=TOY_CHECK_HEAP=0", "."))
        self.assertRegex(self.report("--again-with", "TOY_CHECK_HEAP=1", "."),
                         "(?s)with TOY_CHECK_HEAP=1: .*never freed")
        self.assertIn("expected VARIABLE=VALUE", run(TOYC, "test", "--again-with=x", self.folder).stderr)

    def test_only_fail_programs_have_failures_recorded(self):
        for name, text in (("a.toy", 'halt("no");'), ("fail_b.toy", 'halt("no");'), ("fail_c.toy", HELLO)):
            self.write(name, text)
        self.assertIn("1 passed, 2 failed", self.report("--update", "a.toy", "fail_b.toy", "fail_c.toy"))
        self.assertEqual([path.name for path in self.folder.glob("*.good")], ["fail_b.good"])

    def test_stops_a_program_that_hangs(self):
        self.write("a.toy", "use Time;\nsleep(1000);\n")
        self.assertIn("stopped after 2 s", self.report("--timeout=2", "a.toy"))
