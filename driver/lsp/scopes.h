#pragma once

#include "driver/lsp/analysis.h"

namespace toyc::driver {

/// What a bare name can mean at one point of a file. It goes by syntax alone, so it also serves code that has
/// not been resolved: that of a generic proc that nothing calls, or what has just been typed.
class Scopes {
 public:
  Scopes(const Analysis& analysis, uint32_t file, uint32_t offset);

  /// Higher for one that hides others; empty if it cannot be named here.
  std::optional<int64_t> nearnessOf(const Declaration& declaration) const;
  /// The nearest of this name; or, of procs, all that are visible.
  Declarations find(ast::Name name) const;
  /// The name of the type of `this`, or empty.
  ast::Name receiver() const { return receiver_; }

 private:
  void open(const Import& entry);

  const Analysis& analysis_;
  uint32_t file_;
  uint32_t offset_;
  ast::Name receiver_;
  /// Where the method or the type around the point begins.
  uint32_t receiverStart_ = 0;
  Declarations receiverMembers_;
  /// The modules and enums whose names a `use` or an `import` brings in, by the clauses that do.
  std::multimap<const Declaration*, const ast::UseClause*> opened_;
  std::set<ast::Name> imported_;
};

/// The members of the record, class or built-in type of this name, and those that it inherits.
Declarations membersOfType(const Analysis& analysis, ast::Name type);
/// What `Module.name` can be.
Declarations membersOfModule(const Analysis& analysis, const Declaration& module);
/// The name of the type that an expression is or makes: `C` for `new owned C(1)` or `C?`. Empty if there is
/// none.
ast::Name typeNamedBy(const ast::Expr* expr);

}  // namespace toyc::driver
