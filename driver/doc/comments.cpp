#include "driver/doc/comments.h"

#include <algorithm>
#include <vector>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace toyc::driver::doc {
namespace {

using llvm::StringRef;
using Lines = llvm::SmallVector<StringRef>;

size_t indentOf(StringRef line) { return line.size() - line.ltrim().size(); }

void dedent(llvm::MutableArrayRef<StringRef> lines) {
  size_t common = StringRef::npos;
  for (const StringRef line : lines) {
    if (!line.empty()) common = std::min(common, indentOf(line));
  }
  for (StringRef& line : lines) line = line.substr(common);
}

/// The lines of a block comment or of a run of line comments, without their marks and their margin.
Lines linesOf(StringRef comment) {
  const bool isBlock = comment.starts_with("/*");
  Lines lines;
  (isBlock ? comment.drop_front().drop_back().trim('*') : comment).split(lines, '\n');
  for (StringRef& line : lines) line = (isBlock ? line : line.ltrim().ltrim('/')).rtrim();
  const auto rest = llvm::MutableArrayRef(lines).drop_front(isBlock ? 1 : 0);
  const auto isStarred = [](StringRef line) { return line.empty() || line.ltrim().starts_with('*'); };
  if (isBlock && std::ranges::all_of(rest, isStarred)) {
    for (StringRef& line : rest) line = line.ltrim().substr(1);
  }
  dedent(rest);
  lines.front() = lines.front().ltrim();
  return lines;
}

/// Chapel's own comments are reStructuredText. Its fields become a list, and its roles become code.
std::string withoutRoles(StringRef line) {
  static const llvm::Regex kArgument("^ *:(arg|param|argument) ([^:]+): *");
  static const llvm::Regex kField("^ *:(returns?|yields?|throws?|rtype|ytype|type)( [^:]+)?: *");
  static const llvm::Regex kRole(":[a-z:]+:`~?");
  std::string text = kField.sub("- *\\1*\\2: ", kArgument.sub("- `\\2`: ", line));
  while (kRole.match(text)) text = kRole.sub("`", text);
  return text;
}

std::string markdownOf(StringRef comment) {
  Lines lines = linesOf(comment);
  std::string text;
  for (size_t next = 0; next < lines.size();) {
    StringRef directive = lines[next].ltrim();
    if (!directive.consume_front(".. code-block::")) {
      text += withoutRoles(lines[next++]) + "\n";
      continue;
    }
    const size_t margin = indentOf(lines[next]);
    const size_t first = ++next;
    while (next < lines.size() && (lines[next].empty() || indentOf(lines[next]) > margin)) ++next;
    const auto code = llvm::MutableArrayRef(lines).slice(first, next - first);
    dedent(code);
    text += "```" + directive.trim().str() + "\n" + StringRef(llvm::join(code, "\n")).trim('\n').str() +
            "\n```\n\n";
  }
  return StringRef(text).trim().str();
}

/// A block comment, or line comments on consecutive lines.
struct Run {
  size_t begin = 0;
  size_t end = 0;
  bool isBlock = false;
};

/// The comments after the last code in `gap`, but for one on the line of that code.
std::vector<Run> runsEnding(std::string_view gap, bool startsLine) {
  std::vector<Run> runs;
  for (size_t at = 0; at < gap.size();) {
    const size_t size = sizeOfComment(gap.substr(at));
    if (size == 0) {
      if (!llvm::isSpace(gap[at])) runs.clear();
      startsLine = gap[at] == '\n' || (startsLine && llvm::isSpace(gap[at]));
      ++at;
      continue;
    }
    const bool isBlock = gap[at + 1] == '*';
    if (!isBlock && !runs.empty() && !runs.back().isBlock &&
        !hasBlankLine(gap.substr(runs.back().end, at - runs.back().end))) {
      runs.back().end = at + size;
    } else if (startsLine || gap.find('\n', at + size) == std::string_view::npos) {
      runs.push_back({at, at + size, isBlock});
    }
    at += size;
  }
  return runs;
}

std::string markdownOf(const Run& run, std::string_view gap) {
  return markdownOf(gap.substr(run.begin, run.end - run.begin));
}

}  // namespace

size_t sizeOfComment(std::string_view code) {
  if (code.starts_with("//")) return std::min(code.find('\n'), code.size());
  if (!code.starts_with("/*")) return 0;
  size_t size = 2;
  for (int depth = 1; depth > 0 && size < code.size();) {
    const std::string_view mark = code.substr(size, 2);
    depth += static_cast<int>(mark == "/*") - static_cast<int>(mark == "*/");
    size += mark == "/*" || mark == "*/" ? 2 : 1;
  }
  return size;
}

bool hasBlankLine(std::string_view gap) {
  Lines lines;
  StringRef(gap).split(lines, '\n');
  return lines.size() > 2 &&
         std::any_of(lines.begin() + 1, lines.end() - 1, [](StringRef line) { return line.trim().empty(); });
}

Comment commentEnding(std::string_view gap, bool startsLine) {
  const std::vector<Run> runs = runsEnding(gap, startsLine);
  if (runs.empty() || (!runs.back().isBlock && hasBlankLine(gap.substr(runs.back().end)))) return {};
  return {markdownOf(runs.back(), gap), !runs.back().isBlock};
}

std::string commentTrailing(std::string_view code) {
  code = StringRef(code).ltrim(" \t,");
  const size_t size = sizeOfComment(code);
  const bool endsLine = StringRef(code).substr(size).split('\n').first.trim().empty();
  return size == 0 || !endsLine ? "" : markdownOf(code.substr(0, size));
}

std::string takeOpeningComment(std::string_view& gap) {
  const std::vector<Run> runs = runsEnding(gap, /*startsLine=*/true);
  if (runs.empty()) return {};
  const Run& first = runs.front();
  const size_t next = runs.size() > 1 ? runs[1].begin : gap.size();
  if (!hasBlankLine(gap.substr(first.end, next - first.end))) return {};
  std::string text = markdownOf(first, gap);
  gap.remove_prefix(first.end);
  return text;
}

}  // namespace toyc::driver::doc
