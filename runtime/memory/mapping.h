#pragma once

#include <cstddef>

#include "runtime/memory/span.h"

namespace toy {

/// Anonymous memory, which costs nothing until it is touched. The program ends if there is no room for it.
class Mapping {
 public:
  Mapping(size_t bytes, int protection);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* data() const { return pointerTo(span_.begin); }
  Span span() const { return span_; }

 private:
  Span span_;
};

bool canReserve(size_t bytes);
void protect(Span pages, int protection);
/// Gives the pages' memory back to the system and makes them inaccessible.
void decommit(Span pages);
/// Writes to memory whatever its protection, so that no other thread can see it half filled.
void writeProtected(Address target, const void* source, size_t bytes);
/// With swap.
size_t physicalMemoryBytes();

}  // namespace toy
