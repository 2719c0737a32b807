#include "gpu_lower/transform/regions/runs.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/nest.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "gpu_lower/scalar/inline.h"
#include "gpu_lower/scalar/passes.h"
#include "gpu_lower/scalar/simplify.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kMaxLoops = 20;
constexpr size_t kMaxStatements = 3000;
/// What inlining and unrolling may add to one loop.
constexpr size_t kMaxLoopGrowth = 300;
constexpr int64_t kMaxUnrolledCount = 9;

bool touchesMemory(Stmt& stmt, bool isInCallee) {
  bool touches = false;
  forEachOperand(stmt, [&](const Expr*& operand) {
    forEachExpr(operand, [&](const Expr* expr) {
      touches |= isHeapElement(expr) || expr->op == Op::ExternValue ||
                 (!isInCallee && (expr->op == Op::AddressOf || expr->op == Op::Dereference));
    });
  });
  return touches;
}

bool halts(const Block& block) {
  bool jumps = false;
  forEachStmt(block, [&](const Stmt& stmt) {
    jumps |= stmt.kind == StmtKind::Break || stmt.kind == StmtKind::Return || stmt.kind == StmtKind::Parallel;
  });
  return !jumps && !block.empty() && block.back()->is(Intrinsic::EndFailure);
}

bool mayHaveFlatGrid(const Stmt& parallel) {
  const Block& body = parallel.blocks[kBody];
  const auto storesFlat = [](const Stmt& stmt) {
    return stmt.kind == StmtKind::Assign && isHeapElement(stmt.operands[0]) &&
           stmt.operands[0]->operands.size() == 2;
  };
  const auto divides = [](const Expr* expr) {
    return expr->op == Op::Divide && expr->type->is(TypeKind::Int);
  };
  return anyStmt(body, storesFlat) && (parallel.operands.size() > 1 || anyExpr(body, divides));
}

/// Whether the run may leave behind another way to the elements of `array`.
bool mayLeak(const Block& run, const Variable* array) {
  size_t mentions = 0;
  size_t harmless = 0;
  forEachExpr(run, [&](const Expr* expr) {
    mentions += expr->variable == array ? 1 : 0;
    harmless += isHeapElement(expr) && (*expr)[0]->variable == array && !expr->type->isAggregate() ? 1 : 0;
    mentions += expr->op == Op::AddressOf ? 1 : 0;
  });
  for (Stmt* stmt : run) {
    const bool staysInside =
        stmt->kind == StmtKind::Parallel ||
        (stmt->kind == StmtKind::Call && !holds(stmt->function->result, TypeKind::Pointer));
    if (staysInside)
      forEachOperand(*stmt, [&](const Expr*& operand) { harmless += operand->variable == array ? 1 : 0; });
  }
  return mentions != harmless;
}

void unroll(Program& program, Block& outer, size_t& budget) {
  forEachBlock(outer, [&](Block& block) {
    for (Stmt* stmt : block) {
      if (stmt->kind != StmtKind::For || stmt->label != 0 || !stmt->operands[0]->isConstant()) continue;
      const int64_t count = stmt->operands[0]->integer;
      if (count < 0 || count > kMaxUnrolledCount || count * countStatements(stmt->blocks[0]) > budget)
        continue;
      budget -= count * countStatements(stmt->blocks[0]);
      *stmt = {.kind = StmtKind::Scope, .span = stmt->span, .blocks = {writeOut(program, *stmt)}};
    }
  });
}

}  // namespace

RunFinder::Extent& RunFinder::Extent::operator+=(const Extent& other) {
  loops += other.loops;
  statements += other.statements;
  takesAddresses |= other.takesAddresses;
  hasFlatGrids |= other.hasFlatGrids;
  return *this;
}

bool RunFinder::Extent::isBounded() const { return loops <= kMaxLoops && statements <= kMaxStatements; }

RunFinder::RunFinder(const Program& program, bool crossesCalls)
    : crossesCalls_(crossesCalls), takesCopies_(!countsCopies(program)) {}

std::optional<RunFinder::Extent> RunFinder::measure(const Block& block, bool isInCallee) {
  if (halts(block)) return Extent{0, countStatements(block)};
  Extent total;
  for (Stmt* stmt : block) {
    const std::optional<Extent> extent = measure(*stmt, isInCallee);
    if (!extent || !(total += *extent).isBounded()) return std::nullopt;
  }
  return total;
}

std::optional<RunFinder::Extent> RunFinder::measure(const Function& function) {
  if (function.isExtern) return function.isPure ? std::optional(Extent{0, 1}) : std::nullopt;
  // While it is being measured a function has no extent, which rules out recursion.
  if (functions_.try_emplace(&function).second) {
    std::optional<Extent> extent = measure(function.body, true);
    if (extent && (crossesCalls_ || extent->loops == 0)) {
      forEachExpr(function.body,
                  [&](const Expr* expr) { extent->takesAddresses |= expr->op == Op::AddressOf; });
      functions_[&function] = extent;
    }
  }
  return functions_.lookup(&function);
}

std::optional<RunFinder::Extent> RunFinder::measure(Stmt& stmt, bool isInCallee) {
  const auto plainIf = [](bool isAllowed) { return isAllowed ? std::optional(Extent{0, 1}) : std::nullopt; };
  if (stmt.kind == StmtKind::Parallel) {
    const ParallelLoop& loop = *stmt.loop;
    const bool isOrdinary = loop.blockSize == nullptr && loop.iterationsPerThread == nullptr;
    const bool launches = loop.origin == LoopOrigin::Copy ? takesCopies_ : loop.offloads;
    return launches && isOrdinary
               ? std::optional(Extent{1, countStatements({&stmt}), false, mayHaveFlatGrid(stmt)})
               : std::nullopt;
  }
  if (touchesMemory(stmt, isInCallee)) return std::nullopt;
  switch (stmt.kind) {
    case StmtKind::Declare:
      return plainIf(isInCallee || !stmt.variable->isReference);
    case StmtKind::Assign: {
      const Variable* root = rootVariable(stmt.operands[0]);
      if (root == nullptr) return std::nullopt;
      return plainIf((isInCallee && !root->isGlobal && !root->isReference) ||
                     !holds(stmt.operands[0]->type, TypeKind::Pointer));
    }
    case StmtKind::Check:
      return plainIf(true);
    case StmtKind::Intrinsic:
      return plainIf(stmt.is(Intrinsic::AllocateArray) || stmt.is(Intrinsic::FreeArray));
    case StmtKind::Call: {
      // A run's variables are copied out of it at its end, which would leave an address behind.
      const std::optional<Extent> extent = measure(*stmt.function);
      const bool returnsAddress =
          extent && extent->takesAddresses && holds(stmt.function->result, TypeKind::Pointer);
      return returnsAddress && !isInCallee ? std::nullopt : extent;
    }
    case StmtKind::Break:
    case StmtKind::Return:
      return plainIf(isInCallee);
    case StmtKind::If:
    case StmtKind::Scope: {
      Extent total = {0, 1};
      for (const Block& block : stmt.blocks) {
        const std::optional<Extent> extent = measure(block, isInCallee);
        if (!extent || (extent->loops != 0 && stmt.kind == StmtKind::If)) return std::nullopt;
        total += *extent;
      }
      return total;
    }
    case StmtKind::For:
    case StmtKind::Loop:
    case StmtKind::Parallel:
    case StmtKind::On:
    case StmtKind::Spawn:
      break;
  }
  return std::nullopt;
}

Block findLateFrees(const Block& run, llvm::ArrayRef<Stmt*> later, const Usages& usages) {
  const Usages inside = findUsages(run);
  Block frees;
  for (const Stmt* stmt : run) {
    if (!isTimelessConstant(*stmt) || !stmt->variable->type->isHeapArray() ||
        stmt->operands[0]->op != Op::Aggregate)
      continue;
    const Variable* array = stmt->variable;
    const Variable* data = (*stmt->operands[0])[kArrayData]->variable;
    // The pointer is read to make the descriptor and to free it.
    if (usages.lookup(data).reads != 2 || usages.lookup(array).reads != inside.lookup(array).reads ||
        mayLeak(run, array))
      continue;
    const auto* const found = llvm::find_if(later, [&](const Stmt* other) {
      return other->is(Intrinsic::FreeArray) && other->operands[0]->variable == data;
    });
    if (found != later.end()) frees.push_back(*found);
  }
  return frees;
}

void flattenRun(Program& program, Block& run) {
  inlineHostCalls(program, run, [](const Stmt&) { return true; });
  simplify(program, run);
  for (Stmt* stmt : run) {
    if (stmt->kind != StmtKind::Parallel) continue;
    size_t budget = kMaxLoopGrowth;
    const auto isAffordable = [&](const Stmt& call) {
      const size_t size = countStatements(call.function->body);
      if (size > budget) return false;
      budget -= size;
      return true;
    };
    Block loop = {stmt};
    if (inlineCalls(program, loop, isAffordable)) simplify(program, loop);
    unroll(program, loop, budget);
  }
}

}  // namespace toyc::lower
