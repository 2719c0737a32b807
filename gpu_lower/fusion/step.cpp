#include "gpu_lower/fusion/step.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/scalar/usage.h"

namespace toyc::lower {
namespace {

using namespace ir;

bool storesAlways(const Block& block, const Variable* array) {
  return llvm::any_of(block, [&](const Stmt* stmt) {
    if (stmt->kind == StmtKind::If)
      return llvm::all_of(stmt->blocks, [&](const Block& inner) { return storesAlways(inner, array); });
    return stmt->kind == StmtKind::Assign && isHeapElement(stmt->operands[0]) &&
           (*stmt->operands[0])[0]->variable == array;
  });
}

class Describer {
 public:
  Describer(Step& step, AffineAnalysis& analysis) : step_(step), analysis_(analysis) {}

  void describe() {
    Stmt& stmt = *step_.stmt;
    step_.changes.add(stmt);
    if (!step_.isLoop()) return visit(stmt);
    forEachUse(stmt, [&](const Expr*& operand, Role role) {
      visit(operand, Role::Value);
      step_.isOpaque |= role != Role::Value && rootVariable(operand) == nullptr;
    });
    for (const Block& block : stmt.blocks) visit(block);
    step_.isOpaque |= stmt.label != 0 || stmt.loop->scan.has_value();
    for (const Expr* count : stmt.operands) {
      const std::optional<Affine> form = analysis_.analyze(analysis_.unclamped(count));
      if (!form || !form->isInvariant() || analysis_.invariant(count) == nullptr) return step_.counts.clear();
      step_.counts.push_back(form->offset);
    }
  }

 private:
  /// What only prepares a failure's message has no effect on a program that goes on.
  void visit(const Block& block) {
    const bool halts = !block.empty() && block.back()->is(Intrinsic::EndFailure) && !mayJump(block);
    const bool wasOpaque = step_.isOpaque;
    for (Stmt* stmt : block) visit(*stmt);
    if (halts && step_.isLoop()) step_.isOpaque = wasOpaque || !onlyReports(block);
  }

  static bool mayJump(const Block& block) {
    bool jumps = false;
    forEachStmt(block, [&](const Stmt& stmt) { jumps |= stmt.kind == StmtKind::Break; });
    return jumps;
  }

  static bool onlyReports(const Block& block) {
    const auto begin = llvm::find_if(block, [](const Stmt* stmt) { return stmt->kind != StmtKind::Declare; });
    return (*begin)->is(Intrinsic::BeginFailure) &&
           llvm::none_of(block, [](const Stmt* stmt) { return stmt->kind == StmtKind::Call; });
  }

  void visit(Stmt& stmt) {
    switch (stmt.kind) {
      case StmtKind::Check:
        step_.mayFail = true;
        step_.isOpaque |= !step_.isLoop();
        break;
      case StmtKind::Call:
        step_.isOpaque |= !stmt.function->isPure;
        break;
      case StmtKind::Intrinsic:
        step_.mayFail |= stmt.is(Intrinsic::AllocateArray) || stmt.is(Intrinsic::EndFailure);
        step_.isOpaque |= step_.isLoop() ? !isAtomic(stmt)
                                         : &stmt != step_.stmt || !(stmt.is(Intrinsic::AllocateArray) ||
                                                                    stmt.is(Intrinsic::FreeArray));
        break;
      case StmtKind::For:
      case StmtKind::Loop:
      case StmtKind::Parallel:
        step_.hasInnerLoops = true;
        step_.isOpaque |= !step_.isLoop();
        break;
      case StmtKind::Break:
        step_.isOpaque |= !step_.isLoop();
        break;
      case StmtKind::Return:
      case StmtKind::On:
      case StmtKind::Spawn:
        step_.isOpaque = true;
        break;
      case StmtKind::Declare:
        step_.isOpaque |= stmt.variable->isReference;
        break;
      case StmtKind::Assign:
      case StmtKind::If:
      case StmtKind::Scope:
        break;
    }
    forEachUse(stmt, [&](const Expr*& operand, Role role) { visit(operand, role); });
    for (const Block& block : stmt.blocks) visit(block);
  }

  void visit(const Expr* expr, Role role) {
    const bool writes = role == Role::Assigned || role == Role::Shared;
    const Expr* whole = expr;
    for (; isPart(whole); whole = (*whole)[0]) visitValues(whole, 1);
    if (whole->op == Op::Variable) {
      if (step_.changes.declares(whole->variable)) return;
      step_.variables.push_back(isSpeculable(expr) ? expr : whole);
      step_.isOpaque |= writes && (step_.isLoop() || whole->variable->isReference);
      return;
    }
    visitValues(whole, 0);
    if (isHeapElement(whole) && step_.isLoop()) {
      addAccess(whole, role != Role::Assigned || whole != expr, writes);
    } else if (whole->op == Op::ObjectField) {
      step_.isOpaque |= writes;
    } else {
      step_.isOpaque |= whole->isPlace() || whole->op == Op::AddressOf;
    }
  }

  void visitValues(const Expr* expr, size_t first) {
    for (const Expr* operand : llvm::drop_begin(expr->operands, first)) visit(operand, Role::Value);
  }

  void addAccess(const Expr* element, bool reads, bool writes) {
    Variable* array = (*element)[0]->variable;
    if (array == nullptr || !isTimeless((*element)[0]) || step_.changes.declares(array)) {
      step_.hiddenReads.push_back(element->type);
      step_.isOpaque |= writes;
      return;
    }
    Access& access = step_.accesses.emplace_back(Access{array, element, reads, writes, {}});
    for (const Expr* position : llvm::drop_begin(element->operands)) {
      std::optional<Subscript> subscript = subscriptOf(position);
      if (!subscript) return access.subscripts.clear();
      access.subscripts.push_back(std::move(*subscript));
    }
  }

  std::optional<Subscript> subscriptOf(const Expr* position) {
    const std::optional<Affine> form = analysis_.analyze(position);
    if (!form || form->terms.size() > 1 || !form->narrowings.empty()) return std::nullopt;
    if (form->isInvariant()) return Subscript{.offset = form->offset};
    const std::vector<Variable*>& indices = step_.stmt->loop->indices;
    const auto index = llvm::find(indices, form->terms[0].counter);
    const std::optional<int64_t> stride = form->terms[0].coefficient.constant();
    if (index == indices.end() || !stride) return std::nullopt;
    return Subscript{static_cast<int>(index - indices.begin()), *stride, form->offset};
  }

  Step& step_;
  AffineAnalysis& analysis_;
};

}  // namespace

bool isHeapElement(const Expr* expr) { return expr->op == Op::Element && (*expr)[0]->type->isHeapArray(); }

bool Step::reads(const Variable* array) const {
  return llvm::any_of(accesses, [&](const Access& access) { return access.array == array && access.reads; });
}

bool Step::writes(const Variable* array) const {
  return llvm::any_of(accesses, [&](const Access& access) { return access.array == array && access.writes; });
}

Variable* Step::soleOutput() const {
  Variable* output = nullptr;
  for (const Access& access : accesses) {
    if (access.writes && output != nullptr && output != access.array) return nullptr;
    if (access.writes) output = access.array;
  }
  return isLoop() && stmt->loop->reductions.empty() ? output : nullptr;
}

bool Step::alwaysStores(const Variable* array) const { return storesAlways(stmt->blocks[kBody], array); }

bool Step::isOneToOne(const Access& access) const {
  for (size_t axis = 0; axis < stmt->loop->indices.size(); ++axis) {
    const auto follows = [&](const Subscript& subscript) { return subscript.axis == static_cast<int>(axis); };
    if (llvm::none_of(access.subscripts, follows)) return false;
  }
  return true;
}

Step describeStep(Stmt& stmt, AffineAnalysis& analysis) {
  Step step;
  step.stmt = &stmt;
  Describer(step, analysis).describe();
  return step;
}

}  // namespace toyc::lower
