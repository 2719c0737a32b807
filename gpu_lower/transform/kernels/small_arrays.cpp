#include "gpu_lower/transform/kernels/small_arrays.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int64_t kLongest = 16;
constexpr size_t kUnrolledSize = 1000;

class ArrayUnroller {
 public:
  explicit ArrayUnroller(Draft& draft)
      : body_(draft.body()), build_(draft.program(), draft.parallel.span), usages_(findUsages(body_)) {}

  size_t run() {
    size_t count = 0;
    forEachBlock(body_, [&](Block& block) {
      for (Stmt* stmt : block) count += stmt->kind == StmtKind::Loop && unroll(*stmt) ? 1 : 0;
    });
    if (count != 0)
      forEachBlock(body_, [&](Block& block) { block = build_.collect([&] { chooseIn(block); }); });
    return count;
  }

 private:
  /// Whether `expr` is an element of a short local array of numbers, at a position that is not a constant.
  bool picks(const Expr* expr) const {
    if (expr->op != Op::Element || expr->operands.size() != 2 || !expr->type->isNumber() ||
        (*expr)[1]->isConstant())
      return false;
    const Variable* array = (*expr)[0]->variable;
    const Usage usage = usages_.lookup(array);
    return usage.declaration != nullptr && !usage.isShared && !usage.isBound && !array->isReference &&
           array->type->isFixedArray() && array->type->fixedSize() > 0 &&
           array->type->fixedSize() <= kLongest;
  }

  /// The statement that adds 1 or -1 to a variable, where that is the step's last.
  static const Stmt* findStep(const Block& step) {
    const Stmt* last = step.empty() ? nullptr : step.back();
    if (last == nullptr || last->kind != StmtKind::Assign || last->operands[0]->variable == nullptr)
      return nullptr;
    const Expr* value = last->operands[1];
    const bool steps = value->op == Op::Add && equal((*value)[0], last->operands[0]) &&
                       ((*value)[1]->isConstant(1) || (*value)[1]->isConstant(-1));
    return steps ? last : nullptr;
  }

  /// The loop stays behind its copies, for any value that they do not cover.
  bool unroll(Stmt& loop) {
    const Block step = loop.blocks[0];
    const Stmt* advance = findStep(step);
    if (advance == nullptr || anyStmt(step, isLoop)) return false;
    std::vector<const Variable*> arrays;
    int64_t length = 0;
    forEachExpr(step, [&](const Expr* expr) {
      if (!picks(expr)) return;
      arrays.push_back((*expr)[0]->variable);
      length = std::max(length, arrays.back()->type->fixedSize());
    });
    if (length == 0 || static_cast<size_t>(length) * estimateSize(step) > kUnrolledSize) return false;
    inRegisters_.insert_range(arrays);
    const Value counter = build_(advance->operands[0]);
    const bool descends = (*advance->operands[1])[1]->isConstant(-1);
    Block copies = build_.collect([&] {
      // Chapel's arrays count from 0 or from 1.
      for (int64_t turn = 0; turn <= length; ++turn) {
        const int64_t value = descends ? length - turn : turn;
        build_.branch(counter.equals(value), [&] {
          build_.assign(counter, build_.constant(value, counter->type));
          Substitution renamed;
          build_.append(clone(build_.program, step, renamed));
        });
      }
      build_.labelled(StmtKind::Loop, [&](uint32_t) { build_.append(step); });
    });
    loop = {.kind = StmtKind::Scope, .span = loop.span, .blocks = {std::move(copies)}, .label = loop.label};
    return true;
  }

  bool isChosen(const Expr* expr) const { return picks(expr) && inRegisters_.contains((*expr)[0]->variable); }

  const Expr* choose(const Expr* expr) {
    if (!isChosen(expr)) return expr;
    const Expr* value = elementOf(expr, 0);
    for (int64_t position = 1; position < (*expr)[0]->type->fixedSize(); ++position)
      value = isAt(expr, position).select(elementOf(expr, position), value);
    return value;
  }

  const Expr* elementOf(const Expr* pick, int64_t position) {
    return build_.element((*pick)[0], {build_.constant(position)});
  }
  Value isAt(const Expr* pick, int64_t position) { return build_((*pick)[1]).narrow().equals(position); }

  void chooseIn(const Block& block) {
    const auto chosen = [&](const Expr* operand) {
      return rewrite(build_.program, operand, [&](const Expr* expr) { return choose(expr); });
    };
    for (Stmt* stmt : block) {
      if (stmt->kind != StmtKind::Assign || !isChosen(stmt->operands[0])) {
        forEachOperand(*stmt, [&](const Expr*& operand) { operand = chosen(operand); });
        build_.block->push_back(stmt);
        continue;
      }
      const Expr* array = (*stmt->operands[0])[0];
      const Expr* place = build_.element(array, {build_.let(chosen((*stmt->operands[0])[1]))});
      const Value value = build_.let(chosen(stmt->operands[1]));
      for (int64_t position = 0; position < array->type->fixedSize(); ++position)
        build_.assign(elementOf(place, position),
                      isAt(place, position).select(value, elementOf(place, position)));
    }
  }

  Block& body_;
  Emitter build_;
  const Usages usages_;
  llvm::DenseSet<const Variable*> inRegisters_;
};

}  // namespace

size_t unrollOverArrays(Draft& draft) { return ArrayUnroller(draft).run(); }

}  // namespace toyc::lower
