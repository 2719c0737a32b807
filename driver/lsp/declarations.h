#pragma once

#include <deque>

#include "frontend/ast.h"
#include "llvm/Support/LSP/Protocol.h"

namespace toyc::driver {

/// A name that a file declares, as far as its syntax tells.
struct Declaration {
  ast::Name name;
  llvm::lsp::SymbolKind kind = llvm::lsp::SymbolKind::Variable;
  Span nameSpan;
  Span span;
  /// Where it can be named with no `use` and no dot.
  Span scope;
  /// The module, type or proc that it is in.
  const Declaration* parent = nullptr;
  /// For a field, a method or an enum's constant: the name of its type.
  ast::Name owner;
  /// The statement that declares it, if one does.
  const ast::Stmt* statement = nullptr;
  /// What is written for its type, or else for its value.
  const ast::Expr* type = nullptr;
  bool isFormal = false;

  const ast::ProcDecl* proc() const {
    return statement != nullptr ? statement->as<ast::ProcDecl>() : nullptr;
  }
  const ast::Module* module() const { return statement != nullptr ? statement->as<ast::Module>() : nullptr; }
  const ast::Aggregate* aggregate() const {
    return statement != nullptr ? statement->as<ast::Aggregate>() : nullptr;
  }
  bool isType() const { return aggregate() != nullptr || kind == llvm::lsp::SymbolKind::Enum; }
  bool isInModule() const {
    return parent != nullptr && parent->module() != nullptr && scope == parent->span;
  }
  /// Whether an outline lists it: a proc's variables are left out.
  bool isListed() const;
};

/// A `use` or `import`, and where it holds.
struct Import {
  const ast::Use* statement;
  const Declaration* parent;
  Span scope;
};

struct FileIndex {
  /// Each after its parent.
  std::deque<Declaration> declarations;
  std::vector<Import> imports;
};

/// Leaves out the insides of the library's procs.
FileIndex indexFile(const ast::File& file, const Sources& sources);

/// The declaration on one line, without a body.
std::string headOf(const Declaration& declaration, const Sources& sources);
/// The comment on the lines above it.
std::string commentOn(const Declaration& declaration, const Sources& sources);

inline bool contains(Span span, uint32_t file, uint32_t offset) {
  return span.file == file && span.begin <= offset && offset <= span.end;
}

}  // namespace toyc::driver
