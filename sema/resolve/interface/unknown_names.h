#pragma once

#include "sema/resolve/interface/analysis.h"

/// The errors for names that were not found. `known` are the names that could have stood there.
namespace toyc::sema {

[[noreturn]] void failForUnknownName(Context& context, Name name, Span span, const std::vector<Name>& known);
[[noreturn]] void failForUnknownMember(Context& context, const Value& object, Name name, Span span,
                                       const std::vector<Name>& known);
[[noreturn]] void failForUnknownModule(Context& context, Name name, Span span);

}  // namespace toyc::sema
