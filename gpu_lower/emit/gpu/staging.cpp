#include "gpu_lower/emit/gpu/staging.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/usage.h"

namespace toyc::lower {
namespace {

using namespace ir;

class Stager {
 public:
  explicit Stager(OperandTiles& tiles) : source_(tiles), shape_(tiles.shape), build_(tiles.build) {}

  void run(Block& computation) {
    const bool isInLoop = !source_.site.loops.empty();
    Block start = build_.collect([&] {
      for (const Operand& operand : source_.site.operands) declareTile(operand);
      if (isInLoop) return;
      fetch(build_.int32(0), build_.int32(1));
      publish();
      readFromTiles(computation, build_.int32(0), 0, 1);
    });
    if (isInLoop) source_.replaceLoops(computation, [&] { emitChunks(); });
    computation.insert(computation.begin(), start.begin(), start.end());
  }

 private:
  struct Tile {
    const Operand& operand;
    Value shared;
    /// This thread's share, on its way from global to shared memory.
    std::vector<Value> held;
  };

  void declareTile(const Operand& operand) {
    Tile tile{operand, build_.sharedArray(operand.load->type, layOut(operand, shape_).size()), {}};
    for (int share = 0; share < source_.sharesOf(operand); ++share)
      tile.held.push_back(build_(build_.local(operand.load->type)));
    tiles_.push_back(std::move(tile));
  }

  void fetch(Value first, Value length) {
    for (const Tile& tile : tiles_) {
      for (const auto& [share, held] : llvm::enumerate(tile.held))
        build_.assign(held, source_.elementOf(tile.operand, static_cast<int>(share), first, length));
    }
  }

  void publish() {
    build_.barrier();
    for (const Tile& tile : tiles_) {
      for (const auto& [share, held] : llvm::enumerate(tile.held))
        build_.assign(tile.shared[source_.slotOf(tile.operand, static_cast<int>(share))], held);
    }
    build_.barrier();
  }

  void emitChunks() {
    fetch(build_.int32(0), source_.shortest());
    build_.stride(source_.shortest(), source_.count() + 1, build_.int32(shape_.depth), [&](Value end) {
      publish();
      build_.branch(end < source_.count(), [&] { fetch(end, build_.int32(shape_.depth)); });

      const Value length = build_.let(end.min(shape_.depth));
      const Value first = build_.let(end - length);
      const Value whole = build_.let(length & -shape_.unroll);
      const auto steps = [&](Value from, Value to, int unroll) {
        build_.stride(from, to, build_.int32(unroll), [&](Value row) {
          for (int step = 0; step < unroll; ++step) {
            Substitution counters;
            source_.placeStep(first, row + step, counters);
            Substitution renamed;
            const Block body = clone(build_.program, source_.site.step, renamed);
            readFromTiles(body, row, step, unroll, renamed);
            build_.append(clone(build_.program, body, counters));
          }
        });
      };
      build_.branch(shape_.loaders == 1 ? build_.boolean(true) : build_.thread() < shape_.x.threads, [&] {
        steps(build_.int32(0), whole, shape_.unroll);
        if (shape_.unroll > 1) steps(whole, length, 1);
      });
    });
  }

  /// Emits the reads for step `row + step` of a chunk, and makes `block` use them.
  void readFromTiles(const Block& block, Value row, int step, int unroll,
                     const Substitution& renamed = Substitution()) {
    for (const Tile& tile : tiles_)
      replaceReads(build_.program, block, substitute(build_.program, tile.operand.load, renamed),
                   read(tile, row, step, unroll));
  }

  /// `row` is a multiple of `unroll`. Jamming makes each index a constant, so the copies that need one wide
  /// access end up sharing it.
  Value read(const Tile& tile, Value row, int step, int unroll) {
    const int pitch = layOut(tile.operand, shape_).rowStep;
    const StagedAxis& x = source_.x;
    const StagedAxis& y = source_.y;
    const Value alongX = build_(x.offset);
    const auto at = [&](Value base, Value index, int alignment) {
      return build_.readWide(build_(build_.addressOf(tile.shared[base])), index, alignment);
    };
    switch (tile.operand.pattern) {
      case Pattern::Uniform:
        return at(row, build_.int64(step), unroll);
      case Pattern::AlongX:
        return at((row * pitch) + x.inTile, alongX + (step * pitch), shape_.x.run);
      case Pattern::AlongY:
        return at((row * pitch) + y.inTile, build_(y.offset) + (step * pitch), shape_.y.run);
      case Pattern::Window: {
        const int alignment = std::min(shape_.x.run, unroll);
        if (!source_.runsBackwards(tile.operand)) return at(x.inTile + row, alongX + step, alignment);
        return at(x.inTile - row + (shape_.depth - unroll), alongX + (unroll - 1 - step), alignment);
      }
      case Pattern::Transposed:
        break;
    }
    return at((x.inTile * pitch) + y.inTile, (alongX * pitch) + build_(y.offset), 1);
  }

  OperandTiles& source_;
  const BlockTile& shape_;
  Emitter& build_;
  std::vector<Tile> tiles_;
};

}  // namespace

void stageOperands(OperandTiles& tiles, Block& computation) { Stager(tiles).run(computation); }

}  // namespace toyc::lower
