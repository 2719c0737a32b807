#pragma once

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// Where neighbouring iterations along the first dimension read the same elements, makes each iteration run
/// `length`, an int(64) launch value, of them in turn, and keep those elements in registers from one to the
/// next. Returns how many loads that saves each of them.
size_t streamPlanes(Draft& draft, const ir::Expr* length);

}  // namespace toyc::lower
