#pragma once

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Error.h>

#include <memory>
#include <vector>

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace toyc::codegen {

/// A large module, cut into parts that can be optimized and compiled at once. A function lies with its first
/// caller where it can, and each part has its own copy of the small ones that it calls, so little inlining is
/// lost. The cuts depend on the module alone, so the output is the same on any number of cores.
class Partitions {
 public:
  /// Gives external names to what the parts share.
  explicit Partitions(llvm::Module& module);

  /// 1 for a module that is not worth cutting, which is then left as it was.
  size_t count() const { return definitions_.size(); }
  /// Threads may do this at once, each with its own context. The result must not outlive this.
  llvm::Expected<std::unique_ptr<llvm::Module>> load(size_t part, llvm::LLVMContext& context) const;

 private:
  llvm::SmallString<0> bitcode_;
  /// For each part, which of the module's global values it defines.
  std::vector<llvm::BitVector> definitions_;
};

}  // namespace toyc::codegen
