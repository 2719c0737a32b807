#include "sema/resolve/interface/aggregates.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "frontend/walk.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/externs.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/overrides.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

constexpr size_t kMaxTypeNameBytes = 4096;

bool lacksDefault(const FieldDeclaration* field) { return field->initializer == nullptr; }

/// Decides from the syntax alone, because the type may name the aggregate that is being examined.
bool isGenericType(Context& context, Aggregate& owner, const ast::Expr& type, bool isDecorated = false) {
  if (const auto* nilable = type.as<ast::Unary>())
    return isGenericType(context, owner, *nilable->operand, isDecorated);
  if (const auto* decorated = type.as<ast::Decorated>())
    return isGenericType(context, owner, *decorated->type, true);
  if (const auto* array = type.as<ast::LoopExpr>(); array != nullptr && array->header.iterand == nullptr)
    return true;
  const auto* identifier = type.as<ast::Identifier>();
  if (identifier == nullptr) return ast::holds(type, ast::ExprKind::Query);
  if (std::any_of(owner.fields.begin(), owner.fields.end(),
                  [&](const auto& field) { return field.name == identifier->name; }))
    return false;
  const Symbol* symbol = findSymbol(context, owner.scope, identifier->name);
  if (symbol == nullptr)
    return identifier->name != "range" && identifier->name != "RootClass" &&
           builtinType(context, identifier->name).is(ValueKind::Pattern);
  if (symbol->aggregate == nullptr || symbol->aggregate->progress == Progress::Started) return false;
  if (symbol->aggregate->declaration->isInterface) return true;
  const auto& generics = genericsOf(context, *symbol->aggregate);
  return (symbol->aggregate->declaration->isClass && !isDecorated) ||
         std::any_of(generics.begin(), generics.end(), lacksDefault);
}

void findParent(Context& context, Aggregate& aggregate) {
  for (const ast::Expr* parent : aggregate.declaration->parents) {
    const auto* name = parent->as<ast::Identifier>();
    const Symbol* named = name != nullptr ? findSymbol(context, aggregate.scope, name->name) : nullptr;
    if (!aggregate.declaration->isClass && named != nullptr && named->aggregate != nullptr &&
        !named->aggregate->declaration->isInterface)
      fail(context, code::kInvalidType, parent->span, "a record cannot inherit",
           "hold the other value in a 'forwarding' field");
    if (!aggregate.declaration->isClass) continue;
    const Value value = analyzeType(context, *parent);
    if (isInterface(value)) continue;
    if (!isClassPattern(value) || value.pattern->aggregate == nullptr || aggregate.parent != nullptr) {
      fail(context, code::kInvalidType, parent->span,
           concat("a class can inherit from one class only, not from ", describe(value)));
    }
    if (value.pattern->aggregate->progress == Progress::Started)
      fail(context, code::kCircularDefinition, parent->span,
           concat("'", aggregate.declaration->name, "' inherits from itself"));
    aggregate.parent = value.pattern;
    const auto& inherited = genericsOf(context, *value.pattern->aggregate);
    for (size_t i = 0; i < inherited.size(); ++i) {
      if (i >= value.pattern->arguments.size() || !value.pattern->arguments[i].type)
        aggregate.generics.push_back(inherited[i]);
    }
  }
}

void findFields(Context& context, Aggregate& aggregate) {
  for (const ast::Stmt* member : aggregate.declaration->members) {
    const auto* variables = member->as<ast::Variables>();
    for (size_t i = 0; variables != nullptr && i < variables->declarators.size(); ++i) {
      const ast::Pattern& pattern = variables->declarators[i].pattern;
      const ast::Declarator& source = declaratorFor(*variables, i);
      if (pattern.name.empty() || variables->intent == Intent::Ref || variables->intent == Intent::ConstRef) {
        fail(context, code::kUnsupportedUse, pattern.span,
             "fields that are references, or declared as a tuple of names, are not supported");
      }
      if (std::any_of(aggregate.fields.begin(), aggregate.fields.end(),
                      [&](const auto& field) { return field.name == pattern.name; })) {
        fail(context, code::kRedefinition, pattern.span,
             concat("'", aggregate.declaration->name, "' already has a field '", pattern.name, "'"));
      }
      aggregate.fields.push_back(
          {pattern.name, pattern.span, variables->intent, source.type, source.initializer, &aggregate});
    }
  }
  if (aggregate.declaration->isUnion) {
    static const ast::Identifier kInt = [] {
      ast::Identifier identifier;
      identifier.name = "int";
      return identifier;
    }();
    aggregate.fields.push_back(
        {.name = "_active", .span = aggregate.declaration->nameSpan, .type = &kInt, .owner = &aggregate});
  }
  for (FieldDeclaration& field : aggregate.fields) {
    field.isGeneric =
        !field.isStored() || (field.initializer == nullptr &&
                              (field.type == nullptr || isGenericType(context, aggregate, *field.type)));
    if (field.isGeneric) aggregate.generics.push_back(&field);
  }
}

/// Checks or supplies the argument for one generic field. None if there is neither an argument nor a default.
Value argumentFor(Context& context, const FieldDeclaration& field, Value argument) {
  if (argument.is(ValueKind::None)) {
    if (field.initializer == nullptr) return {};
    argument = analyze(context, *field.initializer);
  }
  if (field.intent != Intent::Param) {
    if (!argument.isType())
      fail(context, code::kInvalidType, argument.span,
           concat("'", field.name, "' must be a type, not ", describe(argument)));
    return Value::of(settleStorage(context, typeArgument(context, argument), kInlineArrayBytes).type);
  }
  if (field.type != nullptr) argument = convertTo(context, argument, analyzeType(context, *field.type));
  return requireParam(context, argument);
}

Composite* parentOf(Context& context, Aggregate& aggregate, const Values& arguments) {
  if (aggregate.parent == nullptr)
    return aggregate.declaration->isClass && context.classTable.root != nullptr ? context.classTable.root
                                                                                : nullptr;
  Values inherited = aggregate.parent->arguments;
  inherited.resize(genericsOf(context, *aggregate.parent->aggregate).size());
  size_t next = 0;
  for (Value& argument : inherited) {
    if (argument.type == nullptr) argument = arguments[next++];
  }
  return instantiate(context, *aggregate.parent->aggregate, inherited);
}

/// `domain`, which may be null, is at this level of the field that is being added.
void noteDependent(Composite& composite, const ir::Expr* domain, size_t level) {
  if (domain == nullptr || domain->op != Op::Field || (*domain)[0]->type != composite.type ||
      composite.declarations[domain->integer]->intent != Intent::Var)
    return;
  composite.dependents.push_back({static_cast<size_t>(domain->integer), composite.fields->size(), level});
}

const Type* fieldType(Context& context, Composite& composite, const FieldDeclaration& field) {
  const auto& generics = composite.aggregate->generics;
  if (field.isGeneric)
    return composite.arguments[std::find(generics.begin(), generics.end(), &field) - generics.begin()].type;
  Value declared = field.type != nullptr ? withDefaults(context, analyzeType(context, *field.type)) : Value();
  if (!declared.is(ValueKind::Type) && field.initializer != nullptr) {
    const Value initial = analyze(context, *field.initializer);
    const Type* type = storedType(context, initial, declared);
    if (field.type == nullptr && ir::ownsBuffer(type))
      noteDependent(composite, domainPlaceOf(context, initial), 0);
    return type;
  }
  declared = settleStorage(context, requireType(context, declared), kInlineArrayBytes);
  if (declared.type->is(TypeKind::Void))
    fail(context, code::kInvalidType, field.span, "a field cannot have the type 'void'", "use 'nothing'");
  for (const auto& [level, domain] : llvm::enumerate(domainsIn(declared)))
    noteDependent(composite, domainPlaceOf(context, domain), level);
  return declared.type;
}

/// The methods in the scope that declares a type, or a superclass, go wherever its values do.
bool isVisible(Context& context, const Proc& method, const Aggregate* type) {
  const Scope* home = method.scope;
  if (method.isDefault) return true;
  if (context.sources.isLibrary(context.span())) return true;
  for (; type != nullptr; type = type->parent != nullptr ? type->parent->aggregate : nullptr) {
    if (type->scope->parent == home) return true;
  }
  return seesExtension(context, context.frame->scope, method);
}

bool holdsUnfinished(const Context& context, const Type* type) {
  if (type->is(TypeKind::Record)) return context.typeTable.records.at(type)->progress == Progress::Started;
  return type->is(TypeKind::Tuple) &&
         std::any_of(type->fields.begin(), type->fields.end(),
                     [&](const auto& field) { return holdsUnfinished(context, field.type); });
}

}  // namespace

const std::vector<const FieldDeclaration*>& genericsOf(Context& context, Aggregate& aggregate) {
  if (aggregate.progress == Progress::Failed) throw Abandon();
  if (aggregate.progress != Progress::NotStarted) return aggregate.generics;
  aggregate.progress = Progress::Started;
  tree::Block unused;
  bool succeeded = false;
  inFrame(context, nullptr, &unused, aggregate.scope, [&] {
    succeeded = attempt(context, [&] {
      findParent(context, aggregate);
      findFields(context, aggregate);
    });
  });
  aggregate.progress = succeeded ? Progress::Done : Progress::Failed;
  return genericsOf(context, aggregate);
}

Value typeNamedBy(Context& context, Aggregate& aggregate) {
  if (aggregate.declaration->isInterface)
    return patternValue(context, {.kind = Pattern::Kind::Interface, .aggregate = &aggregate});
  const Value pattern = patternValue(context, {.kind = Pattern::Kind::Aggregate, .aggregate = &aggregate});
  return genericsOf(context, aggregate).empty() && aggregate.progress == Progress::Done
             ? withDefaults(context, pattern)
             : pattern;
}

Composite* instantiate(Context& context, Aggregate& aggregate, Values arguments) {
  const auto& generics = genericsOf(context, aggregate);
  const ast::Aggregate& declaration = *aggregate.declaration;
  arguments.resize(generics.size());
  Scope* scope = generics.empty() ? aggregate.scope : makeScope(context, aggregate.scope);
  std::string name;
  for (size_t i = 0; i < generics.size(); ++i) {
    const SaveAndRestore inside(context.frame->scope, scope);
    if (generics[i]->intent == Intent::Type) noteTypeArgument(context, arguments[i]);
    probe(context, [&] { arguments[i] = argumentFor(context, *generics[i], arguments[i]); });
    if (arguments[i].is(ValueKind::None)) return nullptr;
    // A subclass's field hides an inherited one.
    if (scope->symbols.contains(generics[i]->name)) scope = makeScope(context, scope);
    if (!generics[i]->isStored()) define(context, scope, generics[i]->name, generics[i]->span, arguments[i]);
    name += (i == 0 ? "(" : ",") + spell(context, arguments[i]);
  }
  name = irregularName(context, declaration.name, arguments)
             .value_or(concat(declaration.name, name, generics.empty() ? "" : ")"));
  if (name.size() > kMaxTypeNameBytes)
    fail(context, code::kCompileLimit, {},
         concat("instantiations of '", declaration.name, "' are nested too deeply"));
  if (declaration.isClass && &aggregate != rootClass(context).aggregate) rootClass(context);
  Composite*& entry = aggregate.instances[keyOf(arguments)];
  if (entry == nullptr) {
    Composite* parent = parentOf(context, aggregate, arguments);
    entry = &context.arena.composites.emplace_back(
        Composite{.aggregate = &aggregate, .parent = parent, .arguments = arguments, .scope = scope});
    if (declaration.isClass) {
      entry->irClass =
          context.resolved.classes.emplace_back(context.program.makeClass(name, declaration.nameSpan));
      entry->irClass->parent = parent->irClass;
      entry->type = context.types.reference(entry->irClass, ir::Management::Borrowed, false);
      entry->fields = &entry->irClass->fields;
      context.typeTable.classes[entry->irClass] = entry;
      context.agenda.postponed.emplace_back(
          [&context, composite = entry] { completeFields(context, *composite); });
    } else {
      Type* type = context.types.nominal(TypeKind::Record, name);
      entry->type = type;
      entry->fields = &type->fields;
      context.typeTable.records[type] = entry;
    }
  }
  if (!declaration.isClass) completeFields(context, *entry);
  return entry;
}

void completeFields(Context& context, Composite& composite) {
  if (composite.progress == Progress::Failed) throw Abandon();
  if (composite.progress != Progress::NotStarted) return;
  if (composite.parent != nullptr) {
    completeFields(context, *composite.parent);
    *composite.fields = *composite.parent->fields;
    composite.declarations = composite.parent->declarations;
  }
  composite.progress = Progress::Started;
  tree::Block unused;
  bool succeeded = true;
  inFrame(context, nullptr, &unused, nullptr, [&] {
    context.frame->scope = fieldScope(context, composite, standIn(context, composite.type));
    context.frame->inlineArrayBytes = kInlineArrayBytes;
    if (composite.parent != nullptr) checkOverrides(context, composite);
    if (const Procs all = ownMethods(context, *composite.aggregate, "deinit");
        all.size() > 1 && all[0]->declaration->where == nullptr && all[1]->declaration->where == nullptr)
      report(context, {&code::kRedefinition, all[1]->declaration->nameSpan,
                       concat("'", composite.type, "' has a 'deinit' already")});
    for (const FieldDeclaration& field : composite.aggregate->fields) {
      if (!field.isStored() || !succeeded) continue;
      context.build().span = field.span;
      succeeded = attempt(context, [&] {
        const Type* type = fieldType(context, composite, field);
        if (holdsUnfinished(context, type) && composite.irClass == nullptr)
          fail(context, code::kCircularDefinition, field.span,
               concat("'", composite.type, "' cannot contain itself"), "use a class");
        if (type->is(TypeKind::Void))
          fail(context, code::kInvalidType, field.span, "a field cannot have the type 'void'",
               "use 'nothing'");
        composite.fields->push_back({std::string(field.name), type});
        composite.declarations.push_back(&field);
      });
    }
    if (succeeded && composite.aggregate->declaration->isExtern)
      succeeded = attempt(context, [&] { adoptLayoutOfC(context, composite); });
  });
  composite.progress = succeeded ? Progress::Done : Progress::Failed;
  if (!succeeded) throw Abandon();
  for (const ast::Expr* parent : composite.aggregate->declaration->parents) {
    const auto* name = parent->as<ast::Identifier>();
    const Symbol* symbol =
        name != nullptr ? findSymbol(context, composite.aggregate->scope, name->name) : nullptr;
    if (symbol == nullptr || symbol->aggregate == nullptr || !symbol->aggregate->declaration->isInterface)
      continue;
    context.agenda.postponed.emplace_back([&context, &composite, parent] {
      const SaveAndRestore inside(context.frame->scope, composite.aggregate->scope);
      checkImplementation(context, Value::of(composite.type), analyzeType(context, *parent));
    });
  }
}

Composite* compositeOf(const Context& context, const Type* type) {
  if (type->is(TypeKind::Record)) return context.typeTable.records.at(type);
  return type->is(TypeKind::Class) && !isProc(type) ? context.typeTable.classes.at(type->declaration)
                                                    : nullptr;
}

Composite& rootClass(Context& context) {
  if (context.classTable.root != nullptr) return *context.classTable.root;
  static const ast::Aggregate kDeclaration = [] {
    ast::Aggregate declaration;
    declaration.name = "RootClass";
    declaration.isClass = true;
    return declaration;
  }();
  Aggregate& aggregate = context.arena.aggregates.emplace_back(
      Aggregate{.declaration = &kDeclaration, .scope = context.core, .progress = Progress::Done});
  Composite& root = context.arena.composites.emplace_back(
      Composite{.aggregate = &aggregate, .scope = context.core, .progress = Progress::Done});
  root.irClass = context.resolved.classes.emplace_back(context.program.makeClass("RootClass", {}));
  // The count of references takes no room unless some class in the hierarchy turns out to be shared.
  root.irClass->fields = {{"", context.types.tuple({})}};
  context.resolved.rootClass = root.irClass;
  root.declarations = {nullptr};
  root.fields = &root.irClass->fields;
  root.type = context.types.reference(root.irClass, ir::Management::Borrowed, false);
  aggregate.instances[""] = context.typeTable.classes[root.irClass] = context.classTable.root = &root;
  return root;
}

Aggregate& coreAggregate(Context& context, Name name) {
  const Symbol* symbol = findSymbol(context, context.core, name);
  if (symbol == nullptr || symbol->aggregate == nullptr)
    fail(context, code::kUnknownName, {}, concat("the standard library has no '", name, "'"));
  return *symbol->aggregate;
}

bool isClassPattern(const Value& value) {
  return value.is(ValueKind::Pattern) &&
         (value.pattern->kind == Pattern::Kind::Class ||
          (value.pattern->aggregate != nullptr && value.pattern->aggregate->declaration->isClass));
}

bool hasAttribute(const ast::Stmt& statement, Name name) {
  return std::any_of(statement.attributes.begin(), statement.attributes.end(),
                     [&](const auto& attribute) { return attribute.name == name; });
}

Scope* fieldScope(Context& context, const Composite& composite, const Value& self) {
  Scope* scope = makeScope(context, composite.scope);
  scope->hasReceiver = true;
  define(context, scope, "this", {}, self);
  return scope;
}

std::optional<size_t> findField(const Composite& composite, Name name) {
  for (size_t i = composite.declarations.size(); i-- > 0;) {
    if (composite.declarations[i] != nullptr && composite.declarations[i]->name == name) return i;
  }
  return std::nullopt;
}

size_t firstOwnField(const Composite& composite) {
  return composite.parent != nullptr    ? composite.parent->fields->size()
         : composite.irClass != nullptr ? 1
                                        : 0;
}

Value fieldAt(Context& context, const Value& object, size_t index) {
  if (!object.is(TypeKind::Class)) {
    Value part = object.part(context.build().field(object.expr, index));
    if (part.frozenBy != nullptr && isIrregularArray(context, part.type)) {
      part.isMutable = true;
      part.frozenBy = nullptr;
    }
    return part;
  }
  Value field = Value::data(context.build().objectField(dereferenced(context, object), index), true);
  field.span = object.span;
  field.owner = isOwning(object.type) ? object.owner : object.lender;
  return field;
}

Procs ownMethods(Context& context, Aggregate& aggregate, Name name) {
  const auto primary = aggregate.methods.find(name);
  Procs found = primary != aggregate.methods.end() ? primary->second : Procs();
  for (Proc* method : context.names.methods[name]) {
    const Name type = ast::receiverName(*method->declaration);
    const Symbol* symbol = !type.empty() ? findSymbol(context, method->scope, type) : nullptr;
    if (name == "init" && !isVisible(context, *method, &aggregate)) continue;
    if (symbol != nullptr && symbol->aggregate == &aggregate) found.push_back(method);
  }
  return found;
}

Procs methodsFor(Context& context, const Value& receiver, Name name) {
  Procs found = context.names.methods[name];
  const Composite* composite = receiver.type != nullptr ? compositeOf(context, receiver.type) : nullptr;
  const Aggregate* aggregate = composite != nullptr ? composite->aggregate : nullptr;
  if (receiver.is(ValueKind::Pattern)) aggregate = receiver.pattern->aggregate;
  std::erase_if(found, [&](const Proc* method) { return !isVisible(context, *method, aggregate); });
  for (; aggregate != nullptr;
       aggregate = aggregate->parent != nullptr ? aggregate->parent->aggregate : nullptr) {
    const auto primary = aggregate->methods.find(name);
    if (primary == aggregate->methods.end()) continue;
    std::copy_if(primary->second.begin(), primary->second.end(), std::back_inserter(found),
                 [](const Proc* proc) { return proc->isMethod(); });
  }
  return found;
}

}  // namespace toyc::sema
