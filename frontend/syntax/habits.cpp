#include "frontend/syntax/habits.h"

#include <algorithm>
#include <array>
#include <vector>

namespace toyc::syntax {
namespace {

using enum TokenKind;

/// A pattern is tokens, with a space around each. `NAME` is any name, `VALUE` that or a literal, and `^` the
/// start of a statement.
struct Habit {
  std::string_view pattern;
  std::string_view help;
};

constexpr std::string_view kProc = "a function is declared as 'proc name(x: int): real { ... }'";
constexpr std::string_view kTypeLast = "a type follows its name, as in 'count: int'";
constexpr std::string_view kLoop = "write 'for i in 0..<n'";

/// These end at the faulty token, or at the one before it.
constexpr auto kNearby = std::to_array<Habit>({
    {" and ", "write '&&'"},
    {" or ", "write '||'"},
    {" not ", "write '!'"},
    {" - > ", "a member is named with '.', and a proc's result type follows a ':'"},
    {" : : ", "a module's names are reached with '.'"},
    {" ? VALUE ", "write 'if condition then a else b'"},
    {" ^ NAME : ", "a variable is declared with 'var', and a module's names are reached with '.'"},
    {" ^ except ", "write 'catch'"},
    {" ^ let ", "declare a variable with 'var' or 'const'"},
    {" ^ const NAME NAME ", kTypeLast},
    {" proc NAME ( NAME NAME ", kTypeLast},
    {" for ( NAME NAME ", kLoop},
    {" for ( NAME = ", kLoop},
    {" for ( var ", kLoop},
});

/// These begin the faulty statement.
constexpr auto kOpening = std::to_array<Habit>({
    {" ^ def NAME ", kProc},
    {" ^ fn NAME ", kProc},
    {" ^ function NAME ", kProc},
    {" ^ struct NAME ", "write 'record Name { var field: int; }'"},
    {" ^ elif ", "write 'else if'"},
    {" ^ switch ", "write 'select x { when 1 { ... } otherwise { ... } }'"},
    {" ^ from NAME ", "write 'use Module;', or 'import Module.name;'"},
});

/// A stretch of tokens, in the terms of a pattern.
class Phrase {
 public:
  Phrase(const TokenStream& tokens, const SourceFile& source) : source_(source) {
    const std::span<const Token> line = tokens.lineSoFar();
    const auto end = std::find_if(line.rbegin(), line.rend(), [](const Token& token) {
      return token.kind == SEMICOLON || token.kind == LEFT_BRACE || token.kind == RIGHT_BRACE;
    });
    tokens_.assign(end.base(), line.end());
    tokens_.push_back(tokens.current());
  }

  /// From the start of the statement, or of the line if that is later, to the faulty token.
  const std::vector<Token>& tokens() const { return tokens_; }

  /// Where the pattern ends if it matches from `first`; else 0.
  size_t match(std::string_view pattern, size_t first) const {
    size_t next = first;
    for (pattern.remove_prefix(1); !pattern.empty(); pattern.remove_prefix(pattern.find(' ') + 1)) {
      const std::string_view word = pattern.substr(0, pattern.find(' '));
      if (word == "^" ? next != 0 : next == tokens_.size() || !fits(tokens_[next++], word)) return 0;
    }
    return next;
  }

 private:
  bool fits(const Token& token, std::string_view word) const {
    if (word == "VALUE")
      return std::ranges::count(std::array{NAME, INTEGER, REAL, STRING, BOOLEAN}, token.kind) != 0;
    const std::string_view text = source_.text;
    return word == "NAME" ? token.kind == NAME
                          : text.substr(token.span.begin, token.span.end - token.span.begin) == word;
  }

  const SourceFile& source_;
  std::vector<Token> tokens_;
};

}  // namespace

std::string_view translateHabit(const TokenStream& tokens, const SourceFile& source) {
  const Phrase phrase(tokens, source);
  const size_t count = phrase.tokens().size();
  for (const Habit& habit : kOpening) {
    if (phrase.match(habit.pattern, 0) != 0) return habit.help;
  }
  for (const Habit& habit : kNearby) {
    for (size_t first = 0; first < count; ++first) {
      if (phrase.match(habit.pattern, first) >= std::max<size_t>(count - 1, 1)) return habit.help;
    }
  }
  return {};
}

}  // namespace toyc::syntax
