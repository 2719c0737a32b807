// Numbers from text, in the syntax of literals: the native half of core/Parsing.toy.

#include <cctype>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <system_error>

#include "runtime/abi.h"
#include "runtime/services.h"

namespace toy {
namespace {

/// Without the space around it, or the underscores that follow its digits.
std::string plainNumber(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  const size_t first = text.find_first_not_of(kSpace);
  std::string plain;
  if (first == std::string_view::npos) return plain;
  for (const char byte : text.substr(first, text.find_last_not_of(kSpace) + 1 - first)) {
    const bool followsDigit = !plain.empty() && std::isxdigit(static_cast<unsigned char>(plain.back())) != 0;
    if (byte != '_' || !followsDigit) plain += byte;
  }
  return plain;
}

/// Removes a prefix such as `0x`.
int takeBase(std::string_view& digits) {
  if (digits.size() < 2 || digits[0] != '0') return 10;
  int base = 10;
  if (digits[1] == 'x' || digits[1] == 'X') base = 16;
  if (digits[1] == 'o' || digits[1] == 'O') base = 8;
  if (digits[1] == 'b' || digits[1] == 'B') base = 2;
  if (base != 10) digits.remove_prefix(2);
  return base;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

bool toy_parse_integer(const abi::String* text, uint64_t* magnitude, bool* isNegative) {
  const std::string plain = plainNumber(view(text));
  std::string_view digits = plain;
  *isNegative = digits.starts_with('-');
  if (*isNegative || digits.starts_with('+')) digits.remove_prefix(1);
  const int base = takeBase(digits);
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), *magnitude, base);
  return error == std::errc() && end == digits.end();
}

bool toy_parse_real(const abi::String* text, double* value) {
  const std::string plain = plainNumber(view(text));
  char* end = nullptr;
  *value = std::strtod(plain.c_str(), &end);
  return !plain.empty() && end == plain.c_str() + plain.size();
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
