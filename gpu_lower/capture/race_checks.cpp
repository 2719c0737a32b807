#include "gpu_lower/capture/race_checks.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/spelling.h"
#include "gpu_lower/model/usage.h"
#include "ir/walk.h"
#include "runtime/abi.h"

namespace toyc::lower {
namespace {

using namespace ir;
using toy::abi::RaceAccess;

/// A place as the user would write it, with an `abi::kSignedValue` for each of the indices.
struct Description {
  std::string text;
  Exprs indices = {};
  bool isShared = false;
};

/// After these, an iteration may have seen that another is done with a place.
bool mayAcquire(const Stmt& stmt) {
  return stmt.is(Intrinsic::AtomicCompareExchange) || stmt.is(Intrinsic::AtomicExchange) ||
         stmt.is(Intrinsic::AtomicLoad) || stmt.is(Intrinsic::Fence);
}

class Instrumenter {
 public:
  Instrumenter(Program& program, const Sources& sources, Stmt& parallel)
      : sources_(sources), parallel_(parallel), build_(program, parallel.span) {}

  void run(const Effects& effects) {
    for (const Use& use : effects.uses) {
      if (use.writes && use.location.kind == LocationKind::Variable && use.location.root != nullptr)
        variables_[use.location.root] = {.text = use.location.root->name, .isShared = true};
    }
    Block& body = parallel_.blocks[kBody];
    body = build_.collect([&] {
      iteration_ = build_.snapshot(iterationNumber(build_, parallel_));
      hasAcquired_ = build_.var(build_.boolean(false));
      instrument(body);
    });
  }

 private:
  void instrument(const Block& block) {
    const llvm::SaveAndRestore keepSpan(build_.span);
    for (Stmt* stmt : block) {
      if (!sources_.isLibrary(stmt->span)) build_.span = stmt->span;
      const bool binds = stmt->kind == StmtKind::Declare && stmt->variable->isReference;
      forEachUse(*stmt, [&](const Expr*& operand, Role role) {
        role == Role::Value && !binds ? read(operand) : readOperands(operand);
      });
      if (binds) bind(*stmt->variable, stmt->operands[0]);
      if (stmt->kind == StmtKind::Declare && !binds) followPointer(*stmt);
      if (stmt->kind == StmtKind::Assign) write(stmt->operands[0], stmt->operands[1]);
      for (Block& inner : stmt->blocks) inner = build_.collect([&] { instrument(inner); });
      build_.block->push_back(stmt);
      if (mayAcquire(*stmt)) build_.assign(hasAcquired_, build_.boolean(true));
      if (stmt->is(Intrinsic::NewObject) && stmt->variable != nullptr) forget(*stmt->variable);
    }
  }

  void bind(const Variable& reference, const Expr* place) {
    Description description = withFixedIndices(describe(place));
    const bool isUsers = !spellingOf(reference, sources_).empty();
    if (isUsers && (description.text.empty() || reference.type->is(TypeKind::Array)))
      description = {.text = reference.name, .isShared = description.isShared};
    variables_[&reference] = std::move(description);
  }

  /// The library's pointers go by the user's that they come from.
  void followPointer(const Stmt& declaration) {
    const Variable& pointer = *declaration.variable;
    if (!pointer.type->is(TypeKind::Pointer) || !pointer.isConstant || declaration.operands.empty() ||
        !spellingOf(pointer, sources_).empty())
      return;
    const Expr* value = declaration.operands[0];
    Description source = withFixedIndices(describe(value));
    variables_[&pointer] = {source.text, source.indices};
    pointees_[&pointer] = withFixedIndices(describePointee(value));
  }

  Description withFixedIndices(Description description) {
    for (const Expr*& index : description.indices) index = build_.snapshot(index);
    return description;
  }

  void read(const Expr* value) {
    if (value->op == Op::Conditional) {
      read((*value)[0]);
      build_.branch((*value)[0], [&] { read((*value)[1]); }, [&] { read((*value)[2]); });
    } else if (value->op == Op::AddressOf) {
      readOperands((*value)[0]);
    } else {
      readOperands(value);
      if (value->isPlace()) note(value, build_.int32(static_cast<int64_t>(RaceAccess::Read)), "reads");
    }
  }

  /// What finding a place, or computing a value, reads.
  void readOperands(const Expr* expr) {
    for (const auto [index, operand] : llvm::enumerate(expr->operands))
      index == 0 && isPart(expr) && operand->isPlace() ? readOperands(operand) : read(operand);
  }

  void write(const Expr* place, const Expr* value) {
    const Type* type = place->type;
    const bool isComparable = type->isNumber() || type->is(TypeKind::Bool) || type->is(TypeKind::Enum);
    const Value isSame = isComparable ? build_(place).equals(value) : build_(build_.boolean(false));
    note(place,
         isSame.select(build_.int32(static_cast<int64_t>(RaceAccess::Rewrite)),
                       build_.int32(static_cast<int64_t>(RaceAccess::Write))),
         "writes");
  }

  void note(const Expr* place, const Expr* access, const std::string& verb) {
    const Type* type = place->type;
    const Layout layout = layoutOf(type);
    if (type->isHeapArray() || holds(type, TypeKind::Atomic) || layout.size == 0) return;
    const Description description = describe(place);
    if (!description.isShared) return;
    const Value other =
        build_(callEmulator("toy_emulated_note_access", build_.types.integer(),
                            {addressOf(place), build_.int64(layout.size), build_.int64(layout.alignment),
                             access, build_.site(), iteration_}));
    Exprs values = description.indices;
    values.push_back(other >> 1);
    const std::string what = description.text.empty() ? "a place" : description.text;
    for (const bool otherWrote : {false, true}) {
      build_.check((other < 0) | build_(hasAcquired_) | (other & 1).equals(otherWrote ? 0 : 1),
                   "data race: this " + verb + " " + what + ", which another iteration " +
                       (otherWrote ? "writes" : "reads") + " at " + toy::abi::kSiteValue,
                   values);
    }
  }

  void forget(Variable& object) {
    const std::vector<Field>& fields = object.type->declaration->fields;
    if (fields.empty()) return;
    callEmulator(
        "toy_emulated_forget_accesses", build_.types.voidType(),
        {addressOf(build_.objectField(build_.use(&object), 0)), build_.int64(layoutOf(fields).size)});
  }

  Value addressOf(const Expr* place) {
    return build_(build_.addressOf(place)).reinterpret(build_.types.integer(64, false));
  }

  const Expr* callEmulator(std::string_view symbol, const Type* result, Exprs arguments) {
    const Expr* value = build_.callRuntime(symbol, result, std::move(arguments));
    build_.block->back()->function->gpuSymbol = symbol;
    return value;
  }

  Description describe(const Expr* place) {
    if (place->op == Op::Variable) {
      const Variable* variable = place->variable;
      return variables_.lookup_or(variable, Description{.text = spellingOf(*variable, sources_)});
    }
    if (place->op == Op::Convert && place->type->is(TypeKind::Class)) return describe((*place)[0]);
    if (place->op == Op::Dereference) return describePointee((*place)[0]);
    if (place->op == Op::Element) return describeElement(place);
    if (place->op != Op::Field && place->op != Op::ObjectField && place->op != Op::Component) return {};
    Description whole = describe((*place)[0]);
    if (place->op == Op::Component) return subscripted(whole, {(*place)[1]}, whole.isShared);
    const Type* holder = (*place)[0]->type;
    const bool isInObject = place->op == Op::ObjectField;
    if (isInObject && whole.text.empty()) whole.text = holder->declaration->name;
    if (!whole.text.empty()) whole.text += spellingOfPart(holder, place->integer);
    // No kernel changes a descriptor.
    whole.isShared = isInObject || (whole.isShared && !holder->is(TypeKind::Array));
    return whole;
  }

  Description describePointee(const Expr* pointer) {
    if (pointer->op == Op::Variable && pointees_.contains(pointer->variable))
      return pointees_[pointer->variable];
    const bool isOffset = pointer->op == Op::PointerAdd;
    return subscripted(describe(isOffset ? (*pointer)[0] : pointer),
                       {isOffset ? (*pointer)[1] : build_.int64(0)}, true);
  }

  Description describeElement(const Expr* element) {
    const Expr* array = (*element)[0];
    Description whole = describe(array);
    const bool isShared = whole.isShared || array->type->isHeapArray();
    if (whole.text.empty()) return {.isShared = isShared};
    if (array->type->isStrided || !array->type->index->is(TypeKind::Int))
      return {"an element of " + whole.text, whole.indices, isShared};
    const Value ranges = build_(build_.arrayDomain(array)).field(kDomainRanges);
    Exprs indices;
    for (unsigned dimension = 0; dimension < array->type->rank; ++dimension)
      indices.push_back(ranges.field(dimension).field(kRangeLow).wide() + (*element)[dimension + 1]);
    return subscripted(std::move(whole), indices, isShared);
  }

  static Description subscripted(Description whole, const Exprs& indices, bool isShared) {
    if (whole.text.empty()) return {.isShared = isShared};
    for (const auto [position, index] : llvm::enumerate(indices)) {
      whole.text += (position == 0 ? "[" : ", ") + std::string(1, toy::abi::kSignedValue);
      whole.indices.push_back(index);
    }
    return {whole.text + "]", whole.indices, isShared};
  }

  const Sources& sources_;
  Stmt& parallel_;
  Emitter build_;
  const Expr* iteration_ = nullptr;
  const Expr* hasAcquired_ = nullptr;
  /// The references, and the variables from outside that the loop writes.
  llvm::DenseMap<const Variable*, Description> variables_;
  llvm::DenseMap<const Variable*, Description> pointees_;
};

}  // namespace

const Expr* iterationNumber(Builder& build, const Stmt& parallel) {
  const Expr* number = build.constant(0);
  for (const auto [index, count] : llvm::zip(parallel.loop->indices, parallel.operands))
    number = build.add(build.multiply(number, count), build.use(index));
  return number;
}

void addRaceChecks(Program& program, const Sources& sources, EffectAnalysis& effects, Stmt& parallel) {
  const LoopOrigin origin = parallel.loop->origin;
  if (origin == LoopOrigin::Initialization || origin == LoopOrigin::Scan) return;
  Instrumenter(program, sources, parallel).run(effects.of(&parallel));
}

}  // namespace toyc::lower
