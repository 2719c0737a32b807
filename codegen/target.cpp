#include "codegen/target.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include <array>

#include "codegen/assembly.h"
#include "codegen/expressions.h"
#include "codegen/frame.h"
#include "codegen/generations.h"
#include "codegen/runtime_calls.h"
#include "gpu_lower/placement/shared_memory.h"
#include "ir/walk.h"
#include "runtime/abi.h"

namespace toyc::codegen {
namespace {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

/// 0 for ThreadIndex, and so on in the order of the operators.
size_t coordinateKind(const ir::Expr& expr) {
  return static_cast<size_t>(expr.op) - static_cast<size_t>(ir::Op::ThreadIndex);
}

llvm::Function* declareEmulatedKernel(Unit& unit, const ir::Function& kernel) {
  llvm::Type* pointer = llvm::PointerType::getUnqual(unit.context());
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(unit.context()), {pointer, pointer}, false);
  return llvm::Function::Create(type, llvm::Function::ExternalLinkage, unit.kernel(kernel).emulatedName(),
                                unit.module());
}

/// An instruction that orders or changes memory, and that older GPUs leave out.
void onRecentGpus(llvm::IRBuilder<>& build, const std::string& text, const std::string& constraints = {},
                  llvm::ArrayRef<Value*> operands = {}) {
  llvm::SmallVector<llvm::Type*> types;
  for (const Value* operand : operands) types.push_back(operand->getType());
  auto* type = llvm::FunctionType::get(build.getVoidTy(), types, false);
  markAsRecent(
      *build.CreateCall(llvm::InlineAsm::get(type, text, constraints + "~{memory}", true), operands));
}

bool isSumOfSquares(const ir::Expr* value) {
  const bool isProduct = value->op == ir::Op::Multiply || value->op == ir::Op::MultiplyAdd;
  return isProduct && ir::equal((*value)[0], (*value)[1]) &&
         (value->op == ir::Op::Multiply || isSumOfSquares((*value)[2]));
}

/// Doubles from +0 to infinity are ordered as their bits are, and NaNs lie beyond. To compare integers leaves
/// the scarce units for doubles to the arithmetic. Null unless a sum of squares meets a positive constant.
Value* compareSquares(llvm::IRBuilder<>& build, const ir::Expr& comparison, Value* left, Value* right) {
  const ir::Expr* limit = comparison[1];
  if (!left->getType()->isDoubleTy() || !isSumOfSquares(comparison[0]) || !limit->isConstant() ||
      !(limit->real > 0))
    return nullptr;
  return build.CreateICmp(comparison.op == ir::Op::Less ? llvm::CmpInst::ICMP_ULT : llvm::CmpInst::ICMP_ULE,
                          build.CreateBitCast(left, build.getInt64Ty()),
                          build.CreateBitCast(right, build.getInt64Ty()));
}

/// Ours order zeros, and keep a NaN. A GPU's `min` and `max` pass over one, except in their recent 32-bit
/// form.
Value* extremum(llvm::IRBuilder<>& build, const std::string& name, Value* a, Value* b) {
  llvm::Type* type = a->getType();
  if (type->isDoubleTy()) {
    // No instruction does this for doubles. The sign of a difference orders zeros too, and the high word
    // alone can make a NaN.
    llvm::Type* words = llvm::FixedVectorType::get(build.getInt32Ty(), 2);
    Value* isLess =
        build.CreateIsNeg(build.CreateExtractElement(build.CreateBitCast(build.CreateFSub(a, b), words), 1));
    Value* chosen = build.CreateBitCast(
        name == "min" ? build.CreateSelect(isLess, a, b) : build.CreateSelect(isLess, b, a), words);
    Value* high = build.CreateSelect(build.CreateFCmpUNO(a, b), build.getInt32(0x7FF80000),
                                     build.CreateExtractElement(chosen, 1));
    return build.CreateBitCast(build.CreateInsertElement(chosen, high, 1), type);
  }
  llvm::CallInst* call = assembly(build, name + ".NaN.f32 $0, $1, $2;", type, {a, b});
  markAsRecent(*call, "{ .reg .pred p; setp.nan.f32 p, $1, $2; " + name +
                          ".f32 $0, $1, $2; @p mov.f32 $0, 0f7FFFFFFF; }");
  return call;
}

/// A GPU's conversion saturates by itself. It gives 0 for a NaN only between types of 32 bits.
Value* realToInteger(llvm::IRBuilder<>& build, Value* real, const ir::Type& integer) {
  const unsigned realBits = real->getType()->getScalarSizeInBits();
  const std::string types =
      (integer.isSigned ? "s" : "u") + std::to_string(integer.bits) + ".f" + std::to_string(realBits);
  Value* result = assembly(build, "cvt.rzi." + types + " $0, $1;", build.getIntNTy(integer.bits), {real});
  if (integer.bits == 32 && realBits == 32) return result;
  return build.CreateSelect(build.CreateFCmpUNO(real, real), build.getIntN(integer.bits, 0), result);
}

/// Corrects `estimate` by `(wanted - product) * slope`, where the product is of `estimate` and `factor`.
Value* newtonStep(llvm::IRBuilder<>& build, Value* estimate, Value* factor, Value* wanted, Value* slope) {
  return build.CreateFMA(build.CreateFMA(build.CreateFNeg(factor), estimate, wanted), slope, estimate);
}

Value* divideInRange(llvm::IRBuilder<>& build, Value* a, Value* b) {
  Value* rough = build.CreateIntrinsic(intrinsic::nvvm_rcp_approx_ftz_f, {b});
  Value* reciprocal = newtonStep(build, rough, b, llvm::ConstantFP::get(b->getType(), 1), rough);
  return newtonStep(build, build.CreateFMul(a, reciprocal), b, a, reciprocal);
}

Value* squareRootInRange(llvm::IRBuilder<>& build, Value* x) {
  Value* inverse = build.CreateIntrinsic(intrinsic::nvvm_rsqrt_approx_ftz_f, {x});
  Value* rough = build.CreateFMul(x, inverse);
  return newtonStep(build, rough, rough, x,
                    build.CreateFMul(inverse, llvm::ConstantFP::get(x->getType(), 0.5)));
}

class HostTarget final : public Target {
 public:
  Side side() const override { return Side::Host; }

  llvm::Function* declareKernel(Unit& unit, const ir::Function& kernel) const override {
    return declareEmulatedKernel(unit, kernel);
  }

  Value* coordinate(Frame& frame, const ir::Expr& /*expr*/) const override {
    haltOutsideKernel(frame, nullptr, "a thread's position");
    return frame.build.getInt32(0);
  }

  Value* sharedMemory(Frame& frame, const ir::Stmt* array) const override {
    haltOutsideKernel(frame, array, "a shared array");
    return llvm::ConstantPointerNull::get(frame.build.getPtrTy());
  }

  void barrier(Frame& frame, const ir::Stmt& stmt) const override {
    haltOutsideKernel(frame, &stmt, "a barrier between GPU threads");
  }

  Value* shuffle(Frame& frame, Value* bits, Value* /*lane*/) const override {
    haltOutsideKernel(frame, nullptr, "a shuffle");
    return bits;
  }

  Value* ballot(Frame& frame, Value* /*vote*/) const override {
    haltOutsideKernel(frame, nullptr, "a warp's vote");
    return frame.build.getInt32(0);
  }

 private:
  /// A statement's first operand is its site.
  static void haltOutsideKernel(Frame& frame, const ir::Stmt* stmt, const std::string& what) {
    emitHalt(frame, what + " exists only in a GPU kernel, but this code runs on the CPU",
             stmt != nullptr ? emitScalar(frame, stmt->operands[0]) : nullptr);
  }
};

class GpuTarget final : public Target {
 public:
  Side side() const override { return Side::Gpu; }
  unsigned globalSpace() const override { return llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL; }
  const std::string& symbolOf(const ir::Function& external) const override { return external.gpuSymbol; }

  llvm::Function* declareKernel(Unit& unit, const ir::Function& kernel) const override {
    llvm::LLVMContext& context = unit.context();
    auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context),
                                         {llvm::PointerType::getUnqual(context)}, false);
    auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, unit.kernel(kernel).name,
                                            unit.module());
    function->setCallingConv(llvm::CallingConv::PTX_Kernel);
    function->addParamAttrs(0, llvm::AttrBuilder(context)
                                   .addByValAttr(unit.storageType(kernel.parameters[0]->type))
                                   .addAlignmentAttr(alignof(toy::abi::KernelHeader))
                                   .addAttribute("nvvm.grid_constant"));
    if (kernel.maxThreads != 0) function->addFnAttr("nvvm.maxntid", std::to_string(kernel.maxThreads));
    if (kernel.minBlocks != 0) function->addFnAttr("nvvm.minctasm", std::to_string(kernel.minBlocks));
    return function;
  }

  // The test for cancellation follows, and its branch keeps even read-only loads below the wait.
  void enterKernel(Frame& frame) const override { onRecentGpus(frame.build, "griddepcontrol.wait;"); }

  Value* specialArithmetic(Frame& frame, const ir::Expr& expr, Value* first, Value* last) const override {
    if (!first->getType()->isFloatingPointTy()) return nullptr;
    switch (expr.op) {
      case ir::Op::Convert:
        if (!expr.type->is(ir::TypeKind::Int) || expr.type->bits < 32) return nullptr;
        return realToInteger(frame.build, first, *expr.type);
      case ir::Op::Less:
      case ir::Op::LessEqual:
        return compareSquares(frame.build, expr, first, last);
      case ir::Op::Minimum:
        return extremum(frame.build, "min", first, last);
      case ir::Op::Maximum:
        return extremum(frame.build, "max", first, last);
      case ir::Op::DivideInRange:
        return divideInRange(frame.build, first, last);
      case ir::Op::SquareRootInRange:
        return squareRootInRange(frame.build, first);
      default:
        return nullptr;
    }
  }

  Value* coordinate(Frame& frame, const ir::Expr& expr) const override {
    static constexpr std::array<std::array<intrinsic::ID, 3>, 4> kRegisters = {{
        {intrinsic::nvvm_read_ptx_sreg_tid_x, intrinsic::nvvm_read_ptx_sreg_tid_y,
         intrinsic::nvvm_read_ptx_sreg_tid_z},
        {intrinsic::nvvm_read_ptx_sreg_ctaid_x, intrinsic::nvvm_read_ptx_sreg_ctaid_y,
         intrinsic::nvvm_read_ptx_sreg_ctaid_z},
        {intrinsic::nvvm_read_ptx_sreg_ntid_x, intrinsic::nvvm_read_ptx_sreg_ntid_y,
         intrinsic::nvvm_read_ptx_sreg_ntid_z},
        {intrinsic::nvvm_read_ptx_sreg_nctaid_x, intrinsic::nvvm_read_ptx_sreg_nctaid_y,
         intrinsic::nvvm_read_ptx_sreg_nctaid_z},
    }};
    return frame.build.CreateIntrinsic(kRegisters[coordinateKind(expr)][expr.integer], {});
  }

  Value* sharedMemory(Frame& frame, const ir::Stmt* array) const override {
    llvm::Module& module = frame.unit.module();
    const char* name = array != nullptr ? "shared" : "dynamic_shared";
    llvm::GlobalVariable* memory = array != nullptr ? nullptr : module.getNamedGlobal(name);
    if (memory == nullptr) {
      auto* type =
          llvm::ArrayType::get(frame.build.getInt8Ty(), array != nullptr ? lower::sharedBytesOf(*array) : 0);
      memory = new llvm::GlobalVariable(
          module, type, false,
          array != nullptr ? llvm::GlobalValue::InternalLinkage : llvm::GlobalValue::ExternalLinkage,
          array != nullptr ? llvm::UndefValue::get(type) : nullptr, name, nullptr,
          llvm::GlobalValue::NotThreadLocal, llvm::NVPTXAS::ADDRESS_SPACE_SHARED);
      memory->setAlignment(llvm::Align(lower::kSharedAlignment));
    }
    return frame.build.CreateAddrSpaceCast(memory, frame.build.getPtrTy());
  }

  void barrier(Frame& frame, const ir::Stmt& stmt) const override {
    if (stmt.is(ir::Intrinsic::Barrier)) {
      frame.build.CreateIntrinsic(intrinsic::nvvm_barrier_cta_sync_aligned_all, {frame.build.getInt32(0)});
    } else {
      frame.build.CreateIntrinsic(intrinsic::nvvm_bar_warp_sync, {emitScalar(frame, stmt.operands[1])});
    }
  }

  Value* shuffle(Frame& frame, Value* bits, Value* lane) const override {
    llvm::IRBuilder<>& build = frame.build;
    const auto word = [&](Value* part) {
      Value* allLanes = build.getInt32(~0U);
      Value* lastLane = build.getInt32(31);
      return build.CreateZExt(
          build.CreateIntrinsic(intrinsic::nvvm_shfl_sync_idx_i32,
                                {allLanes, build.CreateTrunc(part, build.getInt32Ty()), lane, lastLane}),
          bits->getType());
    };
    Value* low = word(bits);
    if (bits->getType()->isIntegerTy(32)) return low;
    return build.CreateOr(low, build.CreateShl(word(build.CreateLShr(bits, 32)), 32));
  }

  Value* ballot(Frame& frame, Value* vote) const override {
    return frame.build.CreateIntrinsic(intrinsic::nvvm_vote_ballot_sync, {frame.build.getInt32(~0U), vote});
  }

  // LLVM's intrinsic needs sm_90, although the instruction does not.
  void prefetch(Frame& frame, Value* address) const override {
    llvm::Type* global = frame.build.getPtrTy(globalSpace());
    frame.build.CreateCall(
        llvm::InlineAsm::get(llvm::FunctionType::get(frame.build.getVoidTy(), {global}, false),
                             "prefetch.global.L2 [$0];", "l", true),
        {frame.build.CreateAddrSpaceCast(address, global)});
  }

  void copyAhead(Frame& frame, const ir::Stmt& stmt) const override {
    if (stmt.is(ir::Intrinsic::EndCopyGroup)) return onRecentGpus(frame.build, "cp.async.commit_group;");
    if (stmt.is(ir::Intrinsic::AwaitCopyGroups))
      return onRecentGpus(frame.build,
                          "cp.async.wait_group " + std::to_string(stmt.operands[0]->integer) + ";");
    const auto address = [&](size_t operand, unsigned space, unsigned bits) {
      return frame.build.CreatePtrToInt(
          frame.build.CreateAddrSpaceCast(emitScalar(frame, stmt.operands[operand]),
                                          frame.build.getPtrTy(space)),
          frame.build.getIntNTy(bits));
    };
    const int64_t bytes = ir::layoutOf(stmt.operands[0]->type->element).size;
    onRecentGpus(frame.build,
                 std::string(bytes == 16 ? "cp.async.cg" : "cp.async.ca") + ".shared.global [$0], [$1], " +
                     std::to_string(bytes) + ";",
                 "r,l,",
                 {address(0, llvm::NVPTXAS::ADDRESS_SPACE_SHARED, 32),
                  address(1, llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL, 64)});
  }

  void matrixStep(Frame& frame, llvm::ArrayRef<Value*> operands) const override {
    constexpr unsigned kSums = 4;
    llvm::IRBuilder<>& build = frame.build;
    llvm::Type* real = build.getDoubleTy();
    const auto sum = [&](unsigned index) { return build.CreateConstGEP1_32(real, operands[0], index); };
    llvm::SmallVector<Value*> arguments(operands.drop_front());
    for (unsigned index = 0; index < kSums; ++index) arguments.push_back(build.CreateLoad(real, sum(index)));
    auto* type = llvm::FunctionType::get(llvm::StructType::get(real, real, real, real),
                                         std::vector(arguments.size(), real), false);
    const std::string text =
        "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {$0, $1, $2, $3}, {$4, $5}, {$6}, "
        "{$7, $8, $9, $10};";
    llvm::CallInst* call =
        build.CreateCall(llvm::InlineAsm::get(type, text, "=d,=d,=d,=d,d,d,d,d,d,d,d", false), arguments);
    call->setDoesNotAccessMemory();
    call->setConvergent();
    markAsRecent(*call);
    for (unsigned index = 0; index < kSums; ++index)
      build.CreateStore(build.CreateExtractValue(call, index), sum(index));
  }
};

class EmulatedTarget final : public Target {
 public:
  Side side() const override { return Side::Emulated; }

  llvm::Function* declareKernel(Unit& unit, const ir::Function& kernel) const override {
    return declareEmulatedKernel(unit, kernel);
  }

  void enterKernel(Frame& frame) const override { frame.thread.position = frame.function->getArg(1); }

  Value* coordinate(Frame& frame, const ir::Expr& expr) const override {
    static constexpr std::array kOffsets = {offsetof(Thread, thread), offsetof(Thread, block),
                                            offsetof(Thread, blockSize), offsetof(Thread, gridSize)};
    return frame.loadConstant(frame.build.getInt32Ty(), frame.thread.position,
                              kOffsets[coordinateKind(expr)] + (expr.integer * sizeof(int32_t)));
  }

  Value* sharedMemory(Frame& frame, const ir::Stmt* array) const override {
    Unit& unit = frame.unit;
    if (array == nullptr && !frame.source.isKernel)
      unit.fail("internal: DynamicShared outside a kernel's entry");
    const int64_t offset = array != nullptr ? unit.shared.device.sharedOffsets.lookup(array)
                                            : unit.shared.device.kernels.lookup(&frame.source).sharedBytes;
    Value* base = frame.loadConstant(frame.build.getPtrTy(), frame.thread.position, offsetof(Thread, shared));
    return frame.build.CreatePtrAdd(base, frame.build.getInt64(offset));
  }

  void barrier(Frame& frame, const ir::Stmt& stmt) const override {
    callRuntime(frame,
                stmt.is(ir::Intrinsic::Barrier) ? "toy_emulated_barrier" : "toy_emulated_warp_barrier");
  }

  Value* shuffle(Frame& frame, Value* bits, Value* lane) const override {
    llvm::Type* wide = frame.build.getInt64Ty();
    return frame.build.CreateTrunc(
        callRuntime(frame, "toy_emulated_shuffle", {frame.build.CreateZExt(bits, wide), lane}, wide),
        bits->getType());
  }

  Value* ballot(Frame& frame, Value* vote) const override {
    llvm::Type* word = frame.build.getInt32Ty();
    return callRuntime(frame, "toy_emulated_ballot", {frame.build.CreateZExt(vote, word)}, word);
  }

  void matrixStep(Frame& frame, llvm::ArrayRef<Value*> operands) const override {
    callRuntime(frame, "toy_emulated_matrix_step", operands);
  }

 private:
  using Thread = toy::abi::EmulatedThread;
};

}  // namespace

void Target::copyAhead(Frame& frame, const ir::Stmt& stmt) const {
  if (!stmt.is(ir::Intrinsic::CopyAhead)) return;
  const auto place = [&](size_t operand) {
    return frame.at(emitScalar(frame, stmt.operands[operand]), stmt.operands[0]->type->element,
                    Address::kUntyped);
  };
  frame.copy(place(1), place(0));
}

std::unique_ptr<Target> makeTarget(Side side) {
  if (side == Side::Host) return std::make_unique<HostTarget>();
  if (side == Side::Gpu) return std::make_unique<GpuTarget>();
  return std::make_unique<EmulatedTarget>();
}

}  // namespace toyc::codegen
