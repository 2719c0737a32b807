// The native half of `fileWriter`. What returns a status leaves its explanation for `toy_output_details`.

#include <fcntl.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/library/system_call.h"
#include "runtime/text/file_sink.h"
#include "runtime/text/output.h"

namespace toy {

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

/// Returns an `abi::Sink`, or a negated `errno`.
int64_t toy_writer_open(int64_t descriptor, int64_t first, int64_t end, const abi::String* path,
                        bool isPositioned) {
  const int own = fcntl(static_cast<int>(descriptor), F_DUPFD_CLOEXEC, 0);
  return own < 0 ? -errno
                 : reinterpret_cast<int64_t>(
                       new FileSink(own, first, end, std::string(view(path)), isPositioned));
}

void toy_writer_free(int64_t sink) {
  abi::toy_wait();
  delete &FileSink::of(sink);
}

int64_t toy_writer_flush(int64_t sink, bool closes) {
  flushSink(sink, closes);
  return lastOutputProblem().status;
}

bool toy_writer_is_closed(int64_t sink) { return FileSink::of(sink).isClosed(); }

int64_t toy_writer_descriptor(int64_t sink) { return FileSink::of(sink).descriptor(); }

int64_t toy_writer_offset(int64_t sink) {
  abi::toy_wait();
  return FileSink::of(sink).offset();
}

int64_t toy_writer_seek(int64_t sink, int64_t first, int64_t end) {
  return FileSink::of(sink).seek(first, end) ? 0 : -ESPIPE;
}

int64_t toy_writer_bits(int64_t sink, uint64_t bits, int64_t count) {
  abi::toy_wait();
  FileSink::of(sink).writeBits(bits, static_cast<int>(count));
  if (FileSink::of(sink).takeStatus() == 0) return 0;
  return toy_writer_flush(sink, false);
}

/// Reverses each run of `reversed` bytes, unless that is 0.
int64_t toy_writer_bytes(int64_t sink, const char* data, int64_t size, int64_t reversed) {
  constexpr size_t kChunk = size_t{64} * 1024;
  std::string_view rest(data, size);
  do {
    const std::string_view part = reversed == 0 ? rest : rest.substr(0, kChunk);
    std::string copy(reversed == 0 ? "" : part);
    for (auto run = copy.begin(); run != copy.end(); run += reversed) std::reverse(run, run + reversed);
    writeToSink(sink, reversed == 0 ? part : copy);
    rest.remove_prefix(part.size());
  } while (!rest.empty() && lastOutputProblem().status == 0);
  return lastOutputProblem().status;
}

int64_t toy_output_status() { return lastOutputProblem().status; }

abi::String* toy_output_details() {
  return newString(decode(lastOutputProblem().details, DecodePolicy::Replace));
}

bool toy_output_wants_any() { return formatWantsAnyType(); }

int64_t toy_output_abandon(int64_t error) { return abandonOutput(error); }

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
