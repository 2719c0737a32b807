#include "tests/fuzz/mutator.h"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "llvm/ADT/StringExtras.h"

namespace toyc {
namespace {

using Forms = std::vector<std::string_view>;

/// `$N` stands for a name from the program, and `$` with another letter for one of that letter's forms. The
/// first forms of each letter are the shortest.
const std::map<char, Forms>& grammar() {
  // clang-format off
  static const std::map<char, Forms> forms = {
      {'E', {"$N", "$N", "$N", "$L", "$E $B $E", "$E $B $E", "(-$E)", "(!$E)", "($E: $T)", "$N($E)", "$N($E, $E)", "$N()",
             "$N($N = $E)", "$N((...$E))", "$N[$E]", "$N[$E, ..]", "$N[$E..]", "$N.$N", "$N.$N($E)", "$N.$M", "($E).$M", "$N!",
             "($E, $E)", "($E,)", "[$E, $E]", "{$E..$E}", "{$E, $E}", "($E..$E)", "($E by $E)", "($E # $E)", "zip($E, $E)",
             "($R reduce $E)", "($R scan $E)", "([$P in $E] $E)", "(for $P in $E do $E)", "([$N in $E] if $E then $E)",
             "(if $E then $E else $E)", "(new $N($E))", "(new $N())", "(new $O $N($N = $E))", "(try! $E)", "($T)",
             "(proc($F) { return $E; })", "max($E, $E)", "sqrt($E)", "$N.borrow()"}},
      {'L', {"0", "1", "-1", "2.5", "true", "\"s\"", "nil", "(1..3)", "(1..)", "{1..2, 1..2}", "[1, 2]", "(1, 2.0)", "here",
             "this", "super", "none", "noinit", "2i", "b\"s\"", "_", "writeln", "writeln()", "max(int)", "here.gpus[0]"}},
      {'T', {"int", "real", "$N", "$N.type", "string", "bool", "uint(8)", "real(32)", "complex", "void", "nothing", "range",
             "domain(2)", "integral", "?", "?$N", "[$E] $T", "[1..2] $T", "[] $T", "[?$N] $T", "2*$N", "($T, $T)", "$O $N",
             "$O $N?", "$N?", "$N($T)", "$N(?)", "atomic $T", "sync $T", "proc($N: $T): $N", "c_ptr($T)"}},
      {'S', {"writeln($E);", "$E;", "$N = $E;", "var $N = $E;", "$K $P = $E;", "$K $N: $T = $E;", "var $N, $N: $T;",
             "config $K $N = $E;", "$E $A $E;", "$N $A $E;", "($N, $N) = $E;", "{ $S $S }", "if $E { $S } else { $S }",
             "if const $N = $E { $S }", "while $E { $S }", "do { $S } while $E;", "$I $P in $E { $S $S }",
             "forall $P in $E with ($W) { $S }", "for param $N in $E..$E { $S }", "label $N for $N in $E { $S }",
             "select $E { when $E { $S } otherwise { $S } }", "on $E { $S }", "on here.gpus[0] { $S $S }",
             "on here.gpus[0] do forall $N in $E { $S $S }", "@assertOnGpu $S", "@gpu.blockSize($E) $S", "on $E var $N = $E;",
             "begin with ($W) { $S }", "cobegin { $S $S }", "sync { $S }", "try { $S } catch $N: $T { $S } catch { $S }",
             "throw $E;", "defer { $S }", "return $E;", "return;", "yield $E;", "break;", "continue $N;", "delete $E;",
             "init this;", "$D", "$D", "module $N { $D $S }", "use $N;", "use $N only $N as $N;", "public use $N except $N;",
             "import $N.$N as $N;", "import $N.{$N, $N};"}},
      {'D', {"var $N: $T;", "$K $N = $E;", "proc $N($F) do return $E;", "type $N = $T;", "proc $N($F) { $S return $E; }", "proc $N($F, $F): $T throws { $S }",
             "proc $N $K do return $E;", "proc $N($F) $K where $E do return $E;", "override proc $N() { $S }",
             "proc $N.$N($F) { $S }", "proc $K $N() { $S }", "proc init($F) { $S $S }", "proc init=($F) { $S }",
             "proc deinit() { $S }", "proc postinit() { $S }", "proc this($F) ref do return $E;", "iter these() { $S yield $E; }",
             "iter $N($F) { $S yield $E; }", "operator $B($F, $F) do return $E;", "operator =(ref $F, $F) { $S }",
             "extern proc $N($F): $T;", "record $N { $D $D }", "class $N: $N { $D $D }", "type $N;", "param $N: $T;",
             "enum $N { $N = $E, $N }", "private $K $N = $E;"}},
      {'F', {"$N", "$N: $T", "$N = $E", "$N: $T ...?$N", "$K $N", "ref $N: $T", "in $N: $T", "out $N: $T", "inout $N", "($N, $N)"}},
      {'W', {"ref $N", "in $N", "const in $N", "$R reduce $N", "var $N = $E"}},
      {'P', {"$N", "$N", "$N", "($N, $N)", "(_, $N)"}},
      {'M', {"size", "type", "domain", "eltType", "locale", "low", "rank", "shape", "dim(0)", "read()"}},
      {'B', {"+", "-", "*", "/", "%", "**", "<", "==", "!=", "&&", "&", "<<"}},
      {'A', {"=", "=", "+=", "<=>", "reduce=", "||="}},
      {'R', {"+", "*", "max", "&&", "minloc", "minmax"}},
      {'K', {"var", "const", "param", "type", "ref", "const ref"}},
      {'O', {"owned", "shared", "borrowed", "unmanaged"}},
      {'I', {"for", "foreach", "forall", "coforall"}},
  };
  // clang-format on
  return forms;
}

class Mutator {
 public:
  Mutator(std::string text, std::minstd_rand& random) : text_(std::move(text)), random_(random) {}

  std::string run() {
    constexpr unsigned kDeepest = 3;
    const unsigned choice = random_() % 8;
    const bool byLine = choice < 5;
    const auto [begin, end] = pick(byLine);
    const unsigned depth = 1 + (random_() % kDeepest);
    if (choice < 3) return text_.insert(begin, expand(choice == 0 ? "$D\n" : "$S\n", depth));
    const std::string unit =
        byLine || choice == 5 ? textOf(pick(byLine)) : expand(choice == 6 ? "$E" : "$T", depth);
    return text_.replace(begin, choice == 3 ? 0 : end - begin, unit);
  }

 private:
  using Bounds = std::pair<size_t, size_t>;

  /// A line or a word.
  Bounds pick(bool isLine) {
    const auto isInside = [&](size_t at) { return isLine ? text_[at] != '\n' : llvm::isAlnum(text_[at]); };
    size_t begin = random_() % text_.size();
    while (begin < text_.size() && !isInside(begin)) ++begin;
    size_t end = begin;
    while (begin > 0 && isInside(begin - 1)) --begin;
    while (end < text_.size() && isInside(end)) ++end;
    return {begin, end};
  }

  std::string textOf(Bounds bounds) const { return text_.substr(bounds.first, bounds.second - bounds.first); }

  /// A word that follows a declaring keyword, or failing that a new one.
  std::string name() {
    constexpr auto kKeywords =
        std::to_array<std::string_view>({"var ", "const ", "proc ", "iter ", "record ", "class ", "enum ",
                                         "type ", "param ", "module ", "for ", "forall "});
    constexpr int kAttempts = 64;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const Bounds word = pick(false);
      const std::string_view before(text_.data(), word.first);
      if (word.first != word.second &&
          std::ranges::any_of(kKeywords, [&](std::string_view keyword) { return before.ends_with(keyword); }))
        return textOf(word);
    }
    return "x";
  }

  std::string expand(std::string_view form, unsigned depth) {
    constexpr size_t kShortForms = 4;
    std::string text;
    for (size_t at = 0; at < form.size(); ++at) {
      if (form[at] != '$') {
        text += form[at];
      } else if (form[++at] == 'N') {
        text += name();
      } else {
        const Forms& forms = grammar().at(form[at]);
        const bool recurses = std::string_view("ETSD").find(form[at]) != std::string_view::npos;
        text += expand(forms[random_() % (depth == 0 && recurses ? kShortForms : forms.size())],
                       depth > 0 ? depth - 1 : 0);
      }
    }
    return text;
  }

  std::string text_;
  std::minstd_rand& random_;
};

}  // namespace

std::string mutate(std::string text, std::minstd_rand& random) {
  return Mutator(std::move(text), random).run();
}

}  // namespace toyc
