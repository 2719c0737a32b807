#include "codegen/processors.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

namespace toyc::codegen {
namespace {

int highestLevel(llvm::function_ref<bool(llvm::StringRef feature)> has) {
  const auto hasAll = [&](std::initializer_list<llvm::StringRef> features) {
    return llvm::all_of(features, has);
  };
  if (!hasAll({"sse4.2", "popcnt", "cx16", "sahf"})) return 1;
  if (!hasAll({"avx2", "fma", "bmi", "bmi2", "f16c", "lzcnt", "movbe"})) return 2;
  return hasAll({"avx512bw", "avx512cd", "avx512dq", "avx512vl"}) ? 4 : 3;
}

int nativeLevel() {
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  return highestLevel([&](llvm::StringRef feature) { return features.lookup(feature); });
}

}  // namespace

std::optional<int> cpuLevelOf(std::string_view name) {
  if (name == "native") return nativeLevel();
  if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) == llvm::X86::CK_None) return std::nullopt;
  llvm::SmallVector<llvm::StringRef> features;
  llvm::X86::getFeaturesForCPU(name, features);
  return highestLevel([&](llvm::StringRef feature) { return llvm::is_contained(features, feature); });
}

int defaultCpuLevel() { return std::min(nativeLevel(), 3); }

std::string nameOfCpuLevel(int level) { return level == 1 ? "x86-64" : "x86-64-v" + std::to_string(level); }

}  // namespace toyc::codegen
