#include "runtime/cuda/module.h"

#include <array>
#include <bit>
#include <span>
#include <string>

#include "runtime/process/program.h"
#include "runtime/profile/profile.h"

namespace toy::cuda {
namespace {

CUmodule compile(const char* ptx) {
  CUmodule module = nullptr;
  std::array<char, 1024> log{};
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values = {log.data(), std::bit_cast<void*>(log.size() - 1)};
  const CUresult result =
      driver().cuModuleLoadDataEx(&module, ptx, options.size(), options.data(), values.data());
  const std::string details = log[0] != '\0' ? std::string(" (") + log.data() + ")" : "";
  check(result, ("load the program's kernels" + details).c_str());
  return module;
}

}  // namespace

Module::Module(int capability, int sharedBytes)
    : allowsDependentLaunch_(capability >= abi::kRecentCapability && program().dependentPtx != nullptr),
      sharedBytes_(sharedBytes) {
  if (program().kernelCount == 0) return;
  // Code assembled for another GPU does not load.
  if (program().cubin != nullptr &&
      driver().cuModuleLoadDataEx(&whole_, program().cubin, 0, nullptr, nullptr) == CUDA_SUCCESS)
    return;
  const std::string_view ptx = allowsDependentLaunch_ ? program().dependentPtx : program().ptx;
  // Debugging information names places in every kernel.
  whole_ = ptx.find("\n\t.section") != std::string_view::npos ? compile(ptx.data()) : nullptr;
  if (whole_ == nullptr) split(ptx);
}

void Module::split(std::string_view ptx) {
  constexpr std::string_view kStart = "\n.visible .entry ";
  constexpr std::string_view kEnd = "\n}";
  for (size_t start = 0; (start = ptx.find(kStart)) != std::string_view::npos;) {
    const size_t name = start + kStart.size();
    const size_t end = ptx.find(kEnd, start) + kEnd.size();
    entries_[ptx.substr(name, ptx.find('(', name) - name)] = ptx.substr(start, end - start);
    common_ += ptx.substr(0, start);
    ptx.remove_prefix(end);
  }
  common_ += ptx;
}

CUfunction Module::functionOf(const abi::Kernel& kernel) const {
  constexpr const char* kAction = "load a kernel";
  const std::lock_guard lock(mutex_);
  CUfunction& function = functions_[&kernel];
  if (function != nullptr) return function;
  const double start = secondsNow();
  CUmodule module =
      whole_ != nullptr ? whole_ : compile((common_ + std::string(entries_.at(kernel.name))).c_str());
  check(driver().cuModuleGetFunction(&function, module, kernel.name), kAction);
  int fixed = 0;
  check(driver().cuFuncGetAttribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function), kAction);
  check(driver().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    sharedBytes_ - fixed),
        kAction);
  if (isProfiling()) profileSetUp("driver compiles and loads kernels", start);
  return function;
}

}  // namespace toy::cuda
