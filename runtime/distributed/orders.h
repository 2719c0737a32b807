#pragma once

#include <map>
#include <span>
#include <vector>

#include "runtime/distributed/plan.h"
#include "runtime/nodes/message.h"

namespace toy {

using Bytes = std::vector<std::byte>;
/// By part.
using Totals = std::map<int64_t, Bytes>;

/// All that a node needs to do its share of a round.
struct Order {
  struct Heading {
    int32_t caller;
    uint64_t subject;
    Round round;
    size_t totalBytes;
  };

  Heading heading;
  abi::LoopPart* body;
  std::span<const std::byte> description;
  std::span<const std::byte> context;
  /// The totals that all parts start with, or those of each. Empty if the loop reduces nothing.
  std::span<const std::byte> identities;

  Bytes firstTotalsOf(int64_t part) const {
    const auto own = identities.subspan(
        identities.size() > heading.totalBytes ? part * heading.totalBytes : 0, heading.totalBytes);
    return {own.begin(), own.end()};
  }

  void putInto(Message& message) const {
    message.put(heading);
    message.putFunction(body);
    for (const std::span<const std::byte> bytes : {description, context, identities}) message.putBytes(bytes);
  }

  static Order takeFrom(Message& message) {
    return {message.take<Heading>(), message.takeFunction<abi::LoopPart>(), message.takeBytes(),
            message.takeBytes(), message.takeBytes()};
  }
};

/// Runs a round's parts on their nodes, and gathers what they reduce.
Totals runRound(Order order, const CutLoop& loop, Round round);

}  // namespace toy
