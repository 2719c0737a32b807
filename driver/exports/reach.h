#pragma once

#include "driver/exports/exports.h"
#include "ir/ir.h"

namespace toyc::driver {

/// What a call of an export can do.
struct Reach {
  /// It takes or gives an object, calls C, or uses a module's variable that can change.
  bool usesState = false;
  bool changesLocale = false;
  bool prints = false;
  /// Of its first instance.
  std::vector<const ir::Type*> argumentTypes;
  /// For each array of its only instance: whether it may be written, as far as its address can be followed.
  std::vector<bool> areWritten;
  /// Null if it has no result.
  const ir::Type* resultType = nullptr;
};

/// For a program that sema has made of the amended files.
Reach reachOf(const Export& exported, const ir::Program& program, const Sources& sources,
              std::span<const ast::File* const> files);

}  // namespace toyc::driver
