#include "driver/lsp/repair.h"

#include <algorithm>
#include <optional>

#include "frontend/parse.h"

namespace toyc::driver {
namespace {

constexpr int kMostRepairs = 40;

/// A text, and what the parser makes of it.
struct Attempt {
  Attempt(const std::string& path, std::string text) {
    sources.add(path, std::move(text));
    parseFile(file(), diagnostics);
  }

  const SourceFile& file() const { return sources.file(1); }
  const Diagnostic& firstError() const {
    return *std::ranges::find(diagnostics.all(), Severity::Error,
                              [](const Diagnostic& each) { return each.code->severity; });
  }
  /// Higher is better.
  uint32_t progress() const { return diagnostics.hasErrors() ? firstError().span.begin : UINT32_MAX; }

  Sources sources;
  Diagnostics diagnostics;
};

/// Leaves only those braces among `tokens` that open or close a block of other lines.
std::string withoutLine(const SourceFile& file, const std::vector<Span>& tokens, size_t line) {
  const uint32_t begin = file.lineStarts[line];
  const size_t end = std::min(file.text.find('\n', begin), file.text.size());
  std::string text = file.text;
  std::fill(&text[begin], &text[end], ' ');
  std::vector<uint32_t> open;
  for (const Span token : tokens) {
    if (token.begin < begin || token.begin >= end) continue;
    if (file.text[token.begin] == '{') open.push_back(token.begin);
    if (file.text[token.begin] != '}') continue;
    if (open.empty()) text[token.begin] = '}';
    if (!open.empty()) open.pop_back();
  }
  for (const uint32_t brace : open) text[brace] = '{';
  return text;
}

/// For an open brace at `offset`: the end of the last line that is indented further than its own.
size_t endOfIndentedLines(const Sources& sources, uint32_t offset) {
  const auto indentation = [&](uint32_t line) { return sources.line(1, line).find_first_not_of(" \t"); };
  const uint32_t first = sources.position(1, offset).line;
  const std::vector<uint32_t>& starts = sources.file(1).lineStarts;
  uint32_t next = first + 1;
  while (next <= starts.size() && indentation(next) > indentation(first)) ++next;
  return next <= starts.size() ? starts[next - 1] : sources.file(1).text.size();
}

/// The innermost parenthesis or bracket that is open at `offset`.
std::optional<Span> openParenthesisAt(const SourceFile& file, const std::vector<Span>& tokens,
                                      uint32_t offset) {
  std::vector<Span> open;
  for (const Span token : tokens) {
    if (token.begin >= offset) break;
    const char letter = file.text[token.begin];
    if (letter == '(' || letter == '[') open.push_back(token);
    if ((letter == ')' || letter == ']') && !open.empty()) open.pop_back();
  }
  return open.empty() ? std::nullopt : std::optional(open.back());
}

/// In order of preference.
std::vector<std::string> repairsOf(const Attempt& faulty) {
  const SourceFile& file = faulty.file();
  const Diagnostic& error = faulty.firstError();
  const auto replaced = [&](size_t begin, size_t end, std::string_view text) {
    return std::string(file.text).replace(begin, end - begin, text);
  };
  std::vector<std::string> texts;
  for (const Fix& fix : error.fixes) texts.push_back(replaced(fix.span.begin, fix.span.end, fix.replacement));
  if (faulty.sources.text(error.span) == "{") {
    const size_t end = endOfIndentedLines(faulty.sources, error.span.begin);
    texts.push_back(replaced(end, end, end == file.text.size() ? "\n}" : "}"));
  }
  const std::vector<Span> tokens = scanTokens(file);
  const uint32_t line = faulty.sources.position(error.span).line - 1;
  // An unfinished line is often found out only on the next.
  const auto next = std::ranges::lower_bound(tokens, file.lineStarts[line], {}, &Span::begin);
  if (next != tokens.begin() &&
      std::string_view(";{}").find(file.text[(next - 1)->begin]) == std::string::npos)
    texts.push_back(withoutLine(file, tokens, faulty.sources.position(*(next - 1)).line - 1));
  texts.push_back(withoutLine(file, tokens, line));
  // A brace after that may have begun a domain, and not a block.
  if (const std::optional<Span> open = openParenthesisAt(file, tokens, error.span.begin)) {
    const uint32_t first = faulty.sources.position(*open).line - 1;
    texts.push_back(withoutLine(file, tokens, first));
    texts.push_back(withoutLine(file, {}, first));
  }
  if (faulty.sources.text(error.span) == "}")
    texts.push_back(replaced(error.span.begin, error.span.end, " "));
  return texts;
}

}  // namespace

std::string repairSyntax(const SourceFile& file) {
  Attempt best(file.path, file.text);
  for (int round = 0; round < kMostRepairs && best.diagnostics.hasErrors(); ++round) {
    std::optional<Attempt> chosen;
    for (std::string& text : repairsOf(best)) {
      if (text == best.file().text || (chosen && !chosen->diagnostics.hasErrors())) continue;
      Attempt attempt(file.path, std::move(text));
      if (!chosen || attempt.progress() > chosen->progress()) chosen = std::move(attempt);
    }
    if (!chosen) break;
    best = std::move(*chosen);
  }
  return best.diagnostics.hasErrors() ? std::string() : best.file().text;
}

}  // namespace toyc::driver
