#pragma once

#include "sema/resolve/interface/overloads.h"

namespace toyc::sema {

/// If this calls the library's `writef` or `format` with a format that is known now, reports what would
/// otherwise stop the program there. A fault that the program could catch is left for it to catch.
void checkFormat(Context& context, const Proc& callee, const Call& call);

}  // namespace toyc::sema
