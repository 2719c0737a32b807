#include "gpu_lower/transform/small_loops.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/changes.h"
#include "gpu_lower/model/nest.h"
#include "gpu_lower/model/repeated.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/transform/launches.h"
#include "gpu_lower/transform/one_block.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// A multiprocessor takes a cycle for each line of the cache, so a loop down a column must be shorter.
constexpr int64_t kMostIterations = 4096;
constexpr int64_t kMostDownColumn = 2048;
constexpr size_t kLargestBody = 200;
constexpr size_t kMostLoops = 8;

bool isSingle(const Stmt& loop) { return loop.operands[0]->isConstant(1); }

bool isSmall(const Stmt& stmt) {
  const auto staysOnDevice = [](const Reduction& reduction) {
    return isHeapElement(reduction.target) && reduction.variable->type->isNumber();
  };
  return suitsOneBlock(stmt) && (!stmt.loop->isFallback || isSingle(stmt)) && stmt.operands.size() == 1 &&
         isTimeless(stmt.operands[0]) && !anyStmt(stmt.blocks[kBody], isLoop) &&
         estimateSize(stmt.blocks[kBody]) <= kLargestBody &&
         llvm::all_of(stmt.loop->reductions, staysOnDevice);
}

int64_t mostIterationsOf(const Stmt& loop) {
  return anyExpr(loop.blocks[kBody], [&](const Expr* expr) { return goesDownColumn(loop, expr); })
             ? kMostDownColumn
             : kMostIterations;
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
      areShort = areShort & build_.binary(Op::InRange, build_(loop->operands[0]) - 1,
                                          build_.constant(mostIterationsOf(*loop)));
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
                                  appendNested(build_, *stmt, std::exchange(firstValues, {}));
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

  Emitter build_;
  llvm::DenseSet<const Stmt*> repeated_;
  size_t count_ = 0;
};

}  // namespace

size_t mergeSmallLoops(Program& program) { return Merger(program).run(); }

}  // namespace toyc::lower
