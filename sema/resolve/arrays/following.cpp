// The links that tell the runtime which domain an array follows, and where the array is.

#include "sema/resolve/interface/following.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/walk.h"
#include "sema/flow/domain_flow.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/tree/walk.h"

namespace toyc::sema {

using tree::DomainLink;
using Step = DomainLink::Step;

void addLink(Context& context, DomainLink link, std::function<void(DomainLink&)> resolve) {
  DomainLink& node = context.build().append(std::move(link));
  context.agenda.links[&node] = [&context, &node, resolve = std::move(resolve), span = context.span()] {
    const SaveAndRestore at(context.build().span, span);
    resolve(node);
  };
}

bool hasIdentity(const ir::Expr* domain) {
  const ir::Variable* root = domain != nullptr ? ir::rootVariable(domain) : nullptr;
  return domain != nullptr && domain->isPlace() &&
         (root == nullptr || root->isReference || !root->isConstant || !root->name.empty() ||
          tree::arrayWithDomain(domain) != nullptr);
}

const ir::Expr* domainPlaceOf(Context& context, const Value& value) {
  if (value.is(ValueKind::Sequence))
    return value.sequence->domain != nullptr ? value.sequence->follows : nullptr;
  const ir::Expr* domain = value.follows;
  if (domain == nullptr && value.is(TypeKind::Domain)) domain = value.expr;
  if (domain == nullptr && value.is(TypeKind::Array) && value.type->isHeapArray())
    domain = context.build().arrayDomain(value.expr);
  if (!hasIdentity(domain)) return nullptr;
  const ir::Expr* array = tree::arrayWithDomain(domain);
  const ir::Expr* field = array != nullptr ? recordsDomainOf(context, array) : nullptr;
  return field != nullptr ? field : domain;
}

void followDomain(Context& context, const ir::Expr* array, const ir::Expr* domain, const Value& element) {
  if (domain == nullptr || !ir::ownsBuffer(array->type) || domain->type != array->type->domain) return;
  carryWithRecord(context, domain);
  using Role = tree::WatchedDomain::Role;
  DomainLink link{.step = Step::Follow, .place = array, .domains = {{domain, 1, Role::Resizes}}};
  Exprs values = {context.build().arrayDomain(array)};
  const Values declared = domainsIn(element);
  typeOver(context, array->type->element, [&](const Type* type) {
    const Value& inner = declared[values.size() - 1];
    // That of another array's first element says nothing if there is none.
    const bool isKnown = inner.type == type && inner.follows == nullptr;
    values.push_back(isKnown ? inner.expr : defaultValue(context, Value::of(type)));
    link.domains.push_back({isKnown ? domainPlaceOf(context, inner) : nullptr, values.size(),
                            isKnown ? Role::Shapes : Role::Inherited});
    return inner;
  });
  link.shape = makeShape(context, values.size(), values);
  addLink(context, std::move(link), [&context](DomainLink& live) {
    live.function = resizer(context, live.place->type, live.shape->type);
  });
}

void noteArrival(Context& context, const ir::Expr* place) {
  if (ir::holdsBuffer(place->type)) context.build().append(DomainLink{Step::Arrive, place});
}

const ir::Expr* noteDeparture(Context& context, const ir::Expr* value) {
  if (ir::holdsBuffer(value->type)) context.build().append(DomainLink{Step::Depart, value});
  return value;
}

void moveInto(Context& context, const ir::Expr* place, const ir::Expr* value) {
  context.build().assign(place, value);
  noteArrival(context, place);
}

void exchangeBytes(Context& context, const ir::Expr* left, const ir::Expr* right) {
  const ir::Expr* saved = context.build().snapshot(left);
  context.build().assign(left, right);
  moveInto(context, right, saved);
  noteArrival(context, left);
}

void stopFollowing(Context& context, const ir::Expr* array) {
  if (ir::ownsBuffer(array->type)) context.build().append(DomainLink{Step::End, array});
}

void noteTypeArgument(Context& context, const Value& type) {
  if (!type.hasBounds() || !ir::ownsBuffer(type.type)) return;
  bool& canChange = context.agenda.arrayArguments[type.type];
  const ir::Expr* domain = domainPlaceOf(context, type.items[0]);
  if (domain == nullptr) return;
  // The code that names a type may be discarded.
  const SaveAndRestore always(context.build().block, &context.agenda.libraryStart);
  addLink(context, {.step = Step::Follow, .domains = {{domain}}},
          [&canChange](DomainLink&) { canChange = true; });
}

void noteGivenTo(Context& context, const Composite& owner, const ir::Expr* array) {
  const auto isItsType = [&](const FieldDeclaration* field, const Value& argument) {
    return field->intent == Intent::Type && argument.type == array->type;
  };
  if (!ir::ownsBuffer(array->type) ||
      llvm::none_of(llvm::zip(owner.aggregate->generics, owner.arguments),
                    [&](const auto& each) { return std::apply(isItsType, each); }))
    return;
  addLink(context, {Step::End, array}, [&context](DomainLink& link) {
    const auto found = context.agenda.arrayArguments.find(link.place->type);
    if (found == context.agenda.arrayArguments.end() || found->second) link.place = nullptr;
  });
}

void carryWithRecord(Context& context, const ir::Expr* domain) {
  const Frame& frame = *context.frame;
  // The arrays of a record that is being made may not exist yet.
  if (domain->op != Op::Field || !(*domain)[0]->type->is(TypeKind::Record) || frame.construction != nullptr ||
      frame.initializesField)
    return;
  for (const Dependent& each : compositeOf(context, (*domain)[0]->type)->dependents) {
    const ir::Expr* array = context.build().field((*domain)[0], each.field);
    if (static_cast<int64_t>(each.domain) != domain->integer || each.level != 0 ||
        !ir::ownsBuffer(array->type))
      continue;
    context.build().append(DomainLink{Step::Carry, array, {{domain}}});
    return;
  }
}

void noteNewDomains(Context& context, const ir::Expr* place) {
  const Type* type = place->type;
  if (type->is(TypeKind::Domain)) context.build().append(DomainLink{Step::Create, place});
  if ((!type->is(TypeKind::Record) && !type->is(TypeKind::Tuple)) || !ir::holds(type, TypeKind::Domain))
    return;
  for (size_t i = 0; i < type->fields.size(); ++i) noteNewDomains(context, context.build().field(place, i));
}

void refuseIfAssigned(Context& context, const ir::Expr* domain, Span span, Name what, Name help) {
  addLink(context, {.step = Step::Follow, .domains = {{domain}}}, [=, &context](DomainLink&) {
    fail(context, code::kUnsupportedUse, span, concat(what, " is not supported"), std::string(help));
  });
}

bool resolveLiveLinks(Context& context) {
  if (!context.agenda.mayResize) return false;
  std::vector<DomainLink*> live = flow::findLiveLinks(context.resolved, context.agenda.libraryStart);
  std::ranges::stable_partition(live, [](const DomainLink* link) { return link->step != Step::End; });
  for (DomainLink* link : live) {
    link->isLive = true;
    if (const auto rest = context.agenda.links.extract(link)) attempt(context, rest.mapped());
  }
  return !live.empty();
}

}  // namespace toyc::sema
