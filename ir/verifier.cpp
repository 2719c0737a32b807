#include "ir/verifier.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Twine.h>

#include "ir/printer.h"
#include "ir/typing.h"
#include "ir/walk.h"

namespace toyc::ir {
namespace {

constexpr int kMostFaults = 8;

size_t blockCount(StmtKind kind) {
  switch (kind) {
    case StmtKind::Parallel:
      return kAfterScan + 1;
    case StmtKind::If:
      return 2;
    case StmtKind::For:
    case StmtKind::Loop:
    case StmtKind::Scope:
    case StmtKind::On:
    case StmtKind::Spawn:
      return 1;
    default:
      return 0;
  }
}

class Verifier {
 public:
  Verifier(const Program& program, Stage stage)
      : program_(program), stage_(stage), functions_(program.functions.begin(), program.functions.end()) {}

  std::string run() {
    for (const Variable* global : program_.globals) {
      require(global->isGlobal, nameOf(global) + " is listed as a global but not marked as one");
      visible_.insert(global);
    }
    require(functions_.contains(program_.entry), "the entry is not among the program's functions");
    for (const Function* function : program_.functions) verifyFunction(*function);
    return faults_;
  }

 private:
  void fail(const std::string& fault) {
    if (++faultCount_ > kMostFaults) return;
    faults_ += (function_ != nullptr ? "in " + nameOf(function_) + ": " : "") + fault + "\n";
    if (stmt_ != nullptr) faults_ += "    " + headingOf(*stmt_) + "\n";
  }

  bool require(bool holds, const llvm::Twine& fault) {
    if (!holds) fail(fault.str());
    return holds;
  }

  void requireType(const Expr* value, const Type* type, const char* role) {
    if (fits(value->type, type)) return;
    fail(std::string(role) + " " + toString(value) + " has type " + value->type->name + ", not " +
         type->name +
         (value->type->name == type->name ? " (native against portable, or another storage)" : ""));
  }

  void requirePlace(const Expr* place) {
    if (!place->isPlace()) fail(toString(place) + " is not a place");
  }

  /// A constant global is assigned once, by the code that initializes its module.
  void requireAssignable(const Expr* place) {
    requirePlace(place);
    const Variable* root = rootVariable(place);
    if (root != nullptr && root->isConstant && !root->isGlobal)
      fail("the constant " + nameOf(root) + " may change");
  }

  bool requireOperands(const Stmt& stmt, size_t count) {
    return require(stmt.operands.size() == count, "expected " + llvm::Twine(count) + " operands");
  }

  void requireListed(const Function* function) {
    if (!functions_.contains(function)) fail(nameOf(function) + " is not among the program's functions");
  }

  void declare(const Variable* variable) {
    if (!declared_.insert(variable).second || variable->isGlobal)
      fail(nameOf(variable) + " is declared twice");
    if (variable->type->is(TypeKind::Void)) fail(nameOf(variable) + " has type void");
    visible_.insert(variable);
    scope_.push_back(variable);
  }

  void closeScope(size_t size) {
    for (; scope_.size() > size; scope_.pop_back()) visible_.erase(scope_.back());
  }

  void verifyFunction(const Function& function) {
    function_ = &function;
    stmt_ = nullptr;
    if (function.isExtern) return;
    for (const Variable* parameter : function.parameters) declare(parameter);
    if (function.isKernel) {
      require(function.parameters.size() == 1 && function.parameters[0]->isReference &&
                  function.result->is(TypeKind::Void),
              "a kernel takes one reference and returns nothing");
    }
    verifyBlock(function.body);
    closeScope(0);
  }

  void verifyExpr(const Expr* expr) {
    if (!require(expr != nullptr && expr->type != nullptr, "an expression or its type is null")) return;
    const int before = faultCount_;
    for (const Expr* operand : expr->operands) verifyExpr(operand);
    if (faultCount_ != before) return;
    if (expr->op == Op::Variable && !visible_.contains(expr->variable))
      fail(nameOf(expr->variable) + " is not in scope");
    if (expr->function != nullptr) requireListed(expr->function);
    if (const std::string fault = typingFault(*expr); !fault.empty()) fail(toString(expr) + ": " + fault);
  }

  void verifyStatements(const Block& block) {
    for (Stmt* stmt : block) verifyStmt(*stmt);
  }

  void verifyBlock(const Block& block) {
    const size_t outer = scope_.size();
    verifyStatements(block);
    closeScope(outer);
  }

  void verifyStmt(Stmt& stmt) {
    stmt_ = &stmt;
    if (!require(statements_.insert(&stmt).second, "the statement stands in two places")) return;
    if (!require(stmt.blocks.size() == blockCount(stmt.kind),
                 "expected " + llvm::Twine(blockCount(stmt.kind)) + " blocks"))
      return;
    const int before = faultCount_;
    forEachOperand(stmt, [&](const Expr*& operand) { verifyExpr(operand); });
    if (faultCount_ == before) verifyOperands(stmt);
    if (stage_ == Stage::Lowered)
      require(stmt.kind != StmtKind::Parallel && stmt.kind != StmtKind::Spawn && !stmt.dispatches,
              "not lowered");
    if (!stmt.blocks.empty()) return verifyInside(stmt);
    if (stmt.variable != nullptr) declare(stmt.variable);
  }

  void verifyInside(const Stmt& stmt) {
    const size_t outer = scope_.size();
    std::vector<uint32_t> creatorsLabels;
    if (stmt.kind == StmtKind::Spawn) creatorsLabels.swap(open_);
    if (stmt.label != 0) require(labels_.insert(stmt.label).second, "the label is used twice");
    open_.push_back(stmt.label);
    if (stmt.variable != nullptr) declare(stmt.variable);
    if (stmt.kind == StmtKind::Parallel) {
      verifyParallelBlocks(stmt);
    } else {
      for (const Block& block : stmt.blocks) verifyBlock(block);
    }
    open_.pop_back();
    if (stmt.kind == StmtKind::Spawn) creatorsLabels.swap(open_);
    closeScope(outer);
  }

  void verifyParallelBlocks(const Stmt& stmt) {
    const ParallelLoop& loop = *stmt.loop;
    for (const Reduction& reduction : loop.reductions) declare(reduction.variable);
    verifyStatements(stmt.blocks[kSetup]);
    const size_t task = scope_.size();
    for (const Variable* index : loop.indices) declare(index);
    if (loop.scan) declare(loop.scan->variable);
    verifyBlock(stmt.blocks[kBody]);
    verifyBlock(stmt.blocks[kAfterScan]);
    closeScope(task);
    verifyBlock(stmt.blocks[kTeardown]);
  }

  void verifyOperands(const Stmt& stmt) {
    const Types& types = program_.types;
    switch (stmt.kind) {
      case StmtKind::Declare:
        return verifyDeclaration(stmt);
      case StmtKind::Assign:
        if (!requireOperands(stmt, 2)) return;
        requireAssignable(stmt.operands[0]);
        return requireType(stmt.operands[1], stmt.operands[0]->type, "the value");
      case StmtKind::Call:
        return verifyCall(stmt);
      case StmtKind::Intrinsic:
        if (const std::string fault = intrinsicFault(stmt); !fault.empty()) fail(fault);
        return;
      case StmtKind::Check:
        if (!require(stmt.operands.size() >= 2, "expected a condition and a site")) return;
        requireType(stmt.operands[0], types.boolean(), "the condition");
        requireType(stmt.operands[1], types.integer(32), "the site");
        for (const Expr* value : llvm::drop_begin(stmt.operands, 2))
          requireType(value, types.integer(), "the value");
        return;
      case StmtKind::If:
        if (requireOperands(stmt, 1)) requireType(stmt.operands[0], types.boolean(), "the condition");
        return;
      case StmtKind::For:
        if (requireOperands(stmt, 1) &&
            require(stmt.variable != nullptr && stmt.variable->type->is(TypeKind::Int), "expected a counter"))
          requireType(stmt.operands[0], stmt.variable->type, "the count");
        return;
      case StmtKind::Break:
        require(stmt.label != 0 && llvm::is_contained(open_, stmt.label),
                "no enclosing statement has the label");
        return;
      case StmtKind::Return:
        if (requireOperands(stmt, function_->result->is(TypeKind::Void) ? 0 : 1) && !stmt.operands.empty())
          requireType(stmt.operands[0], function_->result, "the result");
        return;
      case StmtKind::Parallel:
        return verifyLoop(stmt);
      case StmtKind::Spawn:
        if (!require(!stmt.operands.empty(), "expected a task group")) return;
        for (const Expr* copied : llvm::drop_begin(stmt.operands))
          require(copied->op == Op::Variable, "a task copies only whole variables");
        return;
      case StmtKind::Loop:
      case StmtKind::Scope:
      case StmtKind::On:
        return;
    }
  }

  void verifyDeclaration(const Stmt& stmt) {
    const Variable* variable = stmt.variable;
    if (stmt.operands.empty()) {
      require(!variable->isReference, "a reference needs a place");
    } else if (requireOperands(stmt, 1)) {
      requireType(stmt.operands[0], variable->type, "the value");
      if (variable->isReference) requirePlace(stmt.operands[0]);
    }
  }

  void verifyCall(const Stmt& stmt) {
    const Function& callee = *stmt.function;
    requireListed(&callee);
    require(!callee.isKernel, "a kernel is launched, not called");
    if (!requireOperands(stmt, callee.parameters.size())) return;
    for (const auto [parameter, argument] : llvm::zip(callee.parameters, stmt.operands)) {
      // The runtime's functions are declared once, and take pointers of every type.
      if (callee.isExtern && parameter->type->is(TypeKind::Pointer) && argument->type->is(TypeKind::Pointer))
        continue;
      requireType(argument, parameter->type, "the argument");
      if (parameter->isReference) requirePlace(argument);
    }
    if (stmt.variable != nullptr && !fits(callee.result, stmt.variable->type))
      fail("the result has type " + callee.result->name);
  }

  void verifyLoop(const Stmt& stmt) {
    const ParallelLoop& loop = *stmt.loop;
    require(!loop.indices.empty(), "expected an index");
    requireOperands(stmt, loop.indices.size());
    for (const Expr* count : stmt.operands) requireType(count, program_.types.integer(), "the count");
    for (const Reduction& reduction : loop.reductions) {
      verifyReduction(reduction);
      if (!require(reduction.target != nullptr, "a reduction needs a target")) continue;
      requireAssignable(reduction.target);
      requireType(reduction.target, reduction.variable->type, "the target");
    }
    if (loop.scan) verifyReduction(*loop.scan);
    require(loop.origin != LoopOrigin::Copy || (loop.copyTarget != nullptr && loop.copySource != nullptr),
            "a copy needs a source and a target");
  }

  void verifyReduction(const Reduction& reduction) {
    const Type* type = reduction.variable->type;
    requireType(reduction.identity, type, "the identity");
    const Function& combine = *reduction.combine;
    requireListed(&combine);
    const auto takesValue = [&](const Variable* parameter) { return fits(type, parameter->type); };
    if (combine.parameters.size() != 2 || !llvm::all_of(combine.parameters, takesValue) ||
        !fits(combine.result, type))
      fail(nameOf(&combine) + " does not combine two values of type " + type->name);
  }

  const Program& program_;
  Stage stage_;
  llvm::DenseSet<const Function*> functions_;
  llvm::DenseSet<const Variable*> declared_;
  llvm::DenseSet<const Variable*> visible_;
  llvm::DenseSet<const Stmt*> statements_;
  llvm::DenseSet<uint32_t> labels_;
  /// The local variables in scope, and the labels of the enclosing statements, innermost last.
  std::vector<const Variable*> scope_;
  std::vector<uint32_t> open_;
  const Function* function_ = nullptr;
  const Stmt* stmt_ = nullptr;
  std::string faults_;
  int faultCount_ = 0;
};

}  // namespace

std::string verify(const Program& program, Stage stage) { return Verifier(program, stage).run(); }

}  // namespace toyc::ir
