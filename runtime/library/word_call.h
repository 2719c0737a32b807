#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <tuple>

#include "runtime/abi.h"

namespace toy {

/// Calls a C function whose parameters are all integers or pointers. Each of those travels in a word of its
/// own, and a function ignores the words that it does not declare. The words after `arguments` are 1, which
/// is the length that Fortran expects there for each character that it has been given.
inline int32_t callWithWords(void* function, std::span<const uint64_t> arguments) {
  constexpr size_t kMostWords = 20;
  std::array<uint64_t, kMostWords> words{};
  words.fill(1);
  std::ranges::copy(arguments, words.begin());
  return std::apply(
      [&](auto... word) { return reinterpret_cast<int32_t (*)(decltype(word)...)>(function)(word...); },
      words);
}

/// The same, for a function that uses the program's memory at the arguments whose bit in `pointers` is set.
inline int32_t callWithAddresses(void* function, std::span<const uint64_t> arguments, uint64_t pointers) {
  abi::toy_begin_c_call(false);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if ((pointers >> i & 1) != 0) abi::toy_hand_to_c(std::bit_cast<const void*>(arguments[i]));
  }
  const int32_t result = callWithWords(function, arguments);
  abi::toy_end_c_call();
  return result;
}

}  // namespace toy
