#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "frontend/ast.h"
#include "frontend/diagnostics.h"

namespace toyc::syntax {

/// Thrown, after the reason is reported, when the rest of a file is not worth parsing.
struct ParseAbandoned {};

/// From the start of `first` to the end of `last`. Either may have no location.
inline Span join(Span first, Span last) {
  if (!first.valid()) return last;
  return {first.file, first.begin, last.valid() ? last.end : first.end};
}

/// A syntax tree under construction: makes its nodes, bounds its depth and reports its errors.
class Tree {
 public:
  Tree(const SourceFile& source, ast::File& file, Diagnostics& diagnostics)
      : source_(source), file_(file), diagnostics_(diagnostics) {}

  const SourceFile& source() const { return source_; }
  ast::File& file() { return file_; }
  ast::Name text(Span span) const {
    return ast::Name(source_.text).substr(span.begin, span.end - span.begin);
  }

  template <class T>
  T* make(Span span) {
    checkDepth(span);
    auto node = std::make_unique<T>();
    T* result = node.get();
    result->span = span;
    file_.nodes.push_back(std::move(node));
    return result;
  }

  /// Makes a node that has one field.
  template <class T, class Field, class Value>
  T* make(Span span, Field T::* field, Value&& value) {
    T* node = make<T>(span);
    node->*field = std::forward<Value>(value);
    return node;
  }

  ast::Pattern named(Span name) const { return {name, text(name), {}}; }
  ast::Pattern tuplePattern(Span span, std::vector<ast::Pattern> elements);

  /// Counts a construct that encloses everything made within `span`, and abandons the parse past
  /// `kMaxTreeDepth`.
  void checkDepth(Span span);

  /// Abandons the parse once there are more errors than anyone would read.
  void report(Diagnostic diagnostic);
  void report(const DiagnosticCode& code, Span span, std::string message, std::string help = {});
  bool hasErrors() const { return errorCount_ != 0; }

 private:
  struct Subtree {
    uint32_t begin;
    unsigned depth;
  };

  const SourceFile& source_;
  ast::File& file_;
  Diagnostics& diagnostics_;
  /// The subtrees that have no parent yet, in source order.
  std::vector<Subtree> roots_;
  unsigned errorCount_ = 0;
};

}  // namespace toyc::syntax
