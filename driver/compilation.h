#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "driver/c/c_headers.h"
#include "driver/command_line.h"
#include "driver/installation.h"
#include "ir/ir.h"
#include "sema/sema.h"

namespace toyc::driver {

/// One program on its way from files to IR, and the owner of everything that is made on the way.
class Compilation {
 public:
  /// Text that stands in for files, by path: an editor's unsaved buffers.
  using Overlay = std::map<std::string, std::string>;

  Compilation(const Installation& installation, const Invocation& invocation, Overlay overlay = {});

  /// Parses the sources that the invocation names. Returns false if they have errors.
  bool parse();
  /// Parses the modules that they use, but for the standard ones. Returns false if those have errors.
  bool parseUsedModules();
  /// Loads the library and whatever else the program uses, and runs sema. Returns false if there are errors.
  bool analyze(bool keepsReferences = false);
  /// `analyze` calls this often, and lets what it throws pass.
  void setCheckpoint(std::function<void()> checkpoint) { input_.checkpoint = std::move(checkpoint); }

  const Sources& sources() const { return sources_; }
  Diagnostics& diagnostics() { return diagnostics_; }
  const std::vector<const ast::File*>& files() const { return input_.files; }
  /// Those, and the program's other files that have been parsed.
  const std::vector<const ast::File*>& ownFiles() const { return ownFiles_; }
  /// Those, the library's core, and the standard modules that they use.
  std::vector<const ast::File*> filesWithLibrary();
  /// Every file that has been parsed.
  const std::deque<ast::File>& trees() const { return trees_; }
  /// The names of the standard modules.
  std::vector<std::string_view> libraryModules();
  /// Each file that has been read, or that would have been if it existed.
  std::set<Path> inputs() const;
  CTools& tools() { return tools_; }
  const ProgramHeaders& headers() const { return headers_; }
  const sema::tree::Program& resolved() const { return resolved_; }
  ir::Program& program() { return program_; }

 private:
  Path canonicalInLibrary(const Path& path);
  const ast::File* load(const Path& path, bool isLibrary);
  const ast::File* findIn(const Path& folder, std::string_view name, bool isLibrary);
  const ast::File* findModule(std::string_view name);
  void completeProc(const ast::ProcDecl& proc);
  void parseSettings();
  void loadCore();

  const Installation& installation_;
  const Invocation& invocation_;
  Overlay overlay_;
  Sources sources_;
  Diagnostics diagnostics_;
  std::deque<ast::File> trees_;
  /// Owns the bodies of the library's procs, which are parsed when a call needs them.
  ast::File deferredBodies_;
  /// By canonical path, so that no file is parsed twice.
  std::map<Path, const ast::File*> loaded_;
  std::map<Path, Path> libraryFolders_;
  std::vector<const ast::File*> ownFiles_;
  std::set<Path> missing_;
  std::set<std::string> libraryModules_;
  CTools tools_{invocation_};
  sema::Input input_;
  ir::Program program_;
  ProgramHeaders headers_{tools_, sources_, program_.requirements};
  sema::tree::Program resolved_{program_};
};

}  // namespace toyc::driver
