#pragma once

#include "driver/lsp/view.h"
#include "llvm/Support/JSON.h"

/// What an editor asks about one place in a file. Each answer is null if the analysis has none.
namespace toyc::driver {

struct Cursor {
  View& view;
  const View::File& file;
  /// In the file as it is now.
  uint32_t offset;
};

// navigation.cpp

/// With `needsTypes`, null unless the word was resolved.
llvm::json::Value hoverAt(const Cursor& cursor, bool needsTypes);
llvm::json::Value definitionsAt(const Cursor& cursor);

// completion.cpp

llvm::json::Value completionsAt(const Cursor& cursor);

// signatures.cpp

llvm::json::Value signaturesAt(const Cursor& cursor);

}  // namespace toyc::driver
