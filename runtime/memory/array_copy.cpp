// Bulk assignment between arrays and their slices. Whatever is strided is packed or unpacked on its own side,
// so that only one dense copy crosses between locales.

#include <cstring>
#include <span>
#include <vector>

#include "runtime/memory/allocator.h"
#include "runtime/memory/copy.h"
#include "runtime/services.h"

namespace toy {
namespace {

/// The largest distance between rows that every GPU can copy.
constexpr int64_t kMaxPitch = (int64_t{1} << 31) - 1;

struct Dimension {
  int64_t size;
  /// In bytes.
  int64_t step;
};

/// Elements in row-major order: blocks of contiguous bytes, repeated along each dimension.
struct Layout {
  Address first;
  int64_t blockBytes;
  /// Innermost first.
  std::vector<Dimension> dimensions;

  bool isDense() const { return dimensions.empty(); }

  Span bounds() const {
    Span span{first, first + blockBytes};
    for (const auto [size, step] : dimensions) (step < 0 ? span.begin : span.end) += (size - 1) * step;
    return span;
  }

  bool suitsDevice() const {
    return isDense() || (dimensions[0].step >= blockBytes && dimensions[0].step <= kMaxPitch);
  }
};

Layout layoutOf(const abi::ArrayRegion& region, std::span<const int64_t> sizes, int64_t elementBytes) {
  Layout layout{addressOf(region.data), elementBytes, {}};
  for (size_t i = sizes.size(); i-- > 0;) {
    const int64_t step = region.steps[i] * elementBytes;
    if (sizes[i] == 1) continue;
    if (layout.isDense() && step == layout.blockBytes) {
      layout.blockBytes *= sizes[i];
    } else if (!layout.isDense() && step == layout.dimensions.back().step * layout.dimensions.back().size) {
      layout.dimensions.back().size *= sizes[i];
    } else {
      layout.dimensions.push_back({sizes[i], step});
    }
  }
  return layout;
}

template <typename Visit>
void forEachStart(std::span<const Dimension> dimensions, Address first, Visit& visit) {
  if (dimensions.empty()) return visit(first);
  for (int64_t i = 0; i < dimensions.back().size; ++i)
    forEachStart(dimensions.first(dimensions.size() - 1), first + (i * dimensions.back().step), visit);
}

/// Copies between `layout` and the same elements packed at `packed`, on the locale where `packed` lives.
void repack(const Layout& layout, Address packed, bool packs, const Cause& cause) {
  const size_t bytes = layout.blockBytes;
  if (destinationOf(packed) == abi::kHostLocale) {
    auto copyBlock = [&](Address block) {
      std::memcpy(pointerTo(packs ? packed : block), pointerTo(packs ? block : packed), bytes);
      packed += bytes;
    };
    return forEachStart(layout.dimensions, layout.first, copyBlock);
  }
  const size_t count = layout.dimensions[0].size;
  const size_t pitch = layout.dimensions[0].step;
  auto copyPlane = [&](Address first) {
    const Span dense{packed, packed + (count * bytes)};
    const Span strided{first, first + ((count - 1) * pitch) + bytes};
    if (packs) {
      copyRowsOnDevice(dense, strided, {bytes, count, bytes, pitch}, cause);
    } else {
      copyRowsOnDevice(strided, dense, {bytes, count, pitch, bytes}, cause);
    }
    packed = dense.end;
  };
  forEachStart(std::span(layout.dimensions).subspan(1), layout.first, copyPlane);
}

/// Room for the packed elements of `layout`, on the side that can reach them best.
class Packed {
 public:
  Packed(const Layout& layout, size_t bytes)
      : data_(allocateArray(bytes, layout.suitsDevice() ? destinationOf(layout.first) : abi::kHostLocale,
                            kNoSite)) {}
  Packed(const Packed&) = delete;
  Packed& operator=(const Packed&) = delete;
  ~Packed() { deallocate(data_); }

  Address address() const { return addressOf(data_); }

 private:
  void* data_;
};

/// `source` is dense, and does not overlap `target`.
void copyFromDense(const Layout& target, Address source, size_t bytes, const Cause& cause) {
  if (target.isDense()) return copyBytes(target.first, source, bytes, cause);
  const int32_t locale = destinationOf(target.first);
  if (locale == destinationOf(source) && (locale == abi::kHostLocale || target.suitsDevice()))
    return repack(target, source, false, cause);
  const Packed packed(target, bytes);
  copyBytes(packed.address(), source, bytes, cause);
  repack(target, packed.address(), false, cause);
}

}  // namespace

void abi::toy_copy_array(const ArrayRegion* targetRegion, const ArrayRegion* sourceRegion,
                         const int64_t* sizes, int32_t rank, int64_t elementBytes) {
  const std::span extents(sizes, rank);
  size_t bytes = elementBytes;
  for (const int64_t size : extents) bytes *= std::max<int64_t>(size, 0);
  if (bytes == 0) return;
  const Layout target = layoutOf(*targetRegion, extents, elementBytes);
  const Layout source = layoutOf(*sourceRegion, extents, elementBytes);
  const int32_t targetLocale = destinationOf(target.first);
  const int32_t sourceLocale = destinationOf(source.first);
  noteAssignment(targetLocale, sourceLocale, bytes);
  const Cause cause{Cause::Assignment, target.first};

  const bool overlaps = !target.bounds().within(source.bounds()).isEmpty();
  if (source.isDense() && !overlaps) return copyFromDense(target, source.first, bytes, cause);
  if (target.isDense() && !overlaps && targetLocale == sourceLocale &&
      (targetLocale == kHostLocale || source.suitsDevice()))
    return repack(source, target.first, true, cause);
  const Packed packed(source, bytes);
  if (source.isDense()) {
    copyBytes(packed.address(), source.first, bytes, cause);
  } else {
    repack(source, packed.address(), true, cause);
  }
  copyFromDense(target, packed.address(), bytes, cause);
}

}  // namespace toy
