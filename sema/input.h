#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/ast.h"
#include "sema/c_headers.h"

namespace toyc::sema {

struct Input {
  /// The files named on the command line, in order.
  std::vector<const ast::File*> files;
  /// Every file in the library's `core` folder. Their names are visible everywhere.
  std::vector<const ast::File*> core;
  /// Parses the file that should hold a module, from beside the user's files or the module path. Returns
  /// null if there is none.
  std::function<const ast::File*(std::string_view module)> findModule;
  /// The same for a path within the library, without its suffix.
  std::function<const ast::File*(std::string_view path)> findLibraryModule;
  /// Completes a proc whose body has been deferred.
  std::function<void(const ast::ProcDecl&)> parseBody;
  /// Called before each proc's body is resolved. It may throw, to abandon the analysis.
  std::function<void()> checkpoint = [] {};
  /// The names of the library's modules that a program may use.
  std::function<std::vector<std::string_view>()> listLibraryModules = [] {
    return std::vector<std::string_view>();
  };
  /// If null, C declares nothing.
  CHeaders* cHeaders = nullptr;
  /// The parsed values of `-s name=value`.
  std::map<std::string, const ast::Expr*, std::less<>> settings;
  /// The module whose `main` starts the program, if several have one.
  std::string mainModule;
  /// Treats every module as a `prototype module`.
  bool permitsUnhandledErrors = false;
  bool checks = true;
  /// Also checks the procs that nothing calls, where their formals have types.
  bool checksUncalled = false;
  /// The process has little more to do, so resolution need not take the time to free its memory.
  bool endsSoon = false;
  /// Fills `tree::Program::references`, for an editor.
  bool keepsReferences = false;
  /// For a debugger: each name that the user declares has a variable, and each of a module's is a global.
  bool keepsNames = false;
};

/// Resolution recurses deeply: run it on a thread with a stack of this size.
inline constexpr unsigned kStackBytes = 256U << 20U;

}  // namespace toyc::sema
