// Copies, moves, default values and releases, for each kind of type.

#include "sema/resolve/interface/ownership.h"

#include <algorithm>

#include "sema/flow/moves.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/distributions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"
#include "sema/tree/walk.h"

namespace toyc::sema {
namespace {

using ir::Intrinsic;

bool hasMethod(Context& context, const Composite& composite, Name name) {
  return !ownMethods(context, *composite.aggregate, name).empty();
}

/// A copy of such a record runs it too.
bool hasPostinit(Context& context, const Composite& record) {
  return !record.aggregate->scope->module->isLibrary && hasMethod(context, record, "postinit");
}

/// The program's `=` or `init=` from a record to another of its type, wherever they are declared.
Procs copiersOf(Context& context, Aggregate& record, Name name) {
  const auto isRecord = [&](const Proc* proc, const ast::Formal& formal) {
    const auto* call = formal.type != nullptr ? formal.type->as<ast::Call>() : nullptr;
    const ast::Expr* named = call != nullptr ? call->callee : formal.type;
    const auto* identifier = named != nullptr ? named->as<ast::Identifier>() : nullptr;
    if (identifier == nullptr || identifier->name != record.declaration->name) return false;
    const Symbol* symbol = findSymbol(context, proc->scope, identifier->name);
    return symbol != nullptr && symbol->aggregate == &record;
  };
  if (record.scope->module->isLibrary) return {};
  Procs procs = name == "=" ? context.names.operators[name] : ownMethods(context, record, name);
  std::erase_if(procs, [&](const Proc* proc) {
    return !std::ranges::all_of(proc->declaration->formals,
                                [&](const ast::Formal& each) { return isRecord(proc, each); });
  });
  return procs;
}

bool allFields(const Type* type, llvm::function_ref<bool(const Type*)> holds) {
  if (type->is(TypeKind::Tuple) && type->element != nullptr) return holds(type->element);
  return std::all_of(type->fields.begin(), type->fields.end(),
                     [&](const ir::Field& field) { return holds(field.type); });
}

const ir::Expr* transferObject(Context& context, const Value& value) {
  const bool isLocal =
      isWholeVariable(value) && value.owner->scope->frame == context.frame && value.frozenBy == nullptr;
  const bool isTrusted = context.sources.isLibrary(context.span()) || context.frame->function == nullptr;
  noteWrite(context, value);
  if (!isLocal && !isTrusted && (!value.type->isNilable || !value.isMutable) &&
      !(isWholeVariable(value) && value.isMutable)) {
    fail(context, code::kOwnership, value.span,
         concat("this would take the object from an '", value.type, "' that cannot be left nil"),
         "lend the object with '.borrow()', or make it 'shared'");
  }
  if (value.owner != nullptr) value.owner->mayBeNil = true;
  if (isLocal && !value.type->isNilable && value.owner->block == context.build().block) {
    value.owner->state = Symbol::State::Moved;
    context.frame->tracked.push_back(value.owner);
  }
  return moveOut(context, value);
}

const ir::Expr* copyFields(Context& context, const Value& value) {
  tree::Builder& build = context.build();
  ir::Function* copy = helper(context, "copy", value.type, value.type, [&] {
    const Value source = Value::data(addParameter(context, value.type, true), true);
    const ir::Expr* result = context.build().local(value.type);
    for (size_t i = 0; i < value.type->fields.size(); ++i) {
      const Value field = fieldAt(context, source, i);
      if (field.is(TypeKind::Class) && field.type->management == ir::Management::Owned &&
          !field.type->isNilable) {
        fail(context, code::kOwnership, {},
             concat("'", value.type, "' cannot be copied, because it holds an '", field.type, "'"),
             "pass it by 'ref', or make the object 'shared'");
      }
      // The copy's array is over the copy's domain.
      Composite* record = compositeOf(context, value.type);
      const auto isOfField = [&](const Dependent& each) { return each.field == i; };
      const bool isDependent = record != nullptr && (isIrregularArray(context, field.type) ||
                                                     std::ranges::any_of(record->dependents, isOfField));
      const Value type =
          isDependent ? declaredTypeOfField(context, *record, Value::data(result), i) : Value::of(field.type);
      initializePart(context, context.build().field(result, i), initialValue(context, field, type));
    }
    if (Composite* record = compositeOf(context, value.type);
        record != nullptr && hasPostinit(context, *record))
      callProcs(context, {ownMethods(context, *record->aggregate, "postinit")},
                {.name = "postinit", .receiver = Value::data(result, true), .isDirect = true});
    context.build().append(tree::Return{result});
  });
  return build.call(copy, {asPlace(context, value.expr)});
}

const ir::Expr* copyValue(Context& context, const Value& value) {
  tree::Builder& build = context.build();
  if (value.is(TypeKind::Class) && value.type->management == ir::Management::Owned)
    return transferObject(context, value);
  if (value.is(TypeKind::Class) || value.is(TypeKind::String)) {
    const ir::Expr* copy = build.local(value.type, value.expr);
    build.append(tree::Retain{copy});
    return copy;
  }
  Composite* record = compositeOf(context, value.type);
  if (record != nullptr && hasMethod(context, *record, "init=") &&
      canInitializeFrom(context, *record, value)) {
    return takeValue(context, initializeFrom(context, *record, value));
  }
  requireAllowed(context, value.type, "init=");
  return copyFields(context, value);
}

void releaseParts(Context& context, const Value& value) {
  if (Composite* record = compositeOf(context, value.type)) {
    finalize(context, *record, value);
  } else if (value.is(TypeKind::Tuple)) {
    for (size_t i = value.type->fields.size(); i-- > 0;)
      release(context, context.build().field(value.expr, i));
  } else {
    forEachInOrder(context, iterate(context, value),
                   [&](const Value& element) { release(context, element.expr); });
  }
}

}  // namespace

bool mayMove(Context& context, const Value& value) {
  if (!value.is(ValueKind::Data) || !value.type->isAggregate() || !isWholeVariable(value)) return false;
  const Frame& frame = *context.frame;
  const Symbol& symbol = *value.owner;
  if (symbol.isAliased || symbol.scope->frame != &frame || !isWithin(value.span, frame.statement))
    return false;
  // Each copy of an unrolled loop's body is still in a loop.
  for (const Scope* scope = frame.scope; scope != symbol.scope; scope = scope->parent) {
    if (scope == nullptr || scope->repeats) return false;
  }
  const Binding* variable = context.names.bindingOf(symbol);
  return variable != nullptr && !variable->isUsedByProc && variable->isMentionedIn(value.span) &&
         findRelease(context, value.expr->variable) != nullptr;
}

tree::Copy& copyOrMove(Context& context, const Value& value, std::function<const ir::Expr*()> copy) {
  Frame& frame = *context.frame;
  ir::Variable* source = value.expr->variable;
  tree::Copy& node = frame.build.append(tree::Copy{source, findRelease(context, source)->node});
  frame.copies[&node] = [&context, &node, copy = std::move(copy), span = context.span(),
                         control = Control{.scope = frame.scope, .instance = frame.instance}] {
    const SaveAndRestore<Control> there(*context.frame, control);
    const SaveAndRestore reachable(context.frame->hasLeft, false);
    node.code = context.build().collect([&] {
      context.build().span = span;
      scoped(context, [&] { node.copied = copy(); });
    });
  };
  return node;
}

void resolveCopies(Context& context, const tree::Block& body) {
  const auto copies = std::exchange(context.frame->copies, {});
  if (copies.empty()) return;
  flow::findMoves(body);
  tree::forEach<tree::Copy>(body, [&](tree::Copy& copy) {
    const auto found = copies.find(&copy);
    if (!copy.isMove && found != copies.end() && !attempt(context, found->second)) ++context.abandoned;
  });
}

bool hasOwnCopier(Context& context, const Type* type, Name operation) {
  return type->is(TypeKind::Record) &&
         !copiersOf(context, *compositeOf(context, type)->aggregate, operation).empty();
}

void requireAllowed(Context& context, const Type* type, Name operation) {
  if (!type->is(TypeKind::Record)) return;
  for (const Proc* proc : copiersOf(context, *compositeOf(context, type)->aggregate, operation)) {
    const auto* condition =
        proc->declaration->where != nullptr ? proc->declaration->where->as<ast::Bool>() : nullptr;
    if (condition != nullptr && !condition->value)
      fail(context, {&code::kNoMatchingCall,
                     {},
                     concat("a '", type, "' cannot be ", operation == "=" ? "assigned" : "copied"),
                     {{proc->declaration->nameSpan, "this rules it out"}}});
  }
}

bool isWholeVariable(const Value& value) {
  return value.owner != nullptr && value.owner->block != nullptr && value.expr->op == Op::Variable &&
         value.expr->variable == value.owner->value.expr->variable;
}

bool isPlain(Context& context, const Type* type) {
  if (type->is(TypeKind::String) || isOwning(type)) return false;
  if (type->is(TypeKind::Array))
    return type->isFixedArray() ? isPlain(context, type->element) : type->storage != ir::Storage::Owned;
  if (!type->is(TypeKind::Tuple) && !type->is(TypeKind::Record)) return true;
  if (const auto known = context.typeTable.plainTypes.find(type); known != context.typeTable.plainTypes.end())
    return known->second;
  const Composite* record = compositeOf(context, type);
  if (record != nullptr &&
      (hasMethod(context, *record, "deinit") || hasPostinit(context, *record) ||
       hasMethod(context, *record, "=") || !copiersOf(context, *record->aggregate, "=").empty() ||
       (hasMethod(context, *record, "init=") &&
        !hasAttribute(*record->aggregate->declaration, "converts")))) {
    return context.typeTable.plainTypes[type] = false;
  }
  const bool plain = allFields(type, [&](const Type* field) { return isPlain(context, field); });
  if (record == nullptr || record->progress == Progress::Done) context.typeTable.plainTypes[type] = plain;
  return plain;
}

bool isCopiedByDefault(Context& context, const Type* type) {
  if (type->is(TypeKind::Tuple))
    return allFields(type, [&](const Type* field) { return isCopiedByDefault(context, field); });
  if (type->is(TypeKind::Record) &&
      !hasAttribute(*compositeOf(context, type)->aggregate->declaration, "converts"))
    return false;
  return isPlain(context, type) && !type->is(TypeKind::Array) && !type->is(TypeKind::Domain) &&
         !type->is(TypeKind::Atomic);
}

bool hasZeroDefault(Context& context, const Type* type) {
  if (type->is(TypeKind::Class)) return type->isNilable || isProc(type);
  if (type->isFixedArray()) return hasZeroDefault(context, type->element);
  if (const Composite* record = compositeOf(context, type)) {
    const auto& fields = record->declarations;
    if (hasMethod(context, *record, "init") || hasMethod(context, *record, "postinit") ||
        std::any_of(fields.begin(), fields.end(),
                    [](const FieldDeclaration* field) { return field->initializer != nullptr; })) {
      return false;
    }
  } else if (!type->is(TypeKind::Tuple)) {
    return !type->isAggregate();
  }
  return allFields(type, [&](const Type* field) { return hasZeroDefault(context, field); });
}

const Type* storedType(Context& context, const Value& value, const Value& declared) {
  if (value.is(ValueKind::Data) && isPlain(context, value.type) && !value.type->isHeapArray() &&
      declared.is(ValueKind::None))
    return value.type;
  const Type* type = dataType(context, value);
  if (type == nullptr) asData(context, value);
  if (type->is(TypeKind::Array))
    return value.is(ValueKind::Data)
               ? arrayTypeOver(context, context.build().arrayDomain(value.expr), type->element)
               : type;
  type = unslicedType(context, type);
  const Type* matched = declared.isType() ? match(context, declared, type) : nullptr;
  return matched != nullptr ? matched : type;
}

const ir::Expr* moveOut(Context& context, const Value& place) {
  tree::Builder& build = context.build();
  const ir::Expr* source = build.bind(asPlace(context, place.expr));
  const ir::Expr* value = build.local(source->type, source);
  build.assign(source, build.zero(source->type));
  return value;
}

const ir::Expr* takeValue(Context& context, const Value& value) {
  if (!value.is(ValueKind::Data))
    return value.is(ValueKind::Sequence) ? initialValue(context, value, {})
                                         : takeValue(context, asData(context, value));
  if (value.isTemporary && cancelRelease(context, value.expr->variable))
    return noteDeparture(context, value.expr);
  if (isIrregularSlice(context, value.type)) return initialValue(context, value, {});
  if (value.type->isHeapArray() || (value.is(TypeKind::Array) && !isPlain(context, value.type)))
    return makeArray(context, value.shared(),
                     Value::of(isPlain(context, value.type) ? storedType(context, value) : value.type), {});
  if (isPlain(context, value.type) || ir::isLiteral(value.expr) ||
      (value.expr->op == Op::Convert && (*value.expr)[0]->op == Op::ProcReference))
    return value.expr;
  if (!mayMove(context, value)) return noteDeparture(context, copyValue(context, value));
  tree::Copy& copy = copyOrMove(context, value, [&context, value] { return copyValue(context, value); });
  copy.result = context.program.makeVariable({}, value.type, context.span());
  return noteDeparture(context, context.build().use(copy.result));
}

const ir::Expr* initialValue(Context& context, const Value& value, const Value& declared, Name name) {
  tree::Builder& build = context.build();
  const Type* type = declared.is(ValueKind::Type) ? declared.type : nullptr;
  if (value.is(ValueKind::NoInit) && (type == nullptr || !type->is(TypeKind::Array)))
    fail(context, code::kTypeMismatch, value.span,
         "only an array that is declared with its type can be 'noinit'");
  if (type != nullptr && type->is(TypeKind::Array)) return makeArray(context, value, declared, name);
  if (type != nullptr && type->is(TypeKind::Domain) && !declared.items.empty())
    return mappedLike(context, initialValue(context, value, Value::of(type)), declared.items[0].expr);
  if (type != nullptr && type->is(TypeKind::Tuple) &&
      (!declared.items.empty() || fitsOnlyByParts(context, value, type))) {
    const Values parts = takeApart(context, value);
    const Values types = elementsOf(context, declared);
    if (parts.size() != types.size()) convertTo(context, value, declared);
    Values made;
    for (size_t i = 0; i < parts.size(); ++i)
      made.push_back(temporary(context, initialValue(context, parts[i], types[i])));
    return takeValue(context, makeTuple(context, made));
  }
  if (const ir::Expr* irregular = initialIrregular(context, value, declared)) return irregular;
  if (type == nullptr && isCollection(value)) {
    const Type* stored = value.isTemporary ? value.type : storedType(context, value);
    if (declared.is(ValueKind::Pattern) && match(context, declared, stored) == nullptr) {
      const Values& wanted = declared.pattern->arguments;
      if (declared.pattern->kind != Pattern::Kind::Array || wanted.empty() || !wanted[0].is(ValueKind::Type))
        convertTo(context, standIn(context, stored), declared);
      stored = context.types.array(wanted[0].type, stored->domain, stored->storage, stored->bounds);
    }
    return makeArray(context, value, Value::of(stored), name);
  }
  if (type != nullptr && type->is(TypeKind::Atomic) && !value.is(TypeKind::Atomic)) {
    const ir::Expr* atomic = build.local(type, build.zero(type));
    build.intrinsic(Intrinsic::AtomicStore, {atomic, convert(context, value, type->element).expr});
    return atomic;
  }
  if (type != nullptr && type->is(TypeKind::Domain) &&
      (value.is(TypeKind::Range) || value.is(TypeKind::Tuple))) {
    return convert(
               context,
               makeDomain(context, value.is(TypeKind::Range) ? Values{value} : elementsOf(context, value)),
               type)
        .expr;
  }
  if (declared.is(ValueKind::Pattern) && value.is(ValueKind::Data) &&
      match(context, declared, value.type) == nullptr) {
    if (Composite* record = deduceFromValue(context, *declared.pattern, value))
      return takeValue(context, initializeFrom(context, *record, value));
  }
  if (Composite* record =
          type != nullptr && type->is(TypeKind::Record) ? compositeOf(context, type) : nullptr) {
    if (value.type != type && canInitializeFrom(context, *record, value))
      return takeValue(context, initializeFrom(context, *record, value));
  }
  const Value converted = convertTo(context, value, declared);
  if (converted.is(TypeKind::Nil))
    fail(context, code::kTypeMismatch, value.span, "'nil' alone does not say which class is meant",
         "declare a type such as 'owned C?'");
  return takeValue(context, converted);
}

const ir::Expr* defaultValue(Context& context, const Value& type, Name name) {
  tree::Builder& build = context.build();
  const Type* wanted = type.type;
  if (wanted->is(TypeKind::Void))
    fail(context, code::kInvalidType, type.span, "a variable cannot have the type 'void'");
  const bool launches = wanted->is(TypeKind::Array) && context.frame->isDataParallel &&
                        context.frame->position == nullptr && !name.empty();
  if (wanted->is(TypeKind::Domain) && !type.items.empty()) return type.items[0].expr;
  if (hasZeroDefault(context, wanted) && !launches) return build.zero(wanted);
  switch (wanted->kind) {
    case TypeKind::Array:
      return makeArray(context, {}, type, name);
    case TypeKind::Record:
      if (!type.items.empty() || isIrregularArray(context, wanted)) return makeIrregular(context, type);
      return takeValue(context, constructDefault(context, *compositeOf(context, wanted)));
    case TypeKind::Range:
      return convertShape(context,
                          build.make(Op::Aggregate, context.types.range(wanted->index),
                                     {build.constant(1, wanted->index), build.constant(0, wanted->index)}),
                          wanted);
    case TypeKind::Domain:
    case TypeKind::Tuple: {
      Exprs fields;
      for (size_t i = 0; i < wanted->fields.size(); ++i)
        fields.push_back(
            defaultValue(context, type.items.empty() ? Value::of(wanted->fields[i].type) : type.items[i]));
      return build.make(Op::Aggregate, wanted, std::move(fields));
    }
    default:
      fail(context, code::kUninitialized, {},
           concat(name.empty() ? "a value" : concat("'", name, "'"), " of type '", wanted,
                  "' must be initialized, because it cannot be nil"),
           concat("give it a value, or use '", wanted, "?'"));
  }
}

void initializePart(Context& context, const ir::Expr* place, const ir::Expr* value) {
  moveInto(context, place, value);
  nestArrays(context, place);
}

void finalize(Context& context, Composite& composite, const Value& self) {
  const Procs deinitializers = ownMethods(context, *composite.aggregate, "deinit");
  if (!deinitializers.empty())
    callProcs(context, {deinitializers}, {.name = "deinit", .receiver = self, .isDirect = true});
  releaseFields(context, composite, self, composite.fields->size());
}

void releaseFields(Context& context, Composite& composite, const Value& self, size_t end) {
  for (size_t i = end; i-- > firstOwnField(composite);) release(context, fieldAt(context, self, i).expr);
  if (Composite* parent = composite.parent)
    finalize(context, *parent, Value::data(context.build().convert(self.expr, parent->type)));
}

void release(Context& context, const ir::Expr* place) {
  const Type* type = place->type;
  if (isPlain(context, type)) return;
  if (type->is(TypeKind::Class)) return releaseObject(context, place);
  ir::Function* parts = nullptr;
  if (type->isAggregate() && (!type->is(TypeKind::Array) || !isPlain(context, type->element)))
    parts = helper(context, "release", type, context.types.voidType(),
                   [&] { releaseParts(context, Value::data(addParameter(context, type, true), true)); });
  stopFollowing(context, place);
  context.build().append(tree::Release{place, parts});
}

}  // namespace toyc::sema
