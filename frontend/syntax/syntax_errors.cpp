// Turns what the parser found, and what it could have taken, into a diagnostic.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "frontend/diagnostic_codes.h"
#include "frontend/syntax/habits.h"
#include "frontend/syntax/token_stream.h"

namespace toyc::syntax {
namespace {

using enum TokenKind;
using enum Parser::symbol_kind_type;
using Symbol = Parser::symbol_kind_type;

std::string quoted(std::string_view text) { return "'" + std::string(text) + "'"; }

/// `lambda` is not reserved: it names a feature only where it makes no sense as a name.
std::optional<Diagnostic> unsupportedFeature(const Token& token, const Tree& tree) {
  if (token.kind != NAME || tree.text(token.span) != "lambda") return std::nullopt;
  return Diagnostic{.code = &kUnsupportedSyntax,
                    .span = token.span,
                    .message = "'lambda' expressions are not supported",
                    .help = "write an anonymous proc: 'proc(x: int) { return x; }'"};
}

Diagnostic invalidCharacter(Span span, std::string_view text) {
  if (static_cast<unsigned char>(text[0]) >= 0x80) {
    return {&kInvalidToken,
            span,
            "characters outside ASCII may appear only in strings and comments",
            {},
            "if this was pasted from a document, type its quotes, dashes and spaces again"};
  }
  return {&kInvalidToken, span,
          (text[0] > ' ' && text[0] <= '~' ? quoted(text) : "this control character") +
              " has no meaning outside strings and comments"};
}

/// The diagnostic for a token that is wrong wherever it stands. Has no code for any other token.
Diagnostic faultyToken(const Token& token, std::string_view text) {
  const Span span = token.span;
  switch (token.kind) {
    case INVALID_CHARACTER:
      return invalidCharacter(span, text);
    case INVALID_ENCODING:
      return {&kInvalidToken, span, "this file is not UTF-8 text", {}, "save it as UTF-8"};
    case INVALID_EXTERN_BLOCK:
      return {&kInvalidToken,
              {span.file, span.begin, span.begin + static_cast<uint32_t>(text.find('{')) + 1},
              "this block of C is never closed"};
    case INVALID_COMMENT:
      return {&kInvalidToken,
              {span.file, span.begin, span.begin + 2},
              "this comment is never closed",
              {},
              "comments nest: each '/*' needs its own '*/'"};
    case INVALID_STRING:
      return {&kInvalidToken,
              span,
              "this string is never closed",
              {},
              "end it with the quote that starts it; only a string in triple quotes may span lines"};
    case INVALID_NUMBER:
      return {&kInvalidToken,
              span,
              quoted(text) + " is neither a number nor a name",
              {},
              "numbers take no suffix: choose a type with a cast, as in '1.5: real(32)'"};
    default:
      return {};
  }
}

/// The tokens that the parser could have taken.
class Expectations {
 public:
  explicit Expectations(const Parser::context& context) : symbols_(Parser::YYNTOKENS) {
    symbols_.resize(static_cast<size_t>(context.expected_tokens(symbols_.data(), Parser::YYNTOKENS)));
  }

  bool has(Symbol symbol) const {
    return std::find(symbols_.begin(), symbols_.end(), symbol) != symbols_.end();
  }
  bool startsStatement() const { return has(S_RETURN); }

  /// In words, leaving out the many ways in which an expression could go on.
  std::string describe(const Token& previous) const {
    if (startsStatement()) return "a statement";
    if (has(S_INTEGER) && has(S_TRY) && !has(S_DOT)) {
      return previous.kind == COLON ? "a type" : "an expression";
    }
    if (has(S_NAME) && !has(S_DOT)) return "a name";
    if (has(S_RECORD) && has(S_VAR)) return "a declaration";
    if (has(S_SEMICOLON) && !has(S_RIGHT_BRACKET) && !has(S_DO)) return "';'";

    std::vector<std::string> choices;
    for (const Symbol symbol : {S_THEN, S_DO, S_WHEN, S_OTHERWISE, S_LEFT_BRACE, S_COMMA, S_RIGHT_PAREN,
                                S_RIGHT_BRACKET, S_RIGHT_BRACE, S_YYEOF}) {
      if (has(symbol)) choices.push_back(nameOf(symbol));
    }
    if (choices.empty())
      std::transform(symbols_.begin(), symbols_.end(), std::back_inserter(choices), nameOf);
    std::string text = choices.front();
    for (size_t index = 1; index < choices.size(); ++index) {
      text += (index + 1 == choices.size() ? " or " : ", ") + choices[index];
    }
    return text;
  }

 private:
  static std::string nameOf(Symbol symbol) {
    return symbol == S_YYEOF ? "the end of the input" : quoted(Parser::symbol_name(symbol));
  }

  std::vector<Symbol> symbols_;
};

std::string describeToken(const Token& token, std::string_view text) {
  constexpr size_t kLongestQuote = 40;
  if (token.kind == END) return "the end of the input";
  if (token.kind == STRING) return "a string";
  return quoted(text.substr(0, kLongestQuote));
}

/// Advice for the habits of other languages, and for slips that depend on what could have come.
std::string helpFor(const TokenStream& tokens, const Tree& tree, const Expectations& expected) {
  const Token& found = tokens.current();
  const Token& previous = tokens.previous();
  const std::string_view text = tree.text(found.span);
  const bool isWord = !text.empty() && text[0] >= 'a' && text[0] <= 'z';
  if (const std::string_view help = translateHabit(tokens, tree.source()); !help.empty())
    return std::string(help);
  if (found.kind == ASSIGN && expected.has(S_THEN)) return "compare with '=='";
  if ((found.kind == PLUS || found.kind == MINUS) && tree.source().text[found.span.end] == text[0]) {
    return "there is no '++' or '--': write '+= 1' or '-= 1'";
  }
  if (found.kind == RETURN && expected.has(S_DO)) return "write 'do' before a body of one statement";
  if (found.kind == NAME && previous.kind == NAME && expected.has(S_UPDATE) && !tokens.currentStartsLine()) {
    return "a variable is declared as 'var name: type', and a function as 'proc name()'";
  }
  if (found.kind == COUNT && expected.startsStatement()) {
    return std::string_view(tree.source().text).substr(found.span.end).starts_with("include")
               ? "a module is brought in with 'use Name;', and a C header with 'require \"name.h\";'"
               : "comments start with '//'";
  }
  if (isWord && found.kind != NAME && found.kind != STRING && !tokens.currentStartsLine() &&
      expected.has(S_NAME) && !expected.has(S_INTEGER)) {
    return quoted(text) + " is a reserved word: choose another name";
  }
  return {};
}

/// Braces pair up wrongly long before the parser can tell, so the indentation is asked for the culprit.
Diagnostic unpairedBracket(const TokenStream& tokens, const Tree& tree, const Token& bracket) {
  const Token* culprit = tokens.misalignedBrace(bracket.kind);
  const std::string problem = bracket.kind == RIGHT_BRACE ? " closes nothing" : " is never closed";
  return {&kSyntax, culprit != nullptr ? culprit->span : bracket.span,
          "this " + quoted(tree.text(bracket.span)) + problem +
              (culprit != nullptr ? ", to judge by the indentation" : "")};
}

Diagnostic unexpectedToken(const TokenStream& tokens, const Tree& tree, const Expectations& expected) {
  const Token& found = tokens.current();
  const Token* bracket = tokens.openBracket();
  if (found.kind == END && bracket != nullptr) return unpairedBracket(tokens, tree, *bracket);
  if (found.kind == RIGHT_BRACE && bracket == nullptr && expected.startsStatement()) {
    return unpairedBracket(tokens, tree, found);
  }

  const std::string wanted = expected.describe(tokens.previous());
  const bool isAfterStatement = found.kind == END || found.kind == RIGHT_BRACE || tokens.currentStartsLine();
  // Where a proc's body could come instead, it would be indented.
  const bool lacksBody = expected.has(S_SEMICOLON) && expected.has(S_DO) && !expected.startsStatement();
  if (isAfterStatement &&
      (wanted == "';'" || (lacksBody && found.kind != END && !tokens.currentIsIndented()))) {
    const Span gap{found.span.file, tokens.previous().span.end, tokens.previous().span.end};
    return {&kSyntax, gap, "expected ';' at the end of this statement", {}, {}, {{gap, ";"}}};
  }

  Diagnostic diagnostic{&kSyntax, found.span,
                        "expected " + wanted + ", found " + describeToken(found, tree.text(found.span))};
  diagnostic.help = helpFor(tokens, tree, expected);
  if (bracket != nullptr && bracket->kind != LEFT_BRACE && wanted.ends_with("'") &&
      (expected.has(S_RIGHT_PAREN) || expected.has(S_RIGHT_BRACKET))) {
    diagnostic.notes.push_back(
        {bracket->span, "the " + quoted(tree.text(bracket->span)) + " here is still open"});
  }
  return diagnostic;
}

Diagnostic explainError(const TokenStream& tokens, const Tree& tree, const Parser::context& context) {
  const Token& found = tokens.current();
  if (Diagnostic fault = faultyToken(found, tree.text(found.span)); fault.code != nullptr) return fault;
  std::optional<Diagnostic> feature = unsupportedFeature(found, tree);
  const std::span<const Token> line = tokens.lineSoFar();
  if (!feature && !line.empty()) feature = unsupportedFeature(line.back(), tree);
  // `lambda(x) {` looks like a call until its body starts.
  for (size_t index = 1; !feature && found.kind == LEFT_BRACE && index < line.size(); ++index) {
    if (line[index].kind == LEFT_PAREN) feature = unsupportedFeature(line[index - 1], tree);
  }
  return feature ? *feature : unexpectedToken(tokens, tree, Expectations(context));
}

}  // namespace

void Parser::report_syntax_error(const context& yyctx) const {
  const TokenKind found = tokens.current().kind;
  // An earlier error is likely to have been this brace's missing partner.
  if (found == RIGHT_BRACE && tree.hasErrors() && tokens.openBracket() == nullptr) return;
  tree.report(explainError(tokens, tree, yyctx));
  // Nothing after an open comment, or in a file that is not text, can be trusted.
  if (found == INVALID_COMMENT || found == INVALID_ENCODING) throw ParseAbandoned{};
}

void Parser::error(const Span& loc, const std::string& msg) { tree.report(kSyntax, loc, msg); }

}  // namespace toyc::syntax
