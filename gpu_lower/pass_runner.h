#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <deque>
#include <functional>
#include <string>
#include <string_view>

#include "gpu_lower/options.h"
#include "ir/ir.h"

namespace toyc::lower {

/// A pass, or one choice inside a pass, under the name that the command line uses for it.
struct Pass {
  std::string name;
  bool isOptional = false;
  bool isEnabled = true;
  /// How many changes it has made.
  size_t fired = 0;
  double seconds = 0;
};

/// Runs passes by name: it skips those that are disabled, and times, verifies and prints after the others.
/// A name may be used more than once. After a pass has left faulty IR, no other runs.
class PassRunner {
 public:
  PassRunner(ir::Program& lowered, const Sources& files, const Options& chosen)
      : program(lowered), sources(files), options(chosen) {}

  ir::Program& program;
  const Sources& sources;
  const Options& options;
  /// While this is false, `optimize` only notes the name.
  bool optimizes = true;
  /// Whether the IR is verified after each pass, which only guards the making of code.
  bool verifies = true;
  /// Called after each pass.
  std::function<void()> observer;

  /// Runs a pass that the program needs.
  void require(std::string_view name, llvm::function_ref<void()> pass);
  /// Runs a pass that may be left out. It returns how many changes it made.
  void optimize(std::string_view name, llvm::function_ref<size_t()> pass);
  /// Names an optimization that is a choice inside some pass, which tests `isEnabled` and adds to `fired`.
  /// Call this whether or not the program has a use for it, so that the name is always known.
  Pass& choice(std::string_view name) { return find(name, true); }

  const std::string& dump() const { return dump_; }
  /// Which pass left faulty IR, and how; or empty.
  const std::string& fault() const { return fault_; }
  std::string timings() const;
  /// What is wrong with the names in the options, once every pass has been named; or empty.
  std::string usageError() const;

 private:
  Pass& find(std::string_view name, bool isOptional);
  void run(Pass& pass, llvm::function_ref<size_t()> body);

  std::deque<Pass> passes_;
  std::string dump_;
  std::string fault_;
};

}  // namespace toyc::lower
