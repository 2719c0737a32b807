#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/text/numbers.h"

namespace toy {

enum class Alignment : uint8_t { Left, Center, Right };

/// One `%...` of a `writef` format.
struct Conversion {
  /// As written.
  std::string_view text;
  /// One of `niurmzcsS?`.
  char kind = '?';
  /// Its precision also limits the columns of a string.
  NumberStyle number{.showsPointZero = false};
  int width = 0;
  Alignment alignment = Alignment::Right;
  bool padsWithZeros = false;
  char openQuote = '"';
  char closeQuote = '"';
  /// Each `*` takes an argument, in this order, before the value does.
  bool takesWidth = false;
  bool takesPrecision = false;
  bool takesQuote = false;
};

/// No width or precision may be larger.
inline constexpr int kMaxColumns = 1 << 20;

/// Parses the conversion that `format` starts with, at its `%`.
std::optional<Conversion> parseConversion(std::string_view format);

}  // namespace toy
