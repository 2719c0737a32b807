#include "gpu_lower/transform/small_loops.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/changes.h"
#include "gpu_lower/model/nest.h"
#include "gpu_lower/model/repeated.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/variation.h"
#include "gpu_lower/transform/launches.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// A multiprocessor takes a cycle for each line of the cache, so a loop down a column must be shorter.
constexpr int64_t kMostIterations = 4096;
constexpr int64_t kMostDownColumn = 1024;
constexpr size_t kLargestBody = 200;
constexpr size_t kMostLoops = 8;

bool isSingle(const Stmt& loop) { return loop.operands[0]->isConstant(1); }

/// Whether a block's threads can share the loop out, with no help from the host.
bool isSmall(const Stmt& stmt) {
  const ParallelLoop* loop = stmt.loop;
  if (loop == nullptr || !loop->offloads || (loop->isFallback && !isSingle(stmt)) ||
      stmt.operands.size() != 1 || !isTimeless(stmt.operands[0]) || loop->origin == LoopOrigin::Copy ||
      loop->scan || loop->blockSize != nullptr || loop->iterationsPerThread != nullptr ||
      loop->demand != GpuDemand::None || loop->reductions.size() > 2 || !stmt.blocks[kTeardown].empty() ||
      !onlyComputes(stmt.blocks[kSetup]))
    return false;
  const Block& body = stmt.blocks[kBody];
  const auto isOther = [](const Stmt& inner) {
    return isLoop(inner) || inner.kind == StmtKind::Intrinsic ||
           (inner.kind == StmtKind::Call && !inner.function->isPure) ||
           (inner.kind == StmtKind::Declare && inner.variable->isReference);
  };
  const auto staysOnDevice = [](const Reduction& reduction) {
    return isHeapElement(reduction.target) && reduction.variable->type->isNumber();
  };
  const auto isReduced = [&](const Variable* variable) {
    return llvm::any_of(loop->reductions,
                        [&](const Reduction& reduction) { return reduction.variable == variable; });
  };
  return !anyStmt(body, isOther) &&
         !anyExpr(body, [](const Expr* expr) { return expr->op == Op::AddressOf; }) && !breaksOut(body) &&
         estimateSize(body) <= kLargestBody && llvm::all_of(loop->reductions, staysOnDevice) &&
         llvm::all_of(assignedOutside(body), isReduced);
}

bool goesDownColumn(const Stmt& loop) {
  const Variation variation(loop.blocks[kBody], {{loop.loop->indices[0], 1}});
  return anyExpr(loop.blocks[kBody], [&](const Expr* expr) {
    if (!isHeapElement(expr)) return false;
    const size_t strided =
        expr->operands.size() - ((*expr)[0]->type->storage == Storage::StridedSlice ? 1 : 2);
    return llvm::any_of(llvm::ArrayRef(expr->operands).slice(1, strided),
                        [&](const Expr* position) { return variation.of(position) != 0; });
  });
}

/// Whether `stmt` gives a target of the loop its first value.
bool resets(const Stmt& stmt, const Stmt& loop) {
  return stmt.kind == StmtKind::Assign && isLiteral(stmt.operands[1]) &&
         llvm::any_of(loop.loop->reductions,
                      [&](const Reduction& reduction) { return equal(reduction.target, stmt.operands[0]); });
}

class Merger {
 public:
  explicit Merger(Program& program) : build_(program, {}), repeated_(findRepeatedLoops(program)) {}

  size_t run() {
    for (Function* function : build_.program.functions) {
      forEachHostBlock(function->body, [&](Block& block) {
        if (llvm::count_if(block, [&](const Stmt* stmt) { return isTaken(*stmt); }) < 2) return;
        block = build_.collect([&] {
          for (llvm::ArrayRef<Stmt*> rest = block; !rest.empty();) rest = rest.drop_front(mergeRun(rest));
        });
      });
    }
    return count_;
  }

 private:
  bool isTaken(const Stmt& stmt) const { return repeated_.contains(&stmt) && isSmall(stmt); }

  /// Returns how many statements it has dealt with.
  size_t mergeRun(llvm::ArrayRef<Stmt*> statements) {
    Block constants;
    Block run;
    Block loops;
    size_t taken = 0;
    for (size_t next = 0; next < statements.size() && loops.size() < kMostLoops; ++next) {
      if (!isTaken(*statements[next])) {
        if (statements[next]->kind == StmtKind::Assign ||
            (next != 0 && statements[next]->kind == StmtKind::Check) ||
            (next != 0 && isTimelessConstant(*statements[next])))
          continue;
        break;
      }
      const llvm::ArrayRef<Stmt*> before = statements.slice(taken, next - taken);
      const auto moves = [&](const Stmt* stmt) {
        if (stmt->kind == StmtKind::Check) return isTimeless(stmt->operands[0]);
        return stmt->kind == StmtKind::Assign ? resets(*stmt, *statements[next])
                                              : isSpeculable(stmt->operands[0]);
      };
      if (!llvm::all_of(before, moves)) break;
      for (Stmt* stmt : before) (stmt->kind == StmtKind::Declare ? constants : run).push_back(stmt);
      run.push_back(loops.emplace_back(statements[next]));
      taken = next + 1;
    }
    if (loops.size() < 2 || llvm::none_of(loops, [](const Stmt* loop) {
          return isSingle(*loop) || !loop->loop->reductions.empty();
        })) {
      build_.append(Block{statements.front()});
      return 1;
    }
    build_.span = loops.front()->span;
    build_.append(constants);
    Value areShort = build_(canLaunch(build_));
    for (const Stmt* loop : loops)
      areShort = areShort &
                 build_.binary(Op::InRange, build_(loop->operands[0]) - 1,
                               build_.constant(goesDownColumn(*loop) ? kMostDownColumn : kMostIterations));
    build_.branch(areShort, [&] { appendMerged(run); }, [&] { build_.append(run); });
    ++count_;
    return taken;
  }

  void appendMerged(const Block& run) {
    Substitution renamed;
    unsigned sourceLoops = 0;
    ParallelLoop& merged = *appendKernel(build_, {build_.constant(1)}, [&](const Exprs&) {
                              Block firstValues;
                              for (Stmt* stmt : clone(build_.program, run, renamed)) {
                                if (stmt->kind == StmtKind::Check) {
                                  build_.append(Block{stmt});
                                } else if (stmt->loop == nullptr) {
                                  firstValues.push_back(stmt);
                                } else {
                                  sourceLoops += stmt->loop->sourceLoops;
                                  appendNested(*stmt, std::exchange(firstValues, {}));
                                }
                              }
                            })->loop;
    merged.sourceLoops = sourceLoops;
    merged.isGpuOnly = true;
    for (const Stmt* stmt : run) {
      if (stmt->loop != nullptr)
        stmt->loop->remarks.emplace_back(
            "while it and its neighbours are short, one block runs them all in turn");
    }
  }

  /// Every thread of the block has a nested loop's totals in variables, and one stores them.
  void appendNested(Stmt& loop, const Block& firstValues) {
    loop.loop->offloads = false;
    build_.append(std::exchange(loop.blocks[kSetup], {}));
    std::vector<std::pair<const Expr*, const Expr*>> totals;
    for (Reduction& reduction : loop.loop->reductions) {
      const Expr* first = reduction.target;
      for (const Stmt* reset : firstValues)
        first = equal(reset->operands[0], reduction.target) ? reset->operands[1] : first;
      reduction.target = totals.emplace_back(reduction.target, build_.var(first)).second;
    }
    build_.append(Block{&loop});
    for (const auto& [place, total] : totals) build_.assign(place, total);
  }

  Emitter build_;
  llvm::DenseSet<const Stmt*> repeated_;
  size_t count_ = 0;
};

}  // namespace

size_t mergeSmallLoops(Program& program) { return Merger(program).run(); }

}  // namespace toyc::lower
