#include "runtime/text/lookahead.h"

#include <algorithm>
#include <ranges>

namespace toy {

int64_t Lookahead::offsetOf(size_t position) const {
  return start_ + static_cast<int64_t>(position) +
         (std::ranges::lower_bound(joined_, position) - joined_.begin());
}

size_t Lookahead::positionOf(int64_t offset) const {
  return *std::ranges::partition_point(std::views::iota(size_t{0}, text_.size() + 1),
                                       [&](size_t position) { return offsetOf(position) < offset; });
}

size_t Lookahead::moveTo(Input& input, Content content) {
  if (content == Content::Text) skipByteOrderMark(input);
  if (content == content_ && covers(input.offset())) return positionOf(input.offset());
  forget();
  content_ = content;
  return copy(input);
}

size_t Lookahead::grow(Input& input) {
  const auto wanted = static_cast<size_t>(2 * (offsetOf(text_.size()) - input.offset()));
  isWhole_ = !input.fill();
  while (!isWhole_ && input.isPositioned() && input.buffered().size() < wanted) isWhole_ = !input.fill();
  return copy(input);
}

size_t Lookahead::copy(const Input& input) {
  // The byte before the offset stays, since it says whether a line or a word starts there.
  const size_t old = covers(input.offset()) ? positionOf(input.offset()) : 0;
  const size_t kept = std::min<size_t>(old, 1);
  text_ = text_.substr(old - kept, kept);
  joined_.clear();
  start_ = input.offset() - static_cast<int64_t>(kept);
  std::string_view rest = input.buffered();
  for (size_t end = 0; content_ == Content::Text && (end = rest.find("\r\n")) != std::string_view::npos;) {
    joined_.push_back(text_.append(rest.substr(0, end)).size());
    rest.remove_prefix(end + 1);
  }
  text_ += rest;
  return kept;
}

}  // namespace toy
