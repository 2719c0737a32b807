#include "gpu_lower/transform/step_loops.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/changes.h"
#include "gpu_lower/model/effects.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/scalar/inline.h"
#include "gpu_lower/scalar/passes.h"
#include "gpu_lower/scalar/simplify.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// A loop that never ends must still get to its launches, which may fail.
constexpr int64_t kMostStepsAhead = 4096;
constexpr int64_t kMostPhases = 4;
constexpr size_t kLargestPhase = 200;

class StepLoops {
 public:
  explicit StepLoops(Program& program) : build_(program, {}), functions_(findLaunchingFunctions(program)) {}

  /// Visits the statements outside parallel loops that launch.
  size_t changeEach(llvm::function_ref<size_t(Stmt&)> change) {
    size_t total = 0;
    for (Function* function : functions_) {
      size_t count = 0;
      forEachHostBlock(function->body, [&](Block& block) {
        for (Stmt* stmt : block)
          count += stmt->kind != StmtKind::Parallel && isLoop(*stmt) && launches(stmt->blocks[0])
                       ? change(*stmt)
                       : 0;
      });
      if (count != 0) simplify(build_.program, function->body);
      total += count;
    }
    return total;
  }

  size_t count(Stmt& loop) {
    if (loop.kind != StmtKind::Loop) return 0;
    const Block body = loop.blocks[0];
    const llvm::DenseSet<const Stmt*> controls = findControls(body);
    Block control;
    Block work;
    size_t position = 0;
    for (Stmt* stmt : body) {
      if (!controls.contains(stmt)) {
        if (breaksOut(Block(control.begin() + static_cast<ptrdiff_t>(position), control.end())) &&
            !work.empty())
          return 0;
        position = control.size();
      }
      (controls.contains(stmt) ? control : work).push_back(stmt);
    }
    if (!breaksOut(control) || !areIndependent(control, work, loop.label)) return 0;
    build_.span = loop.span;
    const uint32_t outer = build_.program.makeLabel();
    loop.blocks[0] = build_.collect([&] {
      const Value steps = build_.var(build_.constant(0));
      const Value isLast = build_.var(build_.boolean(true));
      Stmt* ahead = build_.labelled(StmtKind::Loop, [&](uint32_t) {
        build_.branch(steps.equals(kMostStepsAhead), [&] {
          build_.assign(isLast, build_.boolean(false));
          build_.leave(loop.label);
        });
        build_.append(Block(control.begin(), control.begin() + static_cast<ptrdiff_t>(position)));
        build_.assign(steps, steps + 1);
        build_.append(Block(control.begin() + static_cast<ptrdiff_t>(position), control.end()));
      });
      ahead->label = loop.label;
      build_.times(build_.let(steps), [&](Value) { build_.append(work); });
      build_.branch(isLast, [&] { build_.leave(outer); });
    });
    loop.label = outer;
    return 1;
  }

  size_t unrollInside(Stmt& outer) {
    size_t count = 0;
    outer.blocks[0] = build_.collect([&] {
      for (Stmt* stmt : outer.blocks[0]) {
        if (!isPhases(*stmt)) {
          build_.append(Block{stmt});
          continue;
        }
        ++count;
        for (int64_t phase = 0; phase < stmt->operands[0]->integer; ++phase) {
          Substitution counter = {{stmt->variable, build_.constant(phase, stmt->variable->type)}};
          build_.append(clone(build_.program, stmt->blocks[0], counter));
        }
      }
    });
    return count;
  }

 private:
  bool launches(const Block& block) const {
    return anyStmt(block, [&](const Stmt& stmt) {
      return stmt.loop != nullptr ? stmt.loop->offloads : llvm::is_contained(functions_, stmt.function);
    });
  }

  bool isPhases(const Stmt& stmt) const {
    if (stmt.kind != StmtKind::For || stmt.label != 0 || !stmt.operands[0]->isConstant() ||
        stmt.operands[0]->integer > kMostPhases)
      return false;
    const Block& body = stmt.blocks[0];
    const auto isSerial = [](const Stmt* inner) { return isLoop(*inner) && inner->loop == nullptr; };
    return launches(body) && countStatements(body) <= kLargestPhase && llvm::none_of(body, isSerial) &&
           llvm::is_contained(freeVariables(body), stmt.variable);
  }

  /// The statements that leave the loop or assign a number, and the constants that they use.
  static llvm::DenseSet<const Stmt*> findControls(const Block& body) {
    llvm::DenseSet<const Stmt*> controls;
    llvm::DenseSet<const Variable*> needed;
    for (Stmt* stmt : llvm::reverse(body)) {
      const bool counts = stmt->kind == StmtKind::Assign && stmt->operands[0]->variable != nullptr &&
                          stmt->operands[0]->type->isNumber();
      if (!counts && !breaksOut({stmt}) && !needed.contains(stmt->variable)) continue;
      controls.insert(stmt);
      needed.insert_range(freeVariables({stmt}));
    }
    return controls;
  }

  bool areIndependent(const Block& control, const Block& work, uint32_t label) {
    const auto jumpsFar = [&](const Stmt& stmt) {
      return stmt.kind == StmtKind::Return || isLoop(stmt) ||
             (stmt.kind == StmtKind::Break && stmt.label != label);
    };
    const Changes declared(control);
    const Effects own = effects_.of(control);
    const Effects other = effects_.of(work);
    const auto isScalar = [](const Use& use) { return use.location.kind == LocationKind::Variable; };
    return !anyStmt(control, jumpsFar) &&
           !anyStmt(work, [](const Stmt& stmt) { return stmt.kind == StmtKind::Return; }) && own.flags == 0 &&
           llvm::all_of(own.uses, isScalar) && !mayConflict(own, other) &&
           !other.has(kCommunicates | kObservable | kTasksOrLocales | kPrints) &&
           llvm::none_of(freeVariables(work),
                         [&](const Variable* variable) { return declared.declares(variable); });
  }

  Emitter build_;
  const std::vector<Function*> functions_;
  EffectAnalysis effects_;
};

}  // namespace

size_t countSteps(Program& program) {
  StepLoops loops(program);
  return loops.changeEach([&](Stmt& loop) { return loops.count(loop); });
}

size_t unrollPhases(Program& program) {
  StepLoops loops(program);
  return loops.changeEach([&](Stmt& loop) { return loops.unrollInside(loop); });
}

}  // namespace toyc::lower
