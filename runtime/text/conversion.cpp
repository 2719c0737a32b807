#include "runtime/text/conversion.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace toy {
namespace {

constexpr std::string_view kKinds = "niurmzcs?";

class Parser {
 public:
  explicit Parser(std::string_view format) : format_(format) {}

  std::optional<Conversion> parse(Dialect dialect) {
    if (!(dialect == Dialect::C ? parseC() : parseChapel())) return std::nullopt;
    if (std::max(result_.width, result_.number.precision) > kMaxColumns) return std::nullopt;
    result_.text = format_.substr(0, position_);
    return result_;
  }

 private:
  bool parseChapel() {
    const bool isBraced = accept('{');
    if (isBraced && (peek() == '#' || (peek() == '.' && peek(1) == '#'))) {
      parsePicture();
    } else {
      parseFlags("@0+ -<^>");
      parseSizes();
      if (!parseQuoted(isBraced) && !parseKind()) return false;
    }
    return !isBraced || accept('}');
  }

  bool parseC() {
    parseFlags("#0+ -");
    parseSizes();
    if (accept('h')) result_.cBits = accept('h') ? 8 : 16;
    while (isOneOf(peek(), "ljztL")) ++position_;
    result_.cLetter = peek();
    result_.kind = isOneOf(peek(), "cs") ? peek() : 'C';
    return isOneOf(peek(), "diuoxXpfFeEgGaAcs") && accept(peek());
  }

  void parseSizes() {
    result_.takesWidth = peek(1) != 'S' && accept('*');
    result_.width = parseCount();
    if (accept('.')) {
      result_.takesPrecision = accept('*');
      result_.number.precision = parseCount();
    }
  }

  char peek(size_t ahead = 0) const {
    return position_ + ahead < format_.size() ? format_[position_ + ahead] : '\0';
  }

  bool accept(char c) {
    if (peek() != c) return false;
    ++position_;
    return true;
  }

  int parseCount() {
    int count = 0;
    for (; peek() >= '0' && peek() <= '9'; ++position_)
      count = std::min((count * 10) + (peek() - '0'), kMaxColumns + 1);
    return count;
  }

  /// `###.##`
  void parsePicture() {
    const size_t start = position_;
    while (accept('#')) continue;
    result_.number.precision = 0;
    if (accept('.')) {
      while (accept('#')) ++result_.number.precision;
      result_.number.showsPoint = result_.number.precision == 0;
    }
    result_.kind = 'n';
    result_.number.notation = Notation::Fixed;
    result_.width = static_cast<int>(position_ - start);
  }

  void parseFlags(std::string_view flags) {
    for (; isOneOf(peek(), flags); ++position_) {
      switch (peek()) {
        case '@':
        case '#':
          result_.number.showsBase = true;
          break;
        case '0':
          result_.padsWithZeros = true;
          break;
        case '+':
        case ' ':
          if (result_.number.plus != '+') result_.number.plus = peek();
          break;
        case '-':
        case '<':
          result_.alignment = Alignment::Left;
          break;
        case '^':
          result_.alignment = Alignment::Center;
          break;
        default:
          result_.alignment = Alignment::Right;
      }
    }
  }

  /// `S`, `'S`, `*S`, or in braces `(S)`.
  bool parseQuoted(bool isBraced) {
    if (peek(1) == 'S' && !isOneOf(peek(), kKinds)) {
      result_.takesQuote = peek() == '*';
      result_.openQuote = result_.closeQuote = format_[position_++];
    }
    if (!accept('S')) return false;
    result_.kind = 'S';
    if (isBraced && peek() != '}' && peek() != '\0') result_.closeQuote = format_[position_++];
    return true;
  }

  bool parseKind() {
    NumberStyle& number = result_.number;
    for (;; ++position_) {
      const char c = peek();
      number.isUppercase |= c == 'X' || c == 'E';
      switch (c) {
        case 'b':
          number.base = 2;
          break;
        case 'o':
          number.base = 8;
          break;
        case 'x':
        case 'X':
          number.base = 16;
          break;
        case 'd':
          number.notation = Notation::Fixed;
          break;
        case 'e':
        case 'E':
          number.notation = Notation::Exponent;
          break;
        default:
          result_.kind = c;
          number.showsPointZero = c == '?';
          number.isPair = c == 'z' && number.showsBase;
          number.showsBase = c == 'n' || (number.showsBase && c != 'z');
          return isOneOf(c, kKinds) && accept(c);
      }
    }
  }

  std::string_view format_;
  size_t position_ = 1;
  Conversion result_;
};

}  // namespace

void Conversion::set(int64_t value) {
  const int count = static_cast<int>(std::clamp<int64_t>(value, -kMaxColumns, kMaxColumns));
  if (std::exchange(takesWidth, false)) {
    width = std::abs(count);
    if (count < 0) alignment = Alignment::Left;
  } else if (std::exchange(takesPrecision, false)) {
    number.precision = count;
  } else {
    openQuote = closeQuote = static_cast<char>(value);
    takesQuote = false;
  }
}

std::optional<Conversion> parseConversion(std::string_view format, Dialect dialect) {
  return Parser(format).parse(dialect);
}

std::string describeUnknownConversion(std::string_view format) {
  if (format.starts_with("%/") || format.starts_with("%{/"))
    return "only a format of 'readf' that is a param can have a regular expression";
  const std::string_view word = format.substr(0, format.find_first_of(" \n", 2));
  return "the format has an unknown conversion at '" + std::string(word) + "'";
}

}  // namespace toy
