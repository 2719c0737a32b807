#include "runtime/text/codepoint_offsets.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/nodes/address_space.h"
#include "runtime/services.h"
#include "runtime/text/unicode.h"

namespace toy {
namespace {

constexpr int64_t kStride = 32;
constexpr int kGenerationBits = 12;
constexpr size_t kRememberedWords = size_t{1} << 22;
constexpr size_t kWordsOfEntry = 16;

/// The offset of every `kStride`th codepoint, as far as it has been needed. Appending keeps these right.
struct Offsets {
  uint64_t generation = 0;
  std::vector<int64_t> samples;
  /// The room that it takes.
  size_t words = 0;
};

std::atomic<uint64_t>& generationOf(const abi::String* string) {
  static constinit std::array<std::atomic<uint64_t>, size_t{1} << kGenerationBits> generations{};
  return generations[std::bit_cast<uint64_t>(string) * 0x9e37'79b9'7f4a'7c15 >> (64 - kGenerationBits)];
}

/// Nothing says when a string dies, so all are forgotten whenever they have come to take too much room.
struct Remembered {
  std::unordered_map<const abi::String*, Offsets> offsets;
  size_t words = 0;
};

/// The caller is to make them `count`, if they are fewer.
std::vector<int64_t>& samplesOf(const abi::String* string, size_t count) {
  thread_local Remembered remembered;
  const auto [entry, isNew] = remembered.offsets.try_emplace(string);
  const uint64_t generation = generationOf(string).load(std::memory_order_relaxed);
  Offsets& offsets = entry->second;
  const size_t others = remembered.words - offsets.words;
  if (isNew && others > kRememberedWords) {
    remembered = {};
    return samplesOf(string, count);
  }
  if (isNew || offsets.generation != generation) offsets = {.generation = generation, .samples = {0}};
  offsets.words = std::max(offsets.words, count + kWordsOfEntry);
  remembered.words = others + offsets.words;
  return offsets.samples;
}

int64_t skipCodepoints(std::string_view text, size_t offset, int64_t count) {
  // The next `count` bytes start at most that many codepoints, so they can be counted in bulk.
  while (count > 0) {
    const std::string_view part = text.substr(offset, count);
    count -= countCodepoints(part);
    offset += part.size();
  }
  while (continuesCodepoint(text[offset])) ++offset;
  return static_cast<int64_t>(offset);
}

}  // namespace

int64_t offsetOfCodepoint(const abi::String* string, int64_t position) {
  const std::string_view text = view(string);
  // Nothing says when another node's string is replaced.
  if (string->size < kShortStringBytes || position < kStride || isFar(addressOf(string)))
    return skipCodepoints(text, 0, position);
  std::vector<int64_t>& samples = samplesOf(string, (position / kStride) + 1);
  while (std::ssize(samples) <= position / kStride)
    samples.push_back(skipCodepoints(text, samples.back(), kStride));
  return skipCodepoints(text, samples[position / kStride], position % kStride);
}

void forgetOffsetsAt(const abi::String* string) {
  generationOf(string).fetch_add(1, std::memory_order_relaxed);
}

}  // namespace toy
