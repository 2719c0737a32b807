// Where an error may go unhandled. In a file's own module, or a `prototype` one, it halts the program; any
// other module must say what becomes of it.

#include "frontend/walk.h"
#include "sema/resolve/interface/errors.h"

namespace toyc::sema {
namespace {

/// Follows the syntax down to one span, and notes what is around it.
struct Surroundings {
  Span target;
  bool isHandled = false;

  void operator()(const ast::Expr& expr) {
    if (!isWithin(target, expr.span)) return;
    isHandled |= expr.kind == ast::ExprKind::Try;
    ast::forEachChild(expr, *this, *this);
  }

  void operator()(const ast::Stmt& statement) {
    if (!isWithin(target, statement.span)) return;
    if (const auto* proc = statement.as<ast::ProcDecl>()) isHandled = proc->throws;
    if (const auto* guarded = statement.as<ast::Try>())
      isHandled |= guarded->halts || isWithin(target, guarded->body->span);
    ast::forEachChild(statement, *this, *this);
  }
};

}  // namespace

void requireHandled(Context& context, const ast::ProcDecl& callee) {
  const Module* module = context.frame->scope->module;
  if (!callee.throws || context.sources.isLibrary(callee.span) || module == nullptr || module->isLibrary)
    return;
  const ast::Module& declaration = *module->declaration;
  if (declaration.isImplicit || declaration.isPrototype || context.input.permitsUnhandledErrors ||
      !isWithin(context.span(), declaration.span))
    return;
  Surroundings surroundings{context.span()};
  surroundings(declaration);
  if (surroundings.isHandled) return;
  report(context, {&code::kMisplaced,
                   context.span(),
                   concat("'", callee.name, "' can throw, and nothing here handles its error"),
                   {{callee.nameSpan, "it is declared here"}},
                   "write 'try!' before the call, catch the error, declare this proc 'throws', or make the "
                   "module a 'prototype'"});
}

}  // namespace toyc::sema
