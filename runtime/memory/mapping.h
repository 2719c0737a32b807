#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "runtime/memory/span.h"

namespace toy {

/// Anonymous memory, which costs nothing until it is touched. The program ends if there is no room for it.
class Mapping {
 public:
  Mapping(size_t bytes, int protection);
  /// Takes over addresses that are reserved already.
  explicit Mapping(Span reserved) : span_(reserved) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* data() const { return pointerTo(span_.begin); }
  Span span() const { return span_; }
  void truncate(Address end);

 private:
  Span span_;
};

/// That of `ulimit -v`, if there is one.
std::optional<size_t> addressLimit();
/// Whether that many addresses could be had, and still leave enough for stacks, libraries and `malloc`.
bool canReserveAndSpare(size_t bytes);
void protect(Span pages, int protection);
/// Gives the pages' memory back to the system and makes them inaccessible.
void decommit(Span pages);
/// Gives their memory back and leaves their protection. They then hold zeros.
void discardPages(Span pages);
/// Puts new pages in the place of inaccessible ones, once `fill` has written them elsewhere, so that no
/// thread can see them half filled. They are inaccessible too.
void replacePages(Span pages, const std::function<void(std::byte*)>& fill);
void chooseHugePages(Span pages, bool areHuge);

}  // namespace toy
