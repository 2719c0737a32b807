#pragma once

#include <vector>

#include "frontend/syntax/expression_builder.h"
#include "frontend/syntax/tree.h"

namespace toyc::syntax {

using Statements = std::vector<const ast::Stmt*>;
using Path = std::vector<ast::Name>;
using UseClauses = std::vector<ast::UseClause>;
using Renames = std::vector<ast::Rename>;

/// A proc's `where` clause, and the name in its `lifetime return`.
struct Constraints {
  const ast::Expr* where = nullptr;
  Span lender;
};

/// The grammar's actions for statements and declarations. The first span is that of the result; any other is
/// a token.
class StatementBuilder {
 public:
  explicit StatementBuilder(Tree& tree) : tree_(tree) {}

  /// Gives the file its modules: those that it declares, or one named after it.
  void finishFile(Statements statements);

  ast::Block* block(Span span, Statements statements);
  ast::Block* asBlock(ast::Stmt* statement);
  ast::Block* returning(Span span, const ast::Expr* value);
  ast::Stmt* evaluate(Span span, const ast::Expr* value);
  ast::Stmt* assign(Span span, const ast::Expr* target, Span op, const ast::Expr* value);

  ast::If* ifHead(Span span, ast::Pattern binding, const ast::Expr* condition);
  ast::Stmt* branches(Span span, ast::If* head, const ast::Block* then, const ast::Block* otherwise);
  ast::Stmt* select(Span span, const ast::Expr* value, std::vector<ast::When> cases);
  ast::Stmt* whileLoop(Span span, const ast::Expr* condition, const ast::Block* body, bool testsLast,
                       ast::Pattern binding = {});
  ast::Stmt* loop(Span span, ast::LoopHeader header, const ast::Block* body);
  ast::Stmt* labelled(Span label, ast::Stmt* loop);
  ast::Stmt* on(Span span, const ast::Expr* locale, const ast::Block* body);
  ast::Stmt* serial(Span span, const ast::Expr* condition, const ast::Block* body);
  ast::Stmt* local(Span span, const ast::Expr* condition, const ast::Block* body);
  ast::Stmt* manage(Span span, std::vector<ast::Manager> managers, const ast::Block* body);
  ast::Stmt* task(Span span, ast::TaskKind kind, TaskIntents intents, const ast::Block* body);
  ast::Try* tryBlock(Span span, Span keyword, const ast::Block* body, std::vector<ast::Catch> catches);
  ast::Stmt* tryStatement(Span span, Span keyword, const ast::Stmt* statement);
  static ast::Catch handler(ast::Catch filter, const ast::Block* body);

  static ast::Attribute attribute(Span span, const Path& name, Arguments arguments);
  Statements appended(Statements statements, ast::Stmt* next);
  ast::Stmt* attributed(Span span, ast::Attribute attribute, ast::Stmt* statement);
  void reportDangling(const ast::Attribute& attribute);

  ast::Variables* variables(Span span, ast::Intent intent, std::vector<ast::Declarator> declarators);
  static ast::Stmt* placed(Span span, const ast::Expr* locale, ast::Variables* variables);
  ast::ProcDecl* proc(Span span, ast::ProcKind kind, ast::Intent thisIntent, const ast::Expr* receiver,
                      Span name, Formals formals);
  ast::ProcDecl* result(ast::ProcDecl* proc, ast::Intent intent, const ast::Expr* type, bool throws,
                        const Constraints& constraints);
  ast::Stmt* define(Span span, ast::ProcDecl* proc, const ast::Block* body);
  ast::Stmt* aggregate(Span span, Span keyword, Span name, Expressions parents, ast::Block* body);
  ast::Stmt* enumeration(Span span, Span name, std::vector<ast::Enumerator> enumerators);
  ast::Stmt* module(Span span, Span name, ast::Block* body);
  ast::Stmt* included(Span span, Span modifiers, Span name);
  ast::Stmt* forwarding(Span span, const ast::Expr* target, ast::UseClause members);
  ast::Stmt* implements(Span span, const ast::Expr* type, const ast::Expr* interface);
  ast::Stmt* use(Span span, UseClauses clauses, bool isImport);
  ast::UseClause filtered(ast::UseClause clause, Span keyword, Renames names);

  /// Applies a keyword such as `private`, `config` or `extern` to the declaration after it.
  ast::Stmt* modified(Span span, Span keyword, ast::Stmt* declaration);
  ast::Stmt* externBlock(Span span);
  /// Applies the name in `extern "name"` or `export "name"`.
  /// A name that is no literal is computed: `extern name proc` becomes `@extern.name(name) extern proc`.
  ast::Stmt* renamed(const ast::Expr* name, ast::Stmt* declaration);

 private:
  /// Makes a declaration that has a `name` and a `nameSpan`.
  template <class T>
  T* declare(Span span, Span name);

  Tree& tree_;
};

}  // namespace toyc::syntax
