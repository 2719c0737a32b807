"""`toyc --library`, as C, C++, make and CMake use it; and `.cu` files, as far as no GPU is needed."""

import shutil

from support import ROOT, TOYC, FolderTest, needs_toolkit, run

SOURCE = """use CTypes;
config const base = 1;
record Pair { var count: int(32); var weight: real; }
enum Mode { slow, fast }
export proc plus(x: int) do return x + base;
export proc swapped(t: (int, real(32))) do return (t(1), t(0));
export proc grow(ref pair: Pair, mode: Mode) { pair.count += (if mode == Mode.fast then 10 else 1): int(32); }
export "greeting" proc greet(name: string) do return "hello " + name;
export proc squares(n: int) do return [i in 1..n] i * i;
export proc stop(n: int): int { halt("stopped at ", n); }
export proc complain() throws { throw new Error("no"); }
export proc twice(data: c_ptr(real), n: int) { ref A = makeArrayFromPtr(data, n); on here.gpus[0] do A *= 2; }
export proc bump(ref A: [] real) { A += 1; A[0] = A[A.size - 1] + here.isGpu(); forall a in A do a *= 2; }
export proc apply(f: c_fn_ptr) do return f != nil;
export class Counter { var count: int; proc add(n: int) { count += n; } }
"""

CALLER = r"""#include <stdio.h>
#include <stdlib.h>
#include "first.h"
#include "second.h"
int main(int argc, char** argv) {
  if (first_library_init(argc, argv) != TOY_OK) return puts(first_library_error()) < 0;
  Pair pair = {1, 0.5};
  grow(&pair, Mode_fast);
  const tuple_int64_real32 given = {3, 1.5f};
  char* text = greeting("C");
  const toy_array made = squares(3);
  printf("%d %d %.1f %s %d %d\n", (int)plus(1), pair.count, swapped(given)._0, text,
         (int)((int64_t*)made.data)[2], (int)other());
  free(text);
  free(made.data);

  int64_t unused;
  if (try_stop(4, &unused) == TOY_FAILED) puts(first_library_error());
  if (try_complain() == TOY_THROWN) puts(first_library_error());

  /* The emulated device's memory is the host's. The cells on either side of the array must stay. */
  double cells[] = {-1, 1, 2, 3, -1};
  toy_array array = toy_vector(cells + 1, TOY_REAL64, 3);
  twice(cells + 1, 3);
  bump(&array);
  array.locale = 1;
  bump(&array);
  printf("%g %g %g %g %g\n", cells[0], cells[1], cells[2], cells[3], cells[4]);
  array.type = TOY_INT64;
  if (try_bump(&array) == TOY_WRONG_TYPE) puts(first_library_error());

  Counter* counter = Counter_new(5);
  Counter_add(counter, 2);
  printf("%d\n", (int)Counter_count(counter));
  Counter_free(counter);
  return first_library_finalize();
}
"""

OUTPUT = """6 11 1.5 hello C 9 10
first.toy:10: halt reached - stopped at 4
first.toy:11: Error: no
-1 32 22 30 -1
'A' must have elements of real(64), not of int(64)
7
"""


class Library(FolderTest):
    maxDiff = None

    def check_two_libraries(self, kind, compiler, caller):
        self.write("first.toy", SOURCE)
        self.write("second.toy",
                   "export proc other() { var A: [1..4] int; on here.gpus[0] do A = 1..4; return + reduce A; }")
        for name in ("first", "second"):
            self.succeed(TOYC, "--library-makefile", kind, f"{name}.toy")
        self.write(caller, CALLER)
        self.write("Makefile", "include lib/Makefile.second\nSECOND := $(CHPL_LDFLAGS)\ninclude lib/Makefile.first\n"
                               f"main:; {compiler} -Wall -Wextra -Werror $(CHPL_CFLAGS) {caller} "
                               "$(SECOND) $(CHPL_LDFLAGS) -o main")
        self.succeed("make")
        self.assertEqual(self.succeed("./main", "--base=5"), OUTPUT)
        self.assertIn("no config named 'nothing'", self.succeed("./main", "--nothing=5"))

    def test_static_libraries_from_c(self):
        self.check_two_libraries("--static", "gcc -std=c99 -pedantic", "main.c")

    def test_shared_libraries_from_cpp(self):
        self.check_two_libraries("--dynamic", "g++", "main.cpp")

    def test_cmake_builds_the_example_and_follows_its_modules(self):
        shutil.copytree(ROOT / "examples/c_library", self.folder / "the example")
        source = self.folder / "the example/heat.toy"
        source.write_text("use Limit; " + source.read_text().replace("0.25", "limit"))
        self.write("the example/Limit.toy", "const limit = 0.25;")
        self.succeed("cmake", "-S", "the example", "-B", "the build", "-G", "Ninja",
                     f"-DCMAKE_PREFIX_PATH={TOYC.parents[1]}")
        self.succeed("cmake", "--build", "the build")
        self.assertRegex(self.succeed("the build/main"), r"^peak 262.86, mean 1.00\nrefused: heat.toy:6: .*unstable\n$")
        self.write("the example/Limit.toy", "const limit = 1.0;")
        self.succeed("cmake", "--build", "the build")
        self.assertNotIn("refused", self.succeed("the build/main"))

    def test_an_archive_that_the_linker_finds_is_a_dependency(self):
        self.succeed("cc", "-c", "-fPIC", self.write("one.c", "int one(void) { return 1; }"))
        self.succeed("ar", "rc", self.write("my (own)/empty", "").with_name("libone.a"), "one.o")
        source = self.write("a.toy", "extern proc one(): int(32); export proc f() do return one();")
        done = run(TOYC, "--dynamic", "--library-cmakelists", "-Lmy (own)", "-lone", source, cwd=self.folder)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "", ""))
        self.assertIn("(own)/libone.a", (self.folder / "lib/liba.d").read_text())

    def test_what_c_cannot_call_is_an_error(self):
        for text in ("export proc f(x) do return x;", "export proc f(t: (string, int)) { }",
                     "export proc f(type t) { }"):
            done = run(TOYC, "--library", self.write("a.toy", text), cwd=self.folder)
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.stderr, r"a.toy:1:13: error: .*'f'")

    def test_a_layout_is_never_guessed_for_want_of_a_header(self):
        source = self.write("a.toy", 'param h = "pair.h"; require h; extern record pair { var b: int; }\n'
                                     "use CTypes; writeln(c_sizeof(pair));")
        self.assertIn("cannot find the header 'pair.h'", run(TOYC, "run", source).stderr)
        self.write("include/pair.h", "typedef struct { long a, b; } pair;")
        self.assertEqual(self.succeed(TOYC, "run", "-Iinclude", source), "16\n")

    def test_a_modules_header_is_also_sought_in_the_working_folder(self):
        self.write("headers/pair.h", "typedef struct { long a, b; } pair;")
        self.write("modules/M.toy", 'require "headers/pair.h"; extern record pair { var b: int; }')
        self.write("a.toy", "use M, CTypes; writeln(c_sizeof(pair));")
        self.assertEqual(self.succeed(TOYC, "run", "-M", "modules", "a.toy"), "16\n")

    def test_a_header_of_cxx_gives_functions_but_no_layout(self):
        self.write("f.h", '#include <string>\nextern "C" long twice(long x); struct pair { long a, b; };')
        self.write("f.c", "long twice(long x) { return 2 * x; }")
        self.write("a.toy", 'require "f.h", "f.c"; extern proc twice(x: int): int; writeln(twice(4));')
        self.assertEqual(self.succeed(TOYC, "run", "a.toy"), "8\n")
        source = self.write("b.toy", 'require "f.h"; extern record pair { var b: int; } var p: pair; writeln(p);')
        self.assertIn("is C++", run(TOYC, "run", source).stderr)

    def test_a_header_of_the_users_is_kept(self):
        self.write("a.h", "int mine;")
        done = run(TOYC, "--library-dir=.", self.write("a.toy", "export proc f() { }"), cwd=self.folder)
        self.assertEqual((done.returncode, (self.folder / "a.h").read_text()), (2, "int mine;"))


@needs_toolkit
class Cuda(FolderTest):
    def test_kernels_call_device_functions(self):
        self.write("a.cu", """extern "C" __host__ __device__ double both(const double* x) { return sin(*x); }
                              extern "C" __device__ int lane() { return threadIdx.x % 32; }""")
        self.write("a.toy", """use Math; extern proc both(const ref x: real): real; extern proc lane(): int(32);
                               config const usesLanes = false;
                               on here.gpus[0] {
                                 var A: [1..2] real = [0.0, 1e22];
                                 @assertOnGpu foreach a in A do a = both(a) - sin(a) + 1;
                                 if usesLanes then foreach a in A do a = lane();
                                 writeln(A);
                               }""")
        self.succeed(TOYC, "--gpu-arch=sm_90", "a.toy", "a.cu")
        self.assertEqual(self.succeed("./a"), "1.0 1.0\n")
        self.assertIn("'lane' exists only on a GPU", run("./a", "--usesLanes", cwd=self.folder).stderr)
