#pragma once

#include <span>

#include "driver/lsp/questions.h"

namespace toyc::driver {

/// Names a declaration in a way that holds for every analysis: by where it is now.
struct Target {
  Path file;
  uint32_t offset;
};

/// What the word at the cursor means; empty if that is not known.
std::optional<Target> targetAt(const Cursor& cursor);

/// Every word in these programs' files that means the target, an overload of it, or a method that overrides
/// it or that it overrides.
llvm::json::Array findReferences(std::span<View> programs, const Target& target, bool includesDeclarations);

/// Whether no edit since these analyses can bear on that rename, so that it need not wait for newer ones.
bool isSettled(std::span<View> programs, const Target& target, const std::string& name);

/// The edit of all those words. Throws a `Failure` if it could change what the programs mean.
llvm::json::Value rename(std::span<View> programs, const Target& target, const std::string& name);

}  // namespace toyc::driver
