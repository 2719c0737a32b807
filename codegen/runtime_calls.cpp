#include "codegen/runtime_calls.h"

#include <llvm/IR/MDBuilder.h>

#include "codegen/arithmetic.h"
#include "codegen/atomics.h"
#include "codegen/expressions.h"
#include "runtime/abi.h"

namespace toyc::codegen {
namespace {

using ir::Intrinsic;
using llvm::Value;
using Values = llvm::SmallVector<Value*, 8>;
namespace abi = toy::abi;

llvm::FunctionType* signatureOf(llvm::Type* result, llvm::ArrayRef<Value*> arguments) {
  llvm::SmallVector<llvm::Type*, 8> types;
  for (const Value* argument : arguments) types.push_back(argument->getType());
  return llvm::FunctionType::get(result, types, false);
}

std::string serviceSymbol(const Frame& frame, llvm::StringRef name) {
  return ((frame.target().isDevice() ? "toy_kernel_" : "toy_") + name).str();
}

Values withContext(Frame& frame, unsigned context, llvm::ArrayRef<Value*> arguments) {
  Values all;
  if (frame.target().isDevice()) {
    Value* header = frame.thread.header;
    all.push_back(frame.loadConstant(frame.build.getPtrTy(), header, offsetof(abi::KernelHeader, state)));
    if ((context & kTag) != 0)
      all.push_back(frame.loadConstant(frame.build.getInt32Ty(), header, offsetof(abi::KernelHeader, tag)));
    if ((context & kIteration) != 0) all.push_back(frame.load(frame.thread.iteration));
  }
  all.append(arguments.begin(), arguments.end());
  return all;
}

/// Takes a failed check's last `valueCount` arguments in registers, so that the caller needs no memory for
/// them.
llvm::Function* failureStub(Frame& frame, llvm::ArrayRef<Value*> arguments, size_t valueCount) {
  const std::string name = "toy.fail." + std::to_string(valueCount);
  llvm::Module& module = frame.unit.module();
  if (llvm::Function* known = module.getFunction(name)) return known;
  auto* stub = llvm::Function::Create(signatureOf(frame.build.getVoidTy(), arguments),
                                      llvm::Function::InternalLinkage, name, module);
  for (const auto kind : {llvm::Attribute::NoInline, llvm::Attribute::Cold, llvm::Attribute::NoReturn,
                          llvm::Attribute::NoUnwind})
    stub->addFnAttr(kind);
  llvm::IRBuilder<> build(llvm::BasicBlock::Create(module.getContext(), "", stub));
  Value* values = build.CreateAlloca(llvm::ArrayType::get(build.getInt64Ty(), valueCount));
  const size_t first = arguments.size() - valueCount;
  Values passed;
  for (size_t i = 0; i < first; ++i) passed.push_back(stub->getArg(i));
  for (size_t i = 0; i < valueCount; ++i)
    build.CreateStore(stub->getArg(first + i), build.CreateConstGEP1_64(build.getInt64Ty(), values, i));
  passed.append({values, build.getInt32(valueCount)});
  callSymbol(build, serviceSymbol(frame, "fail_check"), passed, build.getVoidTy());
  build.CreateUnreachable();
  return stub;
}

void nestArray(Frame& frame, const Address& array) {
  llvm::IRBuilder<>& build = frame.build;
  const ir::Type* element = array.type->element;
  Value* bytes = build.getInt64(frame.unit.shape(element).size);
  for (size_t dimension = 0; dimension < array.type->rank; ++dimension)
    bytes = build.CreateMul(bytes, frame.load(frame.part(frame.part(array, ir::kArraySizes), dimension)));
  const Address data = frame.part(array, ir::kArrayData);
  frame.store(callRuntime(frame, "toy_nest_array", {frame.load(data), bytes, build.getInt32(element->id)},
                          build.getPtrTy()),
              data);
}

Value* takeFromPool(Frame& frame, const ir::Stmt& stmt) {
  llvm::IRBuilder<>& build = frame.build;
  if (!frame.target().isDevice()) return llvm::ConstantPointerNull::get(build.getPtrTy());
  Value* bytes = build.CreateMul(emitScalar(frame, stmt.operands[0]),
                                 build.getInt64(ir::layoutOf(stmt.variable->type->element).size));
  Value* site = emitScalar(frame, stmt.operands[1]);
  return callRuntime(frame, "toy_kernel_push_locals",
                     {frame.thread.header, bytes, build.getInt64(0), site, site}, build.getPtrTy());
}

Value* manageArray(Frame& frame, const ir::Stmt& stmt) {
  llvm::IRBuilder<>& build = frame.build;
  if (frame.target().isDevice()) {
    emitHalt(frame, "only the CPU can make or free an array whose size is not a param");
  } else if (stmt.is(Intrinsic::FreeArray)) {
    callRuntime(frame, "toy_free_array", {emitScalar(frame, stmt.operands[0])});
  } else if (stmt.is(Intrinsic::NestArray)) {
    nestArray(frame, emitAddress(frame, stmt.operands[0]));
  } else if (stmt.variable != nullptr) {
    Value* elementBytes = build.getInt64(frame.unit.shape(stmt.variable->type->element).size);
    llvm::CallInst* data =
        callRuntime(frame, "toy_allocate_array",
                    {emitScalar(frame, stmt.operands[0]), elementBytes, emitScalar(frame, stmt.operands[1])},
                    build.getPtrTy());
    data->addRetAttr(llvm::Attribute::NoAlias);
    return data;
  }
  return llvm::ConstantPointerNull::get(build.getPtrTy());
}

void countString(Frame& frame, llvm::StringRef service, const ir::Expr* string) {
  if (string->op == ir::Op::StringLiteral || string->isConstant()) return;
  Value* value = emitScalar(frame, string);
  if (frame.target().isDevice()) value = reinterpret(frame, value, frame.build.getInt64Ty());
  callService(frame, service, kStateOnly, {value});
}

void output(Frame& frame, const ir::Stmt& stmt) {
  llvm::IRBuilder<>& build = frame.build;
  const ir::Expr* item = stmt.operands[1];
  Value* payload = emitScalar(frame, item);
  if (payload->getType()->isFloatingPointTy()) {
    payload = build.CreateFPExt(payload, build.getDoubleTy());
  } else if (isSigned(item->type)) {
    payload = build.CreateSExt(payload, build.getInt64Ty());
  }
  callService(frame, "output", kIteration,
              {build.getInt32(stmt.operands[0]->integer), reinterpret(frame, payload, build.getInt64Ty())});
}

Value* shuffle(Frame& frame, const ir::Stmt& stmt) {
  Value* value = emitScalar(frame, stmt.operands[0]);
  llvm::Type* word = frame.build.getIntNTy(frame.unit.shape(stmt.operands[0]->type).size > 4 ? 64 : 32);
  Value* bits = reinterpret(frame, value, word);
  return reinterpret(frame, frame.target().shuffle(frame, bits, emitScalar(frame, stmt.operands[1])),
                     value->getType());
}

}  // namespace

llvm::CallInst* callSymbol(llvm::IRBuilder<>& build, llvm::StringRef symbol, llvm::ArrayRef<Value*> arguments,
                           llvm::Type* result) {
  llvm::Module& module = *build.GetInsertBlock()->getModule();
  llvm::CallInst* call =
      build.CreateCall(module.getOrInsertFunction(symbol, signatureOf(result, arguments)), arguments);
  call->setDoesNotThrow();
  return call;
}

llvm::CallInst* callRuntime(Frame& frame, llvm::StringRef symbol, llvm::ArrayRef<Value*> arguments,
                            llvm::Type* result) {
  return callSymbol(frame.build, symbol, arguments, result != nullptr ? result : frame.build.getVoidTy());
}

llvm::CallInst* callService(Frame& frame, llvm::StringRef name, unsigned context,
                            llvm::ArrayRef<Value*> arguments, llvm::Type* result) {
  return callRuntime(frame, serviceSymbol(frame, name), withContext(frame, context, arguments), result);
}

void emitHalt(Frame& frame, std::string_view message, Value* site, llvm::ArrayRef<Value*> values) {
  Tables& tables = frame.unit.shared.tables;
  if (site == nullptr) site = frame.build.getInt32(tables.site(frame.span, {}));
  Values arguments =
      withContext(frame, kTag | kIteration, {site, frame.build.getInt32(tables.site({}, message))});
  arguments.append(values.begin(), values.end());
  frame.build.CreateCall(failureStub(frame, arguments, values.size()), arguments);
  frame.unreachable();
}

void emitGuard(Frame& frame, Value* condition, llvm::function_ref<void()> fail) {
  llvm::BasicBlock* failed = frame.makeBlock("failed");
  llvm::BasicBlock* passed = frame.makeBlock();
  frame.build.CreateCondBr(condition, passed, failed,
                           llvm::MDBuilder(frame.unit.context()).createLikelyBranchWeights());
  frame.build.SetInsertPoint(failed);
  fail();
  frame.build.CreateUnreachable();
  frame.build.SetInsertPoint(passed);
}

Value* emitIntrinsic(Frame& frame, const ir::Stmt& stmt) {
  llvm::IRBuilder<>& build = frame.build;
  const auto operand = [&] { return emitScalar(frame, stmt.operands[0]); };
  switch (stmt.intrinsic) {
    case Intrinsic::AllocateArray:
    case Intrinsic::FreeArray:
    case Intrinsic::NestArray:
      return manageArray(frame, stmt);
    case Intrinsic::NewObject:
      if (stmt.variable == nullptr) break;
      return callService(frame, "new_object", kTag | kIteration,
                         {build.getInt32(stmt.variable->type->declaration->id), operand()},
                         build.getInt64Ty());
    case Intrinsic::FreeObject:
      return callService(frame, "free_object", kStateOnly, {operand()});
    case Intrinsic::RetainString:
      countString(frame, "retain_string", stmt.operands[0]);
      break;
    case Intrinsic::ReleaseString:
      countString(frame, "release_string", stmt.operands[0]);
      break;
    case Intrinsic::Output:
      output(frame, stmt);
      break;
    case Intrinsic::BeginFailure:
      callService(frame, "begin_failure", kTag | kIteration, {operand()})->addFnAttr(llvm::Attribute::Cold);
      break;
    case Intrinsic::EndFailure:
      callService(frame, "end_failure", kIteration)->setDoesNotReturn();
      frame.unreachable();
      break;
    case Intrinsic::AtomicAdd:
    case Intrinsic::AtomicMinimum:
    case Intrinsic::AtomicMaximum:
    case Intrinsic::AtomicAnd:
    case Intrinsic::AtomicOr:
    case Intrinsic::AtomicXor:
    case Intrinsic::AtomicExchange:
    case Intrinsic::AtomicCompareExchange:
    case Intrinsic::AtomicLoad:
    case Intrinsic::AtomicStore:
      return emitAtomic(frame, stmt);
    case Intrinsic::Fence:
      emitFence(frame, stmt.order);
      break;
    case Intrinsic::Barrier:
    case Intrinsic::WarpBarrier:
      frame.target().barrier(frame, stmt);
      break;
    case Intrinsic::SharedArray:
      return stmt.variable != nullptr ? frame.target().sharedMemory(frame, &stmt) : nullptr;
    case Intrinsic::LocalArray:
      return stmt.variable != nullptr ? takeFromPool(frame, stmt) : nullptr;
    case Intrinsic::CpuOnly:
      break;
    case Intrinsic::SetIteration:
      if (frame.target().isDevice()) frame.store(operand(), frame.thread.iteration);
      break;
    case Intrinsic::Shuffle:
      return shuffle(frame, stmt);
    case Intrinsic::Ballot:
      return frame.target().ballot(frame, operand());
    case Intrinsic::MatrixStep: {
      Values operands;
      for (const ir::Expr* each : stmt.operands) operands.push_back(emitScalar(frame, each));
      frame.target().matrixStep(frame, operands);
      break;
    }
    case Intrinsic::Prefetch:
      frame.target().prefetch(frame, operand());
      break;
    case Intrinsic::CopyAhead:
    case Intrinsic::EndCopyGroup:
    case Intrinsic::AwaitCopyGroups:
      frame.target().copyAhead(frame, stmt);
      break;
    case Intrinsic::ExitIfFailed:
      return callService(frame, "exit_if_failed", kStateOnly);
  }
  return nullptr;
}

}  // namespace toyc::codegen
