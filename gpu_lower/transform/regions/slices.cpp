#include "gpu_lower/transform/regions/slices.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/traits.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Where a slice lies in an array: its first position along each dimension, its own dimension there, and the
/// distance between its positions.
struct Window {
  Variable* array = nullptr;
  Exprs starts;
  std::vector<int> axes;
  std::vector<int64_t> strides;
};

/// A larger multiple of a constant step is more likely the step of another dimension.
constexpr int64_t kWidestStride = 4;

class SliceLocator {
 public:
  explicit SliceLocator(Region& region)
      : region_(region), analysis_(region.analysis()), build_(region.build) {}

  std::optional<Window> locate(Variable* slice) {
    Affine distance;
    const Expr* data = analysis_.definition(region_.partOf(slice, {kArrayData}));
    const Expr* root = region_.partOf(slice, {kArrayData});
    for (; data->op == Op::PointerAdd; data = analysis_.definition(root)) {
      const std::optional<Affine> offset = analysis_.analyze((*data)[1]);
      if (!offset || !offset->narrowings.empty()) return std::nullopt;
      distance = distance + *offset;
      root = (*data)[0];
    }
    Window window = {region_.ownerOf(root), {}, {}, {}};
    if (window.array == nullptr || window.array->type->element != slice->type->element) return std::nullopt;

    unsigned axis = 0;
    for (unsigned dimension = 0; dimension < window.array->type->rank; ++dimension) {
      const std::optional<Polynomial> step =
          invariant(region_.partOf(window.array, {kArraySteps, dimension}));
      const std::optional<Polynomial> size = region_.sizeOf(window.array, dimension);
      if (!step || !size || step->isZero() || step->terms()[0].factor <= 0) return std::nullopt;
      const std::optional<Polynomial> own =
          axis < slice->type->rank ? invariant(region_.partOf(slice, {kArraySteps, axis})) : std::nullopt;
      const int64_t stride = own ? own->dividedExactlyBy(*step).value_or(0).constant().value_or(0) : 0;
      const bool isKept = stride > 0 && stride <= kWidestStride;
      const std::optional<Affine> extent =
          isKept ? analysis_.analyze(analysis_.unclamped(region_.partOf(slice, {kArraySizes, axis})))
                 : Affine{1};
      const Affine start = takeMultiples(distance, *step);
      if (!extent || !assumeInside(start, start + ((*extent - Affine{1}) * (isKept ? stride : 0)), *size))
        return std::nullopt;
      window.starts.push_back(start.toExpr(build_));
      window.strides.push_back(stride);
      window.axes.push_back(isKept ? static_cast<int>(axis++) : Subscript::kNoAxis);
    }
    return distance == Affine{} && axis == slice->type->rank ? std::optional(window) : std::nullopt;
  }

 private:
  static Affine takeMultiples(Affine& value, const Polynomial& step) {
    Affine multiples{Polynomial(value.offset).takeMultiplesOf(step)};
    for (const Affine::Term& term : value.terms) {
      const Polynomial times = Polynomial(term.coefficient).takeMultiplesOf(step);
      if (!times.isZero()) multiples.terms.push_back({term.counter, times});
    }
    value = value - (multiples * step);
    return multiples;
  }

  bool assumeInside(const Affine& first, const Affine& last, const Polynomial& size) {
    if (first.isInvariant() && last.isInvariant())
      return region_.assumeAtMost(0, first.offset) && region_.assumeAtMost(last.offset + 1, size);
    const std::optional<Bounds> low = analysis_.bounds(first);
    const std::optional<Bounds> high = analysis_.bounds(last);
    return low && high &&
           region_.assume(Value(build_, low->areValid) & high->areValid & (Value(build_, low->least) >= 0) &
                          (Value(build_, high->greatest) < size.toExpr(build_)));
  }

  std::optional<Polynomial> invariant(const Expr* expr) {
    const std::optional<Affine> form = analysis_.analyze(expr);
    return form && form->isInvariant() ? std::optional(form->offset) : std::nullopt;
  }

  Region& region_;
  AffineAnalysis& analysis_;
  Builder& build_;
};

}  // namespace

void lookThroughSlices(Region& region) {
  llvm::DenseMap<const Variable*, std::optional<Window>> windows;
  bool found = false;
  const auto locate = [&](Variable* slice) {
    if (slice->type->storage == Storage::Owned || windows.contains(slice)) return;
    const Premises earlier = region.assumptions;
    const bool isPlaced = (windows[slice] = SliceLocator(region).locate(slice)).has_value();
    if (!isPlaced) region.assumptions = earlier;
    found |= isPlaced;
  };
  for (const Nest& step : region.steps()) {
    for (const Access& access : step.accesses) locate(access.array);
    if (!step.isLoop() || breaksOut(step.stmt->blocks[kBody])) continue;
    // A slice that every iteration makes lies in its array, or the program fails.
    for (const Stmt* stmt : step.stmt->blocks[kBody]) {
      if (isTimelessConstant(*stmt) && stmt->variable->type->isHeapArray()) locate(stmt->variable);
    }
  }
  if (!found) return;
  Builder& build = region.build;
  rewrite(build.program, region.body(), [&](const Expr* expr) {
    const std::optional<Window> window =
        isHeapElement(expr) ? windows.lookup((*expr)[0]->variable) : std::nullopt;
    if (!window) return expr;
    Exprs positions;
    for (const auto& [start, axis, stride] : llvm::zip(window->starts, window->axes, window->strides))
      positions.push_back(axis == Subscript::kNoAxis
                              ? start
                              : build.add(build.multiply((*expr)[1 + axis], build.constant(stride)), start));
    return build.element(build.use(window->array), positions);
  });

  region.update();
}

}  // namespace toyc::lower
