#include "sema/resolve/interface/distributions.h"

#include <algorithm>
#include <array>

#include "ir/domain_maps.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

constexpr std::array<Name, 6> kDistributions = {"BlockDist",   "CyclicDist",     "BlockCycDist",
                                                "StencilDist", "ReplicatedDist", "PrivateDist"};

bool isMappedType(const Value& type) {
  return type.is(ValueKind::Type) && type.type->is(TypeKind::Domain) && ir::hasMap(type.type);
}

const ir::Expr* reusable(Context& context, const ir::Expr* domain) {
  return domain->op == Op::Aggregate || domain->isPlace() ? domain : context.build().snapshot(domain);
}

}  // namespace

bool usesModule(const Context& context, Name name) {
  return std::ranges::any_of(context.arena.modules, [&](const Module& module) {
    return module.isLibrary && module.declaration->name == name;
  });
}

void prepareForDistributions(Context& context) {
  const auto isUsed = [&](Name name) { return usesModule(context, name); };
  if (std::ranges::any_of(kDistributions, isUsed)) ir::giveDomainsMaps(context.types, isUsed("StencilDist"));
}

std::optional<Value> distributedType(Context& context, const ast::Call& call) {
  // The parser turns `dmapped` into this call.
  const auto* callee = call.callee->as<ast::Identifier>();
  if (callee == nullptr || callee->name != "_dmapped" || call.arguments.size() != 2) return std::nullopt;
  Value type;
  probe(context, [&] { type = withDefaults(context, analyze(context, *call.arguments[0].value)); });
  if (!isMappedType(type)) return std::nullopt;
  const Value empty = Value::data(defaultValue(context, Value::of(type.type)));
  const Value mapped = callCore(context, "_dmapped", {empty, analyze(context, *call.arguments[1].value)});
  type.items = {Value::data(context.build().snapshot(mapped.expr))};
  return type;
}

const ir::Expr* mappedLike(Context& context, const ir::Expr* domain, const ir::Expr* like) {
  if (!ir::hasMap(domain->type)) return domain;
  domain = reusable(context, domain);
  Exprs ranges;
  for (unsigned i = 0; i < domain->type->rank; ++i) ranges.push_back(rangeOf(context, domain, i));
  return ir::makeDomain(context.program, domain->type, std::move(ranges), like);
}

const ir::Expr* placementOf(Context& context, const ir::Expr* domain, const Exprs& counts) {
  tree::Builder& build = context.build();
  if (domain == nullptr || domain->type->rank != counts.size()) return nullptr;
  Exprs numbers = {ir::distributionOf(context.program, domain)};
  if (numbers[0]->isConstant(0)) return nullptr;
  for (unsigned i = 0; i < domain->type->rank; ++i) {
    const ir::Expr* range = rangeOf(context, domain, i);
    numbers.insert(
        numbers.end(),
        {firstIndex(context, range),
         range->type->isStrided ? build.field(range, ir::kRangeStride) : build.constant(1), counts[i]});
  }
  return build.snapshot(build.tuple(numbers));
}

void declarePlacement(Context& context, const ir::Expr* placement) {
  if (placement == nullptr) return;
  ir::Variable* variable =
      context.program.makeVariable(std::string(ir::kPlacementName), placement->type, context.span());
  variable->isConstant = true;
  context.build().declare(variable, placement);
}

}  // namespace toyc::sema
