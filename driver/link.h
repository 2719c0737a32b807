#pragma once

#include <span>
#include <string>

#include "driver/command_line.h"
#include "driver/installation.h"
#include "ir/ir.h"

namespace toyc::driver {

/// Links the bytes of a program's objects with the runtime, the files and flags of the invocation, and what
/// the program `require`s. C files among them are compiled first. `output` is replaced whole or not at all.
void link(std::span<const std::string> objects, const ir::Program& program, const Path& output,
          const Installation& installation, const Invocation& invocation);

}  // namespace toyc::driver
