#include "driver/lsp/outline.h"

#include "driver/lsp/positions.h"
#include "frontend/json_text.h"
#include "llvm/ADT/StringExtras.h"

namespace toyc::driver {
namespace {

using Symbols = std::vector<llvm::lsp::DocumentSymbol>;

constexpr size_t kMostSymbols = 500;

bool hasLetters(std::string_view text, std::string_view letters) {
  for (const char each : text) {
    if (!letters.empty() && llvm::toLower(each) == llvm::toLower(letters.front())) letters.remove_prefix(1);
  }
  return letters.empty();
}

}  // namespace

Symbols outlineOf(const Document& document) {
  const Sources& sources = document.syntax().sources;
  Symbols outline;
  // A list grows only while its owner is the last of its own list, so these stay valid as long as they are
  // used.
  std::map<const Declaration*, Symbols*> lists = {{nullptr, &outline}};
  for (const Declaration& each : document.syntax().index.declarations) {
    Symbols* list = lists.at(each.parent);
    if (each.isListed())
      list = &list->emplace_back(each.name, each.kind, rangeOf(each.span, sources),
                                 rangeOf(each.nameSpan, sources))
                  .children;
    lists[&each] = list;
  }
  return outline;
}

llvm::json::Array findSymbols(Workspace& workspace, std::string_view query) {
  // Those that begin with the query come first.
  std::array<llvm::json::Array, 2> found;
  for (const Path& path : workspace.sourceFiles()) {
    const DocumentPointer document = workspace.document(path);
    if (document == nullptr) continue;
    for (const Declaration& each : document->syntax().index.declarations) {
      llvm::json::Array& list = found[llvm::StringRef(each.name).starts_with_insensitive(query) ? 0 : 1];
      if (!each.isListed() || !hasLetters(each.name, query) || list.size() >= kMostSymbols) continue;
      const ast::Name container =
          !each.owner.empty() || each.parent == nullptr ? each.owner : each.parent->name;
      list.push_back(llvm::json::Object{{"name", jsonText(each.name)},
                                        {"kind", static_cast<int>(each.kind)},
                                        {"containerName", jsonText(container)},
                                        {"location", locationOf(each.nameSpan, document->syntax().sources)}});
    }
  }
  llvm::append_range(found[0], found[1]);
  return std::move(found[0]);
}

}  // namespace toyc::driver
