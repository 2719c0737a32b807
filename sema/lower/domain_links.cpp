// A domain's identity is its address, under which variables and the fields of objects register their arrays
// with the runtime.

#include "sema/lower/emitter.h"

namespace toyc::sema::lower {
namespace {

using Step = tree::DomainLink::Step;

constexpr std::string_view kReason = "gpu-resize";

const ir::Type* untyped(ir::Builder& build) { return build.types.pointer(build.types.voidType(), true); }

const ir::Expr* untypedAddress(ir::Builder& build, const ir::Expr* place) {
  return build.convert(build.addressOf(place), untyped(build));
}

void watch(Emitter& emitter, const tree::DomainLink& node) {
  ir::Builder& build = emitter.build;
  const ir::Expr* array = emitter.value(node.target);
  const ir::Expr* shape = emitter.asPlace(emitter.value(node.domains));
  emitter.callRuntime(
      "toy_watch_domain", build.types.voidType(),
      {untypedAddress(build, emitter.value(node.source)), untypedAddress(build, array),
       node.level == 0 ? untypedAddress(build, build.arrayDomain(array)) : build.zero(untyped(build)),
       build.fold({.op = Op::FunctionAddress, .type = untyped(build), .function = node.function}),
       untypedAddress(build, shape), build.constant(ir::layoutOf(shape->type).size)},
      "gpu-array-allocation");
}

}  // namespace

void lower(Emitter& emitter, const tree::DomainLink& node) {
  if (!node.isLive) return;
  ir::Builder& build = emitter.build;
  const ir::Type* nothing = build.types.voidType();
  const auto pass = [&](std::string_view symbol, const ir::Type* result, std::string_view reason) {
    return emitter.callRuntime(symbol, result, {untypedAddress(build, emitter.value(node.source))}, reason);
  };
  const auto part = [&] { return build.constant(static_cast<int64_t>(node.level)); };
  switch (node.step) {
    case Step::Change:
      pass("toy_domain_changed", nothing, kReason);
      break;
    case Step::Create:
      pass("toy_domain_created", nothing, kReason);
      break;
    case Step::Follow:
    case Step::Lend:
      watch(emitter, node);
      break;
    case Step::End:
    case Step::Recall:
      // No reason of its own: freeing the array comes next, and is what a kernel is refused for.
      pass("toy_unwatch_domain", nothing, {});
      break;
    case Step::Identify:
      build.declare(node.identity, build.zero(untyped(build)));
      if (node.source != nullptr)
        build.assign(build.use(node.identity), pass("toy_domain_identity", untyped(build), kReason));
      break;
    case Step::Keep:
      if (node.source == nullptr) break;
      build.branch(node.condition != nullptr ? emitter.value(node.condition) : build.boolean(true), [&] {
        build.assign(
            emitter.value(build.use(node.identity)),
            build.convert(pass("toy_domain_identity", untyped(build), kReason), node.identity->type));
      });
      break;
    case Step::Return:
      emitter.callRuntime("toy_return_domain", nothing, {part(), build.use(node.identity)}, kReason);
      break;
    case Step::Receive: {
      const ir::Expr* returned =
          emitter.callRuntime("toy_returned_domain", untyped(build), {part()}, kReason);
      build.declare(emitter.declared(node.identity), build.convert(returned, node.identity->type));
      break;
    }
  }
}

}  // namespace toyc::sema::lower
