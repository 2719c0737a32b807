// An interface is a generic type that takes the types which say that they implement it. Its procs with bodies
// are generic ones over it, which a type's own procs beat. One over several types takes tuples of them.

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

bool namesInterface(Context& context, const ast::Expr& expr, Scope* scope, const Aggregate& interface) {
  const SaveAndRestore inside(context.frame->scope, scope);
  Value value;
  compiles(context, [&] { value = analyzeType(context, expr); });
  return isInterface(value) && value.pattern->aggregate == &interface;
}

/// What an interface calls the types that implement it.
std::vector<ast::Pattern> typeNamesOf(Context& context, const ast::Aggregate& interface) {
  std::vector<ast::Pattern> names;
  for (const ast::Expr* each : interface.parents) {
    if (const auto* name = each->as<ast::Identifier>()) {
      names.push_back({each->span, name->name});
    } else {
      report(context, {&code::kInvalidDeclaration, each->span, "an interface takes a list of names"});
    }
  }
  if (names.empty()) names.push_back({interface.nameSpan, "Self"});
  return names;
}

/// Whether the proc's formals or `where` clause name the interface, and that requires a proc called `name`.
bool constrains(Context& context, const ast::Aggregate& interface, const ast::ProcDecl& proc, Name name) {
  const auto isRequired = [&](const ast::Stmt* member) {
    const auto* required = member->as<ast::ProcDecl>();
    return required != nullptr && required->name == name;
  };
  const Span header = {proc.span.file, proc.span.begin, proc.body->span.begin};
  return std::ranges::any_of(interface.members, isRequired) &&
         llvm::is_contained(
             llvm::map_range(context.names.bindings(header).mentionsIn(header), std::mem_fn(&Mention::name)),
             interface.name);
}

/// Whether some proc takes the formals that the interface gives, with `self` as Self, and has a result that
/// fits.
bool provides(Context& context, const Aggregate& interface, const ast::ProcDecl& required,
              const Value& self) {
  Scope* scope = makeScope(context, interface.scope);
  const std::vector<ast::Pattern> names = typeNamesOf(context, *interface.declaration);
  const Values types = names.size() == 1 ? Values{self} : elementsOf(context, self);
  if (types.size() != names.size())
    fail(context, code::kInvalidType, {},
         concat("'", interface.declaration->name, "' is over ", counted(names.size(), "type")));
  for (size_t i = 0; i < names.size(); ++i) define(context, scope, names[i].name, {}, types[i]);
  std::optional<Call> call = declaredCall(context, {.declaration = &required, .scope = scope});
  if (!call) return true;
  if (required.receiver != nullptr) {
    const SaveAndRestore inside(context.frame->scope, scope);
    const Value receiver = analyzeType(context, *required.receiver);
    if (!receiver.is(ValueKind::Type)) return true;
    call->receiver = required.thisIntent == Intent::Type ? receiver : standIn(context, receiver.type);
  }
  Value result;
  const bool isCallable = compiles(context, [&] {
    Values operands;
    for (const Argument& argument : call->arguments) operands.push_back(argument.value);
    if (required.procKind == ast::ProcKind::Operator) {
      result = operands.size() == 2 ? binary(context, required.name, operands[0], operands[1])
                                    : unary(context, required.name, operands.at(0));
    } else if (required.receiver != nullptr) {
      result = required.hasParentheses ? callMethod(context, call->receiver, required.name, call->arguments)
                                       : memberOf(context, call->receiver, required.name, {});
      if (result.is(ValueKind::Procs)) result = callIfBare(context, result);
    } else {
      result = callProcs(context, visibleProcs(context, context.frame->scope, required.name), *call);
    }
  });
  if (!isCallable || required.returnType == nullptr || required.procKind == ast::ProcKind::Iterator)
    return isCallable;
  const SaveAndRestore inside(context.frame->scope, scope);
  Value wanted;
  compiles(context, [&] { wanted = analyzeType(context, *required.returnType); });
  return !wanted.is(ValueKind::Type) || wanted.type->is(TypeKind::Void) ||
         conversionCost(context, result, wanted.type);
}

}  // namespace

bool isInterface(const Value& value) {
  return value.is(ValueKind::Pattern) && value.pattern->kind == Pattern::Kind::Interface;
}

void declareInterfaceTypes(Context& context, Aggregate& interface) {
  std::vector<ast::Pattern> names = typeNamesOf(context, *interface.declaration);
  const Value any = patternValue(context, {});
  const Value each = names.size() == 1 ? typeNamedBy(context, interface) : any;
  for (const ast::Pattern& name : names) define(context, interface.scope, name.name, name.span, each);
  for (const ast::Stmt* member : interface.declaration->members) {
    const auto* associated = member->as<ast::Variables>();
    if (associated == nullptr || associated->intent != Intent::Type) continue;
    for (const ast::Declarator& type : associated->declarators)
      define(context, interface.scope, type.pattern.name, type.pattern.span, any);
  }
}

Value implementer(Context& context, const Value& type, const Value& interface) {
  if (!isInterface(interface) || interface.pattern->arguments.empty()) return type;
  Values types = interface.pattern->arguments;
  types.insert(types.begin(), type);
  return makeTuple(context, types);
}

bool implements(Context& context, const Type* type, const Aggregate& interface) {
  for (const Composite* composite = compositeOf(context, type); composite != nullptr;
       composite = composite->parent) {
    for (const ast::Expr* parent : composite->aggregate->declaration->parents) {
      if (namesInterface(context, *parent, composite->aggregate->scope, interface)) return true;
    }
  }
  // Looking at one may load a module that adds more.
  for (size_t i = 0; i < context.names.implementations.size(); ++i) {
    const auto [statement, scope] = context.names.implementations[i];
    if (!namesInterface(context, *statement->interface, scope, interface)) continue;
    const SaveAndRestore inside(context.frame->scope, scope);
    Value stated;
    compiles(context, [&] {
      stated = implementer(context, analyzeType(context, *statement->type),
                           analyzeType(context, *statement->interface));
    });
    if (stated.isType() && !isInterface(stated) && isSubtype(context, Value::of(type), stated)) return true;
  }
  return false;
}

std::vector<Procs> procsOfImplementation(Context& context, Name name) {
  const Instance* instance = context.frame->instance;
  if (instance == nullptr || context.sources.isLibrary(context.span())) return {};
  for (size_t i = 0; i < context.names.implementations.size(); ++i) {
    const auto [statement, scope] = context.names.implementations[i];
    const Scope* seen = instance->callScope;
    while (seen != nullptr && seen != scope) seen = seen->parent;
    if (seen == nullptr) continue;
    const SaveAndRestore inside(context.frame->scope);
    Scope* const here = std::exchange(context.frame->scope, scope);
    Value stated;
    compiles(context, [&] { stated = analyzeType(context, *statement->interface); });
    if (isInterface(stated) &&
        constrains(context, *stated.pattern->aggregate->declaration, *instance->proc->declaration, name))
      return procsAtInstantiation(context, here, name);
  }
  return {};
}

void checkImplementation(Context& context, const Value& type, const Value& interface) {
  if (!isInterface(interface))
    fail(context, code::kInvalidType, interface.span,
         concat("expected an interface, but this is ", describe(interface)));
  Value self;
  // A generic type is checked where it is used.
  if (!compiles(context, [&] { self = typeArgument(context, implementer(context, type, interface)); }))
    return;
  const Aggregate& declared = *interface.pattern->aggregate;
  const auto reportLack = [&](Name name, Span span) {
    fail(context,
         {&code::kNoMatchingCall,
          interface.span,
          concat("'", self.type, "' has no '", name, "' as '", declared.declaration->name, "' requires"),
          {{span, "it is required here"}}});
  };
  for (const ast::Stmt* member : declared.declaration->members) {
    const auto* associated = member->as<ast::Variables>();
    for (size_t i = 0; associated != nullptr && declared.declaration->parents.size() <= 1 &&
                       i < associated->declarators.size();
         ++i) {
      const ast::Pattern& name = associated->declarators[i].pattern;
      if (!hasMember(context, self, name.name) && !hasMember(context, standIn(context, self.type), name.name))
        reportLack(name.name, name.span);
    }
    const auto* required = member->as<ast::ProcDecl>();
    if (required == nullptr || required->body != nullptr || provides(context, declared, *required, self))
      continue;
    reportLack(required->name, required->nameSpan);
  }
}

}  // namespace toyc::sema
