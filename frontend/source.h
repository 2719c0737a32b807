#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace toyc {

/// A half-open range of bytes in one source file. File 0 means "no location".
struct Span {
  uint32_t file = 0;
  uint32_t begin = 0;
  uint32_t end = 0;

  bool valid() const { return file != 0; }
  auto operator<=>(const Span&) const = default;
};

/// One-based. A column counts characters, not bytes.
struct Position {
  uint32_t line = 0;
  uint32_t column = 0;
};

struct SourceFile {
  uint32_t id = 0;
  std::string path;
  std::string text;
  /// Part of the standard library: its frames are folded out of messages.
  bool isLibrary = false;
  std::vector<uint32_t> lineStarts;
};

/// Owns the text of every file in a compilation. References and views into it stay valid.
class Sources {
 public:
  const SourceFile& add(std::string path, std::string text, bool isLibrary = false);
  const SourceFile& file(uint32_t id) const { return files_[id - 1]; }
  size_t size() const { return files_.size(); }

  /// True for spans in the standard library and for spans with no location.
  bool isLibrary(Span span) const { return !span.valid() || file(span.file).isLibrary; }
  Position position(uint32_t fileId, uint32_t offset) const;
  Position position(Span span) const { return position(span.file, span.begin); }
  std::string_view text(Span span) const;
  /// The text of a line, without its ending.
  std::string_view line(uint32_t fileId, uint32_t line) const;

 private:
  std::deque<SourceFile> files_;
};

}  // namespace toyc
