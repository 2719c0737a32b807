#pragma once

#include "gpu_lower/capture/draft.h"
#include "gpu_lower/plan/operands.h"

namespace toyc::lower {

/// Along one axis, an iteration's position is `origin + inTile + offset`: the tile's first, the thread's
/// first from there, both int(32), and the variable that jamming will replace.
struct StagedAxis {
  Value origin;
  Value inTile;
  ir::Variable* offset;
};

/// The indices of an axis's dimensions at an int(32) position, as int(64)s.
void placeAlong(Emitter& build, const Draft& draft, const TileAxis& axis, Value position,
                ir::Substitution& indices);

/// Shares out among a block's threads the elements that it brings to shared memory.
class OperandTiles {
 public:
  OperandTiles(Draft& loop, const BlockTile& tile, const StagedAxis& alongX, const StagedAxis& alongY,
               StagingSite found);

  Draft& draft;
  const BlockTile& shape;
  const StagedAxis& x;
  const StagedAxis& y;
  const StagingSite site;
  Emitter build;

  /// How many of an operand's elements each thread brings.
  int sharesOf(const Operand& operand) const;
  /// Where one of them goes in the operand's tile: an int(64).
  Value slotOf(const Operand& operand, int share);
  /// The element itself, for the `length` steps from `first`. The rest of a tile repeats its last element.
  const ir::Expr* elementOf(const Operand& operand, int share, Value first, Value length);
  bool runsBackwards(const Operand& window) const;
  /// Sets the counters of the site's loops for one of its steps, `first + position`.
  void placeStep(Value first, Value position, ir::Substitution& counters);
  /// How many steps the tile needs, and how many of them are in the first chunk, which is the short one so
  /// that the loads of the others need no limit. Both are int(32).
  Value count() { return build(count_); }
  Value shortest() { return ((count() - 1) & (shape.depth - 1)) + 1; }
  /// Whether the site's mask lets every iteration of the tile take the `length` steps from `first`.
  Value isUnmasked(Value first, Value length);

  /// Puts what `emit` makes in the place of the site's loops.
  void replaceLoops(ir::Block& computation, ir::Emit emit);

 private:
  std::pair<Value, Value> coordinates(const Operand& operand, int share);
  /// The greatest or least that the mask is in the tile, at the loop's first step.
  Value extremeOf(const Affine& mask, bool isGreatest);

  /// Steps are numbered from the first that the tile needs, which this int(64) is.
  const ir::Expr* skipped_;
  const ir::Expr* count_;
};

}  // namespace toyc::lower
