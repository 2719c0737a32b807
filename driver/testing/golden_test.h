#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "driver/files.h"

namespace toyc::driver {

/// What all the tests of one `toyc test` share.
struct TestSettings {
  Path compiler;
  std::vector<std::string> compilerFlags;
  std::map<std::string, std::string> environment;
  /// For each VARIABLE=VALUE, every run is repeated with it, and must print the same.
  std::vector<std::string> reruns;
  std::chrono::seconds timeLimit;
  /// Write the .good files instead of comparing with them.
  bool update = false;
};

/// Whether a source is a test, rather than a module that tests use.
bool isTest(const Path& source);

/// Compiles a program with each line of its .compopts, runs it with each line of its .execopts, and compares
/// all that both print with its .good file. A program of UnitTest needs none. Returns what went wrong, or "".
std::string runGoldenTest(const Path& source, const TestSettings& settings);

}  // namespace toyc::driver
