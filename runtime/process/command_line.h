#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/abi.h"

namespace toy {

struct CommandLine {
  /// By config id.
  std::vector<std::optional<std::string>> values;
  /// The program's name, then the arguments that name no config.
  std::vector<std::string> arguments;
  /// Chapel's `dataParTasksPerLocale`: the most tasks of a parallel loop, or 0 for one on each core.
  int32_t loopTasks = 0;
  std::optional<int32_t> locales;
  bool wantsHelp = false;
  /// Why the command line is wrong, or empty.
  std::string error;
};

/// Accepts `--n=5`, `--n 5`, `-sn=5`, `--flag`, `--Module.n=5` and `-f FILE`. `words` starts with the
/// program's name. If `main` takes arguments, it gets whatever names no config, and `--help`.
CommandLine parseCommandLine(const abi::Program& program, std::span<const char* const> words);

std::string helpText(const abi::Program& program, const std::string& programName);

}  // namespace toy
