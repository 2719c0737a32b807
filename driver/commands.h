#pragma once

#include "driver/command_line.h"
#include "driver/installation.h"

/// The subcommands. Each returns an exit status, or throws a `Failure` or a `UsageError`.
namespace toyc::driver {

/// `toyc FILE...` and `toyc check`.
int compile(const Installation& installation, const Invocation& invocation);
/// Returns only if the program does not compile: otherwise this process becomes the program.
int compileAndRun(const Installation& installation, Invocation invocation);
int compileAndDebug(const Installation& installation, Invocation invocation);
int runTests(const Installation& installation, const Invocation& invocation);
int document(const Installation& installation, const Invocation& invocation);
int explain(const Installation& installation, const Invocation& invocation);
int listDevices(const Installation& installation);
int printVersion();
int serveEditor(const Installation& installation, const Invocation& invocation);

}  // namespace toyc::driver
