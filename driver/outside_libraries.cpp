#include "driver/outside_libraries.h"

#include <string_view>

#include "driver/errors.h"
#include "driver/installation.h"
#include "driver/process.h"
#include "llvm/ADT/STLExtras.h"

namespace toyc::driver {
namespace {

struct OutsideLibrary {
  /// A program needs the library if it reaches an `extern` proc of a standard module whose symbol starts so.
  std::string_view symbolPrefix;
  std::string_view flag;
  std::string_view feature;
  std::string_view name;
  std::string_view package;
  /// The part of the runtime that calls it, if a release has that as source.
  std::string_view caller;
};

constexpr OutsideLibrary kLibraries[] = {
    {"__gmp", "-lgmp", "the module BigInteger", "GMP", "libgmp-dev"},
    {"fftw_", "-lfftw3", "the module FFTW", "FFTW", "libfftw3-dev"},
    {"toy_lapack_", "-lopenblas", "this part of LinearAlgebra or BLAS", "OpenBLAS", "libopenblas-dev"},
    {"toy_lapacke_", "-llapacke", "the module LAPACK", "LAPACKE", "liblapacke-dev"},
    {"toy_png_", "-lpng", "reading or writing a PNG image", "libpng", "libpng-dev"},
    {"toy_regex_", "-lre2", "the module Regex", "RE2", "libre2-dev", "runtime/library/regex.cpp"},
};

bool isCalled(const OutsideLibrary& library, const ir::Program& program) {
  return llvm::any_of(program.functions, [&](const ir::Function* function) {
    return function->isLibrary && function->cpuSymbol.starts_with(library.symbolPrefix);
  });
}

/// Only the linker knows all the folders that it searches.
bool isInstalled(const OutsideLibrary& library, const Invocation& invocation) {
  Process probe{cxxCommand()};
  llvm::append_values(probe.arguments, "-shared", "-nostdlib", "-o", "/dev/null", std::string(library.flag));
  llvm::copy_if(invocation.linkFlags, std::back_inserter(probe.arguments),
                [](const std::string& flag) { return flag.starts_with("-L"); });
  return execute(probe).status == 0;
}

Path compileCaller(const Path& sources, const OutsideLibrary& library, const Invocation& invocation,
                   CTools& tools) {
  const Path object = tools.temporary(".o");
  Arguments command = cxxCommand();
  llvm::append_values(command, "-c", "-std=c++17", "-O1", "-fPIC", "-w", "-iquote", sources,
                      sources / library.caller, "-o", object);
  llvm::copy_if(invocation.linkFlags, std::back_inserter(command),
                [](const std::string& flag) { return flag.starts_with("-I"); });
  tools.run(command, "the headers of " + std::string(library.name) + " do not compile");
  return object;
}

}  // namespace

void addOutsideLibraries(const ir::Program& program, const Installation& installation,
                         const Invocation& invocation, CTools& tools, LinkInputs& inputs) {
  const Path sources = installation.library("source");
  for (const OutsideLibrary& library : kLibraries) {
    if (!isCalled(library, program)) continue;
    if (!isInstalled(library, invocation)) {
      throw Failure(std::string(library.feature) + " needs " + std::string(library.name) +
                    ", which is not installed; install the package " + std::string(library.package) +
                    ", or name the library's folder with -L");
    }
    inputs.flags.emplace_back(library.flag);
    if (std::filesystem::is_regular_file(sources / library.caller))
      inputs.files.push_back(compileCaller(sources, library, invocation, tools));
  }
}

}  // namespace toyc::driver
