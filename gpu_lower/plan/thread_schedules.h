#pragma once

#include "gpu_lower/plan/offers.h"

/// The candidates in which a thread runs whole iterations, each fed in its own way. Each is added only if it
/// applies.
namespace toyc::lower {

/// A thread's own row stays in registers. There is a kernel for each of a few bounds on its length.
bool addWithRows(Offers& offers, const Draft& draft);

/// The lanes of a warp load for each other.
bool addShared(Offers& offers, const Draft& original, Feeding feeding);

/// For few threads, whose inner loops would wait for each load.
void addAhead(Offers& offers, const Draft& original);

/// The fields of the objects that every iteration reads lie in shared memory.
void addWithObjects(Offers& offers, const Draft& original);

/// Local arrays lie in shared memory.
void addWithLocals(Offers& offers, const Draft& original);

/// Iterations that search alike run side by side. Their order is left to chance, which a sum of reals would
/// show.
void addSorted(Offers& offers, const Draft& original);

/// A thread goes through the planes of a 3-D stencil.
void addPlanes(Offers& offers, const Draft& original);

/// With nothing more than 32-bit positions.
void addThreads(Offers& offers, const Draft& original, Feeding feeding = Feeding::Direct);

}  // namespace toyc::lower
