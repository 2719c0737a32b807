#pragma once

#include "driver/amendments.h"
#include "driver/exports/exports.h"
#include "ir/ir.h"

namespace toyc::driver {

/// Adds an entry for each export that has instances.
void addEntries(std::span<const Export> exports, const Sources& sources, bool isLibrary,
                Amendments& amendments);

/// The text of the module that a library runs last. It waits for calls.
std::string servingModule();

/// Moves the entries' registration ahead of the modules' code, whose C may call them.
void registerEntriesFirst(ir::Program& program);

}  // namespace toyc::driver
