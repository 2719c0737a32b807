#pragma once

#include <string_view>

#include "ir/ir.h"

/// The program's globals live on the first node. What launches remember, each node keeps for itself.
namespace toyc::lower {

inline constexpr std::string_view kOwnGlobalName = "(of each node)";

inline ir::Variable* makeOwnGlobal(ir::Program& program, const ir::Type* type) {
  ir::Variable* variable = program.makeVariable(std::string(kOwnGlobalName), type);
  variable->isGlobal = true;
  return program.globals.emplace_back(variable);
}

}  // namespace toyc::lower
