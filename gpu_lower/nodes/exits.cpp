#include "gpu_lower/nodes/exits.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/walk.h"

namespace toyc::lower {

using namespace ir;

Exits::Exits(Emitter& build, Block& body, llvm::function_ref<bool(const Stmt&)> isExit)
    : outer_(freeVariables(body)), label_(build.program.makeLabel()) {
  divert(build, body, isExit);
  if (exits_.empty()) return;
  body = {build.program.make(
      Stmt{.kind = StmtKind::Scope, .span = build.span, .blocks = {std::move(body)}, .label = label_})};
}

void Exits::divert(Emitter& build, Block& block, llvm::function_ref<bool(const Stmt&)> isExit) {
  const auto first = llvm::find_if(block, [&](const Stmt* stmt) { return isExit(*stmt); });
  const Block exit(first, block.end());
  block.erase(first, block.end());
  for (Stmt* stmt : block) {
    for (Block& inner : stmt->blocks) divert(build, inner, isExit);
  }
  if (exit.empty()) return;
  if (taken_ == nullptr) taken_ = build.var(build.int32(0));
  Emitter inside(build.program, exit.front()->span, &block);
  Substitution carried;
  for (Variable* variable : freeVariables(exit)) {
    if (llvm::is_contained(outer_, variable)) continue;
    const Expr* value = variable->isReference ? inside.addressOf(inside.use(variable)) : inside.use(variable);
    const Expr* outside = build.local(value->type);
    inside.assign(outside, value);
    carried[variable] = variable->isReference ? build.dereference(outside) : outside;
  }
  exits_.push_back(clone(build.program, exit, carried));
  inside.assign(taken_, inside.int32(std::ssize(exits_)));
  inside.leave(label_);
}

const Expr* Exits::areTaken(Emitter& build) const {
  return taken_ != nullptr ? !build(taken_).equals(0) : build.boolean(false);
}

void Exits::resume(Emitter& build) const {
  for (size_t index = 0; index < exits_.size(); ++index)
    build.branch(build(taken_).equals(index + 1), [&] { build.append(exits_[index]); });
}

}  // namespace toyc::lower
