#include "runtime/device/strips.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

namespace toy {
namespace {

std::multiset<Address> bytesOf(const std::vector<Strip>& strips) {
  std::multiset<Address> bytes;
  for (const Strip& strip : strips) {
    for (size_t index = 0; index < strip.size(); ++index)
      bytes.insert(strip.begin + (index / strip.bytes * strip.pitch) + (index % strip.bytes));
  }
  return bytes;
}

TEST(Strips, AreCutAtAnyEdges) {
  for (const Strip strip : {Strip{10, 7}, {10, 3, 4, 5}, {10, 4, 3, 4}}) {
    for (Address begin = 8; begin < 32; ++begin) {
      for (Address end = begin + 1; end < 32; ++end) {
        std::multiset<Address> expected = bytesOf({strip});
        std::erase_if(expected, [&](Address byte) { return byte < begin || byte >= end; });
        EXPECT_EQ(bytesOf(strip.within({begin, end})), expected) << begin << " to " << end;
      }
    }
  }
}

TEST(Strips, LoseNoBytesAndCostNoMoreWhenJoined) {
  const Strip first{100, 6, 5, 10};
  for (Address begin = 60; begin < 160; ++begin) {
    for (const Strip other : {Strip{begin, 7, 4, 10}, {begin, 3, 4, 9}, {begin, 12}}) {
      const std::multiset<Address> apart = bytesOf({first, other});
      const std::multiset<Address> together = bytesOf(joined({first, other}));
      EXPECT_LE(together.size(), apart.size());
      EXPECT_TRUE(std::ranges::all_of(apart, [&](Address byte) { return together.contains(byte); })) << begin;
    }
  }
}

TEST(Strips, JoinTheRowsOfAStencil) {
  EXPECT_EQ(joined({{101, 4, 8, 10}, {110, 6, 8, 10}, {121, 4, 8, 10}}).size(), 1U);
}

}  // namespace
}  // namespace toy
