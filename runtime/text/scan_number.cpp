#include "runtime/text/scan_number.h"

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/text/status.h"

namespace toy {
namespace {

constexpr int kLowercaseBit = 0x20;

struct Integer {
  uint64_t magnitude = 0;
  bool isNegative = false;
  bool overflows = false;
};

/// Looks ahead in the input, and never further than one byte past what might be a number.
class Scanner {
 public:
  Scanner(Input& input, int base) : input_(input), base_(base) {}

  size_t length() const { return length_; }

  std::optional<Integer> integer(bool isSigned) {
    Integer result{.isNegative = acceptSign()};
    if (result.isNegative && !isSigned) return std::nullopt;
    const int base = acceptBase();
    if (digitAt(0) >= base) return std::nullopt;
    for (int digit = 0; (digit = digitAt(0)) < base; ++length_) {
      result.overflows |= __builtin_mul_overflow(result.magnitude, base, &result.magnitude);
      result.overflows |= __builtin_add_overflow(result.magnitude, digit, &result.magnitude);
    }
    return result;
  }

  std::optional<double> real() {
    const double sign = acceptSign() ? -1 : 1;
    if (acceptWord("nan")) return NAN;
    if (acceptWord("inf")) {
      acceptWord("inity");
      return sign * INFINITY;
    }
    const int base = acceptBase();
    const size_t start = length_;
    size_t digits = acceptDigits(base);
    if (accept('.')) digits += acceptDigits(base);
    if (digits == 0 || (base != 10 && base != 16)) return std::nullopt;
    const size_t mantissaEnd = length_;
    if (acceptWord(base == 16 ? "p" : "e")) {
      acceptSign();
      if (acceptDigits(10) == 0) length_ = mantissaEnd;
    }
    const std::string_view text = input_.buffered().substr(start, length_ - start);
    double value = 0;
    // Only `strtod` gives a value to what is out of range.
    if (base == 16 || std::from_chars(text.begin(), text.end(), value).ec != std::errc())
      value = std::strtod(std::string(base == 16 ? "0x" : "").append(text).c_str(), nullptr);
    return sign * value;
  }

  std::optional<double> imaginary() {
    const std::optional<double> value = real();
    return value && accept('i') ? value : std::nullopt;
  }

  /// `a + bi`, `a`, `bi` or `(a,b)`.
  bool complex(double& re, double& im) {
    if (accept('(')) return part(re, ',') && part(im, ')');
    const std::optional<double> first = real();
    if (!first) return false;
    if (accept('i')) {
      im = *first;
      return true;
    }
    re = *first;
    // A number with a NaN in it is written as "nan" alone.
    im = std::isnan(re) ? re : 0;
    const size_t realEnd = length_;
    acceptBlanks();
    const size_t signStart = length_;
    const bool subtracts = acceptSign();
    if (length_ > signStart) {
      const bool standsAlone = acceptBlanks();
      if (const std::optional<double> second = imaginary()) {
        im = subtracts ? -*second : *second;
        return true;
      }
      if (standsAlone) return false;
    }
    length_ = realEnd;
    return true;
  }

 private:
  int peek(size_t ahead = 0) { return input_.peek(length_ + ahead); }

  /// 16 or more for what is no digit.
  int digitAt(size_t ahead) {
    const int byte = peek(ahead);
    if (byte >= '0' && byte <= '9') return byte - '0';
    return (byte | kLowercaseBit) >= 'a' ? (byte | kLowercaseBit) - 'a' + 10 : 16;
  }

  bool accept(char wanted) {
    const bool isNext = peek() == wanted;
    length_ += isNext ? 1 : 0;
    return isNext;
  }

  /// In either case.
  bool acceptWord(std::string_view word) {
    for (size_t i = 0; i < word.size(); ++i) {
      if ((peek(i) | kLowercaseBit) != word[i]) return false;
    }
    length_ += word.size();
    return true;
  }

  /// True for a minus.
  bool acceptSign() { return !accept('+') && accept('-'); }

  bool acceptBlanks() {
    const size_t start = length_;
    while (accept(' ') || accept('\t') || accept('\n') || accept('\r')) continue;
    return length_ > start;
  }

  size_t acceptDigits(int base) {
    const size_t start = length_;
    while (digitAt(0) < base) ++length_;
    return length_ - start;
  }

  int acceptBase() {
    if (peek() == '0') {
      const int letter = peek(1) | kLowercaseBit;
      const int named = letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 0;
      if (named != 0 && (base_ == 0 || base_ == named) && digitAt(2) < named) {
        length_ += 2;
        return named;
      }
    }
    return base_ == 0 ? 10 : base_;
  }

  bool part(double& value, char terminator) {
    acceptBlanks();
    const std::optional<double> found = real();
    value = found.value_or(0);
    acceptBlanks();
    return found && accept(terminator);
  }

  Input& input_;
  int base_;
  size_t length_ = 0;
};

/// With `takesBits`, a signed variable holds any number that its unsigned counterpart does.
bool storeInteger(Integer value, bool takesBits, Number& number) {
  const uint64_t highestUnsigned = ~uint64_t{0} >> (64 - number.bits);
  const bool isSigned = number.kind == 'i';
  const uint64_t highest = isSigned && !takesBits ? highestUnsigned / 2 : highestUnsigned;
  const uint64_t limit = !value.isNegative ? highest : isSigned ? highest + 1 : 0;
  number.integer = static_cast<int64_t>(value.isNegative ? -value.magnitude : value.magnitude);
  return !value.overflows && value.magnitude <= limit;
}

Integer truncated(double value) {
  if (!(std::abs(value) < 0x1p64)) return {.overflows = true};
  return {static_cast<uint64_t>(std::abs(value)), value < 0};
}

}  // namespace

int64_t scanNumber(Input& input, NumberSyntax syntax, Number& number) {
  Scanner scanner(input, syntax.base);
  std::optional<Integer> integer;
  number.re = number.im = 0;
  if (syntax.kind == 'z') {
    if (!scanner.complex(number.re, number.im)) return kBadFormat;
  } else {
    std::optional<double> value;
    if (syntax.kind == 'r' || syntax.kind == 'm') {
      value = syntax.kind == 'r' ? scanner.real() : scanner.imaginary();
    } else if ((integer = scanner.integer(syntax.kind == 'i'))) {
      if (integer->overflows) return -ERANGE;
      value = static_cast<double>(integer->magnitude) * (integer->isNegative ? -1 : 1);
    }
    if (!value) return kBadFormat;
    // As a cast does, this keeps the value between real and imaginary.
    (number.kind == 'm' || (number.kind == 'z' && syntax.kind == 'm') ? number.im : number.re) = *value;
  }
  const bool wantsInteger = number.kind == 'i' || number.kind == 'u';
  if (wantsInteger && !storeInteger(integer ? *integer : truncated(number.re), syntax.kind == 'u', number))
    return -ERANGE;
  input.skip(scanner.length());
  return 1;
}

}  // namespace toy
