#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "frontend/ast.h"

namespace toyc::sema {

/// Answers "does this stretch of source hold...?" without walking the tree again.
class SyntaxFacts {
 public:
  enum class Fact : uint8_t { Query, ValueReturn, GpuCode, ParallelLoop };

  void add(const ast::File& file);
  bool contains(Span span, Fact fact) const;
  size_t mentions(Span span, ast::Name name) const;
  /// Whether some method with this name is an override.
  bool isOverridden(ast::Name method) const { return overrides_.contains(method); }
  /// Whether some statement assigns a variable with this name, or swaps it.
  bool isAssigned(ast::Name variable) const { return assigned_.contains(variable); }
  std::vector<const ast::Use*> uses(Span span) const;

 private:
  using Offsets = std::vector<uint32_t>;
  struct File {
    const ast::File* syntax = nullptr;
    std::map<Fact, Offsets> facts;
    std::vector<const ast::Use*> uses;
    mutable std::unordered_map<ast::Name, Offsets> names;
  };

  std::map<uint32_t, File> files_;
  std::unordered_map<ast::Name, bool> overrides_;
  std::unordered_set<ast::Name> assigned_;
};

}  // namespace toyc::sema
