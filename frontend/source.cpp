#include "frontend/source.h"

#include <algorithm>
#include <utility>

#include "frontend/unicode.h"

namespace toyc {

const SourceFile& Sources::add(std::string path, std::string text, bool isLibrary) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());

  std::vector<uint32_t> lineStarts = {0};
  for (size_t end = text.find('\n'); end != std::string::npos; end = text.find('\n', end + 1)) {
    lineStarts.push_back(static_cast<uint32_t>(end + 1));
  }
  const auto id = static_cast<uint32_t>(files_.size() + 1);
  return files_.emplace_back(
      SourceFile{id, std::move(path), std::move(text), isLibrary, std::move(lineStarts)});
}

Position Sources::position(uint32_t fileId, uint32_t offset) const {
  if (fileId == 0) return {};
  const SourceFile& source = file(fileId);
  const auto next = std::upper_bound(source.lineStarts.begin(), source.lineStarts.end(), offset);
  const std::string_view before = text({fileId, *(next - 1), offset});
  return {static_cast<uint32_t>(next - source.lineStarts.begin()), countCharacters(before) + 1};
}

std::string_view Sources::text(Span span) const {
  if (!span.valid()) return {};
  return std::string_view(file(span.file).text).substr(span.begin, span.end - span.begin);
}

std::string_view Sources::line(uint32_t fileId, uint32_t line) const {
  const SourceFile& source = file(fileId);
  std::string_view rest = std::string_view(source.text).substr(source.lineStarts[line - 1]);
  rest = rest.substr(0, rest.find('\n'));
  if (rest.ends_with('\r')) rest.remove_suffix(1);
  return rest;
}

}  // namespace toyc
