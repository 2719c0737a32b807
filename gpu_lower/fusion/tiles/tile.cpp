#include "gpu_lower/fusion/tiles/tile.h"

#include <llvm/ADT/STLExtras.h>

namespace toyc::lower {
namespace {

using namespace ir;

const Expr* isWithin(Builder& build, const Expr* value, const Expr* low, const Expr* high) {
  return build.binary(Op::And, build.snapshot(build.binary(Op::LessEqual, low, value)),
                      build.snapshot(build.binary(Op::Less, value, high)));
}

void barrier(Builder& build) { build.intrinsic(Intrinsic::Barrier, {build.site()}); }

}  // namespace

Tile::Tile(Builder& builder, const Stencil& sweeps, const TileShape& tileShape, const TileLaunch& values)
    : build(builder),
      stencil(sweeps),
      shape(tileShape),
      launch(values),
      cells(shape.cells()),
      rows_(sharedRowsOf(shape)) {
  for (size_t dimension = 0; dimension < stencil.rank; ++dimension) {
    const Expr* halo = build.snapshot(build.multiply(launch.steps, build.constant(stencil.reach[dimension])));
    axes.push_back({.halo = halo});
    if (dimension != 0 || !shape.streams)
      axes.back().pitch =
          build.snapshot(build.subtract(build.constant(shape.extent(dimension)), build.add(halo, halo)));
  }
}

const Expr* Tile::countTiles(const Box& box, size_t dimension) {
  const Expr* pitch = axes[dimension].pitch;
  const Expr* size = build.subtract(box.high[dimension], box.low[dimension]);
  return build.snapshot(
      build.binary(Op::Divide, build.add(size, build.add(pitch, build.constant(-1))), pitch));
}

void Tile::appendLoop(int64_t rounds, Emit body) {
  std::vector<Blocks> blocks;
  const Expr* total = build.constant(0);
  for (const Box& output : launch.outputs) {
    blocks.push_back({total, {}});
    const Expr* count = build.constant(1);
    for (size_t dimension = 0; dimension < stencil.rank; ++dimension)
      count = build.multiply(count, blocks.back().tiles.emplace_back(countTiles(output, dimension)));
    total = build.snapshot(build.add(total, count));
  }
  const Expr* threads = build.snapshot(build.multiply(total, build.constant(shape.threadCount())));
  const Stmt* stmt = appendKernel(build, {threads}, [&](const Exprs&) {
    locateThread(blocks);
    declareBuffers(rounds);
    body();
  });
  stmt->loop->blockSize = build.constant(shape.threadCount());
  stmt->loop->minBlocks = shape.minBlocks;
}

void Tile::locateThread(const std::vector<Blocks>& blocks) {
  const Type* narrow = build.types.integer(32, false);
  const auto index = [&](Op op) { return build.convert(build.make(op, build.types.integer(32)), narrow); };
  const auto split = [&](const Expr*& rest, const Expr* width) {
    const Expr* part = build.binary(Op::Remainder, rest, build.convert(width, narrow));
    rest = build.snapshot(build.binary(Op::Divide, rest, build.convert(width, narrow)));
    return build.snapshot(build.convert(part, build.types.integer()));
  };
  const auto ofOwnOutput = [&](llvm::function_ref<const Expr*(size_t)> valueFor) {
    const Expr* value = valueFor(0);
    for (size_t output = 1; output < blocks.size(); ++output) {
      const Expr* hasBegun =
          build.binary(Op::LessEqual, build.convert(blocks[output].first, narrow), index(Op::BlockIndex));
      value = build.conditional(hasBegun, valueFor(output), value);
    }
    return build.snapshot(value);
  };
  const Expr* first = ofOwnOutput([&](size_t output) { return blocks[output].first; });
  const Expr* block = build.subtract(index(Op::BlockIndex), build.convert(first, narrow));
  const Expr* thread = index(Op::ThreadIndex);
  thread_ = build.snapshot(build.convert(thread, build.types.integer()));
  for (size_t dimension = stencil.rank; dimension-- > 0;) {
    Axis& axis = axes[dimension];
    const Expr* tiles = ofOwnOutput([&](size_t output) { return blocks[output].tiles[dimension]; });
    const Expr* start = ofOwnOutput([&](size_t output) { return launch.outputs[output].low[dimension]; });
    axis.outputEnd = ofOwnOutput([&](size_t output) { return launch.outputs[output].high[dimension]; });
    const Expr* middle = build.add(start, build.multiply(split(block, tiles), axis.pitch));
    // The last interior tile moves back to stay inside, and stores some cells a second time.
    if (launch.isInterior)
      middle = build.binary(Op::Minimum, middle, build.subtract(axis.outputEnd, axis.pitch));
    axis.lane = split(thread, build.constant(shape.threads[dimension]));
    axis.tileStart = build.snapshot(build.subtract(middle, axis.halo));
    axis.brickStart = build.snapshot(
        build.add(axis.tileStart, build.multiply(axis.lane, build.constant(shape.brick[dimension]))));
  }
}

/// Where there is room, sweeps take turns in two halves of a buffer, which saves each of them a barrier.
void Tile::declareBuffers(int64_t rounds) {
  const int64_t exchanges = rounds * llvm::count_if(stencil.sweeps, [&](const Sweep& sweep) {
                              return !sharedCells(sweep, shape).empty();
                            });
  for (const GridArray& array : stencil.arrays) {
    const Type* type = array.descriptor->type->element;
    buffers_[type].rows = countSharedRows(stencil, type, shape);
  }
  alternates_ =
      !launch.isInterior && exchanges % 2 == 0 && 2 * sharedBytes(stencil, shape) <= kSharedMemoryBytes;
  for (auto& [type, buffer] : buffers_) {
    const int64_t size =
        rows_.padding + static_cast<int64_t>(buffer.rows) * rows_.length * (alternates_ ? 2 : 1);
    buffer.start = build.intrinsic(Intrinsic::SharedArray, {build.site(), build.constant(size)},
                                   build.types.pointer(type, true));
  }
}

const Expr* Tile::sharedEntry(const Type* type, const Expr* row, const Expr* threadDistance) {
  const Expr* start = buffers_[type].start;
  const Expr* entry =
      build.add(build.add(thread_, build.multiply(row, build.constant(rows_.length))), threadDistance);
  return build.dereference(
      build.make(Op::PointerAdd, start->type, {start, build.add(entry, build.constant(rows_.padding))}));
}

const Expr* Tile::coordinate(size_t dimension, int64_t position) {
  return build.add(axes[dimension].brickStart, build.constant(position));
}

const Expr* Tile::isIn(const Box& box, const Offsets& cell) {
  const Expr* test = build.boolean(true);
  for (size_t dimension = 0; dimension < stencil.rank && !launch.isInterior; ++dimension)
    test = build.binary(
        Op::And, test,
        isWithin(build, coordinate(dimension, cell[dimension]), box.low[dimension], box.high[dimension]));
  return test;
}

const Expr* Tile::isStored(size_t array, size_t dimension, const Expr* coordinate) {
  const Axis& axis = axes[dimension];
  const Expr* test = build.binary(
      Op::InRange, build.subtract(build.subtract(coordinate, axis.tileStart), axis.halo), axis.pitch);
  if (launch.isInterior) return build.snapshot(test);
  const Box& box = launch.arrays[array].stored;
  const Expr* end = build.binary(Op::Minimum, box.high[dimension], axis.outputEnd);
  return build.snapshot(build.binary(Op::And, test, isWithin(build, coordinate, box.low[dimension], end)));
}

Exprs Tile::positionsOf(size_t array, const Offsets& cell) {
  Exprs positions;
  for (const auto& [axis, origin, position] : llvm::zip(axes, launch.arrays[array].origin, cell))
    positions.push_back(build.add(build.subtract(axis.brickStart, origin), build.constant(position)));
  return positions;
}

const Expr* Tile::load(size_t array, const Offsets& cell) {
  const GridArray::Kind kind = stencil.arrays[array].kind;
  const Expr* zero = build.zero(stencil.arrays[array].descriptor->type->element);
  if (kind == GridArray::Temporary) return zero;
  const Expr* matters = isIn(launch.arrays[array].loaded, cell);
  for (const auto& [sweep, box] : llvm::zip(stencil.sweeps, launch.sweeps)) {
    if (kind == GridArray::Rewritten && sweep.writes(array) && !sweep.isBorder())
      matters = build.binary(Op::And, matters, build.unary(Op::Not, isIn(box, cell)));
  }
  return build.conditional(matters, build.element(launch.arrays[array].source, positionsOf(array, cell)),
                           zero);
}

/// Returns the row of shared memory that holds each cell.
std::map<SharedCell, int64_t> Tile::publish(const Sweep& sweep, Bricks bricks) {
  std::map<SharedCell, int64_t> rows;
  llvm::DenseMap<const Type*, size_t> used;
  for (const SharedCell& shared : sharedCells(sweep, shape)) {
    if (rows.empty() && !alternates_) barrier(build);
    const Expr* value = bricks(shared.array, shared.plane)[shared.cell];
    rows[shared] =
        static_cast<int64_t>(used[value->type]++ + (usesSecondHalf_ ? buffers_[value->type].rows : 0));
    build.assign(sharedEntry(value->type, build.constant(rows[shared]), build.constant(0)), value);
  }
  if (rows.empty()) return rows;
  barrier(build);
  usesSecondHalf_ = alternates_ && !usesSecondHalf_;
  return rows;
}

void Tile::runSweep(size_t index, int64_t lag, const Expr* isEnabled, Bricks bricks) {
  const Sweep& sweep = stencil.sweeps[index];
  const std::map<SharedCell, int64_t> rows = publish(sweep, bricks);
  std::map<std::pair<SharedCell, int64_t>, const Expr*> fetched;
  for (Offsets cell : cells) {
    Exprs values;
    for (const Tap& tap : sweep.taps) {
      const TileShape::Owner owner = shape.ownerOf(cell, tap.offsets);
      const Expr* value = bricks(tap.array, owner.plane)[owner.cell];
      if (!owner.isOwn) {
        const SharedCell shared = {tap.array, owner.plane, owner.cell};
        const Expr*& copy = fetched[{shared, owner.threadDistance}];
        if (copy == nullptr)
          copy = staged(value->type, build.constant(rows.at(shared)), build.constant(owner.threadDistance));
        value = copy;
      }
      values.push_back(value);
    }
    cell[0] -= lag;
    const Expr* isActive = build.binary(Op::And, isEnabled, isIn(launch.sweeps[index], cell));
    if (!sweep.runsAnywhere) {
      build.branch(isActive, [&] { runIteration(index, cell, values); });
      continue;
    }
    // Without branches, the arithmetic of a brick's cells overlaps.
    Exprs earlier;
    for (const auto& [tap, value] : llvm::zip(sweep.taps, values))
      earlier.push_back(tap.writes ? build.snapshot(value) : nullptr);
    runIteration(index, cell, values);
    for (const auto& [value, old] : llvm::zip(values, earlier)) {
      if (old != nullptr && !isActive->isConstant(1))
        build.assign(value, build.conditional(isActive, value, old));
    }
  }
}

/// Appends a copy of the sweep's body, with `values` in place of its taps.
void Tile::runIteration(size_t index, const Offsets& cell, const Exprs& values) {
  const Sweep& sweep = stencil.sweeps[index];
  const Stmt& loop = *sweep.step->stmt;
  Substitution substitution;
  for (const auto& [dimension, axis] : llvm::enumerate(sweep.axes)) {
    if (axis == Subscript::kNoAxis) continue;
    const Expr* position =
        build.subtract(coordinate(dimension, cell[dimension]), launch.sweeps[index].low[dimension]);
    substitution[loop.loop->indices[axis]] = build.snapshot(position);
  }
  const Block body = clone(build.program, loop.blocks[kBody], substitution);
  Exprs elements;
  for (const Tap& tap : sweep.taps) elements.push_back(substitute(build.program, tap.element, substitution));
  rewrite(build.program, body, [&](const Expr* expr) {
    if (!isHeapElement(expr)) return expr;
    const auto tap = llvm::find_if(elements, [&](const Expr* element) { return equal(element, expr); });
    return tap != elements.end() ? values[tap - elements.begin()] : expr;
  });
  build.append(body);
}

void Tile::stage(llvm::ArrayRef<const Expr*> values) {
  barrier(build);
  for (const auto& [row, value] : llvm::enumerate(values))
    build.assign(sharedEntry(value->type, build.constant(static_cast<int64_t>(row)), build.constant(0)),
                 value);
  barrier(build);
}

const Expr* Tile::staged(const Type* type, const Expr* row, const Expr* threadDistance) {
  return build.snapshot(sharedEntry(type, row, threadDistance));
}

}  // namespace toyc::lower
