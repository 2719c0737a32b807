#pragma once

#include <map>
#include <optional>
#include <string>

#include "frontend/ast.h"

namespace toyc::driver::doc {

/// The strings that are given to `@chpldoc.NAME`, if the statement has that attribute.
std::optional<std::vector<std::string>> directiveOf(const ast::Stmt& statement, std::string_view name);

/// Writes declarations as their users see them. A name that begins with `_` is not for users, so a type,
/// a default or a condition that has one is left out, unless `@chpldoc.name` gives it another.
class Signatures {
 public:
  explicit Signatures(const Sources& sources) : sources_(sources) {}

  /// Learns the names that the file's types have for users.
  void addNames(const ast::File& file);

  /// Empty for a name that is not for users.
  std::string nameOf(std::string_view name) const;
  /// The code on one line, or nothing if it has such a name.
  std::optional<std::string> textOf(Span span) const;

  /// Each is empty if nothing is left to show. A method's has no receiver.
  std::string of(const ast::ProcDecl& proc) const;
  std::string of(const ast::Variables& variables) const;
  std::string of(const ast::Aggregate& type) const;
  std::string of(const ast::Enum& enumeration) const;

 private:
  std::string of(const ast::Formal& formal) const;
  std::string prefixed(std::string_view prefix, const ast::Expr* expression) const;

  const Sources& sources_;
  std::map<std::string, std::string, std::less<>> names_ = {
      {"_", "_"}, {"_array", "array"}, {"_atomic", "atomic"}, {"_tuple", "tuple"}};
};

}  // namespace toyc::driver::doc
