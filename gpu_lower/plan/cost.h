#pragma once

#include "gpu_lower/capture/draft.h"

/// What a device loop needs of a GPU. Nothing here bears on whether a kernel is right.
namespace toyc::lower {

/// The bytes of the variables that an iteration carries from one step of an inner loop to the next.
int64_t carriedBytes(const ir::Stmt& loop);

/// The most bytes that an iteration holds on to while one of the block's loops runs: what the loop carries,
/// and what it uses of the values that were computed before it and differ between iterations.
int64_t liveBytes(const Draft& draft, const ir::Block& block);

/// Whether an iteration takes so long that the balance between multiprocessors matters more than the number
/// of blocks.
bool isHeavy(const ir::Block& body);

/// Whether a block can pass on the results of these reductions at next to no cost.
bool hasLightTotals(const std::vector<ir::Reduction>& reductions);

/// Whether the length of an inner loop is loaded, so that neighbouring iterations may differ much.
bool hasCountsFromData(const Draft& draft);

/// Whether a small inner loop reads records that data choose, as one over lists of neighbours does.
bool gathersRecords(const Draft& draft);

/// An int(64) launch value that is the same for launches of about the same shape and amount of work.
Value sizeClassOf(const Draft& draft);

}  // namespace toyc::lower
