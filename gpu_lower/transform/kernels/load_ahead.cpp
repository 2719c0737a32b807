#include "gpu_lower/transform/kernels/load_ahead.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/nest.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "gpu_lower/transform/kernels/separate_arrays.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Of registers, for one batch of steps. A thread holds two.
constexpr int64_t kBatchBytes = 256;
constexpr size_t kLargestBatch = 500;
constexpr int64_t kMostSteps = 32;
constexpr int64_t kFewestSteps = 4;

bool isPlainLoop(const Stmt& loop) {
  return loop.kind == StmtKind::For && !breaksOut(loop.blocks[0]) &&
         !anyStmt(loop.blocks[0], [](const Stmt& stmt) {
           return isLoop(stmt) || stmt.kind == StmtKind::Intrinsic ||
                  (stmt.kind == StmtKind::Call && !stmt.function->isPure);
         });
}

/// Whether its loop may store what `load` reads, before it does.
bool followsStore(const Nest& nest, const Access& load) {
  return llvm::any_of(nest.accesses, [&](const Access& store) {
    if (!store.writes || store.array != load.array || !llvm::is_contained(store.loops, load.loops.back()))
      return false;
    return store.positions.front() != load.positions.front() || (&store < &load && store.stmt != load.stmt);
  });
}

class Batcher {
 public:
  explicit Batcher(Draft& draft)
      : draft_(draft),
        analysis_(draft.program(), draft.parallel),
        build_(draft.program(), draft.parallel.span) {}

  size_t run() {
    const Nest nest = describeNest(draft_.parallel, analysis_);
    llvm::MapVector<Stmt*, std::vector<const Access*>> loops;
    for (const Access& access : nest.accesses) {
      if (!canLoadEarly(nest, access)) continue;
      std::vector<const Access*>& loads = loops[access.loops.back()];
      if (llvm::none_of(loads, [&](const Access* known) { return equal(known->element, access.element); }))
        loads.push_back(&access);
    }
    return llvm::count_if(loops, [&](const auto& entry) { return batch(*entry.first, entry.second); });
  }

 private:
  bool canLoadEarly(const Nest& nest, const Access& access) {
    const std::optional<Affine>& offset = access.positions.front();
    if (access.writes || access.loops.empty() || !offset || !offset->narrowings.empty()) return false;
    const Stmt& loop = *access.loops.back();
    const BufferAccess place = draft_.resolve(access.element);
    // What every thread reads is in the cache already.
    const auto isIndex = [&](const Affine::Term& term) {
      return llvm::is_contained(draft_.parallel.loop->indices, term.counter);
    };
    // The early value takes the place of every read of the element.
    const auto isStale = [&](const Access& other) {
      return other.reads && other.loops == access.loops && equal(other.element, access.element) &&
             followsStore(nest, other);
    };
    return isPlainLoop(loop) && llvm::any_of(offset->terms, isIndex) &&
           !offset->coefficient(loop.variable).isZero() && place && isPrivateToItsAccesses(*place.buffer) &&
           llvm::none_of(nest.accesses, isStale) && llvm::is_contained(loop.blocks[0], access.stmt) &&
           draft_.alwaysInside(analysis_, place) != nullptr;
  }

  bool batch(Stmt& loop, const std::vector<const Access*>& loads) {
    int64_t bytes = 0;
    for (const Access* load : loads) bytes += std::max<int64_t>(layoutOf(load->element->type).size, 4);
    const int64_t steps =
        std::min({kBatchBytes / bytes, kMostSteps,
                  static_cast<int64_t>(kLargestBatch / (estimateSize(loop.blocks[0]) + 1))}) &
        -kFewestSteps;
    if (steps == 0 || (loop.operands[0]->isConstant() && loop.operands[0]->integer < 4 * steps)) return false;
    for (const Access* load : loads)
      draft_.require(draft_.alwaysInside(analysis_, draft_.resolve(load->element)));
    Block code = build_.collect([&] {
      const Value count = build_.let(loop.operands[0]);
      const Value done = build_.var(build_.zero(count->type));
      build_.branch(count >= 2 * steps, [&] { runBatches(loop, loads, steps, count, done); });
      const Value rest = build_.let(done);
      build_.times(count - rest, [&](Value step) {
        Substitution counter = {{loop.variable, rest + step}};
        build_.append(clone(build_.program, loop.blocks[0], counter));
      });
    });
    loop = {.kind = StmtKind::Scope, .span = loop.span, .blocks = {std::move(code)}};
    return true;
  }

  void runBatches(const Stmt& loop, const std::vector<const Access*>& loads, int64_t steps, Value count,
                  Value done) {
    const auto fetch = [&](Value first) {
      Exprs values;
      for (int64_t step = 0; step < steps; ++step) {
        for (const Access* load : loads) {
          const Expr* offset = substitute(build_.program, load->positions.front()->toExpr(build_),
                                          {{loop.variable, first + step}});
          values.push_back(bufferElement(build_, *draft_.resolve(load->element).buffer, offset,
                                         static_cast<unsigned>(load->element->integer)));
        }
      }
      return values;
    };
    Exprs held;
    for (const Expr* value : fetch(build_(build_.zero(count->type)))) held.push_back(build_.var(value));
    build_.stride(done, count - ((2 * steps) - 1), build_(build_.constant(steps, count->type)),
                  [&](Value first) {
                    Exprs present;
                    for (const Expr* value : held) present.push_back(build_.snapshot(value));
                    for (const auto& [place, value] : llvm::zip(held, fetch(first + steps)))
                      build_.assign(place, value);
                    for (int64_t step = 0; step < steps; ++step) {
                      Substitution renamed = {{loop.variable, first + step}};
                      const Block body = clone(build_.program, loop.blocks[0], renamed);
                      for (const auto& [index, load] : llvm::enumerate(loads))
                        replaceReads(build_.program, body, substitute(build_.program, load->element, renamed),
                                     present[(step * loads.size()) + index]);
                      build_.append(body);
                    }
                    build_.assign(done, first + steps);
                  });
  }

  Draft& draft_;
  AffineAnalysis analysis_;
  Emitter build_;
};

}  // namespace

size_t loadAhead(Draft& draft) { return Batcher(draft).run(); }

}  // namespace toyc::lower
