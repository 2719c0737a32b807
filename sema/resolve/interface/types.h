#pragma once

#include "sema/resolve/interface/analysis.h"

/// Type expressions, and the patterns that generic types are.
namespace toyc::sema {

/// `int`, `domain`, `integral`... None for any other name.
Value builtinType(Context& context, Name name);
Value patternValue(Context& context, Pattern pattern);
/// `type(arguments...)`.
Value applyType(Context& context, const Value& type, const Arguments& arguments);
/// `owned T`, `atomic T`...
Value decorate(Context& context, Name keyword, const Value& type);
/// `T?`.
Value makeNilable(Context& context, const Value& type);
/// `n * T`.
Value repeatType(Context& context, const Value& count, const Value& type);
/// `x.type`.
Value typeOf(Context& context, const Value& value);

/// Analyzes an expression that must be a type or a pattern.
Value analyzeType(Context& context, const ast::Expr& expr);
/// The type that a pattern's defaults give; otherwise the value as it is.
Value withDefaults(Context& context, const Value& type);
/// The same, with an error if it is not one type.
Value requireType(Context& context, const Value& type);
/// As an argument to a `type` formal: a class with no management is borrowed.
Value typeArgument(Context& context, const Value& type);

/// The type that a value of type `actual` has once it meets `wanted`, a type or pattern; null if it does not
/// match. With a `scope`, defines the pattern's queries there. `data` gives an array's domain to `[?D]`.
const Type* match(Context& context, const Value& wanted, const Type* actual, Scope* scope = nullptr,
                  const ir::Expr* data = nullptr);
/// The pattern of arrays that have this array type's rank and element type.
Value arraysLike(Context& context, const Type* array);
/// Whether a type matches a pattern, or is the type or one of its subclasses.
bool isSubtype(Context& context, const Value& inner, const Value& outer);
/// Whether two types or params are the same.
bool isSame(const Value& left, const Value& right);
/// What a cast to `string` gives: Chapel's name, which says nothing of how an array is stored.
std::string nameOf(Context& context, const Value& type);
/// Identifies a list of types and params.
std::string keyOf(const Values& values);
void appendKey(std::string& key, const Value& value);

std::optional<Value> enumConstant(Context& context, const Type* type, Name name);
/// Whether this holds of the type, or of a field or an array's element at any depth.
bool anyPart(const Type* type, llvm::function_ref<bool(const Type*)> holds);
/// A number or a bool.
bool isArithmetic(const Type* type);
/// What a loop over a range or domain of this type yields: an index, or a tuple of them.
const Type* indexOf(Context& context, const Type* shape);
bool isProc(const Type* type);
/// A reference that keeps its object alive.
bool isOwning(const Type* type);
/// An atomic or a `sync` variable, which tasks share with no intent.
bool isSynchronizing(const Context& context, const Type* type);
/// Those, and arrays.
bool isSharedByTasks(const Context& context, const Type* type);
const Type* borrowed(Context& context, const Type* type);

inline constexpr int64_t kMaxTupleSize = 65536;
inline constexpr int64_t kMaxValueBytes = int64_t{1} << 26;

}  // namespace toyc::sema
