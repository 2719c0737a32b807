#include "gpu_lower/transform/serial_code.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "gpu_lower/capture/device_code.h"
#include "gpu_lower/emitter.h"
#include "gpu_lower/model/assumptions.h"
#include "gpu_lower/model/dependence.h"
#include "gpu_lower/model/effects.h"
#include "gpu_lower/model/provenance.h"
#include "gpu_lower/model/repeated.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "gpu_lower/scalar/passes.h"
#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/launches.h"
#include "gpu_lower/transform/one_block.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// With more single elements than this to each kernel, fetching their pages is cheaper.
constexpr size_t kMostStatements = 6;
constexpr int64_t kMostSmallIterations = 256;

bool isStraightAndPortable(const Block& block) {
  return runsAnywhere(block) && !anyStmt(block, isLoop) && !breaksOut(block);
}

/// The element that a place is, or is part of; or null.
const Expr* elementAround(const Expr* place) {
  while (isPart(place)) place = (*place)[0];
  return isHeapElement(place) ? place : nullptr;
}

class Offloader {
 public:
  explicit Offloader(Program& program) : build_(program, {}), repeated_(findRepeatedLoops(program)) {
    launching_.insert_range(findLaunchingFunctions(program));
  }

  size_t run() {
    for (Function* function : std::vector(build_.program.functions)) {
      if (!launching_.contains(function)) continue;
      definitions_.clear();
      forEachStmt(function->body, [&](const Stmt& stmt) {
        if (stmt.kind == StmtKind::Declare && stmt.variable->isConstant && !stmt.operands.empty())
          definitions_[stmt.variable] = stmt.operands[0];
      });
      forEachHostBlock(function->body, [&](Block& block) { visitNeighbourhood(block); });
    }
    return count_;
  }

 private:
  /// What names the storage that a descriptor, or a slice of it, describes.
  const Expr* storageOf(const Expr* value) const {
    if (const Expr* defined = definitions_.lookup(value->variable)) return storageOf(defined);
    const bool isDerived = value->op == Op::Aggregate || value->op == Op::PointerAdd ||
                           (value->op == Op::Field && (*value)[0]->type->isHeapArray());
    return isDerived ? storageOf((*value)[0]) : value;
  }

  bool isAmong(const Exprs& arrays, const Expr* element) const {
    return llvm::any_of(arrays, [&](const Expr* array) { return equal(array, storageOf((*element)[0])); });
  }

  void visitNeighbourhood(Block& block) {
    used_.clear();
    written_.clear();
    Exprs copied;
    for (Stmt* stmt : block) {
      const bool copies = stmt->loop != nullptr && stmt->loop->origin == LoopOrigin::Copy;
      const bool launches = stmt->loop != nullptr
                                ? stmt->loop->offloads && stmt->loop->origin != LoopOrigin::Initialization
                                : launching_.contains(stmt->function);
      if (!launches || !repeated_.contains(stmt)) continue;
      for (const Use& use : effects_.of(stmt).uses) {
        if (use.location.kind != LocationKind::Elements || use.location.root == nullptr) continue;
        const Expr* storage = storageOf(placeOf(build_, use.location));
        if (!copies) used_.push_back(storage);
        if (use.writes) (copies ? copied : written_).push_back(storage);
      }
    }
    // A copy may also lead to the host, but not to an array that kernels use.
    for (const Expr* storage : copied) {
      if (llvm::any_of(used_, [&](const Expr* array) { return equal(array, storage); }))
        written_.push_back(storage);
    }
    if (!used_.empty() && countSingles(block) <= kMostStatements) convert(block);
  }

  size_t countSingles(const Block& block) const {
    size_t count = 0;
    for (const Stmt* stmt : block) {
      if (isLoop(*stmt)) continue;
      const auto isUsed = [&](const Expr* expr) { return isHeapElement(expr) && isAmong(used_, expr); };
      count +=
          llvm::any_of(stmt->operands, [&](const Expr* operand) { return anyExpr(operand, isUsed); }) ? 1 : 0;
      for (const Block& inner : stmt->blocks) count += countSingles(inner);
    }
    return count;
  }

  void convert(Block& block) {
    if (!block.empty() && block.back()->is(Intrinsic::EndFailure)) return;
    const Usages usages = findUsages(block);
    // What has been computed from elements, and may yet turn out to serve only a store.
    Block pending;
    const auto flush = [&] {
      for (Stmt* stmt : std::exchange(pending, {})) keepOnHost(*stmt);
    };
    block = build_.collect([&] {
      for (Stmt* stmt : block) {
        build_.span = stmt->span;
        const bool onlyNames = (stmt->kind == StmtKind::Declare || stmt->kind == StmtKind::Call) &&
                               stmt->variable != nullptr && stmt->variable->isConstant &&
                               !stmt->variable->isReference && usesOnlyNeighbours({stmt});
        const bool isFed = anyExpr(Block{stmt}, [&](const Expr* expr) {
          return isHeapElement(expr) ||
                 llvm::any_of(pending, [&](const Stmt* other) { return other->variable == expr->variable; });
        });
        if (onlyNames && isFed) {
          pending.push_back(stmt);
        } else if (!isFed && (onlyNames || stmt->kind == StmtKind::Check)) {
          build_.block->push_back(stmt);
        } else {
          if (!servesOnly(pending, *stmt, usages)) flush();
          if (offloadStore(pending, *stmt)) continue;
          flush();
          if (!offloadLoop(*stmt)) keepOnHost(*stmt);
        }
      }
      flush();
    });
  }

  static bool servesOnly(Block statements, Stmt& last, const Usages& usages) {
    statements.push_back(&last);
    const Usages own = findUsages(statements);
    return llvm::all_of(llvm::drop_end(statements), [&](const Stmt* stmt) {
      return own.lookup(stmt->variable).reads == usages.lookup(stmt->variable).reads;
    });
  }

  void keepOnHost(Stmt& stmt) {
    if (stmt.kind != StmtKind::Parallel)
      forEachUse(stmt, [&](const Expr*& operand, Role role) {
        operand = role == Role::Value ? offloadLoads(operand) : operand;
      });
    if (stmt.kind == StmtKind::If || stmt.kind == StmtKind::Scope) {
      for (Block& inner : stmt.blocks) convert(inner);
    }
    build_.block->push_back(&stmt);
  }

  bool usesOnlyNeighbours(const Block& block) const {
    return isStraightAndPortable(block) &&
           !anyExpr(block, [&](const Expr* expr) { return isHeapElement(expr) && !isAmong(used_, expr); });
  }

  ParallelLoop& addLoop(const Expr* count, llvm::function_ref<void(const Exprs&)> body) {
    ParallelLoop& loop = *appendKernel(build_, {count}, body)->loop;
    loop.origin = LoopOrigin::Foreach;
    loop.isFallback = count->isConstant(1);
    ++count_;
    return loop;
  }

  /// Takes along the statements that compute its value.
  bool offloadStore(Block& before, Stmt& stmt) {
    const Expr* element = stmt.kind == StmtKind::Assign ? elementAround(stmt.operands[0]) : nullptr;
    if (element == nullptr || !isAmong(used_, element)) return false;
    // What it reads on the host, it reads ahead.
    for (const Expr*& operand :
         llvm::MutableArrayRef(stmt.operands).take_front(before.empty() ? SIZE_MAX : 0)) {
      operand = mapEvaluated(operand, [&](const Expr* expr) {
        const bool isOnHost = isLoad(expr) || (isHeapElement(expr) && !isAmong(used_, expr));
        return isOnHost && (expr->type->isNumber() || expr->type->isHeapArray()) ? build_.snapshot(expr)
                                                                                 : nullptr;
      });
    }
    forEachStmt(*build_.block, [&](const Stmt& made) {
      if (isHeapDescriptor(made)) definitions_.try_emplace(made.variable, made.operands[0]);
    });
    if (!usesOnlyNeighbours({&stmt})) return false;
    addLoop(build_.constant(1), [&](const Exprs&) {
      build_.append(std::exchange(before, {}));
      build_.append(Block{&stmt});
    });
    return true;
  }

  static bool isHeapDescriptor(const Stmt& stmt) {
    return stmt.kind == StmtKind::Declare && stmt.variable->isConstant &&
           stmt.variable->type->isHeapArray() && !stmt.operands.empty();
  }

  /// Replaces the largest parts that are always evaluated and that `replace` gives a value for.
  const Expr* mapEvaluated(const Expr* expr, llvm::function_ref<const Expr*(const Expr*)> replace) {
    if (expr->op == Op::AddressOf) return expr;
    if (const Expr* value = replace(expr)) return value;
    Expr copy = *expr;
    for (const Expr*& operand :
         llvm::MutableArrayRef(copy.operands).take_front(expr->op == Op::Conditional ? 1 : SIZE_MAX))
      operand = mapEvaluated(operand, replace);
    return copy.operands == expr->operands ? expr : build_.fold(std::move(copy));
  }

  const Expr* offloadLoads(const Expr* root) {
    return mapEvaluated(root, [&](const Expr* expr) -> const Expr* {
      const Expr* element = elementAround(expr);
      if (element == nullptr || !isAmong(written_, element) ||
          !(expr->type->isNumber() || expr->type->is(TypeKind::Bool)) ||
          !usesOnlyNeighbours(build_.collect([&] { build_.snapshot(expr); })))
        return nullptr;
      const Reduction fetch = makeFetch(build_, expr->type);
      addLoop(build_.constant(1), [&](const Exprs&) {
        build_.assign(build_.use(fetch.variable), expr);
      }).reductions = {fetch};
      return fetch.target;
    });
  }

  bool offloadLoop(Stmt& serial) {
    if (serial.kind != StmtKind::For || serial.operands[0]->type != build_.types.integer() ||
        !usesOnlyNeighbours(serial.blocks[0]) || !assignedOutside(serial.blocks[0]).empty())
      return false;
    const size_t before = count_;
    Assumptions assumptions(build_.program, serial.span);
    const Block parallel = build_.collect([&] {
      addLoop(build_.let(build_(serial.operands[0]).max(0)), [&](const Exprs& indices) {
        Substitution counter = {{serial.variable, indices[0]}};
        build_.append(clone(build_.program, serial.blocks[0], counter));
      });
    });
    if (!assumeIndependent(*parallel.back(), assumptions)) {
      count_ = before;
      return false;
    }
    build_.branch(
        assumptions.emit(build_), [&] { build_.append(parallel); }, [&] { build_.append(Block{&serial}); });
    return true;
  }

  bool assumeIndependent(Stmt& parallel, Assumptions& assumptions) {
    // Descriptors that may be assigned get a constant, which is what an access is known by.
    const Changes changes({&parallel});
    std::vector<std::pair<const Expr*, const Expr*>> constants;
    rewrite(build_.program, {&parallel}, [&](const Expr* expr) {
      if (!expr->type->isHeapArray() || isTimeless(expr) || rootVariable(expr) == nullptr ||
          !changes.preserves(expr))
        return expr;
      const auto known =
          llvm::find_if(constants, [&](const auto& entry) { return equal(entry.first, expr); });
      return known != constants.end() ? known->second
                                      : constants.emplace_back(expr, build_.snapshot(expr)).second;
    });
    simplify(build_.program, parallel.blocks[kBody]);
    AffineAnalysis analysis(build_.program, parallel);
    const Nest nest = describeNest(parallel, analysis);
    const auto excludeEachOther = [&](const Access& one, const Access& other) {
      return llvm::any_of(one.guards, [&](const auto& guard) {
        return analysis.invariant(guard.first) != nullptr &&
               llvm::is_contained(other.guards, std::pair(guard.first, !guard.second));
      });
    };
    const auto memoryOf = [&](Variable* array) {
      return Memory{array, addressesOf(build_, build_.use(array)), array->type->storage == Storage::Owned};
    };
    bool stores = false;
    for (const Access& store : nest.accesses) {
      if (!store.writes) continue;
      stores = true;
      if (nest.mayReadUnnamed(store.array)) return false;
      for (const Access& other : nest.accesses) {
        if (other.array != store.array && mayOverlap(elementsOf(store.array), elementsOf(other.array)))
          assumptions.assumeSeparate(memoryOf(store.array), memoryOf(other.array));
        if (other.array == store.array && !excludeEachOther(store, other) &&
            !dependence(nest, store, nest, other).isWithinIteration())
          return false;
      }
    }
    return stores && !nest.isOpaque && !nest.isScan();
  }

  Emitter build_;
  EffectAnalysis effects_;
  llvm::DenseSet<const Stmt*> repeated_;
  llvm::DenseSet<const Function*> launching_;
  Substitution definitions_;
  /// The storage that the kernels of the current block use, and write.
  Exprs used_;
  Exprs written_;
  size_t count_ = 0;
};

/// The test that a loop is short and its arrays are on the host alone; null if it cannot run there unnoticed.
const Expr* suitsHost(Emitter& build, Stmt& parallel) {
  const ParallelLoop& loop = *parallel.loop;
  const bool isWholeArray =
      loop.origin == LoopOrigin::Initialization || loop.origin == LoopOrigin::Assignment;
  const Value isShort = build(
      build.binary(Op::InRange, build.iterationsOf(parallel) - 1, build.constant(kMostSmallIterations)));
  if (!isWholeArray || loop.demand != GpuDemand::None || loop.blockSize != nullptr ||
      !loop.reductions.empty() || isShort->isConstant(0) || !parallel.blocks[kSetup].empty() ||
      !isStraightAndPortable(parallel.blocks[kBody]))
    return nullptr;
  AffineAnalysis analysis(build.program, parallel);
  const Nest nest = describeNest(parallel, analysis);
  if (nest.isOpaque || nest.isScan() || nest.accesses.empty() || !nest.hiddenReads.empty()) return nullptr;
  llvm::SetVector<Variable*> arrays;
  for (const Access& access : nest.accesses) arrays.insert(access.array);
  const Value suits = build.var(isShort & !build(build.make(Op::OnGpu, isShort->type)));
  for (Variable* array : arrays) {
    const Expr* address =
        build.convert(build.arrayData(build.use(array)), build.types.pointer(build.types.voidType(), false));
    build.branch(suits, [&] {
      build.assign(suits, build.callRuntime("toy_is_only_on_host", suits->type, {address}));
    });
  }
  return suits;
}

}  // namespace

size_t offloadSerialCode(Program& program) { return countsCopies(program) ? 0 : Offloader(program).run(); }

size_t keepSmallLoopsOnHost(Program& program) {
  if (countsCopies(program)) return 0;
  return replaceRepeatedLoops(program, [&](Emitter& build, Stmt& stmt) {
    const Expr* suits = stmt.loop->offloads ? suitsHost(build, stmt) : nullptr;
    if (suits == nullptr) return false;
    Stmt* onHost = cloneLoop(program, stmt);
    onHost->loop->offloads = onHost->loop->isGpuOnly = false;
    onHost->loop->origin = LoopOrigin::Foreach;
    build.branch(
        suits,
        [&] {
          build.append(Block{onHost});
          countSkippedLaunches(build, stmt, build.constant(1));
        },
        [&] { build.append(Block{&stmt}); });
    return true;
  });
}

}  // namespace toyc::lower
