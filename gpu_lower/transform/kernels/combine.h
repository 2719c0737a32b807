#pragma once

#include "gpu_lower/emitter.h"

/// How the threads of a block combine their reductions' variables.
namespace toyc::lower {

using Reductions = std::vector<ir::Reduction>;

/// The tuple of the reductions' variables.
Value partialResults(Emitter& build, const Reductions& reductions);

/// Assigns each variable its combination with the same field of the tuple `other`.
void combineInto(Emitter& build, const Reductions& reductions, Value other);

/// Gives each lane the totals of its run of `count` lanes, an int(32) power of two. They all get the same,
/// since combining is commutative.
void combineLanes(Emitter& build, const Reductions& reductions, Value count);

/// Goes on from each warp's totals to those of its run of `warps`, with one barrier. `slots` is a shared
/// array with a tuple for each warp of the block, which nothing may write before the next barrier.
void combineWarps(Emitter& build, const Reductions& reductions, Value warps, Value slots);

/// Combines the fields of `totals` into the reductions' targets.
void deliverTotals(Emitter& build, const Reductions& reductions, Value totals);

}  // namespace toyc::lower
