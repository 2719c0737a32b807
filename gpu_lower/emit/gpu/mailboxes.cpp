#include "gpu_lower/emit/gpu/mailboxes.h"

namespace toyc::lower {
namespace {

using namespace ir;

int halves(Value scalar) { return layoutOf(scalar->type).size > 4 ? 2 : 1; }

bool isConverted(Value scalar) {
  return scalar->type->is(TypeKind::Bool) || scalar->type->is(TypeKind::Enum);
}

const Type* bitsOf(Emitter& build, Value scalar) {
  return build.types.integer(static_cast<unsigned>(layoutOf(scalar->type).size * 8), false);
}

void forEachScalar(Emitter& build, const Expr* value, llvm::function_ref<void(Value)> visit) {
  const Type* type = value->type;
  if (!type->isAggregate()) return visit(build(value));
  if (!type->isFixedArray()) {
    for (size_t index = 0; index < type->fields.size(); ++index)
      forEachScalar(build, build.field(value, index), visit);
    return;
  }
  for (int64_t index = 0; index < type->fixedSize(); ++index) {
    Exprs positions(type->rank);
    for (int64_t rest = index, dimension = type->rank; dimension-- > 0; rest /= type->bounds[dimension].size)
      positions[dimension] = build.constant(rest % type->bounds[dimension].size);
    forEachScalar(build, build.element(value, positions), visit);
  }
}

}  // namespace

Mailboxes::Mailboxes(Emitter& build, const Type* type, const Expr* offset)
    : build_(build),
      word_(build.types.integer(64, false)),
      words_(build.region(Op::Counters, word_, offset)) {
  forEachScalar(build, build.zero(type), [&](Value scalar) { wordsEach_ += halves(scalar); });
}

void Mailboxes::post(Value slot, Value value) {
  int64_t next = 0;
  forEachScalar(build_, build_.let(value), [&](Value scalar) {
    const Value bits = (isConverted(scalar) ? scalar : scalar.reinterpret(bitsOf(build_, scalar))).to(word_);
    for (int half = 0; half < halves(scalar); ++half) {
      build_.atomic(Intrinsic::AtomicStore, MemoryOrder::Relaxed,
                    {words_[(slot * wordsEach_) + next++], ((bits >> (32 * half)) << 32) | 1});
    }
  });
}

void Mailboxes::await(Value slot, Value place, bool mayFail) {
  build_.labelled(StmtKind::Loop, [&](uint32_t label) {
    int64_t next = 0;
    Value flags = build_(build_.constant(1, word_));
    forEachScalar(build_, place, [&](Value scalar) {
      Value bits = build_(build_.constant(0, word_));
      for (int half = 0; half < halves(scalar); ++half) {
        const Value word = build_(build_.atomic(Intrinsic::AtomicLoad, MemoryOrder::Relaxed,
                                                {words_[(slot * wordsEach_) + next++]}, word_));
        flags = flags & word;
        bits = bits | ((word >> 32) << (32 * half));
      }
      build_.assign(scalar, isConverted(scalar) ? bits.to(scalar->type)
                                                : bits.to(bitsOf(build_, scalar)).reinterpret(scalar->type));
    });
    build_.branch(flags.equals(1), [&] { build_.leave(label); });
    if (mayFail) build_.intrinsic(Intrinsic::ExitIfFailed);
  });
}

void Mailboxes::clear(Value slot) {
  for (int64_t word = 0; word < wordsEach_; ++word)
    build_.assign(words_[(slot * wordsEach_) + word], build_.zero(word_));
}

}  // namespace toyc::lower
