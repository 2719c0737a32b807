// The native half of Regex, on RE2.
// A release has this compiled on the machine that uses it, so it and its headers must stay C++17.

#include "runtime/library/regex.h"

#include <re2/re2.h>

#include <array>
#include <string>
#include <vector>

#include "runtime/services.h"
#include "runtime/text/strings.h"
#include "runtime/text/unicode.h"

namespace toy {

namespace {

/// The positions of bits, in the order of the library's.
enum Option : uint8_t { kBytes, kPosix, kLiteral, kNoCapture, kIgnoreCase, kMultiLine, kDotAll, kNonGreedy };

/// `\0` to `\9`.
constexpr int kMostRewrittenGroups = 10;

/// RE2 tells a group that matched nothing by its null pointer, so no text may have one.
re2::StringPiece pieceOf(const abi::String* string) {
  return string == nullptr ? re2::StringPiece("")
                           : re2::StringPiece(view(string).data(), view(string).size());
}

}  // namespace

bool isOfText(const RE2& regex) { return regex.options().encoding() == RE2::Options::EncodingUTF8; }

bool findMatch(const RE2& regex, std::string_view text, size_t first, int32_t anchor, RegexMatch* matches,
               int64_t count) {
  thread_local std::vector<re2::StringPiece> groups;
  groups.assign(count, {});
  if (first > text.size() ||
      !regex.Match({text.data(), text.size()}, first, text.size(), static_cast<RE2::Anchor>(anchor),
                   groups.data(), static_cast<int>(count)))
    return false;
  for (const re2::StringPiece group : groups) {
    *matches++ = group.data() == nullptr
                     ? RegexMatch{false, -1, 0}
                     : RegexMatch{true, group.data() - text.data(), static_cast<int64_t>(group.size())};
  }
  return true;
}

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

RE2* toy_regex_compile(const abi::String* pattern, int64_t bits) {
  const auto has = [&](Option option) { return (bits >> option & 1) != 0; };
  RE2::Options options(RE2::Quiet);
  options.set_encoding(has(kBytes) ? RE2::Options::EncodingLatin1 : RE2::Options::EncodingUTF8);
  options.set_posix_syntax(has(kPosix));
  options.set_longest_match(has(kPosix));
  options.set_literal(has(kLiteral));
  options.set_never_capture(has(kNoCapture));
  options.set_case_sensitive(!has(kIgnoreCase));
  options.set_dot_nl(has(kDotAll));
  options.set_one_line(!has(kMultiLine));
  // Outside the POSIX syntax, these two can be set only in the pattern.
  std::string flags;
  if (!has(kPosix) && !has(kLiteral))
    flags = std::string(has(kMultiLine) ? "(?m)" : "") + (has(kNonGreedy) ? "(?U)" : "");
  return new RE2(flags.append(view(pattern)), options);
}

void toy_regex_free(RE2* regex) { delete regex; }

abi::String* toy_regex_error(const RE2* regex) {
  return newString(decode(regex->error(), DecodePolicy::Replace));
}

int64_t toy_regex_groups(const RE2* regex) { return regex->NumberOfCapturingGroups(); }

bool toy_regex_match(const RE2* regex, const abi::String* string, int64_t first, int32_t anchor,
                     RegexMatch* matches, int64_t count) {
  const re2::StringPiece text = pieceOf(string);
  return findMatch(*regex, {text.data(), text.size()}, first, anchor, matches, count);
}

/// Replaces at most `limit` matches, unless that is negative, and returns their number. For a faulty
/// replacement it returns -1, and the result is the reason.
int64_t toy_regex_replace(const RE2* regex, const abi::String* string, const abi::String* replacement,
                          int64_t limit, abi::String** result) {
  const re2::StringPiece text = pieceOf(string);
  const re2::StringPiece rewrite = pieceOf(replacement);
  std::string rewritten;
  if (!regex->CheckRewriteString(rewrite, &rewritten)) return assignString(*result, rewritten), -1;
  const int groupCount = RE2::MaxSubmatch(rewrite) + 1;
  std::array<re2::StringPiece, kMostRewrittenGroups> groups;
  int64_t count = 0;
  size_t copied = 0;
  for (size_t first = 0;
       count != limit && first <= text.size() &&
       regex->Match(text, first, text.size(), RE2::UNANCHORED, groups.data(), groupCount);) {
    const auto start = static_cast<size_t>(groups[0].data() - text.data());
    first = start + groups[0].size();
    // As in RE2's own replacement, an empty match does not count where the last one ended.
    if (!groups[0].empty() || count == 0 || start != copied) {
      rewritten.append(text.data() + copied, start - copied);
      regex->Rewrite(&rewritten, rewrite, groups.data(), groupCount);
      copied = first;
      ++count;
    }
    if (!groups[0].empty()) continue;
    ++first;
    while (isOfText(*regex) && first < text.size() && continuesCodepoint(text[first])) ++first;
  }
  assignString(*result, rewritten.append(text.data() + copied, text.size() - copied));
  return count;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
