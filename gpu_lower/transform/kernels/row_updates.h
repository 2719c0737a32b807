#pragma once

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// Lanes that each update a row atomically meet in the same elements, and then retry. Where `effects`, the
/// second part of a split body, has such a loop, this emits it for the lanes of a warp to take one
/// iteration's row together. The loop stays for the warps that cannot. The warp must be whole: see
/// `fillWarps`.
void shareRowUpdates(Draft& draft, Emitter& build, ir::Block& effects);

}  // namespace toyc::lower
