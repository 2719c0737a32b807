#pragma once

#include <vector>

#include "gpu_lower/capture/launch_values.h"
#include "gpu_lower/model/effects.h"
#include "runtime/abi.h"

namespace toyc::lower {

/// One `abi::Access`, as expressions of the host. Null stands for 0.
struct MemoryAccess {
  toy::abi::AccessKind kind = toy::abi::AccessKind::Range;
  /// An int(32).
  const ir::Expr* mode = nullptr;
  /// A launch value.
  const ir::Expr* pointer = nullptr;
  uint32_t id = 0;
  const ir::Expr* offset = nullptr;
  const ir::Expr* bytes = nullptr;
  uint64_t ignoredWords = 0;
  int64_t elementBytes = 0;
};

/// One `abi::Sweep`, in the same way.
struct Sweep {
  toy::abi::Sweep::Heading heading = {};
  const ir::Expr* least = nullptr;
  const ir::Expr* greatest = nullptr;
  /// Each a step and a count.
  std::vector<std::pair<const ir::Expr*, const ir::Expr*>> loops;
};

/// Memory whose extent is known at launch: a captured array's elements, or a variable captured by address.
struct Buffer {
  Location location;
  /// Launch values: a portable pointer, and the offsets in elements of the first one and past the last.
  const ir::Expr* data = nullptr;
  const ir::Expr* begin = nullptr;
  const ir::Expr* end = nullptr;
  bool isRead = false;
  bool isWritten = false;
  /// The kernel may also reach it by a path that no test at launch can rule out, and one of the two writes.
  bool mayBeAliased = false;
  /// The kernel uses its address other than in the normal form.
  bool escapes = false;
  /// Its entry in `Footprint::accesses`.
  size_t access = 0;
};

/// A load or store of `buffer->data[offset]`.
struct BufferAccess {
  const Buffer* buffer = nullptr;
  const ir::Expr* offset = nullptr;
  explicit operator bool() const { return buffer != nullptr; }
};

/// All the memory that a kernel may touch.
struct Footprint {
  std::vector<MemoryAccess> accesses;
  std::vector<Buffer> buffers;
  std::vector<Sweep> sweeps;
  /// See `abi::kHasAtomics`.
  bool hasAtomics = false;

  /// Recognizes a Dereference that `resolveBuffers` has put in its normal form.
  BufferAccess resolve(ir::Builder& build, const ir::Expr* expr) const;
};

/// A pointer that the kernel gets from the host.
struct CapturedPointer {
  /// Of kind Elements for a descriptor's, Pointee for any other that the program stores, and Variable for the
  /// address of a variable.
  Location location;
  /// A launch value, portable.
  const ir::Expr* pointer = nullptr;
  /// The host's place for the descriptor, if it is one's.
  const ir::Expr* descriptor = nullptr;
};

/// Lists what a loop with these effects and these pointers may touch.
Footprint describeFootprint(ir::Stmt& parallel, const Effects& effects,
                            const std::vector<CapturedPointer>& pointers, LaunchValues& launch);

/// Rewrites each Dereference that is known to fall in a buffer as one of `data + offset`, in global memory.
void resolveBuffers(ir::Stmt& parallel, const Footprint& footprint, LaunchValues& launch);

void markEscapes(ir::Stmt& parallel, Footprint& footprint, LaunchValues& launch);

/// Tells the runtime not to copy in a buffer that the loop stores to from end to end, and never reads.
void markOverwrites(ir::Stmt& parallel, Footprint& footprint, LaunchValues& launch);

/// `data[offset]`, in the normal form.
const ir::Expr* bufferElement(ir::Builder& build, const Buffer& buffer, const ir::Expr* offset,
                              unsigned hints = ir::kGlobalMemory);

}  // namespace toyc::lower
