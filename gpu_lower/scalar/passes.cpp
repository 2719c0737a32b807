#include "gpu_lower/scalar/passes.h"

#include <llvm/ADT/SetVector.h>

#include "gpu_lower/model/usage.h"
#include "gpu_lower/scalar/inline.h"
#include "gpu_lower/scalar/simplify.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kMaxShapeStatements = 40;
constexpr size_t kMaxShapeGrowth = 4000;

void simplifyFunctions(Program& program) {
  for (Function* function : program.functions) simplify(program, function->body);
}

/// Lets the passes between loops see the extents of ranges, domains and slices that the library makes.
void inlineShapes(Program& program) {
  for (Function* function : findLaunchingFunctions(program)) {
    size_t budget = kMaxShapeGrowth;
    const auto isShape = [&](const Stmt& call) {
      const Function& callee = *call.function;
      const Type* result = callee.result;
      const bool isView = result->isHeapArray() && result->storage != Storage::Owned;
      const bool describes = isView || holds(result, TypeKind::Range) || holds(result, TypeKind::Int) ||
                             result->is(TypeKind::Bool);
      const size_t size = callee.isLibrary && callee.isInline && describes && result->isHeapArray() == isView
                              ? countStatements(callee.body)
                              : SIZE_MAX;
      if (size > std::min(budget, kMaxShapeStatements)) return false;
      budget -= size;
      return true;
    };
    if (inlineHostCalls(program, function->body, isShape)) simplify(program, function->body);
  }
}

/// A constant global is assigned once, before any use.
bool propagateGlobals(Program& program) {
  Substitution literals;
  for (const Function* function : program.functions) {
    for (const Stmt* stmt : function->body) {
      const Variable* global = stmt->kind == StmtKind::Assign ? stmt->operands[0]->variable : nullptr;
      if (global != nullptr && global->isGlobal && global->isConstant && !global->isReference &&
          !global->type->isHeapArray() && isTable(stmt->operands[1]))
        literals[global] = stmt->operands[1];
    }
  }
  if (literals.empty()) return false;
  for (const Function* function : program.functions) {
    forEachStmt(function->body, [&](Stmt& stmt) {
      forEachUse(stmt, [&](const Expr*& operand, Role role) {
        bool needsPlace =
            role != Role::Value && !(operand->op == Op::Element && (*operand)[0]->type->isHeapArray());
        forEachExpr(operand, [&](const Expr* expr) { needsPlace |= expr->op == Op::AddressOf; });
        if (!needsPlace) operand = substitute(program, operand, literals);
      });
    });
  }
  return true;
}

}  // namespace

std::vector<Function*> findLaunchingFunctions(const Program& program) {
  llvm::SetVector<Function*> launching;
  llvm::DenseMap<const Function*, std::vector<Function*>> callers;
  for (Function* function : program.functions) {
    forEachStmt(function->body, [&](const Stmt& stmt) {
      if (stmt.loop != nullptr && stmt.loop->offloads) launching.insert(function);
      if (stmt.kind == StmtKind::Call) callers[stmt.function].push_back(function);
    });
  }
  for (size_t next = 0; next < launching.size(); ++next) launching.insert_range(callers[launching[next]]);
  return {launching.begin(), launching.end()};
}

FunctionSearch searchFromKernels(const Program& program) {
  FunctionSearch search(program);
  for (Function* function : program.functions) {
    if (function->isKernel) search.add(function);
  }
  search.follow({});
  return search;
}

bool countsCopies(const Program& program) {
  return llvm::any_of(program.functions,
                      [](const Function* function) { return function->cpuSymbol == "toy_gpu_event_count"; });
}

void runScalarPasses(PassRunner& passes) {
  passes.optimize("simplify", [&] {
    simplifyFunctions(passes.program);
    if (propagateGlobals(passes.program)) simplifyFunctions(passes.program);
    inlineShapes(passes.program);
    return passes.program.functions.size();
  });
}

}  // namespace toyc::lower
