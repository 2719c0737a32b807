#include "gpu_lower/emit/gpu/matrix_steps.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>

#include "gpu_lower/model/usage.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// How many steps one instruction takes, which is also how many lanes lie along `x`.
constexpr int kDepth = 4;

class MatrixStager {
 public:
  explicit MatrixStager(OperandTiles& tiles) : source_(tiles), shape_(tiles.shape), build_(tiles.build) {}

  void emit(const ProductStep& product) {
    int64_t bytes = 0;
    for (const Operand& operand : source_.site.operands) {
      shared_.push_back(build_.region(Op::DynamicShared, operand.load->type, build_.int64(bytes)));
      bytes += operand.elementBytes() * layOut(operand, shape_).size() * shape_.stages;
    }
    const Expr*& room = source_.draft.sharedBytes;
    room = build_.int64(bytes).max(room != nullptr ? room : build_.constant(0));
    const Value depth = build_.int32(shape_.depth);
    build_.barrier();
    copy(build_.int32(0), build_.int32(0), source_.shortest());
    build_.intrinsic(Intrinsic::EndCopyGroup);
    for (int stage = 1; stage + 1 < shape_.stages; ++stage)
      copyIfAny(build_.int32(stage), source_.shortest() + ((stage - 1) * shape_.depth));
    const Value next = build_.var(build_.int32(0));
    const auto beginChunk = [&](Value end) {
      const Value stage = build_.let(next);
      build_.assign(next, stage.equals(shape_.stages - 1).select(build_.int32(0), stage + 1));
      build_.intrinsic(Intrinsic::AwaitCopyGroups, {build_.int32(shape_.stages - 2)});
      build_.barrier();
      copyIfAny(build_.let(stage.equals(0).select(build_.int32(shape_.stages - 1), stage - 1)),
                end + ((shape_.stages - 2) * shape_.depth));
      return stage;
    };
    beginChunk(source_.shortest());
    runChunk(build_.int32(0), build_.int32(0), source_.shortest(), [&] {
      build_.stride(build_.int32(0), source_.shortest(), build_.int32(kDepth),
                    [&](Value row) { multiply(product, build_.int32(0), row, source_.shortest()); });
    });
    build_.stride(source_.shortest() + depth, source_.count() + 1, depth, [&](Value end) {
      const Value stage = beginChunk(end);
      runChunk(stage, end - depth, depth, [&] {
        for (int row = 0; row < shape_.depth; row += kDepth)
          multiply(product, stage, build_.int32(row), depth);
      });
    });
  }

 private:
  /// A chunk in which the iterations differ in the steps that they take runs as written.
  void runChunk(Value stage, Value first, Value length, Emit onMatrixUnits) {
    build_.branch(source_.isUnmasked(first, length), onMatrixUnits, [&] {
      build_
          .repeat(length,
                  [&](const Expr* step) {
                    Substitution counters;
                    source_.placeStep(first, build_(step), counters);
                    Substitution renamed;
                    const Block body = clone(build_.program, source_.site.step, renamed);
                    for (const auto& [index, operand] : llvm::enumerate(source_.site.operands))
                      replaceReads(
                          build_.program, body, substitute(build_.program, operand.load, renamed),
                          read(index, stage, build_(step), source_.x.inTile, build_(source_.x.offset)));
                    build_.append(clone(build_.program, body, counters));
                  })
          ->unrolling = 1;
    });
  }

  /// An operand's element at a step of a chunk. Along `x` it is the one at `column + offset`.
  Value read(size_t index, Value stage, Value step, Value column, Value offset) {
    const Operand& operand = source_.site.operands[index];
    if (operand.pattern == Pattern::Uniform) return tileOf(index, stage)[step];
    const TileLayout layout = layOut(operand, shape_);
    const bool isRow = operand.pattern == Pattern::AlongY;
    const Value first = (step * layout.rowStep) + ((isRow ? source_.y.inTile : column) * layout.columnStep);
    return build_(build_.addressOf(
        tileOf(index, stage)[first]))[(isRow ? build_(source_.y.offset) : offset) * layout.columnStep];
  }

  Value tileOf(size_t operand, Value stage) {
    return build_(
        build_.addressOf(shared_[operand][stage * layOut(source_.site.operands[operand], shape_).size()]));
  }

  void copy(Value stage, Value first, Value length) {
    for (const auto& [index, operand] : llvm::enumerate(source_.site.operands)) {
      for (int share = 0; share < source_.sharesOf(operand); ++share) {
        build_.intrinsic(Intrinsic::CopyAhead,
                         {build_.addressOf(tileOf(index, stage)[source_.slotOf(operand, share)]),
                          build_.addressOf(source_.elementOf(operand, share, first, length))});
      }
    }
  }

  void copyIfAny(Value stage, Value first) {
    const Value start = build_.let(first);
    build_.branch(start < source_.count(), [&] { copy(stage, start, build_.int32(shape_.depth)); });
    build_.intrinsic(Intrinsic::EndCopyGroup);
  }

  /// The steps past `length` add the product of -0 and 0, which changes no sum.
  void multiply(const ProductStep& product, Value stage, Value row, Value length) {
    const Value step = row + (build_.lane() & (kDepth - 1));
    const Value column = (source_.x.inTile & -(2 * kDepth)) + (build_.lane() >> 2);
    const auto fragment = [&](const Expr* side, double padding) {
      const Expr* value = rewrite(build_.program, side, [&](const Expr* expr) -> const Expr* {
        for (const auto& [index, operand] : llvm::enumerate(source_.site.operands)) {
          if (equal(expr, operand.load))
            return read(index, stage, step, column, build_(source_.x.offset) & -2);
        }
        return expr;
      });
      const Value known = build_.let(value);
      return length->isConstant(shape_.depth)
                 ? known
                 : build_.let((step < length).select(known, build_.real(padding, side->type)));
    };
    const Exprs operands = {product.sum, fragment(product.left, -0.0), fragment(product.right, 0.0)};
    build_.assign(product.sum, build_.intrinsic(Intrinsic::MatrixStep, operands, product.sum->type));
  }

  OperandTiles& source_;
  const BlockTile& shape_;
  Emitter& build_;
  /// All the stages of each operand.
  std::vector<Value> shared_;
};

/// `copies` has a statement for each of the thread's iterations, with `x` fastest.
void join(Emitter& build, size_t width, llvm::ArrayRef<Stmt*> copies) {
  for (size_t row = 0; row < copies.size(); row += 2 * width) {
    for (size_t first = row; first < row + width; first += 2) {
      const Block four = {copies[first], copies[first + 1], copies[first + width], copies[first + width + 1]};
      Exprs earlier;
      for (const Stmt* copy : four) earlier.push_back(copy->operands[0]);
      const Value sums = build.var(build.tuple(std::move(earlier)));
      build.intrinsic(Intrinsic::MatrixStep, {build.addressOf(sums), four[0]->operands[1],
                                              four[2]->operands[1], four[0]->operands[2]});
      for (const auto& [field, copy] : llvm::enumerate(four))
        build.declare(copy->variable, sums.field(field));
    }
  }
}

}  // namespace

std::pair<Value, Value> placeForMatrixUnits(Emitter& build, const BlockTile& shape) {
  const int across = shape.x.threads / kDepth;
  return {((build.warp() & (across - 1)) * kDepth) + (build.lane() & (kDepth - 1)),
          ((build.warp() >> std::countr_zero(static_cast<unsigned>(across))) * (kWarpSize / kDepth)) +
              (build.lane() >> 2)};
}

void stageForMatrixUnits(OperandTiles& tiles, Block& computation) {
  if (const std::optional<ProductStep>& product = tiles.site.product)
    tiles.replaceLoops(computation, [&] { MatrixStager(tiles).emit(*product); });
}

void joinMatrixSteps(Emitter& build, const BlockTile& shape, Block& code) {
  const auto width = static_cast<size_t>(shape.x.copies);
  const size_t copies = width * static_cast<size_t>(shape.y.copies);
  forEachBlock(code, [&](Block& block) {
    block = build.collect([&] {
      for (size_t next = 0; next < block.size();) {
        const bool isStep = block[next]->is(Intrinsic::MatrixStep);
        isStep ? join(build, width, llvm::ArrayRef(block).slice(next, copies))
               : build.append(Block{block[next]});
        next += isStep ? copies : 1;
      }
    });
  });
}

}  // namespace toyc::lower
