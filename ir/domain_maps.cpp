#include "ir/domain_maps.h"

namespace toyc::ir {
namespace {

const Expr* numberInMap(Program& program, const Expr* domain, size_t position) {
  Builder build(program);
  if (!hasMap(domain->type) || position >= domain->type->fields[kDomainMap].type->fields.size())
    return build.constant(0);
  return build.field(build.field(domain, kDomainMap), position);
}

}  // namespace

const Expr* makeDomain(Program& program, const Type* type, Exprs ranges, const Expr* like) {
  Builder build(program);
  Exprs fields = {build.tuple(std::move(ranges))};
  if (hasMap(type)) {
    const Type* map = type->fields[kDomainMap].type;
    const bool inherits = like != nullptr && like->type->rank == type->rank;
    fields.push_back(inherits ? build.field(like, kDomainMap)
                              : build.tuple(Exprs(map->fields.size(), build.constant(0))));
  }
  return build.make(Op::Aggregate, type, std::move(fields));
}

const Expr* withMap(Program& program, const Expr* domain, Exprs numbers) {
  Builder build(program);
  if (!hasMap(domain->type)) return domain;
  numbers.resize(domain->type->fields[kDomainMap].type->fields.size(), build.constant(0));
  return build.make(Op::Aggregate, domain->type, {build.field(domain, kDomainRanges), build.tuple(numbers)});
}

const Expr* distributionOf(Program& program, const Expr* domain) { return numberInMap(program, domain, 0); }

const Expr* fluffOf(Program& program, const Expr* domain, unsigned dimension) {
  return numberInMap(program, domain, dimension + 1);
}

const Expr* placementIn(const Stmt& stmt) {
  return stmt.kind == StmtKind::Declare && stmt.variable->name == kPlacementName ? stmt.operands[0] : nullptr;
}

const Expr* placementOfLoop(const Stmt& parallel) {
  const Block& body = parallel.blocks[kBody];
  return body.empty() ? nullptr : placementIn(*body.front());
}

}  // namespace toyc::ir
