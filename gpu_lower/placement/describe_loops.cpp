#include "gpu_lower/placement/describe_loops.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

#include "frontend/diagnostic_output.h"
#include "gpu_lower/model/provenance.h"
#include "gpu_lower/model/spelling.h"
#include "gpu_lower/placement/wording.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using Lines = std::vector<std::string>;

void addOnce(Lines& lines, const std::string& line) {
  if (!llvm::is_contained(lines, line)) lines.push_back(line);
}

/// Names memory as the user knows it, looking through the temporaries of one function.
class Namer {
 public:
  Namer(const ir::Function& function, const Sources& sources) : sources_(sources) {
    ir::forEachStmt(function.body, [&](const ir::Stmt& stmt) {
      const bool hasSource = stmt.kind == ir::StmtKind::Declare || stmt.kind == ir::StmtKind::Call;
      if (hasSource && stmt.variable != nullptr && !stmt.operands.empty())
        definitions_[stmt.variable] = &stmt;
    });
  }

  /// Empty if the variable has no name, nor stands for one that has.
  std::string nameOf(const ir::Variable* variable) const {
    if (!variable->name.empty()) return spellingOf(*variable, sources_);
    const ir::Stmt* definition = definitions_.lookup(variable);
    if (definition == nullptr) return {};
    const bool isSlice = variable->type->isHeapArray() && variable->type->storage != ir::Storage::Owned;
    return definition->kind == ir::StmtKind::Declare || isSlice ? nameOf(definition->operands[0]) : "";
  }

  std::string nameOf(const Location& location) const {
    if (location.kind == LocationKind::ObjectField) {
      if (location.owner->isProc || sources_.isLibrary(location.owner->span)) return {};
      const std::string field = spellingOf(location.owner->fields[location.path.front()]);
      return field.empty() ? "" : location.owner->name + field;
    }
    const bool isArray = location.kind == LocationKind::Elements;
    if (location.root == nullptr)
      return (isArray ? "inner arrays of " : "references to ") + location.type->name;
    std::string name = nameOf(location.root);
    if (name.empty()) return isArray ? "a temporary array" : "";
    const ir::Type* type = location.root->type;
    for (const unsigned field : location.path) {
      name += spellingOfPart(type, field);
      type = type->fields[field].type;
    }
    return name;
  }

 private:
  std::string nameOf(const ir::Expr* expr) const {
    if (expr->op == ir::Op::Variable) return nameOf(expr->variable);
    const bool isField = expr->op == ir::Op::Field && (*expr)[0]->type->is(ir::TypeKind::Record);
    if (!isField && expr->op != ir::Op::ObjectField) return {};
    const std::string base = nameOf((*expr)[0]);
    return base.empty() ? "" : base + spellingOfPart((*expr)[0]->type, expr->integer);
  }

  const Sources& sources_;
  llvm::DenseMap<const ir::Variable*, const ir::Stmt*> definitions_;
};

std::string howCaptured(const ir::Type* type, bool isWritten) {
  if (type->isHeapArray()) return "array";
  if (isWritten) return "by reference";
  if (type->is(ir::TypeKind::Class)) return type->declaration->isProc ? "proc value" : "object";
  return "by value";
}

void addList(Lines& lines, std::string_view heading, const Lines& items) {
  if (!items.empty()) lines.push_back(std::string(heading) + ": " + llvm::join(items, ", "));
}

void describeMemory(const ir::Stmt& loop, const Namer& namer, EffectAnalysis& analysis, Lines& lines) {
  // The counts and the reductions' targets are used around the kernel, not in it.
  ir::Stmt kernel = loop;
  kernel.kind = ir::StmtKind::Scope;
  kernel.operands.clear();
  llvm::MapVector<const ir::Variable*, bool> captured;
  Lines reads;
  Lines writes;
  for (const Use& use : analysis.of(&kernel).uses) {
    const Location& location = use.location;
    const bool isVariable = location.kind == LocationKind::Variable;
    if (location.root != nullptr) captured[location.root] |= isVariable && use.writes;
    const std::string name = namer.nameOf(location);
    if (name.empty()) continue;
    if (use.reads && (!isVariable || use.writes || location.type->isFixedArray())) addOnce(reads, name);
    if (use.writes) addOnce(writes, name);
  }
  Lines captures;
  for (const auto& [variable, isWritten] : captured) {
    const std::string name = namer.nameOf(variable);
    if (!name.empty()) addOnce(captures, name + " (" + howCaptured(variable->type, isWritten) + ")");
  }
  Lines reduced;
  for (const ir::Reduction& reduction : loop.loop->reductions) {
    const ir::Variable* target = ir::rootVariable(reduction.target);
    if (target != nullptr && !namer.nameOf(target).empty()) reduced.push_back(namer.nameOf(target));
  }
  addList(lines, "captures", captures);
  addList(lines, "reads", reads);
  addList(lines, "writes", writes);
  addList(lines, "reduces into", reduced);
}

/// One line for each dispatched call that the user wrote and that the kernel reaches.
void describeDispatch(const Placement& placement, const DispatchTargets& targets, const Sources& sources,
                      Lines& lines) {
  std::map<Span, std::pair<const DispatchTarget*, Lines>> calls;
  llvm::SetVector<const Instance*> reached(placement.kernels.begin(), placement.kernels.end());
  for (size_t done = 0; done < reached.size(); ++done) {
    for (const Event& event : reached[done]->events) {
      if (event.inner == nullptr) continue;
      reached.insert(event.inner);
      const auto found = targets.find(event.stmt);
      if (found == targets.end() || sources.isLibrary(event.stmt->span)) continue;
      const DispatchTarget& target = found->second;
      const bool isProc = target.classes.front().declaration->isProc;
      if (!isProc && isFolded(target.method)) continue;
      auto& [sample, names] = calls[event.stmt->span];
      sample = &target;
      addOnce(names, quoted(isProc ? target.classes.front().declaration->name : event.stmt->function->name));
    }
  }
  for (const auto& [span, call] : calls) {
    const auto& [sample, names] = call;
    const bool isProc = sample->classes.front().declaration->isProc;
    const std::string how = names.size() == 1 ? "direct, to "
                            : isProc          ? "a switch on the proc value, to "
                                              : "a switch on the object's class, to ";
    lines.push_back("call at " + describeLocation(span, sources) + ": " + how + listed(names, "or"));
  }
}

void describeReasons(const Placement& placement, const Sources& sources, Lines& lines) {
  const std::string root = "the " + std::string(nounFor(placement.loop->loop->origin));
  for (const Reason& reason : placement.reasons) {
    lines.push_back("reason at " + describeLocation(reason.site(), sources) + ": " + statementOf(reason) +
                    " [" + std::string(reason.blocker.code->name) + "]");
    for (const Note& note : chainOf(reason, root))
      lines.push_back("  " + describeLocation(note.span, sources) + ": " + note.message);
    lines.push_back("  help: " + helpFor(reason));
  }
}

bool needsGpu(const Placement& placement) {
  return placement.eligibility != Eligibility::Ineligible &&
         (placement.meetsGpu() || (placement.surroundings & kInKernel) != 0);
}

std::string outcomeOf(const Placement& placement) {
  if (placement.eligibility == Eligibility::Ineligible) return "cannot run on a GPU";
  if (!placement.meetsGpu()) {
    return (placement.surroundings & kInKernel) != 0 ? "runs on the GPU, within each thread of an outer loop"
                                                     : "could run on a GPU, but no 'on' for one reaches it";
  }
  if (placement.loop->loop->origin == ir::LoopOrigin::Copy) return "is one bulk copy";
  if (placement.eligibility == Eligibility::Waived)
    return "runs on the GPU, and halts at a call that it cannot make";
  if (placement.eligibility == Eligibility::ChosenAtLaunch)
    return "runs on the GPU or the CPU, as its targets allow";
  return placement.surroundings == kOnGpu ? "runs on the GPU"
                                          : "runs on the GPU when the current locale is one";
}

}  // namespace

std::vector<LoopVerdict> describeLoops(const Sources& sources, llvm::ArrayRef<Placement> placements,
                                       const DispatchTargets& targets, EffectAnalysis& effects) {
  std::map<const ir::Function*, Namer> namers;
  std::vector<LoopVerdict> verdicts;
  for (const Placement& placement : placements) {
    const ir::Stmt& loop = *placement.loop;
    const bool isImplicit = !isWrittenByUser(loop, sources);
    if (sources.isLibrary(loop.span) || (isImplicit && !placement.meetsGpu())) continue;
    const ir::Function* function = placement.function;
    const bool isGeneric = !function->instantiation.empty() && !isFolded(function);
    LoopVerdict verdict{.span = loop.span,
                        .offloads = loop.loop->offloads,
                        .needsGpu = needsGpu(placement),
                        .subject = "this " + std::string(nounFor(loop.loop->origin)) +
                                   (isGeneric ? " in " + describe(function) : ""),
                        .outcome = outcomeOf(placement)};
    if (verdict.offloads && !isImplicit) {
      describeMemory(loop, namers.try_emplace(function, *function, sources).first->second, effects,
                     verdict.details);
      describeDispatch(placement, targets, sources, verdict.details);
    }
    describeReasons(placement, sources, verdict.details);
    if (!placement.reasons.empty()) verdict.obstacle = statementOf(placement.reasons.front());
    if (verdicts.empty() || verdicts.back() != verdict) verdicts.push_back(std::move(verdict));
  }
  return verdicts;
}

}  // namespace toyc::lower
