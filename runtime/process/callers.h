#pragma once

#include <string>
#include <string_view>

namespace toy {

/// For a failure at `place`, in a program compiled with `-g`: a line for each call that led there, innermost
/// first, each after a line ending. Leaves out what `message` says already.
std::string describeCallers(std::string_view place, std::string_view message);

}  // namespace toy
