#include "frontend/syntax/tree.h"

#include <algorithm>

#include "frontend/diagnostic_codes.h"
#include "frontend/parse.h"

namespace toyc::syntax {

ast::Pattern Tree::tuplePattern(Span span, std::vector<ast::Pattern> elements) {
  checkDepth(span);
  return {span, {}, std::move(elements)};
}

void Tree::checkDepth(Span span) {
  unsigned deepestChild = 0;
  for (; !roots_.empty() && roots_.back().begin >= span.begin; roots_.pop_back()) {
    deepestChild = std::max(deepestChild, roots_.back().depth);
  }
  if (deepestChild >= kMaxTreeDepth) {
    report(kNestingLimit, span, "this is nested more than " + std::to_string(kMaxTreeDepth) + " levels deep",
           "move parts of it into variables or procs; each operator in a chain counts as a level");
    throw ParseAbandoned{};
  }
  roots_.push_back({span.begin, deepestChild + 1});
}

void Tree::report(Diagnostic diagnostic) {
  constexpr unsigned kMaxErrors = 25;
  const bool isLast = ++errorCount_ == kMaxErrors;
  if (isLast)
    diagnostic.notes.push_back({diagnostic.span, "too many errors: the rest of this file is not read"});
  diagnostics_.report(std::move(diagnostic));
  if (isLast) throw ParseAbandoned{};
}

void Tree::report(const DiagnosticCode& code, Span span, std::string message, std::string help) {
  report({.code = &code, .span = span, .message = std::move(message), .help = std::move(help)});
}

}  // namespace toyc::syntax
