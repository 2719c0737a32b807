#include "gpu_lower/transform/swaps.h"

#include <llvm/ADT/STLExtras.h>

#include <functional>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/assumptions.h"
#include "gpu_lower/model/effects.h"
#include "gpu_lower/model/footprint.h"
#include "gpu_lower/model/provenance.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "gpu_lower/scalar/inline.h"
#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/launches.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kMostInlined = 1500;
constexpr size_t kMostArrays = 8;
constexpr size_t kLongestPeriod = 3;
/// Such as one over the neighbours of a cell.
constexpr int64_t kShortLoop = 9;

bool isSwap(const Stmt& stmt) { return swappedBy(stmt).first != nullptr; }

bool isSerialLoop(const Stmt& stmt) { return stmt.kind == StmtKind::For || stmt.kind == StmtKind::Loop; }

/// Visits the statements that each iteration of a loop may run once: not those of loops inside it.
void forEachOwn(const Block& block, llvm::function_ref<void(Stmt&)> visit) {
  for (Stmt* stmt : block) {
    visit(*stmt);
    if (stmt->kind != StmtKind::If && stmt->kind != StmtKind::Scope) continue;
    for (const Block& inner : stmt->blocks) forEachOwn(inner, visit);
  }
}

bool swapsDirectly(const Block& block, int depth = 0) {
  constexpr int kDeepestCall = 3;
  bool swaps = false;
  forEachOwn(block, [&](const Stmt& stmt) {
    swaps = swaps || isSwap(stmt) ||
            (stmt.kind == StmtKind::Call && depth < kDeepestCall &&
             swapsDirectly(stmt.function->body, depth + 1));
  });
  return swaps;
}

class Renamer {
 public:
  Renamer(Program& program, Stmt& loop, EffectAnalysis& effects)
      : loop_(loop), effects_(effects), build_(program, loop.span), assumptions_(program, loop.span) {}

  /// Returns what takes the place of the loop, which it changes; or nothing.
  Block run(const Usages& usages) {
    if (!findArrays()) return {};
    for (const Expr* array : arrays_)
      names_.push_back(build_.use(build_.program.makeVariable(nameOf(array), array->type, array->span)));
    // Simplification has made slices straight from the pointers that the arrays were built with.
    Substitution pointers;
    for (const auto& [array, name] : llvm::zip(arrays_, names_)) {
      if (const Variable* data = dataOf(array, usages)) pointers[data] = build_.arrayData(name);
    }
    remakeSlices(pointers, usages);
    rewrite(build_.program, body(), [&](const Expr* expr) {
      const size_t index = numberOf(expr);
      return index < arrays_.size() ? names_[index] : pointers.lookup_or(expr->variable, expr);
    });
    if (!usesOnlyNames() || keepsAddress(body())) return {};
    return build_.collect([&] { emit(); });
  }

 private:
  Block& body() { return loop_.blocks[0]; }

  static std::string nameOf(const Expr* place) {
    return place->op == Op::Variable ? place->variable->name : std::string();
  }

  static const Variable* dataOf(const Expr* array, const Usages& usages) {
    const Stmt* declaration = usages.lookup(array->variable).declaration;
    if (declaration == nullptr || !isTimelessConstant(*declaration) ||
        declaration->operands[0]->op != Op::Aggregate)
      return nullptr;
    return (*declaration->operands[0])[kArrayData]->variable;
  }

  /// Makes the slices from before the loop again ahead of each statement, so that they follow their arrays.
  void remakeSlices(const Substitution& pointers, const Usages& usages) {
    const Changes changes({&loop_});
    const Block statements = std::exchange(body(), {});
    const std::function<const Expr*(const Expr*)> remake = [&](const Expr* expr) {
      const Stmt* declaration = usages.lookup(expr->variable).declaration;
      if (declaration == nullptr || !holdsAddress(expr->type) || !isTimelessConstant(*declaration) ||
          usages.lookup(expr->variable).entersTask || changes.declares(expr->variable) ||
          numberOf(expr) < arrays_.size())
        return expr;
      const Expr* value = rewrite(build_.program, declaration->operands[0], remake);
      const bool isDerived = value != declaration->operands[0] || anyExpr(value, [&](const Expr* part) {
                               return pointers.contains(part->variable) || numberOf(part) < arrays_.size();
                             });
      return isDerived ? copyOf(value, expr->variable->name) : expr;
    };
    body() = build_.collect([&] {
      for (Stmt* stmt : statements) {
        rewrite(build_.program, {stmt}, remake);
        build_.block->push_back(stmt);
      }
    });
  }

  size_t numberOf(const Expr* place) const {
    return llvm::find_if(arrays_, [&](const Expr* array) { return equal(array, place); }) - arrays_.begin();
  }

  /// Whether a place is a path of fields from outside the loop that the loop does not change.
  bool isSteady(const Expr* place, const Effects& effects, const Changes& changes) const {
    if (place->op == Op::Convert && place->type->is(TypeKind::Class))
      return isSteady((*place)[0], effects, changes);
    if (llvm::any_of(locate(place), [&](const Location& location) { return effects.mayWrite(location); }))
      return false;
    if (place->op == Op::Variable) return !changes.declares(place->variable);
    return (place->op == Op::Field || place->op == Op::ObjectField) &&
           isSteady((*place)[0], effects, changes);
  }

  /// The host may use one to tell another task to look at the arrays.
  bool onlyKernelsUseAtomics() {
    bool uses = false;
    forEachHostBlock(body(), [&](Block& block) {
      for (const Stmt* stmt : block)
        uses |= isAtomic(*stmt) || (stmt->kind == StmtKind::Call && effects_.has(stmt->function, kAtomics));
    });
    return !uses;
  }

  bool findArrays() {
    const Effects effects = effects_.of(&loop_);
    const Changes changes({&loop_});
    const auto leaves = [](const Stmt& stmt) { return stmt.kind == StmtKind::Return; };
    if (effects.has(kTasksOrLocales | kCommunicates) || (effects.has(kAtomics) && !onlyKernelsUseAtomics()) ||
        breaksOut({&loop_}) || anyStmt(body(), leaves))
      return false;
    // The library copies descriptors in order to use them.
    Substitution copies;
    forEachStmt(body(), [&](const Stmt& stmt) {
      if (stmt.kind != StmtKind::Declare || !stmt.variable->isConstant || stmt.operands.empty()) return;
      const Expr* value = substitute(build_.program, stmt.operands[0], copies);
      if ((value->type->isHeapArray() || value->type->is(TypeKind::Class)) &&
          isSteady(value, effects, changes))
        copies[stmt.variable] = value;
    });
    rewrite(build_.program, body(), [&](const Expr* expr) { return copies.lookup_or(expr->variable, expr); });
    removeDeclarations(copies);

    bool areSteady = true;
    forEachOwn(body(), [&](Stmt& stmt) {
      const auto [first, second] = swappedBy(stmt);
      if (first == nullptr) return;
      swaps_.push_back(&stmt);
      areSteady &= first->type == second->type && isSteady(first, effects, changes) &&
                   isSteady(second, effects, changes);
      for (const Expr* array : {first, second}) {
        if (numberOf(array) == arrays_.size()) arrays_.push_back(array);
      }
    });
    return areSteady && !arrays_.empty() && arrays_.size() <= kMostArrays;
  }

  void removeDeclarations(const Substitution& copies) {
    forEachBlock(body(), [&](Block& block) {
      llvm::erase_if(block, [&](const Stmt* stmt) { return copies.contains(stmt->variable); });
    });
  }

  bool isName(const Variable* variable) const {
    return llvm::any_of(names_, [&](const Expr* name) { return name->variable == variable; });
  }

  bool usesOnlyNames() {
    const Effects effects = effects_.of(&loop_);
    for (const Use& use : effects.uses) {
      const Location& location = use.location;
      if (use.writes && holdsAddress(location.type) && location.kind != LocationKind::Elements) return false;
      for (const Expr* name : names_) {
        if (!isName(location.root) && mayOverlap(location, elementsOf(name->variable)) &&
            !assumeApart(name, location))
          return false;
      }
    }
    for (const Expr* name : names_) {
      for (const Expr* other : names_) {
        if (name != other)
          assumptions_.assumeSeparate(memoryOf(name->variable, name), memoryOf(other->variable, other));
      }
    }
    return true;
  }

  Memory memoryOf(const Variable* name, const Expr* descriptor) {
    return {name, addressesOf(build_, descriptor), descriptor->type->storage == Storage::Owned};
  }

  bool assumeApart(const Expr* name, const Location& location) {
    if (location.root == nullptr || location.kind == LocationKind::Pointee) return false;
    const Expr* place = placeOf(build_, location);
    if (numberOf(place) < arrays_.size()) return false;
    const Interval addresses =
        location.kind == LocationKind::Elements
            ? addressesOf(build_, place)
            : addressesOf(build_, build_.addressOf(place), {build_.constant(0), build_.constant(1)});
    return assumptions_.assume(areDisjoint(build_, addressesOf(build_, name), addresses));
  }

  /// Whether a slice of one of the arrays, or a reference into one, may be used after a swap that it is older
  /// than.
  bool keepsAddress(const Block& block) {
    return llvm::any_of(block, [&](Stmt* stmt) {
      if (llvm::is_contained(swaps_, stmt)) {
        stale_.insert_range(derived_);
        return false;
      }
      bool isDerived = false;
      bool isStale = false;
      forEachOperand(*stmt, [&](const Expr*& operand) {
        isDerived |= anyExpr(operand, [&](const Expr* expr) {
          return isName(expr->variable) || derived_.contains(expr->variable);
        });
        isStale |= anyExpr(operand, [&](const Expr* expr) { return stale_.contains(expr->variable); });
      });
      const Variable* defined =
          stmt->kind == StmtKind::Assign ? rootVariable(stmt->operands[0]) : stmt->variable;
      if (isDerived && defined != nullptr && (defined->isReference || holdsAddress(defined->type)) &&
          !stmt->is(Intrinsic::AllocateArray))
        derived_.insert(defined);
      return isStale || llvm::any_of(stmt->blocks, [&](const Block& inner) { return keepsAddress(inner); });
    });
  }

  /// The test that a swap is of all the elements.
  Value isWhole(const Stmt& swap, llvm::function_ref<const Expr*(const Expr*)> evaluate) {
    Value all = build_(build_.boolean(true));
    for (const Expr* array : {swappedBy(swap).first, swappedBy(swap).second}) {
      for (const auto& [dimension, count] : llvm::enumerate(swap.operands))
        all = all & build_(evaluate(count)).equals(build_.arraySize(array, dimension));
    }
    return all;
  }

  void exchangeBuffers(const Expr* first, const Expr* second) {
    const Expr* kept = build_.let(build_.arrayData(first));
    build_.assign(first, withData(first, build_.arrayData(second)));
    build_.assign(second, withData(second, kept));
  }

  const Expr* withData(const Expr* array, const Expr* data) {
    Exprs fields = {data};
    while (fields.size() < array->type->fields.size()) fields.push_back(build_.field(array, fields.size()));
    return build_.let(build_.make(Op::Aggregate, array->type, std::move(fields)));
  }

  /// Only the buffers change, so between two swaps a constant describes each array, and shows its shape to
  /// later passes.
  void describeBetweenSwaps(const Exprs& own) {
    const Block statements = std::exchange(body(), {});
    body() = build_.collect([&] {
      Substitution current;
      for (Stmt* stmt : statements) {
        if (anyStmt({stmt}, [&](const Stmt& inner) { return llvm::is_contained(swaps_, &inner); })) {
          current.clear();
        } else if (current.empty()) {
          for (const auto& [name, array] : llvm::zip(names_, own)) {
            const Expr* described = withData(array, build_.let(build_.arrayData(name)));
            described->variable->name = name->variable->name;
            current[name->variable] = described;
          }
        }
        rewrite(build_.program, {stmt},
                [&](const Expr* expr) { return current.lookup_or(expr->variable, expr); });
        build_.block->push_back(stmt);
      }
    });
  }

  void emit() {
    Exprs own;
    for (const auto& [name, array] : llvm::zip(names_, arrays_)) {
      own.push_back(array->op == Op::Variable && isTimeless(array) ? array
                                                                   : copyOf(safely(array), nameOf(array)));
      build_.declare(name->variable, own.back());
    }
    Value renames = build_(assumptions_.emit(build_));
    for (const Expr* name : llvm::drop_begin(names_))
      renames = build_.let(renames & build_(homeOf(build_, build_.arrayData(name)))
                                         .equals(homeOf(build_, build_.arrayData(names_.front()))));
    writeOutPeriods(renames, own);
    describeBetweenSwaps(own);

    const bool offloads = swaps_.front()->loop->offloads;
    for (Stmt* swap : swaps_) {
      Stmt* moves = build_.program.make(*swap);
      moves->loop->isFallback = true;
      const Block choice = build_.collect([&] {
        build_.branch(
            renames & isWhole(*moves, [](const Expr* count) { return count; }),
            [&] {
              exchangeBuffers(swappedBy(*moves).first, swappedBy(*moves).second);
              countSkippedLaunches(build_, *moves, build_.constant(1));
            },
            [&] { build_.append(Block{moves}); });
      });
      *swap = {.kind = StmtKind::Scope, .span = swap->span, .blocks = {choice}};
    }
    build_.append(Block{&loop_});
    for (size_t index = 0; index + 1 < names_.size(); ++index) restore(index, own[index], offloads);
  }

  const Expr* copyOf(const Expr* value, std::string name) {
    const Expr* copy = build_.local(value->type, value);
    copy->variable->name = std::move(name);
    copy->variable->isConstant = true;
    return copy;
  }

  /// An object may be nil in a loop that never gets as far as using it.
  const Expr* safely(const Expr* place) {
    const Expr* value = place;
    for (const Expr* path = place; path->op != Op::Variable; path = (*path)[0]) {
      if (path->op == Op::ObjectField)
        value = build_.conditional(build_((*path)[0]).equals(build_.zero((*path)[0]->type)),
                                   build_.zero(place->type), value);
    }
    return value;
  }

  /// Gives one array its own buffer back, from whichever of the later ones has it.
  void restore(size_t index, const Expr* own, bool offloads) {
    const Expr* name = names_[index];
    for (const Expr* holder : llvm::drop_begin(names_, index + 1)) {
      if (holder->type != name->type) continue;
      build_.branch((!build_(startOf(build_, name)).equals(build_(startOf(build_, own)))) &
                        build_(startOf(build_, holder)).equals(build_(startOf(build_, own))),
                    [&] {
                      Exprs counts;
                      for (unsigned dimension = 0; dimension < name->type->rank; ++dimension)
                        counts.push_back(build_.let(build_.arraySize(name, dimension)));
                      appendKernel(build_, counts, [&](const Exprs& at) {
                        const Expr* saved = build_.let(build_.element(name, at));
                        build_.assign(build_.element(name, at), build_.element(holder, at));
                        build_.assign(build_.element(holder, at), saved);
                      })->loop->offloads = offloads;
                      exchangeBuffers(name, holder);
                    });
    }
  }

  /// How many iterations it takes for every name to have its own buffer again, if they can be written out;
  /// else 0.
  size_t findPeriod(AffineAnalysis& analysis) {
    const auto repeatsOften = [](const Stmt& stmt) {
      return isLoop(stmt) && (stmt.kind != StmtKind::For || !stmt.operands[0]->isConstant() ||
                              stmt.operands[0]->integer > kShortLoop);
    };
    const auto isLong = [&](const Stmt& stmt) {
      return isLoop(stmt) &&
             anyStmt(stmt.blocks.size() > 1 ? stmt.blocks[kBody] : stmt.blocks[0], repeatsOften);
    };
    const auto isInvariant = [&](const Expr* count) { return analysis.invariant(count) != nullptr; };
    const auto isCertain = [&](Stmt* swap) {
      return llvm::is_contained(body(), swap) && llvm::all_of(swap->operands, isInvariant);
    };
    if (loop_.kind != StmtKind::For || loop_.label != 0 || !swaps_.front()->loop->offloads ||
        anyStmt(body(), isLong) || !llvm::all_of(swaps_, isCertain))
      return 0;
    Exprs roles = names_;
    for (size_t period = 1; period <= kLongestPeriod; ++period) {
      for (const Stmt* swap : swaps_) exchangeRoles(*swap, roles);
      if (roles == names_) return period;
    }
    return 0;
  }

  void exchangeRoles(const Stmt& swap, Exprs& roles) {
    const auto roleOf = [&](const Expr* name) -> const Expr*& {
      return roles[llvm::find_if(names_, [&](const Expr* other) { return equal(name, other); }) -
                   names_.begin()];
    };
    std::swap(roleOf(swappedBy(swap).first), roleOf(swappedBy(swap).second));
  }

  /// Runs all the whole periods ahead of the loop, which keeps the iterations that are left over.
  void writeOutPeriods(Value renames, Exprs roles) {
    AffineAnalysis analysis(build_.program, loop_);
    const auto period = static_cast<int64_t>(findPeriod(analysis));
    if (period == 0) return;
    for (const Stmt* swap : swaps_) {
      const auto [first, second] = swappedBy(*swap);
      renames = renames & isWhole(*swap, [&](const Expr* count) { return analysis.invariant(count); }) &
                build_.areEqual(build_.arrayDomain(first), build_.arrayDomain(second));
    }
    const Value count = build_.let(loop_.operands[0]);
    const Value periods = build_.let(renames.select(count / period, build_.zero(count->type)));
    build_.times(periods, [&](Value number) {
      for (int64_t step = 0; step < period; ++step) {
        Substitution renamed = {{loop_.variable, build_.let((number * period) + step)}};
        for (Stmt* stmt : body()) {
          for (const auto& [name, role] : llvm::zip(names_, roles)) renamed[name->variable] = role;
          llvm::is_contained(swaps_, stmt) ? exchangeRoles(*stmt, roles)
                                           : build_.append(clone(build_.program, {stmt}, renamed));
        }
      }
    });
    simplify(build_.program, build_.block->back()->blocks[0]);
    for (const Stmt* swap : swaps_) countSkippedLaunches(build_, *swap, (periods * period).wide());
    loop_.operands[0] = count - (periods * period);
    const Expr* counter = (periods * period) + build_(loop_.variable);
    rewrite(build_.program, body(),
            [&](const Expr* expr) { return expr->variable == loop_.variable ? counter : expr; });
  }

  Stmt& loop_;
  EffectAnalysis& effects_;
  Emitter build_;
  Assumptions assumptions_;
  std::vector<Stmt*> swaps_;
  /// The places of the swapped arrays' descriptors, and the variables that stand for them in the loop.
  Exprs arrays_;
  Exprs names_;
  llvm::DenseSet<const Variable*> derived_;
  llvm::DenseSet<const Variable*> stale_;
};

/// A callee that names one of the arrays itself must see the renaming too.
void inlineUsersOfArrays(Program& program, Block& body, EffectAnalysis& effects) {
  size_t budget = kMostInlined;
  const bool inlined = inlineHostCalls(program, body, [&](const Stmt& call) {
    const size_t size = countStatements(call.function->body);
    const bool takesPart =
        effects.has(call.function, kParallelLoops) || (call.function->isLibrary && call.function->isInline);
    if (!takesPart || effects.has(call.function, kRecurses) || size > budget) return false;
    budget -= size;
    return true;
  });
  if (inlined) simplify(program, body);
}

}  // namespace

std::pair<const Expr*, const Expr*> swappedBy(const Stmt& stmt) {
  if (stmt.kind != StmtKind::Parallel || stmt.blocks[kBody].size() != 3 || !stmt.blocks[kSetup].empty() ||
      stmt.loop->demand != GpuDemand::None)
    return {};
  const Stmt& save = *stmt.blocks[kBody][0];
  const Stmt& first = *stmt.blocks[kBody][1];
  const Stmt& second = *stmt.blocks[kBody][2];
  const auto isOwn = [&](const Expr* element) {
    return isHeapElement(element) && (*element)[0]->type->storage == Storage::Owned &&
           llvm::equal(
               llvm::drop_begin(element->operands), stmt.loop->indices,
               [](const Expr* position, const Variable* index) { return position->variable == index; });
  };
  const bool swaps =
      save.kind == StmtKind::Declare && !save.variable->isReference && !save.operands.empty() &&
      first.kind == StmtKind::Assign && second.kind == StmtKind::Assign && isOwn(first.operands[0]) &&
      isOwn(second.operands[0]) && equal(save.operands[0], first.operands[0]) &&
      equal(first.operands[1], second.operands[0]) && second.operands[1]->variable == save.variable;
  return swaps ? std::pair((*first.operands[0])[0], (*second.operands[0])[0])
               : std::pair<const Expr*, const Expr*>();
}

size_t renameSwaps(Program& program) {
  EffectAnalysis effects;
  size_t count = 0;
  for (Function* function : std::vector(program.functions)) {
    const auto isSwapping = [](const Stmt& stmt) {
      return isSerialLoop(stmt) && swapsDirectly(stmt.blocks[0]);
    };
    if (!anyStmt(function->body, isSwapping)) continue;
    const Usages usages = findUsages(function->body);
    forEachHostBlock(function->body, [&](Block& block) {
      for (Stmt* stmt : std::exchange(block, {})) {
        Block replacement;
        if (isSwapping(*stmt)) {
          Substitution renamed;
          Stmt& copy = *clone(program, {stmt}, renamed).front();
          inlineUsersOfArrays(program, copy.blocks[0], effects);
          replacement = Renamer(program, copy, effects).run(usages);
        }
        count += replacement.empty() ? 0 : 1;
        llvm::append_range(block, replacement.empty() ? Block{stmt} : replacement);
      }
    });
  }
  return count;
}

}  // namespace toyc::lower
