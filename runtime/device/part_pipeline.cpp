#include "runtime/device/part_pipeline.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "runtime/device/gpu.h"
#include "runtime/device/part_shape.h"
#include "runtime/device/staged_ranges.h"
#include "runtime/memory/backing.h"
#include "runtime/memory/heap.h"
#include "runtime/nodes/node.h"
#include "runtime/process/program.h"
#include "runtime/process/threads.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

/// One for each stage. A slot has a queue, which orders the copies of the parts that it holds in turn.
constexpr size_t kSlots = 3;

/// Empty if there is none.
std::span<std::byte> takeRoom(Gpu& gpu, size_t bytes) {
  if (const std::span<std::byte> spare = gpu.spareRoom().take(bytes); !spare.empty()) return spare;
  gpu.spareRoom().release();
  makeRoom(gpu, bytes);
  auto* fresh = static_cast<std::byte*>(gpu.device().allocate(bytes));
  return {fresh, fresh != nullptr ? bytes : 0};
}

/// Sets the header's rows and columns.
void leaveOutAllBut(const LoopPart& part, const abi::PartialKernel& kernel, abi::KernelHeader& header) {
  const int last = rankOf(kernel) - 1;
  int64_t all = 1;
  int64_t own = 1;
  header.rowsBefore = 0;
  for (int d = 0; d < last; ++d) {
    header.rowsBefore = (header.rowsBefore * kernel.counts[d]) + part.first[d];
    all *= kernel.counts[d];
    own *= part.counts[d];
  }
  header.rowsAfter = all - own - header.rowsBefore;
  header.columnsBefore = part.first[last];
  header.columnsAfter = kernel.counts[last] - part.counts[last] - header.columnsBefore;
}

/// In row-major order. False after the last.
bool advance(LoopPart& part, const LoopPart::Point& shape, const LoopPart::Point& counts) {
  for (int d = LoopPart::kRank; d-- > 0;) {
    part.first[d] = part.first[d] + shape[d] < counts[d] ? part.first[d] + shape[d] : 0;
    part.counts[d] = std::min(shape[d], counts[d] - part.first[d]);
    if (part.first[d] != 0) return true;
  }
  return false;
}

}  // namespace

std::unique_ptr<PartPipeline> PartPipeline::plan(Gpu& gpu, const abi::Launch& launch,
                                                 std::span<const Source> sources) {
  const abi::Kernel* kernel = launch.partial.kernel;
  const bool isAlone = isOnlyThread() && nodeCount == 1 && !hasBusyForeignThread();
  // The check of races knows an element by its address.
  if (kernel == nullptr || kernel->localBytes != 0 ||
      (kernel->flags & ~launch.kernel->flags & abi::kRecurses) != 0 ||
      ((launch.flags & abi::kHasAtomics) != 0 && !isAlone) || program().checksRaces != 0)
    return nullptr;
  std::unique_ptr<PartPipeline> pipeline(new PartPipeline(gpu, launch));
  std::vector<SweptArray>& arrays = pipeline->arrays_;
  for (const Source& source : sources) {
    std::optional<SweptArray> array = SweptArray::of(launch, source.accesses, isAlone);
    if (!array) continue;
    arrays.push_back(*std::move(array));
    pipeline->sources_.push_back(source);
  }
  // A kernel reads across the bus as fast as a copy does.
  if (std::ranges::all_of(arrays, &SweptArray::isReadOnce)) return nullptr;

  // Most parts need far less. The tiles of a transposed array keep its pitch, and copy faster the wider they
  // are.
  const size_t room = (gpu.device().freeBytes() + reclaimableBytes(gpu)) / 8 * 7 / kSlots;
  const std::optional<LoopPart::Point> shape =
      choosePartShape(arrays, launch.partial, room, 2 * gpu.device().traits().multiprocessors);
  if (!shape) return nullptr;
  pipeline->shape_ = *shape;
  for (const SweptArray& array : arrays) {
    pipeline->offsets_.push_back(pipeline->slotBytes_);
    pipeline->slotBytes_ += roomFor(array, launch.partial, *shape);
  }
  pipeline->slots_ = takeRoom(gpu, kSlots * pipeline->slotBytes_);
  return pipeline->slots_.empty() ? nullptr : std::move(pipeline);
}

PartPipeline::~PartPipeline() {
  if (slots_.empty()) return;
  const std::lock_guard lock(heap().mutex());
  gpu_.spareRoom().keep(slots_);
}

void PartPipeline::run(Stream& stream, void* parameters, const Start& start) {
  const abi::Launch partial = partialLaunch(parameters);
  stream.provideStorage(partial, *static_cast<abi::KernelHeader*>(parameters));
  LoopPart part{.counts = shape_};
  size_t number = 0;
  do {
    runPart(stream, partial, part, number++, start);
  } while (advance(part, shape_, countsOf(launch_.partial)));
  for (size_t slot = 0; slot < kSlots; ++slot) stream.queue().follow(stream.sideQueue(slot));
}

abi::Launch PartPipeline::partialLaunch(void* parameters) const {
  constexpr int32_t kThreads = abi::PartialKernel::kThreads;
  const abi::PartialKernel& kernel = launch_.partial;
  const int last = rankOf(kernel) - 1;
  int64_t rows = 1;
  for (int d = 0; d < last; ++d) rows *= shape_[d];
  const int64_t resident = gpu_.device().residentBlocks(*kernel.kernel, kThreads, 0);
  const int64_t alongX = std::min((shape_[last] + kThreads - 1) / kThreads, resident);
  const int64_t alongY = std::min(rows, resident / alongX);
  abi::Launch partial{};
  partial.kernel = kernel.kernel;
  partial.parameters = parameters;
  partial.parameterBytes = launch_.parameterBytes;
  std::ranges::copy(std::array{static_cast<int32_t>(alongX), static_cast<int32_t>(alongY), 1}, partial.grid);
  std::ranges::copy(std::array{kThreads, 1, 1}, partial.block);
  partial.scratchBytes = alongX * alongY * kernel.scratchBytesPerBlock;
  partial.counterBytes = alongX * alongY * kernel.counterBytesPerBlock;
  partial.resultBytes = launch_.resultBytes;
  return partial;
}

void PartPipeline::runPart(Stream& stream, const abi::Launch& partial, const LoopPart& part, size_t number,
                           const Start& start) {
  struct Held {
    Span span;
    std::byte* room;
    std::vector<Strip> out;
  };
  CommandQueue& queue = stream.sideQueue(number % kSlots);
  std::vector<Held> held;
  for (size_t index = 0; index < arrays_.size(); ++index) {
    const Span span = arrays_[index].spanOf(part);
    std::byte* room =
        slots_.data() + (number % kSlots * slotBytes_) + offsets_[index] + (span.begin % kPartAlignment);
    SweptArray::Copies copies = arrays_[index].copiesOf(part);
    copy(queue, *sources_[index].region, copies.in, span, room, Direction::ToDevice);
    for (const abi::Access* access : sources_[index].accesses) {
      setPointer(partial, access->parameter,
                 pointerOf(launch_, *access) - span.begin + addressOf(room) - gpu_.heapOffset());
    }
    held.push_back({span, room, std::move(copies.out)});
  }
  leaveOutAllBut(part, launch_.partial, *static_cast<abi::KernelHeader*>(partial.parameters));
  stream.queue().follow(queue);
  start(partial, number == 0 ? Wave::First : Wave::Later);
  queue.follow(stream.queue());
  for (size_t index = 0; index < held.size(); ++index)
    copy(queue, *sources_[index].region, held[index].out, held[index].span, held[index].room,
         Direction::ToHost);
}

/// `room` stands for the first byte of `held`.
void PartPipeline::copy(CommandQueue& queue, const Region& region, std::span<const Strip> strips, Span held,
                        std::byte* room, Direction direction) const {
  std::vector<Strip> parts;
  // No copy may cross the edge of a pinned span.
  for (Span rest = held.within(region.used()); !rest.isEmpty();) {
    const Span piece = region.pinned.firstPiece(rest).span;
    for (const Strip& strip : strips) std::ranges::copy(strip.within(piece), std::back_inserter(parts));
    rest.begin = piece.end;
  }
  size_t bytes = 0;
  for (const Strip& strip : parts) bytes += strip.size();
  if (bytes == 0) return;
  const CopyEvent event(gpu_.locale(), direction, bytes, {Cause::Kernel, region.start, launch_.kernel->site});
  for (const Strip& strip : parts) {
    std::byte* target = room + (strip.begin - held.begin);
    std::byte* source = pointerTo(strip.begin);
    if (direction == Direction::ToHost) std::swap(target, source);
    queue.copy(target, source, {strip.bytes, strip.count, strip.pitch, strip.pitch}, direction);
  }
}

}  // namespace toy
