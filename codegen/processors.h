#pragma once

#include <optional>
#include <string>
#include <string_view>

/// The host's code is compiled for a level of x86-64, from 1 to 4, which a program can test for as it starts.
namespace toyc::codegen {

/// The highest that a CPU has. `name` is LLVM's for it, or `native`. Empty if there is no such CPU.
std::optional<int> cpuLevelOf(std::string_view name);
/// This machine's, short of AVX-512, which gains little and which many machines lack.
int defaultCpuLevel();
std::string nameOfCpuLevel(int level);

}  // namespace toyc::codegen
