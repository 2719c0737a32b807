#pragma once

#include <optional>
#include <vector>

#include "gpu_lower/capture/draft.h"
#include "gpu_lower/pass_runner.h"
#include "gpu_lower/plan/schedule.h"
#include "gpu_lower/transform/kernels/split_body.h"

namespace toyc::lower {

/// One way to run a loop. It suits the launches for which its draft's assumptions hold.
struct Candidate {
  Draft draft;
  Schedule schedule;
  /// For a jammed tile: what its threads run wherever none of their iterations fails or lies on a border.
  std::optional<SplitBody> fastBody;
  /// Candidates with the same number give the same bits, so a launch may take whichever it finds fastest.
  unsigned rounding = 0;
  /// It is for the launches that no earlier one suits, and is never faster than one that does.
  bool isFallback = false;
};

struct Plan {
  /// Those that the cost model prefers come first. The last suits every launch, and keeps every check.
  std::vector<Candidate> candidates;
  /// See `sizeClassOf`.
  const ir::Expr* sizeClass = nullptr;
};

/// The optimizations inside kernels, by their names on the command line.
struct KernelChoices {
  explicit KernelChoices(PassRunner& runner);

  Pass& tuning;
  Pass& timing;
  Pass& unflattening;
  Pass& checks;
  Pass& innerChecks;
  Pass& narrowing;
  Pass& division;
  Pass& specialization;
  Pass& registers;
  Pass& ordering;
  Pass& privatization;
  Pass& spreading;
  Pass& speculation;
  Pass& jamming;
  Pass& staging;
  Pass& fields;
  Pass& interior;
  Pass& unrolling;
  Pass& collapsing;
  Pass& alternation;
  Pass& pairing;
  Pass& loadingAhead;
  Pass& loadingFirst;
  Pass& tables;
  Pass& raggedRows;
  Pass& objects;
  Pass& sorting;
  Pass& planes;
  Pass& smallArrays;
};

/// Chooses the kernels for a loop from how it accesses memory. More than the plain one are made only for a
/// loop that `isRepeated`, holds a loop, has atomics, reduces reals or reads across rows.
Plan planKernels(const KernelChoices& choices, const Offload& offload, ir::Stmt& parallel, bool isRepeated);

}  // namespace toyc::lower
