#pragma once

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <optional>
#include <vector>

#include "gpu_lower/transform/regions/region.h"
#include "gpu_lower/transform/time_tiles/borders.h"

namespace toyc::lower {

/// An integer for each dimension of a grid.
using Offsets = llvm::SmallVector<int64_t, 3>;

/// A rectangle of the grid that the arrays of a stencil have in common.
struct GridBox {
  std::vector<Polynomial> low;
  std::vector<Polynomial> size;
};

/// An array whose elements a tile keeps in registers.
struct GridArray {
  enum Kind : uint8_t {
    /// No sweep writes it.
    Input,
    /// An iteration reads what the one before left in it.
    Carried,
    /// One sweep writes it, before any reads it.
    Rewritten,
    /// Each iteration allocates and frees it.
    Temporary,
  };
  ir::Variable* descriptor = nullptr;
  Kind kind = Input;
  GridBox box;
};

/// A use of the cell at constant offsets from the one that an iteration stands for.
struct Tap {
  const ir::Expr* element = nullptr;
  size_t array = 0;
  Offsets offsets;
  bool writes = false;
};

/// A loop whose iterations are the cells of a box.
struct GridSweep {
  const Nest* step = nullptr;
  GridBox box;
  /// The loop's index for each dimension. `Subscript::kNoAxis` where the box is one cell thick, as a border
  /// is.
  std::vector<int> axes;
  std::vector<Tap> taps;
  /// Its body, with values for the taps, is safe to run for cells outside the box too.
  bool runsAnywhere = true;

  bool isBorder() const { return llvm::is_contained(axes, Subscript::kNoAxis); }
  bool writes(size_t array) const;
};

/// The body of a For as sweeps over one grid.
struct Stencil {
  unsigned rank = 0;
  std::vector<GridArray> arrays;
  std::vector<GridSweep> sweeps;
  /// How far a change travels in one iteration.
  Offsets reach;
  /// Roughly how many instructions the sweeps take for one cell.
  size_t cost = 0;
  /// The For's counter, and the statements that compute constants from it.
  const ir::Variable* counter = nullptr;
  ir::Block stepConstants;
  /// Each iteration reads another part of some array.
  bool streamsInput = false;
  Borders borders;
  /// What the sweeps reduce into. A launch finds their values in each of its iterations.
  std::vector<ir::Variable*> totals;
  /// How many numbers the sweeps would load and store for one cell, if each were a kernel.
  size_t traffic = 0;
  /// A launch runs one iteration: the For also has loops that only read, or statements of the host, or its
  /// sweeps are costly.
  bool runsSingly = false;

  /// The reduction into each total.
  std::vector<ir::Reduction> reductions() const;
  /// The first that is no border.
  const GridSweep& fullSweep() const {
    return *llvm::find_if_not(sweeps, [](const GridSweep& sweep) { return sweep.isBorder(); });
  }
};

/// Succeeds if the loops of the For that store anything follow each other and are sweeps: loops that cannot
/// fail, in which each iteration writes its own cell and reads the arrays that change only at constant
/// offsets from it. Adds the assumptions that this needs. With `totals`, the targets of its reductions, all
/// its loops must be sweeps.
std::optional<Stencil> findStencil(Region& region, const Borders& borders,
                                   std::vector<ir::Variable*> totals = {});

}  // namespace toyc::lower
