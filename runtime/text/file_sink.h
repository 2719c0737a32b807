#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

namespace toy {

/// Buffered output to a region of a file. After a failure it writes no more, so the file never has a gap.
class FileSink {
 public:
  /// Takes `descriptor`. Sinks of one file share its position, so each keeps its own, if it `isPositioned`.
  FileSink(int descriptor, int64_t first, int64_t end, std::string path, bool isPositioned = true);
  FileSink(const FileSink&) = delete;
  FileSink& operator=(const FileSink&) = delete;
  /// Closes, and ends the program if there is a failure that it has not been told of.
  ~FileSink();

  static FileSink& of(int64_t sink) { return *std::bit_cast<FileSink*>(sink); }

  /// `bytes` may lie in the shared heap.
  void write(std::string_view bytes);
  /// The lowest `count` bits, highest first. They go on in the last byte if bits came before, and no flush.
  void writeBits(uint64_t bits, int count);
  /// False if the file has no positions.
  bool seek(int64_t first, int64_t end);
  void flush();
  void close();

  /// 0, or the first failure, which the program then knows of. To write after `close` is one.
  int64_t takeStatus();
  bool isClosed();
  int64_t offset();
  int descriptor() const { return descriptor_; }
  const std::string& path() const { return path_; }

  /// For the end of the program. With `reportsLoss`, fails as the destructor does.
  static void flushAll(bool reportsLoss);

 private:
  void reportLoss();

  /// A fault on the shared heap may end the program, and so flush, in the middle of a write.
  std::recursive_mutex mutex_;
  int descriptor_;
  bool isPositioned_;
  /// Where `buffer_` goes.
  int64_t offset_;
  int64_t end_;
  std::string path_;
  std::string buffer_;
  /// The low bits of the last byte of `buffer_` that `writeBits` has yet to fill.
  int spareBits_ = 0;
  std::atomic<int64_t> status_ = 0;
  std::atomic<bool> isReported_ = false;
};

}  // namespace toy
