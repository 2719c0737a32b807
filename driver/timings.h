#pragma once

#include <chrono>
#include <string>

#include "llvm/Support/FormatVariadic.h"

namespace toyc::driver {

/// The table of `--time-passes`.
class Timings {
 public:
  /// Ends a step that began when the last one ended. `details` are its parts.
  void endStep(std::string_view name, const std::string& details = {}) {
    const Clock::time_point now = Clock::now();
    text_ += row(name, std::chrono::duration<double>(now - stepStart_).count()) + details;
    stepStart_ = now;
  }
  std::string table() const {
    return text_ + row("total", std::chrono::duration<double>(stepStart_ - start_).count());
  }
  static std::string row(std::string_view name, double seconds) {
    return llvm::formatv("{0,-30}{1,9:F2}\n", name, seconds * 1000);
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  Clock::time_point stepStart_ = start_;
  std::string text_ = llvm::formatv("{0,-30}{1,9}\n", "step", "ms");
};

}  // namespace toyc::driver
