#pragma once

#include "frontend/diagnostics.h"

namespace toyc::syntax {

#define TOYC_DIAGNOSTIC(Name, code, severity) \
  inline constexpr DiagnosticCode k##Name{code, Severity::severity};
#include "frontend/diagnostics.def"
#undef TOYC_DIAGNOSTIC

}  // namespace toyc::syntax
