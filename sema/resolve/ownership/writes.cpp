#include "sema/resolve/interface/writes.h"

#include <algorithm>

#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

std::string textOf(const Context& context, const Instance* instance) {
  std::string text;
  for (size_t i = 0; instance != nullptr && i < instance->slots.size(); ++i)
    text += spell(context, instance->slots[i].value) + ",";
  return text;
}

std::optional<Span> refutationOf(const Context& context, const Usage::Assumption& assumption) {
  const auto known = context.refutations.find(assumption.span);
  if (known == context.refutations.end()) return std::nullopt;
  const auto found = known->second.find(textOf(context, assumption.instance) + assumption.receiver);
  return found != known->second.end() ? std::optional(found->second) : std::nullopt;
}

void markWritten(Context& context, Usage* usage, Span span) {
  std::vector<Usage::Source> work = {{usage, span}};
  while (!work.empty()) {
    const auto [next, write] = work.back();
    work.pop_back();
    if (next == nullptr || next->write) continue;
    next->write = write;
    llvm::append_range(work, next->sources);
    if (const std::optional<Usage::Assumption>& wrong = next->assumption)
      context.newRefutations[wrong->span].try_emplace(textOf(context, wrong->instance) + wrong->receiver,
                                                      write);
  }
}

Usage* makeUsage(Context& context, std::optional<Usage::Assumption> assumption) {
  const bool isAssumed = assumption.has_value();
  return &context.arena.usages.emplace_back(
      Usage{.assumption = std::move(assumption), .isAssumed = isAssumed});
}

void addSource(Context& context, Usage& usage, const Value& source) {
  if (source.usage == nullptr) return;
  usage.sources.push_back({source.usage, source.span});
  usage.isAssumed |= !usage.isFormal && source.usage->isAssumed;
  if (usage.write) markWritten(context, source.usage, source.span);
}

/// Applies `change` to a value, or to the elements of a sequence.
Value forEachPart(const Value& value, const std::function<Value(const Value&)>& change) {
  return value.is(ValueKind::Sequence) ? sequenceValue(mapped(*value.sequence, change)) : change(value);
}

/// Whether a formal of this type with no intent may be written: an array, an atomic, or a tuple that has one
/// or its address.
bool isWritableByDefault(const Context& context, const Type* type) {
  if (type->is(TypeKind::Pointer) && type->isNative) type = type->element;
  if (!type->is(TypeKind::Tuple)) return isSharedByTasks(context, type);
  if (type->element != nullptr) return isWritableByDefault(context, type->element);
  return std::ranges::any_of(
      type->fields, [&](const ir::Field& field) { return isWritableByDefault(context, field.type); });
}

}  // namespace

void reportOuterVariable(Context& context, const Value& value, Name op) {
  const Scope& loop = *value.frozenBy;
  const Span header = *loop.parallelHeader;
  const Name name = value.owner != nullptr ? value.owner->name : context.sources.text(value.span);
  static const std::map<Name, Name> kReductions = {
      {"+=", "+"}, {"-=", "+"},   {"*=", "*"},   {"&=", "&"},    {"|=", "|"},
      {"^=", "^"}, {"&&=", "&&"}, {"||=", "||"}, {"min", "min"}, {"max", "max"}};
  const auto reduction = value.expr->op == Op::Variable ? kReductions.find(op) : kReductions.end();
  const std::string intent =
      reduction != kReductions.end() ? concat(reduction->second, " reduce ", name) : concat("ref ", name);
  const bool hasClause = !loop.intents->empty();
  const uint32_t end = hasClause ? loop.intents->back().span.end
                                 : header.end - (context.sources.text(header).starts_with('[') ? 1 : 0);
  const std::string clause =
      hasClause ? concat("'", intent, "' to its 'with' clause") : concat("'with (", intent, ")'");
  fail(context, {.code = &code::kOuterVariable,
                 .span = value.span,
                 .message = concat(
                     "'", name, "' is declared outside this parallel construct, so it is read-only inside"),
                 .notes = {{header, "the parallel construct is here"}},
                 .help = reduction != kReductions.end()
                             ? concat("to combine the values of all iterations, add ", clause)
                             : concat("if no two iterations write it at once, add ", clause,
                                      "; for a copy in each task, use 'in ", name, "'"),
                 .fixes = {{{header.file, end, end}, hasClause ? ", " + intent : " with (" + intent + ")"}}});
}

void noteWrite(Context& context, const Value& value) { markWritten(context, value.usage, value.span); }

void requireMutable(Context& context, const Value& value, Name action) {
  noteWrite(context, value);
  // After a refuted assumption this round only serves to find more of them.
  const bool isAssumed = value.usage != nullptr && value.usage->isAssumed;
  if (value.is(ValueKind::Data) && (value.isMutable || (isAssumed && value.expr->isPlace()))) return;
  if (value.frozenBy != nullptr) reportOuterVariable(context, value, {});
  const Symbol* symbol = value.owner;
  const std::string_view text = value.span.valid() ? context.sources.text(value.span) : "this";
  Diagnostic diagnostic{
      .code = &code::kNotAssignable,
      .span = value.span,
      .message = concat("'", text, "' is ", value.is(ValueKind::Data) ? "constant" : describe(value),
                        ", so it cannot be ", action)};
  if (symbol != nullptr && symbol->name == "this") {
    diagnostic.help = "a method that changes its record is declared 'proc ref'";
  } else if (symbol != nullptr && !symbol->name.empty() && !symbol->value.isMutable) {
    diagnostic.notes.push_back({symbol->span, concat("'", symbol->name, "' is declared here")});
    diagnostic.help = symbol->isFormal ? concat("declare the formal 'ref ", symbol->name,
                                                "' to change the caller's variable, or 'in ", symbol->name,
                                                "' to change a copy")
                                       : "";
  }
  fail(context, std::move(diagnostic));
}

bool isKnownWritten(const Context& context, Span call) {
  return refutationOf(context, {call, context.frame->instance}).has_value();
}

std::optional<Span> knownWriteBy(const Context& context, const Proc& method, const Type* record) {
  if (context.refutations.empty()) return std::nullopt;
  return refutationOf(context, {.span = method.declaration->nameSpan, .receiver = record->name});
}

void reportUndeclaredWrite(Context& context, const Proc& method, const Type* record) {
  const std::optional<Span> write = knownWriteBy(context, method, record);
  if (!write) return;
  const ast::ProcDecl& declaration = *method.declaration;
  const uint32_t start =
      (declaration.receiver != nullptr ? declaration.receiver->span : declaration.nameSpan).begin;
  report(context,
         {.code = &code::kImplicitRefMethod,
          .span = declaration.nameSpan,
          .message = concat("'", declaration.name, "' changes its record, but is not declared 'ref'"),
          .notes = {{write->valid() ? *write : declaration.nameSpan, "it does so here"}},
          .help = "write 'ref' before its name",
          .fixes = {{{declaration.span.file, start, start}, "ref "}}});
}

bool isLentToResult(const Proc& proc, const Slot& slot) {
  return slot.formal == nullptr && slot.intent == Intent::Ref &&
         proc.declaration->thisIntent == Intent::Default && proc.declaration->returnIntent == Intent::Ref;
}

Usage* makeFormalUsage(Context& context, const Proc& proc, const Slot& slot) {
  const ast::ProcDecl& declaration = *proc.declaration;
  if (!slot.isPassed() || (slot.intent != Intent::Default && !isLentToResult(proc, slot))) return nullptr;
  const Type* type = slot.value.type;
  const bool isOwnRecord = slot.formal == nullptr && type->is(TypeKind::Record);
  if (!isOwnRecord && !isWritableByDefault(context, type)) return nullptr;
  const bool assumes = isOwnRecord && slot.intent == Intent::Default && !proc.scope->module->isLibrary &&
                       !knownWriteBy(context, proc, type);
  Usage* usage = makeUsage(context, assumes ? std::optional(Usage::Assumption{.span = declaration.nameSpan,
                                                                              .receiver = type->name})
                                            : std::nullopt);
  usage->isFormal = true;
  usage->lendsArrays = type->is(TypeKind::Tuple);
  return usage;
}

Usage* elementUsage(Context& context, Usage* tuple, size_t index) {
  if (tuple == nullptr || !tuple->lendsArrays) return tuple;
  Usage*& element = tuple->elements[index];
  if (element == nullptr)
    element = &context.arena.usages.emplace_back(Usage{.isFormal = true, .lendsArrays = true});
  return element;
}

void passUsage(Context& context, Usage* formal, const Value& actual) {
  if (formal == nullptr) return;
  if (actual.is(ValueKind::Pack)) {
    for (size_t i = 0; i < actual.items.size(); ++i) {
      const Value& item = actual.items[i];
      if (item.is(ValueKind::Data) && !isWritableByDefault(context, item.type)) continue;
      passUsage(context, formal, item);
      passUsage(context, elementUsage(context, formal, i), item);
    }
    return;
  }
  if (!actual.is(ValueKind::Data)) return;
  for (size_t i = 0; actual.is(TypeKind::Tuple) && i < actual.type->fields.size(); ++i) {
    Value element = actual;
    element.type = actual.type->fields[i].type;
    element.usage = elementUsage(context, actual.usage, i);
    if (isWritableByDefault(context, element.type))
      passUsage(context, elementUsage(context, formal, i), element);
  }
  addSource(context, *formal, actual);
  const bool isCallers = actual.usage != nullptr && actual.usage->lendsArrays;
  if (actual.isMutable || isCallers || actual.owner == nullptr ||
      !isWritableByDefault(context, actual.type) || context.sources.isLibrary(actual.span))
    return;
  context.agenda.finalChecks.emplace_back([&context, formal, actual] {
    if (formal->write) requireMutable(context, actual, "passed to a proc that changes it");
  });
}

bool derivesFrom(const Value& value, const Usage* formal) {
  std::vector<const Usage*> work = {value.usage};
  while (formal != nullptr && !work.empty()) {
    const Usage* next = work.back();
    work.pop_back();
    if (next == formal || llvm::is_contained(llvm::make_second_range(formal->elements), next)) return true;
    for (size_t i = 0; next != nullptr && !next->isFormal && i < next->sources.size(); ++i)
      work.push_back(next->sources[i].usage);
  }
  return false;
}

Value asPartOf(Context& context, const Value& part, const Value& whole) {
  // A parallel loop shares a collection's elements, and the library knows which of its own may change.
  const bool isConstant = !whole.isMutable && whole.owner != nullptr && whole.frozenBy == nullptr &&
                          !context.sources.isLibrary(context.span());
  if (!isConstant && whole.usage == nullptr) return part;
  return forEachPart(part, [&context, whole, isConstant](Value each) {
    each.isMutable &= !isConstant;
    Usage* usage = makeUsage(context, std::nullopt);
    addSource(context, *usage, each);
    addSource(context, *usage, whole);
    each.usage = usage;
    return each;
  });
}

Value assumeUnwritten(Context& context, const Value& result, const Call& call) {
  // The choice was forced, unless this call or its receiver is only assumed to be read.
  const bool isRead = context.span() == context.frame->read;
  if (!isRead && call.receiver.usage == nullptr) return result;
  Usage* usage =
      makeUsage(context, isRead ? std::optional(Usage::Assumption{context.span(), context.frame->instance})
                                : std::nullopt);
  addSource(context, *usage, result);
  if (!call.receiver.is(TypeKind::Class)) addSource(context, *usage, call.receiver);
  return forEachPart(result, [usage](Value each) {
    each.usage = usage;
    return each;
  });
}

}  // namespace toyc::sema
