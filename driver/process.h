#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "driver/files.h"

namespace toyc::driver {

/// A program to run. No shell is involved, so arguments need no quoting.
struct Process {
  /// The first is the program, which is looked up in PATH if it has no folder.
  std::vector<std::string> arguments;
  /// Empty for the current folder.
  Path folder;
  /// Added to this process's environment.
  std::map<std::string, std::string> environment;
  Path input = "/dev/null";
  std::chrono::seconds timeLimit = std::chrono::hours(24);
};

struct Outcome {
  /// The exit status, or 128 plus the signal that ended the process.
  int status = 0;
  /// Standard output and standard error, interleaved as written.
  std::string output;
  /// The process was killed for passing its time limit, or for printing without end.
  bool wasStopped = false;
};

/// Runs a process to its end. Safe to call from several threads.
Outcome execute(const Process& process);

/// Runs a program to its end with this process's streams, leaving interrupts to it. Returns its exit status.
int runOnTerminal(const std::vector<std::string>& arguments);

/// The arguments as one would type them in a shell.
std::string quoteCommand(const std::vector<std::string>& arguments);

/// Splits text into arguments at spaces, honouring quotes and backslashes.
std::vector<std::string> splitArguments(std::string_view text);

/// Returns a descriptor for `replaceProcess`, which stays good if the file is removed.
int openExecutable(const Path& path);

/// Replaces this process with the executable that is open as `descriptor`.
[[noreturn]] void replaceProcess(int descriptor, const std::vector<std::string>& arguments);

}  // namespace toyc::driver
