// Tells the runtime which arrays follow which domains, and where they are: see `toy_watch_domains`.

#include "sema/lower/emitter.h"
#include "sema/tree/walk.h"

namespace toyc::sema::lower {
namespace {

using Step = tree::DomainLink::Step;

constexpr std::string_view kReason = "gpu-resize";

const ir::Type* untyped(ir::Builder& build) { return build.types.pointer(build.types.voidType(), true); }

const ir::Expr* untypedAddress(ir::Builder& build, const ir::Expr* place) {
  return build.convert(build.addressOf(place), untyped(build));
}

/// Even a constant is resized.
const ir::Expr* addressForWrites(ir::Builder& build, const ir::Expr* place) {
  if (ir::Variable* root = ir::rootVariable(place); root != nullptr && !root->isReference)
    root->isConstant = false;
  return untypedAddress(build, place);
}

const ir::Expr* elementBytesOf(ir::Builder& build, const ir::Expr* array) {
  return build.constant(ir::layoutOf(array->type->element).size);
}

const ir::Expr* fieldsOfView(ir::Builder& build, const ir::Expr* view) {
  return build.tuple({addressForWrites(build, view),
                      untypedAddress(build, build.field(view, ir::kArraySizes)),
                      untypedAddress(build, build.field(view, ir::kArraySteps)),
                      build.constant(view->type->rank), elementBytesOf(build, view)});
}

const ir::Expr* keyOfOwner(ir::Builder& build, const ir::Expr* array) {
  return build.convert(build.arrayData(array), untyped(build));
}

/// No buffer begins at this address.
const ir::Expr* keyOfLoan(ir::Builder& build, const ir::Expr* place) {
  return untypedAddress(build, place->type->isHeapArray() ? build.arrayDomain(place) : place);
}

/// The key of the array whose own copy this domain is, or null.
const ir::Expr* keyOfHolder(ir::Builder& build, const ir::Expr* domain) {
  const ir::Expr* array = tree::arrayWithDomain(domain);
  if (array == nullptr) return build.zero(untyped(build));
  // An element is found by its address, and need not exist: an array's type is that of its first.
  bool isElement = false;
  ir::forEachExpr(array, [&](const ir::Expr* part) { isElement |= part->op == Op::Element; });
  return ir::ownsBuffer(array->type) && !isElement ? keyOfOwner(build, array) : keyOfLoan(build, array);
}

void watch(Emitter& emitter, const tree::DomainLink& node, const ir::Expr* key) {
  ir::Builder& build = emitter.build;
  const ir::Expr* shape = emitter.asPlace(emitter.value(node.shape));
  Exprs watched;
  for (const tree::WatchedDomain& each : node.domains) {
    const ir::Expr* domain = emitter.value(each.place);
    const ir::Expr* none = build.zero(untyped(build));
    const std::vector<ir::Field>& fields = shape->type->fields;
    watched.push_back(
        build.tuple({domain != nullptr ? untypedAddress(build, domain) : none,
                     domain != nullptr ? keyOfHolder(build, domain) : none,
                     build.constant(ir::offsetOf(fields, each.field)),
                     build.constant(each.field != 0 ? ir::layoutOf(fields[each.field].type).size : 0),
                     build.constant(static_cast<int64_t>(each.role))}));
  }
  emitter.callRuntime(
      "toy_watch_domains", build.types.voidType(),
      {key, build.fold({.op = Op::FunctionAddress, .type = untyped(build), .function = node.function}),
       untypedAddress(build, shape), build.constant(ir::layoutOf(shape->type).size),
       untypedAddress(build, emitter.asPlace(build.tuple(watched))), build.constant(std::ssize(watched))},
      "gpu-array-allocation");
}

using Visit = llvm::function_ref<void(const ir::Expr*)>;

void forEachElement(ir::Builder& build, const ir::Expr* array, Visit visit, Exprs positions = {}) {
  if (positions.size() == array->type->rank) return visit(build.element(array, positions));
  build.repeat(build.arraySize(array, positions.size()), [&](const ir::Expr* position) {
    positions.push_back(position);
    forEachElement(build, array, visit, positions);
  });
}

void forEachOwner(Emitter& emitter, const ir::Expr* value, Visit visit) {
  const ir::Type* type = value->type;
  if (ir::ownsBuffer(type)) return visit(value);
  if (!ir::holdsBuffer(type)) return;
  const ir::Expr* place = emitter.asPlace(value);
  const auto inPart = [&](const ir::Expr* part) { forEachOwner(emitter, part, visit); };
  if (type->isFixedArray()) return forEachElement(emitter.build, place, inPart);
  for (size_t i = 0; i < type->fields.size(); ++i) inPart(emitter.build.field(place, i));
}

}  // namespace

void lower(Emitter& emitter, const tree::DomainLink& node) {
  if (!node.isLive || node.place == nullptr) return;
  ir::Builder& build = emitter.build;
  const ir::Expr* place = emitter.value(node.place);
  const auto call = [&](std::string_view symbol, Exprs arguments, std::string_view reason = kReason) {
    emitter.callRuntime(symbol, build.types.voidType(), std::move(arguments), reason);
  };
  const auto arrive = [&](const ir::Expr* key, const ir::Expr* array) {
    call("toy_array_moved", {key, addressForWrites(build, array), keyOfLoan(build, array),
                             build.boolean(array->op != Op::Variable)});
  };
  const auto settle = [&](const ir::Expr* home) {
    forEachOwner(emitter, home, [&](const ir::Expr* array) { arrive(keyOfOwner(build, array), array); });
  };
  // No reason of its own: freeing the array comes next, and is what a kernel is refused for.
  const auto end = [&](const ir::Expr* key) { call("toy_unwatch_domains", {key}, {}); };
  switch (node.step) {
    case Step::Change:
      return call("toy_domain_changed", {untypedAddress(build, place)});
    case Step::Create:
      return call("toy_domain_created", {untypedAddress(build, place)});
    case Step::Follow:
      return watch(emitter, node, keyOfOwner(build, place));
    case Step::Arrive:
      return settle(place);
    case Step::Depart:
      return forEachOwner(emitter, place, [&](const ir::Expr* array) {
        const ir::Expr* none = build.zero(untyped(build));
        call("toy_array_moved", {keyOfOwner(build, array), none, none, build.boolean(false)});
      });
    case Step::Replace:
      return forEachOwner(emitter, place, [&](const ir::Expr* array) {
        call("toy_array_replaced", {keyOfOwner(build, array), keyOfLoan(build, array)});
        if (ir::holdsBuffer(array->type->element)) forEachElement(build, array, settle);
      });
    case Step::End:
      return end(keyOfOwner(build, place));
    case Step::Lend:
      watch(emitter, node, keyOfLoan(build, place));
      return arrive(keyOfLoan(build, place), place);
    case Step::LendView:
      return call("toy_lend_view", {untypedAddress(build, emitter.asPlace(fieldsOfView(build, place)))});
    case Step::Recall:
      return end(keyOfLoan(build, place));
    case Step::RecallView:
      return call("toy_recall_view", {untypedAddress(build, place)}, {});
    case Step::MoveViews: {
      const ir::Expr* shape = emitter.asPlace(emitter.value(node.shape));
      return call("toy_move_views",
                  {build.convert(build.field(shape, 0), untyped(build)), keyOfOwner(build, place),
                   elementBytesOf(build, place), untypedAddress(build, build.field(shape, 1)),
                   build.constant(place->type->rank)});
    }
    case Step::Swap:
    case Step::SwapUnequal:
      return;
    case Step::Anchor:
    case Step::Carry:
      return call("toy_anchor_array",
                  {keyOfOwner(build, place), addressForWrites(build, place), keyOfLoan(build, place),
                   untypedAddress(build, emitter.value(node.domains[0].place)),
                   build.boolean(node.step == Step::Carry)});
  }
}

}  // namespace toyc::sema::lower
