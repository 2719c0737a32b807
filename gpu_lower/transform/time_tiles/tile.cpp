#include "gpu_lower/transform/time_tiles/tile.h"

#include <llvm/ADT/STLExtras.h>

#include <functional>

#include "gpu_lower/emitter.h"

namespace toyc::lower {
namespace {

using namespace ir;

void barrier(Builder& build) { build.intrinsic(Intrinsic::Barrier, {build.site()}); }

}  // namespace

Tile::Tile(Builder& builder, const Stencil& sweeps, const TileShape& tileShape, TileLaunch values)
    : build(builder),
      stencil(sweeps),
      shape(tileShape),
      launch(std::move(values)),
      cells(shape.cells()),
      rows_(sharedRowsOf(shape)) {
  const auto narrow = [&](const Expr*& value) {
    value = build.snapshot(build.convert(value, build.types.integer(32)));
  };
  const auto narrowBox = [&](Box& box) {
    llvm::for_each(llvm::concat<const Expr*>(box.low, box.high), narrow);
  };
  llvm::for_each(llvm::concat<Box>(launch.sweeps, launch.outputs), narrowBox);
  narrow(launch.steps);
  for (TileLaunch::Array& array : launch.arrays) {
    narrowBox(array.loaded);
    narrowBox(array.stored);
    Exprs& steps = steps_.emplace_back();
    while (steps.size() < stencil.rank) steps.push_back(build.arrayStep(array.source, steps.size()));
    llvm::for_each(llvm::concat<const Expr*>(steps, array.origin), narrow);
  }
  for (size_t dimension = 0; dimension < stencil.rank; ++dimension) {
    const Expr* halo = build.snapshot(build.multiply(launch.steps, number(stencil.reach[dimension])));
    axes.push_back({.halo = halo});
    if (dimension != 0 || !shape.streams)
      axes.back().pitch =
          build.snapshot(build.subtract(number(shape.extent(dimension)), build.add(halo, halo)));
  }
}

const Expr* Tile::countTiles(const Box& box, size_t dimension) {
  const Expr* pitch = axes[dimension].pitch;
  const Expr* size = build.subtract(box.high[dimension], box.low[dimension]);
  return build.snapshot(build.binary(Op::Divide, build.add(size, build.add(pitch, number(-1))), pitch));
}

const Expr* Tile::numberBlocks(const Expr* first) {
  for (const Box& output : launch.outputs) {
    blocks_.push_back({first, {}});
    const Expr* count = number(1);
    for (size_t dimension = 0; dimension < stencil.rank; ++dimension)
      count = build.multiply(count, blocks_.back().tiles.emplace_back(countTiles(output, dimension)));
    first = build.snapshot(build.add(first, count));
  }
  return first;
}

void Tile::appendLoop(llvm::ArrayRef<Tile*> tiles, llvm::function_ref<void(Tile&)> body) {
  Builder& build = tiles.front()->build;
  Exprs starts = {tiles.front()->number(0)};
  int64_t bytes = 0;
  for (Tile* tile : tiles) {
    starts.push_back(tile->numberBlocks(starts.back()));
    bytes = std::max(bytes, tile->layOutBuffers());
  }
  // The loop has a reduction for each total and iteration. A thread picks its own by the iteration's number.
  std::vector<Reduction> reductions;
  const auto run = [&] {
    Exprs own;
    for (const auto& [reduction, total] :
         llvm::zip(tiles.front()->stencil.reductions(), tiles.front()->launch.totals)) {
      own.push_back(build.local(total->type));
      for (int64_t step = 0; step < total->type->fixedSize(); ++step)
        build.assign(build.element(own.back(), {build.constant(step)}), reduction.identity);
    }
    const Expr* shared = build.intrinsic(Intrinsic::SharedArray, {build.site(), build.constant(bytes)},
                                         build.types.pointer(build.types.integer(8, false), true));
    const Value block(build, build.make(Op::BlockIndex, build.types.integer(32)));
    const std::function<void(size_t)> runFrom = [&](size_t index) {
      const auto runOwn = [&] {
        tiles[index]->shared_ = shared;
        tiles[index]->totals_ = own;
        tiles[index]->locateThread();
        body(*tiles[index]);
      };
      if (index + 1 == tiles.size()) return runOwn();
      build.branch(block < starts[index + 1], runOwn, [&] { runFrom(index + 1); });
    };
    runFrom(0);
    for (const auto& [reduction, total, mine] :
         llvm::zip(tiles.front()->stencil.reductions(), tiles.front()->launch.totals, own)) {
      for (int64_t step = 0; step < total->type->fixedSize(); ++step) {
        Variable* variable = build.program.makeVariable({}, reduction.variable->type);
        reductions.push_back(
            {variable, reduction.identity, reduction.combine, build.element(total, {build.constant(step)})});
        build.assign(build.use(variable), build.element(mine, {build.constant(step)}));
      }
    }
  };
  appendBlocks(build, starts.back(), tiles.front()->shape.threadCount(), run, tiles.front()->shape.minBlocks);
  Stmt* loop = build.block->back();
  loop->loop->reductions = reductions;
  build.block->pop_back();
  for (const Reduction& reduction : reductions) build.assign(reduction.target, reduction.identity);
  build.block->push_back(loop);
}

void Tile::locateThread() {
  const Type* narrow = build.types.integer(32, false);
  const auto index = [&](Op op) { return build.convert(build.make(op, build.types.integer(32)), narrow); };
  const auto split = [&](const Expr*& rest, const Expr* width) {
    const Expr* part = build.binary(Op::Remainder, rest, build.convert(width, narrow));
    rest = build.snapshot(build.binary(Op::Divide, rest, build.convert(width, narrow)));
    return build.snapshot(build.convert(part, build.types.integer(32)));
  };
  const auto ofOwnOutput = [&](llvm::function_ref<const Expr*(size_t)> valueFor) {
    const Expr* value = valueFor(0);
    for (size_t output = 1; output < blocks_.size(); ++output) {
      const Expr* hasBegun =
          build.binary(Op::LessEqual, build.convert(blocks_[output].first, narrow), index(Op::BlockIndex));
      value = build.conditional(hasBegun, valueFor(output), value);
    }
    return build.snapshot(value);
  };
  const Expr* first = ofOwnOutput([&](size_t output) { return blocks_[output].first; });
  const Expr* block = build.subtract(index(Op::BlockIndex), build.convert(first, narrow));
  const Expr* thread = index(Op::ThreadIndex);
  thread_ = build.snapshot(build.convert(thread, build.types.integer(32)));
  for (size_t dimension = stencil.rank; dimension-- > 0;) {
    Axis& axis = axes[dimension];
    const Expr* tiles = ofOwnOutput([&](size_t output) { return blocks_[output].tiles[dimension]; });
    const Expr* start = ofOwnOutput([&](size_t output) { return launch.outputs[output].low[dimension]; });
    axis.outputEnd = ofOwnOutput([&](size_t output) { return launch.outputs[output].high[dimension]; });
    const Expr* middle = build.add(start, build.multiply(split(block, tiles), axis.pitch));
    axis.ownStart = build.snapshot(middle);
    // The last interior tile moves back to stay inside, and stores some cells a second time.
    if (launch.isInterior)
      middle = build.binary(Op::Minimum, middle, build.subtract(axis.outputEnd, axis.pitch));
    axis.lane = split(thread, number(shape.threads[dimension]));
    axis.tileStart = build.snapshot(build.subtract(middle, axis.halo));
    axis.brickStart =
        build.snapshot(build.add(axis.tileStart, build.multiply(axis.lane, number(shape.brick[dimension]))));
  }
}

/// Where there is room, sweeps take turns in two halves of a buffer, which saves each of them a barrier.
int64_t Tile::layOutBuffers() {
  const int64_t rounds = shape.streams ? shape.steps : 1;
  const int64_t exchanges = rounds * llvm::count_if(stencil.sweeps, [&](const GridSweep& sweep) {
                              return !sharedCells(sweep, shape).empty();
                            });
  for (const GridArray& array : stencil.arrays) {
    const Type* type = array.descriptor->type->element;
    buffers_[type].rows = countSharedRows(stencil, type, shape);
  }
  alternates_ =
      !launch.isInterior && exchanges % 2 == 0 && 2 * sharedBytes(stencil, shape) <= sharedRoomOf(stencil);
  int64_t bytes = 0;
  for (auto& [type, buffer] : buffers_) {
    const int64_t size =
        rows_.padding + static_cast<int64_t>(buffer.rows) * rows_.length * (alternates_ ? 2 : 1);
    buffer.offset = static_cast<int64_t>(llvm::alignTo(bytes, kWidestAccess));
    bytes = buffer.offset + (size * layoutOf(type).size);
  }
  return bytes;
}

const Expr* Tile::sharedEntry(const Type* type, const Expr* row, const Expr* threadDistance) {
  const Expr* start = build.convert(build.addressOf(Value(build, shared_)[buffers_[type].offset]),
                                    build.types.pointer(type, true));
  const auto widen = [&](const Expr* value) { return build.convert(value, build.types.integer()); };
  const Expr* entry =
      build.add(widen(thread_), widen(build.add(build.multiply(row, number(rows_.length)), threadDistance)));
  return build.dereference(
      build.make(Op::PointerAdd, start->type, {start, build.add(entry, build.constant(rows_.padding))}));
}

const Expr* Tile::coordinate(size_t dimension, int64_t position) {
  return build.add(axes[dimension].brickStart, number(position));
}

const Expr* Tile::wrapped(size_t dimension, int64_t position) {
  const Value cell(build, coordinate(dimension, position));
  if (launch.isInterior || !stencil.borders.wraps(dimension)) return cell;
  const Box& grid = launch.sweeps.front();
  const Value period = Value(build, grid.high[dimension]) - grid.low[dimension];
  const Value rest(build, build.snapshot((cell - grid.low[dimension]) % period));
  return build.snapshot((rest < 0).select(rest + period, rest) + grid.low[dimension]);
}

/// Bits keep the tests in a kernel's loop down to one instruction each.
const Expr* Tile::cellsIn(const Box& box, int64_t lag, bool wraps) {
  return launch.isInterior ? number(-1) : testCells(box, lag, wraps);
}

const Expr* Tile::testCells(const Box& box, int64_t lag, bool wraps) {
  const Expr* mask = number(-1);
  int64_t stride = std::ssize(cells);
  for (size_t dimension = 0; dimension < stencil.rank; ++dimension) {
    const Expr* start = coordinate(dimension, dimension == 0 ? -lag : 0);
    int64_t repeats = 0;
    for (int64_t bit = 0; bit < std::ssize(cells); bit += stride) repeats |= int64_t{1} << bit;
    stride /= shape.brick[dimension];
    if (wraps && stencil.borders.wraps(dimension)) continue;
    const auto bitsBelow = [&](const Expr* end) {
      const Expr* position =
          build.binary(Op::Minimum, build.binary(Op::Maximum, build.subtract(end, start), number(0)),
                       number(shape.brick[dimension]));
      // A brick may have as many cells as an int(32) has bits.
      const Value one(build, std::ssize(cells) < 32 ? number(1) : build.constant(1));
      return static_cast<const Expr*>(((one << (Value(build, position) * stride)) - 1).narrow());
    };
    const Expr* bits = build.binary(Op::And, bitsBelow(box.high[dimension]),
                                    build.unary(Op::Not, bitsBelow(box.low[dimension])));
    mask = build.binary(Op::And, build.multiply(bits, number(repeats)), mask);
  }
  return build.snapshot(mask);
}

const Expr* Tile::has(const Expr* mask, size_t cell) {
  return build.binary(Op::NotEqual, build.binary(Op::And, mask, number(int64_t{1} << cell)),
                      build.zero(mask->type));
}

/// How many elements from the array's first to the start of a cell's row in the brick.
const Expr* Tile::rowOf(size_t array, const Offsets& cell) {
  const Expr* brick = number(0);
  const Expr* row = number(0);
  for (const auto& [dimension, step] : llvm::enumerate(steps_[array])) {
    const Expr* position = build.subtract(axes[dimension].brickStart, launch.arrays[array].origin[dimension]);
    brick = build.add(brick, build.multiply(position, step));
    if (dimension + 1 != stencil.rank) row = build.add(row, build.multiply(number(cell[dimension]), step));
  }
  return build.snapshot(build.add(build.snapshot(brick), row));
}

const Expr* Tile::elementAt(const Expr* descriptor, const Expr* distance, int64_t further) {
  Exprs positions(stencil.rank, build.constant(0));
  positions.back() = build.add(build.convert(distance, build.types.integer()), build.constant(further));
  return build.element(descriptor, positions);
}

const Expr* Tile::target(size_t array, const Expr* rows, const Expr* columns, int64_t further) {
  const Expr* row = build.add(rowOf(array, cells[0]), build.multiply(rows, steps_[array][0]));
  return elementAt(launch.arrays[array].target, build.add(row, columns), further);
}

Exprs Tile::load(size_t array, int64_t lag) {
  const GridArray::Kind kind = stencil.arrays[array].kind;
  const Expr* source = launch.arrays[array].source;
  const Expr* mask = kind == GridArray::Temporary ? number(0) : cellsIn(launch.arrays[array].loaded, lag);
  for (const auto& [sweep, box] : llvm::zip(stencil.sweeps, launch.sweeps)) {
    if (kind == GridArray::Rewritten && sweep.writes(array) && !sweep.isBorder())
      mask = build.snapshot(build.binary(Op::And, mask, build.unary(Op::Not, cellsIn(box, lag))));
  }
  if (mask->isConstant(0)) return Exprs(cells.size(), build.zero(source->type->element));
  Exprs values;
  for (Offsets cell : cells) {
    cell[0] -= lag;
    const Expr* row = rowOf(array, cell);
    for (size_t dimension = 0; dimension < stencil.rank; ++dimension) {
      if (!launch.isInterior && stencil.borders.wraps(dimension))
        row = ((Value(build, wrapped(dimension, cell[dimension])) - coordinate(dimension, cell[dimension])) *
               steps_[array][dimension]) +
              row;
    }
    // Loading the first element instead costs less than a branch.
    const Expr* distance =
        build.conditional(has(mask, values.size()), build.add(row, number(cell.back())), number(0));
    values.push_back(launch.isInterior ? elementAt(source, row, cell.back())
                                       : elementAt(source, distance, 0));
  }
  return values;
}

Box Tile::ownPartOf(Box box) {
  for (const auto& [axis, low, high] : llvm::zip(axes, box.low, box.high)) {
    low = build.binary(Op::Maximum, low, axis.ownStart);
    high = build.binary(Op::Minimum, build.binary(Op::Minimum, high, axis.outputEnd),
                        build.add(axis.ownStart, axis.pitch));
  }
  return box;
}

void Tile::store(size_t array, int64_t lag, llvm::ArrayRef<const Expr*> values) {
  const Expr* mask = cellsIn(ownPartOf(launch.arrays[array].stored), lag, false);
  for (size_t bit = 0; bit < cells.size(); ++bit) {
    Offsets cell = cells[bit];
    cell[0] -= lag;
    const Expr* element = elementAt(launch.arrays[array].target, rowOf(array, cell), cell.back());
    build.branch(has(mask, bit), [&] { build.assign(element, values[bit]); });
  }
}

/// Returns the row of shared memory that holds each cell.
std::map<SharedCell, int64_t> Tile::publish(const GridSweep& sweep, Bricks bricks) {
  std::map<SharedCell, int64_t> rows;
  llvm::DenseMap<const Type*, size_t> used;
  for (const SharedCell& shared : sharedCells(sweep, shape)) {
    if (rows.empty() && !alternates_) barrier(build);
    const Expr* value = bricks(shared.array, shared.plane)[shared.cell];
    rows[shared] =
        static_cast<int64_t>(used[value->type]++ + (usesSecondHalf_ ? buffers_[value->type].rows : 0));
    build.assign(sharedEntry(value->type, number(rows[shared]), number(0)), value);
  }
  if (rows.empty()) return rows;
  barrier(build);
  usesSecondHalf_ = alternates_ && !usesSecondHalf_;
  return rows;
}

Substitution Tile::enterStep(const Expr* step) {
  Substitution constants;
  if (stencil.counter != nullptr)
    constants[stencil.counter] =
        build.snapshot(build.add(launch.firstStep, build.convert(step, build.types.integer())));
  if (stencil.borders.areFar != nullptr) constants[stencil.borders.areFar] = build.boolean(launch.isInterior);
  build.append(clone(build.program, stencil.stepConstants, constants));
  return constants;
}

void Tile::enterCell(size_t index, const Offsets& cell, Substitution& substitution) {
  const GridSweep& sweep = stencil.sweeps[index];
  for (const auto& [dimension, axis] : llvm::enumerate(sweep.axes)) {
    if (axis == Subscript::kNoAxis) continue;
    const Expr* position =
        build.subtract(wrapped(dimension, cell[dimension]), launch.sweeps[index].low[dimension]);
    substitution[sweep.step->stmt->loop->indices[axis]] =
        build.snapshot(build.convert(position, build.types.integer()));
  }
}

void Tile::prefetchStreams(const Expr* step) {
  for (const auto& [index, sweep] : llvm::enumerate(stencil.sweeps)) {
    for (const Access& access : sweep.step->accesses) {
      const auto isAffine = [](const std::optional<Affine>& position) { return position.has_value(); };
      if (sweep.isBorder() || !access.subscripts.empty() || !access.loops.empty() ||
          !llvm::all_of(access.positions, isAffine))
        continue;
      for (const Offsets& cell : cells) {
        if (cell.back() != 0) continue;
        Substitution substitution = enterStep(step);
        enterCell(index, cell, substitution);
        Exprs positions;
        for (const std::optional<Affine>& position : access.positions)
          positions.push_back(
              substitute(build.program, position.value_or(Affine()).toExpr(build), substitution));
        build.intrinsic(ir::Intrinsic::Prefetch,
                        {build.addressOf(build.element(build.use(access.array), positions))});
      }
    }
  }
}

void Tile::runSweep(size_t index, const Expr* step, int64_t lag, const Expr* isEnabled, Bricks bricks) {
  const GridSweep& sweep = stencil.sweeps[index];
  const std::map<SharedCell, int64_t> rows = publish(sweep, bricks);
  std::map<std::pair<SharedCell, int64_t>, const Expr*> fetched;
  Substitution constants = enterStep(step);
  const Expr* active = cellsIn(launch.sweeps[index], lag);
  active = build.snapshot(build.conditional(isEnabled, active, build.zero(active->type)));
  // Every cell adds to the totals, and one that is another tile's takes that back.
  Exprs totals;
  Exprs places;
  for (const Reduction& reduction : sweep.step->stmt->loop->reductions) {
    const size_t total = llvm::find(stencil.totals, reduction.target->variable) - stencil.totals.begin();
    places.push_back(build.element(totals_[total], {build.convert(step, build.types.integer())}));
    totals.push_back(constants[reduction.variable] = build.local(reduction.variable->type, places.back()));
  }
  const Expr* own = totals.empty() ? nullptr : testCells(ownPartOf(launch.sweeps[index]), lag, false);
  for (size_t bit = 0; bit < cells.size(); ++bit) {
    Offsets cell = cells[bit];
    Exprs values;
    for (const Tap& tap : sweep.taps) {
      const TileShape::Owner owner = shape.ownerOf(cell, tap.offsets);
      const Expr* value = bricks(tap.array, owner.plane)[owner.cell];
      if (!owner.isOwn) {
        const SharedCell shared = {tap.array, owner.plane, owner.cell};
        const Expr*& copy = fetched[{shared, owner.threadDistance}];
        if (copy == nullptr)
          copy = staged(value->type, number(rows.at(shared)), number(owner.threadDistance));
        value = copy;
      }
      values.push_back(value);
    }
    cell[0] -= lag;
    const Expr* isActive = has(active, bit);
    // Without branches, the arithmetic of a brick's cells overlaps.
    std::vector<std::array<const Expr*, 3>> kept;
    for (const Expr* total : totals) kept.push_back({total, has(own, bit), build.snapshot(total)});
    for (const auto& [tap, value] : llvm::zip(sweep.taps, values)) {
      if (tap.writes && sweep.runsAnywhere) kept.push_back({value, isActive, build.snapshot(value)});
    }
    build.branch(sweep.runsAnywhere ? build.boolean(true) : isActive,
                 [&] { runIteration(index, cell, values, constants); });
    for (const auto& [value, counts, old] : kept) {
      if (!counts->isConstant(1)) build.assign(value, build.conditional(counts, value, old));
    }
  }
  for (const auto& [place, total] : llvm::zip(places, totals)) build.assign(place, total);
}

/// Appends a copy of the sweep's body, with `values` in place of its taps.
void Tile::runIteration(size_t index, const Offsets& cell, const Exprs& values, Substitution substitution) {
  const GridSweep& sweep = stencil.sweeps[index];
  const Stmt& loop = *sweep.step->stmt;
  enterCell(index, cell, substitution);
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
    build.assign(sharedEntry(value->type, number(static_cast<int64_t>(row)), number(0)), value);
  barrier(build);
}

const Expr* Tile::staged(const Type* type, const Expr* row, const Expr* threadDistance) {
  return build.snapshot(sharedEntry(type, row, threadDistance));
}

}  // namespace toyc::lower
