#include "frontend/parse.h"

#include "frontend/syntax/expression_builder.h"
#include "frontend/syntax/statement_builder.h"
#include "frontend/syntax/token_stream.h"
#include "frontend/syntax/tree.h"
#include "parser.h"

namespace toyc {
namespace {

const ast::Expr* runParser(syntax::TokenKind goal, const SourceFile& source, ast::File& file,
                           Diagnostics& diagnostics) {
  file.id = source.id;
  syntax::Tree tree(source, file, diagnostics);
  syntax::TokenStream tokens(source, goal);
  syntax::ExpressionBuilder expressions(tree);
  syntax::StatementBuilder statements(tree);
  const ast::Expr* expression = nullptr;
  try {
    syntax::Parser(tokens, tree, expressions, statements, expression).parse();
  } catch (const syntax::ParseAbandoned&) {
    return nullptr;
  }
  expressions.reportMisplacedFilters();
  return tree.hasErrors() ? nullptr : expression;
}

}  // namespace

ast::File parseFile(const SourceFile& source, Diagnostics& diagnostics) {
  ast::File file;
  runParser(syntax::TokenKind::GOAL_FILE, source, file, diagnostics);
  return file;
}

std::vector<Span> scanTokens(const SourceFile& source) {
  std::vector<Span> spans;
  for (const syntax::Token& token : syntax::scan(source)) {
    Span span = token.span;
    // The name in `?t` is a word like any other.
    if (token.kind == syntax::TokenKind::QUERY && span.end > span.begin + 1) {
      spans.push_back({span.file, span.begin, span.begin + 1});
      ++span.begin;
    }
    if (token.kind != syntax::TokenKind::END) spans.push_back(span);
  }
  return spans;
}

const ast::Expr* parseExpression(const SourceFile& source, ast::File& owner, Diagnostics& diagnostics) {
  return runParser(syntax::TokenKind::GOAL_EXPRESSION, source, owner, diagnostics);
}

}  // namespace toyc
