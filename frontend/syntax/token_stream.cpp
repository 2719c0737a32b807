#include "frontend/syntax/token_stream.h"

#include <algorithm>
#include <cctype>

namespace toyc::syntax {

using enum TokenKind;

namespace {

bool continuesStatement(TokenKind kind) { return kind == ELSE || kind == CATCH; }

/// Keywords that can only begin a statement.
bool beginsStatement(TokenKind kind) {
  constexpr TokenKind kKinds[] = {VAR,    CONST, RETURN, USE,    IMPORT, MODIFIER, LINKAGE,
                                  RECORD, CLASS, ENUM,   MODULE, WHILE,  SELECT,   ITER,
                                  ON,     AT,    YIELD,  BREAK,  THROW,  PROC};
  return std::find(std::begin(kKinds), std::end(kKinds), kind) != std::end(kKinds);
}

}  // namespace

TokenStream::TokenStream(const SourceFile& source, Span part, TokenKind goal)
    : source_(source), tokens_(scan(source, part)) {
  tokens_.insert(tokens_.begin(), {goal, {source.id, 0, 0}});
  for (size_t index = 1; index < tokens_.size(); ++index) {
    Token& token = tokens_[index];
    const TokenKind before = tokens_[index - 1].kind;
    const bool isWord = token.kind != END && token.kind != STRING && token.kind != UPDATE &&
                        std::isalpha(static_cast<unsigned char>(source.text[token.span.begin])) != 0;
    // A member may be named like a keyword: `x.type`, `@gpu.only`.
    if (before == DOT && isWord) token.kind = NAME;
    if (before == COLON && token.kind == PROC) token.kind = PROC_TYPE;
    if ((before == SERIAL || before == LOCAL) && (token.kind == LEFT_BRACE || token.kind == DO))
      tokens_[index - 1].kind = before == SERIAL ? SERIAL_ALWAYS : LOCAL_ALWAYS;
  }
}

const Token& TokenStream::next() {
  current_ = next_;
  next_ = std::min(next_ + 1, tokens_.size() - 1);
  return current();
}

bool TokenStream::startsLine(size_t index) const {
  const uint32_t gap = tokens_[index - 1].span.end;
  return std::string_view(source_.text).substr(gap, tokens_[index].span.begin - gap).find('\n') !=
         std::string_view::npos;
}

std::span<const Token> TokenStream::lineSoFar() const {
  size_t first = current_;
  while (first > 1 && !startsLine(first)) --first;
  return std::span(tokens_).subspan(first, current_ - first);
}

const Token* TokenStream::openBracket() const {
  size_t closed = 0;
  for (size_t index = current_; index-- > 0;) {
    const TokenKind kind = tokens_[index].kind;
    if (kind == RIGHT_PAREN || kind == RIGHT_BRACKET || kind == RIGHT_BRACE) ++closed;
    if (kind == LEFT_PAREN || kind == LEFT_BRACKET || kind == LEFT_BRACE) {
      if (closed == 0) return &tokens_[index];
      --closed;
    }
  }
  return nullptr;
}

size_t TokenStream::indentationOf(size_t index) const {
  const std::vector<uint32_t>& starts = source_.lineStarts;
  const uint32_t lineStart = *(std::upper_bound(starts.begin(), starts.end(), tokens_[index].span.begin) - 1);
  return source_.text.find_first_not_of(" \t", lineStart) - lineStart;
}

const Token* TokenStream::misalignedBrace(TokenKind kind) const {
  struct OpenBrace {
    size_t index;
    size_t statement;
  };
  std::vector<OpenBrace> open;
  size_t statement = 1;
  for (size_t index = 1; index < current_; ++index) {
    const TokenKind found = tokens_[index].kind;
    if (found == LEFT_BRACE) open.push_back({index, statement});
    if (found == LEFT_BRACE || found == RIGHT_BRACE || found == SEMICOLON) statement = index + 1;
    if (found != RIGHT_BRACE || open.empty()) continue;
    const OpenBrace partner = open.back();
    open.pop_back();
    if (!startsLine(index)) continue;
    const size_t opened = indentationOf(partner.statement);
    if (kind == LEFT_BRACE && indentationOf(index) < opened) return &tokens_[partner.index];
    if (kind == RIGHT_BRACE && indentationOf(index) > indentationOf(partner.index)) return &tokens_[index];
  }
  return nullptr;
}

size_t TokenStream::endOfStatement(size_t first) const {
  int braces = 0;
  int parentheses = 0;
  size_t index = first;
  for (; tokens_[index].kind != END; ++index) {
    const TokenKind kind = tokens_[index].kind;
    const bool isPastError = index >= current_;
    if (isPastError && index > first && braces == 0) {
      if (kind == RIGHT_BRACE) break;
      if (index == current_ && parentheses == 0 && startsLine(index) && beginsStatement(kind)) break;
    }
    braces = std::max(0, braces + (kind == LEFT_BRACE ? 1 : 0) - (kind == RIGHT_BRACE ? 1 : 0));
    parentheses += (kind == LEFT_PAREN ? 1 : 0) - (kind == RIGHT_PAREN ? 1 : 0);

    if (!isPastError || braces != 0 || continuesStatement(tokens_[index + 1].kind)) continue;
    const bool endsLine = startsLine(index + 1);
    // A `;` in the middle of a line and of parentheses is more likely a slip, or a C-style loop, than an end.
    if (kind == SEMICOLON && (parentheses <= 0 || endsLine)) return index + 1;
    if ((kind == RIGHT_BRACE || kind == INVALID_STRING) && endsLine) return index + 1;
    if (kind == EXTERN_BLOCK) return index + 1;
  }
  return index;
}

void TokenStream::skipStatement(Span start) {
  if (current().kind == END) throw ParseAbandoned{};
  size_t first = current_;
  while (first > 1 && tokens_[first - 1].span.begin >= start.begin) --first;
  next_ = endOfStatement(first);
  // The statement's brackets may not balance, and must not mislead `openBracket` later.
  for (size_t index = first; index < next_; ++index) tokens_[index].kind = SEMICOLON;
}

Span TokenStream::skipBody() {
  if (tokens_[0].kind != GOAL_OUTLINE) return {};
  const bool isBlock = current().kind == LEFT_BRACE;
  const TokenKind following = tokens_[next_].kind;
  if (!isBlock && (current().kind != DO || (following != RETURN && following != NAME))) return {};
  const size_t first = isBlock ? current_ : next_;
  int depth = 0;
  for (size_t index = first; tokens_[index].kind != END; ++index) {
    const TokenKind kind = tokens_[index].kind;
    if (kind == LEFT_BRACE || kind == LEFT_BRACKET) ++depth;
    if (kind == RIGHT_BRACE || kind == RIGHT_BRACKET) --depth;
    if (depth != 0 || kind != (isBlock ? RIGHT_BRACE : SEMICOLON)) continue;
    next_ = index;
    return {source_.id, tokens_[first].span.begin, tokens_[index].span.end};
  }
  return {};
}

}  // namespace toyc::syntax
