#include "runtime/distributed/shipping.h"

#include <algorithm>

#include "runtime/device/gpu.h"
#include "runtime/device/platform_choice.h"
#include "runtime/memory/allocator.h"
#include "runtime/memory/copy.h"
#include "runtime/nodes/traffic.h"
#include "runtime/profile/profile.h"
#include "runtime/services.h"

namespace toy {
namespace {

using Shipments = std::vector<CutLoop::Shipment>;

/// In place of a parcel's number.
constexpr int32_t kInMessage = 0;
/// Kernels may load this much at once.
constexpr size_t kAlignment = 16;

MailKey keyOf(uint64_t subject, int64_t part, int32_t sender) {
  return {subject, static_cast<uint64_t>((part * nodeCount) + sender)};
}

int64_t elementBytesOf(const CutLoop& loop, const CutLoop::Shipment& shipment) {
  return loop.uses()[shipment.memory].elementBytes();
}

/// Visits each with its place, when they are packed from `data` on. Returns the bytes that they take.
template <typename Visit>
size_t forEachPacked(const CutLoop& loop, const Shipments& shipments, std::byte* data, Visit visit) {
  size_t bytes = 0;
  for (const CutLoop::Shipment& shipment : shipments) {
    visit(shipment, Tile::dense(shipment.box, pointerTo(addressOf(data) + bytes)));
    bytes += roundUp(shipment.box.size() * elementBytesOf(loop, shipment), kAlignment);
  }
  return bytes;
}

size_t packedBytes(const CutLoop& loop, const Shipments& shipments) {
  return forEachPacked(loop, shipments, nullptr, [](const CutLoop::Shipment&, const Tile&) {});
}

void pack(const CutLoop& loop, const Shipments& shipments, std::byte* data) {
  forEachPacked(loop, shipments, data, [&](const CutLoop::Shipment& shipment, const Tile& packed) {
    copyCommonPoints(packed, shipment.source, elementBytesOf(loop, shipment));
  });
}

/// The first GPU that any of them lives on, or else the host.
int32_t deviceOf(const Shipments& shipments) {
  for (const CutLoop::Shipment& shipment : shipments) {
    if (const int32_t device = destinationOf(addressOf(shipment.source.data)); device != abi::kHostLocale)
      return device;
  }
  return abi::kHostLocale;
}

int32_t siteOf(const CutLoop& loop) { return static_cast<int32_t>(loop.shape().site); }

/// Returns the parcel's number.
int32_t sendFromGpu(const CutLoop& loop, const Shipments& shipments, Gpu& gpu, int32_t receiver) {
  const size_t bytes = packedBytes(loop, shipments);
  auto* packed = static_cast<std::byte*>(allocateArray(bytes, gpu.locale(), siteOf(loop)));
  pack(loop, shipments, packed);
  Buffer buffer(bytes, gpu);
  copyWithDeviceMemory(gpu, {addressOf(packed), addressOf(packed) + bytes}, buffer.data(), Intent::Read);
  deallocate(packed);
  return sendParcel(receiver, gpu.device(), std::move(buffer), bytes);
}

}  // namespace

Message packShipments(const CutLoop& loop, uint64_t subject, int64_t part) {
  const Shipments shipments = loop.shipments(part, thisNode);
  const int32_t device = deviceOf(shipments);
  Message message = mailFor(keyOf(subject, part, thisNode));
  if (device != abi::kHostLocale && deviceOfLocale(loop.localeOf(part)) != abi::kHostLocale &&
      canSendDeviceMemory()) {
    message.put(sendFromGpu(loop, shipments, gpuAt(device), loop.nodeOf(part)));
  } else {
    message.put(kInMessage);
    std::byte* data = message.extend(packedBytes(loop, shipments));
    if (device != abi::kHostLocale) message.buffer().pinFor(gpuAt(device));
    pack(loop, shipments, data);
  }
  return message;
}

Deliveries::~Deliveries() {
  for (const void* array : arrays_) deallocate(array);
}

void Deliveries::receive(const CutLoop& loop, uint64_t subject, int64_t part, int32_t supplier) {
  const double start = isProfiling() ? secondsNow() : 0;
  const Shipments shipments = loop.shipments(part, supplier);
  const size_t bytes = packedBytes(loop, shipments);
  const int32_t device = workingLocaleOf(deviceOfLocale(loop.localeOf(part)));
  Message& message = messages_.emplace_back(awaitMail(keyOf(subject, part, supplier)));
  const int32_t parcel = message.take<int32_t>();
  auto* data = const_cast<std::byte*>(message.skip(0));
  if (device != abi::kHostLocale) {
    Gpu& gpu = gpuAt(device);
    const Address array = addressOf(arrays_.emplace_back(allocateArray(bytes, device, siteOf(loop))));
    if (parcel == kInMessage) {
      message.buffer().pinFor(gpu);
      copyBytes(array, addressOf(data), bytes, {Cause::Kernel, array, siteOf(loop)});
    } else {
      const Buffer buffer(bytes, gpu);
      receiveParcel(supplier, parcel, &gpu.device(), {buffer.data(), bytes});
      copyWithDeviceMemory(gpu, {array, array + bytes}, buffer.data(), Intent::Overwrite);
    }
    data = pointerTo(array);
  } else if (parcel != kInMessage) {
    // The CPU stands in for this node's GPU.
    data = message.extend(bytes);
    receiveParcel(supplier, parcel, nullptr, {data, bytes});
  }
  forEachPacked(loop, shipments, data, [&](const CutLoop::Shipment& shipment, const Tile& packed) {
    goods_.push_back({shipment.memory, packed});
  });
  noteOperation(Traffic::Get, supplier, bytes);
  if (isProfiling()) profileShipment(siteOf(loop), bytes, start);
}

}  // namespace toy
