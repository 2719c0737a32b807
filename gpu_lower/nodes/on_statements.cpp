#include "gpu_lower/nodes/on_statements.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/emit/cpu/outline.h"
#include "gpu_lower/nodes/exits.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

bool changesLocale(const Stmt* stmt) {
  return stmt->kind == StmtKind::Call && stmt->function->cpuSymbol == "toy_enter_locale";
}

/// Inner ones first.
template <typename Visit>
void replaceStmts(Program& program, Visit visit) {
  for (Function* function : std::vector(program.functions)) {
    forEachBlock(function->body, [&](Block& block) {
      for (Stmt* stmt : std::exchange(block, {})) {
        Emitter build(program, stmt->span, &block);
        visit(build, *function, *stmt);
      }
    });
  }
}

void giveOneExit(Emitter& build, Stmt& on) {
  Block& block = on.blocks[0];
  const auto enter = llvm::find_if(block, changesLocale);
  Function* change = (*enter)->function;
  const Expr* previous = build.use((*enter)->variable);
  const auto restores = [&](const Stmt& stmt) {
    return changesLocale(&stmt) && equal(stmt.operands[0], previous);
  };
  Block body(enter + 1, block.end());
  if (!body.empty() && restores(*body.back())) body.pop_back();
  block.erase(enter + 1, block.end());
  llvm::DenseSet<const Stmt*> starts;
  forEachBlock(body, [&](Block& inner) {
    const auto restore = llvm::find_if(inner, [&](const Stmt* stmt) { return restores(*stmt); });
    if (restore == inner.end()) return;
    const auto next = inner.erase(restore);
    if (next != inner.end()) starts.insert(*next);
  });
  const Exits exits(build, body, [&](const Stmt& stmt) { return starts.contains(&stmt); });
  Emitter inside(build.program, on.span, &block);
  inside.append(body);
  inside.call(change, {previous});
  build.block->push_back(&on);
  exits.resume(build);
}

/// The variables whose place the block may ask for, as `x.locale` does.
llvm::DenseSet<const Variable*> findLocated(const Block& block) {
  llvm::DenseSet<const Variable*> located;
  forEachExpr(block, [&](const Expr* expr) {
    if (expr->op == Op::AddressOf) located.insert(rootVariable((*expr)[0]));
  });
  forEachStmt(block, [&](Stmt& stmt) {
    if (stmt.kind == StmtKind::Call && stmt.function->name == "_localeOf" &&
        !stmt.operands[0]->type->isHeapArray())
      located.insert(rootVariable(stmt.operands[0]));
  });
  return located;
}

void runOn(Emitter& build, const Function& owner, const Expr* locale, const Block& body) {
  const llvm::DenseSet<const Variable*> located = findLocated(body);
  const Closure closure = outline(build, owner, body, {}, [&](const Variable* variable) {
    return variable->isConstant && !variable->isReference && isCopyable(variable->type) &&
           !located.contains(variable);
  });
  const Expr* context = build.convert(closure.context, closure.function->type);
  build.callRuntime("toy_run_on", build.types.voidType(),
                    {locale, closure.function, context, build.constant(closure.contextBytes)});
}

void sendOn(Emitter& build, const Function& owner, const Stmt& on) {
  const Block& block = on.blocks[0];
  const auto enter = llvm::find_if(block, changesLocale);
  build.labelled(StmtKind::Scope, [&](uint32_t) {
    build.append(Block(block.begin(), enter));
    runOn(build, owner, (*enter)->operands[0], Block(enter, block.end()));
  });
}

/// Output is gathered by the task that makes it, and the runtime passes it on.
bool usesHandle(const Function& callee) {
  const std::string_view symbol = callee.cpuSymbol;
  if (!callee.isExtern || !callee.isLibrary || symbol.starts_with("toy_output") ||
      llvm::is_contained({"toy_writer_bytes", "toy_writer_flush"}, symbol))
    return false;
  return callee.cpuOnlyReason == "gpu-input-output" || symbol.starts_with("toy_regex_") ||
         symbol.starts_with("toy_process_");
}

void sendCall(Emitter& build, const Function& owner, const Stmt& call) {
  const Expr* result = call.variable != nullptr ? build.local(call.variable->type) : nullptr;
  runOn(build, owner, build.int32(0), build.collect([&] {
    const Expr* value = build.call(call.function, call.operands);
    if (result != nullptr) build.assign(result, value);
  }));
  if (result != nullptr) build.declare(call.variable, result);
}

}  // namespace

void giveOnStatementsOneExit(Program& program) {
  replaceStmts(program, [](Emitter& build, const Function&, Stmt& stmt) {
    stmt.kind == StmtKind::On ? giveOneExit(build, stmt) : build.block->push_back(&stmt);
  });
}

void sendWorkToNodes(Program& program) {
  replaceStmts(program, [](Emitter& build, const Function& owner, Stmt& stmt) {
    if (stmt.kind == StmtKind::On) return sendOn(build, owner, stmt);
    if (stmt.kind == StmtKind::Call && usesHandle(*stmt.function)) return sendCall(build, owner, stmt);
    build.block->push_back(&stmt);
  });
}

}  // namespace toyc::lower
