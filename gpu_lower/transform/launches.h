#pragma once

#include "gpu_lower/emitter.h"

/// Making launches, and keeping their count that of the source's loops.
namespace toyc::lower {

/// Makes a Copy an ordinary loop. It still adds nothing to the count of launches.
void makeKernel(ir::ParallelLoop& loop);

/// Adds to `GpuDiagnostics.kernel_launch` for source loops that no launch stands for.
void countSourceLoops(ir::Builder& build, const ir::Expr* count);

/// Appends a loop that offloads, and stands for no loop of the source.
ir::Stmt* appendKernel(ir::Builder& build, const ir::Exprs& counts,
                       llvm::function_ref<void(const ir::Exprs& indices)> body);

/// The same, for code that is written in blocks of `threads` already. `minBlocks` should fit a
/// multiprocessor; with 0, it is tuned like a loop of the source.
void appendBlocks(ir::Builder& build, const ir::Expr* blocks, int64_t threads, ir::Emit body,
                  unsigned minBlocks = 1);

/// Offers each Parallel statement that a serial loop repeats to `replace`, which either appends what takes
/// its place and returns true, or appends nothing. Returns how many were replaced.
size_t replaceRepeatedLoops(ir::Program& program, llvm::function_ref<bool(Emitter&, ir::Stmt&)> replace);

/// The current locale, or the host if the CPU stands in for that GPU.
const ir::Expr* workingLocale(ir::Builder& build);
/// Whether this is the host's code and the locale a GPU. In a kernel it folds to false.
const ir::Expr* canLaunch(ir::Builder& build);

/// A pointer to the int(64)s of the current GPU's `abi::DeviceTraits`.
const ir::Expr* deviceTraits(ir::Builder& build);

/// The home of what a portable pointer names, and whether that is the current locale.
const ir::Expr* homeOf(ir::Builder& build, const ir::Expr* pointer);
const ir::Expr* isAtHome(ir::Builder& build, const ir::Expr* pointer);

/// Counts a loop that did not run, `times` over, if it would have been a launch.
void countSkippedLaunches(ir::Builder& build, const ir::Stmt& parallel, const ir::Expr* times);

}  // namespace toyc::lower
