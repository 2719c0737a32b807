// Regular expressions over what a `fileReader` has yet to read.

#include <span>

#include "runtime/library/reader.h"
#include "runtime/library/regex.h"

namespace toy {
namespace {

/// A match in a file is not final until this much follows it, since a better one might end there.
constexpr size_t kMargin = size_t{1} << 20;

}  // namespace

/// Searches from a reader's offset, which stays as it is, and gives the offsets of its file. `continues` lets
/// `^` and `\b` see what came before. Returns 1 for a match, 0, or a negative status.
// NOLINTNEXTLINE(readability-identifier-naming): a C symbol
extern "C" int64_t toy_regex_match_reader(const re2::RE2* regex, Reader* reader, bool continues,
                                          int32_t anchor, RegexMatch* matches, int64_t count) {
  Lookahead& ahead = reader->lookahead;
  const size_t margin = reader->input.isPositioned() ? kMargin : 1;
  size_t position = ahead.moveTo(reader->input, isOfText(*regex) ? Content::Text : Content::Bytes);
  for (;; position = ahead.grow(reader->input)) {
    const size_t start = continues ? 0 : position;
    const std::string_view text = ahead.text().substr(start);
    const bool isFound = findMatch(*regex, text, position - start, anchor, matches, count);
    if (!isFound && ahead.isWhole()) return reader->settle(0);
    if (!isFound || (!ahead.isWhole() && text.size() - (matches->offset + matches->size) < margin)) continue;
    for (RegexMatch& match : std::span(matches, count)) {
      if (!match.matched) continue;
      const int64_t offset = ahead.offsetOf(start + match.offset);
      match = {true, offset, ahead.offsetOf(start + match.offset + match.size) - offset};
    }
    return reader->settle(1);
  }
}

}  // namespace toy
