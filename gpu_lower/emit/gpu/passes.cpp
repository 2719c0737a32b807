#include "gpu_lower/emit/gpu/passes.h"

#include <algorithm>

#include "gpu_lower/capture/captures.h"
#include "gpu_lower/capture/device_code.h"
#include "gpu_lower/capture/failure_notes.h"
#include "gpu_lower/capture/locales.h"
#include "gpu_lower/emit/countable.h"
#include "gpu_lower/emit/gpu/cpu_fallback.h"
#include "gpu_lower/emit/gpu/host_atomics.h"
#include "gpu_lower/emit/gpu/kernels.h"
#include "gpu_lower/emit/gpu/launch.h"
#include "gpu_lower/model/changes.h"
#include "gpu_lower/model/repeated.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/plan/candidates.h"
#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/launches.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Chapel's default, which a loop that shares memory among its threads may rely on.
constexpr int64_t kCooperativeBlockSize = 512;

/// Whether a reduction's target is in memory that a kernel can finish it in, so that the host need not wait.
bool isInSharedHeap(const Expr* place) {
  if (place->op == Op::Field) return isInSharedHeap((*place)[0]);
  if (place->op == Op::Element) return (*place)[0]->type->isHeapArray();
  return place->op == Op::Dereference && !(*place)[0]->type->isNative;
}

/// Whether `stmt` gives one of the loop's targets in the heap its identity.
bool resets(const Stmt& stmt, const Reduction& reduction) {
  return stmt.kind == StmtKind::Assign && isInSharedHeap(reduction.target) &&
         equal(stmt.operands[0], reduction.target) && equal(stmt.operands[1], reduction.identity);
}

/// For a loop that the CPU reaches only when it is empty, or to fail.
void dropCpuCode(Stmt& parallel) {
  for (Block& block : parallel.blocks) block.clear();
  parallel.loop->origin = LoopOrigin::Foreach;
  parallel.loop->scan.reset();
}

/// Simplification leaves a slice with the pointer that its array was made from. A launch knows the extent of
/// the array, and not of that.
void nameOwners(Program& program, const Block& block, Substitution owners) {
  Builder build(program);
  for (Stmt* stmt : block) {
    const Expr* value = isTimelessConstant(*stmt) ? stmt->operands[0] : nullptr;
    if (value != nullptr && value->op == Op::Aggregate && value->type->isHeapArray() &&
        value->type->storage == Storage::Owned && (*value)[kArrayData]->variable != nullptr)
      owners[(*value)[kArrayData]->variable] = build.arrayData(build.use(stmt->variable));
    if (stmt->loop != nullptr && stmt->loop->offloads)
      rewrite(program, stmt->blocks[kBody],
              [&](const Expr* expr) { return owners.lookup_or(expr->variable, expr); });
    for (const Block& inner : stmt->blocks) {
      if (anyStmt(inner, [](const Stmt& other) { return other.loop != nullptr; }))
        nameOwners(program, inner, stmt->kind == StmtKind::Spawn ? Substitution() : owners);
    }
  }
}

/// Whether the runtime can give the kernel copies of whatever far memory it uses.
bool copiesServe(const Footprint& footprint) {
  return !footprint.hasAtomics && std::ranges::all_of(footprint.accesses, [](const MemoryAccess& access) {
    return access.kind == toy::abi::AccessKind::Range;
  });
}

class Offloader {
 public:
  Offloader(PassRunner& runner, bool mayHaveFarMemory)
      : mayHaveFarMemory_(mayHaveFarMemory),
        program_(runner.program),
        sources_(runner.sources),
        options_(runner.options),
        deviceCode_(runner.program, effects_),
        choices_(runner),
        writer_(runner.program, choices_),
        members_(runner.choice("read-members-at-launch")) {}

  void run() {
    repeated_ = findRepeatedLoops(program_);
    onHost_ = findLoopsOnHost(program_);
    const std::vector<Function*> functions = program_.functions;
    // Device copies are made from the functions as they are now, so none changes until all are made.
    for (const Function* function : functions) {
      nameOwners(program_, function->body, Substitution());
      forEachStmt(function->body, [&](Stmt& stmt) {
        // A copy is the runtime's, which moves it in bulk.
        if (stmt.kind == StmtKind::Parallel && stmt.loop->offloads && stmt.loop->origin != LoopOrigin::Copy) {
          copies_[&stmt] = deviceCode_.copyLoop(forDebugging(stmt));
          if (options_.cpuFallback && !stmt.loop->isGpuOnly && canCpuStandIn(program_, stmt, effects_))
            fallbacks_.insert(&stmt);
          if (mayHaveFarMemory_ && stmt.loop->demand != GpuDemand::AssertOnGpu &&
              canCpuStandIn(program_, stmt, effects_))
            declinable_.insert(&stmt);
        }
      });
    }
    for (Function* function : functions)
      forEachBlock(function->body, [&](Block& block) { replaceLoops(*function, block); });
    if (hasAtomics_) orderHostAtomicsWithKernels(program_, functions);
  }

 private:
  Stmt& forDebugging(Stmt& parallel) {
    if (!options_.debugInfo && !options_.checksRaces) return parallel;
    return *withFailureNotes(program_, sources_, effects_, parallel, options_.checksRaces);
  }

  void replaceLoops(const Function& function, Block& block) {
    Block result;
    for (Stmt* stmt : block) {
      if (!copies_.contains(stmt)) {
        result.push_back(stmt);
        continue;
      }
      const std::vector<Reduction>& reductions = stmt->loop->reductions;
      Block onCpu = {stmt};
      while (!result.empty() &&
             std::any_of(reductions.begin(), reductions.end(),
                         [&](const Reduction& reduction) { return resets(*result.back(), reduction); })) {
        onCpu.insert(onCpu.begin(), result.back());
        result.pop_back();
      }
      Emitter host(program_, stmt->span, &result);
      const bool fallsBack = fallbacks_.contains(stmt);
      const bool isOnHost = onHost_.contains(stmt);
      const bool isGpuOnly = stmt->loop->isGpuOnly || !(isOnHost || fallsBack);
      const Expr* locale = fallsBack ? workingLocale(host) : host.make(Op::Here, host.types.integer(32));
      Value launches = isGpuOnly ? host(host.boolean(true)) : !host(locale).equals(toy::abi::kHostLocale);
      for (const Expr* count : stmt->operands) launches = launches & (host(count) > 0);
      Block launch;
      const Expr* isLaunched =
          launches->isConstant(0) ? nullptr : launchLoop(function, *stmt, onCpu, host, launch);
      const auto start = [&] { host.append(launch); };
      const auto runOnCpu = [&] { host.append(onCpu); };
      if (isLaunched != nullptr) {
        host.branch(launches, start);
        host.branch(isLaunched, {}, runOnCpu);
      } else {
        host.branch(launches, start, runOnCpu);
      }
      const bool asserts = stmt->loop->demand == GpuDemand::AssertOnGpu;
      if (isLaunched == nullptr && (isGpuOnly || (asserts && !fallsBack))) {
        dropCpuCode(*stmt);
      } else if ((asserts || !isOnHost) && stmt->loop->origin == LoopOrigin::Foreach) {
        // It stands for a kernel, so it is as parallel as one.
        stmt->loop->origin = LoopOrigin::Forall;
      }
    }
    block = std::move(result);
  }

  /// `onCpu` holds any statements that reset the loop's targets. If the runtime may decline, returns a
  /// variable of `outside` that says whether `block` has launched the loop.
  const Expr* launchLoop(const Function& function, Stmt& original, const Block& onCpu, Emitter& outside,
                         Block& block) {
    LaunchValues launch(program_, original.span, block);
    Offload offload{.launch = launch, .effects = effects_, .name = function.name};
    Stmt& parallel = *copies_[&original];
    for (size_t dimension = 0; dimension < original.operands.size(); ++dimension)
      parallel.operands[dimension] = launch.pin(original.operands[dimension]);
    checkCountable(launch.host, parallel.operands);
    chooseBlockSize(*original.loop, parallel, offload);
    std::vector<std::string>& remarks = original.loop->remarks;
    if (const size_t count = members_.isEnabled ? readMembersAtLaunch(parallel, effects_, launch) : 0) {
      members_.fired += count;
      remarks.emplace_back("members of objects are read once, at launch");
    }
    offload.footprint = captureVariables(parallel, effects_, launch);
    hasAtomics_ |= offload.footprint.hasAtomics;
    const Expr* result = chooseDestinations(*original.loop, onCpu, offload);

    Plan plan = planKernels(choices_, offload, parallel, repeated_.contains(&original));
    // The flag's size is a makefile's guess for all loops, so it yields to kernels that are tuned for this
    // one.
    if (options_.blockSize != 0 && !offload.keepsMapping() && plan.candidates.size() == 1) {
      offload.blockSize = launch.host.constant(options_.blockSize);
      offload.iterationsPerThread = launch.host.constant(1);
    }
    std::vector<Version> versions = writer_.write(plan.candidates);
    for (const Version& version : versions) {
      for (const std::string& remark : version.remarks) {
        if (std::find(remarks.begin(), remarks.end(), remark) == remarks.end()) remarks.push_back(remark);
      }
    }
    const bool mayDecline = declinable_.contains(&original) && !copiesServe(offload.footprint);
    const Expr* isLaunched = nullptr;
    if (mayDecline) isLaunched = outside.var(outside.boolean(false));
    emitLaunch(offload, versions, plan.sizeClass, original.loop->sourceLoops, result, isLaunched);

    Emitter& host = launch.host;
    const auto combineResults = [&] {
      size_t field = 0;
      for (const Reduction& reduction : original.loop->reductions) {
        if (isInSharedHeap(reduction.target)) continue;
        host.assign(reduction.target,
                    host.call(reduction.combine, {reduction.target, host.field(result, field++)}));
      }
    };
    mayDecline ? host.branch(isLaunched, combineResults) : combineResults();
    simplify(program_, block);
    return isLaunched;
  }

  void chooseBlockSize(const ParallelLoop& loop, Stmt& parallel, Offload& offload) {
    Emitter& host = offload.launch.host;
    parallel.loop->blockSize = parallel.loop->iterationsPerThread = nullptr;
    const bool cooperates = effects_.of(&parallel).has(kBarriers | kSharedArrays);
    if (loop.blockSize == nullptr && loop.iterationsPerThread == nullptr && !cooperates) return;
    const int64_t fallback = options_.blockSize != 0 ? options_.blockSize : kCooperativeBlockSize;
    const Value size =
        offload.launch.pin(loop.blockSize != nullptr ? loop.blockSize : host.constant(fallback));
    const Value each =
        offload.launch.pin(loop.iterationsPerThread != nullptr ? loop.iterationsPerThread : host.constant(1));
    const std::string value(1, toy::abi::kSignedValue);
    host.check((size >= 1) & (size <= kMostThreads), "a block has from 1 to 1024 threads, not " + value,
               {size});
    host.check(each >= 1, "a thread runs at least 1 iteration, not " + value, {each});
    offload.blockSize = size;
    offload.iterationsPerThread = each;
  }

  /// Returns the host's variable for the totals that it must wait for, or null if there are none.
  const Expr* chooseDestinations(const ParallelLoop& loop, const Block& onCpu, Offload& offload) {
    Emitter& host = offload.launch.host;
    std::vector<const Type*> awaited;
    for (const Reduction& reduction : loop.reductions) {
      if (!isInSharedHeap(reduction.target)) awaited.push_back(reduction.variable->type);
    }
    const Type* type = awaited.empty() ? nullptr : host.types.tuple(awaited);
    size_t field = 0;
    for (const Reduction& reduction : loop.reductions) {
      if (!isInSharedHeap(reduction.target)) {
        const Expr* result = host.dereference(host.make(Op::Result, host.types.pointer(type, true)));
        offload.destinations.push_back({host.field(result, field++), false});
        continue;
      }
      const bool isReset =
          std::any_of(onCpu.begin(), onCpu.end(), [&](const Stmt* stmt) { return resets(*stmt, reduction); });
      const Expr* address = offload.launch.pin(host.portableAddress(reduction.target));
      offload.footprint.accesses.push_back(
          {.mode = host.int32(toy::abi::kWrite | (isReset ? toy::abi::kOverwrite : toy::abi::kRead)),
           .pointer = address,
           .bytes = host.int64(layoutOf(reduction.target->type).size)});
      offload.destinations.push_back({host.dereference(address, kGlobalMemory), !isReset});
    }
    return type != nullptr ? host.local(type) : nullptr;
  }

  const bool mayHaveFarMemory_;
  Program& program_;
  const Sources& sources_;
  const Options& options_;
  EffectAnalysis effects_;
  DeviceCode deviceCode_;
  KernelChoices choices_;
  KernelWriter writer_;
  Pass& members_;
  llvm::DenseSet<const Stmt*> repeated_;
  llvm::DenseSet<const Stmt*> onHost_;
  llvm::DenseSet<const Stmt*> fallbacks_;
  /// The loops that the CPU can take over if their kernels cannot reach some far memory.
  llvm::DenseSet<const Stmt*> declinable_;
  llvm::DenseMap<const Stmt*, Stmt*> copies_;
  bool hasAtomics_ = false;
};

}  // namespace

void runKernelPasses(PassRunner& runner, bool mayHaveFarMemory) {
  Offloader offloader(runner, mayHaveFarMemory);
  runner.require("make-kernels", [&] { offloader.run(); });
}

}  // namespace toyc::lower
