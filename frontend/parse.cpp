#include "frontend/parse.h"

#include "frontend/syntax/expression_builder.h"
#include "frontend/syntax/statement_builder.h"
#include "frontend/syntax/token_stream.h"
#include "frontend/syntax/tree.h"
#include "parser.h"

namespace toyc {
namespace {

const ast::Node* runParser(syntax::TokenKind goal, const SourceFile& source, Span part, ast::File& file,
                           Diagnostics& diagnostics) {
  file.id = source.id;
  syntax::Tree tree(source, file, diagnostics);
  syntax::TokenStream tokens(source, part, goal);
  syntax::ExpressionBuilder expressions(tree);
  syntax::StatementBuilder statements(tree);
  const ast::Node* result = nullptr;
  try {
    syntax::Parser(tokens, tree, expressions, statements, result).parse();
  } catch (const syntax::ParseAbandoned&) {
    return nullptr;
  }
  expressions.reportMisplacedFilters();
  return tree.hasErrors() ? nullptr : result;
}

Span allOf(const SourceFile& source) { return {source.id, 0, static_cast<uint32_t>(source.text.size())}; }

}  // namespace

ast::File parseFile(const SourceFile& source, Diagnostics& diagnostics) {
  ast::File file;
  runParser(syntax::TokenKind::GOAL_FILE, source, allOf(source), file, diagnostics);
  return file;
}

ast::File parseOutline(const SourceFile& source, Diagnostics& diagnostics) {
  ast::File file;
  runParser(syntax::TokenKind::GOAL_OUTLINE, source, allOf(source), file, diagnostics);
  return file;
}

void parseBody(const ast::ProcDecl& proc, const SourceFile& source, ast::File& owner,
               Diagnostics& diagnostics) {
  if (!proc.deferredBody.valid() || !proc.body->statements.empty()) return;
  if (const ast::Node* body =
          runParser(syntax::TokenKind::GOAL_BODY, source, proc.deferredBody, owner, diagnostics))
    proc.body = static_cast<const ast::Block*>(body);
}

std::vector<Span> scanTokens(const SourceFile& source) {
  std::vector<Span> spans;
  for (const syntax::Token& token : syntax::scan(source, allOf(source))) {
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
  return static_cast<const ast::Expr*>(
      runParser(syntax::TokenKind::GOAL_EXPRESSION, source, allOf(source), owner, diagnostics));
}

}  // namespace toyc
