// Nested procs, and the procs of a module, use variables that other functions declare.

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

#include <unordered_map>

#include "ir/walk.h"
#include "sema/link/linking.h"
#include "sema/messages.h"

namespace toyc::sema::link {
namespace {

struct Needs {
  llvm::SetVector<ir::Variable*> variables;
  llvm::DenseSet<const ir::Variable*> declared;
  std::vector<ir::Function*> callers;
  /// Called through dispatch, an address or a reduction, so it can take no more parameters.
  bool isSealed = false;
  bool isReported = false;
};

class Lifter {
 public:
  Lifter(ir::Program& program, const Sources& sources, Diagnostics& diagnostics)
      : program_(program),
        sources_(sources),
        diagnostics_(diagnostics),
        site_(program.makeVariable({}, program.types.integer(32))) {}

  std::vector<ir::Variable*> run(bool keepsNames) {
    llvm::DenseSet<const ir::Variable*> moduleLevel;
    llvm::SetVector<ir::Variable*> globals;
    for (const ir::Stmt* stmt : program_.entry->body) {
      ir::Variable* variable = stmt->variable;
      moduleLevel.insert(variable);
      if (keepsNames && stmt->kind == ir::StmtKind::Declare && !variable->name.empty() &&
          !sources_.isLibrary(variable->span))
        globals.insert(variable);
    }
    needs_[program_.entry].isSealed = true;
    for (ir::Function* function : program_.functions) findUses(*function);
    for (ir::Function* function : program_.functions) {
      if (takesSite(*function)) replaceSites(*function);
      for (ir::Variable* variable : ir::freeVariables(function->body)) {
        if (moduleLevel.contains(variable)) {
          globals.insert(variable);
        } else {
          need(*function, variable);
        }
      }
    }
    for (ir::Function* function : program_.functions) addParameters(*function);
    return {globals.begin(), globals.end()};
  }

 private:
  bool takesSite(ir::Function& function) { return function.isLibrary && !needs_[&function].isSealed; }

  void findUses(ir::Function& function) {
    needs_[&function].declared.insert(function.parameters.begin(), function.parameters.end());
    ir::forEachStmt(function.body, [&](ir::Stmt& stmt) {
      ir::forEachDeclared(stmt,
                          [&](ir::Variable*& variable) { needs_[&function].declared.insert(variable); });
      ir::forEachCallee(stmt, [&](ir::Function* callee) {
        needs_[callee].callers.push_back(&function);
        needs_[callee].isSealed |= stmt.kind != ir::StmtKind::Call;
        if (!stmt.dispatches || !dispatched_.insert(callee).second) return;
        needs_[callee].isSealed = true;
        for (const ir::Class* declaration : program_.classes)
          needs_[declaration->implementation(callee)].isSealed = true;
      });
    });
    ir::forEachExpr(function.body, [&](const ir::Expr* expr) {
      if (expr->function != nullptr) needs_[expr->function].isSealed = true;
    });
  }

  void replaceSites(ir::Function& function) {
    const ir::Expr* site = ir::Builder(program_).use(site_);
    ir::rewrite(program_, function.body, [&](const ir::Expr* expr) {
      return expr->op == Op::Site && sources_.isLibrary(expr->span) ? site : expr;
    });
  }

  void need(ir::Function& start, ir::Variable* variable) {
    std::vector<ir::Function*> work = {&start};
    while (!work.empty()) {
      ir::Function& function = *work.back();
      work.pop_back();
      Needs& needs = needs_[&function];
      if (needs.declared.contains(variable) || (variable == site_ && !takesSite(function))) continue;
      if (needs.isSealed) {
        if (std::exchange(needs.isReported, true)) continue;
        diagnostics_.report(
            {&code::kCapturedVariable,
             function.span,
             concat(
                 "'", variable->name,
                 "' belongs to an enclosing proc, which a proc value or an overridden method cannot reach"),
             {{variable->span, "it is declared here"}},
             "pass it as an argument, or keep it in a field"});
      } else if (needs.variables.insert(variable)) {
        work.insert(work.end(), needs.callers.begin(), needs.callers.end());
      }
    }
  }

  void addParameters(ir::Function& function) {
    ir::Builder build(program_);
    // An inlined library iterator has no call of its own to blame, so its sites take the nearest line of the
    // user's.
    Span user = function.span;
    ir::forEachStmt(function.body, [&](ir::Stmt& stmt) {
      if (!sources_.isLibrary(stmt.span)) user = stmt.span;
      build.span = user;
      if (stmt.kind == ir::StmtKind::Check && stmt.operands[1]->op == Op::Site &&
          sources_.isLibrary(stmt.span))
        stmt.operands[1] = build.site();
      if (stmt.kind != ir::StmtKind::Call) return;
      for (ir::Variable* variable : needs_[stmt.function].variables)
        stmt.operands.push_back(variable != site_ || takesSite(function) ? build.use(variable)
                                                                         : build.site());
    });
    ir::Substitution substitution;
    for (const ir::Variable* variable : needs_[&function].variables) {
      ir::Variable* parameter = function.parameters.emplace_back(
          program_.makeVariable(variable->name, variable->type, variable->span));
      parameter->isReference = variable != site_;
      substitution[variable] = build.use(parameter);
    }
    if (substitution.empty()) return;
    ir::forEachStmt(function.body, [&](ir::Stmt& stmt) {
      if (stmt.kind == ir::StmtKind::Spawn)
        std::erase_if(stmt.operands, [&](const ir::Expr* each) {
          return each->variable != site_ && substitution.contains(each->variable);
        });
      ir::forEachOperand(
          stmt, [&](const ir::Expr*& operand) { operand = ir::substitute(program_, operand, substitution); });
    });
  }

  ir::Program& program_;
  const Sources& sources_;
  Diagnostics& diagnostics_;
  /// Stands for the hidden parameter that names the user's line.
  ir::Variable* site_;
  std::unordered_map<const ir::Function*, Needs> needs_;
  llvm::DenseSet<const ir::Function*> dispatched_;
};

}  // namespace

std::vector<ir::Variable*> passOuterVariables(ir::Program& program, const Sources& sources, bool keepsNames,
                                              Diagnostics& diagnostics) {
  return Lifter(program, sources, diagnostics).run(keepsNames);
}

void makeGlobals(ir::Program& program, const std::vector<ir::Variable*>& variables) {
  const llvm::DenseSet<const ir::Variable*> chosen(variables.begin(), variables.end());
  ir::Substitution references;
  ir::Block body;
  ir::Builder build(program, &body);
  for (ir::Stmt* stmt : program.entry->body) {
    ir::Variable* variable = stmt->variable;
    if (!chosen.contains(variable)) {
      body.push_back(stmt);
      continue;
    }
    build.span = stmt->span;
    const ir::Expr* value = stmt->operands.empty() ? nullptr : stmt->operands[0];
    if (stmt->kind != ir::StmtKind::Declare) {
      stmt->variable = program.makeVariable({}, variable->type, variable->span);
      stmt->variable->isConstant = true;
      body.push_back(stmt);
      value = build.use(stmt->variable);
    } else if (variable->isReference) {
      ir::Variable* pointer =
          program.makeVariable(variable->name, program.types.pointer(variable->type, false), variable->span);
      pointer->isConstant = true;
      references[variable] = build.dereference(build.use(pointer));
      value = build.convert(build.addressOf(value), pointer->type);
      variable = pointer;
    }
    variable->isGlobal = true;
    program.globals.push_back(variable);
    if (value != nullptr) build.assign(build.use(variable), value);
  }
  program.entry->body = std::move(body);
  for (const ir::Function* function : program.functions) {
    ir::forEachStmt(function->body, [&](ir::Stmt& stmt) {
      if (stmt.kind == ir::StmtKind::Spawn)
        std::erase_if(stmt.operands, [&](const ir::Expr* each) { return chosen.contains(each->variable); });
      if (!references.empty())
        ir::forEachOperand(
            stmt, [&](const ir::Expr*& operand) { operand = ir::substitute(program, operand, references); });
    });
  }
}

}  // namespace toyc::sema::link
