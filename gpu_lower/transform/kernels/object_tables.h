#pragma once

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// Where every iteration's inner loops go through the same array of objects, has each block copy their
/// classes and the fields that those loops read to shared memory first. Returns how many loops it changed.
size_t tabulateObjects(Draft& draft);

}  // namespace toyc::lower
