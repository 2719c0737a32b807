#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpu_lower/options.h"

namespace toyc::driver {

enum class Command : uint8_t { Compile, Run, Debug, Check, Test, Doc, Explain, Devices, Lsp, Help, Version };
enum class Emit : uint8_t { Executable, Ast, Ir, Llvm, Ptx };
enum class DiagnosticsFormat : uint8_t { Text, Json, Sarif };

enum class LibraryKind : uint8_t { None, C, Python };

struct LibraryOptions {
  LibraryKind kind = LibraryKind::None;
  bool isShared = false;
  std::string folder = "lib";
  /// Without its suffix. Empty for the library's name.
  std::string header;
  bool wantsMakefile = false;
  bool wantsCMake = false;
  /// The text of each `--instance`.
  std::vector<std::string> instances;
  bool hasOnlyInstances = false;
};

/// What a command line asks for.
struct Invocation {
  Command command = Command::Compile;
  /// Files; for `test` also folders, for `doc` also names, and for `explain` a code.
  std::vector<std::string> operands;
  /// What `run` passes on.
  std::vector<std::string> programArguments;

  std::vector<std::string> modulePath;
  /// The text of each `-s name=value`.
  std::map<std::string, std::string> settings;
  std::string mainModule;
  bool permitsUnhandledErrors = false;
  bool checks = true;
  lower::Options lowering;
  std::string gpuArch;
  /// Empty where the compiling machine decides.
  std::optional<int> cpuLevel;
  bool isReportShort = false;
  /// For the C++ driver, which compiles C files and links.
  std::vector<std::string> linkFlags;

  std::string output;
  LibraryOptions library;
  Emit emit = Emit::Executable;
  DiagnosticsFormat diagnosticsFormat = DiagnosticsFormat::Text;
  bool printCommands = false;
  bool profile = false;

  bool update = false;
  /// 0 for one on each core.
  unsigned jobs = 0;
  unsigned timeoutSeconds = 120;
  /// Each is a VARIABLE=VALUE.
  std::vector<std::string> reruns;
  /// The flags that affect compilation, as given: `test` passes them on.
  std::vector<std::string> compilerFlags;
};

/// Reads the arguments after the program's name. Throws `UsageError`.
Invocation parseCommandLine(std::span<const std::string> arguments);

std::string helpText();

/// "; did you mean 'X'?" for the candidate nearest to a misspelt word, or "" if none is near.
std::string suggestSpelling(std::string_view word, std::span<const std::string> candidates);

}  // namespace toyc::driver
