// Assigning a domain resizes the arrays that follow it. A domain's identity is its address, under which
// variables and the fields of objects register theirs with the runtime. Records move, so their array fields
// are found from the domain field instead.

#include <algorithm>

#include "ir/walk.h"
#include "sema/flow/domain_flow.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/distributions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

using tree::DomainLink;
using Step = DomainLink::Step;

constexpr Name kReason = "gpu-resize";

/// `resolve` runs if the link turns out to be live.
void addLink(Context& context, const DomainLink& link, std::function<void(DomainLink&)> resolve) {
  DomainLink& node = context.build().append(link);
  context.agenda.links[&node] = [&context, &node, resolve = std::move(resolve), span = context.span()] {
    const SaveAndRestore at(context.build().span, span);
    resolve(node);
  };
}

/// The domains in an array type, outermost first.
Exprs domainsOf(const Value& type) {
  Exprs domains;
  for (const Value* level = &type; level->hasBounds(); level = &level->items[1])
    domains.push_back(level->items[0].expr);
  return domains;
}

/// The type of an array with these domains, from the one at `level` inwards.
Value typeOver(const Type* type, const Exprs& domains, size_t level) {
  Value result = Value::of(type);
  if (level < domains.size())
    result.items = {Value::data(domains[level]), typeOver(type->element, domains, level + 1)};
  return result;
}

/// Gives the arrays that are `depth` levels inside this one the domain at `level`.
void resize(Context& context, const Value& array, const Exprs& domains, size_t level, size_t depth,
            bool isNested) {
  if (depth > 0) {
    return forEachInOrder(context, iterate(context, array), [&](const Value& element) {
      resize(context, element, domains, level, depth - 1, true);
    });
  }
  tree::Builder& build = context.build();
  Value type = typeOver(array.type, domains, level);
  if (level + 1 == domains.size()) type.items[1] = typeOfArray(context, array.expr).items[1];
  const ir::Expr* isSame =
      binary(context, "==", Value::data(build.arrayDomain(array.expr)), type.items[0]).expr;
  if (!compiles(context, [&] { defaultValue(context, type); })) {
    return build.check(isSame, concat("halt reached - an array of '", array.type->element,
                                      "' cannot be resized, because its elements have no default value"));
  }
  emitIf(context, build.unary(Op::Not, isSame), [&] {
    if (holdsRecords(context, array.type)) {
      const Value fresh = Value::data(allocateArray(context, array.type, type.items[0].expr, {}), true);
      callCore(context, "_moveRecords", {array, fresh});
      build.intrinsic(ir::Intrinsic::FreeArray, {build.arrayData(array.expr)});
      build.assign(array.expr, fresh.expr);
      if (isNested) nestArrays(context, array.expr);
      return;
    }
    Value fresh = temporary(context, defaultValue(context, type)).shared();
    fresh.isMutable = true;
    callCore(context, "_replaceArray", {array, fresh});
    if (isNested) nestArrays(context, array.expr);
  });
}

/// The function that the runtime calls when the domain at `level` changes. `shape` holds all of the domains.
ir::Function* resizer(Context& context, const Type* array, const Type* shape, size_t level, bool isNested) {
  const std::string purpose =
      concat("resize ", shape->id, " ", static_cast<int64_t>(level), isNested ? " nested" : "");
  return helper(context, purpose, array, context.types.voidType(), [&] {
    tree::Builder& build = context.build();
    const Value target = Value::data(addParameter(context, array, true), true);
    const ir::Expr* changed = addParameter(context, shape->fields[level].type, true);
    const ir::Expr* all = addParameter(context, shape, true);
    Exprs domains;
    for (size_t i = 0; i < shape->fields.size(); ++i) domains.push_back(build.field(all, i));
    build.assign(domains[level], changed);
    resize(context, target, domains, level, level, isNested);
  });
}

/// Whether this may be a domain variable, or stand for one.
bool hasIdentity(const ir::Expr* domain) {
  const ir::Variable* root = domain != nullptr ? ir::rootVariable(domain) : nullptr;
  return domain != nullptr && domain->isPlace() &&
         (root == nullptr || root->isReference || !root->isConstant || !root->name.empty());
}

/// If this place is a record's field, the array fields that are declared over it.
std::set<size_t> dependentsOf(Context& context, const ir::Expr* place) {
  std::set<size_t> arrays;
  if (place->op != Op::Field || !(*place)[0]->type->is(TypeKind::Record)) return arrays;
  for (const auto& [domain, array] : compositeOf(context, (*place)[0]->type)->dependents) {
    if (static_cast<int64_t>(domain) == place->integer) arrays.insert(array);
  }
  return arrays;
}

void resizeDependents(Context& context, const ir::Expr* place) {
  const std::set<size_t> dependents = dependentsOf(context, place);
  if (dependents.empty()) return;
  markCpuOnly(context, kReason);
  const Composite& record = *compositeOf(context, (*place)[0]->type);
  ir::Function* function =
      helper(context, concat("resize fields ", place->integer), record.type, context.types.voidType(), [&] {
        const Value self = Value::data(addParameter(context, record.type, true), true);
        context.frame->scope = fieldScope(context, record, self);
        const ir::Expr* changed = fieldAt(context, self, place->integer).expr;
        for (const size_t index : dependents) {
          const Exprs domains = domainsOf(analyzeType(context, *record.declarations[index]->type));
          for (size_t level = 0; level < domains.size(); ++level) {
            if (ir::equal(domains[level], changed))
              resize(context, fieldAt(context, self, index), domains, level, level, true);
          }
        }
      });
  context.build().call(function, {(*place)[0]});
}

/// It is null until a live link gives it a domain.
const ir::Expr* declareIdentity(Context& context, const Type* array) {
  const Type* type = context.types.pointer(array->domain, true);
  return context.build().local(type, context.build().zero(type));
}

void follow(Context& context, const ir::Expr* array, const Exprs& places, const Exprs& domains, bool isNested,
            Step step = Step::Follow) {
  const Type* own = array->type;
  for (size_t level = 0; level < places.size(); ++level, own = own->element) {
    if (!hasIdentity(places[level]) || !own->isHeapArray() || places[level]->type != own->domain) continue;
    addLink(context,
            {.step = step,
             .source = places[level],
             .target = array,
             .domains = context.build().tuple(domains),
             .level = level},
            [&context, isNested](DomainLink& link) {
              link.function = resizer(context, link.target->type, link.domains->type, link.level, isNested);
            });
  }
}

/// The function that the runtime calls to take a slice again. `shape` holds the address of its array, and its
/// arguments. If `isOwn`, it is the first of those that has changed.
ir::Function* reslicer(Context& context, const Type* slice, const Type* shape, bool isOwn) {
  return helper(context, concat("reslice ", shape->id, isOwn ? " own" : ""), slice, context.types.voidType(),
                [&] {
                  tree::Builder& build = context.build();
                  Values arguments = {Value::data(addParameter(context, slice, true), true)};
                  const ir::Expr* changed = addParameter(context, shape->fields[1].type, true);
                  const ir::Expr* all = addParameter(context, shape, true);
                  if (isOwn) build.assign(build.field(all, 1), changed);
                  arguments.push_back(Value::data(build.dereference(build.field(all, 0)), true));
                  for (size_t i = 1; i < shape->fields.size(); ++i)
                    arguments.push_back(Value::data(build.field(all, i)));
                  callCore(context, "_reslice", arguments);
                });
}

/// Returns whether either of the slice's domains may change.
bool lendSlice(Context& context, const Value& slice) {
  const Values& slicing = *slice.slicing;
  // The elements of a slice of a slice move when the variable behind both is resized.
  const bool isOfView = !hasOwnDomain(slicing[0].type) && slice.owner != nullptr;
  const Value& whole = isOfView ? slice.owner->value : slicing[0];
  const bool isOwn = whole.is(TypeKind::Array) && hasOwnDomain(whole.type);
  const Exprs places = {slice.follows, isOwn ? domainPlaceOf(context, whole) : nullptr};
  for (size_t level = 0; level < places.size(); ++level) {
    if (!hasIdentity(places[level]) || !slicing[0].expr->isPlace()) continue;
    addLink(context, {.step = Step::Lend, .source = places[level], .target = slice.expr, .level = level},
            [&context, &slicing](DomainLink& link) {
              Exprs parts = {context.build().addressOf(slicing[0].expr)};
              for (const Value& argument : llvm::drop_begin(slicing)) parts.push_back(argument.expr);
              link.domains = context.build().tuple(std::move(parts));
              link.function = reslicer(context, link.target->type, link.domains->type, link.level == 0);
            });
  }
  return std::ranges::any_of(places, hasIdentity);
}

bool hasArrayParts(const Type* type) {
  return type->is(TypeKind::Tuple) &&
         std::ranges::any_of(type->fields, [](const auto& field) { return hasOwnDomain(field.type); });
}

const ir::Expr* receiveDomain(Context& context, ir::Function* callee, const Type* array, size_t part) {
  if (!hasOwnDomain(array)) return nullptr;
  tree::Builder& build = context.build();
  ir::Variable* identity = context.program.makeVariable({}, context.types.pointer(array->domain, true));
  const ir::Expr* domain = build.dereference(build.use(identity));
  build.append(DomainLink{
      .step = Step::Receive, .target = domain, .function = callee, .identity = identity, .level = part});
  return domain;
}

}  // namespace

const ir::Expr* domainPlaceOf(Context& context, const Value& value) {
  if (value.is(ValueKind::Sequence))
    return value.sequence->domain != nullptr ? value.sequence->follows : nullptr;
  if (value.follows != nullptr) return value.follows;
  if (value.is(TypeKind::Domain)) return hasIdentity(value.expr) ? value.expr : nullptr;
  if (!value.is(TypeKind::Array) || !value.type->isHeapArray() || value.isTemporary || !value.expr->isPlace())
    return nullptr;
  const ir::Expr* array = value.expr;
  if (array->op == Op::Field && (*array)[0]->type->is(TypeKind::Record)) {
    const Composite& record = *compositeOf(context, (*array)[0]->type);
    for (const auto& [domain, field] : record.dependents) {
      if (static_cast<int64_t>(field) == array->integer && !array->type->element->isHeapArray())
        return context.build().field((*array)[0], domain);
    }
  }
  return context.build().arrayDomain(array);
}

const ir::Expr* domainBeforeMove(Context& context, const Value& value) {
  return mayMoveRecords(context, value) && hasOwnDomain(value.type)
             ? context.build().dereference(passDomainOf(context, value, value.type))
             : domainPlaceOf(context, value);
}

Exprs domainsOfParts(Context& context, const Value& tuple) {
  Exprs domains;
  if (tuple.is(ValueKind::Pack) && std::ranges::any_of(tuple.items, isCollection)) {
    for (const Value& part : tuple.items)
      domains.push_back(isCollection(part) ? domainBeforeMove(context, part) : nullptr);
  } else if (tuple.is(TypeKind::Tuple) && hasArrayParts(tuple.type)) {
    domains.assign(tuple.partsFollow.begin(), tuple.partsFollow.end());
    domains.resize(tuple.type->fields.size());
    for (size_t i = 0; i < domains.size() && !tuple.isTemporary && tuple.expr->isPlace(); ++i) {
      const Value part = tuple.part(context.build().field(tuple.expr, i));
      // The tuple may be about to move.
      if (hasOwnDomain(part.type))
        domains[i] = context.build().dereference(passDomainOf(context, part, part.type));
    }
  }
  return domains;
}

void followDomains(Context& context, const ir::Expr* array, const Value& type, const ir::Expr* domainOfValue,
                   bool isNested) {
  if (const Exprs declared = domainsOf(type); !declared.empty())
    return follow(context, array, declared, declared, isNested);
  if (array->type->isHeapArray())
    follow(context, array, {domainOfValue}, {context.build().arrayDomain(array)}, isNested);
}

void followUntilEnd(Context& context, const ir::Expr* array, const Value& type, const ir::Expr* domainOfValue,
                    const ir::Expr* domainOfElements) {
  if (!array->type->is(TypeKind::Array) || isPlain(context, array->type)) return;
  if (domainOfElements != nullptr) {
    Exprs domains = domainsOf(typeOfArray(context, array));
    domains.resize(2);
    follow(context, array, {domainOfValue, domainOfElements}, domains, false);
  } else {
    followDomains(context, array, type, domainOfValue, false);
  }
  // It stops following its domain on every way out, even if the proc returns it.
  addCleanup(context, [&context, array] { leaveDomains(context, array); }, {.isFree = true});
}

void followPartsUntilEnd(Context& context, const ir::Expr* tuple, const Exprs& domains) {
  if (!hasArrayParts(tuple->type) || domains.size() != tuple->type->fields.size()) return;
  for (size_t i = 0; i < domains.size(); ++i) {
    const ir::Expr* part = context.build().field(tuple, i);
    if (hasOwnDomain(part->type)) followDomains(context, part, {}, domains[i], true);
  }
  addCleanup(context, [&context, tuple] { leaveDomains(context, tuple); }, {.isFree = true});
}

const ir::Expr* noteDomainOfElements(Context& context, Value& value) {
  if (value.is(TypeKind::Array) && !value.partsFollow.empty()) return value.partsFollow[0];
  if (!value.is(ValueKind::Sequence) || value.sequence->candidates || !value.sequence->scan.empty())
    return nullptr;
  const Type* type = elementTypeOf(context, value);
  if (!hasOwnDomain(type)) return nullptr;
  tree::Builder& build = context.build();
  const ir::Expr* identity = declareIdentity(context, type);
  const auto keep = [&context, identity](const Value& element, const ir::Expr* isFirst) {
    if (const ir::Expr* domain = domainPlaceOf(context, element);
        domain != nullptr && domain->type == identity->type->element)
      context.build().append(DomainLink{
          .step = Step::Keep, .source = domain, .identity = identity->variable, .condition = isFirst});
    return element;
  };
  Sequence noting = *value.sequence;
  if (noting.hasPositions()) {
    noting.at = [&context, keep, at = noting.at, counts = noting.counts](const Exprs& positions) {
      return keep(at(positions), context.build().binary(Op::Equal, orderOf(context, positions, counts),
                                                        context.build().constant(0)));
    };
  } else {
    const ir::Expr* isUnknown = build.binary(Op::Equal, identity, build.zero(identity->type));
    noting.generate = [keep, isUnknown, generate = noting.generate](Consumer consume) {
      generate([&](const Value& element) { consume(keep(element, isUnknown)); });
    };
  }
  value.sequence = std::make_shared<Sequence>(std::move(noting));
  return build.dereference(identity);
}

bool hasOwnDomain(const Type* type) { return type->isHeapArray() && type->storage == ir::Storage::Owned; }

const ir::Expr* passDomainOf(Context& context, const Value& array, const Type* formal) {
  const ir::Expr* identity = declareIdentity(context, formal);
  const ir::Expr* domain = domainPlaceOf(context, array);
  if (domain != nullptr && domain->type != formal->domain) domain = nullptr;
  context.build().append(DomainLink{.step = Step::Keep, .source = domain, .identity = identity->variable});
  return identity;
}

void followPassedDomain(Context& context, const ir::Expr* formal) {
  const ir::Expr* identity = addParameter(context, context.types.pointer(formal->type->domain, true), false);
  followUntilEnd(context, formal, {}, context.build().dereference(identity));
}

Value lendDomainOf(Context& context, Value array) {
  if (!array.is(TypeKind::Array) || !array.type->isHeapArray() || context.frame->position != nullptr ||
      context.sources.isLibrary(context.span()))
    return array;
  if (array.slicing != nullptr) {
    array.expr = asPlace(context, array.expr);
    if (!lendSlice(context, array)) return array;
  } else {
    const ir::Expr* domain = array.expr->op == Op::Field ? domainPlaceOf(context, array) : nullptr;
    if (domain == nullptr || ir::equal(domain, context.build().arrayDomain(array.expr))) return array;
    array = stabilize(context, array);
    follow(context, array.expr, {domain}, {domain}, true, Step::Lend);
  }
  addCleanup(context,
             [&context, lent = array.expr] { context.build().append(DomainLink{Step::Recall, lent}); },
             {.isFree = true});
  return array;
}

void endLoans(Context& context, size_t since) {
  for (Cleanup& cleanup : llvm::drop_begin(context.frame->cleanups, since)) {
    if (cleanup.node == nullptr || !cleanup.node->isFree) continue;
    cleanup.resolve();
    cancelCleanup(context, cleanup);
  }
}

void leaveDomains(Context& context, const ir::Expr* array) {
  for (size_t i = 0; hasArrayParts(array->type) && i < array->type->fields.size(); ++i)
    leaveDomains(context, context.build().field(array, i));
  if (array->type->is(TypeKind::Array) && !isPlain(context, array->type))
    context.build().append(DomainLink{Step::End, array});
}

void noteNewDomains(Context& context, const ir::Expr* place) {
  const Type* type = place->type;
  if (type->is(TypeKind::Domain)) context.build().append(DomainLink{Step::Create, place});
  if ((!type->is(TypeKind::Record) && !type->is(TypeKind::Tuple)) || !ir::holds(type, TypeKind::Domain))
    return;
  for (size_t i = 0; i < type->fields.size(); ++i) noteNewDomains(context, context.build().field(place, i));
}

void refuseIfAssigned(Context& context, const ir::Expr* domain, Span span, Name what, Name help) {
  addLink(context, {Step::Follow, domain}, [=, &context](DomainLink&) {
    fail(context, code::kUnsupportedUse, span, concat(what, " is not supported"), std::string(help));
  });
}

void requireUnchanging(Context& context, const Value& type, const ir::Expr* domainOfValue,
                       const ir::Expr* record) {
  Exprs domains;
  for (const Value* level = &type; level->hasBounds(); level = &level->items[1]) {
    if (level->items[0].isMutable) domains.push_back(level->items[0].expr);
  }
  if (!type.hasBounds() && hasOwnDomain(type.type) && !context.sources.isLibrary(context.span()))
    domains.push_back(domainOfValue);
  for (const ir::Expr* domain : domains) {
    if (!hasIdentity(domain) || ir::rootVariable(domain) == ir::rootVariable(record)) continue;
    refuseIfAssigned(context, domain, type.hasBounds() ? type.span : context.span(),
                     "a record's array over a domain that is outside the record, and is assigned,",
                     "make the domain a field of the record, or use a class");
  }
}

tree::Block returnDomainOf(Context& context, const ir::Expr* domain, size_t part) {
  tree::Builder& build = context.build();
  ir::Variable* identity =
      context.program.makeVariable({}, context.types.pointer(context.types.voidType(), true));
  // The array stops following its domain before the return, and what the cleanups call may return arrays too.
  build.append(DomainLink{.step = Step::Identify, .source = domain, .identity = identity});
  return build.collect(
      [&] { build.append(DomainLink{.step = Step::Return, .identity = identity, .level = part}); });
}

tree::Block returnDomainsOfParts(Context& context, const Value& tuple) {
  tree::Block last;
  const Exprs domains = domainsOfParts(context, tuple);
  for (size_t i = 0; i < domains.size(); ++i)
    llvm::append_range(last, returnDomainOf(context, domains[i], i));
  return last;
}

void receiveDomains(Context& context, ir::Function* callee, Provenance& result) {
  const Type* type = callee->result;
  result.follows = receiveDomain(context, callee, type, 0);
  for (size_t i = 0; hasArrayParts(type) && i < type->fields.size(); ++i)
    result.partsFollow.push_back(receiveDomain(context, callee, type->fields[i].type, i));
}

void assignDomain(Context& context, const Value& domain, const Value& value) {
  tree::Builder& build = context.build();
  const ir::Expr* place = domain.expr;
  if (place->op == Op::Field) place = build.field(build.bind((*place)[0]), place->integer);
  if (place->op != Op::Field) place = build.bind(place);
  build.assign(place, mappedLike(context, initialValue(context, value, Value::of(domain.type)), place));
  resizeDependents(context, place);
  build.append(DomainLink{Step::Change, place});
  context.agenda.assignsDomain = true;
}

void requireNoDependents(Context& context, const Value& place) {
  if (!place.is(TypeKind::Domain) || dependentsOf(context, place.expr).empty()) return;
  fail(context, code::kUnsupportedUse, place.span,
       "a 'ref' to a record's domain field that has arrays is not supported",
       "assign the field by its name, or use 'const ref'");
}

bool resolveLiveLinks(Context& context) {
  if (!context.agenda.assignsDomain) return false;
  const std::vector<DomainLink*> live = flow::findLiveLinks(context.resolved, context.agenda.libraryStart);
  for (DomainLink* link : live) {
    link->isLive = true;
    if (const auto rest = context.agenda.links.extract(link)) attempt(context, rest.mapped());
  }
  return !live.empty();
}

}  // namespace toyc::sema
