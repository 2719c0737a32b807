#pragma once

#include "sema/resolve/model/value.h"

namespace toyc::sema {

/// A set of types.
struct Pattern {
  enum class Kind : uint8_t {
    Any,
    Int,
    Uint,
    Real,
    Integral,
    Numeric,
    Enum,
    Record,
    Class,
    Tuple,
    Repeated,
    Range,
    Domain,
    Array,
    Pointer,
    Atomic,
    /// The instantiations of `aggregate`.
    Aggregate,
    /// The types that implement `aggregate`.
    Interface,
  };

  Kind kind = Kind::Any;
  /// The name that a match binds: the `t` of `?t`, or the `D` of `[?D]`.
  Name query;
  sema::Aggregate* aggregate = nullptr;
  /// What the type's own arguments must be; None allows anything.
  Values arguments;
  /// Written with a bare `?`, so arguments that are left out do not take their defaults.
  bool isOpen = false;
  /// For `this`, while an initializer is read to find the type that it makes: the fields that it has so far.
  std::vector<Argument> fields;
  std::optional<ir::Management> management;
  bool isNilable = false;
  /// `owned class` takes no type that can be nil, where a bare `owned` does.
  bool isNeverNil = false;
  /// `_iteratorRecord`: an array that an iterator, a loop expression or a promotion gives.
  bool isLazy = false;
};

}  // namespace toyc::sema
