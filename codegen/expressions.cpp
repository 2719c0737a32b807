#include "codegen/expressions.h"

#include "codegen/arithmetic.h"
#include "codegen/externs.h"
#include "codegen/runtime_calls.h"
#include "gpu_lower/model/changes.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "ir/builder.h"
#include "ir/printer.h"
#include "runtime/abi.h"

namespace toyc::codegen {
namespace {

using ir::Expr;
using ir::Op;
using ir::TypeKind;
using llvm::Value;
namespace abi = toy::abi;

Binding bindingOf(Frame& frame, const ir::Variable* variable) {
  if (!variable->isGlobal) return frame.variables.lookup(variable);
  return {.address = frame.at(frame.unit.global(variable), variable->type, Address::kVariable)};
}

Address fixedElement(Frame& frame, const Expr& expr) {
  llvm::IRBuilder<>& build = frame.build;
  const Address array = emitAddress(frame, expr[0]);
  Value* index = emitScalar(frame, expr[1]);
  for (unsigned dimension = 1; dimension < array.type->rank; ++dimension) {
    Value* row = build.CreateNSWMul(index, build.getInt64(array.type->bounds[dimension].size));
    index = build.CreateNSWAdd(row, emitScalar(frame, expr[dimension + 1]));
  }
  return frame.part(array, index);
}

Address heapElement(Frame& frame, const Expr& expr) {
  llvm::IRBuilder<>& build = frame.build;
  const Address descriptor = emitAddress(frame, expr[0]);
  const ir::Type* type = descriptor.type;
  Value* pointer = frame.follow(frame.load(frame.part(descriptor, ir::kArrayData)));
  // A slice may view a thread's own memory, or its block's.
  if (type->storage == ir::Storage::Owned) pointer = frame.inGlobalMemory(pointer);
  for (unsigned dimension = 0; dimension < type->rank; ++dimension) {
    Value* index = emitScalar(frame, expr[dimension + 1]);
    if (dimension + 1 < type->rank || type->storage == ir::Storage::StridedSlice)
      index = build.CreateNSWMul(index,
                                 frame.load(frame.part(frame.part(descriptor, ir::kArraySteps), dimension)));
    pointer = build.CreateInBoundsGEP(frame.unit.storageType(type->element), pointer, index);
  }
  return frame.at(pointer, expr.type, Address::kArray);
}

Address objectField(Frame& frame, const Expr& expr) {
  llvm::IRBuilder<>& build = frame.build;
  Value* address = build.CreateAnd(emitScalar(frame, expr[0]), (uint64_t{1} << abi::kClassShift) - 1);
  Value* object = frame.inGlobalMemory(frame.follow(build.CreateIntToPtr(address, build.getPtrTy())));
  const int64_t offset = frame.unit.shape(expr[0]->type->declaration).offsets[expr.integer];
  return frame.at(build.CreateInBoundsPtrAdd(object, build.getInt64(offset)), expr.type, Address::kObject);
}

Address dereference(Frame& frame, const Expr& expr) {
  Value* pointer = emitScalar(frame, expr[0]);
  if (!expr[0]->type->isNative) pointer = frame.follow(pointer);
  if ((expr.integer & ir::kGlobalMemory) != 0) pointer = frame.inGlobalMemory(pointer);
  Address address = frame.at(pointer, expr.type,
                             (expr.integer & ir::kOwnType) != 0 ? Address::kAnywhere : Address::kUntyped);
  address.hints = expr.integer;
  if ((expr.integer & ir::kAlignedToSize) != 0)
    address.alignment = llvm::Align(frame.unit.shape(expr.type).size);
  return address;
}

/// Emits the two sides of a choice, and returns the blocks in which they end.
std::array<llvm::BasicBlock*, 2> choose(Frame& frame, Value* condition,
                                        llvm::function_ref<void(size_t)> emitSide) {
  std::array<llvm::BasicBlock*, 2> sides = {frame.makeBlock(), frame.makeBlock()};
  llvm::BasicBlock* after = frame.makeBlock();
  frame.build.CreateCondBr(condition, sides[0], sides[1]);
  for (size_t side = 0; side < sides.size(); ++side) {
    frame.build.SetInsertPoint(sides[side]);
    emitSide(side);
    sides[side] = frame.build.GetInsertBlock();
    frame.build.CreateBr(after);
  }
  frame.build.SetInsertPoint(after);
  return sides;
}

Value* chooseValue(Frame& frame, Value* condition, llvm::function_ref<Value*(size_t)> emitSide) {
  std::array<Value*, 2> values = {};
  const auto ends = choose(frame, condition, [&](size_t side) { values[side] = emitSide(side); });
  llvm::PHINode* chosen = frame.build.CreatePHI(values[0]->getType(), 2);
  for (size_t side = 0; side < ends.size(); ++side) chosen->addIncoming(values[side], ends[side]);
  return chosen;
}

Value* conditional(Frame& frame, const Expr& expr) {
  Value* condition = emitScalar(frame, expr[0]);
  const auto isFree = [](const Expr* side) {
    return side->isConstant() || (side->op == Op::Variable && !side->variable->isReference);
  };
  // On a GPU a little arithmetic costs less than a branch, and later code can then reuse it.
  constexpr size_t kLargestEager = 16;
  const auto isCheap = [&](const Expr* side) {
    const auto isCostly = [](const Expr* part) {
      return part->op == Op::Divide || part->op == Op::Remainder ||
             (part->op == Op::Variable && part->variable->isReference);
    };
    return frame.target().side() == Side::Gpu && expr.type->is(ir::TypeKind::Bool) &&
           lower::countNodes(side, kLargestEager) <= kLargestEager && lower::isSpeculable(side) &&
           !lower::anyExpr(side, isCostly);
  };
  if (!(isFree(expr[1]) || isCheap(expr[1])) || !(isFree(expr[2]) || isCheap(expr[2])))
    return chooseValue(frame, condition, [&](size_t side) { return emitScalar(frame, expr[side + 1]); });
  Value* then = emitScalar(frame, expr[1]);
  return frame.build.CreateSelect(condition, then, emitScalar(frame, expr[2]));
}

Value* constant(Frame& frame, const Expr& expr) {
  llvm::Type* type = frame.unit.valueType(expr.type);
  if (type->isPointerTy()) return llvm::Constant::getNullValue(type);
  if (type->isFloatingPointTy()) return llvm::ConstantFP::get(type, expr.real);
  return frame.build.CreateTrunc(frame.build.getInt64(expr.integer), type);
}

bool isTable(const Expr& tuple) {
  return tuple.op == Op::Aggregate && tuple.type->element->isNumber() && ir::isLiteral(&tuple);
}

/// A tuple of literals in constant memory, so that no thread has to build it.
Address table(Frame& frame, const Expr& tuple) {
  llvm::SmallVector<llvm::Constant*> values;
  for (const Expr* value : tuple.operands)
    values.push_back(llvm::cast<llvm::Constant>(constant(frame, *value)));
  llvm::Constant* contents =
      llvm::ConstantArray::get(llvm::ArrayType::get(values.front()->getType(), values.size()), values);
  auto* memory = new llvm::GlobalVariable(frame.unit.module(), contents->getType(), true,
                                          llvm::GlobalValue::PrivateLinkage, contents, "table", nullptr,
                                          llvm::GlobalValue::NotThreadLocal, frame.target().globalSpace());
  memory->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
  memory->setAlignment(frame.unit.shape(tuple.type).alignment);
  return frame.at(memory, tuple.type, Address::kUntyped);
}

Value* stringLiteral(Frame& frame, std::string_view text) {
  llvm::IRBuilder<>& build = frame.build;
  if (text.empty()) return llvm::ConstantPointerNull::get(build.getPtrTy());
  Value* literals =
      frame.target().isDevice()
          ? frame.loadConstant(build.getPtrTy(), frame.thread.header, offsetof(abi::KernelHeader, literals))
          : frame.loadConstant(build.getPtrTy(),
                               frame.unit.module().getOrInsertGlobal("toy_literals", build.getPtrTy()), 0);
  return build.CreatePtrAdd(literals, build.getInt64(frame.unit.shared.tables.literal(text)));
}

Value* stringCount(Frame& frame, Value* string, size_t field) {
  llvm::IRBuilder<>& build = frame.build;
  return chooseValue(frame, build.CreateIsNull(string), [&](size_t side) -> Value* {
    if (side == 0) return build.getInt64(0);
    return build.CreateLoad(build.getInt64Ty(),
                            build.CreatePtrAdd(frame.follow(string), build.getInt64(field)));
  });
}

Value* stringByte(Frame& frame, const Expr& expr) {
  llvm::IRBuilder<>& build = frame.build;
  Value* bytes =
      build.CreatePtrAdd(frame.follow(emitScalar(frame, expr[0])), build.getInt64(sizeof(abi::String)));
  return build.CreateLoad(build.getInt8Ty(), build.CreatePtrAdd(bytes, emitScalar(frame, expr[1])));
}

Value* classId(Frame& frame, const Expr* reference) {
  llvm::IRBuilder<>& build = frame.build;
  return build.CreateTrunc(build.CreateLShr(emitScalar(frame, reference), abi::kClassShift),
                           build.getInt32Ty());
}

Value* isInstance(Frame& frame, const Expr& expr) {
  llvm::IRBuilder<>& build = frame.build;
  const ir::Class& wanted = *expr.target->declaration;
  return build.CreateICmpULE(build.CreateSub(classId(frame, expr[0]), build.getInt32(wanted.id)),
                             build.getInt32(wanted.lastId - wanted.id));
}

Value* convert(Frame& frame, const Expr& expr) {
  Value* value = emitScalar(frame, expr[0]);
  const ir::Type* from = expr[0]->type;
  if (!from->is(TypeKind::Pointer)) return emitConversion(frame, expr, value);
  if (from->isNative == expr.type->isNative) return value;
  return from->isNative ? frame.makePortable(value) : frame.follow(value);
}

Value* here(Frame& frame, bool isWorking) {
  llvm::Type* type = frame.build.getInt32Ty();
  if (frame.target().isDevice())
    return frame.loadConstant(type, frame.thread.header, offsetof(abi::KernelHeader, locale));
  llvm::CallInst* call = callRuntime(frame, isWorking ? "toy_working_locale" : "toy_here", {}, type);
  call->setMemoryEffects(llvm::MemoryEffects::inaccessibleMemOnly(llvm::ModRefInfo::Ref));
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

/// Each of the header's pointers leads to the device's global memory, which LLVM learns from the casts.
Value* headerPointer(Frame& frame, size_t offset) {
  llvm::IRBuilder<>& build = frame.build;
  if (!frame.target().isDevice()) {
    frame.unit.fail("internal: host code reads a kernel's header");
    return llvm::PoisonValue::get(build.getPtrTy());
  }
  return build.CreateAddrSpaceCast(
      frame.loadConstant(build.getPtrTy(frame.target().globalSpace()), frame.thread.header, offset),
      build.getPtrTy());
}

Value* functionAddress(Frame& frame, const ir::Function* function) {
  if (frame.target().isDevice())
    frame.unit.fail("internal: a kernel takes the address of " + ir::nameOf(function));
  if (function->isKernel) return frame.unit.kernelRecord(function);
  return frame.unit.function(function);
}

}  // namespace

Value* reinterpret(Frame& frame, Value* value, llvm::Type* type) {
  llvm::IRBuilder<>& build = frame.build;
  if (value->getType() == type) return value;
  const auto integerLike = [&](llvm::Type* other) {
    return build.getIntNTy(frame.unit.module().getDataLayout().getTypeSizeInBits(other));
  };
  Value* bits = build.CreateBitOrPointerCast(value, integerLike(value->getType()));
  return build.CreateBitOrPointerCast(build.CreateZExtOrTrunc(bits, integerLike(type)), type);
}

Address emitAddress(Frame& frame, const Expr* expr) {
  switch (expr->op) {
    case Op::Variable:
      if (const Binding binding = bindingOf(frame, expr->variable); binding.value == nullptr)
        return binding.address;
      break;
    case Op::Field:
      return frame.part(emitAddress(frame, (*expr)[0]), static_cast<size_t>(expr->integer));
    case Op::Component: {
      const Address tuple = isTable(*(*expr)[0]) ? table(frame, *(*expr)[0]) : emitAddress(frame, (*expr)[0]);
      return frame.part(tuple, emitScalar(frame, (*expr)[1]));
    }
    case Op::Element:
      return (*expr)[0]->type->isFixedArray() ? fixedElement(frame, *expr) : heapElement(frame, *expr);
    case Op::ObjectField:
      return objectField(frame, *expr);
    case Op::Dereference:
      return dereference(frame, *expr);
    case Op::ExternValue:
      if (frame.target().isDevice()) {
        emitHalt(frame, "'" + std::string(expr->text) + "' is a C variable, which only the CPU can use");
        return frame.allocate(expr->type);
      }
      return frame.at(externAddress(frame, *expr), expr->type, Address::kUntyped);
    default:
      break;
  }
  const Address temporary = frame.allocate(expr->type);
  emitInto(frame, expr, temporary);
  return temporary;
}

void emitInto(Frame& frame, const Expr* expr, const Address& destination) {
  if (!expr->type->isAggregate()) return frame.store(emitScalar(frame, expr), destination);
  switch (expr->op) {
    case Op::Constant:
      return frame.clear(destination);
    case Op::Aggregate:
      for (size_t i = 0; i < expr->operands.size(); ++i)
        emitInto(frame, (*expr)[i], frame.part(destination, i));
      return;
    case Op::Conditional:
      choose(frame, emitScalar(frame, (*expr)[0]),
             [&](size_t side) { emitInto(frame, (*expr)[side + 1], destination); });
      return;
    default:
      return frame.copy(emitAddress(frame, expr), destination);
  }
}

Value* emitScalar(Frame& frame, const Expr* expr) {
  llvm::IRBuilder<>& build = frame.build;
  const Expr& e = *expr;
  switch (e.op) {
    case Op::Constant:
      return constant(frame, e);
    case Op::StringLiteral:
      return stringLiteral(frame, e.text);
    case Op::Site:
      return build.getInt32(frame.unit.shared.tables.site(e.span, e.text));
    case Op::OnGpu:
      return build.getInt1(frame.target().isDevice());
    case Op::Here:
      return here(frame, expr->integer != 0);
    case Op::Variable: {
      const Binding binding = bindingOf(frame, e.variable);
      return binding.value != nullptr ? binding.value : frame.load(binding.address);
    }
    case Op::Field:
    case Op::Component:
    case Op::Element:
    case Op::ObjectField:
    case Op::Dereference:
    case Op::ExternValue:
      return frame.load(emitAddress(frame, expr));
    case Op::AddressOf:
      return frame.native(emitAddress(frame, e[0]));
    case Op::PointerAdd: {
      Value* pointer = emitScalar(frame, e[0]);
      return build.CreateGEP(frame.unit.storageType(e.type->element), pointer, emitScalar(frame, e[1]));
    }
    case Op::Conditional:
      return conditional(frame, e);
    case Op::Convert:
      return convert(frame, e);
    case Op::Reinterpret:
      return reinterpret(frame, emitScalar(frame, e[0]), frame.unit.valueType(e.type));
    case Op::ProcReference:
      return build.getInt64(uint64_t{e.type->declaration->id} << abi::kClassShift);
    case Op::ClassId:
      return classId(frame, e[0]);
    case Op::IsInstance:
      return isInstance(frame, e);
    case Op::StringSize:
      return stringCount(frame, emitScalar(frame, e[0]), offsetof(abi::String, size));
    case Op::StringLength:
      return stringCount(frame, emitScalar(frame, e[0]), offsetof(abi::String, codepoints));
    case Op::StringByte:
      return stringByte(frame, e);
    case Op::FunctionAddress:
      return functionAddress(frame, e.function);
    case Op::ThreadIndex:
    case Op::BlockIndex:
    case Op::BlockSize:
    case Op::GridSize:
      return frame.target().coordinate(frame, e);
    case Op::Scratch:
      return headerPointer(frame, offsetof(abi::KernelHeader, scratch));
    case Op::Counters:
      return headerPointer(frame, offsetof(abi::KernelHeader, counters));
    case Op::Result:
      return headerPointer(frame, offsetof(abi::KernelHeader, result));
    case Op::DynamicShared:
      return frame.target().sharedMemory(frame, nullptr);
    default: {
      llvm::SmallVector<Value*, 3> operands;
      for (const Expr* operand : e.operands) operands.push_back(emitScalar(frame, operand));
      return emitArithmetic(frame, e, operands);
    }
  }
}

}  // namespace toyc::codegen
