#pragma once

#include "sema/lookahead/paths.h"

namespace toyc::sema {

enum class Splitting : uint8_t {
  HasDefault,
  /// The search goes into `on` statements too.
  NeedsValue,
  /// So it does for this, which each `return` uses.
  OutFormal,
};

/// Chapel's split initialization: a variable that is declared with no value takes it from the assignments
/// that mention it first, if every path that goes on has one. To be an `out` argument counts as one.
///
/// `following` are the statements after the declaration, in its block. Returns where the first of those
/// assignments is; empty if the variable takes its default.
std::optional<uint32_t> findInitialization(const Binding& variable, Statements following,
                                           Instantiation& instantiation, Splitting splitting);

}  // namespace toyc::sema
