#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <map>

#include "frontend/ast.h"

namespace toyc::sema {

inline bool isWithin(Span inner, Span outer) {
  return inner.file == outer.file && outer.begin <= inner.begin && inner.end <= outer.end;
}

/// One declared name, and the identifiers that mean it.
struct Binding {
  Span declaration;
  /// Where each identifier begins, in order.
  std::vector<uint32_t> mentions;
  /// A proc or a type inside its scope names it, and may run at any time.
  bool isUsedByProc = false;
  bool isUsedByDefer = false;
  /// A variable hides others of its name in all of its block. This is a use of the name before the
  /// declaration.
  Span earlyUse;

  llvm::ArrayRef<uint32_t> mentionsIn(Span span) const;
  bool isMentionedIn(Span span) const { return !mentionsIn(span).empty(); }
};

/// An identifier, or a name in a `with` clause.
struct Mention {
  Span span;
  ast::Name name;
  /// Null if no scope around it declares the name, which then comes from a module or is a member of `this`.
  const Binding* binding = nullptr;
};

/// Ties each identifier of a file to its declaration. That depends on no type, so it holds for every
/// instantiation of a generic proc.
class Bindings {
 public:
  explicit Bindings(const ast::File& file)
      : Bindings(std::vector<const ast::Stmt*>(file.modules.begin(), file.modules.end())) {}
  /// Of these statements alone.
  explicit Bindings(const std::vector<const ast::Stmt*>& statements);

  /// `name` is where the declaration spells it. Null if no declaration does.
  const Binding* declaredAt(Span name) const;
  /// In source order.
  llvm::ArrayRef<Mention> mentionsIn(Span span) const;

 private:
  class Binder;

  std::map<Span, Binding> bindings_;
  std::vector<Mention> mentions_;
};

}  // namespace toyc::sema
