#include "runtime/memory/audit.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <unordered_map>

#include "runtime/memory/heap.h"
#include "runtime/memory/pool.h"
#include "runtime/process/failure.h"

namespace toy {
namespace {

constexpr int kPoison = 0xDD;
constexpr size_t kMostPoisonedBytes = 4096;

struct Ledger {
  std::mutex mutex;
  std::unordered_map<Address, size_t> sizes;
};

std::string describe(Family family) {
  if (family.contents == Contents::Objects)
    return std::string("object of class '") + program().classes[family.id].name + "'";
  return family.contents == Contents::Strings ? "string" : "array";
}

}  // namespace

constinit bool isAuditing = false;

void startAudit() {
  const char* setting = std::getenv("TOY_CHECK_HEAP");
  const std::string choice = setting != nullptr ? setting : "";
  if (!choice.empty() && choice != "0" && choice != "1")
    abortProgram("TOY_CHECK_HEAP must be 0 or 1, but is '" + choice + "'");
  isAuditing = choice == "1";
}

void auditAllocation(Address address, size_t bytes) {
  auto& ledger = immortal<Ledger>();
  const std::lock_guard lock(ledger.mutex);
  ledger.sizes[address] = bytes;
}

void auditRelease(const Region& region, Address address) {
  // Kernels hand these out themselves.
  if (region.pool != nullptr && region.pool->isLeased()) return;
  auto& ledger = immortal<Ledger>();
  std::unique_lock lock(ledger.mutex);
  const auto live = ledger.sizes.extract(address);
  lock.unlock();
  if (live.empty()) abortProgram("heap check: one " + describe(region.family) + " is freed twice");
  std::memset(pointerTo(address), kPoison, std::min(live.mapped(), kMostPoisonedBytes));
}

void reportLeaks() {
  std::map<std::string, size_t> counts;
  for (const auto& [address, bytes] : immortal<Ledger>().sizes)
    ++counts[describe(heap().find(address)->family)];
  std::string report;
  for (const auto& [what, count] : counts) report += "\n  " + what + ": " + std::to_string(count);
  if (!report.empty()) abortProgram("heap check: these were never freed" + report);
}

}  // namespace toy
