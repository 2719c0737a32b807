#pragma once

#include <optional>

#include "driver/lsp/document.h"

namespace toyc::driver {

bool isWordCharacter(char character);

/// A document's tokens, by number. They are there however faulty the syntax is.
class Tokens {
 public:
  explicit Tokens(const Document& document) : document_(document), spans_(document.tokens()) {}

  int count() const { return static_cast<int>(spans_.size()); }
  /// Empty for a number that is out of range.
  std::string_view operator[](int token) const;
  Span spanOf(int token) const { return spans_[token]; }
  llvm::lsp::Range rangeOf(int token) const;
  /// A name, or a keyword.
  bool isWord(int token) const;

  /// The last that begins before the offset, or -1.
  int before(uint32_t offset) const;
  /// The word that the offset is in or touches.
  std::optional<int> wordAt(uint32_t offset) const;
  bool isInCommentOrString(uint32_t offset) const;
  /// The innermost `(` or `[` of the statement that is open after this token.
  std::optional<int> openBracket(int token) const;

 private:
  const Document& document_;
  const std::vector<Span>& spans_;
};

}  // namespace toyc::driver
