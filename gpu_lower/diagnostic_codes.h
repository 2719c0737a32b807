#pragma once

#include "frontend/diagnostics.h"

namespace toyc::lower::codes {

#define TOYC_DIAGNOSTIC(Name, code, severity) \
  inline constexpr DiagnosticCode k##Name{code, Severity::severity};
#include "gpu_lower/diagnostics.def"
#undef TOYC_DIAGNOSTIC

}  // namespace toyc::lower::codes
