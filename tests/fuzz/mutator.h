#pragma once

#include <random>
#include <string>

namespace toyc {

/// Most changed bytes only make a syntax error. This exchanges words or lines, or writes new expressions and
/// statements over the program's own names, so that sema meets combinations that no test has.
std::string mutate(std::string text, std::minstd_rand& random);

}  // namespace toyc
