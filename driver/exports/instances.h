#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "driver/command_line.h"
#include "driver/exports/reach.h"

namespace toyc::driver {

/// What sema makes of the program with an entry for one instance.
struct Trial {
  std::vector<std::string_view> errorCodes;
  /// Empty if there are errors. Its types are no longer valid.
  Reach reach;
};

/// Gives each export the instances that `--instance` names and, unless `--only-instances` is given, those of
/// the likely ones that compile. Python can ask for more later, though they come in a library of their own:
/// so there an export that uses no state gets only the first.
void chooseInstances(std::vector<Export>& exports, const LibraryOptions& options,
                     llvm::function_ref<Trial(const Export&)> analyze);

}  // namespace toyc::driver
