#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace toy {

/// Buffered bytes, from a file or from memory, in which one can look ahead and go back.
class Input {
 public:
  static constexpr int kEnd = -1;

  /// Borrows `bytes`.
  explicit Input(std::string_view bytes) : window_(bytes), rest_(bytes) {}
  /// Takes `descriptor`. A positioned input leaves the descriptor's own position alone.
  Input(int descriptor, bool isPositioned) : descriptor_(descriptor), isPositioned_(isPositioned) {}
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() { close(); }

  /// What can be seen without reading more. It lasts until `peek` or `fill` does.
  std::string_view buffered() const { return rest_; }
  /// Adds to what is buffered. False at the end.
  bool fill();
  /// Makes room at once for that many more bytes, or for all that the file has.
  void expect(size_t count);

  int peek(size_t ahead = 0) {
    while (ahead >= rest_.size()) {
      if (!fill()) return kEnd;
    }
    return static_cast<unsigned char>(rest_[ahead]);
  }

  /// Consumes bytes that are buffered.
  void skip(size_t count) { rest_.remove_prefix(count); }

  int64_t offset() const { return start_ + (rest_.data() - window_.data()); }
  /// 0, or the negated `errno` that ended the input.
  int status() const { return status_; }

  /// False if the input cannot move.
  bool seek(int64_t first, int64_t end);
  void mark() { marks_.push_back(offset()); }
  void unmark(bool rewinds);
  /// To an offset that a mark keeps.
  void goBack(int64_t offset) {
    if (!isClosed_) moveTo(offset);
  }
  /// The input ends here, with the status EBADF.
  void close();
  int descriptor() const { return descriptor_; }
  bool isPositioned() const { return isPositioned_; }
  bool isClosed() const { return isClosed_; }

 private:
  void moveTo(int64_t offset);

  int descriptor_ = -1;
  bool isPositioned_ = false;
  bool isClosed_ = false;
  int status_ = 0;
  std::string storage_;
  /// The input from the offset `start_` on, and the part of that between the current offset and `end_`.
  std::string_view window_;
  std::string_view rest_;
  int64_t start_ = 0;
  int64_t end_ = std::numeric_limits<int64_t>::max();
  std::vector<int64_t> marks_;
};

}  // namespace toy
