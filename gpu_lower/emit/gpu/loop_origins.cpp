#include "gpu_lower/emit/gpu/loop_origins.h"

#include <set>

#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

void forEachSpan(const Block& block, llvm::function_ref<void(Span)> visit) {
  forEachStmt(block, [&](const Stmt& stmt) { visit(stmt.span); });
  forEachExpr(block, [&](const Expr* expr) {
    if (!expr->operands.empty()) visit(expr->span);
  });
}

}  // namespace

LoopOrigins::LoopOrigins(const Program& program, const Sources& sources) : sources_(sources) {
  for (const Function* function : program.functions) {
    forEachStmt(function->body, [&](const Stmt& stmt) {
      // An array's declaration also computes its bounds, which other loops use.
      if (stmt.loop == nullptr || !stmt.loop->offloads || stmt.loop->origin == LoopOrigin::Initialization ||
          sources.isLibrary(stmt.span))
        return;
      forEachSpan(stmt.blocks[kBody], [&](Span span) {
        if (!sources.isLibrary(span)) loops_.try_emplace(span, stmt.span);
      });
    });
  }
}

std::map<const Function*, std::vector<Span>> LoopOrigins::ofKernels(const Program& program) const {
  std::map<const Function*, std::vector<Span>> origins;
  for (const Function* kernel : program.functions) {
    if (!kernel->isKernel || sources_.isLibrary(kernel->span)) continue;
    std::set<Span> loops = {kernel->span};
    forEachSpan(kernel->body, [&](Span span) {
      if (const auto found = loops_.find(span); found != loops_.end()) loops.insert(found->second);
    });
    origins[kernel].assign(loops.begin(), loops.end());
  }
  return origins;
}

}  // namespace toyc::lower
