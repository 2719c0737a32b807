#include "runtime/text/conversion.h"

#include <algorithm>

namespace toy {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view format) : format_(format) {}

  std::optional<Conversion> parse() {
    const bool isBraced = accept('{');
    if (isBraced && (peek() == '#' || (peek() == '.' && peek(1) == '#'))) {
      parsePicture();
    } else {
      parseFlags();
      result_.takesWidth = peek(1) != 'S' && accept('*');
      result_.width = parseCount();
      if (accept('.')) {
        result_.takesPrecision = accept('*');
        result_.number.precision = parseCount();
      }
      if (!parseQuoted(isBraced) && !parseKind()) return std::nullopt;
    }
    if (isBraced && !accept('}')) return std::nullopt;
    if (std::max(result_.width, result_.number.precision) > kMaxColumns) return std::nullopt;
    result_.text = format_.substr(0, position_);
    return result_;
  }

 private:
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
    }
    result_.kind = 'n';
    result_.number.notation = Notation::Fixed;
    result_.width = static_cast<int>(position_ - start);
  }

  void parseFlags() {
    for (;; ++position_) {
      switch (peek()) {
        case '@':
          result_.number.showsBase = true;
          break;
        case '0':
          result_.padsWithZeros = true;
          break;
        case '+':
        case ' ':
          result_.number.plus = peek();
          break;
        case '-':
        case '<':
          result_.alignment = Alignment::Left;
          break;
        case '^':
          result_.alignment = Alignment::Center;
          break;
        case '>':
          result_.alignment = Alignment::Right;
          break;
        default:
          return;
      }
    }
  }

  /// `S`, `'S`, `*S`, or in braces `(S)`.
  bool parseQuoted(bool isBraced) {
    const bool isKind = std::string_view("niurmzcs?").find(peek()) != std::string_view::npos;
    if (peek(1) == 'S' && !isKind) {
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
          number.showsBase |= c == 'n';
          return std::string_view("niurmzcs?").find(c) != std::string_view::npos && accept(c);
      }
    }
  }

  std::string_view format_;
  size_t position_ = 1;
  Conversion result_;
};

}  // namespace

std::optional<Conversion> parseConversion(std::string_view format) { return Parser(format).parse(); }

}  // namespace toy
