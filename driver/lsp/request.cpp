#include "driver/lsp/request.h"

namespace toyc::driver {

Path pathOf(const llvm::lsp::URIForFile& uri) { return Path(uri.file().str()).lexically_normal(); }

Path Request::file() const { return pathOf(textDocument.uri); }

const llvm::json::Value* Request::find(Field field) const {
  const llvm::json::Value* value = &whole;
  for (const llvm::StringRef name : field)
    value = value != nullptr && value->getAsObject() != nullptr ? value->getAsObject()->get(name) : nullptr;
  return value;
}

bool Request::says(Field field) const {
  return find(field) != nullptr && find(field)->getAsBoolean() == true;
}

const llvm::json::Array& Request::list(Field field) const {
  static const llvm::json::Array kEmpty;
  const llvm::json::Value* value = find(field);
  return value != nullptr && value->getAsArray() != nullptr ? *value->getAsArray() : kEmpty;
}

bool fromJSON(const llvm::json::Value& value, Request& request, llvm::json::Path path) {
  request.whole = value;
  llvm::json::ObjectMapper mapper(value, path);
  return mapper && mapper.mapOptional("textDocument", request.textDocument) &&
         mapper.mapOptional("position", request.position) && mapper.mapOptional("range", request.range) &&
         mapper.mapOptional("newName", request.newName) && mapper.mapOptional("query", request.query);
}

std::vector<Path> Request::folders() const {
  std::vector<const llvm::json::Value*> uris;
  for (const llvm::json::Value& folder : list({"workspaceFolders"}))
    uris.push_back(folder.getAsObject() != nullptr ? folder.getAsObject()->get("uri") : nullptr);
  if (uris.empty()) uris.push_back(find({"rootUri"}));
  std::vector<Path> paths;
  for (const llvm::json::Value* text : uris) {
    llvm::json::Path::Root ignored;
    if (llvm::lsp::URIForFile uri; text != nullptr && fromJSON(*text, uri, ignored))
      paths.push_back(pathOf(uri));
  }
  return paths;
}

}  // namespace toyc::driver
