#include "runtime/text/unicode.h"

#include <algorithm>
#include <cstring>
#include <cwchar>

#include "runtime/services.h"

namespace toy {
namespace {

constexpr uint64_t kLowBits = 0x0101'0101'0101'0101;
constexpr uint32_t kEscapeBase = 0xdc00;
constexpr uint32_t kReplacementCharacter = 0xfffd;

bool isEscape(int64_t codepoint) {
  return codepoint >= kEscapeBase + 0x80 && codepoint <= kEscapeBase + 0xff;
}

uint64_t wordAt(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

struct Sequence {
  /// Of a broken sequence, the bytes before the one that breaks it, and at least 1.
  size_t size;
  bool isValid;
};

Sequence firstSequence(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0xc2 || lead > 0xf4) return {1, lead < 0x80};
  const size_t size = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  // The second byte rules out overlong forms, surrogates and what lies past 0x10FFFF.
  int lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  int highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (size_t i = 1; i < size; ++i, lowest = 0x80, highest = 0xbf) {
    const int byte = i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0;
    if (byte < lowest || byte > highest) return {i, false};
  }
  return {size, true};
}

}  // namespace

int64_t countCodepoints(std::string_view text) {
  auto count = std::ssize(text);
  for (; text.size() >= sizeof(uint64_t); text.remove_prefix(sizeof(uint64_t))) {
    const uint64_t word = wordAt(text.data());
    // One bit for each byte that begins with 10, summed into the top byte.
    count -= static_cast<int64_t>((((word & ~(word << 1)) >> 7 & kLowBits) * kLowBits) >> 56);
  }
  for (const char byte : text) count -= continuesCodepoint(byte) ? 1 : 0;
  return count;
}

bool isCodepoint(int64_t value) {
  return (value >= 0 && value < 0xd800) || (value >= 0xe000 && value <= 0x10ffff) || isEscape(value);
}

void appendCodepoint(std::string& text, uint32_t codepoint) {
  if (codepoint < 0x80) {
    text += static_cast<char>(codepoint);
    return;
  }
  const int following = 1 + (codepoint >= 0x800 ? 1 : 0) + (codepoint >= 0x10000 ? 1 : 0);
  text += static_cast<char>((0xff80 >> following) | (codepoint >> (6 * following)));
  for (int i = following - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((codepoint >> (6 * i)) & 0x3f));
}

uint32_t takeCodepoint(std::string_view& text) {
  size_t size = 1;
  while (size < std::min<size_t>(text.size(), 4) && continuesCodepoint(text[size])) ++size;
  uint32_t codepoint = static_cast<unsigned char>(text[0]) & (size == 1 ? 0xffU : 0x7fU >> size);
  for (const char byte : text.substr(1, size - 1)) codepoint = codepoint << 6 | (byte & 0x3f);
  text.remove_prefix(size);
  return codepoint;
}

bool isPlainAscii(std::string_view bytes) {
  if (bytes.size() < sizeof(uint64_t))
    return std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80 && byte != '\r'; });
  // In a word of ASCII, only a byte that is zero borrows its top bit.
  const auto faultsIn = [](uint64_t word) { return word | ((word ^ ('\r' * kLowBits)) - kLowBits); };
  uint64_t faults = faultsIn(wordAt(&bytes[bytes.size() - sizeof(uint64_t)]));
  for (size_t first = 0; first + sizeof(uint64_t) < bytes.size(); first += sizeof(uint64_t))
    faults |= faultsIn(wordAt(&bytes[first]));
  return (faults & kLowBits << 7) == 0;
}

size_t validLength(std::string_view bytes) {
  size_t length = 0;
  while (length < bytes.size()) {
    if (bytes.size() - length >= sizeof(uint64_t) && (wordAt(&bytes[length]) & kLowBits << 7) == 0) {
      length += sizeof(uint64_t);
      continue;
    }
    if (static_cast<unsigned char>(bytes[length]) < 0x80) {
      ++length;
      continue;
    }
    const Sequence sequence = firstSequence(bytes.substr(length));
    if (!sequence.isValid) break;
    length += sequence.size;
  }
  return length;
}

std::string decode(std::string_view bytes, DecodePolicy policy) {
  std::string text;
  for (;;) {
    const size_t valid = validLength(bytes);
    text += bytes.substr(0, valid);
    bytes.remove_prefix(valid);
    if (bytes.empty()) return text;
    const std::string_view broken = bytes.substr(0, firstSequence(bytes).size);
    if (policy == DecodePolicy::Replace) appendCodepoint(text, kReplacementCharacter);
    if (policy == DecodePolicy::Escape) {
      for (const char byte : broken) appendCodepoint(text, kEscapeBase + static_cast<unsigned char>(byte));
    }
    bytes.remove_prefix(broken.size());
  }
}

std::string unescape(std::string_view text) {
  std::string bytes;
  for (size_t lead = 0; (lead = text.find('\xed')) != std::string_view::npos;) {
    const std::string_view before = text;
    text.remove_prefix(lead);
    const uint32_t codepoint = takeCodepoint(text);
    bytes += before.substr(0, isEscape(codepoint) ? lead : before.size() - text.size());
    if (isEscape(codepoint)) bytes += static_cast<char>(codepoint - kEscapeBase);
  }
  return bytes += text;
}

locale_t unicodeLocale() {
  static auto* const kLocale = [] {
    auto* const neutral = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return neutral != nullptr ? neutral : newlocale(LC_CTYPE_MASK, "en_US.UTF-8", nullptr);
  }();
  if (kLocale == nullptr)
    fail(kNoSite,
         "text beyond ASCII needs the system's locale C.UTF-8 or en_US.UTF-8: install libc-bin, or "
         "glibc-common on Red Hat's systems");
  return kLocale;
}

int columnsOf(uint32_t codepoint) {
  constexpr uint32_t kFirstCombiningMark = 0x300;
  if (codepoint < kFirstCombiningMark) return 1;
  auto* const previous = uselocale(unicodeLocale());
  const int columns = wcwidth(static_cast<wchar_t>(codepoint));
  uselocale(previous);
  return columns < 0 ? 1 : columns;
}

}  // namespace toy
