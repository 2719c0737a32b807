#pragma once

#include <optional>
#include <vector>

#include "gpu_lower/capture/draft.h"
#include "gpu_lower/plan/schedule.h"

namespace toyc::lower {

/// How a load's address moves with a tile's axes `x` and `y`, and with the counter `k` of an inner loop.
enum class Pattern : uint8_t {
  /// With `k` alone.
  Uniform,
  /// With `k` and one axis.
  AlongX,
  AlongY,
  /// With `x + k` or `x - k`, in a tile that is one row.
  Window,
  /// Outside inner loops: by one element with `y`, and by a whole row with `x`.
  Transposed,
};

/// A read-only load that a block could make for all its threads, into shared memory.
struct Operand {
  const ir::Expr* load = nullptr;
  const Buffer* buffer = nullptr;
  Affine offset;
  Pattern pattern = Pattern::Uniform;
  /// The launch's test that it is inside its buffer in every iteration.
  const ir::Expr* isInside = nullptr;
  /// Whether it is the innermost counter, and not an axis, that leads to its neighbours in memory.
  bool followsCounter = false;

  int64_t elementBytes() const { return ir::layoutOf(load->type).size; }
};

/// A step that is `sum = left * right + sum`. `left` is of the operands along `y`, and `right` of those along
/// `x`; either may also use uniform ones, and launch values.
struct ProductStep {
  const ir::Expr* sum = nullptr;
  const ir::Expr* left = nullptr;
  const ir::Expr* right = nullptr;
};

/// The operands of one inner loop, or those outside any.
struct StagingSite {
  /// Fors that every thread of a block runs alike, each of which holds only constants and the next; and their
  /// counts at launch. Together they are one loop, whose steps run `step`.
  ir::Block loops;
  ir::Exprs counts;
  ir::Block step;
  const ir::Expr* count = nullptr;
  /// If there is one, a step changes nothing where this is negative. It rises or falls by 1 with each step.
  std::optional<Affine> mask;
  /// The launch's tests that the mask is exact.
  ir::Exprs tests;
  /// What a step is, where any mask lets it count.
  std::optional<ProductStep> product;
  std::vector<Operand> operands;

  bool has(Pattern pattern) const;
  int64_t widestElement() const;
  bool suitsMatrixUnits() const;
};

/// Finds operands in the computation of a split body. `y` has no dimension for a tile that is one row.
///
/// Finds none unless the iterations can be repeated harmlessly, whatever they load: nothing may fail, and no
/// address, integer divisor or loop count may depend on loaded values.
class OperandFinder {
 public:
  OperandFinder(const Draft& draft, const ir::Block& computation);

  /// Of the first inner loop that has any that move with an axis.
  std::optional<StagingSite> inLoop(const TileAxis& x, const TileAxis& y);
  /// All that a tile stages: with rows and columns, those of later loops too, while they suit it.
  std::vector<StagingSite> sitesFor(const BlockTile& shape);
  std::optional<StagingSite> transposed(const TileAxis& alongRows, const TileAxis& alongColumns);

  /// A For's count as a launch value, or null.
  const ir::Expr* countOf(const ir::Stmt& loop) { return draft_.atLaunch(analysis_, loop.operands[0]); }

 private:
  std::optional<StagingSite> search(const ir::Block& block, const TileAxis& x, const TileAxis& y);
  std::optional<Pattern> patternIn(const StagingSite& site, const Affine& offset, const TileAxis& x,
                                   const TileAxis& y) const;
  void findMask(StagingSite& site, const TileAxis& x, const TileAxis& y);
  std::optional<ProductStep> findProduct(const StagingSite& site);
  std::vector<Operand> unconditionalLoads(const ir::Block& block);
  bool isRepeatable();

  const Draft& draft_;
  ir::Stmt parallel_;
  AffineAnalysis analysis_;
};

/// Leaves room under the limit of 48 kB for a reduction's own arrays.
inline constexpr int64_t kStagedSharedBytes = int64_t{42} << 10;
inline constexpr int64_t kMatrixSharedBytes = int64_t{96} << 10;

/// An operand's array in shared memory. Its rows are the inner loop's iterations, or for a transposed operand
/// the tile's `x`; one that is uniform or a window has a single row.
struct TileLayout {
  int rows = 1;
  int columns = 1;
  /// How far apart neighbours are, with padding that keeps the accesses of a warp in different banks.
  int rowStep = 1;
  int columnStep = 1;

  int size() const { return std::max(rows * rowStep, columns * columnStep); }
};

TileLayout layOut(const Operand& operand, const BlockTile& shape);

/// How much shared memory the operands take.
int64_t stagedBytes(const StagingSite& site, const BlockTile& shape);

/// Whether a step is one element, either way.
bool isUnit(const Polynomial& step);

}  // namespace toyc::lower
