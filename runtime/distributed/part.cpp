#include "runtime/distributed/part.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "runtime/memory/allocator.h"
#include "runtime/nodes/traffic.h"
#include "runtime/profile/profile.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

MailKey keyOf(const LoopRun& run, int64_t part, int32_t sender) {
  return {run.subject, static_cast<uint64_t>((part * nodeCount) + sender)};
}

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
      outer.lines[d] = membersAt(line, positionsIn(line, side));
      if (!outer.isEmpty()) visit(outer);
    }
    outer.lines[d] = inner.lines[d];
  }
}

class PartRunner {
 public:
  PartRunner(const LoopRun& run, int64_t part, void* totals)
      : run_(run), loop_(run.loop), part_(part), totals_(totals), locale_(loop_.localeOf(part)) {}

  void run() {
    const int32_t outer = std::exchange(currentTask.locale, deviceOfLocale(locale_));
    loop_.forEachBox(part_, [&](const Box& box) {
      const Box interior = interiorOf(box);
      if (interior.isEmpty()) return runBox(box);
      runBox(interior);
      forEachSlab(box, interior, [&](const Box& slab) { runBox(slab); });
    });
    // A supplier cannot know that a guard or an exit has made its shipment needless.
    receiveShipments();
    abi::toy_wait();
    currentTask.locale = outer;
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
      const Use& use = loop_.uses()[index];
      if (use.array() == nullptr || !loop_.copies(part_, index)) continue;
      const std::vector<int32_t>& locales = use.array()->distribution().locales;
      // A locale may be several targets.
      const bool isAlike = part_ < std::ssize(locales) && locales[part_] == locale_;
      const int64_t target = isAlike ? part_ : std::ranges::find(locales, locale_) - locales.begin();
      if (target == std::ssize(locales)) continue;
      const Box narrower = use.iterationsWithin(interior, use.array()->partition().boxOf(target));
      if (!narrower.isEmpty()) interior = narrower;
    }
    return interior;
  }

  std::optional<Home> homeOf(const Use& use, const Box& footprint) const {
    if (use.isPinned()) return std::nullopt;
    if (use.array() == nullptr) return use.isFar() ? std::nullopt : std::optional(Home{use.whole(), true});
    const auto [tile, locale] = use.array()->tileAround(firstPointOf(footprint));
    if (tile.data == nullptr || !tile.box.contains(footprint)) return std::nullopt;
    return Home{tile, locale == locale_};
  }

  void receiveShipments() {
    if (std::exchange(hasShipments_, true)) return;
    for (const int32_t node : loop_.suppliersOf(part_)) {
      const double start = isProfiling() ? secondsNow() : 0;
      Message& message = messages_.emplace_back(awaitMail(keyOf(run_, part_, node)));
      noteOperation(Traffic::Get, node, message.contents().size());
      if (isProfiling())
        profileShipment(static_cast<int32_t>(loop_.shape().site), message.contents().size(), start);
      for (const CutLoop::Shipment& shipment : loop_.shipments(part_, node)) {
        const std::byte* data =
            message.skip(shipment.box.size() * loop_.uses()[shipment.memory].elementBytes());
        sources_.emplace_back(shipment.memory, Tile::dense(shipment.box, const_cast<std::byte*>(data)));
      }
    }
    shipped_ = sources_.size();
    for (const CutLoop::Shipment& shipment : loop_.shipments(part_, thisNode))
      sources_.emplace_back(shipment.memory, shipment.source);
  }

  Tile copyOf(size_t use, const Box& footprint) {
    receiveShipments();
    const int64_t elementBytes = loop_.uses()[use].elementBytes();
    const size_t memory = loop_.memoryOf(use);
    for (size_t i = 0; deviceOfLocale(locale_) == abi::kHostLocale && i < shipped_; ++i) {
      if (sources_[i].first == memory && sources_[i].second.box.contains(footprint))
        return sources_[i].second;
    }
    void* data = allocateArray(footprint.size() * elementBytes, deviceOfLocale(locale_),
                               static_cast<int32_t>(loop_.shape().site));
    const Tile copy = Tile::dense(footprint, static_cast<std::byte*>(copies_.emplace_back(data)));
    for (const auto& [held, source] : sources_) {
      if (held == memory) copyCommonPoints(copy, source, elementBytes);
    }
    return copy;
  }

  void runBox(const Box& box) {
    const std::vector<Use>& uses = loop_.uses();
    std::vector<Box> footprints;
    std::vector<std::optional<Home>> homes;
    for (const Use& use : uses) {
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
  void* const totals_;
  const int32_t locale_;
  bool hasShipments_ = false;
  std::deque<Message> messages_;
  /// What copies are made of, with the memory that each is part of: first those that were shipped.
  std::vector<std::pair<size_t, Tile>> sources_;
  size_t shipped_ = 0;
  std::vector<void*> copies_;
};

}  // namespace

void sendShipments(const LoopRun& run, int64_t part) {
  const std::vector<CutLoop::Shipment> shipments = run.loop.shipments(part, thisNode);
  if (shipments.empty()) return;
  Message message = mailFor(keyOf(run, part, thisNode));
  for (const auto& [memory, source, box] : shipments) {
    const int64_t elementBytes = run.loop.uses()[memory].elementBytes();
    copyCommonPoints(Tile::dense(box, message.extend(box.size() * elementBytes)), source, elementBytes);
  }
  send(run.loop.nodeOf(part), std::move(message));
}

void runPart(const LoopRun& run, int64_t part, void* totals) { PartRunner(run, part, totals).run(); }

}  // namespace toy
