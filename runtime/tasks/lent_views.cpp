// A view of an array keeps to the same indices of that array when it is resized.

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/abi.h"
#include "runtime/nodes/visits.h"
#include "runtime/process/program.h"
#include "runtime/process/recovery.h"

namespace toy {
namespace {

/// The indices of an element of an array, and a byte of it.
struct Location {
  std::vector<int64_t> indices;
  int64_t byte = 0;
};

struct Storage {
  uintptr_t data;
  int64_t elementBytes;
  std::span<const abi::Axis> axes;

  bool holds(uintptr_t address) const {
    return address - data < static_cast<uintptr_t>(axes[0].size * axes[0].step * elementBytes);
  }

  Location locate(uintptr_t address) const {
    Location location{.byte = static_cast<int64_t>(address - data)};
    for (const abi::Axis& axis : axes) {
      location.indices.push_back(axis.first + (location.byte / (axis.step * elementBytes) * axis.stride));
      location.byte %= axis.step * elementBytes;
    }
    return location;
  }

  std::optional<uintptr_t> find(const Location& location) const {
    uintptr_t address = data + location.byte;
    for (size_t d = 0; d < axes.size(); ++d) {
      const int64_t distance = location.indices[d] - axes[d].first;
      const int64_t position = distance / axes[d].stride;
      if (distance % axes[d].stride != 0 || position < 0 || position >= axes[d].size) return std::nullopt;
      address += position * axes[d].step * elementBytes;
    }
    return address;
  }
};

/// The fields of a view's descriptor.
struct Fields {
  uintptr_t data = 0;
  std::vector<int64_t> sizes;
  std::vector<int64_t> steps;
};

class View {
 public:
  View(abi::ViewFields places, int32_t node)
      : places_(places),
        node_(node),
        first_{*places.data,
               {places.sizes, places.sizes + places.rank},
               {places.steps, places.steps + places.rank}} {}

  bool isOf(const Storage& buffer) const {
    return corners_.empty() ? buffer.holds(first_.data) : buffer.data == owner_;
  }

  /// One that no longer fits has no elements, until it does again.
  void move(const Storage& from, const Storage& to) {
    if (corners_.empty()) findCorners(from);
    owner_ = to.data;
    const bool fits =
        std::ranges::all_of(corners_, [&](const Location& each) { return to.find(each).has_value(); });
    const uintptr_t data = to.find(corners_[0]).value_or(0);
    runOn(node_, [place = places_.data, data] { *place = data; });
    for (size_t d = 0; d < first_.sizes.size(); ++d) {
      const auto distance = static_cast<int64_t>(to.find(corners_[d + 2]).value_or(0) - data);
      runOn(node_,
            [places = places_, d, size = fits ? first_.sizes[d] : 0, step = distance / places_.elementBytes] {
              places.sizes[d] = size;
              if (size > 1) places.steps[d] = step;
            });
    }
  }

 private:
  void findCorners(const Storage& buffer) {
    uintptr_t last = first_.data;
    for (size_t d = 0; d < first_.sizes.size(); ++d)
      last += (first_.sizes[d] - 1) * first_.steps[d] * places_.elementBytes;
    corners_ = {buffer.locate(first_.data), buffer.locate(last)};
    for (size_t d = 0; d < first_.sizes.size(); ++d)
      corners_.push_back(
          buffer.locate(first_.data + (first_.sizes[d] > 1 ? first_.steps[d] * places_.elementBytes : 0)));
  }

  abi::ViewFields places_;
  int32_t node_;
  /// As it was lent.
  Fields first_;
  /// Once its array is known: its first and last elements, and the second along each dimension.
  std::vector<Location> corners_;
  uintptr_t owner_ = 0;
};

/// The first node keeps them for all.
struct Views {
  std::mutex mutex;
  /// By the address of the descriptor.
  std::map<uintptr_t, View> all;
};

template <typename Use>
void withViews(Use use) {
  runOn(0, [use] {
    auto& views = immortal<Views>();
    const std::lock_guard lock(views.mutex);
    use(views.all);
  });
}

uintptr_t numberOf(const void* address) { return reinterpret_cast<uintptr_t>(address); }

}  // namespace

void abi::toy_lend_view(const ViewFields* view) {
  if (view->elementBytes == 0 || std::count(view->sizes, view->sizes + view->rank, 0) != 0)
    return toy_recall_view(view->data);
  withViews([fields = *view, node = thisNode](auto& views) {
    views.insert_or_assign(numberOf(fields.data), View(fields, node));
  });
}

void abi::toy_recall_view(const void* view) { forgetViews(numberOf(view), numberOf(view) + 1); }

void abi::toy_move_views(const void* oldData, const void* data, int64_t elementBytes, const Axis* axes,
                         int64_t rank) {
  withViews([=](auto& views) {
    const Storage from{numberOf(oldData), elementBytes, {axes, axes + rank}};
    for (auto& [address, view] : views) {
      if (view.isOf(from)) view.move(from, {numberOf(data), elementBytes, {axes + rank, axes + (2 * rank)}});
    }
  });
}

void forgetViews(uintptr_t begin, uintptr_t end) {
  withViews([=](auto& views) { views.erase(views.lower_bound(begin), views.lower_bound(end)); });
}

}  // namespace toy
