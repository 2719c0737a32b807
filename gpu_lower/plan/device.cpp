#include "gpu_lower/plan/device.h"

#include <cstddef>

#include "gpu_lower/transform/launches.h"
#include "runtime/abi.h"

namespace toyc::lower {

using toy::abi::DeviceTraits;

Value Device::ask(size_t offset) {
  Emitter& host = launch_.host;
  if (traits_ == nullptr) traits_ = deviceTraits(host);
  return launch_.pin(host(traits_)[offset / sizeof(int64_t)]);
}

Value Device::multiprocessors() { return ask(offsetof(DeviceTraits, multiprocessors)); }
Value Device::residentThreads() { return ask(offsetof(DeviceTraits, residentThreads)); }
Value Device::sharedBytes() { return ask(offsetof(DeviceTraits, sharedBytes)); }

Value Device::hasMatrixUnits() { return ask(offsetof(DeviceTraits, hasMatrixUnits)) > 0; }

Value Device::cacheBytes() { return ask(offsetof(DeviceTraits, cacheBytes)); }

}  // namespace toyc::lower
