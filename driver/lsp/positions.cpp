#include "driver/lsp/positions.h"

#include <filesystem>

#include "frontend/unicode.h"

namespace toyc::driver {
namespace {

/// The code units of the character that starts at this byte of UTF-8; 0 if none does.
int codeUnitsAt(char byte) {
  if (isContinuationByte(byte)) return 0;
  return static_cast<unsigned char>(byte) >= 0xF0 ? 2 : 1;
}

llvm::lsp::Position positionOf(uint32_t fileId, uint32_t offset, const Sources& sources) {
  const uint32_t line = sources.position(fileId, offset).line - 1;
  return {static_cast<int>(line),
          countCodeUnits(sources.text({fileId, sources.file(fileId).lineStarts[line], offset}))};
}

}  // namespace

int countCodeUnits(std::string_view text) {
  int count = 0;
  for (const char byte : text) count += codeUnitsAt(byte);
  return count;
}

llvm::lsp::Range rangeOf(Span span, const Sources& sources) {
  return {positionOf(span.file, span.begin, sources), positionOf(span.file, span.end, sources)};
}

std::string uriOf(const std::string& path) {
  return llvm::cantFail(llvm::lsp::URIForFile::fromFile(std::filesystem::absolute(path).string()))
      .uri()
      .str();
}

std::string uriOf(Span span, const Sources& sources) { return uriOf(sources.file(span.file).path); }

llvm::json::Value locationOf(Span span, const Sources& sources) {
  return llvm::json::Object{{"uri", uriOf(span, sources)}, {"range", rangeOf(span, sources)}};
}

uint32_t offsetOf(llvm::lsp::Position position, uint32_t fileId, const Sources& sources) {
  const SourceFile& file = sources.file(fileId);
  const auto line = static_cast<uint32_t>(position.line);
  if (line >= file.lineStarts.size()) return static_cast<uint32_t>(file.text.size());
  uint32_t offset = file.lineStarts[line];
  int column = 0;
  for (const char byte : sources.line(fileId, line + 1)) {
    column += codeUnitsAt(byte);
    if (column > position.character) break;
    ++offset;
  }
  return offset;
}

}  // namespace toyc::driver
