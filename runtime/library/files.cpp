// Opening files and writing to them: the native half of IO. A negative result is a negated `errno`.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string>
#include <system_error>

#include "runtime/abi.h"
#include "runtime/services.h"

namespace toy {
namespace {

/// By `ioMode`.
constexpr std::array kOpenFlags = {O_RDONLY, O_WRONLY | O_CREAT | O_TRUNC, O_RDWR, O_RDWR | O_CREAT | O_TRUNC,
                                   O_WRONLY | O_CREAT | O_APPEND};

int64_t orError(int64_t result) { return result < 0 ? -errno : result; }

/// Behind a writer's `FILE`. Writers of one file share its descriptor's position, so each keeps its own.
struct Destination {
  int descriptor;
  /// Negative for a pipe or a terminal.
  int64_t offset;
};

ssize_t writeAll(void* cookie, const char* bytes, size_t size) {
  auto& to = *static_cast<Destination*>(cookie);
  for (size_t done = 0; done < size;) {
    const ssize_t written = to.offset < 0 ? write(to.descriptor, bytes + done, size - done)
                                          : pwrite(to.descriptor, bytes + done, size - done, to.offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail(kNoSite, "cannot write to a file: " + std::generic_category().message(errno));
    done += written;
    if (to.offset >= 0) to.offset += written;
  }
  return static_cast<ssize_t>(size);
}

int closeDestination(void* cookie) {
  const std::unique_ptr<Destination> destination(static_cast<Destination*>(cookie));
  return close(destination->descriptor);
}

FILE* fileOf(int64_t sink) {
  return reinterpret_cast<FILE*>(sink);  // NOLINT(performance-no-int-to-ptr): see abi::Sink
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

abi::String* toy_describe_error(int32_t code) { return newString(std::generic_category().message(code)); }

int64_t toy_file_open(const abi::String* path, int32_t mode) {
  abi::toy_wait();
  return orError(open(std::string(view(path)).c_str(), kOpenFlags.at(mode) | O_CLOEXEC, 0666));
}

int64_t toy_file_open_temporary() { return orError(memfd_create("toy", MFD_CLOEXEC)); }

void toy_file_close(int64_t descriptor) { close(static_cast<int>(descriptor)); }

int64_t toy_file_size(int64_t descriptor) {
  struct stat status{};
  return fstat(static_cast<int>(descriptor), &status) < 0 ? -errno : status.st_size;
}

/// Returns an `abi::Sink`.
int64_t toy_writer_open(int64_t descriptor, int64_t first) {
  const int own = fcntl(static_cast<int>(descriptor), F_DUPFD_CLOEXEC, 0);
  if (own < 0) return -errno;
  auto* destination = new Destination{own, lseek(own, 0, SEEK_CUR) < 0 ? -1 : first};
  return reinterpret_cast<int64_t>(
      fopencookie(destination, "w", {nullptr, writeAll, nullptr, closeDestination}));
}

int32_t toy_writer_flush(int64_t sink) {
  toy_flush_output();
  return sink > abi::kStringSink && fflush(fileOf(sink)) != 0 ? -errno : 0;
}

int32_t toy_writer_close(int64_t sink) {
  abi::toy_wait();
  return fclose(fileOf(sink)) != 0 ? -errno : 0;
}

/// Writes one number, of at most 8 bytes.
void toy_writer_bytes(int64_t sink, const char* data, int64_t size, bool reverses) {
  std::array<char, sizeof(int64_t)> bytes{};
  std::memcpy(bytes.data(), data, size);
  if (reverses) std::reverse(bytes.begin(), bytes.begin() + size);
  if (sink > abi::kStringSink) {
    fwrite(bytes.data(), 1, size, fileOf(sink));
    return;
  }
  abi::String* text = abi::toy_new_string(bytes.data(), size);
  abi::toy_output(abi::OutputOp::Begin, sink);
  abi::toy_output(abi::OutputOp::String, reinterpret_cast<uint64_t>(text));
  abi::toy_output(abi::OutputOp::End, 0);
  abi::toy_release_string(text);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
