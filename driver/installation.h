#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/files.h"

namespace toyc::driver {

std::string_view version();
/// Whether the runtime was built with its CUDA device.
bool supportsCuda();

/// Where toyc's own files are. A build tree and an installed one have the same layout, and either may move.
class Installation {
 public:
  /// `prefix` is the folder that holds `bin`.
  explicit Installation(Path prefix) : prefix_(std::move(prefix)) {}
  static Installation ofThisProcess();

  const Path& prefix() const { return prefix_; }
  Path compiler() const { return prefix_ / "bin/toyc"; }
  Path library(std::string_view name) const { return prefix_ / "lib/toyc" / name; }
  Path modules() const { return prefix_ / "share/toyc/modules"; }
  Path headers() const { return prefix_ / "share/toyc/include"; }
  Path gdbScript() const { return std::filesystem::weakly_canonical(prefix_ / "share/toyc/gdb/toyc.py"); }
  Path explanations() const { return prefix_ / "share/toyc/explain"; }

 private:
  Path prefix_;
};

/// The command that compiles C and links: CXX if it is set, and otherwise g++ or the first other one on PATH.
std::vector<std::string> cxxCommand();

}  // namespace toyc::driver
