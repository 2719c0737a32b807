// The body of an `init`: its first assignments to fields initialize them, in order, and those that it skips
// take their defaults.

#include <algorithm>

#include "sema/aggregates.h"
#include "sema/construction.h"
#include "sema/errors.h"
#include "sema/expressions.h"
#include "sema/ownership.h"
#include "sema/statements.h"

namespace toyc::sema {
namespace {

bool isNamed(const ast::Expr& expr, Name name) {
  return expr.kind == ast::ExprKind::Identifier && expr.cast<ast::Identifier>().name == name;
}

/// Whether a statement can take part in giving the fields their first values.
bool isFirstPhase(const Composite& composite, const ast::Stmt* statement) {
  if (statement == nullptr) return false;
  const auto any = [&](const auto& items, auto part) {
    return std::any_of(items.begin(), items.end(),
                       [&](const auto& item) { return isFirstPhase(composite, part(item)); });
  };
  if (const auto* block = statement->as<ast::Block>()) return any(block->statements, std::identity());
  if (const auto* branch = statement->as<ast::If>())
    return isFirstPhase(composite, branch->then) || isFirstPhase(composite, branch->otherwise);
  if (const auto* select = statement->as<ast::Select>())
    return any(select->cases, [](const ast::When& each) { return each.body; });
  if (const auto* guarded = statement->as<ast::Try>())
    return !guarded->isBlock && isFirstPhase(composite, guarded->body);
  if (const auto* expression = statement->as<ast::ExprStmt>())
    return expression->value->kind == ast::ExprKind::Call &&
           !delegationTarget(expression->value->cast<ast::Call>()).empty();
  return statement->kind == ast::StmtKind::InitThis ||
         findField(composite, assignedField(*statement)).has_value();
}

void initializeParent(Context& context, const Arguments& arguments) {
  Construction& construction = *context.frame->construction;
  if (Composite* parent = construction.composite->parent)
    runInitializer(context, *parent,
                   Value::data(context.build().convert(construction.self.expr, parent->type)), arguments);
  construction.hasParent = true;
  construction.nextField = firstOwnField(*construction.composite);
}

}  // namespace

Name assignedField(const ast::Stmt& statement) {
  const auto* assignment = statement.as<ast::Assign>();
  if (assignment == nullptr || assignment->op != "=") return {};
  if (const auto* identifier = assignment->target->as<ast::Identifier>()) return identifier->name;
  const auto* member = assignment->target->as<ast::Member>();
  return member != nullptr && isNamed(*member->object, "this") ? member->name : Name();
}

Name delegationTarget(const ast::Call& call) {
  if (isNamed(*call.callee, "init")) return "this";
  const auto* member = call.callee->as<ast::Member>();
  if (member == nullptr || member->name != "init") return {};
  if (isNamed(*member->object, "this")) return "this";
  return isNamed(*member->object, "super") ? "super" : "";
}

void completeConstruction(Context& context, size_t count) {
  Construction& construction = *context.frame->construction;
  if (!construction.hasParent) initializeParent(context, {});
  while (construction.nextField < std::min(count, construction.composite->fields->size())) {
    initializeField(context, *construction.composite, construction.self, construction.nextField, {});
    ++construction.nextField;
  }
}

bool isBeingInitialized(const Context& context, const Value& object) {
  const Construction* construction = context.frame->construction;
  return construction != nullptr && object.is(ValueKind::Data) &&
         object.expr->variable == construction->self.expr->variable;
}

bool useFieldsOf(Context& context, const Value& object, size_t count) {
  if (!isBeingInitialized(context, object)) return false;
  const Construction* construction = context.frame->construction;
  if (construction->hasParent &&
      construction->nextField >= std::min(count, construction->composite->fields->size()))
    return true;
  if (context.build().block != construction->block) {
    fail(context, code::kUninitialized, {},
         "this uses a field that the initializer has not given a value yet",
         "assign the fields first, then write 'init this;'");
  }
  completeConstruction(context, count);
  return true;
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
  const auto& generics = composite.aggregate->generics;
  if (std::any_of(generics.begin(), generics.end(),
                  [&](const auto* field) { return field->name == name && !field->isStored(); }))
    return true;
  const std::optional<size_t> index = findField(composite, name);
  if (!index || *index < std::max(construction->nextField, firstOwnField(composite)) ||
      context.build().block != construction->block)
    return false;
  completeConstruction(context, *index);
  const Value value = analyze(context, *statement.value);
  if (construction->nextField > *index) {
    assign(context, fieldAt(context, construction->self, *index), value);
  } else {
    initializeField(context, composite, construction->self, *index, value);
    construction->nextField = *index + 1;
  }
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
  construction->hasParent = true;
  construction->nextField = construction->composite->fields->size();
  return true;
}

void analyzeInitializer(Context& context, const ast::Block& body, const Value& self) {
  Construction construction{.composite = self.type != nullptr ? compositeOf(context, self.type) : nullptr,
                            .self = self,
                            .block = context.build().block};
  if (construction.composite == nullptr)
    fail(context, code::kMisplaced, {}, "only records and classes have initializers");
  completeFields(context, *construction.composite);
  const SaveAndRestore building(context.frame->construction, &construction);
  const auto& statements = body.statements;
  const auto last = std::find_if(statements.rbegin(), statements.rend(), [&](const ast::Stmt* statement) {
    return isFirstPhase(*construction.composite, statement);
  });
  const auto run = [&] {
    if (last == statements.rend()) completeConstruction(context);
    analyzeBlock(context, body, [&](const ast::Stmt& done) {
      if (last != statements.rend() && &done == *last && !context.frame->hasLeft)
        completeConstruction(context);
    });
  };
  guarded(context, run, [&] {
    if (construction.hasParent) releaseFields(context, *construction.composite, self, construction.nextField);
  });
}

}  // namespace toyc::sema
