#include <gmock/gmock.h>

#include "frontend/ast_printer.h"
#include "llvm/ADT/StringExtras.h"
#include "tests/unit/frontend/parsed.h"

namespace toyc {
namespace {

using Cases = std::initializer_list<std::pair<const char*, const char*>>;

void expectExpressions(Cases cases) {
  for (const auto& [text, expected] : cases) {
    Sources sources;
    Diagnostics diagnostics;
    ast::File owner;
    const ast::Expr* expression = parseExpression(sources.add("-s", text), owner, diagnostics);
    ASSERT_NE(expression, nullptr) << renderText(diagnostics.all(), sources);
    EXPECT_EQ(ast::print(*expression), expected) << text;
  }
}

/// Compares the statements of an implicit module, on one line.
void expectStatements(Cases cases) {
  for (const auto& [text, expected] : cases) {
    const Parsed parsed(text);
    EXPECT_THAT(parsed.errors(), testing::IsEmpty()) << text;
    const std::string printed = ast::print(parsed.file);
    llvm::SmallVector<llvm::StringRef> words;
    llvm::SplitString(printed, words);
    EXPECT_EQ(llvm::join(words, " "), std::string("(module t ") + expected + ")");
  }
}

TEST(Parse, FollowsChapelsPrecedence) {
  expectExpressions({
      {"a + b << c & d", "(+ a (& (<< b c) d))"},
      {"-a ** b ** c * d", "(- (* (** a (** b c)) d))"},
      {"a: real / n", "(/ (: a real) n)"},
      {"+ reduce A ** 2 / n", "(/ (reduce + (** A 2)) n)"},
      {"!a == b || c && d", "(|| (== (! a) b) (&& c d))"},
      {"0..#n + 1 by 2 align 1", "(align (by (# (.. 0 _) (+ n 1)) 2) 1)"},
      {"{1..n} dmapped new blockDist(D)", "(call _dmapped (domain (.. 1 n)) (new blockDist D))"},
      {"a..<b - 1", "(..< a (- b 1))"},
      {"new C(1).f()!.x", "(. (postfix! (call (. (new C 1) f))) x)"},
      {"if a then b else c + 1", "(if a b (+ c 1))"},
  });
}

TEST(Parse, TellsBracketFormsApart) {
  expectExpressions({
      {"[1, 2] + A", "(+ (array 1 2) A)"},
      {"[1, 2,].size", "(. (array 1 2) size)"},
      {"[1..n, D] real", "(bracket _ (domain (.. 1 n) D) real)"},
      {"[?D] (int, ?t)", "(bracket _ ?D (tuple int ?t))"},
      {"[(i, j) in D] -i", "(bracket (i j) D (- i))"},
      {"[i in D] if i > 0 then i", "(bracket i D (if (> i 0) i))"},
      {"A[.., 1..]", "(index A (.. _ _) (.. 1 _))"},
  });
}

TEST(Parse, DecodesLiterals) {
  expectExpressions({
      {"(1_000, 0xFF, 0b101, 0o17, 18446744073709551615)", "(tuple 1000 255 5 15 18446744073709551615)"},
      {"(.5, 1e3, 1.e-1, 0x1.8p1, 2i)", "(tuple 0.5 1000.0 0.1 3.0 2.0i)"},
      {R"(("a\x41\n", b'it\'s', """a\"b"""))", R"((tuple "aA\n" (: "it's" _Bytes) "a\\\"b"))"},
      {"'''a\r\nb'''", R"("a\nb")"},
      {"(x,)", "(tuple x)"},
  });
}

TEST(Parse, ReadsDeclarations) {
  expectStatements({
      {"config const a, b: int = 1;", "(const config (a) (b (: int) (= 1)))"},
      {"on g var x: owned C?;", "(var (on g) (x (: (owned (postfix? C)))))"},
      {"extern \"abs\" proc f(x: c_int): c_int;", "(proc extern abs f (formal x (: c_int)) (: c_int))"},
      {"proc ref R.f(ref A: [], xs...?n) const ref where n > 1 {}",
       "(proc ref (receiver R) f (formal ref A (: (bracket _))) (formal xs ... ?n) const ref (where (> n 1)) "
       "(block))"},
      {"proc f(): proc(int): int {}", "(proc f (: (proc (formal _ (: int)) (: int))) (block))"},
      {"record R { proc init=(o) { init this; } }", "(record R (proc init= (formal o) (block (init this))))"},
      {"operator R.+(a, b) do return a;",
       "(operator (receiver R) + (formal a) (formal b) (block (return a)))"},
      {"enum E { a = 1, b, }", "(enum E (a 1) (b))"},
      {"public use A.B as C only x as y; import M.{a};",
       "(use public (A.B as C only (x as y))) (import (M only a))"},
      {"pragma \"x\" export proc f(a) lifetime return a {}", "(proc export f (formal a) (block))"},
  });
}

TEST(Parse, ReadsStatements) {
  expectStatements({
      {"if a then if b then f(); else g();", "(if a (block (if b (block (call f)) (block (call g)))))"},
      {"label l for i in 1.. { break l; }", "(for i (.. 1 _) label l (block (break l)))"},
      {"@gpu.blockSize(64) forall x in A with (+ reduce s) do s reduce= x;",
       "(@gpu.blockSize 64) (forall x A (with + reduce s) (block (reduce= s x)))"},
      {"[i in D] (a, b) <=> c;", "(bracket i D (block (<=> (tuple a b) c)))"},
      {"select x { when 1, 2 do f(); otherwise {} }",
       "(select x (when 1 2 (block (call f))) (otherwise (block)))"},
      {"try! {} catch e: E {}", "(try! (block) (catch e (: E) (block)))"},
      {"/* a /* nested */ comment */ var sparse = x.type;", "(var (sparse (= (. x type))))"},
  });
}

TEST(Parse, KeepsExplicitModulesApart) {
  EXPECT_EQ(ast::print(Parsed("module A {} prototype module B {}").file), "(module A)\n(module B)\n");
}

TEST(Outline, IsTheWholeFileOnceItsBodiesAreParsed) {
  Parsed whole(
      "proc block() { proc inner() { } const D = {1..2}; }\n"
      "proc simple() do return [1, 2; 3, 4];\n"
      "proc call() do apply(proc() { a; b; });\n"
      "proc branches() do if a then b; else c;\n"
      "extern proc none();\n");
  ast::File outline = parseOutline(whole.sources.file(whole.file.id), whole.diagnostics);
  std::vector<bool> deferred;
  for (const ast::Stmt* statement : outline.modules[0]->statements) {
    const auto& proc = statement->cast<ast::ProcDecl>();
    deferred.push_back(proc.body != nullptr && proc.body->statements.empty());
    parseBody(proc, whole.sources.file(whole.file.id), outline, whole.diagnostics);
  }
  EXPECT_EQ(deferred, std::vector({true, true, true, false, false}));
  EXPECT_EQ(ast::print(outline), ast::print(whole.file));
  EXPECT_TRUE(whole.errors().empty());
}

}  // namespace
}  // namespace toyc
