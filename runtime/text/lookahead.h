#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/text/input.h"
#include "runtime/text/scan_text.h"

namespace toy {

/// A copy of what comes next in an input, for a search that needs it in one piece. As text, it has a newline
/// for each CRLF. It serves many searches, so that each costs only what it looks at.
class Lookahead {
 public:
  /// Makes it cover the input's offset, and returns the position of that in `text()`.
  size_t moveTo(Input& input, Content content);
  /// The same with about twice as much after the offset, or for a stream, with whatever comes next.
  size_t grow(Input& input);
  /// For an input that has been given another end.
  void forget() { *this = {}; }

  std::string_view text() const { return text_; }
  /// Whether the input ends where the text does.
  bool isWhole() const { return isWhole_; }
  int64_t offsetOf(size_t position) const;

 private:
  bool covers(int64_t offset) const {
    return start_ >= 0 && offset >= start_ && offset <= offsetOf(text_.size());
  }
  size_t positionOf(int64_t offset) const;
  size_t copy(const Input& input);

  std::string text_;
  /// The positions of the newlines that stand for a CRLF.
  std::vector<size_t> joined_;
  int64_t start_ = -1;
  Content content_ = Content::Bytes;
  bool isWhole_ = false;
};

}  // namespace toy
