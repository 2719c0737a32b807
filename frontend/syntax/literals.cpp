#include "frontend/syntax/literals.h"

#include <llvm/Support/JSON.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "frontend/diagnostic_codes.h"

namespace toyc::syntax {
namespace {

std::string withoutSeparators(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '_');
  return digits;
}

int radixOf(std::string_view digits) {
  switch (digits.size() > 2 ? digits[1] : '0') {
    case 'x':
    case 'X':
      return 16;
    case 'o':
    case 'O':
      return 8;
    case 'b':
    case 'B':
      return 2;
    default:
      return 10;
  }
}

/// Appends the value of the escape sequence that starts `rest`, and returns the length of that sequence.
uint32_t decodeEscape(Tree& tree, Span rest, std::string& value) {
  constexpr std::string_view kLetters = "abfnrtv\\'\"?";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"?";
  const std::string_view text = tree.text(rest);

  if (const size_t letter = kLetters.find(text[1]); letter != std::string_view::npos) {
    value += kMeanings[letter];
    return 2;
  }
  if (text[1] == '\n' || text.starts_with("\\\r\n")) {
    value += '\n';
    return text[1] == '\n' ? 2 : 3;
  }
  if (text[1] == 'x') {
    unsigned byte = 0;
    const auto [end, error] =
        std::from_chars(text.data() + 2, text.data() + std::min<size_t>(text.size(), 4), byte, 16);
    if (error == std::errc()) {
      value += static_cast<char>(byte);
      return static_cast<uint32_t>(end - text.data());
    }
  }
  tree.report(kInvalidLiteral, {rest.file, rest.begin, rest.begin + 1},
              "this backslash starts no escape sequence",
              R"(write '\\' for a backslash, or '\x' and two hexadecimal digits for any byte)");
  return 1;
}

}  // namespace

uint64_t integerValue(Tree& tree, Span token) {
  const std::string digits = withoutSeparators(tree.text(token));
  const int radix = radixOf(digits);
  uint64_t value = 0;
  if (std::from_chars(digits.data() + (radix == 10 ? 0 : 2), digits.data() + digits.size(), value, radix)
          .ec != std::errc()) {
    tree.report(kInvalidLiteral, token, "this integer does not fit in 64 bits",
                "add '.0' to make it a real number");
  }
  return value;
}

double realValue(Tree& tree, Span token) {
  return std::strtod(withoutSeparators(tree.text(token)).c_str(), nullptr);
}

std::string stringValue(Tree& tree, Span token) {
  const bool isText = tree.text(token).find_first_of("bc") != 0;
  if (!isText) ++token.begin;
  const bool isVerbatim = tree.text(token).starts_with(R"(""")") || tree.text(token).starts_with("'''");
  const uint32_t quoteLength = isVerbatim ? 3 : 1;

  std::string value;
  for (Span rest{token.file, token.begin + quoteLength, token.end - quoteLength}; rest.begin < rest.end;) {
    const std::string_view text = tree.text(rest);
    if (text[0] == '\\' && !isVerbatim) {
      rest.begin += decodeEscape(tree, rest, value);
    } else {
      if (!text.starts_with("\r\n")) value += text[0];
      ++rest.begin;
    }
  }
  if (isText && !llvm::json::isUTF8(value))
    tree.report(kInvalidLiteral, token, "the escapes in this string do not make UTF-8",
                "for any bytes, write 'b' before it");
  return value;
}

}  // namespace toyc::syntax
