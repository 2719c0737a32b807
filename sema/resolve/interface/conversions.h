#pragma once

#include "sema/resolve/interface/analysis.h"

/// Implicit conversions and casts.
namespace toyc::sema {

/// Turns a pack into a tuple, a sequence into an array and a proc into a proc value.
Value asData(Context& context, const Value& value);
/// The type that `asData` would give; null if the value is no data.
const Type* dataType(Context& context, const Value& value);
Value requireParam(Context& context, const Value& value);
int64_t paramInteger(Context& context, const Value& value);
bool paramBool(Context& context, const Value& value);
/// An integer of any type, as an int(64).
const ir::Expr* asInteger(Context& context, const Value& value);
/// A bool, or whether an integer is not 0 or a reference is not nil.
Value asCondition(Context& context, const Value& value);

/// What an implicit conversion costs in overload resolution: 0 for none. Empty if there is no such
/// conversion.
std::optional<int> conversionCost(Context& context, const Value& value, const Type* type);
Value convert(Context& context, const Value& value, const Type* type);
/// The same for a type or a pattern.
Value convertTo(Context& context, const Value& value, const Value& wanted);
/// The elements of a tuple. A temporary gives them up, and each becomes a temporary.
Values takeApart(Context& context, const Value& tuple);
/// Whether this is a tuple of that type's size that does not convert to it. Its elements may still be
/// assigned to that type's, or initialize them.
bool fitsOnlyByParts(Context& context, const Value& value, const Type* type);
/// The type that both values convert to, or null.
const Type* commonType(Context& context, const Value& left, const Value& right);
/// The type in which arithmetic on two bools or numbers is done.
const Type* arithmeticType(Context& context, const Value& left, const Value& right);
/// `value: type`.
Value cast(Context& context, const Value& value, const Value& type);

}  // namespace toyc::sema
