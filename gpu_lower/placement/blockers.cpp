#include "gpu_lower/placement/blockers.h"

#include <algorithm>
#include <array>

#include "gpu_lower/diagnostic_codes.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using ir::Intrinsic;
using ir::StmtKind;

/// The most telling first: reading a file also builds strings and throws, but it is the file that matters.
constexpr std::array kReasons = {&codes::kSerialIterator, &codes::kReduceIntent,
                                 &codes::kInputOutput,    &codes::kSeed,
                                 &codes::kClock,          &codes::kOn,
                                 &codes::kTask,           &codes::kResize,
                                 &codes::kExternCall,     &codes::kArrayAllocation,
                                 &codes::kThrow,          &codes::kString,
                                 &codes::kHostOnly,       &codes::kLeavesLoop};

const DiagnosticCode* reasonNamed(std::string_view name) {
  const auto found = std::find_if(kReasons.begin(), kReasons.end(),
                                  [&](const DiagnosticCode* code) { return code->name == name; });
  return found != kReasons.end() ? *found : &codes::kHostOnly;
}

bool callsExtern(const ir::Stmt& stmt) { return stmt.kind == StmtKind::Call && stmt.function->isExtern; }

Blocker blockerOfExtern(const ir::Stmt& call) {
  const ir::Function& callee = *call.function;
  if (!callee.isLibrary) return {&codes::kExternCall, &call};
  // Sema's own calls to the runtime carry out some construct that is reported in its own right.
  return {reasonNamed(callee.cpuOnlyReason), &call, callee.name.empty() && callee.cpuOnlyReason.empty()};
}

const ir::Expr* externValueIn(const ir::Stmt& stmt) {
  const ir::Expr* found = nullptr;
  for (const ir::Expr* operand : stmt.operands) {
    ir::forEachExpr(operand, [&](const ir::Expr* expr) {
      if (found == nullptr && expr->op == ir::Op::ExternValue) found = expr;
    });
  }
  return found;
}

}  // namespace

bool Blocker::outranks(const Blocker& other) const {
  const auto rank = [](const Blocker& blocker) {
    return std::pair(blocker.isIncidental, std::find(kReasons.begin(), kReasons.end(), blocker.code));
  };
  return rank(*this) < rank(other);
}

bool Blocker::isCall() const {
  if (code == &codes::kSerialIterator || code == &codes::kReduceIntent) return false;
  return stmt->kind == StmtKind::Call || stmt->kind == StmtKind::Intrinsic;
}

std::optional<Blocker> gpuBlocker(const ir::Stmt& stmt) {
  if (stmt.kind == StmtKind::On) return Blocker{&codes::kOn, &stmt};
  if (stmt.kind == StmtKind::Spawn) return Blocker{&codes::kTask, &stmt};
  if (callsExtern(stmt) && stmt.function->gpuSymbol.empty()) return blockerOfExtern(stmt);
  if (stmt.is(Intrinsic::CpuOnly)) return Blocker{reasonNamed(stmt.text), &stmt};
  if (stmt.is(Intrinsic::AllocateArray) || stmt.is(Intrinsic::FreeArray) || stmt.is(Intrinsic::NestArray))
    return Blocker{&codes::kArrayAllocation, &stmt, !stmt.is(Intrinsic::AllocateArray)};
  if (const ir::Expr* variable = externValueIn(stmt))
    return Blocker{&codes::kExternCall, &stmt, false, variable};
  return std::nullopt;
}

std::optional<Blocker> cpuBlocker(const ir::Stmt& stmt) {
  if (callsExtern(stmt) && stmt.function->cpuSymbol.empty()) return Blocker{&codes::kGpuOnly, &stmt};
  return std::nullopt;
}

}  // namespace toyc::lower
