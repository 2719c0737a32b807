#include "gpu_lower/transform/regions/fuse_columns.h"

#include <llvm/ADT/STLExtras.h>

#include <array>
#include <cstddef>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/transform/kernels/combine.h"
#include "gpu_lower/transform/one_block.h"
#include "gpu_lower/transform/regions/spare_buffers.h"
#include "runtime/abi.h"

namespace toyc::lower {
namespace {

using namespace ir;
using toy::abi::DeviceTraits;

constexpr int64_t kMostThreads = 1024;
/// Half of a thread's registers hold its part of a row.
constexpr int64_t kColumnBytes = 128;
constexpr size_t kLargestStep = 60;
/// Fewer rows to a stripe would make the partial results as costly as the matrix, and the cache holds a
/// smaller one.
constexpr int64_t kFewestRows = 1024;
constexpr int64_t kRowsInStripe = 8;
constexpr int64_t kFewestBytes = int64_t{48} << 20;
constexpr int64_t kMostPartialBytes = int64_t{32} << 20;

/// A loop whose iteration computes, reduces a line of a matrix, and stores.
struct LineLoop {
  Stmt* outer = nullptr;
  Stmt* inner = nullptr;
  Block before;
  Block after;

  Variable* line() const { return outer->loop->indices[0]; }
  Variable* place() const { return inner->loop->indices[0]; }
  const Reductions& reductions() const { return inner->loop->reductions; }
};

std::optional<LineLoop> asLineLoop(Stmt& stmt) {
  if (!suitsOneBlock(stmt) || stmt.operands.size() != 1 || !stmt.loop->reductions.empty() ||
      !stmt.blocks[kSetup].empty())
    return std::nullopt;
  const Block& body = stmt.blocks[kBody];
  const auto nested = llvm::find_if(body, isParallel);
  if (nested == body.end()) return std::nullopt;
  const LineLoop found{&stmt, *nested, {body.begin(), nested}, {std::next(nested), body.end()}};
  const Stmt& inner = **nested;
  const Block& step = inner.blocks[kBody];
  const auto isNumber = [](const Reduction& reduction) {
    return reduction.variable->type->isNumber() && reduction.target->op == Op::Variable;
  };
  const bool suits = inner.operands.size() == 1 && !inner.loop->scan && inner.blocks[kSetup].empty() &&
                     inner.blocks[kTeardown].empty() && !found.reductions().empty() &&
                     llvm::all_of(found.reductions(), isNumber) &&
                     assignedOutside(step).size() == found.reductions().size() && onlyComputes(step) &&
                     !breaksOut(step) && !anyStmt(step, isLoop) && estimateSize(step) <= kLargestStep &&
                     onlyComputes(found.before) && !anyStmt(found.before, isLoop);
  return suits ? std::optional(found) : std::nullopt;
}

bool movesOnlyWith(const std::optional<Affine>& position, const Variable* counter) {
  return position && position->narrowings.empty() && position->terms.size() == 1 &&
         position->coefficient(counter) == 1;
}

class ColumnFuser {
 public:
  ColumnFuser(Region& region, const LineLoop& rows, const LineLoop& columns)
      : region_(region),
        rows_(rows),
        columns_(columns),
        build_(region.build.program, rows.outer->span),
        first_(describeNest(*rows.outer, region.analysis())),
        second_(describeNest(*columns.outer, region.analysis())) {}

  /// Returns what takes the place of `originals`, or nothing.
  Block run(const Block& originals) {
    const Expr* width = region_.analysis().invariant(rows_.inner->operands[0]);
    const Expr* height = region_.analysis().invariant(columns_.inner->operands[0]);
    if (width == nullptr || height == nullptr || !isLegal(originals.front() == rows_.outer)) return {};
    const int64_t bytes = layoutOf(cell_.first->type).size;
    each_ =
        kColumnBytes / std::max({bytes, layoutOf(columns_.reductions()[0].variable->type).size, int64_t{4}});
    const auto isWide = [&](Value n) { return n >= each_ * kWarpSize * 2; };
    if ((isWide(build_(width)) & (build_(height) >= kFewestRows))->isConstant(0)) return {};
    assumeRoom(region_, build_.constant(kMostPartialBytes));
    for (const Stmt* loop : originals)
      region_.remarks.emplace_back(loop->span,
                                   "fused with a neighbour that goes the other way through its matrix");
    return build_.collect([&] {
      const Value m = build_.let(height);
      const Value n = build_.let(width);
      const Value threads = build_.let(build_.int64(kWarpSize)
                                       << n.max(1).min(INT32_MAX).divideUp(each_ * kWarpSize).ceilLog2());
      const Value traits = build_(deviceTraits(build_));
      const auto ask = [&](size_t offset) { return traits[offset / sizeof(int64_t)]; };
      const Value stripes = build_.let(
          (ask(offsetof(DeviceTraits, multiprocessors)).min(kMostPartialBytes / kMostThreads / kColumnBytes) *
           kMostThreads / threads)
              .min(m / kRowsInStripe));
      const Value pays = m.equals(rows_.outer->operands[0]) & n.equals(columns_.outer->operands[0]) &
                         isWide(n) & (threads <= kMostThreads) & (m >= kFewestRows) &
                         (m >= build_.int64(kFewestBytes / bytes) / n.max(1)) &
                         (ask(offsetof(DeviceTraits, sharedBytes)) >= kMostThreads * (kColumnBytes + 8));
      build_.branch(pays, [&] { emit(m, n, threads, stripes); }, [&] { build_.append(originals); });
    });
  }

 private:
  bool isLegal(bool rowsComeFirst) {
    const auto isStraight = [](const Stmt* stmt) { return stmt->blocks.empty(); };
    if (first_.isOpaque || second_.isOpaque || first_.mayFail || second_.mayFail ||
        columns_.reductions().size() != 1 || !llvm::all_of(rows_.after, isStraight))
      return false;
    for (const Access& one : first_.accesses) {
      // Other threads of the block may still be reading what the first has stored.
      if (one.writes &&
          llvm::count_if(first_.accesses, [&](const Access& any) { return any.array == one.array; }) > 1)
        return false;
      for (const Access& other : second_.accesses) {
        if (one.array != other.array) continue;
        if (!one.writes && !other.writes) {
          if (areSameCell(one, other)) {
            cell_ = {one.element, other.element};
            origin_ = {one.positions[0]->offset, one.positions[1]->offset};
          }
        } else if (rowsComeFirst && isRowsResult(one, other)) {
          forwarded_.emplace_back(one.stmt, other.element);
        } else if (!rowsComeFirst || one.writes) {
          return false;
        }
      }
    }
    const Premises earlier = region_.assumptions;
    if (cell_.first != nullptr && region_.assumeNoAliases(first_, second_) &&
        region_.assumeNoAliases(first_, first_))
      return true;
    region_.assumptions = earlier;
    return false;
  }

  bool areSameCell(const Access& one, const Access& other) const {
    return one.positions.size() == 2 && movesOnlyWith(one.positions[0], rows_.line()) &&
           movesOnlyWith(one.positions[1], rows_.place()) &&
           movesOnlyWith(other.positions[0], columns_.place()) &&
           movesOnlyWith(other.positions[1], columns_.line()) &&
           one.positions[0]->offset == other.positions[0]->offset &&
           one.positions[1]->offset == other.positions[1]->offset && one.guards.empty() &&
           one.element->type->isNumber() && layoutOf(one.element->type).size <= 8;
  }

  bool isRowsResult(const Access& store, const Access& load) const {
    return store.writes && !store.reads && !load.writes && llvm::is_contained(load.loops, columns_.inner) &&
           store.stmt->kind == StmtKind::Assign && store.stmt->operands[0] == store.element &&
           store.positions.size() == 1 && movesOnlyWith(store.positions[0], rows_.line()) &&
           movesOnlyWith(load.positions[0], columns_.place()) &&
           store.positions[0]->offset == load.positions[0]->offset;
  }

  void emit(Value m, Value n, Value threads, Value stripes) {
    const Reduction& ofColumn = columns_.reductions()[0];
    const Expr* partials = allocateDense(build_, ofColumn.variable->type, {stripes, n});
    ParallelLoop& kernel = *appendKernel(build_, {build_.let(stripes * threads)}, [&](const Exprs&) {
                              emitStripe(m, n, threads, stripes, partials);
                            })->loop;
    kernel.blockSize = threads;
    kernel.minBlocks = 1;
    kernel.sourceLoops = rows_.outer->loop->sourceLoops;

    Substitution renamed;
    Stmt* rest = clone(build_.program, {columns_.outer}, renamed).front();
    Stmt& inner = **llvm::find_if(rest->blocks[kBody], isParallel);
    inner.operands[0] = stripes;
    inner.blocks[kBody] = build_.collect([&] {
      const Expr* part =
          build_.element(partials, {build_(inner.loop->indices[0]), build_(rest->loop->indices[0])});
      combineInto(build_, inner.loop->reductions, build_(build_.tuple({part})));
    });
    build_.append(Block{rest});
    build_.intrinsic(Intrinsic::FreeArray, {build_.arrayData(partials)});
  }

  /// A warp takes neighbouring columns. The last ones move back to fit, and so repeat some of their
  /// neighbour's.
  void emitStripe(Value m, Value n, Value threads, Value stripes, const Expr* partials) {
    const Value nominal = build_.let(build_.warp() * (each_ * kWarpSize));
    const Value start = build_.let(nominal.min((n - (each_ * kWarpSize)).narrow()) + build_.lane());
    const auto columnOf = [&](int64_t copy) { return start.wide() + (copy * kWarpSize); };
    const Value slots = build_.sharedArray(partialResults(build_, rows_.reductions())->type, 2 * kWarpSize);
    const Value turn = build_.var(build_.int32(0));
    const Reduction& ofColumn = columns_.reductions()[0];
    const Value shared = build_(build_.intrinsic(Intrinsic::SharedArray, {build_.site(), threads * each_},
                                                 build_.types.pointer(ofColumn.variable->type, true)));
    Exprs sums;
    for (int64_t copy = 0; copy < each_; ++copy)
      build_.assign(sums.emplace_back(shared[(nominal + build_.lane()).wide() + (copy * kWarpSize)]),
                    ofColumn.identity);

    build_.stride(build_.blockIndex().wide(), m, stripes, [&](Value row) {
      Substitution own = {{rows_.line(), row}};
      build_.append(clone(build_.program, rows_.before, own));
      Reductions totals = rows_.reductions();
      for (Reduction& total : totals) {
        const Expr* variable = own[total.variable] = build_.var(total.identity);
        total.variable = variable->variable;
        total.target = substitute(build_.program, total.target, own);
      }
      Exprs cells;
      for (int64_t copy = 0; copy < each_; ++copy) {
        cells.push_back(
            build_.let(build_.element((*cell_.first)[0], {row + origin_[0].toExpr(build_),
                                                          columnOf(copy) + origin_[1].toExpr(build_)})));
      }
      for (int64_t copy = 0; copy < each_; ++copy) {
        const Value earlier = build_.let(partialResults(build_, totals));
        own[rows_.place()] = columnOf(copy);
        appendStep(rows_, own, {{cell_.first, cells[copy]}});
        for (const auto [index, total] : llvm::enumerate(totals)) {
          const Value variable = build_(total.variable);
          build_.assign(variable,
                        (nominal - start <= copy * kWarpSize).select(variable, earlier.field(index)));
        }
        if (forwarded_.empty()) addToColumn(row, columnOf(copy), sums[copy], cells[copy], {});
      }
      combineLanes(build_, totals, build_.int32(kWarpSize));
      build_.assign(turn, turn ^ kWarpSize);
      combineWarps(build_, totals, build_.blockSize() >> 5, build_.let(build_.addressOf(slots[turn])));
      deliverTotals(build_, totals, build_.let(partialResults(build_, totals)));
      const Results results = finishRow(own);
      for (int64_t copy = 0; copy < each_ && !forwarded_.empty(); ++copy)
        addToColumn(row, columnOf(copy), sums[copy], cells[copy], results);
    });
    for (int64_t copy = 0; copy < each_; ++copy) {
      build_.branch(nominal - start <= copy * kWarpSize, [&] {
        build_.assign(build_.element(partials, {build_.blockIndex().wide(), columnOf(copy)}), sums[copy]);
      });
    }
  }

  /// Elements that a loop reads, with their values.
  using Results = std::vector<std::pair<const Expr*, const Expr*>>;

  /// Every thread computes what follows the row's reduction, and one stores.
  Results finishRow(Substitution& own) {
    Results results;
    for (Stmt* original : rows_.after) {
      Stmt* stmt = clone(build_.program, {original}, own).front();
      if (onlyComputes({stmt})) {
        build_.append(Block{stmt});
        continue;
      }
      stmt->operands[1] = build_.let(stmt->operands[1]);
      build_.branch(build_.thread().equals(0), [&] { build_.append(Block{stmt}); });
      for (const auto& [store, element] : forwarded_) {
        if (store == original) results.emplace_back(element, stmt->operands[1]);
      }
    }
    return results;
  }

  void addToColumn(Value row, Value column, const Expr* sum, const Expr* cell, Results results) {
    const Value total = build_.var(sum);
    Substitution own = {
        {columns_.line(), column}, {columns_.place(), row}, {columns_.reductions()[0].variable, total}};
    build_.append(clone(build_.program, columns_.before, own));
    results.emplace_back(cell_.second, cell);
    appendStep(columns_, own, results);
    build_.assign(sum, total);
  }

  void appendStep(const LineLoop& loop, Substitution& own, const Results& results) {
    const Block step = clone(build_.program, loop.inner->blocks[kBody], own);
    for (const auto& [element, value] : results) {
      const Expr* mine = substitute(build_.program, element, own);
      rewrite(build_.program, step, [&](const Expr* expr) { return equal(expr, mine) ? value : expr; });
    }
    build_.append(step);
  }

  Region& region_;
  const LineLoop& rows_;
  const LineLoop& columns_;
  Emitter build_;
  Nest first_;
  Nest second_;
  /// The stores of the rows' results that the second loop reads, with the elements by which it does.
  std::vector<std::pair<const Stmt*, const Expr*>> forwarded_;
  /// An element of the matrix as each loop names it, and its position where all counters are 0.
  std::pair<const Expr*, const Expr*> cell_;
  std::array<Polynomial, 2> origin_;
  /// How many columns a thread has.
  int64_t each_ = 0;
};

}  // namespace

size_t fuseColumns(Region& region) {
  const auto holdsNested = [](const Stmt* stmt) {
    return isParallel(stmt) && llvm::any_of(stmt->blocks[kBody], isParallel);
  };
  if (llvm::count_if(region.body(), holdsNested) < 2) return 0;
  region.update();
  region.noteArrays();
  Block& body = region.body();
  size_t count = 0;
  for (size_t first = 0; first < body.size(); ++first) {
    const std::optional<LineLoop> one = asLineLoop(*body[first]);
    size_t second = first + 1;
    while (second < body.size() && isTimelessConstant(*body[second]) &&
           isSpeculable(body[second]->operands[0]))
      ++second;
    const std::optional<LineLoop> other =
        one && second < body.size() ? asLineLoop(*body[second]) : std::nullopt;
    if (!one || !other) continue;
    const Block originals = {one->outer, other->outer};
    Block fused = ColumnFuser(region, *one, *other).run(originals);
    if (fused.empty()) fused = ColumnFuser(region, *other, *one).run(originals);
    if (fused.empty()) continue;
    ++count;
    llvm::erase_if(body, [&](const Stmt* stmt) { return llvm::is_contained(originals, stmt); });
    body.insert(body.begin() + static_cast<ptrdiff_t>(second - 1), fused.begin(), fused.end());
    first = second + fused.size() - 2;
  }
  return count;
}

}  // namespace toyc::lower
