#include "gpu_lower/model/effects.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include <tuple>

#include "gpu_lower/model/provenance.h"
#include "ir/walk.h"
#include "runtime/abi.h"

namespace toyc::lower {
namespace {

using ir::Expr;
using ir::Intrinsic;
using ir::Op;
using ir::Stmt;
using ir::StmtKind;
using ir::TypeKind;

using toy::abi::kRead;
using toy::abi::kWrite;

constexpr unsigned kUpdate = kRead | kWrite;

constexpr size_t kMostRepeatedUses = 64;

bool isOfGlobal(const Use& use) { return use.location.root != nullptr && use.location.root->isGlobal; }
bool isAddress(const ir::Type* type) { return type->is(TypeKind::Pointer) || type->isHeapArray(); }

/// Summarizes one block.
class Summarizer {
 public:
  /// `function` is the one whose body this is, or null.
  Summarizer(const ir::Block& block, const ir::Function* function, EffectAnalysis& analysis)
      : function_(function), analysis_(analysis), provenance_(block, analysis) {
    ir::forEachStmt(block, [&](Stmt& stmt) { visit(stmt); });
    if (function == nullptr) includeOmitted();
  }

  EffectAnalysis::Summary summary;

  void read(const Expr* value) {
    if (value->isPlace()) return access(value, kRead);
    if (value->op == Op::AddressOf) return evaluateAddress((*value)[0]);
    if (value->readsString()) note(kReadsStrings);
    if (value->op == Op::Here || value->op == Op::OnGpu) note(kAsksWhere);
    for (const Expr* operand : value->operands) read(operand);
  }

 private:
  using Key = std::tuple<LocationKind, const void*, FieldPath, const void*, const void*>;

  void note(uint32_t flags) { summary.effects.flags |= isInMessage_ ? flags & ~kPrints : flags; }

  bool isPrivate(const Location& location) const {
    if (location.kind != LocationKind::Variable) return false;
    const ir::Variable* root = location.root;
    return function_ != nullptr ? !root->isGlobal && !root->isReference : provenance_.isLocal(root);
  }

  void record(const Locations& locations, unsigned mode) {
    std::vector<Use>& uses = summary.effects.uses;
    for (const Location& location : locations) {
      if (isPrivate(location)) continue;
      const Key key{location.kind, location.root, location.path, location.type, location.owner};
      const auto [entry, isNew] = positions_.try_emplace(key, uses.size());
      if (isNew) uses.push_back({.location = location});
      uses[entry->second].reads |= (mode & kRead) != 0;
      uses[entry->second].writes |= (mode & kWrite) != 0;
    }
  }

  /// Reads what it takes to find a place, but not the place itself.
  void evaluateAddress(const Expr* place) {
    if (!place->isPlace()) return read(place);
    if (place->op == Op::ExternValue) note(kObservable);
    const bool isPart = ir::isPart(place);
    if (isPart) evaluateAddress((*place)[0]);
    for (const Expr* operand : llvm::drop_begin(place->operands, isPart ? 1 : 0)) read(operand);
  }

  void access(const Expr* place, unsigned mode) {
    evaluateAddress(place);
    record(provenance_.locate(place), mode);
  }

  void manage(const ir::Class* declaration) { summary.effects.managedClasses.insert(declaration); }

  void visit(Stmt& stmt) {
    switch (stmt.kind) {
      case StmtKind::Declare:
        if (stmt.variable->isReference) return evaluateAddress(stmt.operands[0]);
        break;
      case StmtKind::Assign:
        read(stmt.operands[1]);
        return access(stmt.operands[0], kWrite);
      case StmtKind::Call:
        return visitCall(stmt);
      case StmtKind::Intrinsic:
        return visitIntrinsic(stmt);
      case StmtKind::Parallel:
        return visitParallel(stmt);
      case StmtKind::Check:
        note(kMayFail);
        break;
      case StmtKind::On:
      case StmtKind::Spawn:
        note(kTasksOrLocales);
        break;
      case StmtKind::Return:
        if (!stmt.operands.empty()) visitResult(stmt.operands[0]);
        break;
      case StmtKind::If:
      case StmtKind::For:
      case StmtKind::Loop:
      case StmtKind::Scope:
      case StmtKind::Break:
        break;
    }
    for (const Expr* operand : stmt.operands) read(operand);
  }

  void visitResult(const Expr* value) {
    if (!isAddress(value->type)) return;
    for (const Location& location : provenance_.follow(value)) {
      if (!isPrivate(location) && !llvm::is_contained(summary.returned, location))
        summary.returned.push_back(location);
    }
  }

  void visitParallel(const Stmt& stmt) {
    note(kParallelLoops);
    const ir::ParallelLoop& loop = *stmt.loop;
    for (const Expr* count : stmt.operands) read(count);
    for (const Expr* setting : {loop.blockSize, loop.iterationsPerThread}) {
      if (setting != nullptr) read(setting);
    }
    for (const ir::Reduction& reduction : loop.reductions) {
      read(reduction.identity);
      access(reduction.target, kUpdate);
    }
    if (loop.scan) read(loop.scan->identity);
    ir::forEachCallee(stmt, [&](const ir::Function* combine) { include(nullptr, combine); });
  }

  /// With no `call`, whatever the callee reaches through its parameters is known by type alone.
  void include(const Stmt* call, const ir::Function* function) {
    const EffectAnalysis::Summary& callee = analysis_.summary(function);
    note(callee.effects.flags);
    summary.effects.managedClasses.insert_range(callee.effects.managedClasses);
    // The summaries of a cycle must only ever grow.
    const bool omits = function_ != nullptr && !callee.effects.has(kRecurses) &&
                       callee.effects.uses.size() + callee.omitted.size() > kMostRepeatedUses;
    if (omits) {
      summary.omitted.insert(function);
    } else {
      summary.omitted.insert_range(callee.omitted);
    }
    for (const Use& use : callee.effects.uses) {
      const unsigned mode = use.mode();
      const Location& location = use.location;
      if (omits && isOfGlobal(use) && !(use.writes && holdsAddress(location.type))) continue;
      if (location.root == nullptr || location.root->isGlobal) {
        record({location}, mode);
      } else if (call != nullptr) {
        record(provenance_.translate(*call, location), mode);
      } else {
        record({{.kind = location.kind, .type = location.type}}, mode);
      }
    }
  }

  void includeOmitted() {
    for (size_t next = 0; next < summary.omitted.size(); ++next) {
      const EffectAnalysis::Summary& callee = analysis_.summary(summary.omitted[next]);
      summary.omitted.insert_range(callee.omitted);
      for (const Use& use : callee.effects.uses) {
        if (isOfGlobal(use)) record({use.location}, use.mode());
      }
    }
  }

  void visitCall(const Stmt& call) {
    for (const auto [parameter, argument] : llvm::zip(call.function->parameters, call.operands)) {
      if (parameter->isReference) {
        evaluateAddress(argument);
      } else {
        read(argument);
      }
    }
    include(&call, call.function);
  }

  /// Returns how the intrinsic uses its first operand, if that is a place; otherwise 0.
  unsigned noteIntrinsic(const Stmt& stmt) {
    switch (stmt.intrinsic) {
      case Intrinsic::AllocateArray:
        note(kManagesArrays | kMayFail);
        return 0;
      case Intrinsic::FreeArray:
      case Intrinsic::NestArray:
        note(kManagesArrays);
        record(provenance_.follow(stmt.operands[0]),
               stmt.is(Intrinsic::FreeArray) ? unsigned{kWrite} : kUpdate);
        return stmt.is(Intrinsic::NestArray) ? kUpdate : 0;
      case Intrinsic::NewObject:
        note(kManagesObjects | kMayFail);
        manage(stmt.variable->type->declaration);
        return 0;
      case Intrinsic::FreeObject:
        note(kManagesObjects);
        manage(stmt.operands[0]->type->declaration);
        return 0;
      case Intrinsic::RetainString:
      case Intrinsic::ReleaseString:
        note(kCountsStrings);
        return 0;
      case Intrinsic::Output:
        note(stmt.operands[1]->type->is(TypeKind::String) ? kPrints | kReadsStrings : kPrints);
        return 0;
      case Intrinsic::BeginFailure:
      case Intrinsic::EndFailure:
        isInMessage_ = stmt.is(Intrinsic::BeginFailure);
        note(kMayFail);
        return 0;
      case Intrinsic::AtomicLoad:
        note(kAtomics);
        return kRead;
      case Intrinsic::AtomicAdd:
      case Intrinsic::AtomicMinimum:
      case Intrinsic::AtomicMaximum:
      case Intrinsic::AtomicAnd:
      case Intrinsic::AtomicOr:
      case Intrinsic::AtomicXor:
      case Intrinsic::AtomicExchange:
      case Intrinsic::AtomicCompareExchange:
      case Intrinsic::AtomicStore:
        note(kAtomics);
        return kUpdate;
      case Intrinsic::Fence:
        note(kAtomics);
        return 0;
      case Intrinsic::Barrier:
      case Intrinsic::WarpBarrier:
      case Intrinsic::Shuffle:
      case Intrinsic::Ballot:
      case Intrinsic::MatrixStep:
        note(kBarriers);
        return 0;
      case Intrinsic::SharedArray:
        note(kSharedArrays);
        return 0;
      case Intrinsic::CpuOnly:
        note(kObservable);
        return 0;
      default:
        return 0;
    }
  }

  void visitIntrinsic(const Stmt& stmt) {
    const unsigned mode = noteIntrinsic(stmt);
    if (mode != 0) access(stmt.operands[0], mode);
    for (const Expr* operand : llvm::drop_begin(stmt.operands, mode != 0 ? 1 : 0)) read(operand);
  }

  const ir::Function* function_;
  EffectAnalysis& analysis_;
  Provenance provenance_;
  std::map<Key, size_t> positions_;
  /// Between BeginFailure and EndFailure.
  bool isInMessage_ = false;
};

/// A function with no body may use whatever its parameters lead to.
Effects effectsOfExtern(const ir::Function& function) {
  Effects effects{.flags = function.isPure ? 0U : kObservable};
  if (!function.isPure && (function.cpuOnlyReason == "gpu-task" ||
                           (!function.isLibrary && !function.cpuSymbol.starts_with("toy_"))))
    effects.flags |= kCommunicates;
  // It may call the program back, to reallocate arrays that are known only to the runtime.
  if (function.cpuOnlyReason == "gpu-resize") {
    effects.flags |= kCommunicates | kManagesArrays | kMayFail;
    effects.uses.push_back(
        {{.kind = LocationKind::Pointee, .type = function.parameters[0]->type->element}, true, true});
  }
  for (ir::Variable* parameter : function.parameters) {
    const ir::Type* type = parameter->type;
    if (parameter->isReference) {
      effects.uses.push_back(
          {{.root = parameter, .type = type}, true, !function.isPure && !parameter->isConstant});
    }
    if (isAddress(type)) {
      const LocationKind kind = type->isHeapArray() ? LocationKind::Elements : LocationKind::Pointee;
      effects.uses.push_back(
          {{.kind = kind, .root = parameter, .type = type->element}, true, !function.isPure});
    }
    if (type->is(TypeKind::String)) effects.flags |= kReadsStrings;
  }
  return effects;
}

/// Grows whenever a summary does.
size_t weight(const EffectAnalysis::Summary& summary) {
  const Effects& effects = summary.effects;
  size_t total =
      effects.flags + effects.managedClasses.size() + summary.returned.size() + summary.omitted.size();
  for (const Use& use : effects.uses) total += (use.reads ? 1 : 0) + (use.writes ? 1 : 0);
  return total;
}

/// Gives an empty summary to each function that `function` reaches and that has none, and lists them, callees
/// first.
class Discovery {
 public:
  explicit Discovery(std::map<const ir::Function*, EffectAnalysis::Summary>& summaries)
      : summaries_(summaries) {}

  std::vector<const ir::Function*> order;
  llvm::DenseSet<const ir::Function*> recursive;

  void visit(const ir::Function* function) {
    if (active_.contains(function)) {
      recursive.insert(function);
      summaries_[function].effects.flags |= kRecurses;
    }
    if (!summaries_.try_emplace(function).second) return;
    active_.insert(function);
    ir::forEachStmt(function->body, [&](const Stmt& stmt) {
      ir::forEachCallee(stmt, [&](const ir::Function* callee) { visit(callee); });
    });
    active_.erase(function);
    order.push_back(function);
  }

 private:
  std::map<const ir::Function*, EffectAnalysis::Summary>& summaries_;
  llvm::DenseSet<const ir::Function*> active_;
};

bool mayUse(const Effects& effects, const Location& location, bool Use::* how) {
  return llvm::any_of(effects.uses,
                      [&](const Use& use) { return use.*how && mayOverlap(use.location, location); });
}

}  // namespace

int Use::mode() const { return (reads ? kRead : 0) | (writes ? kWrite : 0); }

bool Effects::mayRead(const Location& location) const { return mayUse(*this, location, &Use::reads); }

bool Effects::mayWrite(const Location& location) const { return mayUse(*this, location, &Use::writes); }

bool mayConflict(const Effects& first, const Effects& second) {
  return llvm::any_of(first.uses, [&](const Use& use) {
    return second.mayWrite(use.location) || (use.writes && second.mayRead(use.location));
  });
}

const EffectAnalysis::Summary& EffectAnalysis::summary(const ir::Function* function) {
  if (const auto known = summaries_.find(function); known != summaries_.end()) return known->second;
  Discovery discovery(summaries_);
  discovery.visit(function);
  for (bool again = true; again;) {
    again = false;
    for (const ir::Function* next : discovery.order) {
      Summary fresh = next->isExtern ? Summary{.effects = effectsOfExtern(*next)}
                                     : Summarizer(next->body, next, *this).summary;
      again |= discovery.recursive.contains(next) && weight(fresh) > weight(summaries_[next]);
      summaries_[next] = std::move(fresh);
    }
  }
  return summaries_[function];
}

Effects EffectAnalysis::of(const ir::Block& block) {
  return Summarizer(block, nullptr, *this).summary.effects;
}

Effects EffectAnalysis::of(const Expr* value) {
  Summarizer summarizer({}, nullptr, *this);
  summarizer.read(value);
  return std::move(summarizer.summary.effects);
}

}  // namespace toyc::lower
