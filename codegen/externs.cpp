#include "codegen/externs.h"

#include <llvm/Analysis/TargetLibraryInfo.h>

#include <array>

#include "codegen/arithmetic.h"
#include "codegen/c_registers.h"
#include "codegen/expressions.h"
#include "codegen/runtime_calls.h"

namespace toyc::codegen {
namespace {

using llvm::Value;
using Words = llvm::SmallVector<llvm::Type*, 2>;

constexpr int kIntegerRegisters = 6;
constexpr int kRealRegisters = 8;

/// Functions of the C library that programs call between kernels, and that keep no address from one call to
/// the next.
bool usesOnlyArguments(const std::string& symbol) {
  static constexpr std::array kSymbols = {
      "abs",     "clock",     "clock_gettime", "drand48", "fflush",        "fprintf",
      "getpid",  "getrusage", "gettimeofday",  "labs",    "omp_get_wtime", "printf",
      "putchar", "puts",      "rand",          "random",  "snprintf",      "time"};
  return llvm::is_contained(kSymbols, symbol);
}

/// One call in the C calling convention: the System V ABI for x86-64, whose rules for scalars PTX shares.
class CCall {
 public:
  explicit CCall(Frame& frame) : frame_(frame), build_(frame.build), context_(frame.unit.context()) {}

  Value* emit(const ir::Stmt& stmt, const std::string& symbol, const Address& result) {
    const ir::Function& callee = *stmt.function;
    const CLinkage& linkage = frame_.unit.shared.options.c;
    llvm::Type* resultType = prepareResult(callee.result, result);
    for (const auto [parameter, argument] : llvm::zip(callee.parameters, stmt.operands)) {
      if (parameter->isReference) {
        pass(frame_.native(emitAddress(frame_, argument)));
      } else if (parameter->type->isAggregate()) {
        passAggregate(emitAddress(frame_, argument));
      } else if (parameter->type->is(ir::TypeKind::Pointer) && !parameter->type->isNative &&
                 linkage.deviceFunctions.contains(symbol)) {
        Value* pointer = emitScalar(frame_, argument);
        pass(build_.CreateSelect(build_.CreateIsNull(pointer), pointer, frame_.follow(pointer)));
      } else {
        pass(emitScalar(frame_, argument), extension(parameter->type));
      }
    }
    const bool isIntrinsic = symbol.starts_with("llvm.");
    const bool isUsers = !callee.isLibrary && !isIntrinsic && !frame_.target().isDevice();
    const bool isAnnounced = isUsers && !onlyComputes(callee, symbol);
    if (isAnnounced) {
      callRuntime(frame_, "toy_begin_c_call",
                  {build_.getInt8(!callee.isPure && !usesOnlyArguments(symbol) ? 1 : 0)});
      handOverAddresses(linkage.cudaFunctions.contains(&callee));
    }
    // A GPU takes a slow path for the very operands that a program tests for, so no root may leave its
    // branch.
    if (frame_.target().side() == Side::Gpu && symbol.starts_with("llvm.sqrt."))
      build_.CreateIntrinsic(llvm::Intrinsic::sideeffect, {});
    const auto wrapper = linkage.wrappers.find(&callee);
    const bool isWrapped =
        frame_.target().side() != Side::Gpu && wrapper != linkage.wrappers.end() && !wrapper->second.empty();
    // A user's declaration may stand for a variadic function, whose convention suits the others too.
    auto* type = llvm::FunctionType::get(resultType, types_, isUsers && !callee.isPure);
    llvm::CallInst* call =
        build_.CreateCall(declare(callee, isWrapped ? wrapper->second : symbol, type), arguments_);
    if (isAnnounced) callRuntime(frame_, "toy_end_c_call");
    if (!isIntrinsic) describe(*call, callee);
    if (resultType->isStructTy()) {
      const Address words = wordBuffer();
      build_.CreateAlignedStore(call, words.pointer, words.alignment);
      moveBytes(words, result, result.type);
    }
    return call;
  }

 private:
  void handOverAddresses(bool isToCuda) {
    for (Value*& argument : arguments_) {
      if (!llvm::is_contained(addresses_, argument)) continue;
      if (!isToCuda) {
        callRuntime(frame_, "toy_hand_to_c", {argument});
        continue;
      }
      llvm::Type* pointer = build_.getPtrTy();
      argument = build_.CreateCall(
          frame_.unit.module().getOrInsertFunction("toy_hand_to_cuda", pointer, pointer), {argument});
    }
  }

  /// Whether the function uses no memory of the program's, as those of libm do.
  bool onlyComputes(const ir::Function& callee, const std::string& symbol) const {
    if (!addresses_.empty()) return false;
    if (callee.isPure) return true;
    const llvm::TargetLibraryInfoImpl library(frame_.unit.module().getTargetTriple());
    llvm::LibFunc known{};
    return reals_ > 0 && library.getLibFunc(symbol, known);
  }

  llvm::FunctionCallee declare(const ir::Function& callee, const std::string& symbol,
                               llvm::FunctionType* type) {
    llvm::Module& module = frame_.unit.module();
    if (!symbol.starts_with("llvm.")) return module.getOrInsertFunction(symbol, type);
    const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(symbol);
    llvm::SmallVector<llvm::Type*> overloads;
    if (id == llvm::Intrinsic::not_intrinsic) {
      frame_.unit.fail(callee.span, "'" + symbol + "' is not an LLVM intrinsic");
    } else if (!llvm::Intrinsic::getIntrinsicSignature(id, type, overloads)) {
      frame_.unit.fail(callee.span,
                       "'" + callee.name + "' is not declared with the types of '" + symbol + "'");
    } else {
      return llvm::Intrinsic::getOrInsertDeclaration(&module, id, overloads);
    }
    return {type, llvm::PoisonValue::get(build_.getPtrTy())};
  }

  void describe(llvm::CallInst& call, const ir::Function& callee) {
    call.setAttributes(llvm::AttributeList::get(context_, {}, {}, attributes_));
    call.setDoesNotThrow();
    const auto isPointer = [](const llvm::Type* type) { return type->isPointerTy(); };
    if (!callee.isPure || isPointer(call.getType()) || llvm::any_of(types_, isPointer)) return;
    call.setDoesNotAccessMemory();
    call.addFnAttr(llvm::Attribute::WillReturn);
  }

  llvm::AttrBuilder extension(const ir::Type* type) {
    llvm::AttrBuilder attributes(context_);
    if (frame_.unit.shape(type).size < 4)
      attributes.addAttribute(isSigned(type) ? llvm::Attribute::SExt : llvm::Attribute::ZExt);
    return attributes;
  }

  void add(Value* value, const llvm::AttrBuilder& attributes) {
    arguments_.push_back(value);
    types_.push_back(value->getType());
    attributes_.push_back(llvm::AttributeSet::get(context_, attributes));
  }

  void pass(Value* value, const llvm::AttrBuilder& attributes) {
    ++(value->getType()->isFloatingPointTy() ? reals_ : integers_);
    if (value->getType()->isPointerTy()) addresses_.push_back(value);
    add(value, attributes);
  }

  void pass(Value* value) { pass(value, llvm::AttrBuilder(context_)); }

  std::optional<Words> wordsOf(const ir::Type* type) {
    const std::optional<std::vector<Register>> registers = registersFor(type);
    if (!registers) return std::nullopt;
    Words words;
    for (const Register each : *registers)
      words.push_back(each == Register::Real ? build_.getDoubleTy() : build_.getInt64Ty());
    return words;
  }

  Address wordBuffer() {
    const llvm::Align alignment(kWordBytes);
    return {.pointer = new llvm::AllocaInst(llvm::ArrayType::get(build_.getInt64Ty(), 2), 0, nullptr,
                                            alignment, "", frame_.function->getEntryBlock().begin()),
            .alignment = alignment};
  }

  void moveBytes(const Address& from, const Address& to, const ir::Type* type) {
    build_.CreateMemCpy(to.pointer, to.alignment, from.pointer, from.alignment, frame_.unit.shape(type).size);
  }

  void passAggregate(const Address& value) {
    const std::optional<Words> words = wordsOf(value.type);
    const auto reals = words ? llvm::count(*words, build_.getDoubleTy()) : 0;
    if (!words || reals_ + reals > kRealRegisters ||
        integers_ + std::ssize(*words) - reals > kIntegerRegisters) {
      return add(frame_.native(value), llvm::AttrBuilder(context_)
                                           .addByValAttr(frame_.unit.storageType(value.type))
                                           .addAlignmentAttr(kWordBytes));
    }
    const Address buffer = wordBuffer();
    moveBytes(value, buffer, value.type);
    for (size_t i = 0; i < words->size(); ++i)
      pass(build_.CreateLoad((*words)[i], build_.CreateConstGEP1_64(build_.getInt64Ty(), buffer.pointer, i)));
  }

  llvm::Type* prepareResult(const ir::Type* type, const Address& result) {
    if (!type->isAggregate()) return frame_.unit.valueType(type);
    if (const std::optional<Words> words = wordsOf(type)) return llvm::StructType::get(context_, *words);
    pass(result.pointer, llvm::AttrBuilder(context_).addStructRetAttr(frame_.unit.storageType(type)));
    return build_.getVoidTy();
  }

  Frame& frame_;
  llvm::IRBuilder<>& build_;
  llvm::LLVMContext& context_;
  std::vector<Value*> arguments_;
  /// The arguments that are pointers.
  std::vector<Value*> addresses_;
  std::vector<llvm::Type*> types_;
  std::vector<llvm::AttributeSet> attributes_;
  int integers_ = 0;
  int reals_ = 0;
};

std::string absenceMessage(const ir::Function& callee, Side side) {
  const std::string name =
      "'" + (callee.name.empty() ? callee.cpuSymbol + callee.gpuSymbol : callee.name) + "'";
  if (side == Side::Gpu) return name + " is a C function, which only the CPU can call";
  return name + " exists only on a GPU, but this code runs on " +
         (side == Side::Host ? "the CPU" : "the emulated device");
}

}  // namespace

Value* externAddress(Frame& frame, const ir::Expr& variable) {
  const auto& locators = frame.unit.shared.options.c.locators;
  const auto locator = locators.find({std::string(variable.text), variable.type});
  llvm::Module& module = frame.unit.module();
  if (locator == locators.end() || locator->second.empty())
    return module.getOrInsertGlobal(variable.text, frame.unit.storageType(variable.type));
  return frame.build.CreateCall(module.getOrInsertFunction(locator->second, frame.build.getPtrTy()));
}

Value* emitExternCall(Frame& frame, const ir::Stmt& call, const Address& result) {
  const ir::Function& callee = *call.function;
  const std::string& symbol = frame.target().symbolOf(callee);
  if (!symbol.empty()) return CCall(frame).emit(call, symbol, result);
  emitHalt(frame, absenceMessage(callee, frame.target().side()));
  llvm::Type* type = frame.unit.valueType(callee.result);
  return type->isVoidTy() ? nullptr : llvm::PoisonValue::get(type);
}

}  // namespace toyc::codegen
