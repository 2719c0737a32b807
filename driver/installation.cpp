#include "driver/installation.h"

#include <cstdlib>

#include "driver/errors.h"
#include "driver/process.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

namespace toyc::driver {

std::string_view version() { return TOYC_VERSION; }

bool supportsCuda() { return TOYC_HAVE_CUDA != 0; }

Installation Installation::ofThisProcess() {
  return Installation(std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path());
}

std::vector<std::string> cxxCommand() {
  const char* chosen = std::getenv("CXX");
  if (std::vector<std::string> words = splitArguments(chosen != nullptr ? chosen : ""); !words.empty()) {
    if (!llvm::sys::findProgramByName(words[0]))
      throw Failure("CXX names '" + words[0] + "', which is not on PATH");
    return words;
  }
  // A runtime that was built in an environment needs that one's C++ library.
  if (llvm::sys::fs::can_execute(TOYC_OWN_CXX)) return {TOYC_OWN_CXX};
  for (const char* name : {"g++", "c++", "clang++"}) {
    if (llvm::sys::findProgramByName(name)) return {name};
  }
  throw Failure(
      "a C++ compiler is needed to link programs: install g++ (gcc-c++ on Red Hat's systems, gxx on "
      "conda-forge), or set CXX");
}

}  // namespace toyc::driver
