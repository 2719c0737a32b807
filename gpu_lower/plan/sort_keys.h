#pragma once

#include <optional>

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// The few numbers that decide where an iteration's searches lead. Iterations with like keys read the same
/// lines of the cache and take the same branches.
struct SortKeys {
  /// The start of the body, which only computes, and declares them.
  ir::Block prefix;
  /// Integers first.
  ir::Exprs keys;
  /// Whether an iteration makes many searches.
  bool searchesOften = false;
};

/// A search is a `while` loop that chooses, from what it loads, where to load next.
std::optional<SortKeys> findSortKeys(const Draft& draft);

}  // namespace toyc::lower
