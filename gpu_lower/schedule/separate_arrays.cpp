#include "gpu_lower/schedule/separate_arrays.h"

#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

Value addressOf(Emitter& host, const Buffer& buffer, const Expr* offset) {
  return host(buffer.data).reinterpret(host.types.integer()) +
         (host(offset) * layoutOf(buffer.data->type->element).size);
}

bool isOneWideAccess(const Type* type) {
  const auto [size, alignment] = layoutOf(type);
  return type->isAggregate() && size > alignment && size <= kWidestAccess && (size & (size - 1)) == 0;
}

}  // namespace

size_t separateArrays(Draft& draft) {
  Emitter& host = draft.launch().host;
  const std::vector<Buffer>& buffers = draft.offload.footprint.buffers;
  for (auto first = buffers.begin(); first != buffers.end(); ++first) {
    for (auto second = buffers.begin(); second != first; ++second) {
      if (!(first->isWritten || second->isWritten) || !mayOverlap(first->location, second->location))
        continue;
      draft.require((addressOf(host, *first, first->end) <= addressOf(host, *second, second->begin)) |
                    (addressOf(host, *second, second->end) <= addressOf(host, *first, first->begin)));
    }
  }

  size_t count = 0;
  rewrite(draft.program(), {&draft.parallel}, [&](const Expr* expr) {
    const BufferAccess access = draft.resolve(expr);
    if (!access) return expr;
    const Buffer& buffer = *access.buffer;
    unsigned hints = kGlobalMemory;
    if (!buffer.isWritten && !buffer.mayBeAliased) {
      hints |= kReadOnly;
      ++count;
    }
    if (isOneWideAccess(expr->type) && buffer.location.kind == LocationKind::Elements) {
      hints |= kAlignedToSize;
      draft.require((addressOf(host, buffer, host.constant(0)) & (layoutOf(expr->type).size - 1)).equals(0));
    }
    return bufferElement(host, buffer, access.offset, hints);
  });
  return count;
}

}  // namespace toyc::lower
