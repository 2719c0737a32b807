#pragma once

#include "driver/files.h"
#include "llvm/Support/LSP/Protocol.h"

namespace toyc::driver {

/// The fields of all the requests that are served. Each has some of them.
struct Request {
  /// A field's name, after those of the objects that it is in.
  using Field = std::initializer_list<llvm::StringRef>;

  llvm::lsp::TextDocumentIdentifier textDocument;
  llvm::lsp::Position position;
  llvm::lsp::Range range;
  std::string newName;
  std::string query;
  llvm::json::Value whole = nullptr;

  Path file() const;
  /// The workspace's, in the first request.
  std::vector<Path> folders() const;
  /// Null if there is no such field.
  const llvm::json::Value* find(Field field) const;
  bool says(Field field) const;
  const llvm::json::Array& list(Field field) const;
};

bool fromJSON(const llvm::json::Value& value, Request& request, llvm::json::Path path);

Path pathOf(const llvm::lsp::URIForFile& uri);

}  // namespace toyc::driver
