#include "gpu_lower/transform/time_tiles/step_control.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/scalar/inline.h"
#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/abandon.h"
#include "gpu_lower/transform/launches.h"
#include "gpu_lower/transform/regions/slices.h"
#include "gpu_lower/transform/regions/versions.h"
#include "gpu_lower/transform/swaps.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;
using Variables = llvm::DenseSet<const Variable*>;

constexpr size_t kMostStatements = 3000;
constexpr int64_t kLongestPeriod = 3;
/// A `while` has no count, and this one is as good.
constexpr int64_t kEndless = int64_t{1} << 40;

bool ends(Stmt* stmt) {
  return breaksOut({stmt}) ||
         anyStmt({stmt}, [](const Stmt& inner) { return inner.kind == StmtKind::Return; });
}

bool stores(const Stmt& stmt) { return isParallel(&stmt) && !onlyComputes(stmt.blocks[kBody]); }

bool mentions(Stmt* stmt, const Variables& variables) {
  return llvm::any_of(freeVariables({stmt}),
                      [&](const Variable* variable) { return variables.contains(variable); });
}

bool isOutput(const Stmt& stmt) {
  return stmt.is(Intrinsic::Output) || (stmt.kind == StmtKind::Call && !stmt.function->isPure);
}

/// Whether the statement, leaving its blocks aside, does nothing that the launches could see or change, and
/// nothing but print that a trial on copies of its variables could not.
bool suitsControl(Stmt& stmt, EffectAnalysis& effects) {
  const auto isMemory = [](const Expr* expr) {
    return isHeapElement(expr) || expr->op == Op::Dereference || expr->op == Op::AddressOf ||
           expr->op == Op::ExternValue || (expr->variable != nullptr && expr->variable->isReference);
  };
  if (llvm::any_of(stmt.operands, [&](const Expr* operand) { return anyExpr(operand, isMemory); }))
    return false;
  if (isOutput(stmt)) {
    const Effects own = effects.of(&stmt);
    const auto readsVariable = [](const Use& use) {
      return !use.writes && use.location.kind == LocationKind::Variable;
    };
    return stmt.variable == nullptr && own.has(kPrints) && llvm::all_of(own.uses, readsVariable) &&
           !own.has(kCommunicates | kTasksOrLocales | kParallelLoops | kAtomics);
  }
  if (stmt.kind == StmtKind::Assign)
    return rootVariable(stmt.operands[0]) != nullptr && isPlainData(stmt.operands[0]->type);
  return !isLoop(stmt) && stmt.kind != StmtKind::Intrinsic && stmt.kind <= StmtKind::Return &&
         (stmt.variable == nullptr || !stmt.variable->isReference);
}

/// The variables that depend on what the loop carries from step to step, or on its totals.
Variables findUnsteady(const Block& body) {
  Variables unsteady;
  unsteady.insert_range(assignedOutside(body));
  forEachStmt(body, [&](const Stmt& stmt) {
    if (!isParallel(&stmt)) return;
    for (const Reduction& reduction : stmt.loop->reductions) unsteady.insert(rootVariable(reduction.target));
  });
  for (size_t known = 0; std::exchange(known, unsteady.size()) != unsteady.size();) {
    for (Stmt* stmt : body) {
      if (isParallel(stmt) || !(mentions(stmt, unsteady) || ends(stmt) || holdsParallel({stmt}))) continue;
      unsteady.insert_range(assignedOutside({stmt}));
      if (stmt->variable != nullptr) unsteady.insert(stmt->variable);
    }
  }
  return unsteady;
}

/// Takes out of a branch the constants that are the same in every step, for the reductions in it.
void liftConstants(Stmt& branch, const Variables& unsteady, Block& lifted) {
  Variables varying = unsteady;
  const std::function<void(Block&)> visit = [&](Block& block) {
    for (Stmt* stmt : std::exchange(block, {})) {
      const bool isSteady =
          isTimelessConstant(*stmt) && isSpeculable(stmt->operands[0]) && !mentions(stmt, varying);
      if (isSteady) {
        lifted.push_back(stmt);
        continue;
      }
      if (stmt->variable != nullptr) varying.insert(stmt->variable);
      block.push_back(stmt);
      if (!isParallel(stmt)) llvm::for_each(stmt->blocks, visit);
    }
  };
  llvm::for_each(branch.blocks, visit);
}

}  // namespace

StepControl::StepControl(Program& program, Stmt& loop)
    : build_(program, loop.span), loop_(&loop), exit_(program.makeLabel()) {}

std::optional<StepControl> StepControl::separate(Program& program, Stmt& loop, EffectAnalysis& effects) {
  if (loop.kind == StmtKind::For && loop.operands[0]->type != program.types.integer()) return std::nullopt;
  StepControl control(program, loop);
  Substitution renamed;
  Stmt& copy = *clone(program, {&loop}, renamed).front();
  Block& body = copy.blocks[0];
  size_t size = countStatements(body);
  inlineHostCalls(program, body, [&](const Stmt& call) {
    return (effects.has(call.function, kParallelLoops) || !effects.has(call.function, kPrints)) &&
           (size += countStatements(call.function->body)) <= kMostStatements;
  });
  forEachStmt(body, [&](Stmt& stmt) {
    if (isParallel(&stmt))
      inlineCalls(program, stmt.blocks[kBody], [&](const Stmt& call) {
        return (size += countStatements(call.function->body)) <= kMostStatements;
      });
  });
  simplify(program, body);
  if (size > kMostStatements) return std::nullopt;

  bool isDivided = false;
  control.prologue_ = control.build_.collect([&] {
    isDivided = (loop.kind == StmtKind::For || control.rotate(copy)) && control.divide(copy, effects);
  });
  return isDivided ? std::optional(std::move(control)) : std::nullopt;
}

/// A test ahead of a step's first store moves to the end of the step before. The step that the loop is left
/// to run then stores again the arrays that tiles keep to themselves.
bool StepControl::rotate(Stmt& copy) {
  Block& body = copy.blocks[0];
  const auto firstStore = llvm::find_if(body, [](Stmt* stmt) { return anyStmt({stmt}, stores); });
  const Block lead(body.begin(), std::find_if(std::reverse_iterator(firstStore), body.rend(), ends).base());
  if (lead.empty()) return true;
  const Variables unsteady = findUnsteady(body);
  Block rotated;
  llvm::copy_if(lead, std::back_inserter(rotated),
                [&](Stmt* stmt) { return isTimelessConstant(*stmt) && !unsteady.contains(stmt->variable); });
  llvm::append_range(rotated, llvm::drop_begin(body, lead.size()));
  const Changes leading(lead);
  if (llvm::any_of(freeVariables(rotated),
                   [&](const Variable* variable) { return leading.declares(variable); }))
    return false;
  for (Block* place : {&rotated, build_.block}) {
    Substitution renamed;
    llvm::append_range(*place, clone(build_.program, lead, renamed));
  }
  body = std::move(rotated);
  // The first tests now leave a scope around the loop.
  scope_ = copy.label;
  Substitution renamed;
  loop_ = clone(build_.program, {&copy}, renamed).front();
  return true;
}

void StepControl::makeTotal(Reduction& reduction) {
  Builder declarations(build_.program, &declarations_);
  reduction.target =
      declarations.local(reduction.variable->type, declarations.zero(reduction.variable->type));
  totals_.push_back(reduction.target->variable);
}

/// Adds the loop to `work`, and appends what the host does with its totals. False if a step's launch needs
/// the host.
bool StepControl::takeLaunch(Stmt& launch, const Variables& unsteady, Block& work) {
  for (Reduction& reduction : launch.loop->reductions) {
    const Expr* target = reduction.target;
    if (!isPlainData(target->type) || !isLiteral(reduction.identity)) return false;
    makeTotal(reduction);
    build_.assign(target, build_.call(reduction.combine, {target, reduction.target}));
  }
  work.push_back(&launch);
  if (!hasEnded_) ++certainLoops_;
  return !mentions(&launch, unsteady);
}

bool StepControl::divide(Stmt& copy, EffectAnalysis& effects) {
  const Block& body = copy.blocks[0];
  const Variables unsteady = findUnsteady(body);
  Block work;
  bool isLegal = true;
  const std::function<void(const Block&, bool)> visit = [&](const Block& block, bool isCertain) {
    for (Stmt* stmt : block) {
      if (isParallel(stmt)) {
        isLegal &= (isCertain || !stores(*stmt)) && takeLaunch(*stmt, unsteady, work);
        continue;
      }
      const bool launches = holdsParallel({stmt});
      if (isCertain && !launches && !ends(stmt) && !mentions(stmt, unsteady) &&
          !unsteady.contains(stmt->variable) && !effects.of(stmt).has(kPrints)) {
        work.push_back(stmt);
        continue;
      }
      if (launches) liftConstants(*stmt, unsteady, work);
      for (Block& inner : stmt->blocks) inner = build_.collect([&] { visit(inner, false); });
      hasEnded_ |= ends(stmt);
      build_.append(Block{stmt});
    }
  };
  control_ = build_.collect([&] { visit(body, true); });
  const Changes ofHost(control_);
  if (!isLegal || totals_.empty() ||
      llvm::any_of(freeVariables(work), [&](const Variable* variable) { return ofHost.declares(variable); }))
    return false;

  // The host computes for itself what it needs of the launches' constants.
  for (Stmt* stmt : llvm::reverse(work)) {
    const std::vector<Variable*> needed = freeVariables(control_);
    const auto isNeeded = [&](const Variable* variable) { return llvm::is_contained(needed, variable); };
    if (!isParallel(stmt) && (isNeeded(stmt->variable) || llvm::any_of(assignedOutside({stmt}), isNeeded)))
      control_.insert(control_.begin(), stmt);
  }
  Substitution renamed;
  control_ = clone(build_.program, control_, renamed);
  inlineCalls(build_.program, control_,
              [&](const Stmt& call) { return !effects.has(call.function, kPrints); });
  simplify(build_.program, control_);
  llvm::DenseSet<uint32_t> inside;
  forEachStmt(control_, [&](Stmt& stmt) {
    isLegal &= suitsControl(stmt, effects);
    if (stmt.kind == StmtKind::Return || (stmt.kind == StmtKind::Break && !inside.contains(stmt.label)))
      stmt = {.kind = StmtKind::Break, .span = stmt.span, .label = exit_};
    if (stmt.kind != StmtKind::Break) inside.insert(stmt.label);
  });

  const bool counts = copy.kind == StmtKind::For;
  counter_ = counts ? copy.variable : build_.makeCounter();
  count_ = counts ? build_.let(loop_->operands[0]) : build_.int64(kEndless);
  done_ = build_.var(build_.int64(0));
  work_ = build_.program.make(Stmt{.kind = StmtKind::For,
                                   .span = copy.span,
                                   .operands = {build_.let(build_(count_) - 1)},
                                   .blocks = {work},
                                   .variable = counter_});
  return isLegal;
}

bool StepControl::writeOutSwaps(Region& region) {
  lookThroughSlices(region);
  llvm::DenseMap<const Variable*, const Expr*> roles;
  llvm::DenseSet<const Stmt*> swaps;
  for (const Nest& step : region.steps()) {
    const auto [first, second] = swappedBy(*step.stmt);
    if (first == nullptr) continue;
    const auto isApart = [&](const Nest& other) { return region.assumeNoAliases(step, other); };
    for (const Expr* array : {first, second}) {
      if (array->variable == nullptr || region.allocationOf(array->variable) != nullptr ||
          !region.assumeOverwrites(step, array->variable))
        return false;
      roles[array->variable] = array;
    }
    if (first->type != second->type ||
        !region.assume(build_.areEqual(build_.arrayDomain(first), build_.arrayDomain(second))) ||
        !region.assumeLaunches(step) || !llvm::all_of(region.steps(), isApart))
      return false;
    swaps.insert(step.stmt);
  }
  swaps_ = std::ssize(swaps);

  const auto areHome = [&] {
    return llvm::all_of(roles, [](const auto& role) { return role.second->variable == role.first; });
  };
  std::vector<Block> steps;
  Block certain;
  do {
    if (std::cmp_equal(steps.size(), kLongestPeriod)) return false;
    Block& written = steps.emplace_back();
    Substitution renamed;
    size_t loops = 0;
    for (Stmt* stmt : region.body()) {
      loops += isParallel(stmt) ? 1 : 0;
      if (swaps.contains(stmt)) {
        std::swap(roles[swappedBy(*stmt).first->variable], roles[swappedBy(*stmt).second->variable]);
        continue;
      }
      Stmt* copy = written.emplace_back(clone(build_.program, {stmt}, renamed).front());
      rewrite(build_.program, {copy},
              [&](const Expr* expr) { return roles.lookup_or(expr->variable, expr); });
      if (!isParallel(copy)) continue;
      if (steps.size() == 1 && loops <= certainLoops_) certain.push_back(copy);
      for (Reduction& reduction : copy->loop->reductions) {
        if (steps.size() > 1) makeTotal(reduction);
      }
    }
  } while (!areHome());

  period_ = std::ssize(steps);
  Stmt& frame = region.frame();
  region.body().clear();
  for (const auto& [number, step] : llvm::enumerate(steps)) {
    Substitution counter = {{frame.variable, (build_(frame.variable) * period_) + number}};
    rewrite(build_.program, step, [&](const Expr* expr) { return counter.lookup_or(expr->variable, expr); });
    llvm::append_range(region.body(), step);
  }
  frame.operands[0] = build_(frame.operands[0]) / period_;
  region.update();

  // Tiles never store an array that each step makes afresh, so the step that ends the loop must get that far.
  llvm::DenseSet<const Variable*> used;
  return llvm::all_of(region.steps(), [&](const Nest& step) {
    return llvm::all_of(step.accesses, [&](const Access& access) {
      if (llvm::is_contained(certain, step.stmt)) used.insert(access.array);
      return !access.writes || used.contains(access.array) || region.allocationOf(access.array) != nullptr;
    });
  });
}

Value StepControl::accept(Emitter& build, Value iterations, TotalIn totalIn) const {
  const Value first = build.let(done_);
  const size_t each = totals_.size() / static_cast<size_t>(period_);
  const auto appendSteps = [&](Value count, Substitution state) {
    const Value passed = build.var(build.int64(0));
    Block steps = build.collect([&] {
      build
          .labelled(StmtKind::Scope,
                    [&](uint32_t) {
                      build.times(count, [&](Value iteration) {
                        for (int64_t step = 0; step < period_; ++step) {
                          Substitution values = {{counter_, build.let(first + (iteration * period_) + step)}};
                          for (size_t total = 0; total < each; ++total)
                            values[totals_[total]] =
                                totalIn((static_cast<size_t>(step) * each) + total, iteration);
                          build.append(clone(build.program, control_, values));
                        }
                        build.assign(passed, passed + 1);
                      });
                    })
          ->label = exit_;
    });
    build.append(clone(build.program, steps, state));
    return passed;
  };

  Substitution copies;
  for (Variable* variable : assignedOutside(control_)) copies[variable] = build.var(build.use(variable));
  const Value passed = appendSteps(iterations, std::move(copies));
  Stmt& trial = *build.block->back();
  abandonAtFailures(build, trial.blocks[0], trial.label);
  forEachBlock(trial.blocks[0],
               [](Block& block) { llvm::erase_if(block, [](const Stmt* stmt) { return isOutput(*stmt); }); });

  const Value accepted = build.let(passed);
  appendSteps(accepted, Substitution());
  build.assign(done_, first + (accepted * period_));
  countSourceLoops(build, accepted * period_ * swaps_);
  return accepted;
}

Block StepControl::resumeAfter(const Block& ahead) {
  Block all = prologue_;
  build_.block = &all;
  build_.append(declarations_);
  build_.append(ahead);
  if (loop_->kind == StmtKind::For) resumeAt(build_, *loop_, count_, done_);
  all.push_back(loop_);
  return {build_.program.make(
      Stmt{.kind = StmtKind::Scope, .span = loop_->span, .blocks = {all}, .label = scope_})};
}

}  // namespace toyc::lower
