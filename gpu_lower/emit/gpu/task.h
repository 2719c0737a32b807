#pragma once

#include "gpu_lower/emit/gpu/version.h"
#include "gpu_lower/transform/kernels/combine.h"

namespace toyc::lower {

/// Emits what surrounds the iterations in each thread: the reductions' variables and the setup before them;
/// after them the teardown, and the combination of every thread's variables, in an order that depends only on
/// the shape of the launch. The first `activeThreads`, an int(32), of each block get this far. Where the
/// bool `isBackwards` holds, the blocks take the work from its end, and combine as they would going forwards.
void emitTask(Emitter& build, const Offload& offload, const ir::Stmt& parallel, Version& version,
              Value activeThreads, ir::Emit iterations, const ir::Expr* isBackwards = nullptr);

/// An array that the threads of a block share: in shared memory unless it is too large for that.
Value blockArray(Emitter& build, Version& version, const ir::Type* element, int64_t count);

}  // namespace toyc::lower
