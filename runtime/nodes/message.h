#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "runtime/nodes/buffer.h"

namespace toy {

/// Values that one node writes and another takes, in the same order. Each starts at a whole word.
class Message {
 public:
  /// Room for `bytes` more, not initialized, until the next call.
  std::byte* extend(size_t bytes);
  const std::byte* skip(size_t bytes);

  template <typename T>
  void put(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }

  template <typename T>
  const T& take() {
    static_assert(alignof(T) <= alignof(int64_t));
    return *reinterpret_cast<const T*>(skip(sizeof(T)));
  }

  /// Removes what was put last, which is whole words.
  template <typename T>
  const T& takeLast() {
    return *reinterpret_cast<const T*>(buffer_.data() + (size_ -= sizeof(T)));
  }

  /// With their count.
  void putBytes(std::span<const std::byte> bytes);
  std::span<const std::byte> takeBytes();

  template <typename T>
  void putArray(std::span<const T> values) {
    putBytes(std::as_bytes(values));
  }

  template <typename T>
  std::span<const T> takeArray() {
    const std::span<const std::byte> bytes = takeBytes();
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  void putText(std::string_view text) { putArray(std::span(text)); }
  std::string takeText() {
    const std::span<const char> text = takeArray<char>();
    return {text.begin(), text.end()};
  }

  /// A function is in the same place in every node's executable, wherever that is loaded.
  template <typename Function>
  void putFunction(Function* function) {
    put(reinterpret_cast<uintptr_t>(function) - codeOrigin());
  }

  template <typename Function>
  Function* takeFunction() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<Function*>(take<uintptr_t>() + codeOrigin());
  }

  bool isUsedUp() const { return taken_ == size_; }
  std::span<std::byte> contents() const { return {buffer_.data(), size_}; }
  const Buffer& buffer() const { return buffer_; }

  int32_t sender = 0;
  /// Whether CommDiagnostics counts it, as it does all but its own.
  bool isCounted = true;

 private:
  static uintptr_t codeOrigin();

  Buffer buffer_;
  size_t size_ = 0;
  size_t taken_ = 0;
};

}  // namespace toy
