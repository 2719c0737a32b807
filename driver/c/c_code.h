#pragma once

#include <set>
#include <string>
#include <vector>

#include "codegen/codegen.h"
#include "driver/c/c_headers.h"
#include "ir/ir.h"

namespace toyc::driver {

/// The C and CUDA of a program: its files, and the wrappers through which it reaches what headers declare.
class CCode {
 public:
  CCode(CTools& tools, ir::Program& program, const Invocation& invocation);

  /// Lets kernels call the `__device__` functions of the `.cu` files. For a program that is not yet lowered.
  void findDeviceFunctions();
  /// Compiles all of it, and says how generated code is to call it.
  codegen::CLinkage compile(const ProgramHeaders& headers);
  /// What is known of that so far.
  const codegen::CLinkage& linkage() const { return linkage_; }

  /// For the linker, once it is compiled.
  Arguments objects() const;
  Arguments flags() const;

 private:
  const Path& objectOf(const Path& file);
  void findCudaFunctions();
  bool isCuda(const std::string& symbol) const;
  void wrap(const ProgramHeaders& headers);

  CTools& tools_;
  ir::Program& program_;
  /// Each once, in the order given.
  std::vector<Path> files_;
  Arguments flags_;
  std::map<Path, Path> objects_;
  Path wrappers_;
  /// What files that use CUDA define.
  std::set<std::string> cudaFunctions_;
  codegen::CLinkage linkage_;
};

}  // namespace toyc::driver
