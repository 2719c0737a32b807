#include "runtime/distributed/part.h"

#include <algorithm>
#include <utility>

#include "runtime/distributed/shipping.h"
#include "runtime/memory/allocator.h"
#include "runtime/nodes/far_atomics.h"
#include "runtime/profile/profile.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

PerDimension<int64_t> firstPointOf(const Box& box) {
  PerDimension<int64_t> point{};
  for (int64_t d = 0; d < box.rank; ++d) point[d] = box.lines[d].first;
  return point;
}

/// Visits boxes that together are `outer` without `inner`.
template <typename Visit>
void forEachSlab(Box outer, const Box& inner, Visit visit) {
  for (int64_t d = 0; d < outer.rank; ++d) {
    const Progression line = outer.lines[d];
    for (const IntegerSet side :
         {IntegerSet{.high = inner.lines[d].first - 1}, {.low = lastOf(inner.lines[d]) + 1}}) {
      outer.lines[d] = membersIn(line, side);
      if (!outer.isEmpty()) visit(outer);
    }
    outer.lines[d] = inner.lines[d];
  }
}

class PartRunner {
 public:
  PartRunner(const LoopRun& run, int64_t part, std::span<const int32_t> suppliers, void* totals)
      : run_(run),
        loop_(run.loop),
        part_(part),
        suppliers_(suppliers),
        totals_(totals),
        locale_(loop_.localeOf(part)) {}

  void run() {
    const double start = isProfiling() ? secondsNow() : 0;
    const int32_t outer = std::exchange(currentTask.locale, deviceOfLocale(locale_));
    loop_.forEachBox(part_, [&](const Box& box) {
      const Box interior = interiorOf(box);
      if (interior.isEmpty()) return runBySource(box);
      runBox(interior);
      forEachSlab(box, interior, [&](const Box& slab) { runBySource(slab); });
    });
    // A supplier cannot know that a guard or an exit has made its shipment needless.
    receiveShipments();
    abi::toy_wait();
    if (loop_.has(abi::kDefersAtomics)) finishDeferredAtomics();
    currentTask.locale = outer;
    if (isProfiling()) profilePart(static_cast<int32_t>(loop_.shape().site), start);
  }

 private:
  /// Memory that holds the elements themselves, on this node.
  struct Home {
    Tile tile;
    /// Whether it is on the part's own device, or goes there by itself.
    bool isNear;
  };

  /// The iterations whose footprints are in the pieces that the part's locale has.
  Box interiorOf(const Box& box) const {
    Box interior = box;
    for (size_t index = 0; !loop_.has(abi::kKeepsOrder) && index < loop_.uses().size(); ++index) {
      const LoopUse& use = loop_.uses()[index];
      if (use.array() == nullptr || !(use.writes() ? use.hasBoxedPieces() : loop_.copies(part_, index)))
        continue;
      const std::vector<int32_t>& locales = use.array()->distribution().locales;
      // A locale may be several targets.
      const bool isAlike = part_ < std::ssize(locales) && locales[part_] == locale_;
      const int64_t target = isAlike ? part_ : std::ranges::find(locales, locale_) - locales.begin();
      if (target == std::ssize(locales)) continue;
      Box narrower = use.iterationsWithin(interior, use.array()->partition().boxOf(target));
      if (narrower.isEmpty() && !use.footprint(interior).isEmpty())
        narrower = use.iterationsOutside(interior);
      if (!narrower.isEmpty()) interior = narrower;
    }
    return interior;
  }

  std::optional<Home> homeOf(const LoopUse& use, const Box& footprint) const {
    if (use.isPinned()) return std::nullopt;
    if (use.array() == nullptr) return use.isFar() ? std::nullopt : std::optional(Home{use.whole(), true});
    const auto [tile, locale] = use.array()->tileAround(firstPointOf(footprint));
    if (tile.data == nullptr || !tile.box.contains(footprint)) return std::nullopt;
    return Home{tile, locale == locale_};
  }

  void receiveShipments() {
    if (std::exchange(hasShipments_, true)) return;
    for (const int32_t node : suppliers_) deliveries_.receive(loop_, run_.subject, part_, node);
    nearby_ = loop_.shipments(part_, thisNode);
  }

  /// Some of the iterations, but not all, for which one delivery has a use's many elements.
  std::optional<Box> shareOfOneDelivery(const Box& box) {
    constexpr int64_t kBytesWorthABox = int64_t{1} << 15;
    for (size_t index = 0; !suppliers_.empty() && index < loop_.uses().size(); ++index) {
      const LoopUse& use = loop_.uses()[index];
      if (!loop_.copies(part_, index) || use.footprint(box).size() * use.elementBytes() < 2 * kBytesWorthABox)
        continue;
      receiveShipments();
      for (const auto& [memory, tile] : deliveries_.goods()) {
        if (memory != loop_.memoryOf(index)) continue;
        const Box share = use.iterationsWithin(box, tile.box);
        if (share.size() < box.size() && use.footprint(share).size() * use.elementBytes() >= kBytesWorthABox)
          return share;
      }
    }
    return std::nullopt;
  }

  /// Elements from several nodes would have to be copied together first.
  void runBySource(const Box& box) {
    const std::optional<Box> share = loop_.has(abi::kKeepsOrder) ? std::nullopt : shareOfOneDelivery(box);
    if (!share) return runBox(box);
    runBySource(*share);
    forEachSlab(box, *share, [&](const Box& slab) { runBySource(slab); });
  }

  Tile copyOf(size_t use, const Box& footprint) {
    receiveShipments();
    const int64_t elementBytes = loop_.uses()[use].elementBytes();
    const size_t memory = loop_.memoryOf(use);
    for (const auto& [held, tile] : deliveries_.goods()) {
      if (held == memory && tile.box.contains(footprint)) return tile;
    }
    void* data = allocateArray(footprint.size() * elementBytes, deviceOfLocale(locale_),
                               static_cast<int32_t>(loop_.shape().site));
    const Tile copy = Tile::dense(footprint, static_cast<std::byte*>(copies_.emplace_back(data)));
    for (const auto& [held, tile] : deliveries_.goods()) {
      if (held == memory) copyCommonPoints(copy, tile, elementBytes);
    }
    for (const CutLoop::Shipment& shipment : nearby_) {
      if (shipment.memory == memory) copyCommonPoints(copy, shipment.source, elementBytes);
    }
    return copy;
  }

  void runBox(const Box& box) {
    const std::vector<LoopUse>& uses = loop_.uses();
    std::vector<Box> footprints;
    std::vector<std::optional<Home>> homes;
    for (const LoopUse& use : uses) {
      const Box& footprint = footprints.emplace_back(use.footprint(box));
      homes.push_back(footprint.isEmpty() ? Home{use.whole(), true} : homeOf(use, footprint));
    }
    // Uses that may meet must all take the same way to their elements.
    const auto needsWindow = [&](size_t use) {
      for (size_t other = 0; loop_.isEntangled(use) && other < uses.size(); ++other) {
        if (!homes[other] && loop_.isEntangled(other) && uses[use].sharesMemoryWith(uses[other])) return true;
      }
      return false;
    };
    std::vector<abi::View> views;
    for (size_t use = 0; use < uses.size(); ++use) {
      Tile tile = uses[use].whole();
      if (homes[use] && !needsWindow(use)) tile = homes[use]->tile;
      if (!(homes[use] && homes[use]->isNear) && loop_.copies(part_, use))
        tile = copyOf(use, footprints[use]);
      views.push_back(uses[use].viewOf(tile, box));
    }
    run_.body(run_.context, box.lines.data(), views.data(), totals_);
    for (const void* copy : std::exchange(copies_, {})) deallocate(copy);
  }

  const LoopRun& run_;
  const CutLoop& loop_;
  const int64_t part_;
  const std::span<const int32_t> suppliers_;
  void* const totals_;
  const int32_t locale_;
  bool hasShipments_ = false;
  Deliveries deliveries_;
  /// What this node holds of the copies.
  std::vector<CutLoop::Shipment> nearby_;
  std::vector<void*> copies_;
};

}  // namespace

void runPart(const LoopRun& run, int64_t part, std::span<const int32_t> suppliers, void* totals) {
  PartRunner(run, part, suppliers, totals).run();
}

}  // namespace toy
