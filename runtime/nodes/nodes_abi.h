#pragma once

#include <cstdint>

/// What generated code and the runtime both know of a program that spans nodes or distributes arrays.
namespace toy::abi {

struct Launch;

/// The section of the executable that holds the globals which nodes share.
inline constexpr const char* kSharedGlobalsSection = "toy_globals";

enum class AtomicOperation : uint8_t { Add, Minimum, Maximum, And, Or, Xor, Exchange, CompareExchange, Load };
enum class NumberKind : uint8_t { Unsigned, Signed, Real };

inline constexpr int64_t kMostDistributedDimensions = 6;

/// `count` integers from `first`, `step` apart.
struct Progression {
  int64_t first;
  int64_t step;
  int64_t count;
};

enum LoopFlag : uint8_t {
  /// Its iterations on one locale must run in order.
  kKeepsOrder = 1,
  /// So must the locales' parts, since one may end the loop.
  kEndsEarly = 2,
  /// Gives a new array's elements their default value, on every locale that has a copy of it.
  kInitializes = 4,
  /// Reads all of its source before it writes.
  kCopies = 8,
  /// Does nothing but exchange the elements of its two uses.
  kSwaps = 16,
  /// A scan, whose parts run twice. First each reduces its inputs. Then it starts from totals that have been
  /// combined, of all that precedes it, which tells it to store its prefixes.
  kScans = 32,
  /// Calls `toy_defer_far_atomic`.
  kDefersAtomics = 64,
  /// Cannot tell where it runs, and names no elements but by its uses.
  kRunsAnywhere = 128,
};

/// A loop to be cut by owner is described by int(64)s: this, a `Progression` of the leader's indices for each
/// dimension, and then the uses.
struct LoopShape {
  /// The leader's distribution, or 0.
  int64_t distribution;
  int64_t flags;
  int64_t site;
  int64_t rank;
  int64_t useCount;
};

enum UseFlag : uint8_t {
  kWritesElements = 1,
  /// The loop may reach the same elements by a way that is no use, so all must go by the array's own
  /// addresses.
  kHasUnknownAlias = 2,
};

/// Where a loop indexes an array. A `UseDimension` follows for each of the array's.
struct ArrayUse {
  int64_t data;
  int64_t elementBytes;
  int64_t flags;
  int64_t rank;
};

/// The position is `stride` times the loop's counter along `axis`, plus a rest from `least` to `greatest`,
/// all divided by `divisor` and rounded down.
struct UseDimension {
  static constexpr int64_t kNoAxis = -1;
  /// Bounds that say nothing, and yet cannot overflow.
  static constexpr int64_t kAnywhere = int64_t{1} << 61;

  int64_t size;
  int64_t step;
  int64_t axis;
  int64_t stride;
  int64_t least;
  int64_t greatest;
  int64_t divisor;
};

/// What the body of a loop has in place of a use. The element is at `origin` in the `size` from `data`, plus,
/// for each dimension, `perCounter` times the part's own counter and `perRest` times the rest. With a divisor
/// other than 1, it is only `perRest` times the position.
struct View {
  int64_t data;
  int64_t size;
  int64_t origin;
  int64_t perCounter[kMostDistributedDimensions];
  int64_t perRest[kMostDistributedDimensions];
};

/// Runs the iterations of a box, which has a progression of counters for each dimension, and combines what
/// they reduce into `totals`.
using LoopPart = void(const void* context, const Progression* box, const View* views, void* totals);
using CombineTotals = void(void* totals, const void* more);

extern "C" {

// NOLINTBEGIN(readability-identifier-naming): C symbols

/// Runs `body` on the node of `locale`, with a copy of `context` if that is another, and waits.
void toy_run_on(int32_t locale, void (*body)(void* context), void* context, int64_t contextBytes);

/// As `toy_launch`, but false if the kernel would follow a reference to far memory or update that atomically.
/// Nothing has then run, and the caller is to run the loop on the CPU.
bool toy_try_launch(const Launch* launch);

bool toy_is_far(const void* address);
/// Values are in the low `bytes`. Returns the old one. `expected` is for CompareExchange.
uint64_t toy_far_atomic(void* address, AtomicOperation operation, NumberKind kind, int32_t bytes,
                        uint64_t operand, uint64_t expected, bool isRelaxed);
/// For a part of a cut loop that cannot tell when the operation happens, which is before the part ends.
void toy_defer_far_atomic(void* address, AtomicOperation operation, NumberKind kind, int32_t bytes,
                          uint64_t operand);
void toy_far_fence();

/// Whether the distribution puts anything elsewhere than an ordinary array would be.
bool toy_distributes(int64_t distribution);
/// `indices` has the domain's, for each dimension. `toy_free_array` frees it.
void* toy_allocate_distributed(int64_t distribution, const Progression* indices, int64_t rank,
                               int64_t elementBytes, int32_t site);

/// Runs each part of a loop where its leader's indices are. `totals` starts as the reductions' identities.
/// False if nothing would be gained, so that the caller is to run the loop as it is.
bool toy_run_cut_loop(const int64_t* description, LoopPart* part, const void* context, int64_t contextBytes,
                      CombineTotals* combine, void* totals, int64_t totalBytes);

// NOLINTEND(readability-identifier-naming)

}  // extern "C"

}  // namespace toy::abi
