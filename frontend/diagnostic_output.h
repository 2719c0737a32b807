#pragma once

#include <span>
#include <string>
#include <string_view>

#include "frontend/diagnostics.h"

namespace toyc {

std::string_view nameOf(Severity severity);

/// Diagnostics for people: `file:line:column: error: message [code]`, the source line, notes and help.
std::string renderText(std::span<const Diagnostic> diagnostics, const Sources& sources,
                       bool useColor = false);

/// A JSON array with an object for each diagnostic.
std::string renderJson(std::span<const Diagnostic> diagnostics, const Sources& sources);

/// A SARIF 2.1.0 log with one run.
std::string renderSarif(std::span<const Diagnostic> diagnostics, const Sources& sources,
                        std::string_view toolVersion);

/// `file:line:column`, as text diagnostics show it. A library file has no folder, which differs by machine.
std::string describeLocation(Span span, const Sources& sources);

}  // namespace toyc
