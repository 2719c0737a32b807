// Names that stand for another's elements or domain, and that the runtime brings up to date while they last.

#include <llvm/ADT/STLExtras.h>

#include "ir/walk.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/ownership.h"

namespace toyc::sema {
namespace {

using tree::DomainLink;
using Step = DomainLink::Step;
/// Is given the place that is lent, and the fields of its shape.
using Refresh = std::function<void(const Value& lent, const Values& kept)>;

/// `keep` gives the fields of the shape, if the loan matters.
void lend(Context& context, const ir::Expr* place, std::vector<tree::WatchedDomain> domains, Name purpose,
          std::function<Exprs()> keep, Refresh refresh) {
  const auto resolve = [=, &context](DomainLink& link) {
    link.shape = makeShape(context, link.domains.size(), keep());
    const Type* shape = link.shape->type;
    link.function =
        helper(context, concat(purpose, " ", shape->id), place->type, context.types.voidType(), [&] {
          const Value lent = Value::data(addParameter(context, place->type, true), true);
          const ir::Expr* all = addParameter(context, shape, true);
          addParameter(context, context.types.boolean(), false);
          Values kept;
          for (size_t i = 1; i < shape->fields.size(); ++i)
            kept.push_back(Value::data(context.build().field(all, i)));
          refresh(lent, kept);
        });
  };
  addLink(context, {.step = Step::Lend, .place = place, .domains = std::move(domains)}, resolve);
  addCleanup(context, [&context, place] { context.build().append(DomainLink{Step::Recall, place}); },
             {.isFree = true});
}

void lendSlice(Context& context, const Value& slice) {
  const Values& slicing = *slice.slicing;
  // The elements of a slice of a slice move when the variable behind both is resized.
  const bool isOfView = !ir::ownsBuffer(slicing[0].type) && slice.owner != nullptr;
  const Value& whole = isOfView ? slice.owner->value : slicing[0];
  const ir::Expr* outer =
      whole.is(ValueKind::Data) && ir::ownsBuffer(whole.type) ? domainPlaceOf(context, whole) : nullptr;
  if ((slice.follows == nullptr && outer == nullptr) || !slicing[0].expr->isPlace()) return;
  const auto keep = [&context, &slicing] {
    Exprs kept = {context.build().addressOf(slicing[0].expr)};
    for (const Value& argument : llvm::drop_begin(slicing)) kept.push_back(argument.expr);
    return kept;
  };
  lend(context, slice.expr, {{slice.follows, slice.follows != nullptr ? size_t{2} : 0}, {outer}}, "reslice",
       keep, [&context](const Value& lent, Values kept) {
         kept[0] = Value::data(context.build().dereference(kept[0].expr), true);
         kept.insert(kept.begin(), lent);
         callCore(context, "_reslice", kept);
       });
}

/// `place` has the bytes of the array `original`.
void lendAlias(Context& context, const ir::Expr* place, const ir::Expr* original) {
  const ir::Expr* domain = domainPlaceOf(context, Value::data(original));
  if (domain == nullptr || !ir::ownsBuffer(place->type)) return;
  lend(
      context, place, {{domain}}, "rebind",
      [&context, original] { return Exprs{context.build().addressOf(original)}; },
      [&context](const Value& lent, const Values& kept) {
        context.build().assign(lent.expr, context.build().dereference(kept[0].expr));
      });
}

}  // namespace

Value lendDomainOf(Context& context, Value value) {
  if (context.frame->position != nullptr || context.sources.isLibrary(context.span())) return value;
  if (value.is(TypeKind::Tuple) && value.expr->op == Op::Aggregate && ir::holdsBuffer(value.type)) {
    const Exprs parts = value.expr->operands;
    value.expr = asPlace(context, value.expr);
    for (size_t i = 0; i < parts.size(); ++i)
      lendAlias(context, context.build().field(value.expr, i), parts[i]);
  }
  if (!value.is(TypeKind::Array) || !value.type->isHeapArray()) return value;
  if (value.slicing != nullptr) {
    value.expr = asPlace(context, value.expr);
    lendSlice(context, value);
  } else if (const ir::Expr* domain = recordsDomainOf(context, value.expr)) {
    value = stabilize(context, value);
    lend(context, value.expr, {{domain}}, "keep", [] { return Exprs(); }, [](const Value&, const Values&) {});
  }
  return value;
}

const ir::Expr* lendDomain(Context& context, const Value& domain) {
  const ir::Expr* followed = domain.is(TypeKind::Domain) ? domainPlaceOf(context, domain) : nullptr;
  if (followed == nullptr || ir::equal(followed, domain.expr) || context.frame->position != nullptr)
    return asPlace(context, domain.expr);
  const ir::Expr* copy = context.build().local(domain.type, domain.expr);
  lend(
      context, copy, {{followed, 1}}, "mirror", [copy] { return Exprs{copy}; },
      [&context](const Value& lent, const Values& kept) { context.build().assign(lent.expr, kept[0].expr); });
  return copy;
}

void endLoans(Context& context, size_t since) {
  for (Cleanup& cleanup : llvm::drop_begin(context.frame->cleanups, since)) {
    if (cleanup.node == nullptr || !cleanup.node->isFree) continue;
    cleanup.resolve();
    cancelCleanup(context, cleanup);
  }
}

}  // namespace toyc::sema
