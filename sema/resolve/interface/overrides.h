#pragma once

#include "sema/resolve/model/context.h"

namespace toyc::sema {

/// Reports the methods of a subclass that have `override` and should not, or the reverse.
void checkOverrides(Context& context, const Composite& composite);

/// As in Chapel, a generic method that lacks `override` is an error only if it, or the one that it hides, is
/// used. That is known when the whole program is resolved.
void checkGenericOverrides(Context& context);

}  // namespace toyc::sema
