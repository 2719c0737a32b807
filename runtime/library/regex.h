#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace re2 {
class RE2;
}  // namespace re2

/// What the rest of the runtime asks of RE2, whose own headers only regex.cpp includes.
namespace toy {

/// The library's `regexMatch`.
struct RegexMatch {
  bool matched;
  int64_t offset;
  int64_t size;
};

/// Whether it matches UTF-8 rather than bytes.
bool isOfText(const re2::RE2& regex);

/// Sets the first `count` of the whole match and its groups, if there is a match from the byte `first` on.
bool findMatch(const re2::RE2& regex, std::string_view text, size_t first, int32_t anchor,
               RegexMatch* matches, int64_t count);

}  // namespace toy
