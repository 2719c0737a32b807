// Any bytes must give diagnostics, or IR that the verifier accepts after every pass.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>

#include "frontend/diagnostic_output.h"
#include "frontend/parse.h"
#include "gpu_lower/lower.h"
#include "ir/verifier.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/thread.h"
#include "sema/sema.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t maxSize);

namespace toyc {
namespace {

/// The standard library, parsed once for all inputs.
struct Library {
  Library() {
    Diagnostics diagnostics;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(TOYC_MODULES_DIR)) {
      if (!entry.is_regular_file()) continue;
      std::ifstream stream(entry.path());
      const SourceFile& source =
          sources.add(entry.path(), {std::istreambuf_iterator<char>(stream), {}}, true);
      const ast::File& file = files[entry.path().stem()] = parseFile(source, diagnostics);
      if (entry.path().parent_path().filename() == "core") core.push_back(&file);
    }
  }

  Sources sources;
  std::map<std::string, ast::File, std::less<>> files;
  std::vector<const ast::File*> core;
};

void analyze(const Library& library, const ast::File& file, const Sources& sources,
             Diagnostics& diagnostics) {
  const auto findModule = [&](std::string_view name) {
    const auto found = library.files.find(name);
    return found == library.files.end() ? nullptr : &found->second;
  };
  std::vector<sema::IndexEntry> index;
  sema::Input input{.files = {&file}, .core = library.core, .findModule = findModule};
  input.index = &index;
  input.checksUncalled = true;
  ir::Program program;
  sema::analyze(input, sources, diagnostics, program);
  if (diagnostics.hasErrors()) return;
  std::string faults = lower::lower(program, sources, {.reportGpu = true}, diagnostics).internalError;
  if (faults.empty() && !diagnostics.hasErrors()) faults = ir::verify(program, ir::Stage::Lowered);
  if (!faults.empty()) {
    std::cerr << "faulty IR: " << faults;
    std::abort();
  }
}

void checkProgram(const std::string& text) {
  static const Library library;
  Sources sources = library.sources;
  Diagnostics diagnostics;
  const ast::File file = parseFile(sources.add("fuzz.toy", text), diagnostics);
  if (!diagnostics.hasErrors()) {
    llvm::thread(std::optional(sema::kStackBytes), [&] {
      analyze(library, file, sources, diagnostics);
    }).join();
  }
  renderText(diagnostics.all(), sources);
  renderSarif(diagnostics.all(), sources, "0");
}

/// Most changed bytes only make a syntax error. Exchanging whole words or lines reaches sema far more often.
std::string mutateUnits(std::string text, std::minstd_rand& random) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"nil",      "0",       "-1",        "2.5",    "true",   "\"s\"", "int",   "string", "void",
       "(1, 2.0)", "(1..3)",  "(1..)",     "{1..2}", "[1, 2]", "here",  "this",  "none",   "?",
       "_",        "writeln", "writeln()", "type",   "param",  "ref",   "const", "forall"});
  const bool byLine = random() % 3 == 0;
  const auto isInside = [&](char byte) { return byLine ? byte != '\n' : llvm::isAlnum(byte); };
  const auto pick = [&] {
    const auto begin =
        std::find_if(text.begin() + static_cast<ptrdiff_t>(random() % text.size()), text.end(), isInside);
    return std::pair(std::find_if_not(std::make_reverse_iterator(begin), text.rend(), isInside).base(),
                     std::find_if_not(begin, text.end(), isInside));
  };
  const auto [from, to] = pick();
  const std::string unit =
      byLine || random() % 2 == 0 ? std::string(from, to) : std::string(kWords[random() % kWords.size()]);
  const auto [begin, end] = pick();
  return text.replace(begin, byLine && random() % 2 == 0 ? begin : end, unit);
}

}  // namespace
}  // namespace toyc

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t maxSize, unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 4 == 0) return LLVMFuzzerMutate(data, size, maxSize);
  const std::string text = toyc::mutateUnits({data, data + size}, random).substr(0, maxSize);
  std::copy(text.begin(), text.end(), data);
  return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  toyc::checkProgram({data, data + size});
  return 0;
}
