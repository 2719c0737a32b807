#pragma once

#include "runtime/memory/span.h"

namespace toy {

/// Ends the program, naming the proc that fills the stack above `top`. It needs no debugging information, and
/// allocates nothing.
[[noreturn]] void reportStackOverflow(Address top);

}  // namespace toy
