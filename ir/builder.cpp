#include "ir/builder.h"

#include <llvm/Support/SaveAndRestore.h>

#include <algorithm>

#include "ir/domain_maps.h"
#include "ir/stability.h"

namespace toyc::ir {

bool isLiteral(const Expr* expr) {
  if (expr->op == Op::Aggregate) return std::all_of(expr->operands.begin(), expr->operands.end(), isLiteral);
  return expr->isConstant() || expr->op == Op::StringLiteral;
}

const Expr* Builder::make(Op op, const Type* type, Exprs operands, int64_t integer) {
  return fold({.op = op, .type = type, .span = span, .operands = std::move(operands), .integer = integer});
}

const Expr* Builder::constant(int64_t value, const Type* type) {
  if (type == nullptr) type = types.integer();
  return type->is(TypeKind::Real) ? real(static_cast<double>(value), type)
                                  : make(Op::Constant, type, {}, value);
}

const Expr* Builder::real(double value, const Type* type) {
  return fold({.op = Op::Constant, .type = type, .span = span, .real = value});
}

const Expr* Builder::string(std::string text) {
  return fold(
      {.op = Op::StringLiteral, .type = types.string(), .span = span, .text = program.keep(std::move(text))});
}

const Expr* Builder::site(std::string name) {
  return fold(
      {.op = Op::Site, .type = types.integer(32), .span = span, .text = program.keep(std::move(name))});
}

const Expr* Builder::use(Variable* variable) {
  return fold({.op = Op::Variable, .type = variable->type, .span = span, .variable = variable});
}

const Expr* Builder::field(const Expr* aggregate, size_t index) {
  return make(Op::Field, aggregate->type->fields[index].type, {aggregate}, static_cast<int64_t>(index));
}

const Expr* Builder::element(const Expr* array, const Exprs& positions) {
  Exprs operands = {array};
  operands.insert(operands.end(), positions.begin(), positions.end());
  return make(Op::Element, array->type->element, std::move(operands));
}

const Expr* Builder::objectField(const Expr* reference, size_t index) {
  return make(Op::ObjectField, reference->type->declaration->fields[index].type, {reference},
              static_cast<int64_t>(index));
}

const Expr* Builder::dereference(const Expr* pointer, unsigned hints) {
  return make(Op::Dereference, pointer->type->element, {pointer}, hints);
}

const Expr* Builder::addressOf(const Expr* place) {
  return make(Op::AddressOf, types.pointer(place->type, true), {place});
}

const Expr* Builder::tuple(Exprs elements) {
  std::vector<const Type*> elementTypes;
  for (const Expr* element : elements) elementTypes.push_back(element->type);
  return make(Op::Aggregate, types.tuple(elementTypes), std::move(elements));
}

const Expr* Builder::arraySize(const Expr* array, unsigned dimension) {
  if (array->type->isFixedArray()) return constant(array->type->bounds[dimension].size);
  return field(field(array, kArraySizes), dimension);
}

const Expr* Builder::arrayStep(const Expr* array, unsigned dimension) {
  const Type* type = array->type;
  if (dimension + 1 == type->rank && type->storage != Storage::StridedSlice) return constant(1);
  if (type->isFixedArray()) return multiply(arrayStep(array, dimension + 1), arraySize(array, dimension + 1));
  return field(field(array, kArraySteps), dimension);
}

const Expr* Builder::arrayDomain(const Expr* array) {
  const Type* type = array->type;
  if (!type->isFixedArray()) return field(array, kArrayDomain);
  Exprs ranges;
  for (const FixedBound& bound : type->bounds) {
    ranges.push_back(
        make(Op::Aggregate, types.range(type->index),
             {constant(bound.low, type->index), constant(bound.low + (bound.size - 1), type->index)}));
  }
  return makeDomain(program, type->domain, std::move(ranges));
}

const Expr* Builder::arrayData(const Expr* array) {
  if (!array->type->isFixedArray()) return field(array, kArrayData);
  return convert(addressOf(array), types.pointer(array->type->element, false));
}

const Expr* Builder::binary(Op op, const Expr* left, const Expr* right) {
  const bool compares = op >= Op::Equal && op <= Op::InRange;
  return make(op, compares ? types.boolean() : left->type, {left, right});
}

const Expr* Builder::conditional(const Expr* condition, const Expr* then, const Expr* otherwise) {
  return make(Op::Conditional, then->type, {condition, then, otherwise});
}

Stmt* Builder::append(StmtKind kind, Exprs operands) {
  return block->emplace_back(program.make(Stmt{.kind = kind, .span = span, .operands = std::move(operands)}));
}

void Builder::append(const Block& statements) {
  block->insert(block->end(), statements.begin(), statements.end());
}

Block Builder::collect(Emit emit) {
  Block inner;
  const llvm::SaveAndRestore redirect(block, &inner);
  const llvm::SaveAndRestore keepSpan(span);
  if (emit) emit();
  Block statements;
  statements.swap(inner);
  return statements;
}

void Builder::declare(Variable* variable, const Expr* value) {
  append(StmtKind::Declare, value != nullptr ? Exprs{value} : Exprs{})->variable = variable;
}

const Expr* Builder::local(const Type* type, const Expr* value) {
  Variable* variable = program.makeVariable({}, type, span);
  declare(variable, value);
  return use(variable);
}

const Expr* Builder::snapshot(const Expr* value) {
  if (isUnchanging(value)) return value;
  const Expr* copy = local(value->type, value);
  copy->variable->isConstant = true;
  return copy;
}

const Expr* Builder::bind(const Expr* place) {
  if (isFixedPlace(place)) return place;
  const Expr* reference = local(place->type, place);
  reference->variable->isReference = true;
  return reference;
}

void Builder::assign(const Expr* place, const Expr* value) { append(StmtKind::Assign, {place, value}); }

const Expr* Builder::result(Stmt* stmt, const Type* type) {
  if (type == nullptr || type->is(TypeKind::Void)) return nullptr;
  stmt->variable = program.makeVariable({}, type, span);
  stmt->variable->isConstant = true;
  return use(stmt->variable);
}

const Expr* Builder::call(Function* function, Exprs arguments) {
  Stmt* stmt = append(StmtKind::Call, std::move(arguments));
  stmt->function = function;
  return result(stmt, function->result);
}

const Expr* Builder::callRuntime(std::string_view symbol, const Type* result, Exprs arguments) {
  std::vector<const Type*> parameters;
  for (const Expr* argument : arguments) parameters.push_back(argument->type);
  return call(program.runtimeFunction(symbol, result, parameters), std::move(arguments));
}

const Expr* Builder::atomic(Intrinsic intrinsic, MemoryOrder order, Exprs operands, const Type* result) {
  const Expr* value = this->intrinsic(intrinsic, std::move(operands), result);
  block->back()->order = order;
  return value;
}

const Expr* Builder::intrinsic(Intrinsic intrinsic, Exprs operands, const Type* result) {
  Stmt* stmt = append(StmtKind::Intrinsic, std::move(operands));
  stmt->intrinsic = intrinsic;
  return this->result(stmt, result);
}

void Builder::check(const Expr* condition, std::string message, const Exprs& values) {
  if (condition->isConstant(1)) return;
  Stmt* stmt = append(StmtKind::Check, {condition, site()});
  for (const Expr* value : values) stmt->operands.push_back(convert(value, types.integer()));
  stmt->text = program.keep(std::move(message));
}

void Builder::branch(const Expr* condition, Emit then, Emit otherwise) {
  if (condition->isConstant()) {
    append(collect(condition->integer != 0 ? then : otherwise));
    return;
  }
  std::vector<Block> blocks = {collect(then), collect(otherwise)};
  append(StmtKind::If, {condition})->blocks = std::move(blocks);
}

Stmt* Builder::repeat(const Expr* count, llvm::function_ref<void(const Expr* counter)> body) {
  Stmt* stmt = append(StmtKind::For, {count});
  const Expr* counter = result(stmt, count->type);
  stmt->blocks = {collect([&] { body(counter); })};
  return stmt;
}

Stmt* Builder::labelled(StmtKind kind, llvm::function_ref<void(uint32_t label)> body) {
  Stmt* stmt = append(kind);
  stmt->label = program.makeLabel();
  stmt->blocks = {collect([&] { body(stmt->label); })};
  return stmt;
}

}  // namespace toyc::ir
