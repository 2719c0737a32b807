#include "driver/lsp/tokens.h"

#include <algorithm>

#include "driver/lsp/positions.h"
#include "llvm/ADT/StringExtras.h"

namespace toyc::driver {

bool isWordCharacter(char character) {
  return llvm::isAlnum(character) || character == '_' || character == '$';
}

std::string_view Tokens::operator[](int token) const {
  return token >= 0 && token < count() ? document_.sources().text(spans_[token]) : std::string_view();
}

llvm::lsp::Range Tokens::rangeOf(int token) const {
  return driver::rangeOf(spans_[token], document_.sources());
}

bool Tokens::isWord(int token) const {
  const std::string_view text = (*this)[token];
  return !text.empty() && !llvm::isDigit(text.front()) && llvm::all_of(text, isWordCharacter);
}

int Tokens::before(uint32_t offset) const {
  return static_cast<int>(std::ranges::lower_bound(spans_, offset, {}, &Span::begin) - spans_.begin()) - 1;
}

std::optional<int> Tokens::wordAt(uint32_t offset) const {
  for (const int token : {before(offset + 1), before(offset)}) {
    if (isWord(token) && offset <= spans_[token].end) return token;
  }
  return std::nullopt;
}

bool Tokens::isInCommentOrString(uint32_t offset) const {
  const int last = before(offset);
  const uint32_t gapStart = last >= 0 ? spans_[last].end : 0;
  const std::string_view text = (*this)[last];
  if (text.find_first_of("\"'") != std::string_view::npos && offset <= gapStart) return true;
  if (offset <= gapStart) return false;
  const llvm::StringRef gap = llvm::StringRef(document_.text()).slice(gapStart, offset);
  return gap.substr(gap.rfind('\n') + 1).contains("//") || gap.count("/*") > gap.count("*/");
}

std::optional<int> Tokens::openBracket(int token) const {
  for (int closed = 0; token >= 0; --token) {
    const std::string_view text = (*this)[token];
    if (text == ";" || (text == "{" && closed == 0)) break;
    if (text == ")" || text == "]" || text == "}") ++closed;
    if ((text == "(" || text == "[" || text == "{") && closed-- == 0) return token;
  }
  return std::nullopt;
}

}  // namespace toyc::driver
