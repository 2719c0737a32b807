// The body of an `init`: its first assignments to fields initialize them, in order, and those that it skips
// take their defaults.

#include <algorithm>

#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/errors.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

bool delegates(const ast::Stmt& statement) {
  const ast::Call* call = ast::callOf(statement);
  bool found = call != nullptr && !delegationTarget(*call).empty();
  if (statement.kind != ast::StmtKind::Proc && statement.kind != ast::StmtKind::Aggregate)
    ast::forEachChild(
        statement, [](const ast::Expr&) {},
        [&](const ast::Stmt& child) { found = found || delegates(child); });
  return found;
}

bool isBeingInitialized(const Context& context, const Value& object) {
  const Construction* construction = context.frame->construction;
  return construction != nullptr && object.is(ValueKind::Data) &&
         object.expr->variable == construction->self.expr->variable;
}

/// `this`, as an object of the superclass, if the initializer has got that far and no further.
std::optional<Value> asParent(Context& context, const Value& self) {
  const Construction& construction = *context.frame->construction;
  const Composite* parent = construction.composite->parent;
  if (parent == nullptr || !construction.hasParent) return std::nullopt;
  return convert(context, self, parent->type);
}

/// A type or param field has its value already: it is part of the type that is being made.
bool setsGenericField(Context& context, const ast::Assign& statement, Name name) {
  const Construction& construction = *context.frame->construction;
  const Composite& composite = *construction.composite;
  const auto& generics = composite.aggregate->generics;
  const auto found = std::ranges::find(generics, name, &FieldDeclaration::name);
  if (found == generics.end() || (*found)->isStored()) return false;
  if (construction.isComplete || (*found)->owner != composite.aggregate) {
    fail(context, code::kNotAssignable, statement.target->span,
         concat("'", name,
                "' is part of the type, so only the initializer of the type that declares it can set it, "
                "before 'init this'"));
  }
  if (!context.frame->construction->generics.insert(name).second)
    fail(context, code::kNotAssignable, statement.target->span, concat("'", name, "' has its value already"));
  if (context.frame->instance->proc->declaration->name != "init=" ||
      context.sources.isLibrary(statement.span))
    return true;
  const Value& own = composite.arguments[found - generics.begin()];
  probe(context, [&] {
    const Value given = analyzeRead(context, *statement.value);
    if (given.isParam
            ? !isSame(convert(context, given, own.type), own)
            : given.is(ValueKind::Type) && !given.type->is(TypeKind::Array) && given.type != own.type)
      fail(context, code::kTypeMismatch, given.span,
           concat("'", name, "' is ", spell(context, own), " in the type that is being initialized, not ",
                  spell(context, given)));
  });
  return true;
}

/// The superclass's part has its value, and so have the fields before `end`.
void advance(Context& context, size_t end) {
  Construction& construction = *context.frame->construction;
  const size_t first = firstOwnField(*construction.composite);
  const size_t done = construction.hasParent ? construction.nextField - first + 1 : 0;
  for (size_t i = done; i <= end - first && i < construction.undos.size(); ++i)
    context.build().append(tree::Toggle{construction.undos[i], true});
  construction.hasParent = true;
  construction.nextField = end;
}

void prepareUndos(Context& context) {
  Construction& construction = *context.frame->construction;
  Composite& composite = *construction.composite;
  const auto add = [&](std::function<void()> undo) {
    construction.undos.push_back(&undoOnError(context, std::move(undo), false));
  };
  add([&, self = construction.self] { releaseFields(context, composite, self, 0); });
  for (size_t i = firstOwnField(composite); i < composite.fields->size(); ++i)
    add([&, i, self = construction.self] { release(context, fieldAt(context, self, i).expr); });
}

void initializeParent(Context& context, const Arguments& arguments) {
  Construction& construction = *context.frame->construction;
  if (Composite* parent = construction.composite->parent)
    runInitializer(context, *parent,
                   Value::data(context.build().convert(construction.self.expr, parent->type)), arguments);
  advance(context, firstOwnField(*construction.composite));
}

}  // namespace

Name assignedField(const ast::Stmt& statement) {
  const auto* assignment = statement.as<ast::Assign>();
  if (assignment == nullptr || assignment->op != "=") return {};
  if (const auto* identifier = assignment->target->as<ast::Identifier>()) return identifier->name;
  const auto* member = assignment->target->as<ast::Member>();
  return member != nullptr && ast::isNamed(*member->object, "this") ? member->name : Name();
}

Name delegationTarget(const ast::Call& call) {
  if (ast::isNamed(*call.callee, "init")) return "this";
  const auto* member = call.callee->as<ast::Member>();
  if (member == nullptr || member->name != "init") return {};
  if (ast::isNamed(*member->object, "this")) return "this";
  return ast::isNamed(*member->object, "super") ? "super" : "";
}

void completeConstruction(Context& context, size_t count) {
  Construction& construction = *context.frame->construction;
  if (!construction.hasParent) initializeParent(context, {});
  while (construction.nextField < std::min(count, construction.composite->fields->size())) {
    initializeField(context, *construction.composite, construction.self, construction.nextField, {});
    advance(context, construction.nextField + 1);
  }
}

void finishConstruction(Context& context) {
  Construction& construction = *context.frame->construction;
  if (context.build().block != construction.block)
    fail(context, code::kMisplaced, {}, "'init this' cannot be in a loop or a task");
  completeConstruction(context);
  construction.isComplete = true;
}

bool useField(Context& context, const Value& object, size_t index) {
  if (!isBeingInitialized(context, object)) return false;
  const Construction& construction = *context.frame->construction;
  if (!construction.hasParent || index >= construction.nextField) {
    fail(context, code::kUninitialized, {},
         concat("this uses the field '", construction.composite->declarations[index]->name,
                "' before the initializer has given it a value"),
         "assign the fields in the order of their declarations, outside loops; 'init this;' gives the rest "
         "their defaults");
  }
  return true;
}

Value receiverInInitializer(Context& context, const Value& receiver, Name method) {
  if (!isBeingInitialized(context, receiver) || context.frame->construction->isComplete) return receiver;
  const std::optional<Value> parent = asParent(context, receiver);
  if (parent && hasMember(context, *parent, method)) return *parent;
  const auto isOfType = [](const Proc* proc) {
    return proc->declaration->thisIntent == Intent::Type || proc->declaration->returnIntent == Intent::Type ||
           proc->declaration->returnIntent == Intent::Param;
  };
  if (std::ranges::all_of(methodsFor(context, receiver, method), isOfType)) return receiver;
  fail(context, code::kUninitialized, {},
       concat("the method '", method, "' cannot be called before the fields are initialized"),
       "assign the fields first, then write 'init this;'");
}

Value argumentInInitializer(Context& context, const Value& argument) {
  if (!isBeingInitialized(context, argument) || context.frame->construction->isComplete) return argument;
  if (const std::optional<Value> parent = asParent(context, argument)) return *parent;
  fail(context, code::kUninitialized, {}, "a record cannot be passed before its fields are initialized",
       "assign the fields first, then write 'init this;'");
}

bool initializesField(Context& context, const ast::Assign& statement) {
  Construction* construction = context.frame->construction;
  const Name name = assignedField(statement);
  if (construction == nullptr || name.empty()) return false;
  for (const Scope* scope = context.frame->scope;
       statement.target->kind == ast::ExprKind::Identifier && !scope->hasReceiver; scope = scope->parent) {
    if (scope->symbols.contains(name)) return false;
  }
  Composite& composite = *construction->composite;
  if (setsGenericField(context, statement, name)) return true;
  const std::optional<size_t> index = findField(composite, name);
  if (index && !construction->isComplete && construction->defaulted.contains(*index)) {
    fail(context, code::kUninitialized, statement.target->span,
         concat("the field '", name, "' is initialized out of order"),
         "assign the fields in the order of their declarations, or write 'init this;' before this");
  }
  if (!index || construction->isComplete ||
      *index < std::max(construction->nextField, firstOwnField(composite)) ||
      context.build().block != construction->block) {
    if (index && composite.declarations[*index]->intent == Intent::Const && *index < construction->nextField)
      fail(context, code::kNotAssignable, statement.target->span,
           concat("the constant field '", name, "' has its value already"));
    return false;
  }
  if (!construction->hasParent) initializeParent(context, {});
  for (size_t skipped = construction->nextField; skipped < *index; ++skipped)
    construction->defaulted.insert(skipped);
  completeConstruction(context, *index);

  const bool succeeds = attempt(context, [&] {
    initializeField(context, composite, construction->self, *index, analyzeRead(context, *statement.value));
  });
  advance(context, *index + 1);
  if (!succeeds) throw Abandon();
  return true;
}

bool delegatesInitialization(Context& context, const ast::Call& call) {
  const Name target = delegationTarget(call);
  if (target.empty()) return false;
  Construction* construction = context.frame->construction;
  if (construction == nullptr || construction->hasParent || context.build().block != construction->block) {
    fail(context, code::kMisplaced, call.span,
         "an initializer can only be called by another, before that one uses any field",
         "to make a value, use 'new'");
  }
  const Arguments arguments = analyzeArguments(context, call.arguments);
  if (target == "super") {
    initializeParent(context, arguments);
    return true;
  }
  runInitializer(context, *construction->composite, construction->self, arguments);
  advance(context, construction->composite->fields->size());
  construction->isComplete = true;
  return true;
}

void analyzeInitializer(Context& context, const ast::Block& body, const Value& self) {
  Construction construction;
  construction.composite = self.type != nullptr ? compositeOf(context, self.type) : nullptr;
  construction.self = self;
  construction.block = context.build().block;
  if (construction.composite == nullptr)
    fail(context, code::kMisplaced, {}, "only records and classes have initializers");
  completeFields(context, *construction.composite);
  const SaveAndRestore building(context.frame->construction, &construction);
  const auto finish = [&] {
    if (!context.frame->hasLeft) finishConstruction(context);
  };
  if (context.frame->handler.slot != nullptr) prepareUndos(context);
  if (!delegates(body)) initializeParent(context, {});
  // A union's fields are alternatives, which its initializer chooses among by assigning one.
  if (body.statements.empty() || construction.composite->aggregate->declaration->isUnion) finish();
  analyzeBlock(context, body, [&](const ast::Stmt& done) {
    if (&done == body.statements.back()) finish();
  });
}

}  // namespace toyc::sema
