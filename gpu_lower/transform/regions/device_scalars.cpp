#include "gpu_lower/transform/regions/device_scalars.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "gpu_lower/model/usage.h"
#include "gpu_lower/transform/regions/spare_buffers.h"

namespace toyc::lower {
namespace {

using namespace ir;
using Scalars = llvm::SetVector<Variable*>;

bool mentions(const Expr* expr, const Scalars& scalars) {
  bool found = false;
  forEachExpr(expr, [&](const Expr* node) { found |= scalars.contains(node->variable); });
  return found;
}

/// The variable that a host statement sets, if that is all that it does and a kernel could do it too.
Variable* computedScalar(const Stmt& stmt) {
  if (stmt.kind == StmtKind::Call && stmt.function->isExtern && stmt.function->gpuSymbol.empty())
    return nullptr;
  if (stmt.kind == StmtKind::Assign) return stmt.operands[0]->variable;
  return stmt.kind == StmtKind::Declare || stmt.kind == StmtKind::Call ? stmt.variable : nullptr;
}

/// Finds the scalars that the host can do without.
class Selector {
 public:
  explicit Selector(Region& region) : region_(region), changes_(region.body()) {}

  Scalars select() {
    Scalars chosen;
    if (llvm::any_of(region_.steps(), [](const Nest& step) { return step.isOpaque; })) return chosen;
    for (const Nest& step : region_.steps()) {
      if (!step.isLoop()) continue;
      for (const Reduction& reduction : step.stmt->loop->reductions) {
        if (reduction.target->op != Op::Variable) continue;
        const Premises earlier = region_.assumptions;
        Scalars scalars = chosen;
        scalars.insert(reduction.target->variable);
        if (addDependents(scalars) && assumeMovable(scalars)) {
          chosen = std::move(scalars);
        } else {
          region_.assumptions = earlier;
        }
      }
    }
    return chosen;
  }

 private:
  /// Returns false if the host needs one of them for anything but computing another.
  bool addDependents(Scalars& scalars) {
    for (size_t known = 0; known != scalars.size();) {
      known = scalars.size();
      for (const Nest& step : region_.steps()) {
        const auto isChosen = [&](const Expr* expr) { return mentions(expr, scalars); };
        if (step.isLoop() || llvm::none_of(step.variables, isChosen)) continue;
        Variable* result = computedScalar(*step.stmt);
        if (result == nullptr) return false;
        scalars.insert(result);
      }
    }
    return llvm::all_of(scalars, [&](const Variable* scalar) {
      const bool isPlain = scalar->type->isNumber() || scalar->type->is(TypeKind::Bool);
      return isPlain && !scalar->isReference && (region_.repeats() || changes_.declares(scalar));
    });
  }

  bool assumeMovable(const Scalars& scalars) {
    return llvm::all_of(region_.steps(), [&](const Nest& step) {
      const auto mayBeAlias = [&](const Expr* place) {
        return rootVariable(place)->isReference && !changes_.preserves(place);
      };
      if (llvm::any_of(step.variables, mayBeAlias)) return false;
      if (!step.isLoop()) return true;
      const auto isChosen = [&](const Expr* expr) { return expr != nullptr && mentions(expr, scalars); };
      const ParallelLoop& loop = *step.stmt->loop;
      if (llvm::any_of(step.stmt->operands, isChosen) || isChosen(loop.blockSize) ||
          isChosen(loop.iterationsPerThread))
        return false;
      return llvm::all_of(loop.reductions, [&](const Reduction& reduction) {
        if (isChosen(reduction.identity)) return false;
        // A loop whose length varies may be empty once, and the host then stores the identity.
        return !isChosen(reduction.target) || (reduction.target->op == Op::Variable &&
                                               (step.counts.empty() || region_.assumeLaunches(step)));
      });
    });
  }

  Region& region_;
  Changes changes_;
};

/// An array of cells for each type. A slot is two cells: iterations of a For write them in turn, so that the
/// value from the iteration before stays readable.
class Cells {
 public:
  struct Slot {
    const Expr* array = nullptr;
    int64_t first = 0;
  };

  explicit Cells(const Builder& build) : build_(build) {}

  Slot makeSlot(const Type* type) {
    auto& [array, size] = arrays_[type];
    if (array == nullptr) {
      array = build_.program.makeVariable(
          {}, build_.types.array(type, build_.types.domain(1, build_.types.integer()), Storage::Owned));
      array->isConstant = true;
    }
    size += 2;
    return {build_.use(array), size - 2};
  }

  const Expr* cell(const Slot& slot, const Expr* bank) {
    return build_.element(slot.array, {build_.add(bank, build_.constant(slot.first))});
  }

  void allocate(Builder& build) {
    for (const auto& [type, cells] : arrays_) {
      const Type* descriptor = cells.first->type;
      const Expr* size = build.constant(cells.second);
      const Expr* data = build.intrinsic(Intrinsic::AllocateArray, {size, build.site()},
                                         descriptor->fields[kArrayData].type);
      build.declare(cells.first, build.make(Op::Aggregate, descriptor,
                                            {data, build.zero(descriptor->domain), build.tuple({size}),
                                             build.tuple({build.constant(1)})}));
    }
  }

  void release(Builder& build) {
    for (const auto& [type, cells] : arrays_)
      build.intrinsic(Intrinsic::FreeArray, {build.arrayData(build.use(cells.first))});
  }

 private:
  Builder build_;
  llvm::MapVector<const Type*, std::pair<Variable*, int64_t>> arrays_;
};

/// Moves the host's arithmetic on the chosen scalars into a list of constants, which the loops repeat.
class Mover {
 public:
  Mover(Region& region, Scalars scalars)
      : region_(region),
        scalars_(std::move(scalars)),
        cells_(region.build),
        host_(region.build),
        device_(region.build) {
    device_.block = &arithmetic_;
  }

  size_t run() {
    const Changes changes(region_.body());
    Block body = host_.collect([&] {
      bank_ =
          region_.repeats() ? host_.snapshot(bankOf(host_.use(region_.frame().variable))) : host_.constant(0);
      for (Variable* scalar : scalars_) {
        if (changes.declares(scalar)) continue;
        values_[scalar] = device_.snapshot(device_.use(scalar));
        carried_.push_back({scalar, arithmetic_.back(), {}});
      }
      for (Stmt* stmt : region_.body()) visit(*stmt);
      carryAround();
    });
    for (const auto& [loop, values] : readers_) repeatArithmetic(*loop, values);
    region_.body() = std::move(body);
    enterAndLeave();
    return results_.size();
  }

 private:
  /// A scalar from outside the For, with the constant that holds it when an iteration begins.
  struct Carried {
    Variable* scalar = nullptr;
    Stmt* entry = nullptr;
    Cells::Slot slot;
  };

  const Expr* bankOf(const Expr* iteration) {
    return host_.convert(isOdd(host_, iteration), host_.types.integer());
  }

  void visit(Stmt& stmt) {
    host_.span = device_.span = stmt.span;
    if (stmt.kind == StmtKind::Parallel) return visitLoop(stmt);
    Variable* scalar = computedScalar(stmt);
    if (!scalars_.contains(scalar)) return host_.block->push_back(&stmt);
    if (stmt.kind == StmtKind::Call) {
      Exprs arguments;
      for (const Expr* argument : stmt.operands) arguments.push_back(onDevice(argument));
      values_[scalar] = device_.call(stmt.function, std::move(arguments));
    } else {
      const Expr* value = stmt.operands.empty() ? device_.zero(scalar->type) : onDevice(stmt.operands.back());
      values_[scalar] = device_.snapshot(value);
    }
  }

  /// The host may change its own variables before a kernel does this arithmetic.
  const Expr* onDevice(const Expr* expr) {
    if (!mentions(expr, scalars_) && isSpeculable(expr)) return host_.snapshot(expr);
    if (expr->op == Op::Variable) return values_.lookup(expr->variable);
    Expr copy = *expr;
    for (const Expr*& operand : copy.operands) operand = onDevice(operand);
    return device_.fold(std::move(copy));
  }

  void visitLoop(Stmt& stmt) {
    readers_.emplace_back(&stmt, values_);
    for (Reduction& reduction : stmt.loop->reductions) {
      Variable* scalar = reduction.target->variable;
      if (!scalars_.contains(scalar)) continue;
      const Cells::Slot slot = cells_.makeSlot(scalar->type);
      reduction.target = cells_.cell(slot, bank_);
      // The launch takes this over, and so the host never touches the cell.
      host_.assign(reduction.target, reduction.identity);
      const Expr* result = device_.snapshot(reduction.target);
      results_[result->variable] = slot;
      const Expr* earlier = values_.lookup(scalar);
      const bool startsAfresh = earlier->isConstant() && equal(earlier, reduction.identity);
      values_[scalar] = startsAfresh ? result : device_.call(reduction.combine, {earlier, result});
      region_.remarks.emplace_back(stmt.span, "its result stays on the device");
    }
    host_.block->push_back(&stmt);
  }

  /// A scalar that ends as a reduction's result has that cell already; one small kernel stores the others.
  void carryAround() {
    std::vector<const Carried*> computed;
    llvm::SmallPtrSet<const Variable*, 4> claimed;
    for (Carried& carried : carried_) {
      const Variable* last = values_.lookup(carried.scalar)->variable;
      const bool hasCell = results_.contains(last) && claimed.insert(last).second;
      carried.slot = hasCell ? results_.lookup(last) : cells_.makeSlot(carried.scalar->type);
      carried.entry->operands[0] = cells_.cell(carried.slot, host_.subtract(host_.constant(1), bank_));
      if (!hasCell) computed.push_back(&carried);
    }
    if (computed.empty()) return;
    Stmt* stores = appendKernel(host_, {host_.constant(1)}, [&](const Exprs&) {
      for (const Carried* carried : computed)
        host_.assign(cells_.cell(carried->slot, bank_), host_.use(carried->scalar));
    });
    readers_.emplace_back(stores, values_);
  }

  void repeatArithmetic(Stmt& loop, const Substitution& values) {
    Substitution copies;
    Block setup = clone(host_.program, arithmetic_, copies);
    for (Block& block : loop.blocks) {
      rewrite(host_.program, block, [&](const Expr* expr) {
        const Expr* value = expr->op == Op::Variable ? values.lookup(expr->variable) : nullptr;
        return value != nullptr ? substitute(host_.program, value, copies) : expr;
      });
    }
    // Combining functions are not marked pure, so simplification would keep their unused calls.
    llvm::SmallPtrSet<const Variable*, 8> needed;
    const auto need = [&](const Block& block) {
      forEachExpr(block, [&](const Expr* expr) { needed.insert(expr->variable); });
    };
    for (const Block& block : loop.blocks) need(block);
    for (Stmt* stmt : llvm::reverse(setup)) {
      if (!needed.contains(stmt->variable)) continue;
      need({stmt});
      loop.blocks[kSetup].insert(loop.blocks[kSetup].begin(), stmt);
    }
  }

  void enterAndLeave() {
    host_.block = &region_.before;
    cells_.allocate(host_);
    if (!carried_.empty()) {
      Exprs initial;
      for (const Carried& carried : carried_) initial.push_back(host_.snapshot(host_.use(carried.scalar)));
      appendKernel(host_, {host_.constant(1)}, [&](const Exprs&) {
        for (const auto& [carried, value] : llvm::zip(carried_, initial))
          host_.assign(cells_.cell(carried.slot, host_.constant(1)), value);
      });
    }
    host_.block = &region_.after;
    for (const Carried& carried : carried_) {
      const Expr* last = host_.add(region_.frame().operands[0], host_.constant(-1));
      host_.assign(host_.use(carried.scalar), cells_.cell(carried.slot, bankOf(last)));
    }
    cells_.release(host_);
  }

  Region& region_;
  const Scalars scalars_;
  Cells cells_;
  Builder host_;
  Builder device_;
  Block arithmetic_;
  const Expr* bank_ = nullptr;
  /// The present value of each chosen scalar: a literal, or a constant of the host or of `arithmetic_`.
  Substitution values_;
  llvm::DenseMap<const Variable*, Cells::Slot> results_;
  std::vector<Carried> carried_;
  std::vector<std::pair<Stmt*, Substitution>> readers_;
};

}  // namespace

size_t keepScalarsOnDevice(Region& region) {
  Scalars scalars = Selector(region).select();
  return scalars.empty() ? 0 : Mover(region, std::move(scalars)).run();
}

}  // namespace toyc::lower
