#include "gpu_lower/transform/regions/spare_buffers.h"

#include <llvm/ADT/STLExtras.h>

namespace toyc::lower {

using namespace ir;

namespace {

/// A view of a whole array, as a library's caller gives, has no gaps between its rows.
bool assumeDense(Region& region, Variable* view) {
  if (view->type->storage != Storage::Slice) return false;
  Polynomial count = 1;
  for (unsigned dimension = view->type->rank - 1; dimension > 0; --dimension) {
    const std::optional<Polynomial> size = region.sizeOf(view, dimension);
    const std::optional<Affine> step =
        region.analysis().analyze(region.partOf(view, {kArraySteps, dimension - 1}));
    if (!size || !step || !step->isInvariant()) return false;
    count = count * *size;
    if (!region.assumeEqual(step->offset, count)) return false;
  }
  return true;
}

}  // namespace

bool isBookkeeping(const Nest& step) {
  const StmtKind kind = step.stmt->kind;
  return !step.isOpaque && llvm::all_of(step.variables, isTimeless) &&
         (kind == StmtKind::Declare || kind == StmtKind::Call || kind == StmtKind::Intrinsic);
}

void replaceLoops(Region& region, const Expr* count, const Block& launches) {
  region.frame().operands[0] = count;
  region.noteArrays();
  Block& body = region.body();
  const auto isLoop = [](const Stmt* stmt) { return stmt->kind == StmtKind::Parallel; };
  body.insert(std::find_if(body.rbegin(), body.rend(), isLoop).base(), launches.begin(), launches.end());
  llvm::erase_if(body, [&](const Stmt* stmt) { return isLoop(stmt) && !llvm::is_contained(launches, stmt); });
}

const Expr* allocateDense(Builder& build, const Type* element, const Exprs& sizes, std::string name) {
  Types& types = build.types;
  const Expr* count = build.constant(1);
  Exprs steps;
  for (const Expr* size : llvm::reverse(sizes))
    steps.insert(steps.begin(), std::exchange(count, build.multiply(count, size)));
  const Type* type = types.array(element, types.domain(sizes.size(), types.integer()), Storage::Owned);
  const Expr* data = build.intrinsic(Intrinsic::AllocateArray, {count, build.site(std::move(name))},
                                     type->fields[kArrayData].type);
  return build.snapshot(build.make(Op::Aggregate, type,
                                   {data, build.zero(type->domain), build.tuple(sizes), build.tuple(steps)}));
}

void assumeRoom(Region& region, const Expr* bytes) {
  const Expr*& room = region.assumptions.room;
  room = room != nullptr ? region.build.add(room, bytes) : bytes;
}

const Expr* makeScratchArray(Region& region, const Type* element, const Exprs& sizes, std::string name) {
  Builder build = region.build;
  const Expr* bytes = build.constant(layoutOf(element).size);
  for (const Expr* size : sizes) bytes = build.multiply(bytes, size);
  assumeRoom(region, bytes);
  build.block = &region.before;
  const Expr* array = allocateDense(build, element, sizes, std::move(name));
  build.block = &region.after;
  build.intrinsic(Intrinsic::FreeArray, {build.arrayData(array)});
  return array;
}

bool canHaveSpare(Region& region, Variable* array) {
  return !Changes(region.body()).declares(array) &&
         (array->type->storage == Storage::Owned || llvm::is_contained(region.denseViews, array) ||
          assumeDense(region, array));
}

SpareBuffer::SpareBuffer(Region& region, Variable* array) : array_(region.build.use(array)) {
  Exprs sizes;
  while (sizes.size() < array->type->rank) sizes.push_back(region.build.arraySize(array_, sizes.size()));
  data_ = region.build.arrayData(makeScratchArray(region, array->type->element, sizes, array->name));
}

std::pair<const Expr*, const Expr*> SpareBuffer::roles(Builder& build, const Expr* launch) const {
  const auto describe = [&](const Expr* whenOdd, const Expr* whenEven) {
    Exprs fields = {build.conditional(isOdd(build, launch), whenOdd, whenEven)};
    while (fields.size() < array_->type->fields.size()) fields.push_back(build.field(array_, fields.size()));
    const Expr* descriptor = build.snapshot(build.make(Op::Aggregate, array_->type, std::move(fields)));
    descriptor->variable->name = array_->variable->name;
    return descriptor;
  };
  return {describe(data_, build.arrayData(array_)), describe(build.arrayData(array_), data_)};
}

void replaceWriters(Region& region, const Expr* count, const Block& launches, const Nest& last,
                    llvm::ArrayRef<SpareBuffer> spares) {
  region.frame().operands[0] = count;
  region.noteArrays();
  Builder build = region.build;
  region.body() = build.collect([&] {
    for (const Nest& step : region.steps()) {
      if (&step == &last) build.append(launches);
      if (!step.outputs().empty()) continue;
      for (const SpareBuffer& spare : spares) {
        if (!step.reads(spare.array())) continue;
        const auto [source, target] = spare.roles(build, build.use(region.frame().variable));
        const Expr* current = &step < &last ? source : target;
        rewrite(build.program, {step.stmt},
                [&](const Expr* expr) { return expr->variable == spare.array() ? current : expr; });
      }
      build.append(Block{step.stmt});
    }
  });
}

const Expr* isOdd(Builder& build, const Expr* number) {
  return build.binary(Op::NotEqual, build.binary(Op::And, number, build.constant(1, number->type)),
                      build.zero(number->type));
}

}  // namespace toyc::lower
