#pragma once

#include <string>

#include "frontend/source.h"

namespace toyc::driver {

/// The file's text with no syntax errors, and as much of it as possible in its place: a missing `;` or `}` is
/// supplied, and other faulty lines are blanked. Empty if that does not do.
std::string repairSyntax(const SourceFile& file);

}  // namespace toyc::driver
