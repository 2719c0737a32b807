#include "driver/lsp/names.h"
#include "driver/lsp/questions.h"
#include "frontend/json_text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace toyc::driver {
namespace {

using llvm::json::Object;
using llvm::json::Value;
using ItemKind = llvm::lsp::CompletionItemKind;
using llvm::lsp::SymbolKind;

/// A longer list is cut, and the editor asks again as more is typed.
constexpr size_t kMostItems = 300;

constexpr std::string_view kKeywords =
    "atomic begin bool borrowed break by catch class cobegin coforall config const continue defer delete do "
    "domain else enum export extern false for forall foreach if import in inline inout int iter module new "
    "nil on otherwise out override owned param private proc public range real record reduce ref return scan "
    "select shared string sync then this throw throws true try type uint unmanaged use var when where while "
    "with yield zip";

ItemKind itemKindOf(SymbolKind kind) {
  static const std::map<SymbolKind, ItemKind> kKinds = {
      {SymbolKind::Module, ItemKind::Module},         {SymbolKind::Class, ItemKind::Class},
      {SymbolKind::Struct, ItemKind::Struct},         {SymbolKind::Enum, ItemKind::Enum},
      {SymbolKind::EnumMember, ItemKind::EnumMember}, {SymbolKind::Function, ItemKind::Function},
      {SymbolKind::Method, ItemKind::Method},         {SymbolKind::Field, ItemKind::Field},
      {SymbolKind::Constant, ItemKind::Constant}};
  const auto found = kKinds.find(kind);
  return found != kKinds.end() ? found->second : ItemKind::Variable;
}

/// Gathers the names that begin like what has been typed: one item for each, the nearest first.
class Candidates {
 public:
  Candidates(const Analysis& analysis, std::string_view typed) : analysis_(analysis), typed_(typed) {}

  bool fits(ast::Name name) const {
    return !name.empty() && (llvm::isAlpha(name.front()) || name.front() == '_') && !name.ends_with('=') &&
           llvm::StringRef(name).starts_with_insensitive(typed_);
  }

  void add(const Declaration& declaration, int64_t nearness) {
    const bool isLibrarys = analysis_.sources().isLibrary(declaration.span);
    const bool isHidden = declaration.name.starts_with('_') ||
                          (declaration.statement != nullptr && declaration.statement->isPrivate);
    if (!fits(declaration.name) || (isLibrarys && isHidden) ||
        llvm::is_contained({"init", "deinit", "postinit", "this", "these"}, declaration.name))
      return;
    Item& item = items_[declaration.name];
    if (item.declaration == nullptr || nearness > item.nearness)
      item = {nearness, itemKindOf(declaration.kind), &declaration};
  }

  void add(std::string_view words, ItemKind kind) {
    for (const std::string_view word : llvm::split(words, ' ')) {
      if (fits(word)) items_.try_emplace(word, Item{INT64_MIN, kind});
    }
  }

  Value toList() const {
    std::vector<std::pair<ast::Name, Item>> sorted(items_.begin(), items_.end());
    std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second.nearness; });
    llvm::json::Array list;
    for (const auto& [name, item] : llvm::ArrayRef(sorted).take_front(kMostItems)) {
      Object entry{{"label", jsonText(name)},
                   {"kind", static_cast<int>(item.kind)},
                   {"sortText", llvm::formatv("{0,0+4}", list.size()).str()}};
      if (item.declaration != nullptr) describe(*item.declaration, entry);
      list.push_back(std::move(entry));
    }
    return Object{{"isIncomplete", sorted.size() > kMostItems}, {"items", std::move(list)}};
  }

 private:
  struct Item {
    int64_t nearness = 0;
    ItemKind kind = ItemKind::Variable;
    const Declaration* declaration = nullptr;
  };

  void describe(const Declaration& declaration, Object& entry) const {
    const Analysis::Reference* use = declaration.isType() ? nullptr : analysis_.referenceTo(declaration);
    const bool hasType = use != nullptr && !use->description.empty();
    entry["detail"] = jsonText(hasType ? use->description : headOf(declaration, analysis_.sources()));
    if (const std::string comment = commentOn(declaration, analysis_.sources()); !comment.empty())
      entry["documentation"] = jsonText(comment);
  }

  const Analysis& analysis_;
  std::string_view typed_;
  std::map<ast::Name, Item> items_;
};

/// What the compiler itself knows of a built-in type.
std::string_view propertiesOf(ast::Name type) {
  if (type == "_array") return "domain eltType idxType locale rank";
  if (type == "_tuple") return "size";
  return type == "domain" || type == "range" ? "idxType rank" : "";
}

/// What may come after this token in a `use` or an `import`.
struct UseClause {
  bool takesModule = false;
  /// Of the names that it lists; or empty.
  ast::Name module;
};

UseClause useClauseAt(const Tokens& tokens, int last) {
  ast::Name module;
  for (int token = last;; --token) {
    const std::string_view text = tokens[token];
    if (text == "use" || text == "import") return {module.empty(), module};
    if (text == "only" || text == "except") module = tokens[token - 1];
    const bool opensList = text == "{" && tokens[token - 1] == ".";
    if (opensList) module = tokens[token - 2];
    if (!opensList && !tokens.isWord(token) && text != "," && text != ".") return {};
    // One that lacks its `;` ends with its line.
    if (tokens.isWord(token) && token < last &&
        tokens.rangeOf(token).start.line != tokens.rangeOf(token + 1).start.line)
      return {};
  }
}

}  // namespace

Value completionsAt(const Cursor& cursor) {
  const Analysis& analysis = cursor.view.analysis();
  const Names names(analysis, cursor.file);
  const Tokens& tokens = names.tokens;
  int previous = tokens.before(cursor.offset);
  std::string_view typed;
  if (tokens.isWord(previous) && cursor.offset <= tokens.spanOf(previous).end) {
    typed = tokens[previous].substr(0, cursor.offset - tokens.spanOf(previous).begin);
    --previous;
  }
  Candidates candidates(analysis, typed);
  const bool isNumber = !tokens[previous].empty() && llvm::isDigit(tokens[previous].front());
  if (tokens.isInCommentOrString(cursor.offset) || (isNumber && cursor.offset <= tokens.spanOf(previous).end))
    return candidates.toList();
  if (tokens[previous] == ".") {
    const std::optional<Declarations> members = names.membersAfter(previous);
    if (!members) return nullptr;
    for (const Declaration* member : *members) candidates.add(*member, member->proc() != nullptr ? 0 : 1);
    candidates.add(propertiesOf(names.typeBefore(previous)), ItemKind::Property);
  } else if (const UseClause clause = useClauseAt(tokens, previous);
             clause.takesModule &&
             (tokens[previous] == "," || tokens[previous] == "use" || tokens[previous] == "import")) {
    for (const std::string& module : analysis.moduleNames()) candidates.add(module, ItemKind::Module);
  } else if (!clause.module.empty()) {
    const auto module = llvm::find_if(analysis.named(clause.module),
                                      [](const Declaration* each) { return each->module() != nullptr; });
    if (module == analysis.named(clause.module).end()) return nullptr;
    for (const Declaration* member : membersOfModule(analysis, **module)) candidates.add(*member, 0);
  } else {
    const Scopes scopes = names.scopesAt(cursor.offset);
    for (const auto& [id, index] : analysis.files()) {
      for (const Declaration& declaration : index.declarations) {
        const bool suits = tokens[previous] != "new" || declaration.aggregate() != nullptr ||
                           declaration.module() != nullptr;
        const std::optional<int64_t> nearness =
            suits && candidates.fits(declaration.name) ? scopes.nearnessOf(declaration) : std::nullopt;
        if (nearness) candidates.add(declaration, *nearness);
      }
    }
    candidates.add(tokens[previous] == "new" ? "owned shared unmanaged" : kKeywords, ItemKind::Keyword);
  }
  return candidates.toList();
}

}  // namespace toyc::driver
