#pragma once

#include "sema/resolve/interface/analysis.h"

namespace toyc::sema {

/// Finds what an expression means, and emits the statements that its value needs.
Value analyze(Context& context, const ast::Expr& expr);
/// The same for something to be bound by `ref`, where a conditional chooses between places.
Value analyzePlace(Context& context, const ast::Expr& expr, bool isOnlyRead = false);
/// For an expression that is only read, as far as is known: of two procs that differ in returning a `ref`, it
/// calls the other.
Value analyzeRead(Context& context, const ast::Expr& expr);

/// The same for what a loop runs over.
Value analyzeIterand(Context& context, const ast::Expr& expr);

/// A tuple expression refers to the arrays that it names, until something stores it. In a loop it refers to
/// `owned` variables too, and as an argument also to records and strings; as a variable's first value it
/// takes the objects of `owned` variables.
enum class TupleUse : uint8_t { Reads, Loops, Refers, Stores };
Value analyzeTuple(Context& context, const ast::Tuple& expr, TupleUse use);
/// `new f(a)(b)`, where the proc `f` returns the type. Empty for any other call.
std::optional<Value> newOfComputedType(Context& context, const ast::Call& call);
/// Expands each `(...tuple)`. `analyzeOne` gives each other argument, by its index.
Arguments analyzeArguments(Context& context, const std::vector<ast::Argument>& arguments,
                           llvm::function_ref<Value(size_t index)> analyzeOne = {});

// operators.cpp

Value binary(Context& context, Name op, const Value& left, const Value& right);
Value unary(Context& context, Name op, const Value& operand);

// members.cpp

/// The first counts no member that the object forwards.
bool hasOwnMember(Context& context, const Value& object, Name name);
bool hasMember(Context& context, const Value& object, Name name);
/// A field, a property, or the methods of this name bound to the object.
Value memberOf(Context& context, const Value& object, Name name, Span span);
void collectMemberNames(Context& context, const Value& object, std::vector<Name>& names);

// forwarding.cpp

/// Where a record or class forwards a member that it lacks, or with `ignoresOwn` any member. Changes `name`
/// if the member has another there.
std::optional<Value> forwardee(Context& context, const Value& object, Name& name, bool ignoresOwn = false);
inline std::optional<Value> forwardee(Context& context, const Value& object, Name&& name) {
  return forwardee(context, object, name);
}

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
