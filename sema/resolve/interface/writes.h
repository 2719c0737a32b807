#pragma once

#include "sema/resolve/interface/overloads.h"

/// What may be written, and what turns out to be.
///
/// Two choices depend on writes that are resolved after them: whether a method with no intent takes its
/// record by `ref`, and which of two procs that differ in returning a `ref` is called. Each is made on the
/// assumption that nothing writes, and the value carries a `Usage`. A write to it refutes the assumption, and
/// the program is then resolved again, without it.
namespace toyc::sema {

/// `action` completes "cannot be...".
void requireMutable(Context& context, const Value& value, Name action);
/// For a write that needs no permission, as to a temporary.
void noteWrite(Context& context, const Value& value);
/// `op` is the assignment that was tried, if any.
[[noreturn]] void reportOuterVariable(Context& context, const Value& value, Name op);

/// Whether the result of the call at this span, in the current instance, is known to be written.
bool isKnownWritten(const Context& context, Span call);
/// The write by which a method with no intent is known to change its record, if there is one.
std::optional<Span> knownWriteBy(const Context& context, const Proc& method, const Type* record);
/// Warns of such a write.
void reportUndeclaredWrite(Context& context, const Proc& method, const Type* record);

/// Whether this is a `this` that is `ref` only so that its method can return a part of it.
bool isLentToResult(const Proc& proc, const Slot& slot);
/// For a formal that may turn out to be written although its intent does not say so; else null.
Usage* makeFormalUsage(Context& context, const Proc& proc, const Slot& slot);
/// That of one element of a tuple.
Usage* elementUsage(Context& context, Usage* tuple, size_t index);
/// The argument is written if the formal is, so it must not then be a constant.
void passUsage(Context& context, Usage* formal, const Value& actual);
/// Whether a write to `value` writes this formal of the current proc.
bool derivesFrom(const Value& value, const Usage* formal);
/// A write to this reference, or to the elements of this sequence, is one to `whole`, and is refused if that
/// is a constant.
Value asPartOf(Context& context, const Value& part, const Value& whole);
/// For the result of a proc that was preferred to one that returns a `ref`, because it seems to be only read.
Value assumeUnwritten(Context& context, const Value& result, const Call& call);

}  // namespace toyc::sema
