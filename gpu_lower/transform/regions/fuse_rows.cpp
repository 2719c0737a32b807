#include "gpu_lower/transform/regions/fuse_rows.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/dependence.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/transform/launches.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// A row keeps a warp busy from this length on, and this many rows a device.
constexpr int64_t kShortestRow = 64;
constexpr int64_t kFewestRows = 128;

bool isOrdinary(const Stmt& stmt) {
  return stmt.loop != nullptr && stmt.loop->reductions.empty() && !stmt.loop->scan &&
         stmt.blocks[kTeardown].empty() && onlyComputes(stmt.blocks[kSetup]) &&
         stmt.loop->origin != LoopOrigin::Initialization && !breaksOut(stmt.blocks[kBody]);
}

bool reducesRows(const Stmt* stmt) {
  return isOrdinary(*stmt) && llvm::any_of(stmt->blocks[kBody], isParallel);
}

class RowFuser {
 public:
  explicit RowFuser(Region& region)
      : region_(region),
        build_(region.build.program, region.build.span),
        definitions_(region.outerDefinitions()) {
    for (const Stmt* stmt : region.body()) {
      if (isTimelessConstant(*stmt)) definitions_[stmt->variable] = stmt->operands[0];
    }
  }

  size_t run() {
    const Block body = region_.body();
    region_.body() = build_.collect([&] {
      for (llvm::ArrayRef<Stmt*> rest = body; !rest.empty();) {
        if (reducesRows(rest.front())) {
          rest = rest.drop_front(fuseChain(rest));
        } else {
          build_.append(Block{rest.consume_front()});
        }
      }
    });
    return merges_;
  }

 private:
  /// Returns how many statements it has dealt with.
  size_t fuseChain(llvm::ArrayRef<Stmt*> statements) {
    Stmt* fused = copyOf(statements.front());
    Block originals = {statements.front()};
    Exprs tests;
    size_t taken = 1;
    for (size_t next = 1; next < statements.size(); ++next) {
      Stmt* stmt = statements[next];
      if (isTimelessConstant(*stmt) && isSpeculable(stmt->operands[0])) continue;
      if (!isOrdinary(*stmt) || !absorb(*fused, *stmt, tests)) break;
      build_.append(Block(statements.begin() + taken, statements.begin() + next));
      originals.push_back(stmt);
      taken = next + 1;
      ++merges_;
    }
    if (originals.size() == 1) {
      build_.append(originals);
      return 1;
    }
    for (const Stmt* loop : originals)
      region_.remarks.emplace_back(loop->span, "fused with a neighbour that uses the same rows");
    build_.branch(build_.all(tests), [&] { build_.append(Block{fused}); }, [&] { build_.append(originals); });
    return taken;
  }

  Stmt* copyOf(Stmt* loop) {
    Substitution renamed;
    return clone(build_.program, {loop}, renamed).front();
  }

  Nest describe(Stmt& loop) {
    AffineAnalysis analysis(build_.program, loop, definitions_);
    return describeNest(loop, analysis);
  }

  bool absorb(Stmt& fused, Stmt& next, Exprs& tests) {
    const size_t rank = fused.operands.size();
    if (next.operands.size() == rank) return merge(fused, *copyOf(&next), tests);
    if (next.operands.size() != rank + 1 || anyStmt(next.blocks[kBody], isLoop)) return false;
    return merge(fused, *withLastNested(next), tests);
  }

  /// A copy of the loop, with its last dimension as a nested loop.
  Stmt* withLastNested(Stmt& original) {
    Stmt* loop = copyOf(&original);
    Variable* index = loop->loop->indices.back();
    const Expr* count = loop->operands.back();
    loop->loop->indices.pop_back();
    loop->operands.pop_back();
    loop->blocks[kBody] = build_.collect([&] {
      ParallelLoop& nested =
          *appendKernel(build_, {count}, [&](const Exprs&) { build_.append(loop->blocks[kBody]); })->loop;
      nested.indices = {index};
      nested.offloads = false;
    });
    return loop;
  }

  bool merge(Stmt& fused, Stmt& next, Exprs& tests) {
    const Nest first = describe(fused);
    const Nest second = describe(next);

    if (first.isOpaque || second.isOpaque || (first.mayFail && second.mayFail) ||
        !llvm::all_of(next.operands, isTimeless) || next.loop->origin == LoopOrigin::Copy)
      return false;
    Exprs needed;
    for (const auto& [mine, theirs] : llvm::zip(fused.operands, next.operands))
      needed.push_back(build_(mine).equals(theirs) & (build_(mine) > 0));
    bool rereads = false;
    for (const Access& one : first.accesses) {
      for (Access other : second.accesses) {
        if (one.array != other.array) continue;
        const bool conflicts = one.writes || other.writes;
        // Two reads meet as a read and a store would.
        other.writes = true;
        const Dependence found = dependence(first, one, second, other);
        if (conflicts && !requireSameIteration(found, needed)) return false;
        if (!rereads && found.kind == Dependence::AtDistance && found.isWithinIteration())
          rereads = requireGain(first, one, second, other, needed);
      }
    }
    const Premises earlier = region_.assumptions;
    if ((second.hasInnerLoops && !rereads) || !region_.assumeNoAliases(first, second)) {
      region_.assumptions = earlier;
      return false;
    }
    llvm::append_range(tests, needed);
    Substitution indices;
    for (const auto& [index, original] : llvm::zip(next.loop->indices, fused.loop->indices))
      indices[index] = build_.use(original);
    for (const ParallelBlock part : {kSetup, kBody})
      llvm::append_range(fused.blocks[part], clone(build_.program, next.blocks[part], indices));
    fused.loop->sourceLoops += next.loop->sourceLoops;
    return true;
  }

  bool requireSameIteration(const Dependence& found, Exprs& tests) {
    for (const Polynomial& distance : found.distance) {
      if (distance.constant().value_or(0) != 0) return false;
      tests.push_back(build_(distance.toExpr(build_)).equals(0));
    }
    return found.kind != Dependence::Unknown;
  }

  /// Whether both accesses go along a row in nested parallel loops. Adds the tests for when merging then
  /// pays.
  bool requireGain(const Nest& first, const Access& one, const Nest& second, const Access& other,
                   Exprs& tests) {
    if (one.loops.empty() || other.loops.empty() || !isParallel(one.loops.front()) ||
        !isParallel(other.loops.front()))
      return false;
    const Expr* known =
        AffineAnalysis(build_.program, *second.stmt).invariant(build_.iterationsOf(*other.loops.front()));
    if (known == nullptr || !isTimeless(known)) return false;
    // The threads of a column use a few bytes of each line, and gain less than a kernel that goes along rows.
    if (first.subscript(one.positions.back())) return false;
    tests.push_back((build_(known) >= kShortestRow) & (build_.iterationsOf(*first.stmt) >= kFewestRows));
    return true;
  }

  Region& region_;
  Emitter build_;
  Substitution definitions_;
  size_t merges_ = 0;
};

}  // namespace

size_t fuseRows(Region& region) {
  if (llvm::none_of(region.body(), reducesRows)) return 0;
  region.update();
  region.noteArrays();
  return RowFuser(region).run();
}

}  // namespace toyc::lower
