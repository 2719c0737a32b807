#pragma once

#include "gpu_lower/transform/regions/region.h"

/// What the passes that run several iterations of a For in one launch have in common.
namespace toyc::lower {

/// Whether a statement only computes a constant, or allocates or frees an array.
bool isBookkeeping(const Nest& step);

/// Makes the region's For run `count` times, with `launches` in place of its loops.
void replaceLoops(Region& region, const ir::Expr* count, const ir::Block& launches);

/// An array with positions for indices, not initialized, which the caller frees.
const ir::Expr* allocateDense(ir::Builder& build, const ir::Type* element, const ir::Exprs& sizes,
                              std::string name = {});

/// That the device has room for this many more bytes.
void assumeRoom(Region& region, const ir::Expr* bytes);

/// A dense array that lasts as long as the region, with positions for indices. Assumes that the device has
/// room for it.
const ir::Expr* makeScratchArray(Region& region, const ir::Type* element, const ir::Exprs& sizes,
                                 std::string name = {});

bool canHaveSpare(Region& region, ir::Variable* array);

/// A second buffer for an array, which lasts as long as the region. A launch reads one and writes the other.
class SpareBuffer {
 public:
  /// Assumes that the device has room for it.
  SpareBuffer(Region& region, ir::Variable* array);

  /// The descriptors to read and to write in the given launch. An odd launch writes the array itself.
  std::pair<const ir::Expr*, const ir::Expr*> roles(ir::Builder& build, const ir::Expr* launch) const;

  ir::Variable* array() const { return array_->variable; }

 private:
  const ir::Expr* array_;
  const ir::Expr* data_;
};

/// As `replaceLoops`, but keeps the statements that write no array. `launches` stand where `last` did, and
/// those before and after read the buffer that is current there.
void replaceWriters(Region& region, const ir::Expr* count, const ir::Block& launches, const Nest& last,
                    llvm::ArrayRef<SpareBuffer> spares);

const ir::Expr* isOdd(ir::Builder& build, const ir::Expr* number);

}  // namespace toyc::lower
