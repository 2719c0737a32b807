#pragma once

#include <cstddef>
#include <map>

#include "runtime/memory/span.h"
#include "runtime/nodes/post.h"

/// Reads and writes far memory where it is held.
namespace toy {

/// Consecutive addresses whose bytes lie together on one locale.
struct Extent {
  Span span;
  int32_t locale;
  /// Where they are, if that is on this node.
  Address place;
};

/// Where the byte at a far address is held. The device is known only on its own node, or in a window.
Extent homeOf(Address address);

/// Asks for whole pages, of one window or one zone.
class Fetch {
 public:
  explicit Fetch(Span pages);

  /// The first of them, as many as exist. Empty if the address is a bad one.
  Span pages() const { return pages_; }
  void copyTo(std::byte* target);

 private:
  Span pages_;
  std::map<int32_t, Message> answers_;
};

/// Gathers changes to far memory, and sends each node one message.
class Changes {
 public:
  /// The bytes of `span` that differ from those at `before` are to be stored.
  void add(Span span, const std::byte* before);
  /// Waits until they have been.
  void store();

 private:
  std::map<int32_t, Question> questions_;
};

}  // namespace toy
