// What the module Locales asks about nodes.

#include <unistd.h>

#include <array>
#include <climits>
#include <numeric>
#include <utility>

#include "runtime/memory/allocator.h"
#include "runtime/memory/region.h"
#include "runtime/nodes/address_space.h"
#include "runtime/nodes/homes.h"
#include "runtime/nodes/visits.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

struct GpuTable {
  const int32_t* locales;
  int32_t count;
};

/// Where other nodes can read it too.
GpuTable makeGpuTable() {
  const int32_t count = abi::toy_gpu_count();
  auto* locales = nodeCount == 1 ? new int32_t[count]
                                 : static_cast<int32_t*>(allocateLiterals((count + 1) * sizeof(int32_t)));
  std::iota(locales, locales + count, localeOn(thisNode, abi::kHostLocale + 1));
  return {locales, count};
}

GpuTable gpusOf(int32_t node) {
  return runOn(node, [] {
    static const GpuTable kTable = makeGpuTable();
    return kTable;
  });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

int32_t toy_node_count() { return nodeCount; }

int32_t toy_this_node() { return localeOn(thisNode, abi::kHostLocale); }

/// A program that never calls this has no way to leave the first node.
int32_t toy_node_locale(int32_t node) { return localeOn(node, abi::kHostLocale); }

int32_t toy_gpus_of(int32_t locale) { return gpusOf(nodeOfLocale(locale)).count; }

const int32_t* toy_gpu_locales(int32_t locale) { return gpusOf(nodeOfLocale(locale)).locales; }

abi::String* toy_host_name(int32_t locale) {
  return runOn(nodeOfLocale(locale), [] {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    return newString(name.data());
  });
}

int32_t toy_cpus_of(int32_t locale) {
  return askNode(nodeOfLocale(locale), [] { return toy_cpu_count(); });
}

int64_t toy_tasks_of(int32_t locale) {
  return askNode(nodeOfLocale(locale), [] { return toy_running_tasks(); });
}

/// A program that never calls this distributes over hosts alone.
int32_t toy_check_target(int32_t locale) { return locale; }

/// As `toy_home_locale`, for any node's memory.
int32_t toy_locale_of(uint64_t reference) {
  const Address address = withoutClass(reference);
  if (!isFar(address)) return localeOn(thisNode, abi::toy_home_locale(pointerTo(address)));
  const int32_t locale = homeOf(address).locale;
  if (isInWindow(address) || isGlobalVariable(address)) return locale;
  return locale | askNode(nodeOfLocale(locale), [address] {
           const TaskContext own = std::exchange(currentTask, {});
           const int32_t device = abi::toy_home_locale(pointerTo(address));
           currentTask = own;
           return device;
         });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
