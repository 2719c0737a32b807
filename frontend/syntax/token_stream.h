#pragma once

#include <span>
#include <vector>

#include "frontend/syntax/tokens.h"

namespace toyc::syntax {

/// The parser's position in the tokens of a file. Having them all at hand lets errors be explained, and
/// recovered from, by their surroundings.
class TokenStream {
 public:
  /// `goal` is the first token, which tells the grammar what to parse.
  TokenStream(const SourceFile& source, Span part, TokenKind goal);

  const Token& next();
  /// The token that `next` last returned, and the one before it.
  const Token& current() const { return tokens_[current_]; }
  const Token& previous() const { return tokens_[current_ - 1]; }
  bool currentStartsLine() const { return startsLine(current_); }
  /// Whether the current token's line is further right than that of the one before it.
  bool currentIsIndented() const { return indentationOf(current_) > indentationOf(current_ - 1); }
  /// The tokens before the current one on its line.
  std::span<const Token> lineSoFar() const;
  /// The innermost `(`, `[` or `{` that is open at the current token, or null.
  const Token* openBracket() const;
  /// The first brace that the indentation shows to lack its partner, or null: a `{` whose `}` starts a line
  /// further left than its statement, or a `}` that starts one further right.
  const Token* misalignedBrace(TokenKind kind) const;

  /// Moves past the faulty statement that begins at `start` and holds the current token. Abandons the parse
  /// if that is the end of the file.
  void skipStatement(Span start);
  /// In an outline, if the current token begins a proc's body that is a block or a simple statement: moves on
  /// to its last token, which leaves it empty, and returns where it is.
  Span skipBody();

 private:
  bool startsLine(size_t index) const;
  size_t indentationOf(size_t index) const;
  size_t endOfStatement(size_t first) const;

  const SourceFile& source_;
  std::vector<Token> tokens_;
  size_t current_ = 0;
  size_t next_ = 0;
};

}  // namespace toyc::syntax
