#include "gpu_lower/model/footprint.h"

namespace toyc::lower {

using namespace ir;

Interval offsetsOf(Builder& build, const Expr* descriptor) {
  const Expr* zero = build.constant(0);
  const Expr* count = build.constant(1);
  Interval offsets = {zero, count};
  for (unsigned dimension = 0; dimension < descriptor->type->rank; ++dimension) {
    const Expr* size = build.arraySize(descriptor, dimension);
    const Expr* reach =
        build.multiply(build.add(size, build.constant(-1)), build.arrayStep(descriptor, dimension));
    count = build.multiply(count, size);
    offsets = {build.add(offsets.begin, build.binary(Op::Minimum, reach, zero)),
               build.add(offsets.end, build.binary(Op::Maximum, reach, zero))};
  }
  if (descriptor->type->storage == Storage::Owned) return {zero, count};
  return {offsets.begin, build.conditional(build.binary(Op::Less, zero, count), offsets.end, offsets.begin)};
}

const Expr* startOf(Builder& build, const Expr* array) {
  return build.make(Op::Reinterpret, build.types.integer(), {build.arrayData(array)});
}

Interval addressesOf(Builder& build, const Expr* pointer, Interval offsets) {
  const Expr* start = build.make(Op::Reinterpret, build.types.integer(), {pointer});
  const Expr* bytes = build.constant(layoutOf(pointer->type->element).size);
  return {build.add(start, build.multiply(offsets.begin, bytes)),
          build.add(start, build.multiply(offsets.end, bytes))};
}

Interval addressesOf(Builder& build, const Expr* descriptor) {
  return addressesOf(build, build.arrayData(descriptor), offsetsOf(build, descriptor));
}

const Expr* areDisjoint(Builder& build, Interval first, Interval second) {
  return build.binary(Op::Or, build.binary(Op::LessEqual, first.end, second.begin),
                      build.binary(Op::LessEqual, second.end, first.begin));
}

}  // namespace toyc::lower
