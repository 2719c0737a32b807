#include "runtime/memory/owner_map.h"

namespace toy {

void OwnerMap::assign(Span span, Owners owners) {
  const bool reachesEnd = span.end == starts_.back().address;
  const auto last = reachesEnd ? starts_.cend() - 1 : firstAfter(span.end);
  const Owners following = last[-1].owners;
  auto position = starts_.erase(firstAfter(span.begin - 1), last);
  if (!reachesEnd && following != owners) position = starts_.insert(position, {span.end, following});
  if (position == starts_.begin() || position[-1].owners != owners)
    starts_.insert(position, {span.begin, owners});
}

}  // namespace toy
