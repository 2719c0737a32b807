#include "gpu_lower/transform/kernels/tables.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/MathExtras.h>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/kernels/row_updates.h"
#include "gpu_lower/transform/kernels/split_body.h"
#include "gpu_lower/transform/kernels/transpose_rows.h"
#include "gpu_lower/transform/kernels/warps.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kFewestLoads = 4;
constexpr int64_t kFewestSteps = 4;

class Table {
 public:
  Table(Draft& draft, Emitter& build, const Nest& nest, Stmt& loop)
      : launch_(draft.launch()), build_(build), loop_(loop) {
    runs_ = findRuns(draft, nest, RowBuffer::kBytes, [&](const Access& access, const Affine& offset) {
      return access.loops.size() == 1 && offset.terms.size() == 1 && offset.terms[0].counter == loop.variable;
    });
    // A lone element is no cheaper to read from shared memory.
    llvm::erase_if(runs_, [](const Run& run) { return run.length == 1; });
    for (const Run& run : runs_) {
      starts_.push_back(rowBytes_);
      rowBytes_ += static_cast<int64_t>(llvm::alignTo(run.bytes(), kWidestAccess));
      rowsAtOnce_ = std::max(rowsAtOnce_, kWarpSize / run.width());
      loads_ += run.loads.size();
    }
  }

  bool pays() const { return loads_ >= kFewestLoads && rows() >= kFewestSteps; }

  void emit(RowBuffer& buffer, Value count) {
    build_.stride(build_.int32(0), count, build_.int32(rows()), [&](Value first) {
      for (size_t index = 0; index < runs_.size(); ++index) {
        const Run& run = runs_[index];
        buffer.forEachShare(rows(), run.width(), [&](Value row, Value column) {
          build_.assign(elementsOf(buffer, index, row)[column],
                        buffer.load(run, {{loop_.variable, (first + row).to(loop_.variable->type)}}, column));
        });
      }
      const Block steps = build_.collect([&] {
        build_.times((count - first).min(rows()), [&](Value row) {
          build_.declare(loop_.variable, (first + row).to(loop_.variable->type));
          readFrom(buffer, row, loop_.blocks[0]);
        });
      });
      appendUnswitched(steps);
    });
  }

 private:
  int64_t rows() const {
    return static_cast<int64_t>(llvm::bit_floor(static_cast<uint64_t>(RowBuffer::kBytes / rowBytes_))) &
           -rowsAtOnce_;
  }

  /// A choice that is the same throughout the launch is made outside the steps.
  void appendUnswitched(const Block& steps) {
    const Expr* condition = nullptr;
    anyStmt(steps, [&](const Stmt& stmt) {
      if (stmt.kind == StmtKind::If && !stmt.blocks[1].empty() && launch_.isInvariant(stmt.operands[0]))
        condition = stmt.operands[0];
      return condition != nullptr;
    });
    if (condition == nullptr) return build_.append(steps);
    const auto appendFor = [&](bool outcome) {
      Substitution renamed;
      Block copy = clone(build_.program, steps, renamed);
      rewrite(build_.program, copy,
              [&](const Expr* expr) { return equal(expr, condition) ? build_.boolean(outcome) : expr; });
      simplify(build_.program, copy);
      build_.append(copy);
    };
    build_.branch(condition, [&] { appendFor(true); }, [&] { appendFor(false); });
  }

  Value elementsOf(RowBuffer& buffer, size_t run, Value row) {
    return buffer.at((row * rowBytes_) + starts_[run], runs_[run].type());
  }

  void readFrom(RowBuffer& buffer, Value row, const Block& block) {
    const auto read = [&](const Expr* expr) -> const Expr* {
      for (const auto& [index, run] : llvm::enumerate(runs_)) {
        const auto found =
            llvm::find_if(run.loads, [&](const auto& load) { return equal(load.first, expr); });
        if (found != run.loads.end())
          return build_.readWide(elementsOf(buffer, index, row), build_.int64(found->second), kWidestAccess);
      }
      return expr;
    };
    for (Stmt* stmt : block) {
      forEachOperand(*stmt, [&](const Expr*& operand) { operand = rewrite(build_.program, operand, read); });
      for (Block& inner : stmt->blocks) inner = build_.collect([&] { readFrom(buffer, row, inner); });
      build_.append(Block{stmt});
    }
  }

  const LaunchValues& launch_;
  Emitter& build_;
  Stmt& loop_;
  std::vector<Run> runs_;
  /// Where each is in a row of shared memory, in bytes.
  std::vector<int64_t> starts_;
  int64_t rowBytes_ = 0;
  int64_t rowsAtOnce_ = 1;
  size_t loads_ = 0;
};

}  // namespace

size_t shareTables(Draft& draft) {
  SplitBody body = splitBody(draft, draft.body());
  Stmt parallel = withBody(draft.parallel, body.computation);
  AffineAnalysis analysis(draft.program(), parallel);
  const Nest nest = describeNest(parallel, analysis);
  Block start;
  Emitter build(draft.program(), parallel.span, &start);
  for (Stmt*& loop : body.computation) {
    if (loop->kind != StmtKind::For || loop->label != 0 || breaksOut(loop->blocks[0])) continue;
    const Expr* count = draft.atLaunch(analysis, loop->operands[0]);
    Table table(draft, build, nest, *loop);
    if (count == nullptr || !table.pays()) continue;
    draft.require((build(count) >= kFewestSteps) & (build(count) <= kNarrowCount));
    RowBuffer buffer(draft, build);
    const std::optional<RowStore> store = takeRowStore(draft, body);
    loadOwnRows(draft, build, buffer, nest, body.computation);
    Block chunks = build.collect([&] { table.emit(buffer, build(count).narrow()); });
    loop =
        build.program.make(Stmt{.kind = StmtKind::Scope, .span = loop->span, .blocks = {std::move(chunks)}});
    build.append(body.computation);
    if (store) storeOwnRows(draft, build, buffer, *store);
    shareRowUpdates(draft, build, body.effects);
    fillWarps(draft, start, body.effects);
    return 1;
  }
  return 0;
}

}  // namespace toyc::lower
