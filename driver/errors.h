#pragma once

#include <stdexcept>

namespace toyc::driver {

inline constexpr int kStatusSuccess = 0;
/// A faulty program, or a step that could not be done.
inline constexpr int kStatusFailure = 1;
inline constexpr int kStatusUsage = 2;

/// Ends a command with `kStatusFailure`. The message is fit to show after "error: ".
struct Failure : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A wrong command line: ends a command with `kStatusUsage`.
struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace toyc::driver
