#include "gpu_lower/nodes/uncut_versions.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/effects.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/nodes/distributed_arrays.h"
#include "gpu_lower/nodes/far_memory.h"
#include "gpu_lower/scalar/inline.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kMostInlinedStatements = 1500;

class Copier {
 public:
  explicit Copier(Program& program) : program_(program) {}

  void search(const Block& block) {
    for (Stmt* stmt : block) {
      if (stmt->kind == StmtKind::Parallel) continue;
      if (isCandidate(*stmt)) {
        if (Block copy = copyOf(*stmt); mayGain(copy)) copies[stmt] = std::move(copy);
        continue;
      }
      for (const Block& inner : stmt->blocks) search(inner);
    }
  }

  llvm::DenseMap<const Stmt*, Block> copies;

 private:
  bool isCandidate(Stmt& stmt) {
    if (stmt.kind != StmtKind::For && stmt.kind != StmtKind::Loop) return false;
    const Effects effects = effects_.of(&stmt);
    // The passes stop at an `on` statement anyway, but may gain inside one.
    if (!effects.has(kParallelLoops) || effects.has(kTasksOrLocales)) return false;
    FunctionSearch callees(program_);
    callees.follow({&stmt});
    return llvm::none_of(callees.found(), [](const Function* callee) {
      return callee->cpuSymbol == "toy_number_distribution";
    });
  }

  /// The procs that it calls are about to be cut.
  Block copyOf(Stmt& loop) {
    Substitution renamed;
    Block copy = clone(program_, {&loop}, renamed);
    size_t budget = kMostInlinedStatements;
    inlineHostCalls(program_, copy, [&](const Stmt& call) {
      const size_t size = countStatements(call.function->body);
      if (!effects_.has(call.function, kParallelLoops) || effects_.has(call.function, kRecurses) ||
          size > budget)
        return false;
      budget -= size;
      return true;
    });
    dropPlacements(copy);
    return copy;
  }

  /// One loop on the CPU has nothing to be merged with.
  static bool mayGain(Block& copy) {
    size_t weight = 0;
    forEachHostBlock(copy, [&](const Block& block) {
      for (const Stmt* stmt : block) {
        if (stmt->kind == StmtKind::Parallel) weight += stmt->loop->offloads ? 2 : 1;
      }
    });
    return weight > 1;
  }

  Program& program_;
  EffectAnalysis effects_;
};

}  // namespace

void keepUncutVersions(Program& program, llvm::function_ref<void()> cut) {
  Copier copier(program);
  const std::vector<Function*> functions = program.functions;
  for (const Function* function : functions) {
    if (!function->isLibrary) copier.search(function->body);
  }
  cut();
  for (Function* function : functions) {
    forEachHostBlock(function->body, [&](Block& block) {
      for (Stmt* stmt : std::exchange(block, {})) {
        const auto copy = copier.copies.find(stmt);
        if (copy == copier.copies.end()) {
          block.push_back(stmt);
          continue;
        }
        Emitter build(program, stmt->span, &block);
        const Expr* isFar = build.var(build.boolean(false));
        ifFarMemory(build, [&] { build.assign(isFar, build.boolean(true)); });
        build.branch(isFar, [&] { build.append(Block{stmt}); }, [&] { build.append(copy->second); });
      }
    });
  }
}

}  // namespace toyc::lower
