#include "gpu_lower/transform/time_tiles/borders.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/traits.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int64_t kFarthest = 4;
constexpr int kMostLevels = 8;

/// A position that follows one index, but stays from `low` to `high`, or wraps into `period` positions from
/// `low`.
struct Limited {
  Affine free;
  std::optional<Polynomial> low = std::nullopt;
  std::optional<Polynomial> high = std::nullopt;
  std::optional<Polynomial> period = std::nullopt;
};

class Straightener {
 public:
  explicit Straightener(Region& region)
      : region_(region), analysis_(region.analysis()), build_(region.build.program, region.build.span) {
    Variable* areFar = build_.program.makeVariable({}, build_.types.boolean());
    areFar->isConstant = true;
    borders_.areFar = areFar;
    areFar_ = build_.use(areFar);
  }

  std::optional<Borders> run() {
    bool changed = false;
    for (const Nest& step : region_.steps()) {
      const auto store = llvm::find_if(step.accesses, [](const Access& access) { return access.writes; });
      if (!step.isSimpleLoop() || store == step.accesses.end() || store->subscripts.empty()) continue;
      for (const Access& access : step.accesses) {
        if (access.writes || !llvm::is_contained(access.positions, std::nullopt) ||
            access.positions.size() != store->subscripts.size())
          continue;
        const Expr* value = read(step, *store, access.element->operands, 0);
        if (value == nullptr) continue;
        rewrite(build_.program, step.stmt->blocks[kBody],
                [&](const Expr* expr) { return equal(expr, access.element) ? value : expr; });
        changed = true;
      }
    }
    return changed ? std::optional(borders_) : std::nullopt;
  }

 private:
  std::optional<Polynomial> invariant(const Expr* expr) {
    const std::optional<Affine> form = analysis_.analyze(expr);
    return form && form->isInvariant() ? std::optional(form->offset) : std::nullopt;
  }

  /// A choice between a neighbour's position and, in the loop's first or last iteration alone, another.
  std::optional<Limited> analyzeChoice(const Nest& loop, const Expr& choice) {
    const Expr& test = *analysis_.definition(choice[0]);
    if (test.op < Op::Equal || test.op > Op::LessEqual || test[0]->type != build_.types.integer())
      return std::nullopt;
    const std::optional<Affine> left = analysis_.analyze(test[0]);
    const std::optional<Affine> right = analysis_.analyze(test[1]);
    const std::optional<Subscript> gap = left && right ? loop.subscript(*left - *right) : std::nullopt;
    if (!gap || std::abs(gap->stride) != 1) return std::nullopt;
    const auto holdsAt = [&](int64_t difference) {
      return build_.binary(test.op, build_.constant(difference), build_.constant(0))->isConstant(1);
    };
    for (const int64_t inwards : {1, -1}) {
      const Polynomial end = inwards == 1 ? 0 : loop.counts[gap->axis] - 1;
      const int64_t atEnd = (gap->offset + (end * gap->stride)).constant().value_or(kFarthest);
      const int64_t step = inwards * gap->stride;
      if (std::abs(atEnd) > 1 || holdsAt(atEnd) == holdsAt(atEnd + step) ||
          holdsAt(atEnd) == holdsAt(atEnd + (2 * step)))
        continue;
      const std::optional<Affine> inside = analysis_.analyze(choice[holdsAt(atEnd) ? 2 : 1]);
      const std::optional<Subscript> free = loop.subscript(inside);
      const std::optional<Subscript> edge = loop.subscript(analysis_.analyze(choice[holdsAt(atEnd) ? 1 : 2]));
      if (!inside || !free || !edge || free->axis != gap->axis || free->stride != 1 ||
          (edge->axis != gap->axis && edge->axis != Subscript::kNoAxis))
        return std::nullopt;
      const Polynomial outside = free->offset + end;
      const Polynomial instead = edge->offset + (end * edge->stride);
      Limited found{*inside};
      if (instead == outside + inwards) {
        (inwards == 1 ? found.low : found.high) = instead;
      } else {
        found.low = inwards == 1 ? outside + 1 : instead;
        found.period = (instead - outside) * inwards;
      }
      return found;
    }
    return std::nullopt;
  }

  std::optional<Limited> analyze(const Nest& loop, const Expr* position, int level = 0) {
    if (const std::optional<Affine> form = analysis_.analyze(position)) return Limited{*form};
    const Expr& expr = *analysis_.definition(position);
    if (expr.op == Op::Conditional) return analyzeChoice(loop, expr);
    if (expr.operands.size() != 2 || expr.type != build_.types.integer() || level > kMostLevels)
      return std::nullopt;
    const size_t side = expr.op != Op::Subtract && expr.op != Op::Remainder && invariant(expr[0]) ? 1 : 0;
    const std::optional<Polynomial> other = invariant(expr[1 - side]);
    std::optional<Limited> found = other ? analyze(loop, expr[side], level + 1) : std::nullopt;
    if (!other || !found) return std::nullopt;
    if (expr.op == Op::Add || expr.op == Op::Subtract) {
      const Polynomial shift = *other * (expr.op == Op::Add ? 1 : -1);
      found->free.offset = found->free.offset + shift;
      for (std::optional<Polynomial>* limit : {&found->low, &found->high}) {
        if (*limit) *limit = **limit + shift;
      }
      return found;
    }
    if (expr.op == Op::And && !found->low && !found->high) {
      const Value mask = build_(other->toExpr(build_));
      if (!region_.assume((mask >= 0) & (mask & (mask + 1)).equals(0))) return std::nullopt;
      return Limited{.free = found->free, .low = 0, .period = *other + 1};
    }
    if (expr.op == Op::Remainder && !found->low && !found->high) {
      // A period is added to keep the dividend from being negative.
      const Polynomial less = found->free.offset - *other;
      if (!region_.assumeAtMost(0, found->free.offset)) return std::nullopt;
      if (less.terms().size() < found->free.offset.terms().size() ||
          less.constant().value_or(-kFarthest - 1) >= -kFarthest)
        found->free.offset = less;
      return Limited{.free = found->free, .low = 0, .period = other};
    }
    std::optional<Polynomial>& limit = expr.op == Op::Minimum ? found->high : found->low;
    if ((expr.op != Op::Minimum && expr.op != Op::Maximum) || limit || found->period) return std::nullopt;
    limit = other;
    return found;
  }

  /// The element with these operands, whose positions before `dimension` are straight already; or null.
  const Expr* read(const Nest& loop, const Access& store, Exprs operands, size_t dimension) {
    if (dimension == store.subscripts.size())
      return build_.element(operands[0], Exprs(operands.begin() + 1, operands.end()));
    const std::optional<Limited> position = analyze(loop, operands[dimension + 1]);
    if (position && !position->low && !position->high)
      return read(loop, store, std::move(operands), dimension + 1);
    const std::optional<Subscript> free = position ? loop.subscript(position->free) : std::nullopt;
    if (!position || !free || free->stride != 1) return nullptr;
    const auto at = [&](int64_t shift) {
      operands[dimension + 1] = build_(position->free.toExpr(build_)) + shift;
      return read(loop, store, operands, dimension + 1);
    };
    if (position->period) {
      const std::optional<Polynomial> size = region_.sizeOf(operands[0]->variable, dimension);
      borders_.periodic |= 1U << dimension;
      return size && region_.assumeEqual(*position->period, *size) &&
                     region_.assumeEqual(position->low.value_or(0), 0)
                 ? at(0)
                 : nullptr;
    }
    const int64_t distance = (free->offset - store.subscripts[dimension].offset).constantTerm();
    if (distance < -kFarthest || distance > kFarthest ||
        (position->low &&
         !region_.assumeAtMost(*position->low, free->offset + std::max<int64_t>(-distance, 0))) ||
        (position->high &&
         !region_.assumeAtMost(free->offset + loop.counts[free->axis] - 1 - std::max<int64_t>(distance, 0),
                               *position->high)))
      return nullptr;
    const std::optional<Polynomial>& limit = distance < 0 ? position->low : position->high;
    const Expr* value = at(limit ? -distance : 0);
    for (int64_t shift = -distance; limit && shift != 0 && value != nullptr;) {
      shift += distance < 0 ? -1 : 1;
      const Value wanted = build_(position->free.toExpr(build_)) + shift;
      const Value isWithin = distance < 0 ? wanted >= limit->toExpr(build_) : wanted <= limit->toExpr(build_);
      value = (build_(areFar_) | isWithin).select(at(shift), value);
    }
    return value;
  }

  Region& region_;
  AffineAnalysis& analysis_;
  Emitter build_;
  Borders borders_;
  const Expr* areFar_ = nullptr;
};

}  // namespace

bool mayLimitSubscripts(const Block& block) {
  return anyStmt(block, [](const Stmt& stmt) {
    return stmt.loop != nullptr && anyExpr(stmt.blocks[kBody], [](const Expr* expr) {
             return expr->type->is(TypeKind::Int) &&
                    (expr->op == Op::Minimum || expr->op == Op::Maximum || expr->op == Op::Remainder ||
                     expr->op == Op::Conditional || expr->op == Op::And);
           });
  });
}

std::optional<Borders> straightenBorders(Region& region) {
  std::optional<Borders> borders = Straightener(region).run();
  if (borders) region.update();
  return borders;
}

}  // namespace toyc::lower
