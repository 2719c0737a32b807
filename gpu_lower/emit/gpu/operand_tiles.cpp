#include "gpu_lower/emit/gpu/operand_tiles.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "gpu_lower/emit/gpu/mapping.h"
#include "gpu_lower/plan/tiles.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Keeps a constant term outside a conversion, where it can join the address's own.
Value widened(Emitter& build, Value value) {
  const bool hasConstant = value->op == Op::Add && value->operands[1]->isConstant();
  return hasConstant ? build(value->operands[0]).wide() + value->operands[1]->integer : value.wide();
}

}  // namespace

void placeAlong(Emitter& build, const Draft& draft, const TileAxis& axis, Value position,
                Substitution& indices) {
  const std::vector<size_t> dimensions = axis.dimensions();
  Exprs counts;
  for (const size_t dimension : dimensions) counts.push_back(draft.count(dimension));
  for (const auto& [dimension, index] :
       llvm::zip(dimensions, splitNumber(build, draft.launch(), counts, position)))
    indices[draft.index(dimension)] = build(index).wide();
}

OperandTiles::OperandTiles(Draft& loop, const BlockTile& tile, const StagedAxis& alongX,
                           const StagedAxis& alongY, StagingSite found)
    : draft(loop),
      shape(tile),
      x(alongX),
      y(alongY),
      site(std::move(found)),
      build(loop.program(), loop.parallel.span),
      skipped_(build.constant(0)),
      count_(site.count != nullptr ? static_cast<const Expr*>(build(site.count).narrow()) : nullptr) {
  for (const Expr* test : site.tests) draft.require(test);
  for (const Operand& operand : site.operands) draft.require(operand.isInside);
  for (const Expr* each : site.counts) draft.require((build(each) > 0) & (build(each) <= kNarrowCount));
  if (!site.loops.empty()) draft.require((build(site.count) > 0) & (build(site.count) <= kNarrowCount));
}

int OperandTiles::sharesOf(const Operand& operand) const {
  const TileLayout layout = layOut(operand, shape);
  return layout.rows * layout.columns / shape.threads();
}

bool OperandTiles::runsBackwards(const Operand& window) const {
  return window.offset.coefficient(site.loops.back()->variable) !=
         window.offset.coefficient(draft.index(shape.x.dimensions().back()));
}

/// The row and column of an element. Neighbouring threads take neighbours in global memory.
std::pair<Value, Value> OperandTiles::coordinates(const Operand& operand, int share) {
  const TileLayout layout = layOut(operand, shape);
  const bool goesDown = layout.rows > 1 && operand.followsCounter;
  const int length = goesDown ? layout.rows : layout.columns;
  const int threads = shape.threads();
  const Value thread = build.thread();
  const Value fast =
      length < threads ? thread & (length - 1) : thread + (share % (length / threads) * threads);
  const Value slow = length < threads ? (thread >> llvm::Log2_32(length)) + (share * (threads / length))
                                      : build.int32(share / (length / threads));
  return goesDown ? std::pair(fast, slow) : std::pair(slow, fast);
}

Value OperandTiles::slotOf(const Operand& operand, int share) {
  const TileLayout layout = layOut(operand, shape);
  const auto [row, column] = coordinates(operand, share);
  return (widened(build, row) * layout.rowStep) + (widened(build, column) * layout.columnStep);
}

void OperandTiles::placeStep(Value first, Value position, Substitution& counters) {
  const Exprs parts = site.loops.size() == 1
                          ? Exprs{first.wide() + skipped_ + widened(build, position)}
                          : splitNumber(build, draft.launch(), site.counts, first + position);
  for (const auto& [loop, part] : llvm::zip(site.loops, parts))
    counters[loop->variable] = build(part).to(loop->variable->type);
}

const Expr* OperandTiles::elementOf(const Operand& operand, int share, Value first, Value length) {
  const auto [row, column] = coordinates(operand, share);
  const Value last = length - 1;
  Substitution at;
  const auto put = [&](const TileAxis& axis, const StagedAxis& staged, Value position) {
    if (shape.clamps)
      return placeAlong(build, draft, axis,
                        (staged.origin + position).min((countAlong(draft, axis) - 1).narrow()), at);
    at[draft.index(axis.dimensions().back())] = staged.origin.wide() + widened(build, position);
  };
  const int edge = shape.x.extent() - 1;
  switch (operand.pattern) {
    case Pattern::Uniform:
      placeStep(first, column.min(last), at);
      break;
    case Pattern::AlongX:
    case Pattern::AlongY:
      operand.pattern == Pattern::AlongX ? put(shape.x, x, column) : put(shape.y, y, column);
      placeStep(first, last->isConstant(shape.depth - 1) ? row : row.min(last), at);
      break;
    case Pattern::Window:
      if (runsBackwards(operand)) {
        put(shape.x, x, (column - (shape.depth - 1)).max(build.int32(0) - last).min(edge));
      } else {
        put(shape.x, x, share < shape.x.copies ? column : column.min(last + edge));
      }
      placeStep(first, build.int32(0), at);
      break;
    case Pattern::Transposed:
      put(shape.x, x, row);
      put(shape.y, y, column);
      break;
  }
  const Expr* offset = substitute(build.program, operand.offset.toExpr(build), at);
  // These offsets are computed anew for each chunk, and not just advanced.
  if (site.loops.size() > 1) {
    draft.require((build(operand.buffer->begin) >= -kInt32Max) & (build(operand.buffer->end) <= kInt32Max));
    offset = build(offset).narrow().wide();
  }
  return bufferElement(build, *operand.buffer, offset, static_cast<unsigned>(operand.load->integer));
}

Value OperandTiles::extremeOf(const Affine& mask, bool isGreatest) {
  Substitution corner = {{site.loops.back()->variable, build.zero(site.loops.back()->variable->type)}};
  for (const auto& [axis, staged] : {std::pair(&shape.x, &x), std::pair(&shape.y, &y)}) {
    const Variable* index = draft.index(axis->dimensions().back());
    const bool isFar = (mask.coefficient(index).constantTerm() > 0) == isGreatest;
    corner[index] = staged->origin.wide() + (isFar ? axis->extent() - 1 : 0);
  }
  return build(substitute(build.program, mask.toExpr(build), corner));
}

Value OperandTiles::isUnmasked(Value first, Value length) {
  if (!site.mask) return build(build.boolean(true));
  const Value least = extremeOf(*site.mask, false);
  const Value step = first.wide() + skipped_;
  return site.mask->coefficient(site.loops.back()->variable) == 1 ? least + step >= 0
                                                                  : least >= step + length - 1;
}

void OperandTiles::replaceLoops(Block& computation, Emit emit) {
  forEachBlock(computation, [&](Block& block) {
    const auto position = llvm::find(block, site.loops.front());
    if (position == block.end()) return;
    const Block chunked = build.collect([&] {
      if (site.mask) {
        const Value most = extremeOf(*site.mask, true);
        const Value whole = build(site.count);
        const bool rises = site.mask->coefficient(site.loops.back()->variable) == 1;
        if (rises) skipped_ = build.let((most * -1).max(0).min(whole - 1));
        count_ = build.let((rises ? whole - skipped_ : (most + 1).max(1).min(whole)).narrow());
      }
      emit();
    });
    block.insert(block.erase(position), chunked.begin(), chunked.end());
  });
}

}  // namespace toyc::lower
