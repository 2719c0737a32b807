#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontend/source.h"

namespace toyc::sema {

struct Instance;

/// Learns whether anything writes a value whose declaration does not say: a formal with no intent, or the
/// result of a call that had a choice between a `ref` and a value. Its parts share it.
struct Usage {
  struct Source {
    Usage* usage = nullptr;
    /// Where that became this.
    Span span;
  };
  /// What a value was resolved on, which a write proves wrong.
  struct Assumption {
    /// Of the call, or of the method's name for its `this`.
    Span span;
    /// The instance that makes the call, or the type of `this`.
    const Instance* instance = nullptr;
    std::string receiver;
  };

  /// The first write, if there has been one.
  std::optional<Span> write;
  /// What a write to this writes too. For a formal, those are its arguments.
  std::vector<Source> sources;
  std::optional<Assumption> assumption;
  /// This, or one that it is derived from, has an assumption.
  bool isAssumed = false;
  bool isFormal = false;
  /// For a tuple formal, whose arrays are the caller's, and for its elements.
  bool lendsArrays = false;
  /// That of each element of such a tuple that has been named.
  std::map<size_t, Usage*> elements;
};

/// The assumptions that have been proved wrong, each with the write that did so. They outlast a round of
/// resolution, so an instance is known by its text.
using Refutations = std::map<Span, std::map<std::string, Span>>;

}  // namespace toyc::sema
