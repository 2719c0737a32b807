#include "sema/resolve/interface/construction.h"

#include <algorithm>

#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/errors.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

using FieldValues = std::map<const FieldDeclaration*, Value>;

Procs initializersOf(Context& context, Aggregate& aggregate) {
  return ownMethods(context, aggregate, "init");
}

/// The formals of the initializer that the compiler writes: inherited fields first.
void collectFormals(Context& context, Aggregate& part, const Aggregate& whole,
                    std::vector<const FieldDeclaration*>& formals) {
  if (part.parent != nullptr && initializersOf(context, *part.parent->aggregate).empty())
    collectFormals(context, *part.parent->aggregate, whole, formals);
  for (const FieldDeclaration& field : part.fields) {
    if (field.isStored() ||
        std::find(whole.generics.begin(), whole.generics.end(), &field) != whole.generics.end())
      formals.push_back(&field);
  }
}

/// Matches arguments to fields. Fields in `known` take no argument by position.
FieldValues assignToFields(Context& context, Aggregate& aggregate, const Arguments& arguments,
                           FieldValues known) {
  std::vector<const FieldDeclaration*> formals;
  collectFormals(context, aggregate, aggregate, formals);
  const Name name = aggregate.declaration->name;
  if (aggregate.declaration->isUnion && !arguments.empty())
    fail(context, code::kNoMatchingCall, {}, concat("the union '", name, "' takes no arguments"),
         "make it, and then assign one field");
  for (const bool byName : {true, false}) {
    for (const Argument& argument : arguments) {
      if (argument.name.empty() == byName) continue;
      const auto found = std::find_if(formals.begin(), formals.end(), [&](const FieldDeclaration* field) {
        return byName ? field->name == argument.name : !known.contains(field);
      });
      if (found == formals.end()) {
        fail(context, {&code::kNoMatchingCall,
                       argument.value.span,
                       byName ? concat("'", name, "' has no field '", argument.name, "'")
                              : concat("'", name, "' has ", counted(formals.size(), "field"),
                                       ", but more arguments are given"),
                       {{aggregate.declaration->nameSpan, concat("'", name, "' is declared here")}}});
      }
      known[*found] = argument.value;
    }
  }
  return known;
}

/// The type and param fields that `arguments`, one for each generic, settles.
FieldValues knownFields(const Aggregate& aggregate, const Values& arguments) {
  FieldValues known;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!aggregate.generics[i]->isStored() && arguments[i].type != nullptr)
      known[aggregate.generics[i]] = arguments[i];
  }
  return known;
}

/// A user's `init` gets the known types and params as named arguments, if it takes them. One that takes more
/// of them comes first.
Call initializerCall(Context& context, Aggregate& aggregate, const Value& self, const Arguments& arguments,
                     const FieldValues& known) {
  Call plain{.name = "init", .receiver = self, .arguments = arguments, .isDirect = true, .mayPromote = false};
  Call chosen = plain;
  for (Proc* initializer : initializersOf(context, aggregate)) {
    Call call = plain;
    for (const ast::Formal& formal : initializer->declaration->formals) {
      const auto field = std::find_if(known.begin(), known.end(), [&](const auto& each) {
        return each.first->name == formal.pattern.name;
      });
      if (field != known.end()) call.arguments.push_back({formal.pattern.name, field->second});
    }
    if (call.arguments.size() > chosen.arguments.size() && chooseOverload(context, {{initializer}}, call))
      chosen = call;
  }
  return chosen;
}

void deduce(Context& context, Aggregate& aggregate, const Arguments& arguments, FieldValues& known,
            unsigned depth = 0);

/// `this`, as far as it is known when the field `next` is about to be initialized.
void describeSelf(Context& context, Aggregate& aggregate, const FieldValues& known, Name next) {
  Pattern partial{.kind = Pattern::Kind::Aggregate, .aggregate = &aggregate, .isOpen = true};
  for (const FieldDeclaration* field : aggregate.generics)
    partial.arguments.push_back(known.contains(field) && !field->isStored() ? known.at(field) : Value());
  Value& self = findSymbol(context, context.frame->scope, "this")->value;
  self = patternValue(context, partial);
  for (const FieldDeclaration& field : aggregate.fields) {
    if (field.name == next) return;
    if (known.contains(&field) ? !field.isStored() : next.empty()) continue;
    compiles(context, [&] {
      const SaveAndRestore inside(context.frame->scope, makeScope(context, aggregate.scope));
      context.frame->scope->hasReceiver = true;
      define(context, context.frame->scope, "this", {}, self);
      const Value type =
          field.type != nullptr ? withDefaults(context, analyzeType(context, *field.type)) : Value();
      Value value = known.contains(&field) ? known.at(&field) : Value();
      if (value.is(ValueKind::None) && field.initializer != nullptr)
        value = analyze(context, *field.initializer);
      if (field.isStored())
        value = standIn(context, type.is(ValueKind::Type) ? type.type : storedType(context, value));
      if (!value.is(ValueKind::None)) partial.fields.push_back({field.name, value});
    });
    self = patternValue(context, partial);
  }
}

/// Reads what the statements of an `init` give to generic fields, without knowing the type that they make.
void deduceFromBody(Context& context, Aggregate& aggregate, const ast::Block& body, FieldValues& known,
                    unsigned depth) {
  for (const ast::Stmt* statement : body.statements) {
    const auto& generics = aggregate.generics;
    if (statement->kind == ast::StmtKind::InitThis ||
        std::all_of(generics.begin(), generics.end(),
                    [&](const auto* field) { return known.contains(field); }))
      return;
    const Name name = assignedField(*statement);
    describeSelf(context, aggregate, known, name);
    const auto field =
        std::find_if(generics.begin(), generics.end(), [&](const auto* each) { return each->name == name; });
    const ast::Call* call = ast::callOf(*statement);
    const Name target = call != nullptr ? delegationTarget(*call) : Name();
    if (field != generics.end()) {
      if (!known.contains(*field)) known[*field] = analyze(context, *statement->cast<ast::Assign>().value);
    } else if (const auto own = std::ranges::find(aggregate.fields, name, &FieldDeclaration::name);
               own != aggregate.fields.end()) {
      known.try_emplace(&*own);
    } else if (const auto* block = statement->as<ast::Block>()) {
      const SaveAndRestore inside(context.frame->scope, makeScope(context, context.frame->scope));
      deduceFromBody(context, aggregate, *block, known, depth);
    } else if (target == "this" || (target == "super" && aggregate.parent != nullptr)) {
      deduce(context, target == "this" ? aggregate : *aggregate.parent->aggregate,
             analyzeArguments(context, call->arguments), known, depth + 1);
    } else if (statement->kind == ast::StmtKind::Variables) {
      const SaveAndRestore quiet(context.silence, context.silence + 1);
      const SaveAndRestore uncounted(context.abandoned);
      analyzeStatement(context, *statement);
    } else if (const auto* branch = statement->as<ast::If>()) {
      Value condition;
      compiles(context, [&] { condition = analyze(context, *branch->condition); });
      const ast::Block* taken =
          condition.isParam && !paramBool(context, condition) ? branch->otherwise : branch->then;
      if (taken != nullptr) deduceFromBody(context, aggregate, *taken, known, depth);
    }
  }
}

void deduceFromCandidate(Context& context, Aggregate& aggregate, const Candidate& candidate,
                         FieldValues& known, unsigned depth) {
  Instance& instance = context.arena.instances.emplace_back(
      Instance{.proc = candidate.proc, .caller = context.frame->instance, .callSpan = context.span()});
  Scope* scope =
      makeScope(context, bindFormals(context, *candidate.proc, candidate.slots, valuesOf(candidate.slots)));
  const SaveAndRestore<Control> inside(*context.frame, Control{.scope = scope, .instance = &instance});
  const ast::Block* body = candidate.proc->declaration->body;
  if (body == nullptr) return;
  // An `in` formal is a variable of the initializer, which may give its object away.
  for (const auto& [name, formal] : scope->parent->symbols) {
    if (std::ranges::any_of(candidate.slots, [&](const Slot& slot) {
          return slot.intent == Intent::In && slot.formal != nullptr && slot.formal->pattern.name == name;
        }))
      formal->block = context.build().block;
  }
  std::vector<const ast::Stmt*> helpers;
  std::ranges::copy_if(body->statements, std::back_inserter(helpers), [](const ast::Stmt* each) {
    const auto* proc = each->as<ast::ProcDecl>();
    return each->kind == ast::StmtKind::Use ||
           (proc != nullptr && proc->receiver == nullptr && proc->procKind != ast::ProcKind::Operator);
  });
  declareAhead(context, scope, helpers);
  deduceFromBody(context, aggregate, *body, known, depth);
  for (const FieldDeclaration& field : aggregate.fields) {
    if (depth == 0 && field.intent == Intent::Param && !known.contains(&field) &&
        field.initializer == nullptr && field.type != nullptr)
      compiles(context, [&] {
        known[&field] = defaultParam(context, requireType(context, analyzeType(context, *field.type)).type);
      });
  }
}

void deduce(Context& context, Aggregate& aggregate, const Arguments& arguments, FieldValues& known,
            unsigned depth) {
  constexpr unsigned kMaxDelegations = 64;
  if (depth > kMaxDelegations)
    fail(context, code::kCircularDefinition, {}, "these initializers call each other without end");
  const Procs initializers = initializersOf(context, aggregate);
  if (initializers.empty()) {
    known = assignToFields(context, aggregate, arguments, known);
    return;
  }
  const Value self =
      patternValue(context, {.kind = Pattern::Kind::Aggregate, .aggregate = &aggregate, .isOpen = true});
  deduceFromCandidate(
      context, aggregate,
      requireOverload(context, {initializers}, initializerCall(context, aggregate, self, arguments, known)),
      known, depth);
}

/// `find` adds what an initializer says of the generic fields to what the pattern does.
Composite& deduceComposite(Context& context, const Pattern& pattern,
                           llvm::function_ref<void(FieldValues&)> find) {
  Aggregate& aggregate = *pattern.aggregate;
  const auto& generics = genericsOf(context, aggregate);
  Values chosen = pattern.arguments;
  chosen.resize(generics.size());
  if (!generics.empty()) {
    probe(context, [&] {
      FieldValues known = knownFields(aggregate, pattern.arguments);
      find(known);
      const SaveAndRestore inlined(context.frame->inlineArrayBytes, kInlineArrayBytes);
      for (size_t i = 0; i < generics.size(); ++i) {
        if (known.contains(generics[i]))
          chosen[i] = generics[i]->isStored() ? Value::of(storedType(context, known[generics[i]]))
                                              : known[generics[i]];
      }
    });
  }
  if (Composite* composite = instantiate(context, aggregate, chosen)) return *composite;
  size_t missing = 0;
  while (missing + 1 < generics.size() &&
         (!chosen[missing].is(ValueKind::None) || generics[missing]->initializer != nullptr))
    ++missing;
  fail(context, {&code::kNoMatchingCall,
                 {},
                 concat("nothing says what '", generics[missing]->name, "' is in this '",
                        aggregate.declaration->name, "'"),
                 {{generics[missing]->span, "it is declared here"}}});
}

Value viewAs(Context& context, const Value& self, const Composite& composite) {
  return composite.irClass != nullptr ? Value::data(context.build().convert(self.expr, composite.type))
                                      : self;
}

void initializeFields(Context& context, Composite& composite, const Value& self, const FieldValues& values) {
  if (Composite* parent = composite.parent) {
    if (initializersOf(context, *parent->aggregate).empty()) {
      initializeFields(context, *parent, viewAs(context, self, *parent), values);
    } else {
      runInitializer(context, *parent, viewAs(context, self, *parent), {});
    }
  }
  for (size_t i = firstOwnField(composite); i < composite.fields->size(); ++i) {
    const auto value = values.find(composite.declarations[i]);
    guarded(
        context,
        [&] {
          initializeField(context, composite, self, i, value != values.end() ? value->second : Value());
        },
        [&] { releaseFields(context, composite, self, i); });
  }
}

void runPostinit(Context& context, Composite& composite, const Value& self) {
  const Call call{.name = "postinit", .receiver = viewAs(context, self, composite), .isDirect = true};
  const std::optional<Candidate> own =
      chooseOverload(context, {ownMethods(context, *composite.aggregate, "postinit")}, call);
  const bool callsParent = own && own->proc->summary().callsInherited;
  if (composite.parent != nullptr && !callsParent) runPostinit(context, *composite.parent, self);
  if (own) emitCall(context, *own, call);
}

void complete(Context& context, Composite& composite, const Value& self) {
  guarded(
      context, [&] { runPostinit(context, composite, self); }, [&] { finalize(context, composite, self); });
}

Value makeRecord(Context& context, Composite& record, llvm::function_ref<void(const Value&)> initialize) {
  const Value self = Value::data(context.build().local(record.type, context.build().zero(record.type)), true);
  initialize(self);
  complete(context, record, self);
  return temporary(context, self.expr);
}

void initializeWith(Context& context, Composite& composite, const Value& self, const Arguments& arguments,
                    const FieldValues& known) {
  completeFields(context, composite);
  Aggregate& aggregate = *composite.aggregate;
  const Procs initializers = initializersOf(context, aggregate);
  if (initializers.empty()) {
    initializeFields(context, composite, self, assignToFields(context, aggregate, arguments, known));
  } else {
    callProcs(context, {initializers}, initializerCall(context, aggregate, self, arguments, known));
  }
}

Call copyCall(const Value& self, const Value& value) {
  return {
      .name = "init=", .receiver = self, .arguments = {{{}, value}}, .isDirect = true, .mayPromote = false};
}

}  // namespace

Value construct(Context& context, const Value& type, const Arguments& arguments, Name management) {
  Composite* composite = type.is(ValueKind::Type) ? compositeOf(context, type.type) : nullptr;
  if (composite == nullptr &&
      (!type.is(ValueKind::Pattern) || type.pattern->kind != Pattern::Kind::Aggregate)) {
    fail(context, code::kInvalidType, type.span,
         concat("'new' makes records and classes, not ", describe(type)));
  }
  const FieldValues known = composite != nullptr
                                ? knownFields(*composite->aggregate, composite->arguments)
                                : knownFields(*type.pattern->aggregate, type.pattern->arguments);
  if (composite == nullptr)
    composite = &deduceComposite(context, *type.pattern, [&](FieldValues& found) {
      deduce(context, *type.pattern->aggregate, arguments, found);
    });
  if (composite->irClass == nullptr) {
    if (!management.empty())
      fail(context, code::kInvalidType, type.span,
           concat("'", composite->type, "' is a record, so it cannot be '", management, "'"));
    Value record = makeRecord(context, *composite, [&](const Value& self) {
      initializeWith(context, *composite, self, arguments, known);
    });
    for (const Argument& argument : arguments) {
      const Value& value = argument.value;
      const bool isLent = value.is(TypeKind::Class) && value.type->management == ir::Management::Owned &&
                          value.owner != nullptr && !value.owner->mayBeNil;
      record.lender = shorterLived(record.lender, isLent ? value.owner : value.lender);
    }
    return record;
  }
  const Value self = Value::data(allocateObject(context, composite->irClass));
  const auto initialize = [&] {
    initializeWith(context, *composite, self, arguments, known);
    complete(context, *composite, self);
  };
  guarded(context, initialize, [&] { context.build().intrinsic(ir::Intrinsic::FreeObject, {self.expr}); });
  ir::Management chosen = type.is(ValueKind::Type) ? type.type->management
                                                   : type.pattern->management.value_or(ir::Management::Owned);
  if (!management.empty())
    chosen = decorate(context, management, Value::of(composite->type)).type->management;
  const Type* result = context.types.reference(
      composite->irClass, chosen == ir::Management::Borrowed ? ir::Management::Owned : chosen, false);
  const Value object = temporary(context, context.build().convert(self.expr, result));
  if (chosen == ir::Management::Shared) context.build().append(tree::StartCounting{object.expr});
  if (management == "borrowed") return convert(context, object, composite->type);
  const bool isNilable =
      type.is(ValueKind::Type) && type.type->isNilable && !context.sources.isLibrary(context.span());
  return isNilable ? convert(context, object, makeNilable(context, Value::of(result)).type) : object;
}

Value constructDefault(Context& context, Composite& record) {
  return construct(context, Value::of(record.type), {});
}

bool canInitializeFrom(Context& context, Composite& record, const Value& value) {
  const Procs initializers = ownMethods(context, *record.aggregate, "init=");
  return !initializers.empty() &&
         chooseOverload(context, {initializers}, copyCall(standIn(context, record.type), value));
}

Composite* deduceFromValue(Context& context, const Pattern& record, const Value& value) {
  Aggregate* aggregate = record.aggregate;
  if (record.kind != Pattern::Kind::Aggregate || aggregate->declaration->isClass ||
      hasAttribute(*aggregate->declaration, "converts"))
    return nullptr;
  Composite* found = nullptr;
  compiles(context, [&] {
    const Candidate copier = requireOverload(context, {ownMethods(context, *aggregate, "init=")},
                                             copyCall(patternValue(context, record), value));
    found = &deduceComposite(context, record, [&](FieldValues& known) {
      deduceFromCandidate(context, *aggregate, copier, known, 0);
    });
  });
  return found;
}

Value initializeFrom(Context& context, Composite& record, const Value& value) {
  return makeRecord(context, record, [&](const Value& self) {
    callProcs(context, {ownMethods(context, *record.aggregate, "init=")}, copyCall(self, value));
  });
}

void runInitializer(Context& context, Composite& composite, const Value& self, const Arguments& arguments) {
  const bool givesTypes = std::any_of(arguments.begin(), arguments.end(), [](const Argument& argument) {
    return argument.name.empty() && argument.value.isType();
  });
  initializeWith(context, composite, self, arguments,
                 givesTypes ? FieldValues() : knownFields(*composite.aggregate, composite.arguments));
}

Value declaredTypeOfField(Context& context, Composite& composite, const Value& self, size_t index) {
  const FieldDeclaration& field = *composite.declarations[index];
  Value declared = Value::of((*composite.fields)[index].type);
  const bool hasBounds = declared.type->is(TypeKind::Array) || countDomains(declared.type) != 0 ||
                         isIrregular(context, declared.type);
  if (!hasBounds || field.isGeneric) return declared;
  // With no type of its own, it may be over the domain of the field that it copies.
  for (const Dependent& each : composite.dependents) {
    if (field.type != nullptr || each.field != index) continue;
    declared.items = {fieldAt(context, self, each.domain), Value::of(declared.type->element)};
    return detachedFrom(context, self.expr, declared);
  }
  if (field.type == nullptr) return declared;
  const SaveAndRestore inside(context.frame->scope, fieldScope(context, composite, self));
  const SaveAndRestore outside(context.frame->construction, static_cast<Construction*>(nullptr));
  declared.items = analyzeType(context, *field.type).items;
  declared.span = field.type->span;
  return composite.irClass == nullptr ? detachedFrom(context, self.expr, declared) : declared;
}

void initializeField(Context& context, Composite& composite, const Value& self, size_t index,
                     const Value& value) {
  const FieldDeclaration& field = *composite.declarations[index];
  const ir::Expr* place = fieldAt(context, self, index).expr;

  scoped(context, [&] {
    const SaveAndRestore inOrder(context.frame->isDataParallel, false);
    const SaveAndRestore unfinished(context.frame->initializesField, true);
    const Value declared = declaredTypeOfField(context, composite, self, index);
    Value initial = value;
    {
      const SaveAndRestore inside(context.frame->scope, fieldScope(context, composite, self));
      const SaveAndRestore outside(context.frame->construction, static_cast<Construction*>(nullptr));
      if (initial.is(ValueKind::None) && field.initializer != nullptr)
        initial = analyzeRead(context, *field.initializer);
    }
    if (initial.isTemporary && isOwning(initial.type) && declared.type->is(TypeKind::Class) &&
        declared.type->management == ir::Management::Borrowed && context.frame->construction != nullptr)
      fail(context, code::kDanglingBorrow, initial.span,
           concat("the field '", field.name, "' would outlive the object that it borrows from a temporary"),
           "make the field 'owned'");
    initializePart(context, place,
                   initial.is(ValueKind::None) ? defaultValue(context, declared, field.name)
                                               : initialValue(context, initial, declared, field.name));
    if (declared.items.empty()) noteGivenTo(context, composite, place);
    if (composite.irClass != nullptr && field.intent == Intent::Var) noteNewDomains(context, place);
  });
}

}  // namespace toyc::sema
