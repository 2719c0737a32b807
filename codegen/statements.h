#pragma once

#include "codegen/unit.h"

namespace toyc::codegen {

/// Emits the body of every function that the unit has declared, and of those that they call.
void emitFunctions(Unit& unit);

}  // namespace toyc::codegen
