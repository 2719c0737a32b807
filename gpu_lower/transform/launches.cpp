#include "gpu_lower/transform/launches.h"

#include "gpu_lower/model/repeated.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/scalar/passes.h"
#include "runtime/abi.h"

namespace toyc::lower {

using namespace ir;

void makeKernel(ParallelLoop& loop) {
  if (loop.origin != LoopOrigin::Copy) return;
  loop.origin = LoopOrigin::Assignment;
  loop.copyTarget = loop.copySource = nullptr;
  loop.offloads = true;
}

void countSourceLoops(Builder& build, const Expr* count) {
  if (!count->isConstant(0)) build.callRuntime("toy_count_source_loops", build.types.voidType(), {count});
}

Stmt* appendKernel(Builder& build, const Exprs& counts, llvm::function_ref<void(const Exprs&)> body) {
  ParallelLoop* loop = build.program.make(ParallelLoop{});
  loop->offloads = true;
  loop->sourceLoops = 0;
  Exprs indices;
  while (indices.size() < counts.size()) {
    Variable* index =
        loop->indices.emplace_back(build.program.makeVariable({}, build.types.integer(), build.span));
    index->isConstant = true;
    indices.push_back(build.use(index));
  }
  Stmt* stmt = build.append(StmtKind::Parallel, counts);
  stmt->loop = loop;
  stmt->blocks.resize(kAfterScan + 1);
  stmt->blocks[kBody] = build.collect([&] { body(indices); });
  return stmt;
}

void appendBlocks(Builder& build, const Expr* blocks, int64_t threads, Emit body, unsigned minBlocks) {
  const Expr* total =
      build.snapshot(build.multiply(build.convert(blocks, build.types.integer()), build.constant(threads)));
  ParallelLoop& loop = *appendKernel(build, {total}, [&](const Exprs&) { body(); })->loop;
  loop.blockSize = build.constant(threads);
  loop.minBlocks = minBlocks;
}

size_t replaceRepeatedLoops(Program& program, llvm::function_ref<bool(Emitter&, Stmt&)> replace) {
  const llvm::DenseSet<const Stmt*> repeated = findRepeatedLoops(program);
  size_t count = 0;
  for (Function* function : findLaunchingFunctions(program)) {
    forEachHostBlock(function->body, [&](Block& block) {
      for (Stmt* stmt : std::exchange(block, {})) {
        Emitter build(program, stmt->span, &block);
        if (isParallel(stmt) && repeated.contains(stmt) && replace(build, *stmt)) {
          ++count;
        } else {
          block.push_back(stmt);
        }
      }
    });
  }
  return count;
}

const Expr* workingLocale(Builder& build) { return build.make(Op::Here, build.types.integer(32), {}, 1); }

const Expr* canLaunch(Builder& build) {
  const Expr* here = workingLocale(build);
  return build.binary(Op::And, build.unary(Op::Not, build.make(Op::OnGpu, build.types.boolean())),
                      build.binary(Op::NotEqual, here, build.constant(toy::abi::kHostLocale, here->type)));
}

const Expr* deviceTraits(Builder& build) {
  return build.callRuntime("toy_device_traits", build.types.pointer(build.types.integer(), true), {});
}

const Expr* homeOf(Builder& build, const Expr* pointer) {
  const Expr* address = build.convert(pointer, build.types.pointer(build.types.voidType(), false));
  return build.callRuntime("toy_home_locale", build.types.integer(32), {address});
}

const Expr* isAtHome(Builder& build, const Expr* pointer) {
  return build.binary(Op::Equal, homeOf(build, pointer), build.make(Op::Here, build.types.integer(32)));
}

void countSkippedLaunches(Builder& build, const Stmt& parallel, const Expr* times) {
  if (!parallel.loop->offloads) return;
  build.branch(canLaunch(build), [&] {
    countSourceLoops(build, build.multiply(times, build.constant(parallel.loop->sourceLoops)));
  });
}

}  // namespace toyc::lower
