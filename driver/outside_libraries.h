#pragma once

#include "driver/link.h"
#include "ir/ir.h"

namespace toyc::driver {

/// Adds the outside libraries that the standard modules of `program` call. Throws `Failure`, naming the
/// package, if one is not installed.
void addOutsideLibraries(const ir::Program& program, const Installation& installation,
                         const Invocation& invocation, CTools& tools, LinkInputs& inputs);

}  // namespace toyc::driver
