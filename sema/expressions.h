#pragma once

#include "sema/context.h"

namespace toyc::sema {

/// Finds what an expression means, and emits the statements that its value needs.
Value analyze(Context& context, const ast::Expr& expr);
/// The same for something to be bound by `ref`, where a conditional chooses between places.
Value analyzePlace(Context& context, const ast::Expr& expr);
/// For an expression that is only read: of two procs that differ in returning a `ref`, it calls the other.
Value analyzeRead(Context& context, const ast::Expr& expr);
/// Expands each `(...tuple)`.
Arguments analyzeArguments(Context& context, const std::vector<ast::Argument>& arguments,
                           bool areOnlyRead = false);

// operators.cpp

Value binary(Context& context, Name op, const Value& left, const Value& right);
Value unary(Context& context, Name op, const Value& operand);
/// A check's message, with each `{}` standing for the next value.
std::string checkMessage(std::string text, const Exprs& values);

// members.cpp

bool hasMember(Context& context, const Value& object, Name name);
/// A field, a property, or the methods of this name bound to the object.
Value memberOf(Context& context, const Value& object, Name name, Span span);
void collectMemberNames(Context& context, const Value& object, std::vector<Name>& names);

// indexing.cpp

/// `object(arguments)`, where the object is data.
Value index(Context& context, const Value& object, const Arguments& arguments, Name objectName);
/// A tuple of values, or of types.
Value makeTuple(Context& context, const Values& elements);
Value tupleElement(Context& context, const Value& tuple, const Value& position);
Values elementsOf(Context& context, const Value& tuple);

// primitives.cpp

/// A call of `compilerError`, `__kind` and the like. Empty if the name is none of them.
std::optional<Value> callPrimitive(Context& context, Name name, const ast::Call& call);

}  // namespace toyc::sema
