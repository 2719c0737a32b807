#pragma once

#include <cstdint>
#include <string>

#include "ir/ir.h"

namespace toyc::ir {

enum class Stage : uint8_t {
  /// As sema makes it, or any pass but the last.
  Structured,
  /// Ready for codegen: no Parallel, no Spawn and no dispatch.
  Lowered,
};

/// Checks types, scopes, labels, places, constants and calls. Returns "" for a well-formed program; otherwise
/// the first few faults, each with its function and statement.
std::string verify(const Program& program, Stage stage = Stage::Structured);

}  // namespace toyc::ir
