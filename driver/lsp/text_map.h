#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace toyc::driver {

/// Where the parts of a text that edits have left alone now are.
class TextMap {
 public:
  TextMap(std::string_view before, std::string_view after);

  /// Of the byte at this offset; empty if it has been edited.
  std::optional<uint32_t> forward(uint32_t offset) const { return move(offset, &Run::before, &Run::after); }
  std::optional<uint32_t> backward(uint32_t offset) const { return move(offset, &Run::after, &Run::before); }
  /// The same, but what has been edited is taken to be where the edit begins.
  uint32_t nearForward(uint32_t offset) const { return moveNear(offset, &Run::before, &Run::after); }
  uint32_t nearBackward(uint32_t offset) const { return moveNear(offset, &Run::after, &Run::before); }

 private:
  /// Bytes that the two texts share.
  struct Run {
    uint32_t before;
    uint32_t after;
    uint32_t size;
  };
  using Side = uint32_t Run::*;

  void match(std::string_view before, std::string_view after, bool seeksLines);
  void matchLines(std::string_view before, std::string_view after);
  void add(std::string_view before, std::string_view after, size_t size);
  const Run* lastRunFrom(uint32_t offset, Side side) const;
  std::optional<uint32_t> move(uint32_t offset, Side from, Side to) const;
  uint32_t moveNear(uint32_t offset, Side from, Side to) const;

  const char* before_;
  const char* after_;
  std::vector<Run> runs_;
};

}  // namespace toyc::driver
