#pragma once

#include "gpu_lower/model/effects.h"
#include "ir/ir.h"

namespace toyc::lower {

/// For debugging: a copy of a loop, fit only for a kernel, whose failures name the calls that led to them and
/// the iteration. Calls are inlined for that, so a failure inside a recursive proc has no such notes. With
/// `checksRaces`, a race is one of the failures.
ir::Stmt* withFailureNotes(ir::Program& program, const Sources& sources, EffectAnalysis& effects,
                           ir::Stmt& parallel, bool checksRaces);

}  // namespace toyc::lower
