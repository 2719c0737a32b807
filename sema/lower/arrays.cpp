// Descriptors, and the positions of elements.

#include "ir/domain_maps.h"
#include "sema/lower/emitter.h"
#include "sema/messages.h"
#include "sema/tree/builder.h"

namespace toyc::sema::lower {
namespace {

void nestArrays(ir::Builder& build, const ir::Expr* place) {
  const ir::Type* type = place->type;
  if (ir::ownsBuffer(type)) build.intrinsic(Intrinsic::NestArray, {place});
  if (!type->is(ir::TypeKind::Tuple) || !ir::holds(type, ir::TypeKind::Array)) return;
  for (size_t i = 0; i < type->fields.size(); ++i) nestArrays(build, build.field(place, i));
}

const ir::Expr* withFluff(ir::Builder& build, const ir::Expr* count, const ir::Expr* fluff, int64_t sides) {
  return fluff->isConstant(0) ? count : build.add(count, build.multiply(fluff, build.constant(sides)));
}

/// It has a `{}` for each index, and then for each bound and stride.
std::string outOfBounds(const ir::Type* array, std::string_view name) {
  std::string where;
  std::string extent;
  for (unsigned i = 0; i < array->rank; ++i) {
    where += i == 0 ? "{}" : ", {}";
    extent += concat(i == 0 ? "" : ", ", "{}..{}", array->isStrided ? " by {}" : "");
  }
  const std::string_view open = array->rank == 1 ? "" : "(";
  const std::string_view close = array->rank == 1 ? "" : ")";
  return concat("halt reached - array index out of bounds\nnote: index was ", open, where, close, " but ",
                name.empty() ? "array bounds" : concat("the bounds of '", name, "'"), " are ", open, extent,
                close);
}

}  // namespace

void lower(Emitter& emitter, const tree::NewArray& node) {
  ir::Builder& build = emitter.build;
  const ir::Type* type = node.variable->type;
  const Exprs sizes = emitter.values(node.sizes);
  const ir::Expr* domain = emitter.value(node.domain);
  Exprs steps(type->rank);
  const ir::Expr* count = build.constant(1);
  const ir::Expr* magnitude = build.real(1, build.types.real());
  for (unsigned i = type->rank; i-- > 0;) {
    steps[i] = count;
    count = build.snapshot(
        build.multiply(count, withFluff(build, sizes[i], ir::fluffOf(build.program, domain, i), 2)));
    magnitude = build.multiply(magnitude, build.convert(sizes[i], build.types.real()));
  }
  if (type->rank > 1)
    build.check(build.binary(Op::Less, magnitude, build.real(0x1p62, build.types.real())),
                "out of memory: this array has too many elements");
  const ir::Expr* data = build.intrinsic(Intrinsic::AllocateArray, {count, build.site(node.name)},
                                         type->fields[ir::kArrayData].type);
  build.declare(emitter.declared(node.variable),
                build.make(Op::Aggregate, type, {data, domain, build.tuple(sizes), build.tuple(steps)}));
}

void lower(Emitter& emitter, const tree::Subscript& node) {
  ir::Builder& build = emitter.build;
  const ir::Expr* array = emitter.value(node.array);
  const ir::Expr* isValid = build.boolean(true);
  Exprs shown;
  Exprs bounds;
  for (unsigned i = 0; i < array->type->rank; ++i) {
    const ir::Expr* range = build.field(build.field(build.arrayDomain(array), ir::kDomainRanges), i);
    shown.push_back(build.snapshot(emitter.value(node.indices[i])));
    const ir::Expr* position =
        build.subtract(build.convert(shown.back(), build.types.integer()), emitter.value(node.firsts[i]));
    bounds.insert(bounds.end(), {build.field(range, ir::kRangeLow), build.field(range, ir::kRangeHigh)});
    if (array->type->isStrided) {
      bounds.push_back(build.field(range, ir::kRangeStride));
      position = build.snapshot(position);
      isValid = build.binary(
          Op::And, isValid,
          build.binary(Op::Equal, build.binary(Op::Remainder, position, bounds.back()), build.constant(0)));
      position = build.binary(Op::Divide, position, bounds.back());
    }
    position = emitter.unit.values[node.positions[i]] = build.snapshot(position);
    const ir::Expr* fluff = array->type->storage == ir::Storage::Owned
                                ? ir::fluffOf(build.program, build.arrayDomain(array), i)
                                : build.constant(0);
    isValid = build.binary(Op::And, isValid,
                           build.binary(Op::InRange, withFluff(build, position, fluff, 1),
                                        withFluff(build, build.arraySize(array, i), fluff, 2)));
  }
  if (!node.isChecked) return;
  shown.insert(shown.end(), bounds.begin(), bounds.end());
  build.check(isValid, tree::checkMessage(outOfBounds(array->type, node.name), shown), shown);
}

void lower(Emitter& emitter, const tree::Nest& node) { nestArrays(emitter.build, emitter.value(node.place)); }

}  // namespace toyc::sema::lower
