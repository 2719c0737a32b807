#include "gpu_lower/plan/sort_keys.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "gpu_lower/model/traits.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kMostKeys = 3;

using Variables = llvm::SetVector<Variable*>;

/// What each variable is computed from, whatever the order of the statements.
class Sources {
 public:
  explicit Sources(const Block& block) { add(block, {}); }

  /// All that `seeds` are computed from, and they themselves. It looks no further than those that `stops`.
  Variables of(Variables seeds, llvm::function_ref<bool(Variable*)> stops = {}) const {
    for (size_t next = 0; next < seeds.size(); ++next) {
      if (!stops || !stops(seeds[next])) seeds.insert_range(direct_.lookup(seeds[next]));
    }
    return seeds;
  }
  Variables behind(Variable* variable) const { return direct_.lookup(variable); }
  bool isLoaded(Variable* variable) const { return loaded_.contains(variable); }

  static Variables in(const Exprs& values) {
    Variables found;
    for (const Expr* value : values) {
      forEachExpr(value, [&](const Expr* expr) {
        if (expr->variable != nullptr) found.insert(expr->variable);
      });
    }
    return found;
  }

 private:
  void add(const Block& block, const Exprs& conditions) {
    for (const Stmt* stmt : block) {
      Exprs inputs = conditions;
      llvm::append_range(inputs, stmt->operands);
      Variable* result = stmt->kind == StmtKind::Assign ? rootVariable(stmt->operands[0]) : stmt->variable;
      if (result != nullptr) {
        direct_[result].insert_range(in(inputs));
        if (llvm::any_of(inputs, [](const Expr* input) { return anyExpr(input, isLoad); }))
          loaded_.insert(result);
      }
      for (const Block& inner : stmt->blocks) add(inner, stmt->kind == StmtKind::If ? inputs : conditions);
    }
  }

  llvm::DenseMap<Variable*, Variables> direct_;
  Variables loaded_;
};

/// The variables that a search's addresses use; none if `loop` is no search.
Variables steerersOf(const Stmt& loop) {
  if (loop.kind != StmtKind::Loop) return {};
  const Sources sources(loop.blocks[0]);
  Exprs loads;
  forEachExpr(loop.blocks[0], [&](const Expr* expr) {
    if (isLoad(expr)) loads.push_back(expr);
  });
  const Variables steerers = Sources::in(loads);
  const auto followsData = [&](Variable* carried) {
    Variables seeds;
    seeds.insert(carried);
    return sources.of(steerers).contains(carried) &&
           llvm::any_of(sources.of(seeds), [&](Variable* source) { return sources.isLoaded(source); });
  };
  return llvm::any_of(assignedOutside(loop.blocks[0]), followsData) ? steerers : Variables();
}

void addNumbers(Builder& build, const Expr* value, Exprs& numbers) {
  if (value->type->isNumber()) return numbers.push_back(value);
  if (!value->type->is(TypeKind::Tuple) && !value->type->is(TypeKind::Record)) return;
  for (size_t field = 0; field < value->type->fields.size(); ++field)
    addNumbers(build, build.field(value, field), numbers);
}

}  // namespace

std::optional<SortKeys> findSortKeys(const Draft& draft) {
  const Block& body = draft.body();
  SortKeys found;
  Variables steerers;
  const auto search = [&](const Stmt& stmt) {
    const Variables own = steerersOf(stmt);
    steerers.insert_range(own);
    return !own.empty();
  };
  const auto first = llvm::find_if(body, [&](Stmt* stmt) { return anyStmt({stmt}, search); });
  if (first == body.end()) return std::nullopt;
  found.prefix.assign(body.begin(), first);
  found.searchesOften =
      anyStmt({*first}, [&](const Stmt& outer) { return isLoop(outer) && anyStmt(outer.blocks[0], search); });
  if (!onlyComputes(found.prefix) || breaksOut(found.prefix) || !assignedOutside(found.prefix).empty())
    return std::nullopt;

  const auto isIndex = [&](Variable* variable) {
    return llvm::is_contained(draft.parallel.loop->indices, variable);
  };
  const Sources early(found.prefix);
  Variables inputs = Sources({*first}).of(steerers);
  if (llvm::any_of(inputs, isIndex)) return std::nullopt;
  // What follows from the other inputs adds nothing to them.
  const auto isInput = [&](Variable* variable) { return inputs.contains(variable); };
  AffineAnalysis analysis(draft.program(), draft.parallel);
  Builder build(draft.program());
  for (const Stmt* stmt : found.prefix) {
    if (!stmt->blocks.empty() || !isInput(stmt->variable)) continue;
    Variables behind = early.behind(stmt->variable);
    behind.remove(stmt->variable);
    if (llvm::none_of(early.of(behind, isInput), isIndex)) continue;
    // Neighbouring iterations are alike in that already.
    if (analysis.analyze(build.use(stmt->variable))) return std::nullopt;
    addNumbers(build, build.use(stmt->variable), found.keys);
  }
  Exprs reals;
  llvm::erase_if(found.keys, [&](const Expr* key) {
    return key->type->is(TypeKind::Real) && reals.emplace_back(key) != nullptr;
  });
  llvm::append_range(found.keys, reals);
  return found.keys.empty() || found.keys.size() > kMostKeys ? std::nullopt : std::optional(std::move(found));
}

}  // namespace toyc::lower
