#pragma once

#include <unordered_map>

#include "driver/compilation.h"
#include "driver/lsp/programs.h"
#include "gpu_lower/placement/verdict.h"

namespace toyc::driver {

using Declarations = std::vector<const Declaration*>;

/// What the compiler makes of one version of a program. Files with syntax errors take part as repaired. It
/// does not change once it is made, so any thread may read it.
class Analysis {
 public:
  using Reference = sema::tree::Reference;

  /// `checkpoint` is called often, and may throw to abandon the work.
  Analysis(const Installation& installation, ProgramSources program, const std::function<void()>& checkpoint);

  const ProgramSources& program() const { return program_; }
  const Sources& sources() const { return compilation_->sources(); }
  /// 0 if the file is not one of the program's.
  uint32_t idOf(const Path& path) const;
  bool hasSyntaxErrors() const { return hasSyntaxErrors_; }
  /// Whether it has no error of any kind, so that every proc that is called has been resolved.
  bool isComplete() const { return isComplete_; }
  const std::vector<Diagnostic>& diagnostics() const { return compilation_->diagnostics().all(); }
  const std::vector<lower::LoopVerdict>& verdicts() const { return verdicts_; }

  /// Of the modules that a `use` could find.
  const std::set<std::string>& moduleNames() const { return moduleNames_; }
  /// By file id, the library's files included.
  const std::map<uint32_t, FileIndex>& files() const { return files_; }
  const Declarations& named(ast::Name name) const { return find(named_, name); }
  /// The fields, methods or constants of the types that have this name.
  const Declarations& membersOf(ast::Name owner) const { return find(members_, owner); }
  /// What the name that begins here means, in each instantiation.
  llvm::ArrayRef<Reference> referencesAt(uint32_t file, uint32_t offset) const;
  /// Null if the reference has no definition.
  const Declaration* declarationOf(const Reference& reference) const;
  /// One of those that lead to the declaration, or null.
  const Reference* referenceTo(const Declaration& declaration) const { return samples_.lookup(&declaration); }

 private:
  using Index = std::unordered_map<ast::Name, Declarations>;

  static const Declarations& find(const Index& index, ast::Name name);
  bool load(const Installation& installation);
  void indexReferences();

  ProgramSources program_;
  Invocation invocation_;
  std::unique_ptr<Compilation> compilation_;
  bool hasSyntaxErrors_ = false;
  bool isComplete_ = false;
  std::vector<lower::LoopVerdict> verdicts_;
  std::map<uint32_t, FileIndex> files_;
  std::set<std::string> moduleNames_;
  Index named_;
  Index members_;
  std::map<Span, const Declaration*> byPlace_;
  /// In order of place.
  std::vector<Reference> references_;
  llvm::DenseMap<const Declaration*, const Reference*> samples_;
};

}  // namespace toyc::driver
