#include "sema/resolve/interface/overloads.h"

#include <algorithm>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/closures.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

constexpr size_t kMaxListedCandidates = 8;

const Aggregate* firstAggregateOf(Context& context, Proc& proc) {
  if (proc.firstAggregate) return *proc.firstAggregate;
  const auto& formals = proc.declaration->formals;
  const ast::Expr* type = formals.empty() || proc.isMethod() ? nullptr : formals[0].type;
  const auto* identifier = type != nullptr ? type->as<ast::Identifier>() : nullptr;
  const Symbol* symbol = identifier != nullptr ? findSymbol(context, proc.scope, identifier->name) : nullptr;
  const Aggregate* named = symbol != nullptr ? symbol->aggregate : nullptr;
  return proc.firstAggregate.emplace(named != nullptr && !named->declaration->isInterface &&
                                             !hasAttribute(*named->declaration, "converts")
                                         ? named
                                         : nullptr);
}

/// Rules out, at little cost, the procs that take another number of arguments, or are for other records and
/// classes than the first argument's. A name may have an overload for every type in the program.
Procs plausibleProcs(Context& context, Procs procs, const Call& call) {
  constexpr size_t kFewProcs = 8;
  std::erase_if(procs,
                [&](const Proc* proc) { return !takesCount(*proc->declaration, call.arguments.size()); });
  const auto isNamed = [](const Argument& argument) { return !argument.name.empty(); };
  if (procs.size() <= kFewProcs || call.arguments.empty() || std::ranges::any_of(call.arguments, isNamed))
    return procs;
  const Value& first = call.arguments[0].value;
  const Composite* own = first.is(ValueKind::Data) ? compositeOf(context, first.type) : nullptr;
  if (own == nullptr || isPromotable(first)) return procs;
  std::erase_if(procs, [&](Proc* proc) {
    const Aggregate* wanted = firstAggregateOf(context, *proc);
    return wanted != nullptr && !own->derivesFrom(wanted);
  });
  return procs;
}

/// Parses the proc's body, if that was deferred.
const Candidate& completed(Context& context, const Candidate& candidate) {
  const ast::ProcDecl& declaration = *candidate.proc->declaration;
  if (declaration.deferredBody.valid() && !std::exchange(candidate.proc->isCompleted, true)) {
    context.input.parseBody(declaration);
    context.names.addBody(declaration);
  }
  return candidate;
}

/// Negative if the first candidate is the better match, positive if the second is, and 0 if neither.
int compare(Context& context, const Candidate& first, const Candidate& second, const Call& call) {
  bool firstWins = false;
  bool secondWins = false;
  int conversions = 0;
  int cost = 0;
  bool hasParams = false;
  for (const Slot& a : first.slots) {
    const auto b = std::find_if(second.slots.begin(), second.slots.end(),
                                [&](const Slot& slot) { return slot.argument == a.argument; });
    if (!a.argument || b == second.slots.end()) continue;
    const auto rank = [](const Slot& slot) {
      return std::tuple(slot.promotes, slot.cost, slot.generality, -slot.givenArguments);
    };
    firstWins |= rank(a) < rank(*b);
    secondWins |= rank(*b) < rank(a);
    const int weight = call.at(*a.argument).isParam ? 0 : 1;
    conversions += weight * ((a.cost != 0 ? 1 : 0) - (b->cost != 0 ? 1 : 0));
    cost += a.cost - b->cost;
    hasParams |= weight == 0 && a.cost != b->cost;
  }
  if (firstWins != secondWins) return firstWins ? -1 : 1;
  if (conversions != 0) return conversions;
  // Where each is better for some argument, only how params narrow can tell a program's procs apart.
  if (cost != 0 &&
      (hasParams || first.proc->scope->module->isLibrary || second.proc->scope->module->isLibrary))
    return cost;
  // Of two methods that blocks add to a type, the inner block's hides the other.
  const auto depth = [](const Proc& proc) {
    return proc.owner == nullptr && proc.isMethod() && proc.scope->frame != nullptr ? proc.scope->serial : 0;
  };
  if (depth(*first.proc) != depth(*second.proc)) return depth(*first.proc) > depth(*second.proc) ? -1 : 1;
  const bool hasWhere =
      first.proc->declaration->where != nullptr || second.proc->declaration->where != nullptr;
  if (first.proc->declaration->procKind != second.proc->declaration->procKind && !hasWhere) return 0;
  // To copy an `owned` is to take from it.
  const Candidate& reader = first.proc->declaration->returnIntent == Intent::Ref ? second : first;
  const bool mayTake = context.span() == context.frame->copied &&
                       reader.proc->declaration->returnIntent == Intent::ConstRef &&
                       reader.proc->declaration->procKind == ast::ProcKind::Proc;
  const Type* taken = mayTake ? instantiate(context, completed(context, reader)).result.type : nullptr;
  const bool isRead = context.span() == context.frame->read &&
                      (taken == nullptr || taken->management != ir::Management::Owned);
  const bool isConstant = isRead || (call.receiver.is(ValueKind::Data) && !call.receiver.isMutable &&
                                     !call.receiver.is(TypeKind::Class));
  // Between a value and a `const ref`, a scalar that nothing keeps a reference to is the value.
  const auto isPair = [](const Candidate& a, const Candidate& b) {
    return a.proc->declaration->returnIntent == Intent::ConstRef &&
           a.proc->declaration->procKind == ast::ProcKind::Proc && !refers(b.proc->declaration->returnIntent);
  };
  const Candidate* byReference = isPair(first, second) ? &first : (isPair(second, first) ? &second : nullptr);
  const Type* result = byReference != nullptr && context.span() != context.frame->bound
                           ? instantiate(context, completed(context, *byReference)).result.type
                           : nullptr;
  const bool wantsValue =
      result != nullptr && (context.span() == context.frame->copied || isCopiedByDefault(context, result));
  const auto preference = [&](const Candidate& candidate) {
    const ast::ProcDecl& declaration = *candidate.proc->declaration;
    return std::tuple(declaration.where != nullptr, (declaration.returnIntent == Intent::Ref) != isConstant,
                      (declaration.thisIntent == Intent::Ref) != isConstant,
                      (declaration.returnIntent == Intent::ConstRef) != wantsValue);
  };
  if (preference(first) == preference(second)) return 0;
  return preference(first) > preference(second) ? -1 : 1;
}

std::string callText(Context& context, const Call& call) {
  std::string text;
  for (const Argument& argument : call.arguments) {
    const Type* type = argument.value.isType() || isOpenProc(context, argument.value)
                           ? argument.value.type
                           : dataType(context, argument.value);
    text += concat(text.empty() ? "" : ", ", argument.name, argument.name.empty() ? "" : "=",
                   argument.value.isType() ? "type " : "",
                   type != nullptr ? type->name : describe(argument.value));
  }
  return concat(call.name, "(", text, ")");
}

Candidate best(Context& context, std::vector<Candidate>& candidates, const Call& call) {
  for (Candidate& candidate : candidates) {
    const auto beats = [&](const Candidate& other) {
      return &other == &candidate || compare(context, candidate, other, call) < 0;
    };
    if (!std::ranges::all_of(candidates, beats)) continue;
    const auto givesPlace = [](const Candidate& each) {
      return each.proc->declaration->returnIntent == Intent::Ref;
    };
    candidate.isReader = !givesPlace(candidate) && std::ranges::any_of(candidates, givesPlace);
    completed(context, candidate);
    return std::move(candidate);
  }
  Diagnostic diagnostic{
      .code = &code::kAmbiguousCall,
      .message = concat("more than one proc matches the call '", callText(context, call), "' equally well"),
      .help = "cast an argument to choose one"};
  for (const Candidate& candidate : candidates)
    diagnostic.notes.push_back({candidate.proc->declaration->nameSpan, "this one matches"});
  fail(context, std::move(diagnostic));
}

bool isLastResort(const Proc* proc) { return hasAttribute(*proc->declaration, "chpl.lastResort"); }

std::optional<Candidate> chooseAmong(Context& context, const std::vector<Procs>& levels, const Call& call,
                                     bool lastResorts, std::vector<Note>* reasons) {
  std::vector<Candidate> promoting;
  for (const Procs& level : levels) {
    std::vector<Candidate> direct;
    for (Proc* proc : reasons != nullptr ? level : plausibleProcs(context, level, call)) {
      if (isLastResort(proc) != lastResorts) continue;
      const std::string reason = addMatches(context, *proc, call, reasons != nullptr, direct);
      if (!reason.empty() && reasons != nullptr)
        reasons->push_back({proc->declaration->nameSpan, concat("this one does not match: ", reason)});
    }
    if (promoting.empty()) std::ranges::copy_if(direct, std::back_inserter(promoting), &Candidate::promotes);
    std::erase_if(direct, std::mem_fn(&Candidate::promotes));
    // A value finds a method of its type only where it has none of its own.
    const auto isOfType = [](const Candidate& each) {
      return each.proc->declaration->thisIntent == Intent::Type;
    };
    if (!std::ranges::all_of(direct, isOfType)) std::erase_if(direct, isOfType);
    if (!direct.empty()) return best(context, direct, call);
  }
  return promoting.empty() ? std::nullopt : std::optional(best(context, promoting, call));
}

}  // namespace

std::optional<Candidate> chooseOverload(Context& context, const std::vector<Procs>& levels, const Call& call,
                                        std::vector<Note>* reasons) {
  std::optional<Candidate> chosen = chooseAmong(context, levels, call, false, reasons);
  const auto hasLastResort = [](const Procs& level) { return std::ranges::any_of(level, isLastResort); };
  if (chosen || std::ranges::none_of(levels, hasLastResort)) return chosen;
  return chooseAmong(context, levels, call, true, reasons);
}

Candidate requireOverload(Context& context, const std::vector<Procs>& levels, const Call& call) {
  if (std::optional<Candidate> candidate = chooseOverload(context, levels, call))
    return std::move(*candidate);
  std::vector<Note> reasons;
  chooseOverload(context, levels, call, &reasons);
  if (reasons.size() > kMaxListedCandidates) {
    const size_t more = reasons.size() - kMaxListedCandidates;
    reasons.resize(kMaxListedCandidates);
    reasons.push_back({context.span(), concat(more, " more candidates are not shown")});
  }
  const bool constructs =
      call.name == "init" && !levels.empty() && !levels[0].empty() && levels[0][0]->owner != nullptr;
  const std::string subject =
      constructs ? concat("no initializer of '", levels[0][0]->owner->declaration->name, "'") : "no proc";
  fail(context, {.code = &code::kNoMatchingCall,
                 .message = concat(subject, " matches the call '", callText(context, call), "'"),
                 .notes = std::move(reasons)});
}

}  // namespace toyc::sema
