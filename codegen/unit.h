#pragma once

#include <llvm/IR/Module.h>

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "codegen/shared.h"
#include "codegen/target.h"
#include "ir/ir.h"

namespace toyc::codegen {

class DebugInfo;

/// A type's layout, worked out once.
struct Shape {
  int64_t size = 0;
  llvm::Align alignment;
  /// How many scalars it holds.
  int64_t scalars = 1;
  /// Of the fields; empty for an array in Fixed storage.
  std::vector<int64_t> offsets;
};

/// One LLVM module while it is being built.
class Unit {
 public:
  Unit(Shared& common, Side side, llvm::Module& module);
  ~Unit();

  Shared& shared;
  const std::unique_ptr<Target> target;
  /// May be null.
  const std::unique_ptr<DebugInfo> debug;

  llvm::Module& module() { return module_; }
  llvm::LLVMContext& context() { return module_.getContext(); }
  const Kernel& kernel(const ir::Function& function) const {
    return shared.device.kernels.find(&function)->second;
  }

  /// Of a scalar in a register, or void.
  llvm::Type* valueType(const ir::Type* type);
  /// Of anything in memory. An aggregate is only bytes: nothing loads it whole.
  llvm::Type* storageType(const ir::Type* type);
  const Shape& shape(const ir::Type* type);
  const Shape& shape(const ir::Class* declaration);

  /// Declares a function that has a body, and queues it for `nextToEmit`. It takes the hidden parameters of
  /// its side, then a place for an aggregate result, then its own; it takes an aggregate by address.
  llvm::Function* function(const ir::Function* source);
  /// Null once every function that was asked for has been returned.
  const ir::Function* nextToEmit();
  llvm::GlobalVariable* global(const ir::Variable* variable);
  /// The `abi::Kernel` of a kernel, which is filled in with the program's tables.
  llvm::GlobalVariable* kernelRecord(const ir::Function* kernel);

  /// The type-based alias tag for a scalar of the kind `scalar` in the given `Address::container`.
  llvm::MDNode* aliasTag(llvm::StringRef scalar, int64_t container);

  /// Records why the module cannot be compiled. Only the first reason is kept.
  void fail(std::string message);
  /// The same, for a fault in the user's program.
  void fail(Span span, const std::string& message);
  const std::string& failure() const { return failure_; }

 private:
  Shape shapeOf(const std::vector<ir::Field>& fields);
  llvm::Function* declareProc(const ir::Function& source);

  llvm::Module& module_;
  std::map<const void*, Shape> shapes_;
  llvm::DenseMap<const ir::Function*, llvm::Function*> functions_;
  llvm::DenseMap<const void*, llvm::GlobalVariable*> globals_;
  std::deque<const ir::Function*> pending_;
  llvm::DenseMap<std::pair<llvm::StringRef, int64_t>, llvm::MDNode*> aliasTags_;
  std::string failure_;
};

}  // namespace toyc::codegen
