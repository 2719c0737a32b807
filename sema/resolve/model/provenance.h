#pragma once

#include "ir/ir.h"

namespace toyc::sema {

struct Scope;
struct Symbol;
struct Usage;

/// Where a piece of data comes from, which decides how long it lasts and who may change it.
struct Provenance {
  /// For a locale: which kind it is known to be.
  ir::LocaleKind locale = ir::LocaleKind::Unknown;
  /// The parallel construct inside which this variable, or part of one, is read-only.
  const Scope* frozenBy = nullptr;
  /// The variable that this is part of, or that owns it.
  Symbol* owner = nullptr;
  /// The shortest-lived variable whose object this value borrows.
  Symbol* lender = nullptr;
  /// Learns of the writes to this, if anything depends on whether there are any.
  Usage* usage = nullptr;
  /// For a slice by a domain, or a domain that stands for another: the place of that domain.
  const ir::Expr* follows = nullptr;
};

}  // namespace toyc::sema
