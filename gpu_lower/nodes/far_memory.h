#pragma once

#include "gpu_lower/emitter.h"

/// What the passes of this folder all emit.
namespace toyc::lower {

/// A bool: whether the program has several nodes, or has made a distribution that needs windows.
inline const ir::Expr* hasFarMemory(Emitter& build) {
  return build.fold({.op = ir::Op::ExternValue,
                     .type = build.types.boolean(),
                     .span = build.span,
                     .text = "toy_has_far_memory"});
}

/// Runs `work` if that holds, outside kernels, which must not even name it.
inline void ifFarMemory(Emitter& build, ir::Emit work) {
  build.branch(build.make(ir::Op::OnGpu, build.types.boolean()), {},
               [&] { build.branch(hasFarMemory(build), work); });
}

inline const ir::Expr* untyped(Emitter& build, const ir::Expr* pointer) {
  return build.convert(pointer, build.types.pointer(build.types.voidType(), true));
}

}  // namespace toyc::lower
