#pragma once

#include <memory>

#include "driver/amendments.h"
#include "driver/compilation.h"
#include "driver/exports/c_interface.h"

namespace toyc::driver {

/// What a program gains for other languages, from its first parse to the files beside its library.
class Interface {
 public:
  /// `original` has been parsed with all the modules that it uses, and outlives this.
  Interface(const Installation& installation, const Invocation& invocation, Compilation& original);

  /// The program with what it gains, not yet parsed; null if it gains nothing, or the original now has
  /// errors.
  std::unique_ptr<Compilation> amend();
  /// Once sema has accepted it, and before it is lowered. May find errors.
  void describe(Compilation& amended);
  std::vector<Diagnostic> diagnosticsOf(Compilation& amended) const;
  Sources sourcesOf(const Compilation& amended) const { return amendments_.shown(amended.sources()); }

  /// The objects that define the C functions.
  Arguments compileFunctions(Compilation& amended) const;
  /// What a library shows to others.
  std::vector<std::string> symbols() const;
  /// Writes the header, or the module for Python. `flags` are what a static library's users must link.
  void writeCompanions(Compilation& amended, const Arguments& flags) const;

  Path libraryPath() const;

 private:
  std::unique_ptr<Compilation> compilationOf(std::span<const Export> exports, Amendments& amendments) const;
  std::string header(const Compilation& amended) const;
  std::string manifest(Compilation& amended) const;

  const Installation& installation_;
  Invocation invocation_;
  Compilation& original_;
  std::string name_;
  /// Those that do not depend on the exports.
  Amendments base_;
  Amendments amendments_;
  std::vector<Export> exports_;
  std::vector<Reach> reaches_;
  CInterface c_;
};

}  // namespace toyc::driver
