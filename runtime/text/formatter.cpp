#include "runtime/text/formatter.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "runtime/services.h"

namespace toy {
namespace {

using abi::OutputOp;

bool isInteger(Item item) { return item.op == OutputOp::Int || item.op == OutputOp::Uint; }
bool isNegative(Item item) { return item.op == OutputOp::Int && static_cast<int64_t>(item.payload) < 0; }
std::string_view stringOf(Item item) { return view(std::bit_cast<const abi::String*>(item.payload)); }
bool isOneOf(char c, std::string_view choices) { return choices.find(c) != std::string_view::npos; }

double realOf(Item item) {
  if (item.op == OutputOp::Real) return std::bit_cast<double>(item.payload);
  return isNegative(item) ? static_cast<double>(static_cast<int64_t>(item.payload))
                          : static_cast<double>(item.payload);
}

const char* describeType(Item item) {
  if (isInteger(item)) return "an integer";
  return item.op == OutputOp::Real ? "a real" : item.op == OutputOp::Bool ? "a bool" : "a string";
}

bool startsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

/// Drops what follows the first `columns` characters from `start`.
void truncate(std::string& text, size_t start, int columns) {
  size_t end = start;
  while (end < text.size() && (!startsCharacter(text[end]) || columns-- > 0)) ++end;
  text.resize(end);
}

void appendCodePoint(std::string& text, uint32_t code) {
  const int trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const uint32_t lead = trailing == 0 ? 0 : 0xFF80U >> trailing;
  text += static_cast<char>(lead | code >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

void quote(std::string& text, size_t start, const Conversion& conversion) {
  const std::string plain = text.substr(start);
  text.resize(start);
  text += conversion.openQuote;
  for (const char c : plain) {
    if (c == conversion.closeQuote || c == '\\') text += '\\';
    text += c;
  }
  text += conversion.closeQuote;
}

void pad(std::string& text, size_t start, const Conversion& conversion) {
  if (conversion.width == 0) return;
  const auto first = text.begin() + static_cast<ptrdiff_t>(start);
  const ptrdiff_t missing = conversion.width - std::count_if(first, text.end(), startsCharacter);
  if (missing <= 0) return;
  const ptrdiff_t before = conversion.alignment == Alignment::Right    ? missing
                           : conversion.alignment == Alignment::Center ? missing / 2
                                                                       : 0;
  if (conversion.padsWithZeros && before == missing && isOneOf(conversion.kind, "niur")) {
    const size_t sign = isOneOf(text[start], "+- ") ? 1 : 0;
    const size_t base = conversion.number.showsBase && conversion.number.base != 10 ? 2 : 0;
    text.insert(std::min(start + sign + base, text.size()), missing, '0');
  } else {
    text.insert(start, before, ' ').append(missing - before, ' ');
  }
}

}  // namespace

void appendItem(std::string& text, Item item, const NumberStyle& style) {
  if (isInteger(item)) {
    appendInteger(text, isNegative(item) ? -item.payload : item.payload, isNegative(item), style);
  } else if (item.op == OutputOp::Real) {
    appendReal(text, realOf(item), style);
  } else if (item.op == OutputOp::Bool) {
    text += item.payload != 0 ? "true" : "false";
  } else {
    text += stringOf(item);
  }
}

void Formatter::add(std::string& text, Item item) {
  if (openCount_ > 0) {
    // The parts of a complex or imaginary number.
    const bool isPart = item.op == OutputOp::Real && isOneOf(conversion_->kind, "nrmz");
    appendItem(text, item, isPart ? conversion_->number : NumberStyle{});
    return;
  }
  beginArgument(text);
  if (takeSetting(item)) return;
  convert(text, item);
  endArgument(text);
}

void Formatter::open(std::string& text) {
  if (openCount_++ == 0) beginArgument(text);
}

void Formatter::close(std::string& text) {
  if (--openCount_ == 0) endArgument(text);
}

void Formatter::finish(std::string& text) {
  if (advance(text)) reject("has no argument for '" + std::string(conversion_->text) + "'");
}

bool Formatter::advance(std::string& text) {
  while (!conversion_ && position_ < format_.size()) {
    const std::string_view rest = std::string_view(format_).substr(position_);
    if (rest.starts_with("%%")) {
      text += '%';
      position_ += 2;
    } else if (rest.starts_with('%')) {
      conversion_ = parseConversion(rest);
      if (!conversion_)
        reject("has an unknown conversion at '" + std::string(rest.substr(0, rest.find_first_of(" \n", 2))) +
               "'");
      position_ += conversion_->text.size();
    } else {
      const std::string_view literal = rest.substr(0, rest.find('%'));
      text += literal;
      position_ += literal.size();
    }
  }
  return conversion_.has_value();
}

void Formatter::beginArgument(std::string& text) {
  ++argumentCount_;
  if (!advance(text)) reject("has no conversion for argument " + std::to_string(argumentCount_));
  start_ = text.size();
}

bool Formatter::takeSetting(Item item) {
  Conversion& conversion = *conversion_;
  if (conversion.takesWidth || conversion.takesPrecision) {
    if (!isInteger(item)) rejectArgument(describeType(item));
    const int count = static_cast<int>(std::clamp<double>(realOf(item), -1, kMaxColumns));
    (conversion.takesWidth ? conversion.width : conversion.number.precision) = count;
    (conversion.takesWidth ? conversion.takesWidth : conversion.takesPrecision) = false;
    return true;
  }
  if (!conversion.takesQuote) return false;
  std::string mark;
  appendItem(mark, item);
  conversion.openQuote = conversion.closeQuote = isInteger(item) ? static_cast<char>(item.payload) : mark[0];
  conversion.takesQuote = false;
  return true;
}

void Formatter::convert(std::string& text, Item item) const {
  const char kind = conversion_->kind;
  const NumberStyle& style = conversion_->number;
  if (isOneOf(kind, "sS?") || (kind == 'c' && item.op == OutputOp::String)) {
    appendItem(text, item, kind == '?' ? style : NumberStyle{});
  } else if (item.op == OutputOp::String || (kind == 'c' && !isInteger(item))) {
    rejectArgument(describeType(item));
  } else if (kind == 'c') {
    appendCodePoint(text, static_cast<uint32_t>(item.payload));
  } else if (isOneOf(kind, "rmz") || (kind == 'n' && item.op == OutputOp::Real)) {
    appendReal(text, realOf(item), style);
    text += kind == 'm' ? "i" : kind == 'z' ? " + 0i" : "";
  } else if (item.op == OutputOp::Real) {
    if (!(std::abs(realOf(item)) < 0x1p63)) rejectArgument("a real that no integer holds");
    appendItem(text, {OutputOp::Int, static_cast<uint64_t>(static_cast<int64_t>(realOf(item)))}, style);
  } else {
    appendItem(text, {kind == 'u' || item.op == OutputOp::Bool ? OutputOp::Uint : item.op, item.payload},
               style);
  }
}

void Formatter::endArgument(std::string& text) {
  const Conversion& conversion = *conversion_;
  if (conversion.kind == 'c') truncate(text, start_, 1);
  if (isOneOf(conversion.kind, "sS") && conversion.number.precision >= 0)
    truncate(text, start_, conversion.number.precision);
  if (conversion.kind == 'S') quote(text, start_, conversion);
  pad(text, start_, conversion);
  conversion_.reset();
}

void Formatter::reject(const std::string& problem) const { fail(site_, "the format " + problem); }

void Formatter::rejectArgument(const char* type) const {
  reject("has '" + std::string(conversion_->text) + "' for argument " + std::to_string(argumentCount_) +
         ", which is " + type);
}

}  // namespace toy
