#pragma once

#include <string>

#include "frontend/source.h"
#include "ir/ir.h"

/// How the user writes a variable and its parts, for messages. Each is empty for what the user cannot name.
namespace toyc::lower {

inline std::string spellingOf(const ir::Variable& variable, const Sources& sources) {
  return sources.isLibrary(variable.span) ? "" : variable.name;
}

/// With its dot.
inline std::string spellingOf(const ir::Field& field) {
  return field.name.empty() || field.name.starts_with('_') ? "" : "." + field.name;
}

/// What follows the name of a record, an object or a tuple: ".mass", or "(0)".
inline std::string spellingOfPart(const ir::Type* holder, size_t part) {
  if (holder->is(ir::TypeKind::Tuple)) return "(" + std::to_string(part) + ")";
  if (holder->is(ir::TypeKind::Class)) return spellingOf(holder->declaration->fields[part]);
  return spellingOf(holder->fields[part]);
}

}  // namespace toyc::lower
