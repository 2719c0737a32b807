#include "gpu_lower/emit/gpu/launch.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>
#include <cstddef>

#include "gpu_lower/emit/gpu/outline.h"
#include "gpu_lower/model/own_globals.h"

namespace toyc::lower {
namespace {

using namespace ir;
using toy::abi::Access;
using toy::abi::Launch;

constexpr int64_t kMostBlocksAlongY = 65535;

/// A variable of the host with the layout of one of the runtime's structs, all zero at first.
/// A field is named by its offset, so the layout is written in `abi.h` alone.
class Struct {
 public:
  Struct(Emitter& host, size_t bytes) : host_(host), variable_(zeros(host, bytes)) {}

  void set(size_t offset, const Expr* value) {
    if (value == nullptr || value->isConstant(0)) return;
    const Value bytes = address();
    host_.assign(host_(host_.addressOf(bytes[offset])).to(host_.types.pointer(value->type, true))[0], value);
  }
  void set(size_t offset, int64_t value) { set(offset, host_.int32(value)); }

  Value address() { return nativeAddress(host_, variable_); }

  static Value nativeAddress(Emitter& host, const Expr* place) {
    return host(host.addressOf(place)).to(host.types.pointer(host.types.integer(8, false), true));
  }

 private:
  static const Expr* zeros(Emitter& host, size_t bytes) {
    const Type* word = host.types.integer();
    const auto count = static_cast<int64_t>((bytes + 7) / 8);
    return host.var(
        host.zero(host.types.array(word, host.types.domain(1, word), Storage::Fixed, {{0, count}})));
  }

  Emitter& host_;
  const Expr* variable_;
};

const Expr* describeAccesses(Emitter& host, const std::vector<MemoryAccess>& accesses,
                             const Outlined& outlined) {
  if (accesses.empty()) return nullptr;
  Struct list(host, accesses.size() * sizeof(Access));
  for (size_t index = 0; index < accesses.size(); ++index) {
    const MemoryAccess& access = accesses[index];
    const size_t start = index * sizeof(Access);
    list.set(start + offsetof(Access, kind), static_cast<int64_t>(access.kind));
    list.set(start + offsetof(Access, mode), access.mode);
    list.set(start + offsetof(Access, parameter), outlined.pointerOffsets[index]);
    list.set(start + offsetof(Access, id), access.id);
    list.set(start + offsetof(Access, offset), access.offset);
    list.set(start + offsetof(Access, bytes), access.bytes);
    list.set(start + offsetof(Access, ignoredWords), host.int64(static_cast<int64_t>(access.ignoredWords)));
    list.set(start + offsetof(Access, elementBytes), host.int64(access.elementBytes));
  }
  return list.address();
}

const Expr* describeSweeps(Emitter& host, const std::vector<Sweep>& sweeps) {
  using Row = toy::abi::Sweep;
  if (sweeps.empty()) return nullptr;
  Struct list(host, sweeps.size() * sizeof(Row));
  for (const auto [index, sweep] : llvm::enumerate(sweeps)) {
    const size_t start = index * sizeof(Row);
    list.set(start + offsetof(Row, heading), host.int64(std::bit_cast<int64_t>(sweep.heading)));
    list.set(start + offsetof(Row, least), sweep.least);
    list.set(start + offsetof(Row, greatest), sweep.greatest);
    for (const auto [depth, loop] : llvm::enumerate(sweep.loops)) {
      const size_t place = start + offsetof(Row, loops) + (depth * sizeof(Row::Loop));
      list.set(place + offsetof(Row::Loop, step), loop.first);
      list.set(place + offsetof(Row::Loop, count), loop.second);
    }
  }
  return list.address();
}

int64_t flagsOf(const Footprint& footprint, const Version& version) {
  return (footprint.hasAtomics ? int64_t{toy::abi::kHasAtomics} : 0) |
         (version.dirtiesCounters ? int64_t{toy::abi::kDirtiesCounters} : 0);
}

const Expr* kernelAddress(Emitter& host, Function* function, Struct& launch) {
  return host.fold(
      {.op = Op::FunctionAddress, .type = launch.address()->type, .span = host.span, .function = function});
}

void describePartial(Emitter& host, const Version& version, Function* function, Struct& launch) {
  using toy::abi::PartialKernel;
  if (version.partialCounts.empty() || !version.localBytes->isConstant(0)) return;
  constexpr size_t kStart = offsetof(Launch, partial);
  launch.set(kStart + offsetof(PartialKernel, kernel), kernelAddress(host, function, launch));
  for (const auto [dimension, count] : llvm::enumerate(version.partialCounts))
    launch.set(kStart + offsetof(PartialKernel, counts) + (dimension * sizeof(int64_t)), count);
  launch.set(kStart + offsetof(PartialKernel, scratchBytesPerBlock),
             host.int64(version.scratchBytesPerBlock));
  launch.set(kStart + offsetof(PartialKernel, counterBytesPerBlock),
             host.int64(version.counterBytesPerBlock));
}

void describeVersion(Emitter& host, const Version& version, Function* function, Struct& launch) {
  const Expr* kernel = kernelAddress(host, function, launch);
  const Value threads = host(version.threads).narrow();
  const Value sharedBytes =
      version.sharedBytes != nullptr ? host(version.sharedBytes).narrow() : host.int32(0);
  Value alongX = host(version.blocks[0]).min(kInt32Max);
  Value alongY = host(version.blocks[1]).min(kMostBlocksAlongY);
  if (version.waves != 0) {
    const Value resident =
        host(host.callRuntime("toy_resident_blocks", threads->type, {kernel, threads, sharedBytes})).max(1) *
        version.waves;
    alongX = host.let(alongX.min(resident));
    alongY = alongY.min(resident / alongX);
  }
  launch.set(offsetof(Launch, kernel), kernel);
  launch.set(offsetof(Launch, grid), alongX.narrow());
  launch.set(offsetof(Launch, grid) + sizeof(int32_t), alongY.narrow());
  launch.set(offsetof(Launch, block), threads);
  launch.set(offsetof(Launch, sharedBytes), sharedBytes);
  launch.set(offsetof(Launch, scratchBytes), alongX * alongY * version.scratchBytesPerBlock);
  launch.set(offsetof(Launch, counterBytes),
             (alongX * alongY * version.counterBytesPerBlock) +
                 (version.counterBytes != nullptr ? version.counterBytes : host.int64(0)));
  launch.set(offsetof(Launch, localBytes), version.localBytes);
}

/// The number of the version to run: the first that suits the launch, unless the runtime finds a rival
/// faster.
Value choose(Emitter& host, const std::vector<Version>& versions, const Expr* sizeClass) {
  if (versions.size() == 1) return host.int32(0);
  Value suitable = host.int64(0);
  Value rivals = host.int64(0);
  Value first = host.int32(0);
  bool hasContest = false;
  for (size_t index = versions.size(); index-- > 0;) {
    const Version& version = versions[index];
    uint64_t own = uint64_t{1} << index;
    suitable =
        host.let(suitable |
                 host(version.condition).select(host.constant(static_cast<int64_t>(own)), host.constant(0)));
    for (size_t later = index + 1; later < versions.size(); ++later) {
      if (versions[later].rounding == version.rounding && versions[later].isFallback == version.isFallback)
        own |= uint64_t{1} << later;
    }
    hasContest |= !std::has_single_bit(own);
    rivals = host.let(host(version.condition).select(host.constant(static_cast<int64_t>(own)), rivals));
    first = host.let(host(version.condition).select(host.int32(static_cast<int64_t>(index)), first));
  }
  if (!hasContest) return first;
  Variable* trials = makeOwnGlobal(host.program, host.types.integer());
  return host(host.callRuntime("toy_choose_kernel", first->type,
                               {host.addressOf(host.use(trials)), suitable & rivals, sizeClass}));
}

}  // namespace

void emitLaunch(Offload& offload, std::vector<Version>& versions, const Expr* sizeClass, unsigned sourceLoops,
                const Expr* result, const Expr* isLaunched) {
  Emitter& host = offload.launch.host;
  const Outlined outlined = outlineKernels(offload, versions);
  const std::vector<MemoryAccess>& accesses = offload.footprint.accesses;

  Struct launch(host, sizeof(Launch));
  launch.set(offsetof(Launch, parameters), Struct::nativeAddress(host, outlined.parameters));
  launch.set(offsetof(Launch, parameterBytes), layoutOf(outlined.parameters->type).size);
  launch.set(offsetof(Launch, accesses), describeAccesses(host, accesses, outlined));
  launch.set(offsetof(Launch, accessCount), std::ssize(accesses));
  launch.set(offsetof(Launch, sweeps), describeSweeps(host, offload.footprint.sweeps));
  launch.set(offsetof(Launch, sweepCount), std::ssize(offload.footprint.sweeps));
  describePartial(host, versions.back(), outlined.kernels.back(), launch);
  launch.set(offsetof(Launch, sourceLoops), sourceLoops);
  launch.set(offsetof(Launch, grid) + (2 * sizeof(int32_t)), 1);
  launch.set(offsetof(Launch, block) + sizeof(int32_t), 1);
  launch.set(offsetof(Launch, block) + (2 * sizeof(int32_t)), 1);
  if (result != nullptr) {
    launch.set(offsetof(Launch, result), Struct::nativeAddress(host, result));
    launch.set(offsetof(Launch, resultBytes), layoutOf(result->type).size);
  }
  const Value chosen = choose(host, versions, sizeClass);
  for (size_t index = 0; index < versions.size(); ++index) {
    host.branch(chosen.equals(index), [&] {
      describeVersion(host, versions[index], outlined.kernels[index], launch);
      launch.set(offsetof(Launch, flags), flagsOf(offload.footprint, versions[index]));
    });
  }
  if (isLaunched != nullptr) {
    host.assign(isLaunched, host.callRuntime("toy_try_launch", isLaunched->type, {launch.address()}));
  } else {
    host.callRuntime("toy_launch", host.types.voidType(), {launch.address()});
  }
}

}  // namespace toyc::lower
