#include "gpu_lower/schedule/separate_arrays.h"

#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

Value addressOf(Emitter& host, const Region& region, const Expr* offset) {
  return host(region.data).reinterpret(host.types.integer()) + (host(offset) * layoutOf(region.data->type->element).size);
}

bool isOneWideAccess(const Type* type) {
  const auto [size, alignment] = layoutOf(type);
  return type->isAggregate() && size > alignment && size <= kWidestAccess && (size & (size - 1)) == 0;
}

}  // namespace

size_t separateArrays(Draft& draft) {
  Emitter& host = draft.launch().host;
  const std::vector<Region>& regions = draft.offload.footprint.regions;
  for (auto first = regions.begin(); first != regions.end(); ++first) {
    for (auto second = regions.begin(); second != first; ++second) {
      if (!(first->isWritten || second->isWritten) || !mayOverlap(first->location, second->location)) continue;
      draft.require((addressOf(host, *first, first->end) <= addressOf(host, *second, second->begin)) |
                    (addressOf(host, *second, second->end) <= addressOf(host, *first, first->begin)));
    }
  }

  size_t count = 0;
  rewrite(draft.program(), {&draft.parallel}, [&](const Expr* expr) {
    const RegionAccess access = draft.resolve(expr);
    if (!access) return expr;
    const Region& region = *access.region;
    unsigned hints = kGlobalMemory;
    if (!region.isWritten && !region.mayBeAliased) {
      hints |= kReadOnly;
      ++count;
    }
    if (isOneWideAccess(expr->type) && region.location.kind == LocationKind::Elements) {
      hints |= kAlignedToSize;
      draft.require((addressOf(host, region, host.constant(0)) & (layoutOf(expr->type).size - 1)).equals(0));
    }
    return regionElement(host, region, access.offset, hints);
  });
  return count;
}

}  // namespace toyc::lower
