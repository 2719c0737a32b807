#pragma once

#include <llvm/Support/Error.h>

#include <memory>
#include <string>

#include "codegen/codegen.h"
#include "codegen/generations.h"
#include "codegen/partitions.h"
#include "codegen/target.h"

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
}  // namespace llvm

namespace toyc::codegen {

/// One LLVM module, in a context of its own so that it can have a thread of its own, and the machine that it
/// is compiled for.
class Backend {
 public:
  Backend(Side side, const Options& options, Generation generation = Generation::Older);
  ~Backend();

  llvm::Module& module() { return *module_; }

  /// Links in what a GPU's module needs, verifies the module and optimizes it.
  llvm::Error optimize();
  /// These carry the module to another backend.
  std::string save() const;
  void load(const std::string& bitcode);
  llvm::Error load(const Partitions& partitions, size_t part);
  /// Must follow `optimize` for a GPU's module, which may then go to the backend of any generation.
  void prepareKernels();
  /// An object file, or PTX.
  llvm::Expected<std::string> emit();
  std::string print() const;

 private:
  llvm::Error linkDeviceLibraries();
  llvm::Error link(const std::string& path);

  Side side_;
  Generation generation_;
  const Options& options_;
  std::unique_ptr<llvm::LLVMContext> context_;
  std::unique_ptr<llvm::TargetMachine> machine_;
  std::unique_ptr<llvm::Module> module_;
  /// What LLVM has reported as errors.
  std::string errors_;
};

}  // namespace toyc::codegen
