#include "gpu_lower/transform/regions/region.h"

#include <llvm/ADT/STLExtras.h>

#include <functional>

#include "gpu_lower/model/usage.h"
#include "gpu_lower/scalar/simplify.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// The variable that a chain of fields starts from, or null if `place` is no such chain.
const Expr* startOfMemberPath(const Expr* place) {
  if (place->op == Op::Field) return startOfMemberPath((*place)[0]);
  if (place->op == Op::ObjectField) place = (*place)[0];
  return place->op == Op::Variable ? place : nullptr;
}

/// Reads a chain of fields ahead of the check that its object exists.
const Expr* readSafely(Builder& build, const Expr* path) {
  if (rootVariable(path) != nullptr) return path;
  const Expr* object = startOfMemberPath(path);
  return build.conditional(build.binary(Op::NotEqual, object, build.zero(object->type)), path,
                           build.zero(path->type));
}

bool needsConstant(const Expr* expr) {
  const Type* type = expr->type;
  if (type->isHeapArray()) return expr->op != Op::Variable || !isTimeless(expr);
  return !isTimeless(expr) && (type->isNumber() || type->is(TypeKind::Bool) || type->is(TypeKind::Range) ||
                               type->is(TypeKind::Domain));
}

bool removeUnusedAllocations(Block& block) {
  const Usages usages = findUsages(block);
  Block unused;
  for (Stmt* stmt : block) {
    if (!stmt->is(Intrinsic::FreeArray)) continue;
    const Usage usage = usages.lookup(stmt->operands[0]->variable);
    if (usage.reads == 1 && usage.declaration != nullptr && usage.declaration->is(Intrinsic::AllocateArray))
      unused.insert(unused.end(), {usage.declaration, stmt});
  }
  llvm::erase_if(block, [&](const Stmt* stmt) { return llvm::is_contained(unused, stmt); });
  return !unused.empty();
}

}  // namespace

Region::Region(Program& program, Stmt& frame, const OuterConstants& outer)
    : build(program),
      assumptions(program, frame.span),
      frame_(frame),
      outer_(outer),
      definitions_(outer.definitions) {
  build.span = frame.span;
  for (const Stmt* stmt : body()) {
    if (stmt->loop != nullptr && stmt->loop->origin == LoopOrigin::Copy) stmt->loop->sourceLoops = 0;
  }
  update();
}

/// A range from outside may have a literal stride or bound beside others. Returns whether it found any more.
bool Region::foldLiteralFields() {
  const std::function<const Expr*(const Expr*)> resolve = [&](const Expr* expr) {
    if (expr->op == Op::Field) expr = build.field(resolve((*expr)[0]), static_cast<size_t>(expr->integer));
    const Expr* defined = definitions_.lookup_or(expr->variable, outer_.globals.lookup(expr->variable));
    return defined != nullptr ? resolve(defined) : expr;
  };
  bool changed = false;
  rewrite(build.program, body(), [&](const Expr* expr) {
    const bool isBound =
        expr->op == Op::Field && expr->type->is(TypeKind::Int) && (*expr)[0]->type->is(TypeKind::Range);
    const Expr* value = isBound ? resolve(expr) : expr;
    changed |= isBound && value->isConstant();
    return value->isConstant() ? value : expr;
  });
  return changed;
}

/// Gives a constant to each descriptor, number, range and object that the region cannot change. Returns
/// whether it found any more.
bool Region::captureInvariants() {
  const Changes changes({&frame_});
  const auto namesObject = [&](const Stmt* stmt) {
    return stmt->kind == StmtKind::Declare && stmt->variable->isConstant && !stmt->variable->isReference &&
           stmt->variable->type->is(TypeKind::Class) && !stmt->operands.empty() &&
           isSpeculable(stmt->operands[0]) && changes.preserves(stmt->operands[0]);
  };
  llvm::copy_if(body(), std::back_inserter(prelude), namesObject);
  bool changed = std::erase_if(body(), namesObject) != 0;

  Builder capture(build.program, &prelude);
  capture.span = build.span;
  rewrite(build.program, body(), [&](const Expr* expr) {
    if (!needsConstant(expr) || startOfMemberPath(expr) == nullptr || !changes.preserves(expr)) return expr;
    changed = true;
    const auto known = llvm::find_if(captures_, [&](const auto& entry) { return equal(entry.first, expr); });
    if (known != captures_.end()) return known->second;
    const Expr* copy = capture.local(expr->type, readSafely(capture, expr));
    copy->variable->isConstant = true;
    if (expr->op == Op::Variable) copy->variable->name = expr->variable->name;
    return captures_.emplace_back(expr, copy).second;
  });
  return changed;
}

void Region::update() {
  simplify(build.program, body());
  if (foldLiteralFields() || captureInvariants() || removeUnusedAllocations(body())) return update();
  analysis_.emplace(build.program, frame_, definitions_);
  steps_.clear();
  for (Stmt* stmt : body()) steps_.push_back(describeNest(*stmt, *analysis_));
}

bool Region::isScratch(const Variable* array) const {
  return array->type->storage == Storage::Owned &&
         llvm::any_of(before, [&](const Stmt* stmt) { return stmt->variable == array; });
}

void Region::noteArrays() {
  for (const Nest& step : steps_) {
    for (const Access& access : step.accesses) {
      const std::optional<Memory> memory =
          arrays.contains(access.array) || isScratch(access.array) ? std::nullopt : storageOf(access.array);
      if (memory) arrays[access.array] = memory->addresses;
    }
  }
}

bool Region::usesCounter() const {
  return llvm::is_contained(freeVariables(frame_.blocks[0]), frame_.variable);
}

bool Region::assumeEqual(const Polynomial& left, const Polynomial& right) {
  return mayGuess ? assumptions.assumeEqual(left, right) : areEqual(left, right);
}

Variable* Region::ownerOf(const Expr* data) {
  const auto isOwned = [](const Variable* array) {
    return array != nullptr && array->isConstant && !array->isReference && array->type->isHeapArray() &&
           array->type->storage == Storage::Owned;
  };
  std::vector<Variable*> candidates = outer_.arrays;
  for (const Stmt* stmt : body()) candidates.push_back(stmt->variable);
  const auto owner = llvm::find_if(candidates, [&](Variable* array) {
    return isOwned(array) && equal(partOf(array, {kArrayData}), data);
  });
  if (owner != candidates.end()) return *owner;
  return data->op == Op::Field && isOwned((*data)[0]->variable) ? (*data)[0]->variable : nullptr;
}

const Expr* Region::partOf(Variable* array, std::initializer_list<unsigned> path) {
  const Expr* part = build.use(array);
  for (const unsigned field : path) part = build.field(analysis_->definition(part), field);
  return part;
}

std::optional<Polynomial> Region::sizeOf(Variable* array, unsigned dimension) {
  const std::optional<Affine> size =
      analysis_->analyze(analysis_->unclamped(partOf(array, {kArraySizes, dimension})));
  return size && size->isInvariant() ? std::optional(size->offset) : std::nullopt;
}

Variable* Region::allocationOf(Variable* array) {
  const Expr* data = analysis_->definition(analysis_->baseOf(partOf(array, {kArrayData})));
  const bool isAllocated = llvm::any_of(body(), [&](const Stmt* stmt) {
    return stmt->is(Intrinsic::AllocateArray) && stmt->variable == data->variable;
  });
  return isAllocated ? data->variable : nullptr;
}

bool Region::isTemporary(Variable* array) {
  const Variable* data = allocationOf(array);
  if (data == nullptr) return false;
  unsigned mentions = 0;
  bool isFreed = false;
  for (const Nest& step : steps_) {
    isFreed |= step.stmt->is(Intrinsic::FreeArray) && step.stmt->operands[0]->variable == data;
    if (!step.isLoop() || step.isOpaque) continue;
    mentions += llvm::count_if(step.accesses, [&](const Access& access) { return access.array == array; });
    for (const Expr* side : {step.stmt->loop->copyTarget, step.stmt->loop->copySource})
      mentions += side != nullptr && side->variable == array ? 1 : 0;
  }
  const Usages usages = findUsages(body());
  // The pointer is read to make the descriptor and to free it.
  return isFreed && usages.lookup(data).reads == 2 && usages.lookup(array).reads == mentions;
}

std::optional<Memory> Region::storageOf(Variable* array) {
  const Type* type = array->type;
  const auto known = [&](std::initializer_list<unsigned> path) {
    return analysis_->invariant(partOf(array, path));
  };
  Exprs fields = {known({kArrayData}), build.zero(type->domain)};
  for (const unsigned field : {kArraySizes, kArraySteps}) {
    Exprs each;
    for (unsigned dimension = 0; dimension < type->rank; ++dimension)
      each.push_back(known({field, dimension}));
    fields.push_back(llvm::is_contained(each, nullptr) ? nullptr : build.tuple(std::move(each)));
  }
  if (llvm::is_contained(fields, nullptr)) return std::nullopt;
  return Memory{array, addressesOf(build, build.make(Op::Aggregate, type, std::move(fields))),
                type->storage == Storage::Owned};
}

bool Region::areSeparate(Variable* left, Variable* right) {
  if (left == right) return false;
  if (isScratch(left) || isScratch(right)) return true;
  if (assumptions.areSeparate(left, right) || !mayOverlap(elementsOf(left), elementsOf(right))) return true;
  const Variable* leftData = allocationOf(left);
  const Variable* rightData = allocationOf(right);
  if (leftData == rightData) return false;
  if (leftData != nullptr && rightData != nullptr) return true;
  // An array whose address was known before the region is none that the region allocates.
  return analysis_->invariant(partOf(leftData != nullptr ? right : left, {kArrayData})) != nullptr;
}

bool Region::assumeSeparate(Variable* written, Variable* other) {
  if (areSeparate(written, other)) return true;
  // The test would fail for an array and its own slice.
  const auto ownerOfSlice = [&](Variable* array) {
    return ownerOf(analysis_->baseOf(partOf(array, {kArrayData})));
  };
  if (ownerOfSlice(written) == other || ownerOfSlice(other) == written) return false;
  const std::optional<Memory> first = storageOf(written);
  const std::optional<Memory> second = storageOf(other);
  if (first && second) assumptions.assumeSeparate(*first, *second);
  return first && second;
}

bool Region::assumeNoAliases(const Nest& left, const Nest& right) {
  const auto spares = [&](const Nest& writer, const Nest& other) {
    return llvm::all_of(writer.accesses, [&](const Access& write) {
      if (!write.writes) return true;
      const auto isApart = [&](const Access& access) {
        return access.array == write.array || assumeSeparate(write.array, access.array);
      };
      return !other.mayReadUnnamed(write.array) && llvm::all_of(other.accesses, isApart);
    });
  };
  return spares(left, right) && spares(right, left);
}

bool Region::assumeLaunches(const Nest& loop) {
  if (loop.counts.empty()) return false;
  for (const Expr* count : loop.stmt->operands) {
    if (!assume(build.binary(Op::Less, build.constant(0), analysis_->invariant(count)))) return false;
  }
  if (loop.stmt->loop->origin != LoopOrigin::Copy) return true;
  // A copy between locales moves its data, and one between overlapping slices goes through a temporary.
  for (const Access& access : loop.accesses) {
    if (access.writes && loop.reads(access.array)) return false;
    if (allocationOf(access.array) != nullptr) continue;
    const Expr* data = analysis_->invariant(partOf(access.array, {kArrayData}));
    if (data == nullptr) return false;
    if (llvm::none_of(assumptions.residents, [&](const Expr* known) { return equal(known, data); }))
      assumptions.residents.push_back(data);
  }
  return assumeNoAliases(loop, loop);
}

bool Region::assumeOverwrites(const Nest& loop, Variable* array) {
  if (!loop.alwaysStores(array) || loop.counts.size() != array->type->rank) return false;
  for (const Access& access : loop.accesses) {
    if (access.array != array || !access.writes) continue;
    if (access.subscripts.empty()) return false;
    for (const auto& [dimension, subscript] : llvm::enumerate(access.subscripts)) {
      const std::optional<Polynomial> size = sizeOf(array, dimension);
      if (subscript.axis != static_cast<int>(dimension) || subscript.stride != 1 || !size ||
          !assumeEqual(subscript.offset, 0) || !assumeEqual(loop.counts[dimension], *size))
        return false;
    }
  }
  return true;
}

std::string describe(const Variable* variable) {
  return variable->name.empty() ? "an intermediate result" : "'" + variable->name + "'";
}

}  // namespace toyc::lower
