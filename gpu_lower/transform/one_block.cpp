#include "gpu_lower/transform/one_block.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/nest.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/variation.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int64_t kLargestTotal = 32;

bool isForeign(const Expr* expr) {
  return isLoad(expr) || expr->op == Op::AddressOf || expr->op == Op::ExternValue || expr->op == Op::Here ||
         expr->op == Op::OnGpu || expr->type->is(TypeKind::String) ||
         (isHeapElement(expr) && !isPlainData(expr->type));
}

}  // namespace

bool runsAnywhere(const Block& block) {
  return llvm::all_of(block, [](const Stmt* stmt) {
    if (llvm::any_of(stmt->operands, [](const Expr* operand) { return anyExpr(operand, isForeign); }))
      return false;
    if (stmt->kind == StmtKind::Call) {
      const Function& callee = *stmt->function;
      return callee.isPure && callee.isExtern && callee.gpuSymbol == callee.cpuSymbol;
    }
    return stmt->kind == StmtKind::Parallel ||
           (stmt->kind != StmtKind::Intrinsic && stmt->kind <= StmtKind::Break &&
            llvm::all_of(stmt->blocks, runsAnywhere));
  });
}

bool suitsOneBlock(const Stmt& stmt) {
  const ParallelLoop* loop = stmt.loop;
  if (loop == nullptr || !loop->offloads || loop->origin == LoopOrigin::Copy || loop->scan ||
      loop->blockSize != nullptr || loop->iterationsPerThread != nullptr || loop->demand != GpuDemand::None ||
      loop->reductions.size() > 2 || !stmt.blocks[kTeardown].empty() || !onlyComputes(stmt.blocks[kSetup]))
    return false;
  const Block& body = stmt.blocks[kBody];
  const auto isOther = [](const Stmt& inner) {
    return inner.kind == StmtKind::Intrinsic || (inner.kind == StmtKind::Call && !inner.function->isPure) ||
           (inner.kind == StmtKind::Declare && inner.variable->isReference);
  };
  const auto isSmall = [](const Reduction& reduction) {
    return layoutOf(reduction.variable->type).size <= kLargestTotal;
  };
  return !anyStmt(body, isOther) &&
         !anyExpr(body, [](const Expr* expr) { return expr->op == Op::AddressOf; }) && !breaksOut(body) &&
         llvm::all_of(loop->reductions, isSmall) && assignsOnlyTotals(stmt);
}

bool goesDownColumn(const Stmt& loop, const Expr* element) {
  if (!isHeapElement(element)) return false;
  const Variation variation(loop.blocks[kBody], {{loop.loop->indices.back(), 1}});
  const size_t strided =
      element->operands.size() - ((*element)[0]->type->storage == Storage::StridedSlice ? 1 : 2);
  return llvm::any_of(llvm::ArrayRef(element->operands).slice(1, strided),
                      [&](const Expr* position) { return variation.of(position) != 0; });
}

/// Every thread of the block has a nested loop's totals in variables, and one stores them.
void appendNested(Emitter& build, Stmt& loop, const Block& firstValues) {
  loop.loop->offloads = false;
  build.append(std::exchange(loop.blocks[kSetup], {}));
  std::vector<std::pair<const Expr*, const Expr*>> totals;
  for (Reduction& reduction : loop.loop->reductions) {
    const Expr* first = reduction.target;
    for (const Stmt* reset : firstValues)
      first = equal(reset->operands[0], reduction.target) ? reset->operands[1] : first;
    reduction.target = totals.emplace_back(reduction.target, build.var(first)).second;
  }
  build.append(Block{&loop});
  for (const auto& [place, total] : totals) build.assign(place, total);
}

Reduction makeFetch(Emitter& build, const Type* type) {
  Program& program = build.program;
  Function* unite = program.functions.emplace_back(program.makeFunction({}, type));
  unite->isInline = true;
  Emitter body(program, {}, &unite->body);
  const Type* bits = type->is(TypeKind::Real) ? build.types.integer(type->bits) : type;
  Value result = body(body.zero(bits));
  for (int operand = 0; operand < 2; ++operand) {
    Variable* parameter = unite->parameters.emplace_back(program.makeVariable({}, type));
    parameter->isConstant = true;
    result = result | body(parameter).reinterpret(bits);
  }
  body.append(StmtKind::Return, {result.reinterpret(type)});
  const Expr* zero = build.zero(type);
  return {program.makeVariable({}, type, build.span), zero, unite, build.local(type, zero)};
}

}  // namespace toyc::lower
