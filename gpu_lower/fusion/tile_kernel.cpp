#include "gpu_lower/fusion/tile_kernel.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include <map>

namespace toyc::lower {
namespace {

using namespace ir;

class TileKernel {
 public:
  TileKernel(Builder& build, const Stencil& stencil, const TileShape& shape, const TileLaunch& launch)
      : build_(build),
        stencil_(stencil),
        shape_(shape),
        launch_(launch),
        cells_(shape.cells()),
        rows_(sharedRowsOf(shape)) {}

  void append() {
    const Expr* blocks = build_.constant(1);
    for (size_t dimension = 0; dimension < stencil_.rank; ++dimension) {
      const Expr* halo = build_.snapshot(build_.multiply(launch_.steps, number(stencil_.reach[dimension])));
      const Expr* pitch =
          build_.snapshot(build_.subtract(number(shape_.extent(dimension)), build_.add(halo, halo)));
      const Expr* size = build_.subtract(launch_.output.high[dimension], launch_.output.low[dimension]);
      const Expr* tiles =
          build_.snapshot(build_.binary(Op::Divide, build_.add(size, build_.add(pitch, number(-1))), pitch));
      axes_.push_back({.halo = halo, .pitch = pitch, .tiles = tiles});
      blocks = build_.multiply(blocks, tiles);
    }
    const Expr* threads = build_.snapshot(build_.multiply(blocks, number(shape_.threadCount())));
    ParallelLoop& loop = *appendKernel(build_, {threads}, [&](const Exprs&) { emitBody(); })->loop;
    loop.blockSize = number(shape_.threadCount());
    loop.minBlocks = shape_.minBlocks;
  }

 private:
  struct Axis {
    const Expr* halo = nullptr;
    /// The width of the middle of a tile, and how many of those cover the output.
    const Expr* pitch = nullptr;
    const Expr* tiles = nullptr;
    /// In the kernel: the thread's number along the axis, and the grid cells that begin the tile and its
    /// brick.
    const Expr* lane = nullptr;
    const Expr* tileStart = nullptr;
    const Expr* brickStart = nullptr;
  };

  struct Buffer {
    const Expr* start = nullptr;
    size_t rows = 0;
  };

  /// For each dimension and each position in a brick, whether it passes some test.
  using Mask = std::vector<Exprs>;

  const Expr* number(int64_t value) { return build_.constant(value); }

  void emitBody() {
    locateThread();
    declareBuffers();
    for (size_t array = 0; array < stencil_.arrays.size(); ++array) load(array);
    for (const Box& box : launch_.sweeps) masks_.push_back(maskOf(box));
    const Expr* lastStep = build_.snapshot(
        build_.conditional(launch_.isLast, build_.add(launch_.steps, number(-1)), number(-1)));
    const Type* int32 = build_.types.integer(32);
    build_.repeat(build_.convert(launch_.steps, int32), [&](const Expr* step) {
      for (const auto& [index, sweep] : llvm::enumerate(stencil_.sweeps)) {
        if (launch_.isInterior && sweep.isBorder()) continue;
        runSweep(index);
        // Storing it now, and not after the loop, frees its registers as the next sweep consumes it.
        for (size_t array = 0; array < stencil_.arrays.size(); ++array) {
          if (stencil_.arrays[array].kind != GridArray::Rewritten || !stencil_.sweeps[index].writes(array))
            continue;
          build_.branch(build_.binary(Op::Equal, step, build_.convert(lastStep, int32)),
                        [&] { store(array); });
        }
      }
    });
    for (const auto& [index, array] : llvm::enumerate(stencil_.arrays)) {
      if (array.kind == GridArray::Carried) store(index);
    }
  }

  void locateThread() {
    const Type* narrow = build_.types.integer(32, false);
    const auto index = [&](Op op) {
      return build_.convert(build_.make(op, build_.types.integer(32)), narrow);
    };
    const auto split = [&](const Expr*& rest, const Expr* width) {
      const Expr* part = build_.binary(Op::Remainder, rest, build_.convert(width, narrow));
      rest = build_.snapshot(build_.binary(Op::Divide, rest, build_.convert(width, narrow)));
      return build_.snapshot(build_.convert(part, build_.types.integer()));
    };
    const Expr* block = index(Op::BlockIndex);
    const Expr* thread = index(Op::ThreadIndex);
    thread_ = build_.snapshot(build_.convert(thread, build_.types.integer()));
    for (size_t dimension = stencil_.rank; dimension-- > 0;) {
      Axis& axis = axes_[dimension];
      const Expr* middle =
          build_.add(launch_.output.low[dimension], build_.multiply(split(block, axis.tiles), axis.pitch));
      // The last interior tile moves back to stay inside, and stores some cells a second time.
      if (launch_.isInterior)
        middle =
            build_.binary(Op::Minimum, middle, build_.subtract(launch_.output.high[dimension], axis.pitch));
      axis.lane = split(thread, number(shape_.threads[dimension]));
      axis.tileStart = build_.snapshot(build_.subtract(middle, axis.halo));
      axis.brickStart = build_.snapshot(
          build_.add(axis.tileStart, build_.multiply(axis.lane, number(shape_.brick[dimension]))));
    }
  }

  /// Where there is room, sweeps take turns in two halves of a buffer, which saves each of them a barrier.
  void declareBuffers() {
    size_t exchanges = 0;
    for (const GridArray& array : stencil_.arrays)
      buffers_[array.descriptor->type->element].rows = shape_.brick.back();
    for (const Sweep& sweep : stencil_.sweeps) {
      bool exchangesAny = false;
      for (auto& [type, buffer] : buffers_) {
        const size_t rows = countSharedRows(stencil_, sweep, type, shape_);
        buffer.rows = std::max(buffer.rows, rows);
        exchangesAny |= rows != 0;
      }
      exchanges += exchangesAny ? 1 : 0;
    }
    const auto sizeOf = [&](const Buffer& buffer) {
      return rows_.padding + static_cast<int64_t>(buffer.rows) * rows_.length;
    };
    int64_t bytes = 0;
    for (const auto& [type, buffer] : buffers_) bytes += sizeOf(buffer) * layoutOf(type).size;
    alternates_ = !launch_.isInterior && exchanges % 2 == 0 && 2 * bytes <= kSharedMemoryBytes;
    for (auto& [type, buffer] : buffers_) {
      buffer.start = build_.intrinsic(Intrinsic::SharedArray,
                                      {build_.site(), number(sizeOf(buffer) * (alternates_ ? 2 : 1))},
                                      build_.types.pointer(type, true));
    }
  }

  const Expr* sharedEntry(const Type* type, const Expr* row, const Expr* thread) {
    const Expr* entry =
        build_.add(build_.add(thread, build_.multiply(row, number(rows_.length))), number(rows_.padding));
    return build_.dereference(
        build_.make(Op::PointerAdd, buffers_[type].start->type, {buffers_[type].start, entry}));
  }

  void barrier() { build_.intrinsic(Intrinsic::Barrier, {build_.site()}); }

  const Expr* coordinate(size_t dimension, int64_t position) {
    return build_.add(axes_[dimension].brickStart, number(position));
  }

  const Expr* isWithin(const Expr* value, const Expr* low, const Expr* high) {
    return build_.binary(Op::And, build_.binary(Op::LessEqual, low, value),
                         build_.binary(Op::Less, value, high));
  }

  Mask maskOf(const Box& box) {
    Mask mask(stencil_.rank);
    for (size_t dimension = 0; dimension < stencil_.rank; ++dimension) {
      for (int64_t position = 0; position < shape_.brick[dimension]; ++position) {
        mask[dimension].push_back(launch_.isInterior
                                      ? build_.boolean(true)
                                      : build_.snapshot(isWithin(coordinate(dimension, position),
                                                                 box.low[dimension], box.high[dimension])));
      }
    }
    return mask;
  }

  const Expr* passes(const Mask& mask, const Offsets& cell) {
    const Expr* test = build_.boolean(true);
    for (const auto& [tests, position] : llvm::zip(mask, cell))
      test = build_.binary(Op::And, test, tests[position]);
    return test;
  }

  Exprs positionsOf(size_t array, const Offsets& cell) {
    Exprs positions;
    for (const auto& [dimension, origin] : llvm::enumerate(launch_.arrays[array].origin))
      positions.push_back(
          build_.add(build_.subtract(axes_[dimension].brickStart, origin), number(cell[dimension])));
    return positions;
  }

  void load(size_t array) {
    const GridArray::Kind kind = stencil_.arrays[array].kind;
    const Type* type = stencil_.arrays[array].descriptor->type->element;
    // Only outside its sweep does a rewritten array keep its values.
    const bool loads = kind != GridArray::Temporary &&
                       (kind != GridArray::Rewritten || !launch_.isInterior || isBorders(array));
    const Mask mask = loads ? maskOf(launch_.arrays[array].loaded) : Mask{};
    Exprs& values = values_.emplace_back();
    for (const Offsets& cell : cells_) {
      const Expr* value = build_.zero(type);
      if (loads)
        value =
            build_.conditional(passes(mask, cell),
                               build_.element(launch_.arrays[array].source, positionsOf(array, cell)), value);
      values.push_back(build_.local(type, value));
    }
  }

  bool isBorders(size_t array) const {
    return llvm::any_of(stencil_.sweeps,
                        [&](const Sweep& sweep) { return sweep.isBorder() && sweep.writes(array); });
  }

  /// For each array and cell, the row of shared memory that now holds it.
  std::map<std::pair<size_t, size_t>, size_t> publish(const Sweep& sweep) {
    std::map<std::pair<size_t, size_t>, size_t> rows;
    llvm::DenseMap<const Type*, size_t> used;
    for (size_t array = 0; array < stencil_.arrays.size(); ++array) {
      const Type* type = values_[array][0]->type;
      for (const size_t cell : sharedCells(sweep, array, shape_))
        rows[{array, cell}] = used[type]++ + (usesSecondHalf_ ? buffers_[type].rows : 0);
    }
    if (rows.empty()) return rows;
    if (!alternates_) barrier();
    for (const auto& [key, row] : rows) {
      const Expr* value = values_[key.first][key.second];
      build_.assign(sharedEntry(value->type, number(static_cast<int64_t>(row)), thread_), value);
    }
    barrier();
    usesSecondHalf_ = alternates_ && !usesSecondHalf_;
    return rows;
  }

  void runSweep(size_t index) {
    const Sweep& sweep = stencil_.sweeps[index];
    const auto rows = publish(sweep);
    std::map<std::tuple<size_t, size_t, int64_t>, const Expr*> fetched;
    for (const Offsets& cell : cells_) {
      Exprs values;
      for (const Tap& tap : sweep.taps) {
        const TileShape::Owner owner = shape_.ownerOf(cell, tap.offsets);
        const Expr* value = values_[tap.array][owner.cell];
        if (!owner.isOwn) {
          const Expr*& copy = fetched[{tap.array, owner.cell, owner.threadDistance}];
          const Expr* row = number(static_cast<int64_t>(rows.at({tap.array, owner.cell})));
          if (copy == nullptr)
            copy = build_.snapshot(
                sharedEntry(value->type, row, build_.add(thread_, number(owner.threadDistance))));
          value = copy;
        }
        values.push_back(value);
      }
      build_.branch(passes(masks_[index], cell), [&] { runIteration(index, cell, values); });
    }
  }

  /// Appends a copy of the sweep's body, with `values` in place of its taps.
  void runIteration(size_t index, const Offsets& cell, const Exprs& values) {
    const Sweep& sweep = stencil_.sweeps[index];
    const Stmt& loop = *sweep.step->stmt;
    Substitution substitution;
    for (const auto& [dimension, axis] : llvm::enumerate(sweep.axes)) {
      if (axis == Subscript::kNoAxis) continue;
      const Expr* position =
          build_.subtract(coordinate(dimension, cell[dimension]), launch_.sweeps[index].low[dimension]);
      substitution[loop.loop->indices[axis]] = build_.snapshot(position);
    }
    const Block body = clone(build_.program, loop.blocks[kBody], substitution);
    Exprs elements;
    for (const Tap& tap : sweep.taps)
      elements.push_back(substitute(build_.program, tap.element, substitution));
    rewrite(build_.program, body, [&](const Expr* expr) {
      if (!isHeapElement(expr)) return expr;
      const auto tap = llvm::find_if(elements, [&](const Expr* element) { return equal(element, expr); });
      return tap != elements.end() ? values[tap - elements.begin()] : expr;
    });
    build_.append(body);
  }

  /// Whether a cell is in the middle of the tile, and is this launch's to store.
  const Expr* isStored(size_t array, size_t dimension, const Expr* cell) {
    const Axis& axis = axes_[dimension];
    const Expr* test = build_.binary(
        Op::InRange, build_.subtract(build_.subtract(cell, axis.tileStart), axis.halo), axis.pitch);
    if (!launch_.isInterior) {
      const Box& box = launch_.arrays[array].stored;
      const Expr* end = build_.binary(Op::Minimum, box.high[dimension], launch_.output.high[dimension]);
      test = build_.binary(Op::And, test, isWithin(cell, box.low[dimension], end));
    }
    return build_.snapshot(test);
  }

  /// An interior tile's rows go through shared memory, so that neighbouring threads store neighbouring cells.
  void store(size_t array) {
    const bool transposes = launch_.isInterior;
    const size_t last = stencil_.rank - 1;
    const int64_t width = shape_.brick[last];
    Exprs columns;
    Exprs places;
    Mask mask(stencil_.rank);
    for (int64_t pass = 0; pass < width; ++pass) {
      const Expr* place =
          places.emplace_back(build_.add(axes_[last].lane, number(pass * shape_.threads[last])));
      columns.push_back(transposes ? build_.add(axes_[last].tileStart, place) : coordinate(last, pass));
      mask[last].push_back(isStored(array, last, columns.back()));
    }
    for (size_t dimension = 0; dimension < last; ++dimension) {
      for (int64_t position = 0; position < shape_.brick[dimension]; ++position)
        mask[dimension].push_back(isStored(array, dimension, coordinate(dimension, position)));
    }

    const Exprs& values = values_[array];
    const size_t batch = buffers_[values[0]->type].rows / width * width;
    for (const auto& [index, cell] : llvm::enumerate(cells_)) {
      if (transposes && index % batch == 0) stage(llvm::ArrayRef(values).drop_front(index).take_front(batch));
      const Expr* value =
          transposes
              ? staged(values[0]->type, static_cast<int64_t>(index % batch) - cell[last], places[cell[last]])
              : values[index];
      Exprs positions = positionsOf(array, cell);
      positions[last] = build_.subtract(columns[cell[last]], launch_.arrays[array].origin[last]);
      const Expr* element = build_.element(launch_.arrays[array].target, positions);
      build_.branch(passes(mask, cell), [&] { build_.assign(element, value); });
    }
  }

  void stage(llvm::ArrayRef<const Expr*> values) {
    barrier();
    for (const auto& [row, value] : llvm::enumerate(values))
      build_.assign(sharedEntry(value->type, number(static_cast<int64_t>(row)), thread_), value);
    barrier();
  }

  /// The value in a column of the tile, of the row of cells that was staged from `firstRow` on.
  const Expr* staged(const Type* type, int64_t firstRow, const Expr* column) {
    const Expr* width = number(shape_.brick.back());
    const Expr* owner =
        build_.add(build_.subtract(thread_, axes_.back().lane), build_.binary(Op::Divide, column, width));
    return build_.snapshot(
        sharedEntry(type, build_.add(build_.binary(Op::Remainder, column, width), number(firstRow)), owner));
  }

  Builder& build_;
  const Stencil& stencil_;
  const TileShape& shape_;
  const TileLaunch& launch_;
  const std::vector<Offsets> cells_;
  const SharedRows rows_;
  std::vector<Axis> axes_;
  const Expr* thread_ = nullptr;
  llvm::MapVector<const Type*, Buffer> buffers_;
  bool alternates_ = false;
  bool usesSecondHalf_ = false;
  /// A variable for each array and cell; a mask for each sweep.
  std::vector<Exprs> values_;
  std::vector<Mask> masks_;
};

}  // namespace

void appendTileKernel(Builder& build, const Stencil& stencil, const TileShape& shape,
                      const TileLaunch& launch) {
  TileKernel(build, stencil, shape, launch).append();
}

}  // namespace toyc::lower
