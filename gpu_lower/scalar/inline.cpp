#include "gpu_lower/scalar/inline.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

class Inliner {
 public:
  Inliner(Program& program, llvm::function_ref<bool(const Stmt&)> shouldInline, bool entersLoops)
      : program_(program), shouldInline_(shouldInline), entersLoops_(entersLoops) {}

  bool run(Block& block) {
    if (!entersLoops_ && !block.empty() && block.back()->is(Intrinsic::EndFailure)) return false;
    bool inlined = false;
    Block result;
    for (Stmt* stmt : block) {
      if (isCandidate(*stmt) && shouldInline_(*stmt)) {
        expand(*stmt, result);
        inlined = true;
        continue;
      }
      if (entersLoops_ || stmt->kind != StmtKind::Parallel) {
        for (Block& inner : stmt->blocks) inlined |= run(inner);
      }
      result.push_back(stmt);
    }
    // Not before: until now a recursive call may have been copying this very block.
    if (inlined) block = std::move(result);
    return inlined;
  }

 private:
  bool isCandidate(const Stmt& stmt) const {
    return stmt.kind == StmtKind::Call && !stmt.dispatches && !stmt.function->isExtern &&
           !llvm::is_contained(enclosing_, stmt.function);
  }

  void expand(const Stmt& call, Block& target) {
    Builder build(program_, &target);
    build.span = call.span;
    Substitution substitution;
    for (const auto& [parameter, argument] : llvm::zip(call.function->parameters, call.operands)) {
      Variable* copy = program_.makeVariable(parameter->name, parameter->type, parameter->span);
      copy->isReference = parameter->isReference;
      copy->isConstant = parameter->isConstant;
      build.declare(copy, argument);
      substitution[parameter] = build.use(copy);
    }
    if (call.variable != nullptr) {
      call.variable->isConstant = false;
      build.declare(call.variable);
    }

    Block body = clone(program_, call.function->body, substitution);
    Stmt* scope = build.append(StmtKind::Scope);
    scope->label = program_.makeLabel();
    forEachBlock(body, [&](Block& block) { replaceReturn(block, call.variable, scope->label); });
    enclosing_.push_back(call.function);
    run(body);
    enclosing_.pop_back();
    scope->blocks = {std::move(body)};
  }

  void replaceReturn(Block& block, Variable* result, uint32_t label) {
    const auto exit = llvm::find_if(block, [](const Stmt* stmt) { return stmt->kind == StmtKind::Return; });
    if (exit == block.end()) return;
    const Stmt& original = **exit;
    block.erase(exit, block.end());
    Builder build(program_, &block);
    build.span = original.span;
    if (result != nullptr) build.assign(build.use(result), original.operands[0]);
    build.leave(label);
  }

  Program& program_;
  llvm::function_ref<bool(const Stmt&)> shouldInline_;
  bool entersLoops_;
  std::vector<const Function*> enclosing_;
};

}  // namespace

bool inlineCalls(Program& program, Block& block, llvm::function_ref<bool(const Stmt&)> shouldInline) {
  return Inliner(program, shouldInline, true).run(block);
}

bool inlineHostCalls(Program& program, Block& block, llvm::function_ref<bool(const Stmt&)> shouldInline) {
  return Inliner(program, shouldInline, false).run(block);
}

Block writeOut(Program& program, const Stmt& loop) {
  Block copies;
  for (int64_t step = 0; step < loop.operands[0]->integer; ++step) {
    Substitution counter = {{loop.variable, Builder(program).constant(step, loop.variable->type)}};
    llvm::append_range(copies, clone(program, loop.blocks[0], counter));
  }
  return copies;
}

size_t countStatements(const Block& block) {
  size_t count = 0;
  forEachStmt(block, [&](Stmt&) { ++count; });
  return count;
}

}  // namespace toyc::lower
