#pragma once

#include <llvm/ADT/SetVector.h>

#include <cstdint>
#include <map>
#include <vector>

#include "gpu_lower/model/alias.h"
#include "ir/ir.h"

namespace toyc::lower {

struct Use {
  Location location;
  bool reads = false;
  bool writes = false;

  /// As `abi::AccessMode` flags.
  int mode() const;
};

enum Effect : uint32_t {
  /// Reads the size or bytes of a string, or prints one. It may be a literal.
  kReadsStrings = 1U << 0U,
  /// RetainString or ReleaseString.
  kCountsStrings = 1U << 1U,
  /// AllocateArray, FreeArray or NestArray. Freeing or nesting an array also writes its elements.
  kManagesArrays = 1U << 2U,
  /// NewObject or FreeObject: see `Effects::managedClasses`.
  kManagesObjects = 1U << 3U,
  /// Output that is not a failure's message.
  kPrints = 1U << 4U,
  /// A Check, a halt, or an allocation.
  kMayFail = 1U << 5U,
  /// An impure extern (the clock, files, the runtime, a user's C function), a C variable or CpuOnly. Of the
  /// memory that it may touch, `uses` has only what its arguments lead to.
  kObservable = 1U << 6U,
  /// An atomic operation or a fence.
  kAtomics = 1U << 7U,
  /// A barrier, or an operation of a whole warp.
  kBarriers = 1U << 8U,
  kSharedArrays = 1U << 9U,
  /// Holds a Parallel statement, or is one.
  kParallelLoops = 1U << 10U,
  /// On or Spawn.
  kTasksOrLocales = 1U << 11U,
  /// Here or OnGpu.
  kAsksWhere = 1U << 12U,
  /// Reaches a function that can call itself.
  kRecurses = 1U << 13U,
  /// Calls a C function of the user's, waits for another task or resizes a domain: code that it does not
  /// call may use any memory.
  kCommunicates = 1U << 14U,
};

/// What running some code, with all that it calls, may do to anything that it does not declare or allocate.
struct Effects {
  /// Each location once, in order of first use.
  std::vector<Use> uses;
  /// `Effect` flags.
  uint32_t flags = 0;
  /// The classes of the objects that it creates, and the static classes of those that it frees.
  llvm::SetVector<const ir::Class*> managedClasses;

  bool has(uint32_t anyOf) const { return (flags & anyOf) != 0; }
  /// By `mayOverlap`.
  bool mayRead(const Location& location) const;
  bool mayWrite(const Location& location) const;
};

/// Whether one of the two may write memory that the other uses. Flags are not considered.
bool mayConflict(const Effects& first, const Effects& second);

/// Summarizes code in which no call dispatches. It remembers each function's summary, which stays safe for as
/// long as passes give the function no new effect.
class EffectAnalysis {
 public:
  /// Whether a call of the function has any of these `Effect` flags.
  bool has(const ir::Function* function, uint32_t anyOf) { return summary(function).effects.has(anyOf); }
  /// These take time in proportion to the size of the block, statement or expression.
  Effects of(const ir::Block& block);
  Effects of(ir::Stmt* stmt) { return of(ir::Block{stmt}); }
  Effects of(const ir::Expr* value);

  /// What a call needs to know of its callee.
  struct Summary {
    /// The roots are globals and the function's parameters.
    Effects effects;
    /// Functions that it reaches and that use many globals. To keep a chain of calls from repeating those
    /// uses at every link, `effects` has only the ones that write a pointer or a descriptor.
    llvm::SetVector<const ir::Function*> omitted;
    /// Where a pointer or descriptor that it returns leads.
    std::vector<Location> returned;
  };
  const Summary& summary(const ir::Function* function);

 private:
  std::map<const ir::Function*, Summary> summaries_;
};

}  // namespace toyc::lower
