#include "runtime/nodes/message.h"

#include <algorithm>

#include "runtime/memory/span.h"
#include "runtime/nodes/mpi.h"

namespace toy {

std::byte* Message::extend(size_t bytes) {
  // So that the words which follow a large part do not move it.
  constexpr size_t kSpareBytes = 512;
  const size_t padded = roundUp(bytes, kMessageWordBytes);
  if (size_ + padded > buffer_.capacity()) {
    Buffer larger(std::max(size_ + padded + kSpareBytes, 2 * buffer_.capacity()));
    std::copy_n(buffer_.data(), size_, larger.data());
    buffer_ = std::move(larger);
  }
  std::byte* room = buffer_.data() + size_;
  std::fill(room + bytes, room + padded, std::byte{0});
  size_ += padded;
  return room;
}

const std::byte* Message::skip(size_t bytes) {
  const std::byte* first = buffer_.data() + taken_;
  taken_ += roundUp(bytes, kMessageWordBytes);
  return first;
}

void Message::putBytes(std::span<const std::byte> bytes) {
  put(bytes.size());
  std::ranges::copy(bytes, extend(bytes.size()));
}

std::span<const std::byte> Message::takeBytes() {
  const size_t count = take<size_t>();
  return {skip(count), count};
}

uintptr_t Message::codeOrigin() { return reinterpret_cast<uintptr_t>(&codeOrigin); }

}  // namespace toy
