#pragma once

#include "gpu_lower/emitter.h"

namespace toyc::lower {

/// Slots in the counters through which blocks pass values. Each 64-bit word holds 32 bits of the value and a
/// flag, so a reader that sees every flag has the whole value, with no fence.
class Mailboxes {
 public:
  /// They start `offset` bytes into the counters, which is a multiple of 8.
  Mailboxes(Emitter& build, const ir::Type* type, const ir::Expr* offset);

  int64_t bytesEach() const { return wordsEach_ * 8; }

  void post(Value slot, Value value);
  /// Waits for the value, and assigns it to `place`. With `mayFail`, a failure of any thread ends this one.
  void await(Value slot, Value place, bool mayFail);
  /// Leaves a slot as the launch found it.
  void clear(Value slot);

 private:
  Emitter& build_;
  const ir::Type* word_;
  Value words_;
  int64_t wordsEach_ = 0;
};

}  // namespace toyc::lower
