#include "gpu_lower/transform/resident_steps.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/nest.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "gpu_lower/scalar/inline.h"
#include "gpu_lower/scalar/passes.h"
#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/launches.h"
#include "gpu_lower/transform/one_block.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kMostStatements = 1000;
constexpr size_t kMostLaunches = 12;
/// A launch must end before a display's watchdog does it.
constexpr int64_t kStepsInLaunch = 4096;

/// In cycles: what a launch costs more than a barrier, the host's wait for a result, and a load that nothing
/// hides.
constexpr double kLaunch = 3000;
constexpr double kWait = 12000;
constexpr double kLoneLoad = 300;
/// What one multiprocessor takes for each of the many iterations that it has under way.
constexpr double kInstruction = 1.0 / 40;
constexpr double kElement = 1.0 / 6;
constexpr double kElementOfColumn = 1;
constexpr double kStepsOfWhile = 8;

bool usesElement(const Stmt& stmt) {
  return llvm::any_of(stmt.operands, [](const Expr* operand) { return anyExpr(operand, isHeapElement); });
}

void forEachHostStmt(Block block, llvm::function_ref<void(Stmt&)> visit) {
  forEachHostBlock(block, [&](Block& inner) {
    for (Stmt* stmt : inner) visit(*stmt);
  });
}

/// Estimates how many cycles one block saves, as a real(64) that is known before the loop.
class Estimate {
 public:
  Estimate(Emitter& build, Stmt& frame) : build_(build), analysis_(build.program, frame) {}

  /// Null if the lengths of some loops are unknown.
  const Expr* testFor(const Stmt& steps) {
    tests_.push_back(gainOf(steps, true) > cycles(kWait));
    return isKnown_ ? static_cast<const Expr*>(build_.all(tests_)) : nullptr;
  }

  bool haveCountsThatVary(const Block& loops) {
    return llvm::any_of(loops, [&](const Stmt* loop) {
      return llvm::any_of(loop->operands, [&](const Expr* count) { return !analysis_.invariant(count); });
    });
  }

 private:
  Value cycles(double count) { return build_(build_.real(count, build_.types.real(64))); }

  Value meanCountOf(const Variable* counter) {
    const std::optional<Bounds> bounds = analysis_.boundsOfCount(counter);
    isKnown_ &= bounds.has_value();
    if (!bounds) return cycles(0);
    tests_.push_back(bounds->areValid);
    return ((build_(bounds->least).max(0) + build_(bounds->greatest).max(0)) / 2).to(cycles(0)->type);
  }

  Value gainOf(const Block& block, bool isBesideLaunch) {
    Value gain = cycles(0);
    for (const Stmt* stmt : block) gain = gain + gainOf(*stmt, isBesideLaunch);
    return gain;
  }

  Value gainOf(const Stmt& stmt, bool isBesideLaunch) {
    if (isParallel(&stmt)) return cycles(kLaunch) - costOf(stmt, stmt);
    if (!isLoop(stmt)) {
      Value gain = cycles(isBesideLaunch || !usesElement(stmt) ? 0 : -kLoneLoad);
      for (const Block& block : stmt.blocks) gain = gain + gainOf(block, isBesideLaunch);
      return gain;
    }
    const Block& body = stmt.blocks[0];
    const bool launches = holdsParallel(body);
    const Value each =
        gainOf(body, launches) + cycles(!launches         ? -8.0 * static_cast<double>(estimateSize(body))
                                        : breaksOut(body) ? kWait
                                                          : 0);
    if (stmt.kind == StmtKind::For) return each * meanCountOf(stmt.variable);
    // However many steps it has, none may be a loss.
    tests_.push_back(each >= cycles(0));
    return each * cycles(kStepsOfWhile);
  }

  Value costOf(const Stmt& stmt, const Stmt& launch) {
    double own = 0;
    for (const Expr* operand : stmt.operands) {
      forEachExpr(operand, [&](const Expr* expr) {
        own += !isHeapElement(expr) ? 0 : goesDownColumn(launch, expr) ? kElementOfColumn : kElement;
      });
    }
    Value inner = cycles(0);
    for (const Block& block : stmt.blocks) {
      for (Stmt* part : block) {
        inner = inner + costOf(*part, launch) +
                cycles(part->blocks.empty() ? kInstruction * static_cast<double>(estimateSize({part})) : 0);
      }
    }
    isKnown_ &= stmt.kind != StmtKind::Loop;
    const std::vector<Variable*> counters = isParallel(&stmt)            ? stmt.loop->indices
                                            : stmt.kind == StmtKind::For ? std::vector{stmt.variable}
                                                                         : std::vector<Variable*>();
    // A few iterations with loops of their own keep few of the block's threads busy.
    const bool isDeep = &stmt == &launch && anyStmt(stmt.blocks[kBody], isLoop);
    Value count = cycles(1);
    for (const Variable* counter : counters) count = count * meanCountOf(counter);
    return (inner * (isDeep ? count.max(cycles(256)) : count)) + cycles(own);
  }

  Emitter& build_;
  AffineAnalysis analysis_;
  Exprs tests_;
  bool isKnown_ = true;
};

class Resident {
 public:
  Resident(Emitter& build, Stmt& original, const Usages& usages)
      : build_(build), original_(original), usages_(usages) {}

  /// Returns whether it has appended the loop, in both versions.
  bool run() {
    Substitution renamed;
    Block copy = clone(build_.program, {&original_}, renamed);
    size_t size = countStatements(copy);
    inlineCalls(build_.program, copy, [&](const Stmt& call) {
      return (size += countStatements(call.function->body)) <= kMostStatements;
    });
    if (size > kMostStatements) return false;
    simplify(build_.program, copy);
    if (copy.size() != 1 || copy.front()->kind != original_.kind) return false;

    Stmt* frame =
        build_
            .collect([&] {
              appendKernel(build_, {build_.constant(1)}, [&](const Exprs&) { build_.append(copy); });
            })
            .front();
    if (!isLegal(copy, *frame)) return false;
    Estimate estimate(build_, *frame);
    Stmt& steps = *copy.front();
    // Steps that are all alike and need nothing of the host gain more from time tiles.
    const bool reduces =
        llvm::any_of(launches_, [](const Stmt* loop) { return !loop->loop->reductions.empty(); });
    if (!reduces &&
        !(usesElements_ && (breaksOut(steps.blocks[0]) || estimate.haveCountsThatVary(launches_))))
      return false;
    const Expr* pays = estimate.testFor(steps);
    if (pays == nullptr || pays->isConstant(0)) return false;

    forEachStmt({&original_}, [](const Stmt& stmt) {
      if (isParallel(&stmt))
        stmt.loop->remarks.emplace_back("while the steps around it are short, one block runs them all");
    });
    build_.branch(
        build_(canLaunch(build_)) & build_.all(tests_) & pays, [&] { appendLaunches(steps); },
        [&] { build_.append(Block{&original_}); });
    return true;
  }

 private:
  /// The start of the allocation that an array lies in, if that is known before the steps.
  const Expr* allocationOf(AffineAnalysis& analysis, const Expr* array) {
    const Expr* data =
        analysis.definition(analysis.baseOf(build_.field(analysis.definition(array), kArrayData)));
    const Stmt* declaration = usages_.lookup(data->variable).declaration;
    const bool isStart = data->op == Op::Field
                             ? (*data)[0]->type->isHeapArray() && (*data)[0]->type->storage == Storage::Owned
                             : declaration != nullptr && declaration->is(Intrinsic::AllocateArray);
    return isStart ? analysis.invariant(data) : nullptr;
  }

  /// Only the runtime copies between slices that overlap.
  bool assumeApart(AffineAnalysis& analysis, const ParallelLoop& copy) {
    if (!copy.copyTarget->type->isHeapArray() || !copy.copySource->type->isHeapArray()) return false;
    const Expr* target = allocationOf(analysis, copy.copyTarget);
    const Expr* source = allocationOf(analysis, copy.copySource);
    if (target == nullptr || source == nullptr || equal(target, source)) return false;
    const Type* address = build_.types.integer();
    tests_.push_back(!build_(target).reinterpret(address).equals(build_(source).reinterpret(address)));
    return true;
  }

  bool isLegal(const Block& copy, Stmt& frame) {
    AffineAnalysis analysis(build_.program, frame);
    forEachHostStmt(copy, [&](Stmt& stmt) {
      usesElements_ |= usesElement(stmt);
      if (!isParallel(&stmt)) return;
      if (stmt.loop->origin == LoopOrigin::Copy && assumeApart(analysis, *stmt.loop)) makeKernel(*stmt.loop);
      launches_.push_back(&stmt);
    });
    const auto declaresReference = [](const Stmt& stmt) {
      return stmt.kind == StmtKind::Declare && stmt.variable->isReference;
    };
    const auto mayNameScalar = [](const Variable* variable) {
      return variable->isReference && !variable->type->isHeapArray();
    };
    const auto isScalar = [](const Variable* variable) {
      return variable->type->isNumber() || variable->type->is(TypeKind::Bool);
    };
    const auto hasPortableTargets = [](const Stmt* loop) {
      return llvm::none_of(loop->loop->reductions,
                           [](const Reduction& reduction) { return anyExpr(reduction.target, isLoad); });
    };
    carried_ = assignedOutside(copy);
    return !launches_.empty() && launches_.size() <= kMostLaunches && runsAnywhere(copy) &&
           !breaksOut(copy) &&
           llvm::all_of(launches_, [](const Stmt* loop) { return suitsOneBlock(*loop); }) &&
           llvm::all_of(launches_, hasPortableTargets) && !anyExpr(copy, isLoad) &&
           !anyStmt(copy, declaresReference) && llvm::none_of(freeVariables(copy), mayNameScalar) &&
           llvm::all_of(carried_, isScalar);
  }

  void appendLaunches(Stmt& steps) {
    if (steps.label == 0) steps.label = build_.program.makeLabel();
    if (steps.kind == StmtKind::For) countInVariable(steps);
    const Value isOver = build_.var(build_.boolean(true));
    carried_.push_back(isOver->variable);
    const Block body = build_.collect([&] {
      build_.assign(isOver, build_.boolean(true));
      Stmt* scope = build_.append(StmtKind::Scope);
      scope->label = steps.label;
      scope->blocks = {build_.collect([&] {
        build_.repeat(build_.int32(kStepsInLaunch), [&](const Expr*) { build_.append(steps.blocks[0]); });
        build_.assign(isOver, build_.boolean(false));
      })};
    });
    build_.labelled(StmtKind::Loop, [&](uint32_t label) {
      appendLaunch(body);
      build_.branch(isOver, [&] { build_.leave(label); });
    });
  }

  /// Each launch goes on from where the one before it stopped.
  void countInVariable(Stmt& steps) {
    const Value count = build_.let(steps.operands[0]);
    const Value next = build_.var(build_.zero(count->type));
    carried_.push_back(next->variable);
    steps.blocks[0] = build_.collect([&] {
      build_.branch(next >= count, [&] { build_.leave(steps.label); });
      build_.declare(steps.variable, next);
      build_.assign(next, next + 1);
      build_.append(steps.blocks[0]);
    });
  }

  void appendLaunch(const Block& body) {
    std::vector<Reduction> fetches;
    for (const Variable* variable : carried_) fetches.push_back(makeFetch(build_, variable->type));
    ParallelLoop& kernel =
        *appendKernel(build_, {build_.constant(1)}, [&](const Exprs&) {
           Substitution own;
           for (Variable* variable : carried_) own[variable] = build_.var(build_.use(variable));
           Block copy = clone(build_.program, body, own);
           forEachHostBlock(copy, [&](Block& block) {
             block = build_.collect([&] {
               for (Stmt* stmt : block)
                 isParallel(stmt) ? appendNested(build_, *stmt) : build_.append(Block{stmt});
             });
           });
           build_.append(copy);
           for (const auto& [variable, fetch] : llvm::zip(carried_, fetches))
             build_.assign(build_.use(fetch.variable), own.lookup(variable));
         })->loop;
    kernel.reductions = fetches;
    kernel.isGpuOnly = true;
    for (const auto& [variable, fetch] : llvm::zip(carried_, fetches))
      build_.assign(build_.use(variable), fetch.target);
  }

  Emitter& build_;
  Stmt& original_;
  const Usages& usages_;
  Block launches_;
  Exprs tests_;
  /// The variables that the steps change, and that outlive a launch.
  std::vector<Variable*> carried_;
  bool usesElements_ = false;
};

size_t visit(Program& program, const llvm::DenseSet<const Function*>& launching, const Usages& usages,
             Block& block) {
  const auto launches = [&](const Stmt& stmt) {
    return isParallel(&stmt) ? stmt.loop->offloads : launching.contains(stmt.function);
  };
  size_t count = 0;
  for (Stmt* stmt : std::exchange(block, {})) {
    Emitter build(program, stmt->span, &block);
    const bool holdsLaunch = !isParallel(stmt) && anyStmt({stmt}, launches);
    if (holdsLaunch && isLoop(*stmt) && Resident(build, *stmt, usages).run()) {
      ++count;
      continue;
    }
    block.push_back(stmt);
    if (!holdsLaunch) continue;
    for (Block& inner : stmt->blocks) count += visit(program, launching, usages, inner);
  }
  return count;
}

}  // namespace

size_t keepStepsResident(Program& program) {
  if (countsCopies(program)) return 0;
  const std::vector<Function*> functions = findLaunchingFunctions(program);
  const llvm::DenseSet<const Function*> launching(functions.begin(), functions.end());
  size_t count = 0;
  for (Function* function : functions)
    count += visit(program, launching, findUsages(function->body), function->body);
  return count;
}

}  // namespace toyc::lower
