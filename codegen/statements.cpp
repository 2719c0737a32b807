#include "codegen/statements.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/SaveAndRestore.h>

#include "codegen/debug_info.h"
#include "codegen/expressions.h"
#include "codegen/externs.h"
#include "codegen/frame.h"
#include "codegen/local_pool.h"
#include "codegen/runtime_calls.h"
#include "ir/printer.h"
#include "ir/walk.h"
#include "runtime/abi.h"

namespace toyc::codegen {
namespace {

using ir::Stmt;
using ir::StmtKind;
using llvm::Value;

/// For a kernel or a recursive function: at least the bytes of its variables that are too large for
/// registers, and stay in its frame.
int64_t largeVariableBytes(Unit& unit, const ir::Function& function) {
  constexpr int64_t kLarge = 128;
  const int64_t limit = mostBytesInFrame(!function.isKernel);
  int64_t bytes = 0;
  ir::forEachStmt(function.body, [&](const Stmt& stmt) {
    if (stmt.variable == nullptr || stmt.variable->isReference) return;
    const int64_t size = unit.shape(stmt.variable->type).size;
    if (size >= kLarge && size <= limit) bytes += size;
  });
  return std::min(bytes, mostBytesInFrame(false));
}

/// A count of 1 forbids it.
void setUnrolling(llvm::Instruction* backEdge, unsigned count) {
  llvm::LLVMContext& context = backEdge->getContext();
  llvm::SmallVector<llvm::Metadata*, 2> hint = {
      llvm::MDString::get(context, count == 1 ? "llvm.loop.unroll.disable" : "llvm.loop.unroll.count")};
  if (count != 1)
    hint.push_back(
        llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), count)));
  llvm::MDNode* loop = llvm::MDNode::getDistinct(context, {nullptr, llvm::MDNode::get(context, hint)});
  loop->replaceOperandWith(0, loop);
  backEdge->setMetadata(llvm::LLVMContext::MD_loop, loop);
}

/// The same value, of which LLVM knows nothing. It spends most of a checked loop's compile time on what it
/// can derive from the counter.
Value* disguise(llvm::IRBuilderBase& build, Value* value) {
  llvm::Type* type = value->getType();
  llvm::CallInst* copy = build.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(type, {type}, false),
                                                               "", "=r,0", /*hasSideEffects=*/false),
                                          {value});
  copy->setDoesNotAccessMemory();
  copy->setDoesNotThrow();
  copy->addFnAttr(llvm::Attribute::WillReturn);
  return copy;
}

class FunctionEmitter {
 public:
  FunctionEmitter(Unit& unit, const ir::Function& source)
      : frame_(unit, source), build_(frame_.build), source_(source), debug_(unit.debug.get()) {}

  void run() {
    if (debug_ != nullptr) debug_->beginFunction(source_, build_);
    if (source_.isKernel) {
      enterKernel();
    } else {
      enterProc();
    }
    emit(source_.body);
    if (frame_.function->getReturnType()->isVoidTy()) {
      build_.CreateRetVoid();
    } else {
      build_.CreateUnreachable();
    }
  }

 private:
  Value* stackPointer() { return build_.CreatePtrToInt(build_.CreateStackSave(), build_.getInt64Ty()); }

  void setIteration(Value* iteration) {
    frame_.thread.iteration = frame_.allocate(frame_.unit.shared.program.types.integer());
    frame_.store(iteration, frame_.thread.iteration);
  }

  void enterKernel() {
    DeviceThread& thread = frame_.thread;
    thread.header = frame_.function->getArg(0);
    thread.position = llvm::ConstantPointerNull::get(build_.getPtrTy());
    thread.stackLimit = build_.getInt64(0);
    setIteration(build_.getInt64(0));
    frame_.target().enterKernel(frame_);

    llvm::BasicBlock* cancelled = frame_.makeBlock("cancelled");
    llvm::BasicBlock* body = frame_.makeBlock();
    build_.CreateCondBr(callService(frame_, "is_cancelled", kTag, {}, build_.getInt1Ty()), cancelled, body);
    build_.SetInsertPoint(cancelled);
    build_.CreateRetVoid();
    build_.SetInsertPoint(body);

    if ((frame_.unit.kernel(source_).flags & toy::abi::kRecurses) != 0) {
      // An eighth is left for spilled registers, for the frames between two checks and for the report.
      Value* stack = frame_.loadConstant(build_.getInt64Ty(), thread.header,
                                         offsetof(toy::abi::KernelHeader, stackBytes));
      Value* usable = build_.CreateSub(stack, build_.CreateLShr(stack, 3));
      usable = build_.CreateSub(usable, build_.getInt64(largeVariableBytes(frame_.unit, source_)));
      thread.stackLimit = build_.CreateSub(stackPointer(), usable);
    }
    const ir::Variable* parameters = source_.parameters[0];
    Address address = frame_.at(thread.header, parameters->type, Address::kAnywhere);
    address.hints = ir::kReadOnly;
    frame_.variables[parameters] = {.address = address};
  }

  void enterProc() {
    llvm::Argument* argument = frame_.function->arg_begin();
    if (frame_.target().isDevice()) {
      frame_.thread.header = argument++;
      frame_.thread.position = argument++;
      frame_.thread.stackLimit = argument++;
      setIteration(argument++);
    }
    if (source_.result->isAggregate()) result_ = frame_.at(argument++, source_.result, Address::kVariable);
    for (const auto [index, parameter] : llvm::enumerate(source_.parameters)) {
      Value* value = argument++;
      if (parameter->isReference || parameter->type->isAggregate()) {
        bind(parameter, {.address = frame_.at(value, parameter->type, Address::kAnywhere)}, index + 1);
      } else {
        define(parameter, value, index + 1);
      }
    }
    if (frame_.target().isDevice() && frame_.unit.shared.device.recursive.contains(&source_)) checkStack();
  }

  void checkStack() {
    Value* next = build_.CreateSub(stackPointer(), build_.getInt64(largeVariableBytes(frame_.unit, source_)));
    emitGuard(frame_, build_.CreateICmpSGE(next, frame_.thread.stackLimit),
              [&] { emitHalt(frame_, describeOverflow(source_)); });
  }

  void bind(const ir::Variable* variable, const Binding& binding, unsigned parameterNumber = 0) {
    frame_.variables[variable] = binding;
    if (debug_ != nullptr && binding.value == nullptr)
      debug_->describeVariable(*variable, binding.address.pointer, parameterNumber, build_);
  }

  /// Gives a scalar variable its first value.
  void define(const ir::Variable* variable, Value* value, unsigned parameterNumber = 0) {
    const bool isShown = debug_ != nullptr && debug_->isShown(*variable);
    if (variable->isConstant && !variable->type->is(ir::TypeKind::Atomic) && !isShown)
      return bind(variable, {.value = value});
    const Address address = frame_.allocate(variable->type);
    frame_.store(value, address);
    bind(variable, {.address = address}, parameterNumber);
  }

  void emit(const ir::Block& block) {
    const llvm::SaveAndRestore keepSpan(frame_.span);
    if (debug_ != nullptr) debug_->beginBlock();
    for (const Stmt* stmt : block) {
      if (!frame_.unit.shared.sources.isLibrary(stmt->span)) frame_.span = stmt->span;
      if (debug_ != nullptr) debug_->locate(frame_.span, build_);
      emit(*stmt);
    }
    if (debug_ != nullptr) debug_->endBlock();
  }

  void emit(const Stmt& stmt) {
    switch (stmt.kind) {
      case StmtKind::Declare:
        return declare(stmt.variable, stmt.operands.empty() ? nullptr : stmt.operands[0]);
      case StmtKind::Assign:
        return assign(stmt.operands[0], stmt.operands[1]);
      case StmtKind::Call:
        return call(stmt);
      case StmtKind::Intrinsic:
        if (Value* result = emitIntrinsic(frame_, stmt); stmt.variable != nullptr)
          define(stmt.variable, result);
        return;
      case StmtKind::Check:
        return check(stmt);
      case StmtKind::If:
        return branch(stmt);
      case StmtKind::For:
        return repeat(stmt);
      case StmtKind::Loop:
        return loop(stmt);
      case StmtKind::Scope:
      case StmtKind::On:
        return scope(stmt);
      case StmtKind::Break:
        build_.CreateBr(exits_.lookup(stmt.label));
        return build_.SetInsertPoint(frame_.makeBlock());
      case StmtKind::Return:
        return leave(stmt);
      case StmtKind::Parallel:
      case StmtKind::Spawn:
        return frame_.unit.fail("internal: not lowered: " + ir::headingOf(stmt));
    }
  }

  /// Whether a value is a local constant, a kernel's parameters or a part of either: its address can stand
  /// for it.
  bool isUnchanging(const ir::Expr* value) const {
    const ir::Variable* root = ir::rootVariable(value);
    if (source_.isKernel && root == source_.parameters[0]) return true;
    return root != nullptr && root->isConstant && !root->isReference && !root->isGlobal;
  }

  void declare(const ir::Variable* variable, const ir::Expr* value) {
    if (value != nullptr && !variable->isReference && !variable->type->isAggregate())
      return define(variable, emitScalar(frame_, value));
    if (variable->isReference || (value != nullptr && variable->isConstant && isUnchanging(value)))
      return bind(variable, {.address = emitAddress(frame_, value)});
    const Address address = frame_.allocate(variable->type);
    if (value != nullptr) emitInto(frame_, value, address);
    bind(variable, {.address = address});
  }

  void assign(const ir::Expr* place, const ir::Expr* value) {
    if (!value->type->isAggregate()) {
      Value* scalar = emitScalar(frame_, value);
      frame_.store(scalar, emitAddress(frame_, place));
    } else if (value->isConstant()) {
      frame_.clear(emitAddress(frame_, place));
    } else {
      // The value may read the place, so it is complete before any of it is stored.
      const Address from = emitAddress(frame_, value);
      frame_.copy(from, emitAddress(frame_, place));
    }
  }

  Value* argument(const ir::Variable* parameter, const ir::Expr* value) {
    if (!parameter->isReference && !parameter->type->isAggregate()) return emitScalar(frame_, value);
    if (parameter->isReference || (parameter->isConstant && isUnchanging(value)))
      return frame_.native(emitAddress(frame_, value));
    const Address copy = frame_.allocate(parameter->type);
    emitInto(frame_, value, copy);
    return copy.pointer;
  }

  Value* callProc(const Stmt& stmt, const Address& result) {
    std::vector<Value*> arguments;
    if (const DeviceThread& thread = frame_.thread; frame_.target().isDevice())
      arguments = {thread.header, thread.position, thread.stackLimit, frame_.load(thread.iteration)};
    if (result.pointer != nullptr) arguments.push_back(result.pointer);
    for (const auto [parameter, value] : llvm::zip(stmt.function->parameters, stmt.operands))
      arguments.push_back(argument(parameter, value));
    return build_.CreateCall(frame_.unit.function(stmt.function), arguments);
  }

  void call(const Stmt& stmt) {
    const ir::Function& callee = *stmt.function;
    const Address result = callee.result->isAggregate() ? frame_.allocate(callee.result) : Address();
    Value* value = callee.isExtern ? emitExternCall(frame_, stmt, result) : callProc(stmt, result);
    if (stmt.variable == nullptr) return;
    if (result.pointer != nullptr) return bind(stmt.variable, {.address = result});
    define(stmt.variable, value);
  }

  void check(const Stmt& stmt) {
    emitGuard(frame_, emitScalar(frame_, stmt.operands[0]), [&] {
      Value* site = emitScalar(frame_, stmt.operands[1]);
      llvm::SmallVector<Value*> values;
      for (const ir::Expr* value : llvm::drop_begin(stmt.operands, 2))
        values.push_back(emitScalar(frame_, value));
      emitHalt(frame_, stmt.text, site, values);
    });
  }

  /// The block that follows the statement, and that its Breaks lead to.
  llvm::BasicBlock* makeExit(const Stmt& stmt) { return exits_[stmt.label] = frame_.makeBlock(); }

  /// Keeps the blocks in the order of the source, which is how unoptimized code is laid out.
  void continueIn(llvm::BasicBlock* block) {
    block->moveAfter(&frame_.function->back());
    build_.SetInsertPoint(block);
  }

  void branch(const Stmt& stmt) {
    Value* condition = emitScalar(frame_, stmt.operands[0]);
    llvm::BasicBlock* after = makeExit(stmt);
    const std::array sides = {frame_.makeBlock(), stmt.blocks[1].empty() ? after : frame_.makeBlock()};
    build_.CreateCondBr(condition, sides[0], sides[1]);
    for (size_t side = 0; side < sides.size() && sides[side] != after; ++side) {
      continueIn(sides[side]);
      emit(stmt.blocks[side]);
      build_.CreateBr(after);
    }
    continueIn(after);
  }

  void repeat(const Stmt& stmt) {
    Value* count = emitScalar(frame_, stmt.operands[0]);
    Value* zero = llvm::Constant::getNullValue(count->getType());
    const bool hasSign = stmt.variable->type->isSigned;
    const auto less = hasSign ? llvm::CmpInst::ICMP_SLT : llvm::CmpInst::ICMP_ULT;
    llvm::BasicBlock* before = build_.GetInsertBlock();
    llvm::BasicBlock* body = frame_.makeBlock("for");
    llvm::BasicBlock* after = makeExit(stmt);
    build_.CreateCondBr(build_.CreateICmp(less, zero, count), body, after);

    continueIn(body);
    llvm::PHINode* counter = build_.CreatePHI(count->getType(), 2);
    const bool staysPlain = stmt.unrolling == 1 && frame_.target().side() == Side::Host;
    define(stmt.variable, staysPlain ? disguise(build_, counter) : counter);
    emit(stmt.blocks[0]);
    if (debug_ != nullptr) debug_->locate(frame_.span, build_);
    Value* next = build_.CreateAdd(counter, llvm::ConstantInt::get(count->getType(), 1), "", true, hasSign);
    counter->addIncoming(zero, before);
    counter->addIncoming(next, build_.GetInsertBlock());
    llvm::Instruction* again = build_.CreateCondBr(build_.CreateICmp(less, next, count), body, after);
    if (stmt.unrolling != 0) setUnrolling(again, stmt.unrolling);
    continueIn(after);
  }

  void loop(const Stmt& stmt) {
    llvm::BasicBlock* body = frame_.makeBlock("loop");
    llvm::BasicBlock* after = makeExit(stmt);
    build_.CreateBr(body);
    continueIn(body);
    emit(stmt.blocks[0]);
    llvm::Instruction* again = build_.CreateBr(body);
    // In a kernel, the scheduler has made a For of whatever gains from unrolling.
    if (frame_.target().isDevice()) setUnrolling(again, 1);
    continueIn(after);
  }

  void scope(const Stmt& stmt) {
    if (stmt.label == 0) return emit(stmt.blocks[0]);
    llvm::BasicBlock* after = makeExit(stmt);
    emit(stmt.blocks[0]);
    build_.CreateBr(after);
    continueIn(after);
  }

  void leave(const Stmt& stmt) {
    if (result_.pointer != nullptr) emitInto(frame_, stmt.operands[0], result_);
    if (frame_.function->getReturnType()->isVoidTy()) {
      build_.CreateRetVoid();
    } else {
      build_.CreateRet(emitScalar(frame_, stmt.operands[0]));
    }
    build_.SetInsertPoint(frame_.makeBlock());
  }

  Frame frame_;
  llvm::IRBuilder<>& build_;
  const ir::Function& source_;
  DebugInfo* debug_;
  Address result_;
  llvm::DenseMap<uint32_t, llvm::BasicBlock*> exits_;
};

}  // namespace

void emitFunctions(Unit& unit) {
  std::vector<const ir::Function*> functions;
  while (const ir::Function* function = unit.nextToEmit())
    FunctionEmitter(unit, *functions.emplace_back(function)).run();
  if (unit.target->isDevice()) moveLargeLocalsToPool(unit, functions);
  if (unit.debug != nullptr) unit.debug->finish();
}

}  // namespace toyc::codegen
