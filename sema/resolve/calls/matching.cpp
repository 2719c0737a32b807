#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/closures.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/externs.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/overloads.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

/// The type or pattern of a method's `this`.
const Value& receiverOf(Context& context, Proc& method) {
  if (!method.receiver.is(ValueKind::None)) return method.receiver;
  if (method.owner != nullptr)
    return method.receiver = patternValue(context, {.kind = Pattern::Kind::Aggregate,
                                                    .aggregate = method.owner,
                                                    .isOpen = !genericsOf(context, *method.owner).empty()});
  const SaveAndRestore inside(context.frame->scope, method.scope);
  probe(context, [&] { method.receiver = analyzeType(context, *method.declaration->receiver); });
  return method.receiver;
}

bool isNamedClass(const Value& type) { return isClassPattern(type) && type.pattern->aggregate != nullptr; }

/// A tuple's pattern gives its size too.
int64_t givenArguments(const Pattern& pattern) {
  using Kind = Pattern::Kind;
  if (pattern.kind != Kind::Aggregate && pattern.kind != Kind::Array && pattern.kind != Kind::Tuple) return 0;
  const int64_t count =
      std::ranges::count_if(pattern.arguments, [](const Value& each) { return each.type != nullptr; });
  return count + (pattern.kind == Kind::Tuple && !pattern.arguments.empty() ? 1 : 0);
}

/// The first formal of a type such as `int(?w)` whose width another formal's type names, or null. The proc
/// stands for one with each width.
const ast::Formal* formalThatSetsWidth(const Proc& proc) {
  if (proc.scope->module->isLibrary) return nullptr;
  const auto& formals = proc.declaration->formals;
  const auto widthOf = [](const ast::Formal& formal) -> const ast::Expr* {
    const auto* call = formal.type != nullptr ? formal.type->as<ast::Call>() : nullptr;
    const auto isCalled = [&](Name name) { return ast::isNamed(*call->callee, name); };
    return call != nullptr && call->arguments.size() == 1 &&
                   (isCalled("int") || isCalled("uint") || isCalled("real"))
               ? call->arguments[0].value
               : nullptr;
  };
  for (const ast::Formal& formal : formals) {
    const auto* query = widthOf(formal) != nullptr ? widthOf(formal)->as<ast::Query>() : nullptr;
    const auto shares = [&](const ast::Formal& other) {
      return widthOf(other) != nullptr && ast::isNamed(*widthOf(other), query->name);
    };
    if (query != nullptr && !formal.isVariadic && std::ranges::any_of(formals, shares)) return &formal;
  }
  return nullptr;
}

void addNames(const ast::Expr& expr, std::vector<Name>& names) {
  if (const auto* identifier = expr.as<ast::Identifier>()) names.push_back(identifier->name);
  ast::forEachChild(expr, [&](const ast::Expr& child) { addNames(child, names); }, [](const ast::Stmt&) {});
}

/// Most formals need no declaration while a call is matched, since no type, default or `where` names them.
bool isNeededBySignature(Proc& proc, const ast::Formal& formal) {
  if (formal.isVariadic || !formal.pattern.elements.empty() ||
      (formal.type != nullptr && ast::holds(*formal.type, ast::ExprKind::Query)))
    return true;
  if (!proc.namesInSignature) {
    std::vector<Name>& names = proc.namesInSignature.emplace();
    for (const ast::Formal& each : proc.declaration->formals) {
      for (const ast::Expr* part : {each.type, each.defaultValue, each.count}) {
        if (part != nullptr) addNames(*part, names);
      }
    }
    if (proc.declaration->where != nullptr) addNames(*proc.declaration->where, names);
  }
  return llvm::is_contained(*proc.namesInSignature, formal.pattern.name);
}

/// As `R(?t)` does.
bool asksForArgument(const ast::Expr& type) {
  if (const auto* decorated = type.as<ast::Decorated>()) return asksForArgument(*decorated->type);
  const auto* call = type.as<ast::Call>();
  return call != nullptr && std::ranges::any_of(call->arguments, [](const ast::Argument& each) {
           const auto* query = each.value->as<ast::Query>();
           return query != nullptr && !query->name.empty();
         });
}

/// Matches one call against one proc.
class Matcher {
 public:
  Matcher(Context& context, Proc& proc, const Call& call, bool explains)
      : context_(context),
        declaration_(*proc.declaration),
        call_(call),
        explains_(explains),
        candidate_{.proc = &proc} {}

  /// Takes this many bits for the width that the formal asks for.
  void setWidth(const ast::Formal* formal, unsigned bits) {
    sized_ = formal;
    bits_ = bits;
  }

  /// Returns why the proc does not apply, or "".
  std::string run() {
    if (candidate_.proc->isMethod() == call_.receiver.is(ValueKind::None))
      return candidate_.proc->isMethod() ? "it is a method" : "it is not a method";
    std::vector<Name> names;
    for (const Argument& argument : call_.arguments) names.push_back(argument.name);
    if (candidate_.proc->isMethod())
      candidate_.slots.push_back({.intent = declaration_.thisIntent, .argument = 0});
    std::string reason = assignArguments(declaration_, names, candidate_.slots.size(), candidate_.slots);
    if (reason.empty()) probe(context_, [&] { reason = matchTypes(); });
    return reason;
  }

  Candidate take() { return std::move(candidate_); }

 private:
  std::string matchTypes() {
    Frame& frame = *context_.frame;
    const bool isOutermost = frame.callScope == nullptr;
    const SaveAndRestore callSpan(frame.callSpan, isOutermost ? context_.span() : frame.callSpan);
    const SaveAndRestore callScope(frame.callScope, isOutermost ? frame.scope : frame.callScope);
    FormalScope formals(context_, *candidate_.proc);
    const SaveAndRestore inside(context_.frame->scope, formals.scope());
    auto& slots = candidate_.slots;
    for (size_t i = 0; i < slots.size(); ++i) {
      Slot& slot = slots[i];
      const Value actual =
          slot.argument ? call_.at(*slot.argument) : analyze(context_, *slot.formal->defaultValue);
      if (slot.formal == nullptr) {
        if (!matchReceiver(slot, actual)) return concat("it cannot be called on ", describe(actual));
      } else {
        const Value wanted = wantedBy(i);
        if (!matchDefault(slot, actual, wanted) && !matchArgument(slot, actual, wanted))
          return mismatch(slot, actual, wanted);
        if (slot.formal->isVariadic &&
            (slot.formal->count == nullptr || slot.formal->count->kind != ast::ExprKind::Integer))
          ++slot.generality;
        if (slot.cost != 0 && slot.formal->isVariadic && slot.formal->type != nullptr &&
            slot.formal->type->kind == ast::ExprKind::Query && !candidate_.proc->scope->module->isLibrary)
          return mismatch(slot, actual, wanted);
      }
      candidate_.promotes |= slot.promotes;
      if (slot.formal == nullptr || isNeededBySignature(*candidate_.proc, *slot.formal))
        formals.bind(slots, i, slot.value);
    }
    for (const ast::Formal& formal : declaration_.formals) {
      if (formal.count == nullptr || formal.count->kind == ast::ExprKind::Query) continue;
      const int64_t count = paramInteger(context_, analyze(context_, *formal.count));
      if (count !=
          std::count_if(slots.begin(), slots.end(), [&](const Slot& slot) { return slot.formal == &formal; }))
        return concat("'", formal.pattern.name, "' takes ", count, " arguments");
    }
    if (declaration_.where != nullptr && !paramBool(context_, analyze(context_, *declaration_.where)))
      return "its 'where' clause is false";
    return {};
  }

  Value wantedBy(size_t index) {
    const auto& slots = candidate_.slots;
    const ast::Formal& formal = *slots[index].formal;
    if (formal.type != nullptr) {
      // Each argument of `xs: ?t ...` after the first must have the type that the first gave to `t`.
      const bool repeats = index > 0 && slots[index - 1].formal == &formal &&
                           (formal.type->kind == ast::ExprKind::Query ||
                            (!candidate_.proc->scope->module->isLibrary && asksForArgument(*formal.type)));
      if (repeats) return Value::of(slots[index - 1].value.type);
      const SaveAndRestore inside(context_.frame->scope, withLaterFormals(index));
      const Value type = analyzeType(context_, *formal.type);
      if (&formal != sized_ || !type.is(ValueKind::Pattern)) return type;
      const Pattern::Kind kind = type.pattern->kind;
      return Value::of(kind == Pattern::Kind::Real
                           ? context_.types.real(bits_)
                           : context_.types.integer(bits_, kind == Pattern::Kind::Int));
    }
    if (formal.defaultValue == nullptr || formal.intent == Intent::Type) return {};
    // A formal with a default and no type has the default's type, but a record stands for any other, as a
    // comparator does.
    const Value value = analyze(context_, *formal.defaultValue);
    const bool decides =
        value.is(ValueKind::Data) &&
        (value.type->isNumber() || value.is(TypeKind::Bool) || value.is(TypeKind::String) ||
         value.is(TypeKind::Enum) ||
         (value.is(TypeKind::Class) && !isProc(value.type) && !candidate_.proc->scope->module->isLibrary));
    return decides ? Value::of(value.type) : Value();
  }

  /// The bounds of an array formal may name the formals after it.
  Scope* withLaterFormals(size_t index) {
    const auto& slots = candidate_.slots;
    const ast::Expr& type = *slots[index].formal->type;
    Scope* scope = context_.frame->scope;
    if (type.kind != ast::ExprKind::Loop || type.cast<ast::LoopExpr>().header.iterand == nullptr)
      return scope;
    scope = makeScope(context_, scope);
    for (size_t i = index + 1; i < slots.size(); ++i) {
      const ast::Pattern& name = slots[i].formal->pattern;
      const Binding* binding = context_.names.bindings(name.span).declaredAt(name.span);
      if (binding == nullptr || !binding->isMentionedIn(type.span) || slots[i].formal->isVariadic) continue;
      const std::optional<size_t> argument = slots[i].argument;
      define(context_, scope, name.name, name.span,
             argument ? call_.at(*argument) : analyze(context_, *slots[i].formal->defaultValue));
    }
    return scope;
  }

  /// In a type method that a class inherits, `this` is the superclass, with the same management.
  Value asDeclared(const Value& type, const Value& declared) {
    if (type.is(ValueKind::Pattern)) {
      Pattern pattern = *type.pattern;
      if (pattern.aggregate == declared.pattern->aggregate) return type;
      pattern.aggregate = declared.pattern->aggregate;
      pattern.arguments.clear();
      return patternValue(context_, pattern);
    }
    const Type* base = match(context_, declared,
                             context_.types.reference(type.type->declaration, type.type->management, false));
    return Value::of(
        context_.types.reference(base->declaration, type.type->management, type.type->isNilable));
  }

  bool matchReceiver(Slot& slot, const Value& actual) {
    const Name name = declaration_.name;
    if (name == "init" || name == "init=" || name == "deinit" || name == "postinit") {
      slot.intent = actual.is(TypeKind::Class) ? Intent::Default : Intent::Ref;
      slot.value = actual.is(ValueKind::Data) ? standIn(context_, actual.type) : actual;
      return true;
    }
    const Value& wanted = receiverOf(context_, *candidate_.proc);
    if (slot.intent == Intent::Type) {
      slot.value = actual.is(ValueKind::Data) ? Value::of(actual.type) : actual;
      // A subclass's own type method hides the one that it inherits.
      for (const Aggregate* owner = candidate_.proc->owner; owner != nullptr && owner->parent != nullptr;
           owner = owner->parent->aggregate)
        --slot.generality;
      if (!acceptsReceiver(context_, *candidate_.proc, slot.value)) return false;
      if (isNamedClass(wanted) && !candidate_.proc->scope->module->isLibrary)
        slot.value = asDeclared(slot.value, wanted);
      return true;
    }
    if (isNamedClass(wanted) && slot.intent != Intent::Param) {
      slot.intent = Intent::Default;
      return matchArgument(slot, actual, decorate(context_, "borrowed", wanted));
    }
    if (!matchArgument(slot, actual, wanted) ||
        (slot.cost != 0 && !slot.promotes && !actual.is(TypeKind::Class)))
      return false;
    // A method that returns a part of its record by `ref` is as changeable as the record is.
    if (slot.intent == Intent::Default && actual.is(TypeKind::Record)) {
      const bool mayChange =
          actual.isMutable || actual.owner == nullptr || (actual.usage != nullptr && actual.usage->isAssumed);
      if ((actual.isMutable && declaration_.returnIntent == Intent::Ref) ||
          (mayChange && knownWriteBy(context_, *candidate_.proc, actual.type)))
        slot.intent = Intent::Ref;
    }
    // Of a `ref` and a `const` version of one method, a constant gets the second.
    if (slot.intent == Intent::Ref && !actual.isMutable) slot.cost = 1;
    return true;
  }

  bool matchDefault(Slot& slot, const Value& value, const Value& wanted) {
    slot.initializesDefault = !slot.argument && !takesPlace(slot.intent) && slot.intent != Intent::Param &&
                              slot.intent != Intent::Type && slot.formal->type != nullptr &&
                              wanted.is(ValueKind::Type) && !conversionCost(context_, value, wanted.type) &&
                              compiles(context_, [&] { initialValue(context_, value, wanted); });
    if (slot.initializesDefault) slot.value = standIn(context_, wanted.type);
    return slot.initializesDefault;
  }

  bool matchArgument(Slot& slot, const Value& actual, const Value& wanted) {
    const bool isAny = wanted.is(ValueKind::None) ||
                       (wanted.is(ValueKind::Pattern) && wanted.pattern->kind == Pattern::Kind::Any);
    const bool isExact =
        wanted.is(ValueKind::Type) || (isNamedClass(wanted) && wanted.pattern->aggregate->generics.empty());
    slot.generality = ((isAny ? 8 : 4) * (isExact ? 0 : 1)) + (slot.intent == Intent::Param ? 0 : 2);
    // Any record or class at all is a worse match than any instantiation of one.
    if (wanted.is(ValueKind::Pattern) && wanted.pattern->aggregate == nullptr &&
        (wanted.pattern->kind == Pattern::Kind::Record || wanted.pattern->kind == Pattern::Kind::Class))
      ++slot.generality;
    if (wanted.is(ValueKind::Pattern)) slot.givenArguments = givenArguments(*wanted.pattern);
    if (slot.intent == Intent::Type) {
      if (!matchType(slot, actual, wanted)) return false;
      keepManagementOpen(slot, actual);
      return true;
    }
    if (actual.is(ValueKind::NoInit) && actual.owner != nullptr) {
      slot.value = {.kind = ValueKind::NoInit};
      return slot.intent == Intent::Out && !slot.formal->isVariadic &&
             slot.formal->pattern.elements.empty() && isCalledDirectly(context_, declaration_);
    }
    if (wanted.is(ValueKind::Type) && isOpenProc(context_, actual)) {
      slot.value = standIn(context_, wanted.type);
      return procFor(context_, actual, wanted.type) != nullptr;
    }
    if (actual.isType() || (slot.intent == Intent::Param && !actual.isParam) ||
        dataType(context_, actual) == nullptr)
      return false;
    if (wanted.is(ValueKind::Pattern) && wanted.pattern->isLazy) {
      --slot.generality;
      return actual.is(ValueKind::Sequence) && matchData(slot, actual, wanted);
    }
    const bool needsTuple = slot.formal != nullptr && !slot.formal->pattern.elements.empty();
    if (needsTuple && isAny) --slot.generality;
    if (needsTuple && actual.is(ValueKind::Data) && !actual.type->isAggregate()) return false;
    if (needsTuple && actual.is(TypeKind::Tuple) &&
        actual.type->fields.size() != slot.formal->pattern.elements.size())
      return false;
    if (!(needsTuple && isPromotable(actual)) && matchData(slot, actual, wanted)) {
      if (slot.intent == Intent::Param) slot.value = convert(context_, actual, slot.value.type);
      return true;
    }
    if (!call_.mayPromote || !isPromotable(actual) || hasAttribute(declaration_, "noPromotion") ||
        declaration_.procKind != ast::ProcKind::Proc)
      return false;
    slot.promotes = true;
    return matchArgument(slot, standIn(context_, elementTypeOf(context_, actual)), wanted);
  }

  bool matchType(Slot& slot, const Value& actual, const Value& wanted) {
    if (!actual.isType()) return false;
    const bool isBareClass = isNamedClass(actual) && !actual.pattern->management;
    const Value type = withDefaults(context_, isBareClass ? decorate(context_, "borrowed", actual) : actual);
    slot.value =
        type.is(ValueKind::Type) ? Value::of(settleStorage(context_, type, kInlineArrayBytes).type) : actual;
    if (type.is(ValueKind::Type) &&
        (slot.value.type->isHeapArray() || countDomains(slot.value.type) != 0 ||
         isIrregular(context_, slot.value.type)) &&
        isCalledDirectly(context_, declaration_))
      slot.value = withStandInBounds(type);
    // For a class, any superclass is a better match than a formal that names none.
    constexpr int kAnyClassCost = 1000;
    const bool isClass =
        slot.value.is(ValueKind::Type) && slot.value.type->is(TypeKind::Class) && !isProc(slot.value.type);
    if (isClass) slot.cost = kAnyClassCost;
    if (wanted.is(ValueKind::None)) return true;
    // The nearest superclass is the best match, and a record with no arguments has its defaults.
    const bool isRecord = wanted.is(ValueKind::Pattern) && wanted.pattern->kind == Pattern::Kind::Aggregate &&
                          !isClassPattern(wanted) && !candidate_.proc->scope->module->isLibrary;
    const Value exact = isRecord ? withDefaults(context_, wanted) : wanted;
    if (exact.kind != wanted.kind) slot.generality = 2;
    if (!isSubtype(context_, slot.value, exact)) return false;
    if (isClass && (exact.is(ValueKind::Type) || isNamedClass(exact))) {
      const Type* matched = exact.is(ValueKind::Type) ? exact.type : match(context_, exact, slot.value.type);
      slot.cost = conversionCost(context_, standIn(context_, slot.value.type), matched).value_or(0);
      if (!candidate_.proc->scope->module->isLibrary) slot.value = Value::of(matched);
    }
    return true;
  }

  /// A class that is given with no management is matched as borrowed, but has none in the program's procs.
  void keepManagementOpen(Slot& slot, const Value& actual) {
    if (!isNamedClass(actual) || actual.pattern->management || !slot.value.is(ValueKind::Type) ||
        candidate_.proc->scope->module->isLibrary || declaration_.name == "init")
      return;
    const Composite& matched = *compositeOf(context_, slot.value.type);
    slot.value = patternValue(context_, {.kind = Pattern::Kind::Aggregate,
                                         .aggregate = matched.aggregate,
                                         .arguments = matched.arguments,
                                         .isNilable = slot.value.type->isNilable});
  }

  Value withStandInBounds(Value type) {
    forEachDomain(type, [&](Value& domain) { domain = standIn(context_, domain.type); });
    return type;
  }

  /// The type that a pattern settles on for an argument that must be converted first.
  const Type* convertedFor(const Value& actual, const Value& wanted) {
    const Pattern::Kind kind = wanted.pattern->kind;
    const Type* type = nullptr;
    if (kind == Pattern::Kind::Real) type = context_.types.real();
    if (actual.is(TypeKind::Bool) && (kind == Pattern::Kind::Int || kind == Pattern::Kind::Integral))
      type = context_.types.integer();
    if (actual.is(TypeKind::Nil) && isNamedClass(wanted)) return typeArgument(context_, wanted).type;
    if (type != nullptr) return match(context_, wanted, type);
    const bool hasDefault = (kind == Pattern::Kind::Aggregate &&
                             hasAttribute(*wanted.pattern->aggregate->declaration, "converts")) ||
                            ((kind == Pattern::Kind::Range || kind == Pattern::Kind::Domain) &&
                             !wanted.pattern->arguments.empty());
    return hasDefault ? withDefaults(context_, wanted).type : nullptr;
  }

  bool matchData(Slot& slot, const Value& actual, const Value& wanted) {
    const Type* own = dataType(context_, actual);
    if (actual.is(ValueKind::Pack) && takesReferences(slot)) {
      const Type* kept = typeOfReferents(context_, actual);
      if (isReferring(referringType(context_, actual, kept))) own = kept;
    }
    const Type* type = wanted.is(ValueKind::None) ? own : match(context_, wanted, own);
    if (type == nullptr) type = wanted.is(ValueKind::Type) ? wanted.type : convertedFor(actual, wanted);
    if (type == nullptr || (type->is(TypeKind::Array) && type != own)) return false;
    const bool lends = type->is(TypeKind::Class) && type != own && isClassPattern(wanted) &&
                       !wanted.pattern->management && !copies(slot.intent) && !takesPlace(slot.intent);
    if (lends) type = borrowed(context_, type);
    // An `init=` is how a value becomes a record, so its own argument cannot depend on one.
    if (declaration_.name == "init=" && type != own && type->is(TypeKind::Record)) return false;
    const std::optional<int> cost = type == own ? 0 : conversionCost(context_, actual, type);
    if (!cost || (takesPlace(slot.intent) && type != own)) return false;
    // A variable that refers to a subclass cannot stand for one that may refer to any other.
    if (slot.intent == Intent::ConstRef && wanted.is(ValueKind::Type) && own->is(TypeKind::Class) &&
        own->declaration != type->declaration && type->management != ir::Management::Borrowed &&
        !candidate_.proc->scope->module->isLibrary)
      return false;
    slot.cost = *cost;
    if (copies(slot.intent) && type->isHeapArray() && actual.is(ValueKind::Data) && isPlain(context_, type))
      type = storedType(context_, actual);
    if (copies(slot.intent)) type = unslicedType(context_, type);
    if (type->is(TypeKind::Tuple) && takesReferences(slot)) type = referringType(context_, actual, type);
    slot.value = standIn(context_, type);
    return true;
  }

  bool takesReferences(const Slot& slot) const {
    return slot.formal != nullptr && (slot.intent == Intent::Default || slot.intent == Intent::Const) &&
           !candidate_.proc->scope->module->isLibrary && isCalledDirectly(context_, declaration_) &&
           (slot.formal->type == nullptr || !ast::holds(*slot.formal->type, ast::ExprKind::Query));
  }

  std::string mismatch(const Slot& slot, const Value& actual, const Value& wanted) const {
    if (!explains_) return "it differs";
    const ast::Formal& formal = *slot.formal;
    std::string expected =
        formal.type != nullptr ? concat("'", context_.sources.text(formal.type->span), "'") : "a value";
    if (wanted.is(ValueKind::Type) && !wanted.type->is(TypeKind::Array))
      expected = concat("'", wanted.type, "'");
    if (slot.intent == Intent::Type && !actual.isType()) expected = "a type";
    if (slot.intent == Intent::Param && !actual.isParam) expected = "a param";
    return concat("'", formal.pattern.name, "' takes ", expected,
                  takesPlace(slot.intent) ? " by reference" : "", ", but is given ", describe(actual));
  }

  Context& context_;
  const ast::ProcDecl& declaration_;
  const Call& call_;
  /// Otherwise nobody reads the reasons.
  bool explains_;
  Candidate candidate_;
  const ast::Formal* sized_ = nullptr;
  unsigned bits_ = 0;
};

}  // namespace

std::string addMatches(Context& context, Proc& proc, const Call& call, bool explains,
                       std::vector<Candidate>& matches) {
  const ast::Formal* sized = formalThatSetsWidth(proc);
  unsigned bits = 64;
  if (sized != nullptr) bits = ast::isNamed(*sized->type->cast<ast::Call>().callee, "real") ? 32 : 8;
  const size_t before = matches.size();
  std::string reason;
  for (; bits <= 64; bits *= 2) {
    Matcher matcher(context, proc, call, explains);
    matcher.setWidth(sized, bits);
    reason = matcher.run();
    if (reason.empty()) matches.push_back(matcher.take());
  }
  return matches.size() == before ? reason : "";
}

bool isCalledDirectly(const Context& context, const ast::ProcDecl& proc) {
  return proc.procKind != ast::ProcKind::Iterator && !proc.isExtern && proc.name != "init" &&
         !proc.name.empty() && proc.returnIntent != Intent::Param && proc.returnIntent != Intent::Type &&
         !context.names.overrides.contains(proc.name);
}

bool acceptsReceiver(Context& context, Proc& method, const Value& receiver) {
  if (receiver.isType() && method.declaration->thisIntent != Intent::Type) return false;
  if (awaitsTypeOfC(context, method, receiver)) return false;
  const Value& wanted = receiverOf(context, method);
  if (receiver.is(ValueKind::Pattern)) {
    if (!wanted.is(ValueKind::Pattern) || wanted.pattern->kind != receiver.pattern->kind) return false;
    const Aggregate* own = receiver.pattern->aggregate;
    while (own != nullptr && own != wanted.pattern->aggregate && own->parent != nullptr)
      own = own->parent->aggregate;
    return method.owner != nullptr ||
           (own == wanted.pattern->aggregate &&
            (!wanted.pattern->management || wanted.pattern->management == receiver.pattern->management));
  }
  const Type* type = receiver.type;
  return wanted.type == type ||
         match(context, wanted,
               type->is(TypeKind::Class) ? context.types.reference(type->declaration, type->management, false)
                                         : type) != nullptr;
}

}  // namespace toyc::sema
