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

/// The library assigns no domain of the program's, and neither does a parallel loop.
bool needsLoans(Context& context) {
  return context.frame->position == nullptr && !context.sources.isLibrary(context.span());
}

void recallLater(Context& context, Step step, const ir::Expr* place) {
  addCleanup(context, [=, &context] { context.build().append(DomainLink{step, place}); }, {.isFree = true});
}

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
  recallLater(context, Step::Recall, place);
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

Value lendView(Context& context, Value view, const Values& sources) {
  if (!needsLoans(context) || !view.is(TypeKind::Array) || !view.type->isHeapArray() ||
      ir::ownsBuffer(view.type))
    return view;
  DomainLink link{Step::LendView, asPlace(context, view.expr)};
  for (const Value& source : sources) {
    if (!source.is(TypeKind::Array)) continue;
    // Not what a slice follows, but what it is of.
    link.domains.push_back({domainPlaceOf(context, Value::data(source.expr))});
  }
  view.expr = context.build().append(std::move(link)).place;
  recallLater(context, Step::RecallView, view.expr);
  return view;
}

Value lendSlice(Context& context, Value view, const Value& whole, const Value& domain) {
  view.follows = domainPlaceOf(context, domain);
  if (view.follows == nullptr || !needsLoans(context) || !whole.expr->isPlace()) return view;
  lend(
      context, view.expr, {{view.follows, 2}, {domainPlaceOf(context, Value::data(whole.expr))}}, "reslice",
      [&context, array = whole.expr, indices = domain.expr] {
        return Exprs{context.build().addressOf(array), indices};
      },
      [&context](const Value& lent, const Values& kept) {
        callCore(context, "_reslice",
                 {lent, Value::data(context.build().dereference(kept[0].expr), true), kept[1]});
        context.build().append(DomainLink{.step = Step::LendView, .place = lent.expr, .isLive = true});
      });
  return view;
}

Value lendDomainOf(Context& context, Value value) {
  if (!needsLoans(context)) return value;
  if (value.is(TypeKind::Tuple) && value.expr->op == Op::Aggregate && ir::holdsBuffer(value.type)) {
    const Exprs parts = value.expr->operands;
    value.expr = asPlace(context, value.expr);
    for (size_t i = 0; i < parts.size(); ++i)
      lendAlias(context, context.build().field(value.expr, i), parts[i]);
  }
  const ir::Expr* domain = value.is(TypeKind::Array) ? recordsDomainOf(context, value.expr) : nullptr;
  if (domain == nullptr) return value;
  carryWithRecord(context, domain);
  context.build().append(DomainLink{Step::Anchor, value.expr, {{domain}}});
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
  for (Cleanup& cleanup : llvm::reverse(llvm::drop_begin(context.frame->cleanups, since))) {
    if (!cleanup.isLive || cleanup.node == nullptr || !cleanup.node->isFree) continue;
    cleanup.resolve();
    cancelCleanup(context, cleanup);
  }
}

}  // namespace toyc::sema
