#pragma once

#include <cstdint>
#include <string_view>

namespace toyc {

/// True for every byte of UTF-8 text but the first of each character.
constexpr bool isContinuationByte(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

constexpr uint32_t countCharacters(std::string_view text) {
  uint32_t count = 0;
  for (const char byte : text) count += isContinuationByte(byte) ? 0 : 1;
  return count;
}

}  // namespace toyc
