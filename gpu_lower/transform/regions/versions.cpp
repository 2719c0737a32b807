#include "gpu_lower/transform/regions/versions.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/emitter.h"
#include "gpu_lower/transform/regions/runs.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Loops that were merged need all their arrays on the device at once, which one at a time they did not.
const Expr* fitsOnDevice(Builder& build, Region& region) {
  const Expr* fresh = region.assumptions.room != nullptr ? region.assumptions.room : build.constant(0);
  for (const Nest& step : region.steps()) {
    const Stmt& stmt = *step.stmt;
    const Expr* count =
        stmt.is(Intrinsic::AllocateArray) ? region.analysis().invariant(stmt.operands[0]) : nullptr;
    if (count != nullptr)
      fresh = build.add(fresh,
                        build.multiply(count, build.constant(layoutOf(stmt.variable->type->element).size)));
  }
  region.noteArrays();
  Exprs bounds;
  for (const Interval& addresses : llvm::make_second_range(region.arrays))
    llvm::append_values(bounds, addresses.begin, addresses.end);
  return build.callRuntime("toy_device_can_hold", build.types.boolean(),
                           {tableOf(build, bounds), build.constant(std::ssize(bounds) / 2), fresh});
}

}  // namespace

Versions::Versions(Program& program, Block run, const Usages& usages)
    : build_(program, &result_), original_(std::move(run)) {
  build_.span = original_.front()->span;
  const Usages inside = findUsages(original_);
  const auto isUsedLater = [&](const Variable* variable) {
    const Usage all = usages.lookup(variable);
    const Usage own = inside.lookup(variable);
    return all.reads + all.assignments != own.reads + own.assignments;
  };
  llvm::DenseSet<const Variable*> needed;
  for (const Stmt* stmt : llvm::reverse(original_)) {
    if (stmt->variable == nullptr || stmt->kind == StmtKind::For) continue;
    // Later regions know a slice by the descriptor of its array.
    const bool describesExport = isTimelessConstant(*stmt) && stmt->operands[0]->op == Op::Aggregate &&
                                 stmt->variable->type->isHeapArray() &&
                                 isUsedLater((*stmt->operands[0])[kArrayData]->variable);
    if (!isUsedLater(stmt->variable) && !describesExport && !needed.contains(stmt->variable)) continue;
    // Declaring a timeless constant again, after both versions, keeps it transparent.
    if (isTimelessConstant(*stmt))
      forEachExpr(stmt->operands[0], [&](const Expr* expr) { needed.insert(expr->variable); });
    exports_.insert(exports_.begin(),
                    {stmt, isTimelessConstant(*stmt) ? nullptr : build_.local(stmt->variable->type)});
  }
  copy_ = program.make(Stmt{.span = build_.span, .blocks = {copyRun()}});
  for (const auto& [copy, original] : llvm::zip(copy_->blocks[0], original_)) originals_[copy] = original;
  flattenRun(program, copy_->blocks[0]);
}

Versions::Versions(Program& program, Stmt& loop) : build_(program, &result_), original_({&loop}) {
  build_.span = loop.span;
  Substitution substitution;
  copy_ = clone(program, original_, substitution).front();
  copy_->operands[0] = build_.snapshot(loop.operands[0]);
  flattenRun(program, copy_->blocks[0]);
  count_ = copy_->operands[0];
}

Block Versions::copyRun() {
  Substitution substitution;
  return build_.collect([&] {
    build_.append(clone(build_.program, original_, substitution));
    for (const Export& entry : exports_) {
      if (entry.carrier != nullptr)
        build_.assign(entry.carrier, substitution.lookup(entry.declaration->variable));
    }
  });
}

/// On the CPU this costs one comparison.
const Expr* Versions::test(Region& region, bool needsRoom) {
  const Premises& assumptions = region.assumptions;
  const Type* boolean = build_.types.boolean();
  const Expr* holds = build_.local(boolean, build_.boolean(false));
  build_.append(region.prelude);
  build_.branch(canLaunch(build_), [&] {
    build_.assign(holds, assumptions.emit(build_));
    for (const Expr* data : assumptions.residents)
      build_.assign(holds, build_.binary(Op::And, holds, isAtHome(build_, data)));
    if (needsRoom) build_.branch(holds, [&] { build_.assign(holds, fitsOnDevice(build_, region)); });
  });
  return holds;
}

Block Versions::fastVersion(Region& region) {
  Block fast = region.before;
  fast.push_back(copy_);
  llvm::append_range(fast, region.after);
  forEachStmt(fast, [](const Stmt& stmt) {
    if (stmt.loop != nullptr) stmt.loop->isGpuOnly = stmt.loop->offloads;
  });
  return fast;
}

Block Versions::attempt(Region& region) {
  build_.branch(test(region, true), [&] { build_.append(fastVersion(region)); });
  return result_;
}

void resumeAt(Builder& build, Stmt& loop, const Expr* count, const Expr* done) {
  const Expr* first = build.snapshot(done);
  loop.operands[0] = build.subtract(count, first);
  Variable* counter = std::exchange(loop.variable, Emitter(build.program, loop.span).makeCounter());
  loop.blocks[0] = build.collect([&] {
    build.declare(counter, build.add(first, build.use(loop.variable)));
    build.append(loop.blocks[0]);
  });
}

Block Versions::choose(Region& region, const Expr* iterations) {
  const Block fast = fastVersion(region);
  const Block plain = region.repeats() ? original_ : copyRun();
  if (!region.assumptions.areGuesses) fallback_ = plain;

  const Expr* holds = test(region, true);
  if (!region.repeats()) {
    build_.branch(holds, [&] { build_.append(fast); }, [&] { build_.append(plain); });
    for (const auto& [declaration, carrier] : exports_)
      build_.declare(declaration->variable, carrier != nullptr ? carrier : declaration->operands[0]);
    return result_;
  }
  const Expr* done = build_.local(count_->type, build_.zero(count_->type));
  build_.branch(holds, [&] {
    build_.append(fast);
    build_.assign(done, iterations != nullptr ? iterations : count_);
  });
  Stmt& rest = *original_.front();
  if (iterations != nullptr && region.resumes) {
    resumeAt(build_, rest, count_, done);
  } else {
    rest.operands[0] = build_.subtract(count_, done);
  }
  build_.append(original_);
  return result_;
}

Block Versions::skip(Region& region, const Block& loops) {
  if (!llvm::all_of(loops, [&](const Stmt* loop) { return originals_.contains(loop); })) return {};
  const Expr* holds = test(region, false);
  for (Stmt* stmt : original_) {
    if (llvm::none_of(loops, [&](const Stmt* loop) { return originals_.lookup(loop) == stmt; })) {
      result_.push_back(stmt);
      continue;
    }
    stmt->loop->isFallback = !region.assumptions.areGuesses;
    build_.branch(
        holds, [&] { countSourceLoops(build_, build_.constant(stmt->loop->sourceLoops)); },
        [&] { build_.append({stmt}); });
  }
  return result_;
}

}  // namespace toyc::lower
