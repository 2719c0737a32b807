// Scopes, branches, serial loops and the ways out of them.

#include "sema/lower/control_flow.h"

#include "sema/tree/builder.h"

namespace toyc::sema::lower {
namespace {

/// Whether a loop's body may leave the loop or end the program, other than by a failed check.
bool mayEndEarly(const ir::Block& body, llvm::DenseSet<const ir::Function*>& entered) {
  const bool isLoopsOwn = entered.empty();
  llvm::DenseSet<uint32_t> labels;
  bool mayEnd = false;
  ir::forEachStmt(body, [&](ir::Stmt& stmt) {
    if (stmt.kind == StmtKind::Break) {
      mayEnd |= !labels.contains(stmt.label);
    } else if (stmt.kind == StmtKind::Return) {
      mayEnd |= isLoopsOwn;
    } else if (stmt.kind == StmtKind::Call && !stmt.function->isPure && !mayEnd &&
               entered.insert(stmt.function).second) {
      const ir::Function& callee = *stmt.function;
      mayEnd = !callee.isInline || callee.body.empty() || mayEndEarly(callee.body, entered);
    }
    mayEnd |= stmt.is(Intrinsic::Output);
    labels.insert(stmt.label);
  });
  return mayEnd;
}

}  // namespace

bool withLabel(Emitter& emitter, StmtKind kind, uint32_t label, ir::Emit body) {
  Label& entry = emitter.labels[label];
  emitter.build.labelled(kind, [&](uint32_t id) {
    entry = {id, emitter.cleanups.mark()};
    body();
  });
  return entry.isReached;
}

void jump(Emitter& emitter, uint32_t label, Leaving how) {
  Label& target = emitter.labels.at(label);
  runCleanups(emitter, target.entry.depth, how);
  if (target.rewinds) {
    // What the body of a `try` has initialized ends here, since its catches take it to have no value.
    const CleanupStack::Changes changes = emitter.cleanups.changesSince(target.entry);
    for (size_t i = changes.size(); i-- > 0;) {
      const Pending& entry = emitter.cleanups[changes[i].first];
      if (changes[i].second && entry.isActive && entry.node->variable != nullptr)
        runCleanup(emitter, changes[i].first);
    }
  }
  emitter.build.leave(target.id);
  target.isReached |= std::exchange(emitter.isReachable, false);
}

void alternatives(Emitter& emitter, ir::Emit first, ir::Emit second) {
  const CleanupStack::Mark fork = emitter.cleanups.mark();
  const bool isEntered = emitter.isReachable;
  bool goesOn = false;
  CleanupStack::Changes lasting;
  for (const ir::Emit& path : {first, second}) {
    emitter.isReachable = isEntered;
    path();
    const CleanupStack::Changes changes = emitter.cleanups.rewind(fork);
    if (emitter.isReachable) lasting.insert(lasting.end(), changes.begin(), changes.end());
    goesOn |= emitter.isReachable;
  }
  for (const auto& [position, isActive] : lasting) emitter.cleanups.setActive(position, isActive);
  emitter.isReachable = goesOn;
}

void lower(Emitter& emitter, const tree::Region& node) {
  const auto body = [&] {
    const size_t first = emitter.cleanups.size();
    scoped(emitter, [&] {
      for (tree::Node* each : node.body) {
        emitter.emit(*each);
        if (each->endsStatement) groupReleases(emitter, first);
      }
    });
  };
  if (node.label == 0) return body();
  const bool isLeft = withLabel(emitter, StmtKind::Scope, node.label, body);
  emitter.isReachable |= isLeft;
}

void lower(Emitter& emitter, const tree::If& node) {
  ir::Builder& build = emitter.build;
  ir::Stmt* stmt = build.append(StmtKind::If, {emitter.value(node.condition)});
  const auto branch = [&](const tree::Block& block) {
    stmt->blocks.push_back(build.collect([&] { emitter.emit(block); }));
  };
  alternatives(emitter, [&] { branch(node.then); }, [&] { branch(node.otherwise); });
}

void lower(Emitter& emitter, const tree::Loop& node) {
  emitter.isReachable = withLabel(emitter, StmtKind::Loop, node.label, [&] { emitter.emit(node.body); });
}

void lower(Emitter& emitter, const tree::Repeat& node) {
  ir::Builder& build = emitter.build;
  const ir::Expr* isCountable = emitter.value(node.isCountable);
  const bool mayWrap = isCountable != nullptr && !isCountable->isConstant(1);
  if (mayWrap) build.check(isCountable, tree::kUncountable);
  const ir::Stmt* check = mayWrap ? build.block->back() : nullptr;
  ir::Stmt* loop = build.append(StmtKind::For, {emitter.value(node.count)});
  loop->variable = emitter.declared(node.counter);
  loop->blocks = {emitter.optional(node.body)};
  if (mayWrap) emitter.unit.wideLoops.push_back({check, loop});
}

void lower(Emitter& emitter, const tree::Jump& node) { jump(emitter, node.label, Leaving::Normally); }

void lower(Emitter& emitter, const tree::Return& node) {
  const ir::Expr* result = emitter.value(node.value);
  if (result != nullptr && emitter.cleanups.size() != 0) result = emitter.build.snapshot(result);
  runCleanups(emitter, 0, Leaving::Normally, node.kept);
  emitter.build.append(StmtKind::Return, result != nullptr ? Exprs{result} : Exprs{});
  emitter.isReachable = false;
}

void lower(Emitter& emitter, const tree::Suspend&) {
  ir::Builder& build = emitter.build;
  ir::Function*& marker = emitter.unit.suspend;
  if (marker == nullptr) marker = build.program.makeFunction({}, build.types.voidType());
  build.call(marker, {});
}

void finishWideLoops(Unit& unit) {
  ir::Builder build(unit.tree.output);
  llvm::DenseSet<const ir::Stmt*> needless;
  // Nothing runs to the end of 2^63 iterations, so only a loop that may end early can do without its count.
  // The others keep the plain one, which the optimizer can see through.
  for (const auto& [check, loop] : unit.wideLoops) {
    if (llvm::DenseSet<const ir::Function*> entered; !mayEndEarly(loop->blocks[0], entered)) continue;
    build.span = loop->span;
    loop->operands[0] = build.conditional(check->operands[0], loop->operands[0], build.constant(INT64_MAX));
    needless.insert(check);
  }
  if (needless.empty()) return;
  for (const tree::Function& function : unit.tree.functions) {
    ir::forEachBlock(function.declaration->body, [&](ir::Block& block) {
      std::erase_if(block, [&](const ir::Stmt* stmt) { return needless.contains(stmt); });
    });
  }
}

}  // namespace toyc::sema::lower
