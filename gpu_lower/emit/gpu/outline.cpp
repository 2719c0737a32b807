#include "gpu_lower/emit/gpu/outline.h"

#include <llvm/ADT/SetVector.h>

#include <algorithm>

#include "gpu_lower/scalar/simplify.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// A kernel multiplies two widened 32-bit values in one instruction, so it is better off widening them
/// itself.
bool widensInteger(const Expr* expr) {
  return expr->op == Op::Convert && expr->type->is(TypeKind::Int) && (*expr)[0]->type->is(TypeKind::Int) &&
         (*expr)[0]->type->bits < expr->type->bits;
}

const Expr* pinInvariantParts(const Expr* expr, LaunchValues& launch) {
  if (expr->operands.empty()) return expr;
  if (!expr->type->isAggregate() && !widensInteger(expr) && launch.isInvariant(expr)) return launch.pin(expr);
  Expr copy = *expr;
  for (const Expr*& operand : copy.operands) operand = pinInvariantParts(operand, launch);
  return copy.operands == expr->operands ? expr : launch.host.fold(std::move(copy));
}

void moveInvariantsToHost(Block& code, LaunchValues& launch) {
  Program& program = launch.host.program;
  Substitution invariants;
  forEachStmt(code, [&](Stmt& stmt) {
    forEachOperand(stmt, [&](const Expr*& operand) {
      operand = pinInvariantParts(substitute(program, operand, invariants), launch);
    });
    if (stmt.kind != StmtKind::Declare || stmt.operands.empty() || !stmt.variable->isConstant) return;
    const Expr* value = stmt.operands[0];
    if (!value->type->isAggregate() && launch.isInvariant(value)) invariants[stmt.variable] = value;
  });
  simplify(program, code);
}

/// Lays values out in a tuple with no padding, after some that are there already.
class Packer {
 public:
  explicit Packer(Emitter& host) : host_(host) {}

  void add(Variable* variable) { variables_.push_back(variable); }

  /// Declares the host's tuple.
  const Expr* pack(Exprs fields) {
    const auto rank = [](const Variable* value) {
      return std::pair(-layoutOf(value->type).alignment, value->id);
    };
    std::sort(variables_.begin(), variables_.end(),
              [&](const Variable* left, const Variable* right) { return rank(left) < rank(right); });
    first_ = fields.size();
    for (Variable* variable : variables_) fields.push_back(host_.use(variable));
    int64_t size = 0;
    for (const Expr* field : fields) size += layoutOf(field->type).size;
    for (; size % 8 != 0; ++size) fields.push_back(host_.zero(host_.types.integer(8)));
    return host_.var(host_.tuple(std::move(fields)));
  }

  size_t fieldOf(const Variable* variable) const {
    return first_ + static_cast<size_t>(std::find(variables_.begin(), variables_.end(), variable) -
                                        variables_.begin());
  }

  /// Maps each value to its place in the device's view of the tuple.
  void unpack(const Expr* tuple, Substitution& places) const {
    for (size_t index = 0; index < variables_.size(); ++index)
      places[variables_[index]] = host_.field(tuple, first_ + index);
  }

  bool isEmpty() const { return variables_.empty(); }

 private:
  Emitter& host_;
  std::vector<Variable*> variables_;
  size_t first_ = 0;
};

}  // namespace

Outlined outlineKernels(Offload& offload, std::vector<Version>& versions) {
  Emitter& host = offload.launch.host;
  std::vector<MemoryAccess>& accesses = offload.footprint.accesses;
  llvm::SetVector<Variable*> values;
  for (const MemoryAccess& access : accesses) {
    if (access.pointer != nullptr) values.insert(access.pointer->variable);
  }
  for (Version& version : versions) {
    moveInvariantsToHost(version.code, offload.launch);
    for (Variable* variable : freeVariables(version.code)) values.insert(variable);
  }
  values.remove(offload.header);

  Packer direct(host);
  Packer spilled(host);
  int64_t room = toy::abi::kMaxParameterBytes - int64_t{sizeof(toy::abi::KernelHeader) + (2 * sizeof(void*))};
  for (Variable* variable : values) {
    room -= layoutOf(variable->type).size;
    (room >= 0 ? direct : spilled).add(variable);
  }
  const Expr* overflow = nullptr;
  if (!spilled.isEmpty()) {
    const Expr* tuple = spilled.pack({});
    overflow = offload.launch.pin(host.portableAddress(tuple));
    direct.add(overflow->variable);
    accesses.push_back({.mode = host.int32(toy::abi::kRead),
                        .pointer = overflow,
                        .bytes = host.int64(layoutOf(tuple->type).size)});
  }

  Outlined outlined{.parameters = direct.pack({host.zero(offload.header->type)})};
  const Type* type = outlined.parameters->type;
  for (const MemoryAccess& access : accesses) {
    outlined.pointerOffsets.push_back(
        access.pointer == nullptr ? 0 : offsetOf(type->fields, direct.fieldOf(access.pointer->variable)));
  }
  for (const Version& version : versions) {
    Function* kernel = host.program.makeFunction(offload.name, host.types.voidType(), host.span);
    kernel->isKernel = true;
    kernel->instantiation = version.name;
    kernel->maxThreads = version.maxThreads;
    kernel->minBlocks = version.minBlocks;
    Variable* parameter = host.program.makeVariable({}, type, host.span);
    parameter->isReference = true;
    parameter->isConstant = true;
    kernel->parameters = {parameter};
    Substitution places;
    places[offload.header] = host.field(host.use(parameter), 0);
    direct.unpack(host.use(parameter), places);
    if (overflow != nullptr)
      spilled.unpack(host.dereference(places[overflow->variable], kGlobalMemory), places);
    kernel->body = clone(host.program, version.code, places);
    host.program.functions.push_back(kernel);
    outlined.kernels.push_back(kernel);
  }
  return outlined;
}

}  // namespace toyc::lower
