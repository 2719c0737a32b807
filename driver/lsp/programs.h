#pragma once

#include "driver/command_line.h"
#include "driver/lsp/workspace.h"

namespace toyc::driver {

/// All that an analysis depends on.
struct ProgramSources {
  /// The main file, and any that are compiled with it.
  std::vector<std::string> operands;
  std::vector<std::string> modulePath;
  std::map<std::string, std::string> settings;
  /// Those, and the modules that they use.
  std::map<Path, DocumentPointer> documents;

  Path main() const { return operands.front(); }
  /// Where its modules are sought, in order.
  std::vector<Path> folders() const;
  bool operator==(const ProgramSources&) const = default;
};

/// As paths from a folder of modules, with no suffix.
std::set<Path> modulesUsedBy(const Document& document);

/// The programs that a file is part of, the likeliest first: itself, if no other uses it. Each has the
/// `-M` and `-s` of `flags`, and those in the first line of the `.compopts` file beside its main file.
std::vector<ProgramSources> findPrograms(Workspace& workspace, const Path& file, const Invocation& flags);

}  // namespace toyc::driver
