#include "gpu_lower/pass_runner.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include <chrono>

#include "ir/printer.h"
#include "ir/verifier.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

constexpr std::string_view kEveryPass = "all";

}  // namespace

Pass& PassRunner::find(std::string_view name, bool isOptional) {
  const auto known = llvm::find_if(passes_, [&](const Pass& pass) { return pass.name == name; });
  if (known != passes_.end()) return *known;
  const bool isDisabled =
      options.disabledPasses.contains(name) || options.disabledPasses.contains(kEveryPass);
  return passes_.emplace_back(
      Pass{.name = std::string(name), .isOptional = isOptional, .isEnabled = !isOptional || !isDisabled});
}

void PassRunner::run(Pass& pass, llvm::function_ref<size_t()> body) {
  if (!fault_.empty()) return;
  if (pass.isEnabled && (optimizes || !pass.isOptional)) {
    const auto start = std::chrono::steady_clock::now();
    const size_t changes = body();
    pass.fired += changes;
    pass.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    // Most passes leave most programs alone, and these two steps take longer than they do.
    if (changes > 0 || !pass.isOptional) {
      ir::keepReachableFunctions(program);
      if (const std::string faults = verifies ? ir::verify(program) : ""; !faults.empty())
        fault_ = "the pass '" + pass.name + "' left faulty IR:\n" + faults;
    }
    if (observer) observer();
  }
  if (options.dumpAfter == pass.name || options.dumpAfter == kEveryPass)
    dump_ += "// after " + pass.name + "\n" + ir::toString(program);
}

void PassRunner::require(std::string_view name, llvm::function_ref<void()> pass) {
  run(find(name, false), [&] {
    pass();
    return size_t{0};
  });
}

void PassRunner::optimize(std::string_view name, llvm::function_ref<size_t()> pass) {
  run(find(name, true), pass);
}

std::string PassRunner::timings() const {
  std::string text = llvm::formatv("{0,-28} {1,10} {2,8}\n", "pass", "ms", "changes");
  for (const Pass& pass : passes_) {
    const std::string changes = pass.isOptional ? std::to_string(pass.fired) : "-";
    text += llvm::formatv("{0,-28} {1,10:f2} {2,8}\n", pass.name, pass.seconds * 1000, changes);
  }
  return text;
}

std::string PassRunner::usageError() const {
  const auto check = [&](const std::string& name, bool mustBeOptional) {
    std::string names(kEveryPass);
    bool isKnown = name == kEveryPass;
    for (const Pass& pass : passes_) {
      if (mustBeOptional && !pass.isOptional) continue;
      isKnown |= pass.name == name;
      names += ", " + pass.name;
    }
    const std::string kind = mustBeOptional ? "a pass that can be disabled" : "a pass";
    return isKnown ? std::string() : "'" + name + "' is not " + kind + "; choose from " + names;
  };
  for (const std::string& name : options.disabledPasses) {
    if (std::string error = check(name, true); !error.empty()) return error;
  }
  return options.dumpAfter.empty() ? std::string() : check(options.dumpAfter, false);
}

}  // namespace toyc::lower
