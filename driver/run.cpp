#include "driver/run.h"

#include <cstdlib>

#include "driver/commands.h"
#include "driver/errors.h"
#include "driver/flags.h"
#include "driver/process.h"
#include "ir/ir.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace toyc::driver {

Path programName(const Invocation& invocation) {
  return Path(*std::find_if(invocation.operands.begin(), invocation.operands.end(), isSourceFile)).stem();
}

std::string_view likelyDevice() {
  const char* chosen = std::getenv("TOY_DEVICE");
  return chosen == nullptr || *chosen == '\0' ? "auto" : chosen;
}

void checkProgramArguments(const Invocation& invocation, const ir::Program& program) {
  if (program.takesArguments) return;
  bool isValue = false;
  for (const std::string& argument : invocation.programArguments) {
    const std::string name = argument.substr(0, argument.find('='));
    const auto config =
        llvm::find_if(program.configs, [&](const ir::Config& each) { return "--" + each.name == name; });
    const bool isConfig = config != program.configs.end();
    if (std::exchange(isValue, isConfig && !config->isBool && name == argument) || isConfig) continue;
    if (name != "-s" && llvm::any_of(allFlags(), [&](const Flag& flag) {
          return flag.name == name && flag.group != FlagGroup::General;
        }))
      throw UsageError("'" + name +
                       "' is a flag of toyc, and goes before the files; what follows them is the program's");
  }
}

int compileAndRun(const Installation& installation, Invocation invocation) {
  if (invocation.profile) setenv("TOY_PROFILE", "1", /*replace=*/0);
  invocation.profile = std::getenv("TOY_PROFILE") != nullptr;

  // The executable is removed before it starts, so nothing is left behind however it ends.
  int descriptor = -1;
  {
    const TemporaryPath executable("");
    invocation.output = executable.path();
    if (const int status = compile(installation, invocation); status != kStatusSuccess) return status;
    descriptor = openExecutable(executable.path());
  }
  invocation.programArguments.insert(invocation.programArguments.begin(), programName(invocation));
  replaceProcess(descriptor, invocation.programArguments);
}

int compileAndDebug(const Installation& installation, Invocation invocation) {
  const TemporaryPath executable("");
  invocation.output = executable.path();
  invocation.lowering.debugInfo = true;
  // gdb cannot stop in a GPU's code, and an emulated kernel has lost its procs and most of its variables.
  if (likelyDevice() == "auto") setenv("TOY_DEVICE", "cpu", /*replace=*/1);
  if (const int status = compile(installation, invocation); status != kStatusSuccess) return status;
  std::vector<std::string> command = {
      "gdb",    "-q",
      "-iex",   "add-auto-load-safe-path " + installation.gdbScript().string(),
      "--args", executable.path()};
  llvm::append_range(command, invocation.programArguments);
  return runOnTerminal(command);
}

}  // namespace toyc::driver
