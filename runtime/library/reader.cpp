// Buffered input that can look ahead and go back: the native half of FileReader.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/abi.h"
#include "runtime/services.h"

namespace toy {
namespace {

constexpr int kEnd = -1;

class Reader {
 public:
  /// Takes `descriptor`. A positioned reader leaves the descriptor's own position alone.
  Reader(int descriptor, bool isPositioned) : descriptor_(descriptor), isPositioned_(isPositioned) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { close(descriptor_); }

  int64_t offset() const { return offset_; }
  /// 0, or the negated `errno` of the read that ended the input.
  int status() const { return status_; }

  /// False if the input cannot move.
  bool seek(int64_t first, int64_t end) {
    if (first != offset_) {
      if (!isPositioned_ || first < 0) return false;
      buffer_.clear();
      marks_.clear();
      start_ = offset_ = first;
    }
    end_ = end;
    return true;
  }

  int peek(int64_t ahead = 0) {
    if (offset_ + ahead >= end_) return kEnd;
    while (offset_ + ahead >= bufferEnd()) {
      if (!refill()) return kEnd;
    }
    return static_cast<unsigned char>(buffer_[offset_ + ahead - start_]);
  }

  /// Consumes bytes that `peek` has seen. The result lasts until the next `peek`.
  std::string_view take(int64_t count) {
    offset_ += count;
    return std::string_view(buffer_).substr(offset_ - count - start_, count);
  }

  bool isAt(std::string_view text, int64_t ahead = 0) {
    return std::all_of(text.begin(), text.end(),
                       [&](char byte) { return peek(ahead++) == static_cast<unsigned char>(byte); });
  }

  void mark() { marks_.push_back(offset_); }

  void unmark(bool rewinds) {
    if (marks_.empty()) fail(kNoSite, "this fileReader has no mark");
    if (rewinds) offset_ = marks_.back();
    marks_.pop_back();
  }

 private:
  static constexpr size_t kChunk = size_t{64} * 1024;

  int64_t bufferEnd() const { return start_ + static_cast<int64_t>(buffer_.size()); }

  bool refill() {
    const int64_t needed = marks_.empty() ? offset_ : marks_.front();
    buffer_.erase(0, needed - start_);
    start_ = needed;
    // A prompt must show before the program blocks.
    if (!isPositioned_) toy_flush_output();

    const size_t kept = buffer_.size();
    const int64_t from = bufferEnd();
    buffer_.resize(kept + kChunk);
    ssize_t count = 0;
    do {
      count = isPositioned_ ? pread(descriptor_, &buffer_[kept], kChunk, from)
                            : read(descriptor_, &buffer_[kept], kChunk);
    } while (count < 0 && errno == EINTR);
    if (count < 0) status_ = -errno;
    buffer_.resize(kept + std::max<ssize_t>(count, 0));
    return count > 0;
  }

  int descriptor_;
  bool isPositioned_;
  int status_ = 0;
  /// Holds the input from the offset `start_` on.
  std::string buffer_;
  int64_t start_ = 0;
  int64_t offset_ = 0;
  int64_t end_ = std::numeric_limits<int64_t>::max();
  std::vector<int64_t> marks_;
};

enum class Token : int32_t { Word, Name, Integer, Hexadecimal, Number };

/// Whether `byte` extends a token whose last byte is `previous`, or `kEnd` at its start.
bool extends(Token token, int previous, int byte) {
  const bool isSign = byte == '-' || byte == '+';
  switch (token) {
    case Token::Word:
      return std::isspace(byte) == 0;
    case Token::Name:
      return std::isalnum(byte) != 0 || byte == '_' || byte == '.';
    case Token::Integer:
      return std::isdigit(byte) != 0 || (isSign && previous == kEnd);
    case Token::Hexadecimal:
      return std::isxdigit(byte) != 0;
    case Token::Number:
      if (isSign) return previous == kEnd || std::tolower(previous) == 'e';
      if (std::tolower(byte) == 'e') return std::isdigit(previous) != 0 || previous == '.';
      // Letters can only be spelling "inf" or "nan".
      if (std::isalpha(byte) != 0) return std::isdigit(previous) == 0 && previous != '.';
      return std::isdigit(byte) != 0 || byte == '.';
  }
  return false;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

/// Returns a `Reader*`, or a negated `errno`.
int64_t toy_reader_open(int64_t descriptor, int64_t first, int64_t end) {
  const int own = fcntl(static_cast<int>(descriptor), F_DUPFD_CLOEXEC, 0);
  if (own < 0) return -errno;
  auto* reader = new Reader(own, lseek(own, 0, SEEK_CUR) >= 0);
  if (reader->seek(first, end)) return reinterpret_cast<int64_t>(reader);
  delete reader;
  return -ESPIPE;
}

void* toy_reader_open_standard() { return new Reader(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), false); }

void toy_reader_close(void* reader) { delete static_cast<Reader*>(reader); }

int64_t toy_reader_seek(void* reader, int64_t first, int64_t end) {
  return static_cast<Reader*>(reader)->seek(first, end) ? 0 : -ESPIPE;
}

int64_t toy_reader_offset(void* reader) { return static_cast<Reader*>(reader)->offset(); }

int64_t toy_reader_status(void* reader) { return static_cast<Reader*>(reader)->status(); }

void toy_reader_mark(void* reader) { static_cast<Reader*>(reader)->mark(); }

void toy_reader_unmark(void* reader, bool rewinds) { static_cast<Reader*>(reader)->unmark(rewinds); }

int64_t toy_reader_peek(void* reader) { return static_cast<Reader*>(reader)->peek(); }

void toy_reader_skip_space(void* handle, bool crossesLines) {
  Reader& reader = *static_cast<Reader*>(handle);
  while (std::isspace(reader.peek()) != 0 && (crossesLines || reader.peek() != '\n')) reader.take(1);
}

/// Consumes `text` if it comes next.
bool toy_reader_match(void* handle, const abi::String* text) {
  Reader& reader = *static_cast<Reader*>(handle);
  if (!reader.isAt(view(text))) return false;
  reader.take(static_cast<int64_t>(view(text).size()));
  return true;
}

/// Skips white space, and then takes at most `limit` bytes of a `Token`.
abi::String* toy_reader_token(void* handle, int32_t token, int64_t limit) {
  toy_reader_skip_space(handle, true);
  Reader& reader = *static_cast<Reader*>(handle);
  int64_t size = 0;
  for (int previous = kEnd; size < limit; ++size) {
    const int byte = reader.peek(size);
    if (byte == kEnd || !extends(static_cast<Token>(token), previous, byte)) break;
    previous = byte;
  }
  return newString(reader.take(size));
}

/// Takes at most `limit` bytes, and stops after `separator` unless that is empty.
abi::String* toy_reader_through(void* handle, const abi::String* separator, int64_t limit) {
  Reader& reader = *static_cast<Reader*>(handle);
  int64_t size = 0;
  for (; size < limit && reader.peek(size) != kEnd; ++size) {
    if (separator != nullptr && reader.isAt(view(separator), size))
      return newString(reader.take(size + separator->size));
  }
  return newString(reader.take(size));
}

/// Returns `size`, or 0 if there are not that many bytes.
int64_t toy_reader_bytes(void* handle, char* data, int64_t size, bool reverses) {
  Reader& reader = *static_cast<Reader*>(handle);
  if (reader.peek(size - 1) == kEnd) return 0;
  reader.take(size).copy(data, size);
  if (reverses) std::reverse(data, data + size);
  return size;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
