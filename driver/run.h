#pragma once

#include "driver/command_line.h"
#include "driver/files.h"

namespace toyc::ir {
class Program;
}  // namespace toyc::ir

/// What compiling needs to know of running. `commands.h` has `toyc run` and `toyc debug` themselves.
namespace toyc::driver {

Path programName(const Invocation& invocation);

/// What TOY_DEVICE will be for a program that runs where it is compiled.
std::string_view likelyDevice();

/// Throws a `UsageError` if one of toyc's flags has been written after the files, where the program would
/// refuse it.
void checkProgramArguments(const Invocation& invocation, const ir::Program& program);

}  // namespace toyc::driver
