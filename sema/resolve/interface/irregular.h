#pragma once

#include "sema/resolve/interface/analysis.h"

/// Associative and sparse domains, and the arrays over them. They are the library's records
/// `_IrregularDomain` and `_IrregularArray`, whose first field is what their type holds at run time: a sparse
/// domain's parent, or an array's domain. A type keeps that in its `items`, as the type of a rectangular
/// array does.
namespace toyc::sema {

bool isIrregularDomain(const Context& context, const Type* type);
bool isIrregularArray(const Context& context, const Type* type);
/// One whose elements are those of another array. Whatever stores it makes a copy of the `unslicedType`.
bool isIrregularSlice(const Context& context, const Type* type);
bool isIrregular(const Context& context, const Type* type);
/// The same, and false for a value that is not data.
bool isIrregular(const Context& context, const Value& value);

/// The type as a program writes it, if this is an instantiation of one of the two records.
std::optional<std::string> irregularName(const Context& context, Name record, const Values& arguments);

/// `domain(arguments...)`, if they begin with the type of an index.
std::optional<Value> associativeType(Context& context, const Arguments& arguments);
/// `{elements...}`, if they are not ranges.
std::optional<Value> associativeLiteral(Context& context, const Values& elements);
/// `sparse subdomain(parent) dmapped layout`.
Value sparseType(Context& context, const Value& parent, const Value& layout);
/// `[domain] element`.
Value irregularArrayType(Context& context, const Value& domain, const Value& element);
/// `array[domain]`, for an array of any kind and an irregular domain.
Value sliceByIndices(Context& context, const Value& array, const Value& domain);
/// Any other type than a slice's stays as it is.
const Type* unslicedType(Context& context, const Type* type);
/// `value.type`.
Value typeOfIrregular(Context& context, const Value& value);

/// A default value of a type that has its `items`, which the caller must store or release.
const ir::Expr* makeIrregular(Context& context, const Value& type);
/// The same from a value, or null if the result is not irregular or is a plain copy.
const ir::Expr* initialIrregular(Context& context, const Value& value, const Value& declared);
/// `array op value`, where `op` is `=` or a compound assignment.
void assignIrregularArray(Context& context, Name op, const Value& array, const Value& value);

Sequence overIrregular(Context& context, const Value& value);
/// The same as a value, which operations are promoted over. Any other value stays as it is.
Value promotable(Context& context, const Value& value);
/// If both are over irregular domains, `follower` with its elements in the order of the leader's indices.
Sequence alignedWith(Context& context, const Sequence& leader, Sequence follower);

}  // namespace toyc::sema
