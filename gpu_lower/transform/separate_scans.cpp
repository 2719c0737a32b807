#include "gpu_lower/transform/separate_scans.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/effects.h"
#include "gpu_lower/model/footprint.h"
#include "gpu_lower/model/provenance.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/scalar/simplify.h"

namespace toyc::lower {
namespace {

using namespace ir;

class ScanSeparator {
 public:
  ScanSeparator(Program& program, Stmt& scan, EffectAnalysis& effects)
      : scan_(scan), effects_(effects), build_(program, scan.span) {}

  /// Returns what takes the place of the scan.
  Block run() {
    Block result;
    build_.block = &result;
    const Expr* isSafe = findTest();
    build_.branch(
        isSafe, [&] { build_.append(Block{&scan_}); },
        [&] {
          const Value fitsTarget = storesPrefix() ? build_(build_.make(Op::OnGpu, build_.types.boolean())) &
                                                        (mayGoUp_ | mayGoDown_)
                                                  : build_(build_.boolean(false));
          build_.branch(fitsTarget, [&] { throughTarget(); }, [&] { throughTemporary(); });
        });
    return result;
  }

 private:
  /// The test that no iteration stores where another one reads.
  const Expr* findTest() {
    Value isSafe = build_(build_.boolean(true));
    if (scan_.loop->fillsNewArray) return isSafe;
    simplify(build_.program, scan_.blocks[kBody]);
    simplify(build_.program, scan_.blocks[kAfterScan]);
    const Effects reads = effects_.of(scan_.blocks[kBody]);
    for (const Use& store : effects_.of(scan_.blocks[kAfterScan]).uses) {
      if (!store.writes) continue;
      for (const Use& use : reads.uses) {
        if (!mayOverlap(store.location, use.location)) continue;
        const Value isApart = build_(areApart(store.location, use.location));
        isSafe = isSafe & isApart;
        mayGoUp_ = mayGoUp_ & (isApart | isShifted(store.location, use.location, 1));
        mayGoDown_ = mayGoDown_ & (isApart | isShifted(store.location, use.location, -1));
      }
    }
    return isSafe;
  }

  std::optional<Interval> addressesOf(const Location& location) {
    if (location.root == nullptr || location.kind == LocationKind::Pointee) return std::nullopt;
    const Expr* place = placeOf(build_, location);
    if (location.kind == LocationKind::Elements) return lower::addressesOf(build_, place);
    return lower::addressesOf(build_, build_.portableAddress(place),
                              {build_.constant(0), build_.constant(1)});
  }

  const Expr* areApart(const Location& stored, const Location& read) {
    const std::optional<Interval> first = addressesOf(stored);
    const std::optional<Interval> second = addressesOf(read);
    if (!first || !second) return build_.boolean(false);
    return build_(areDisjoint(build_, *first, *second)) | isInPlace(stored, read) |
           areInterleaved(placeOf(build_, stored), placeOf(build_, read));
  }

  static bool areAlike(const Expr* first, const Expr* second) {
    return first->type->is(TypeKind::Array) && second->type->is(TypeKind::Array) &&
           first->type->element == second->type->element;
  }

  /// The test that two vectors pass each other, as two columns of a matrix do.
  const Expr* areInterleaved(const Expr* target, const Expr* source) {
    if (!areAlike(target, source) || target->type->rank != 1 || source->type->rank != 1)
      return build_.boolean(false);
    const Value step = build_(build_.arrayStep(target, 0)).wide();
    const Value bytes = (step.max(build_.int64(0) - step) * layoutOf(target->type->element).size).max(1);
    return step.equals(build_(build_.arrayStep(source, 0)).wide()) &
           !((build_(startOf(build_, target)) - build_(startOf(build_, source))) % bytes)
                .equals(build_.int64(0));
  }

  /// The test that each iteration reads only the element that a later one stores, or for -1 an earlier one.
  const Expr* isShifted(const Location& stored, const Location& read, int64_t direction) {
    if (!addressesOf(stored) || !addressesOf(read)) return build_.boolean(false);
    const Expr* target = placeOf(build_, stored);
    const Expr* source = placeOf(build_, read);
    if (!areAlike(target, source) || target->type->rank != 1 ||
        !usesOwnElement(scan_.blocks[kAfterScan], stored) || !usesOwnElement(scan_.blocks[kBody], read))
      return build_.boolean(false);
    const Value step = build_(build_.arrayStep(target, 0)).wide();
    return step.equals(build_(build_.arrayStep(source, 0)).wide()) &
           ((build_(startOf(build_, source)) - build_(startOf(build_, target))) * direction > 0)
               .equals(step > 0);
  }

  /// The test that each iteration reads only the element that it stores.
  const Expr* isInPlace(const Location& stored, const Location& read) {
    const Expr* target = placeOf(build_, stored);
    const Expr* source = placeOf(build_, read);
    if (!areAlike(target, source) || !usesOwnElement(scan_.blocks[kAfterScan], stored) ||
        !usesOwnElement(scan_.blocks[kBody], read))
      return build_.boolean(false);
    // Two whole arrays are the same or apart.
    if (target->type->storage == Storage::Owned && source->type->storage == Storage::Owned)
      return build_.boolean(true);
    Value isSame = build_(startOf(build_, target)).equals(build_(startOf(build_, source)));
    for (unsigned dimension = 0; dimension < target->type->rank; ++dimension)
      isSame =
          isSame & build_(build_.arrayStep(target, dimension)).equals(build_.arrayStep(source, dimension));
    return isSame;
  }

  /// Whether the block names an array only for its element at the loop's indices.
  bool usesOwnElement(const Block& block, const Location& array) {
    Exprs indices;
    for (Variable* index : scan_.loop->indices) indices.push_back(build_.use(index));
    const Expr* place = placeOf(build_, array);
    if (place->type->rank != indices.size()) return false;
    const Expr* own = build_.element(place, indices);
    Substitution none;
    const Block rest = clone(build_.program, block, none);
    const Expr* standIn = build_.use(build_.program.makeVariable({}, own->type));
    rewrite(build_.program, rest, [&](const Expr* expr) { return equal(expr, own) ? standIn : expr; });
    return llvm::none_of(effects_.of(rest).uses, [&](const Use& use) { return use.location == array; });
  }

  Value numberOf(const Stmt& loop) {
    Value number = build_.int64(0);
    for (const auto& [index, count] : llvm::zip(loop.loop->indices, loop.operands))
      number = (number * count) + build_(index);
    return number;
  }

  bool storesPrefix() const {
    const Block& after = scan_.blocks[kAfterScan];
    return scan_.operands.size() == 1 && after.size() == 1 && after[0]->kind == StmtKind::Assign &&
           after[0]->operands[1]->variable == scan_.loop->scan->variable;
  }

  /// A kernel cannot allocate. It moves the inputs into the target, in an order that overwrites none, and
  /// scans them there.
  void throughTarget() {
    const Reduction& scan = *scan_.loop->scan;
    const Value count = build_.let(scan_.operands[0]);
    const Value prefix = build_.var(scan.identity);
    build_.times(count, [&](Value number) {
      Substitution own = {{scan_.loop->indices[0], build_.let(mayGoUp_.select(number, count - 1 - number))},
                          {scan.variable, build_.var(scan.identity)}};
      build_.append(clone(build_.program, scan_.blocks[kBody], own));
      build_.append(clone(build_.program, scan_.blocks[kAfterScan], own));
    });
    build_.times(count, [&](Value number) {
      const Expr* element = substitute(build_.program, scan_.blocks[kAfterScan][0]->operands[0],
                                       {{scan_.loop->indices[0], number}});
      build_.assign(prefix, build_.call(scan.combine, {prefix, element}));
      build_.assign(element, prefix);
    });
  }

  void throughTemporary() {
    Substitution first;
    Substitution second;
    Stmt& compute = *clone(build_.program, {&scan_}, first).front();
    Stmt& store = *clone(build_.program, {&scan_}, second).front();
    withTemporary(build_.iterationsOf(scan_), [&](const Expr* results) {
      compute.blocks[kAfterScan] = build_.collect([&] {
        build_.assign(build_.element(results, {numberOf(compute)}), build_.use(compute.loop->scan->variable));
      });
      store.blocks[kBody] = build_.collect([&] {
        build_.declare(store.loop->scan->variable, build_.element(results, {numberOf(store)}));
        build_.append(std::exchange(store.blocks[kAfterScan], {}));
      });
      store.loop->scan.reset();
      store.loop->origin = LoopOrigin::Assignment;
      store.loop->sourceLoops = 0;
      build_.append(Block{&compute, &store});
    });
  }

  void withTemporary(Value total, llvm::function_ref<void(const Expr* array)> use) {
    const Type* element = scan_.loop->scan->variable->type;
    if (total->isConstant() && total->integer * layoutOf(element).size <= kLargestLocalBytes)
      return use(build_.localArray(element, std::max<int64_t>(total->integer, 1)));
    const Type* type = build_.types.array(element, build_.types.domain(1, total->type), Storage::Owned);
    const Expr* data =
        build_.intrinsic(Intrinsic::AllocateArray, {total, build_.site()}, type->fields[kArrayData].type);
    use(build_.let(build_.make(
        Op::Aggregate, type,
        {data, build_.zero(type->domain), build_.tuple({total}), build_.tuple({build_.constant(1)})})));
    build_.intrinsic(Intrinsic::FreeArray, {data});
  }

  static constexpr int64_t kLargestLocalBytes = int64_t{16} << 10;

  Stmt& scan_;
  EffectAnalysis& effects_;
  Emitter build_;
  /// The tests that the iterations can run in rising, or in falling, order with no input overwritten before
  /// its use.
  Value mayGoUp_ = build_(build_.boolean(true));
  Value mayGoDown_ = mayGoUp_;
};

}  // namespace

void separateScans(Program& program) {
  EffectAnalysis effects;
  const auto isScan = [](const Stmt& stmt) { return stmt.loop != nullptr && stmt.loop->scan; };
  for (Function* function : std::vector(program.functions)) {
    if (!anyStmt(function->body, isScan)) continue;
    forEachBlock(function->body, [&](Block& block) {
      Block result;
      for (Stmt* stmt : block) {
        llvm::append_range(result,
                           isScan(*stmt) ? ScanSeparator(program, *stmt, effects).run() : Block{stmt});
      }
      block = std::move(result);
    });
  }
}

}  // namespace toyc::lower
