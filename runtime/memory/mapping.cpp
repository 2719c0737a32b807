#include "runtime/memory/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "runtime/process/failure.h"

namespace toy {
namespace {

constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

}  // namespace

Mapping::Mapping(size_t bytes, int protection) {
  void* start = mmap(nullptr, bytes, protection, kAnonymous, -1, 0);
  if (start == MAP_FAILED) abortWithSystemError("cannot reserve address space");
  span_ = {addressOf(start), addressOf(start) + bytes};
}

Mapping::~Mapping() { munmap(data(), span_.size()); }

bool canReserve(size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_NONE, kAnonymous, -1, 0);
  return start != MAP_FAILED && munmap(start, bytes) == 0;
}

void protect(Span pages, int protection) {
  if (mprotect(pointerTo(pages.begin), pages.size(), protection) != 0)
    abortWithSystemError("cannot change the protection of memory");
}

void decommit(Span pages) {
  if (mmap(pointerTo(pages.begin), pages.size(), PROT_NONE, kAnonymous | MAP_FIXED, -1, 0) == MAP_FAILED)
    abortWithSystemError("cannot give memory back");
}

void writeProtected(Address target, const void* source, size_t bytes) {
  static const int memory = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);
  if (pwrite(memory, source, bytes, static_cast<off_t>(target)) != static_cast<ssize_t>(bytes))
    abortWithSystemError("cannot write through /proc/self/mem, which tasks need to share data with a GPU");
}

size_t physicalMemoryBytes() {
  static const size_t bytes = [] {
    struct sysinfo info{};
    sysinfo(&info);
    return (info.totalram + info.totalswap) * info.mem_unit;
  }();
  return bytes;
}

}  // namespace toy
