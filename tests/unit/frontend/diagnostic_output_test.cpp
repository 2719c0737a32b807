#include <gmock/gmock.h>

#include "frontend/diagnostic_codes.h"
#include "llvm/Support/JSON.h"
#include "tests/unit/frontend/parsed.h"

namespace toyc {
namespace {

using testing::HasSubstr;

std::string textOf(const Parsed& parsed) { return renderText(parsed.diagnostics.all(), parsed.sources); }

TEST(DiagnosticOutput, CountsCharactersAndKeepsTabs) {
  const Parsed parsed("\xEF\xBB\xBF// é\r\n\tf(\"né\" oops);\r\n");
  EXPECT_EQ(textOf(parsed),
            "t.toy:2:9: error: expected ',' or ')', found 'oops' [syntax]\n"
            "    2 | \tf(\"né\" oops);\n"
            "      | \t       ^~~~\n"
            "t.toy:2:3: note: the '(' here is still open\n");
}

TEST(DiagnosticOutput, ShowsReasonsWithTheirSource) {
  Sources sources;
  const uint32_t file = sources.add("a.toy", "one two").id;
  const Diagnostic diagnostic{
      &syntax::kSyntax, {}, "top", {{{file, 4, 7}, "why", &syntax::kInvalidToken, "first"}}, "last"};
  EXPECT_EQ(renderText({&diagnostic, 1}, sources),
            "toyc: error: top [syntax]\n"
            "a.toy:1:5: note: why [invalid-token]\n"
            "    1 | one two\n"
            "      |     ^~~\n"
            "help: first\n"
            "help: last\n");
  EXPECT_THAT(renderText({&diagnostic, 1}, sources, true), HasSubstr("\033[1;31merror:\033[0m"));
}

TEST(DiagnosticOutput, CutsLongLinesAndHidesControlCharacters) {
  const std::string text = textOf(Parsed("f(\"\033[2J\"" + std::string(5000, ' ') + "x);"));
  EXPECT_LT(text.size(), 500U);
  EXPECT_THAT(textOf(Parsed("f(\"\033[2J\" x);")), HasSubstr("f(\"?[2J\" x);"));
}

TEST(DiagnosticOutput, JsonCarriesFixes) {
  const Parsed parsed("f()");
  const auto expected = llvm::cantFail(llvm::json::parse(R"([{
    "code": "syntax", "severity": "error", "message": "expected ';' at the end of this statement", "notes": [],
    "location": {"file": "t.toy", "startLine": 1, "startColumn": 4, "endLine": 1, "endColumn": 4},
    "fixes": [{"replacement": ";",
      "location": {"file": "t.toy", "startLine": 1, "startColumn": 4, "endLine": 1, "endColumn": 4}}]}])"));
  EXPECT_TRUE(llvm::cantFail(llvm::json::parse(renderJson(parsed.diagnostics.all(), parsed.sources))) ==
              expected);
}

TEST(DiagnosticOutput, SarifEscapesPathsAndRepairsText) {
  Sources sources;
  const Diagnostic diagnostic{&syntax::kSyntax, {sources.add("my \"a\".toy", "x").id, 0, 1}, "bad \xFF"};
  const std::string sarif = renderSarif({&diagnostic, 1}, sources, "1.0");
  EXPECT_NE(llvm::cantFail(llvm::json::parse(sarif)).getAsObject()->getArray("runs"), nullptr);
  EXPECT_THAT(sarif, HasSubstr(R"("uri": "my%20%22a%22.toy")"));
  EXPECT_THAT(sarif, HasSubstr("bad \xEF\xBF\xBD"));
}

}  // namespace
}  // namespace toyc
