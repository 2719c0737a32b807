#include "gpu_lower/transform/time_tiles/stencil.h"

#include <llvm/ADT/STLExtras.h>

#include <array>
#include <cmath>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/dependence.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/variation.h"
#include "gpu_lower/transform/regions/spare_buffers.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr unsigned kMaxRank = 3;
constexpr int64_t kMaxOffset = 4;
constexpr int64_t kMaxMargin = 32;
constexpr int64_t kMaxCoordinate = int64_t{1} << 30;
/// In additions.
constexpr size_t kDivisionCost = 12;
constexpr size_t kCallCost = 30;

bool isPlain(const Type* type) {
  const bool hasFields = type->is(TypeKind::Record) || type->is(TypeKind::Tuple);
  return hasFields ? !type->fields.empty() &&
                         llvm::all_of(type->fields, [](const Field& field) { return isPlain(field.type); })
                   : type->isNumber() || type->is(TypeKind::Bool) || type->is(TypeKind::Enum);
}

bool isCheapDivisor(const Expr& divisor) {
  int exponent = 0;
  return divisor.isConstant() &&
         (!divisor.type->is(TypeKind::Real) || std::frexp(divisor.real, &exponent) == 0.5);
}

/// The access that says which cell an iteration stands for: its store, or with none its first read.
const Access* leadOf(const Nest& loop) {
  for (const Access& access : loop.accesses) {
    if (access.writes) return &access;
  }
  return loop.accesses.empty() ? nullptr : &loop.accesses.front();
}

class StencilFinder {
 public:
  StencilFinder(Region& region, const Borders& borders, std::vector<Variable*> totals) : region_(region) {
    stencil_.borders = borders;
    stencil_.totals = std::move(totals);
  }

  std::optional<Stencil> find() {
    for (const Nest& step : region_.steps()) {
      const bool stores = !step.outputs().empty() || (step.isLoop() && !stencil_.totals.empty());
      if (stores ? !isHarmless(step) : step.isOpaque || (step.isLoop() && step.mayFail)) return std::nullopt;
      if (stores) loops_.push_back(&step);
      stencil_.runsSingly |= !stores && (step.isLoop() || !isBookkeeping(step));
    }
    if (loops_.empty() || (!stencil_.runsSingly && !findStepConstants())) return std::nullopt;
    for (const Nest* loop : loops_) {
      const auto isApart = [&](const Nest* other) { return region_.assumeNoAliases(*loop, *other); };
      if (!region_.assumeLaunches(*loop) || !llvm::all_of(loops_, isApart) || !addSweep(*loop))
        return std::nullopt;
    }
    for (size_t array = 0; array < stencil_.arrays.size(); ++array) {
      if (!classify(array)) return std::nullopt;
    }
    const bool carries = llvm::any_of(stencil_.arrays, [&](const GridArray& array) {
      return array.kind == GridArray::Carried &&
             llvm::any_of(loops_, [&](const Nest* loop) { return loop->reads(array.descriptor); });
    });
    if (!carries || llvm::all_of(stencil_.sweeps, [](const GridSweep& sweep) { return sweep.isBorder(); }))
      return std::nullopt;
    return assumeCompact() && assumeWrapsFit() && assumeBystandersSeeAll()
               ? std::optional(std::move(stencil_))
               : std::nullopt;
  }

 private:
  bool findStepConstants() {
    stencil_.counter = region_.frame().variable;
    const Variation variation(region_.body(), {{stencil_.counter, 1}});
    for (Stmt* stmt : region_.body()) {
      if (stmt->loop != nullptr || variation.of(*stmt) == 0) continue;
      if (stmt->kind == StmtKind::Intrinsic ||
          (stmt->function != nullptr && stmt->function->gpuSymbol.empty()))
        return false;
      stencil_.stepConstants.push_back(stmt);
    }
    return true;
  }

  /// The rim of a tile computes with wrong values, which must not lead to a fault.
  bool isHarmless(const Nest& step) {
    const auto isSteady = [&](const Expr* place) {
      return isTimeless(place) || llvm::is_contained(stencil_.totals, place->variable);
    };
    if (!step.isSimpleLoop() || step.mayFail || !step.hiddenReads.empty() ||
        (!step.stmt->loop->reductions.empty() && stencil_.totals.empty()) ||
        !step.stmt->blocks[kSetup].empty() || !llvm::all_of(step.variables, isSteady) ||
        anyStmt(step.stmt->blocks[kBody], isAtomic))
      return false;
    bool isSafe = llvm::none_of(step.accesses, [](const Access& access) {
      return (access.writes && access.subscripts.empty()) ||
             llvm::is_contained(access.positions, std::nullopt);
    });
    const Block& body = step.stmt->blocks[kBody];
    forEachStmt(body,
                [&](const Stmt& stmt) { stencil_.cost += stmt.kind == StmtKind::Call ? kCallCost : 0; });
    forEachExpr(body, [&](const Expr* expr) {
      const bool divides = expr->op == Op::Divide || expr->op == Op::Remainder;
      const bool isReal = expr->type->is(TypeKind::Real);
      const bool takesChances = (divides && !isReal) || expr->op == Op::Component ||
                                expr->op == Op::ObjectField || expr->op == Op::StringByte ||
                                (expr->op == Op::Element && !isHeapElement(expr));
      if (takesChances) {
        isSafe &= llvm::all_of(
            llvm::drop_begin(expr->operands, expr->op == Op::ObjectField ? 0 : 1),
            [&](const Expr* operand) { return region_.analysis().invariant(operand) != nullptr; });
      }
    });
    std::set<const Expr*, ExprOrder> seen;
    forEachStmt(body, [&](const Stmt& stmt) {
      for (const Expr* operand : stmt.operands) addCost(operand, seen);
    });
    return isSafe;
  }

  /// Counts each value once, and no choice that an interior tile does not make.
  void addCost(const Expr* expr, std::set<const Expr*, ExprOrder>& seen) {
    const auto isFar = [&](const Expr* part) {
      return part->variable != nullptr && part->variable == stencil_.borders.areFar;
    };
    if (expr->op == Op::Conditional && anyExpr((*expr)[0], isFar)) return addCost((*expr)[1], seen);
    if (expr->operands.empty() || !seen.insert(expr).second) return;
    for (const Expr* operand : expr->operands) addCost(operand, seen);
    if (expr->isPlace() || expr->op == Op::Field || expr->op == Op::Aggregate ||
        region_.analysis().analyze(expr))
      return;
    const bool divides = expr->op == Op::Divide || expr->op == Op::Remainder;
    stencil_.cost += !divides ? 1 : isCheapDivisor(*(*expr)[1]) ? 2 : kDivisionCost;
  }

  /// Coordinates and distances between elements fit 32 bits, and no sweep reaches far beyond the first full
  /// one, so tiles have work to do.
  bool assumeCompact() {
    Builder& build = region_.build;

    const GridBox& full = stencil_.fullSweep().box;
    for (size_t dimension = 0; dimension < stencil_.rank; ++dimension) {
      if (!region_.assumeAtMost(full.size[dimension], kMaxCoordinate)) return false;
      for (const GridSweep& sweep : stencil_.sweeps) {
        const Polynomial start = sweep.box.low[dimension] - full.low[dimension];
        if (!region_.assumeAtMost(-kMaxMargin, start) ||
            !region_.assumeAtMost(start + sweep.box.size[dimension], full.size[dimension] + kMaxMargin))
          return false;
      }
      for (const GridArray& array : stencil_.arrays) {
        const Polynomial& low = array.box.low[dimension];
        if (!region_.assumeAtMost(-kMaxCoordinate, low) ||
            !region_.assumeAtMost(1, array.box.size[dimension]) ||
            !region_.assumeAtMost(low + array.box.size[dimension], kMaxCoordinate))
          return false;
      }
    }
    return llvm::all_of(stencil_.arrays, [&](const GridArray& array) {
      const Expr* step =
          stencil_.rank == 1 ? build.constant(1) : region_.partOf(array.descriptor, {kArraySteps, 0});
      step = region_.analysis().invariant(step);
      return step != nullptr &&
             region_.assumeAtMost(array.box.size[0] * Polynomial::atom(step), 2 * kMaxCoordinate);
    });
  }

  /// Along a dimension that wraps, every sweep and every array spans the grid.
  bool assumeWrapsFit() {
    const GridBox& full = stencil_.fullSweep().box;
    const auto spans = [&](const auto& part) {
      for (size_t dimension = 0; dimension < stencil_.rank; ++dimension) {
        if (stencil_.borders.wraps(dimension) &&
            (!region_.assumeEqual(part.box.low[dimension], full.low[dimension]) ||
             !region_.assumeEqual(part.box.size[dimension], full.size[dimension])))
          return false;
      }
      return true;
    };
    const auto isTapped = [&](const GridSweep& sweep) {
      return sweep.runsAnywhere || stencil_.borders.periodic == 0 || !readsUntappedGrid(sweep);
    };
    return llvm::all_of(stencil_.sweeps, spans) && llvm::all_of(stencil_.arrays, spans) &&
           llvm::all_of(stencil_.sweeps, isTapped);
  }

  /// Only the loads of a tile wrap.
  bool readsUntappedGrid(const GridSweep& sweep) const {
    return llvm::any_of(sweep.step->accesses, [&](const Access& access) {
      return access.positions.size() == stencil_.rank &&
             llvm::none_of(sweep.taps, [&](const Tap& tap) { return tap.element == access.element; });
    });
  }

  /// A loop that only reads stands before or after the sweeps, and finds all that it reads of theirs in
  /// whichever buffer is current.
  bool assumeBystandersSeeAll() {
    const GridBox& full = stencil_.fullSweep().box;
    const auto isWhole = [&](const GridArray& array) {
      for (size_t dimension = 0; dimension < stencil_.rank; ++dimension) {
        const Polynomial start = array.box.low[dimension] - full.low[dimension];
        if (!region_.assumeAtMost(-stencil_.reach[dimension], start) ||
            !region_.assumeAtMost(start + array.box.size[dimension],
                                  full.size[dimension] + stencil_.reach[dimension]))
          return false;
      }
      return array.kind == GridArray::Carried;
    };
    return llvm::all_of(region_.steps(), [&](const Nest& step) {
      if (!step.isLoop() || llvm::is_contained(loops_, &step)) return true;
      const auto isSeen = [&](const GridArray& array) {
        return array.kind == GridArray::Input || !step.reads(array.descriptor) || isWhole(array);
      };
      return (&step < loops_.front() || &step > loops_.back()) && llvm::all_of(stencil_.arrays, isSeen) &&
             llvm::all_of(loops_, [&](const Nest* loop) { return region_.assumeNoAliases(*loop, step); });
    });
  }

  bool isWritten(const Variable* array) const {
    return llvm::any_of(loops_, [&](const Nest* loop) { return loop->writes(array); });
  }

  static bool isAligned(const Access& access, const std::vector<int>& axes) {
    const Type* element = access.array->type->element;
    return access.array->type->storage != Storage::StridedSlice && isPlain(element) &&
           layoutOf(element).size <= kWidestAccess &&
           llvm::equal(access.subscripts, axes, [](const Subscript& subscript, int axis) {
             return subscript.axis == axis && (axis == Subscript::kNoAxis || subscript.stride == 1);
           });
  }

  /// The positions that the loop uses in an array when its indices are 0: those of its store. In one that
  /// it only reads, those with the indices of that store if its reads surround those, or else their middle.
  std::vector<Polynomial> anchorOf(const Nest& loop, const Access& first) {
    const Access& store = *leadOf(loop);
    std::vector<Polynomial> anchor;
    for (size_t dimension = 0; dimension < first.subscripts.size(); ++dimension) {
      const Polynomial& base = first.subscripts[dimension].offset;
      int64_t least = 0;
      int64_t greatest = 0;
      for (const Access& access : loop.accesses) {
        if (access.array != first.array || access.subscripts.empty()) continue;
        const int64_t distance = std::clamp((access.subscripts[dimension].offset - base).constantTerm(),
                                            -4 * kMaxOffset, 4 * kMaxOffset);
        if (access.writes) {
          least = greatest = distance;
          break;
        }
        least = std::min(least, distance);
        greatest = std::max(greatest, distance);
      }
      const int64_t stored = (store.subscripts[dimension].offset + firstIndexOf(store.array, dimension) -
                              firstIndexOf(first.array, dimension) - base)
                                 .constantTerm();
      anchor.push_back(base + (least <= stored && stored <= greatest ? stored : (least + greatest) / 2));
    }
    return anchor;
  }

  Polynomial firstIndexOf(Variable* array, unsigned dimension) {
    const std::optional<Affine> low = region_.analysis().analyze(
        region_.partOf(array, {kArrayDomain, kDomainRanges, dimension, kRangeLow}));
    return low ? low->offset : 0;
  }

  GridArray* find(const Variable* descriptor) {
    const auto found = llvm::find_if(stencil_.arrays,
                                     [&](const GridArray& array) { return array.descriptor == descriptor; });
    return found != stencil_.arrays.end() ? &*found : nullptr;
  }

  bool addSweep(const Nest& loop) {
    const Access* store = leadOf(loop);
    if (store == nullptr || store->subscripts.empty() || !isOneToOne(loop, *store)) return false;
    if (stencil_.sweeps.empty()) {
      stencil_.rank = store->subscripts.size();
      stencil_.reach.resize(stencil_.rank);
      travels_.fill(stencil_.reach);
    }
    GridSweep sweep;
    sweep.step = &loop;
    for (const Subscript& subscript : store->subscripts) {
      sweep.axes.push_back(subscript.axis);
      sweep.box.size.push_back(subscript.axis == Subscript::kNoAxis ? 1 : loop.counts[subscript.axis]);
    }
    const size_t fixed = llvm::count(sweep.axes, Subscript::kNoAxis);
    if (sweep.axes.size() != stencil_.rank || stencil_.rank > kMaxRank ||
        (fixed + loop.counts.size() != stencil_.rank &&
         !(fixed == stencil_.rank &&
           llvm::all_of(loop.counts, [](const Polynomial& count) { return count == 1; }))))
      return false;
    sweep.box.low = placeOnGrid(loop, *store, sweep.axes);

    std::array<Offsets, 2> reach = {Offsets(stencil_.rank), Offsets(stencil_.rank)};
    for (const Access& access : loop.accesses) {
      std::optional<Tap> tap = makeTap(sweep, access);
      if (!tap && isWritten(access.array)) return false;
      if (!tap) {
        stencil_.streamsInput |= access.subscripts.empty() && !sweep.isBorder();
        sweep.runsAnywhere &=
            !access.subscripts.empty() && llvm::all_of(access.subscripts, [](const Subscript& subscript) {
              return subscript.axis == Subscript::kNoAxis;
            });
        continue;
      }
      for (const auto& [down, up, offset] : llvm::zip(reach[0], reach[1], tap->offsets)) {
        down = std::max(down, -offset);
        up = std::max(up, offset);
      }
      sweep.taps.push_back(std::move(*tap));
    }
    for (size_t dimension = 0; dimension < stencil_.rank; ++dimension) {
      stencil_.reach[dimension] = std::max(travels_[0][dimension] += reach[0][dimension],
                                           travels_[1][dimension] += reach[1][dimension]);
    }
    std::set<std::pair<size_t, bool>> moved;
    for (const Tap& tap : sweep.taps) {
      if (moved.emplace(tap.array, tap.writes).second)
        stencil_.traffic += std::max<size_t>(tap.element->type->fields.size(), 1);
    }
    stencil_.sweeps.push_back(std::move(sweep));
    return true;
  }

  /// Where the loop's first iteration lies, going by an array that is on the grid already.
  std::vector<Polynomial> placeOnGrid(const Nest& loop, const Access& store, const std::vector<int>& axes) {
    const auto isPlaced = [&](const Access& access) {
      return find(access.array) != nullptr && isAligned(access, axes);
    };
    const auto other = llvm::find_if(loop.accesses, isPlaced);
    const Access& guide = isPlaced(store) || other == loop.accesses.end() ? store : *other;
    if (stencil_.sweeps.empty()) return std::vector<Polynomial>(axes.size());
    std::vector<Polynomial> low = anchorOf(loop, guide);
    if (const GridArray* array = find(guide.array)) {
      for (const auto& [position, shift] : llvm::zip(low, array->box.low)) position = position + shift;
    }
    return low;
  }

  std::optional<Tap> makeTap(const GridSweep& sweep, const Access& access) {
    if (!isAligned(access, sweep.axes) || (sweep.isBorder() && !isWritten(access.array))) return std::nullopt;
    if (find(access.array) == nullptr) {
      GridArray array;
      array.descriptor = access.array;
      for (const auto& [dimension, position] : llvm::enumerate(anchorOf(*sweep.step, access))) {
        const std::optional<Polynomial> size = region_.sizeOf(access.array, dimension);
        if (!size) return std::nullopt;
        array.box.low.push_back(sweep.box.low[dimension] - position);
        array.box.size.push_back(*size);
      }
      stencil_.arrays.push_back(std::move(array));
    }
    const GridArray& array = *find(access.array);
    Tap tap = {access.element, static_cast<size_t>(&array - stencil_.arrays.data()), {}, access.writes};
    for (size_t dimension = 0; dimension < stencil_.rank; ++dimension) {
      const Polynomial cell = access.subscripts[dimension].offset + array.box.low[dimension];
      const int64_t offset = (cell - sweep.box.low[dimension]).constantTerm();
      // In an array that the sweep writes, any other cell than its own is a race, unless a condition picks
      // the cells that it stores. It then reads none of those, and its iterations may run in any order.
      const auto storesAlways = [&](const Access& store) {
        return store.array == access.array && store.writes && store.guards.empty();
      };
      const bool isRace = offset != 0 && llvm::any_of(sweep.step->accesses, storesAlways) &&
                          sweep.axes[dimension] != Subscript::kNoAxis;
      if (offset < -kMaxOffset || offset > kMaxOffset || isRace || (offset != 0 && access.writes))
        return std::nullopt;
      const bool isKnown = region_.areEqual(cell, sweep.box.low[dimension] + offset);
      if (!isKnown && (sweep.isBorder() || !isWritten(access.array) ||
                       !region_.assumeEqual(cell, sweep.box.low[dimension] + offset)))
        return std::nullopt;
      tap.offsets.push_back(offset);
    }
    return tap;
  }

  bool classify(size_t index) {
    GridArray& array = stencil_.arrays[index];
    Variable* descriptor = array.descriptor;
    if (region_.allocationOf(descriptor) != nullptr) {
      array.kind = GridArray::Temporary;
      return region_.isTemporary(descriptor);
    }
    const size_t writers = llvm::count_if(loops_, [&](const Nest* loop) { return loop->writes(descriptor); });
    if (writers == 0) return true;
    const Nest& first = **llvm::find_if(
        loops_, [&](const Nest* loop) { return loop->reads(descriptor) || loop->writes(descriptor); });
    const auto isOfArray = [&](const Access& access) { return access.array == descriptor; };
    const Access& earliest = *llvm::find_if(first.accesses, isOfArray);
    const auto isStoredFirst = [&](const Access& access) {
      return !isOfArray(access) || !access.reads ||
             (!earliest.reads && earliest.guards.empty() && access.stmt != earliest.stmt);
    };
    const bool isRewritten =
        writers == 1 && first.alwaysStores(descriptor) && llvm::all_of(first.accesses, isStoredFirst);
    array.kind = isRewritten ? GridArray::Rewritten : GridArray::Carried;
    return isRewritten || canHaveSpare(region_, descriptor);
  }

  Region& region_;
  std::vector<const Nest*> loops_;
  /// How far a change travels in one iteration, each way.
  std::array<Offsets, 2> travels_;
  Stencil stencil_;
};

}  // namespace

bool GridSweep::writes(size_t array) const {
  return llvm::any_of(taps, [&](const Tap& tap) { return tap.writes && tap.array == array; });
}

std::vector<Reduction> Stencil::reductions() const {
  std::vector<Reduction> found(totals.size());
  for (const GridSweep& sweep : sweeps) {
    for (const Reduction& reduction : sweep.step->stmt->loop->reductions)
      found[llvm::find(totals, reduction.target->variable) - totals.begin()] = reduction;
  }
  return found;
}

std::optional<Stencil> findStencil(Region& region, const Borders& borders, std::vector<Variable*> totals) {
  if (!region.repeats()) return std::nullopt;
  return StencilFinder(region, borders, std::move(totals)).find();
}

}  // namespace toyc::lower
