#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace toy {

/// For a failure at `place`, in a program compiled with `-g`: a line for each call that led there, innermost
/// first, each after a line ending. Leaves out what `message` says already.
std::string describeCallers(std::string_view place, std::string_view message);

// NOLINTBEGIN(readability-identifier-naming): C symbols, which the library declares
extern "C" {
/// With `-g`, remembers the calls that have led to the throwing of this error.
void toy_note_throw(int64_t error);
/// Has this thread's next failure name those calls, in place of its own.
void toy_blame_throw(int64_t error);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
