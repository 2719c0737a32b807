#include <algorithm>

#include "frontend/diagnostic_output.h"
#include "frontend/unicode.h"
#include "llvm/Support/Unicode.h"

namespace toyc {
namespace {

// Parameters of the terminal's "select graphic rendition" sequence.
constexpr std::string_view kBold = "1";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "1;32";
constexpr std::string_view kMagenta = "1;35";
constexpr std::string_view kCyan = "1;36";

/// Source text must not be able to drive the terminal.
std::string printable(std::string_view text) {
  std::string result(text);
  const auto isControl = [](unsigned char byte) {
    return (byte < ' ' && byte != '\t' && byte != '\n') || byte == 0x7F;
  };
  std::replace_if(result.begin(), result.end(), isControl, '?');
  return result;
}

/// Text that fills as many columns of a terminal as `text` does.
std::string filler(std::string_view text, char fill) {
  std::string result;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    end = begin + 1;
    while (end < text.size() && isContinuationByte(text[end])) ++end;
    const int width = llvm::sys::unicode::columnWidthUTF8(text.substr(begin, end - begin));
    if (text[begin] == '\t') {
      result += '\t';
    } else {
      result.append(width < 0 ? 1 : static_cast<size_t>(width), fill);
    }
  }
  return result;
}

size_t startOfCharacter(std::string_view text, size_t offset) {
  while (offset > 0 && offset < text.size() && isContinuationByte(text[offset])) --offset;
  return offset;
}

class TextRenderer {
 public:
  TextRenderer(const Sources& sources, bool useColor) : sources_(sources), useColor_(useColor) {}

  void add(const Diagnostic& diagnostic) {
    heading(diagnostic.span, diagnostic.code->severity, diagnostic.message, diagnostic.code);
    excerpt(diagnostic.span);
    for (const Note& note : diagnostic.notes) {
      heading(note.span, Severity::Note, note.message, note.code);
      if (note.code != nullptr) excerpt(note.span);
      help(note.help);
    }
    help(diagnostic.help);
  }

  std::string take() { return std::move(text_); }

 private:
  std::string styled(std::string_view style, const std::string& text) const {
    return useColor_ ? "\033[" + std::string(style) + "m" + text + "\033[0m" : text;
  }

  void heading(Span span, Severity severity, const std::string& message, const DiagnosticCode* code) {
    const bool isNote = severity == Severity::Note;
    const std::string_view problemColor = severity == Severity::Error ? kRed : kMagenta;
    text_ += styled(kBold, (span.valid() ? printable(describeLocation(span, sources_)) : "toyc") + ":") + " ";
    text_ += styled(isNote ? kCyan : problemColor, std::string(nameOf(severity)) + ":") + " ";
    text_ += isNote ? printable(message) : styled(kBold, printable(message));
    if (code != nullptr) text_ += " [" + std::string(code->name) + "]";
    text_ += '\n';
  }

  /// Shows the first line of a span, cut to a window if it is very long, and underlines the span.
  void excerpt(Span span) {
    constexpr size_t kContext = 120;
    constexpr size_t kGutter = 5;
    if (!span.valid()) return;
    const uint32_t number = sources_.position(span).line;
    const std::string_view line = sources_.line(span.file, number);
    const size_t lineStart = sources_.file(span.file).lineStarts[number - 1];
    const size_t begin = std::min(span.begin - lineStart, line.size());
    const size_t from = startOfCharacter(line, begin - std::min(begin, kContext));
    const size_t to = startOfCharacter(line, std::min(line.size(), from + 2 * kContext));
    const size_t end = std::clamp(span.end - lineStart, begin, std::max(begin, to));

    std::string label = std::to_string(number);
    label.insert(0, kGutter - std::min(kGutter, label.size()), ' ');
    const std::string lead = from > 0 ? "..." : "";
    std::string underline = filler(line.substr(begin, end - begin), '~');
    underline.replace(0, 1, "^");
    text_ +=
        label + " | " + lead + printable(line.substr(from, to - from)) + (to < line.size() ? "...\n" : "\n");
    text_ += filler(label, ' ') + " | " + filler(lead, ' ') + filler(line.substr(from, begin - from), ' ') +
             styled(kGreen, underline) + "\n";
  }

  void help(const std::string& advice) {
    if (!advice.empty()) text_ += styled(kGreen, "help:") + " " + printable(advice) + "\n";
  }

  const Sources& sources_;
  bool useColor_;
  std::string text_;
};

}  // namespace

std::string_view nameOf(Severity severity) {
  if (severity == Severity::Error) return "error";
  return severity == Severity::Warning ? "warning" : "note";
}

std::string describeLocation(Span span, const Sources& sources) {
  const SourceFile& file = sources.file(span.file);
  const Position position = sources.position(span);
  return (file.isLibrary ? "<library>/" + file.path.substr(file.path.rfind('/') + 1) : file.path) + ":" +
         std::to_string(position.line) + ":" + std::to_string(position.column);
}

std::string renderText(std::span<const Diagnostic> diagnostics, const Sources& sources, bool useColor) {
  TextRenderer renderer(sources, useColor);
  for (const Diagnostic& diagnostic : diagnostics) renderer.add(diagnostic);
  return renderer.take();
}

}  // namespace toyc
