#include "driver/doc/collect.h"

#include <algorithm>
#include <set>

#include "driver/doc/comments.h"
#include "driver/errors.h"
#include "llvm/ADT/StringExtras.h"

namespace toyc::driver::doc {
namespace {

bool isHidden(const ast::Stmt& statement) { return statement.isPrivate || directiveOf(statement, "nodoc"); }

/// A statement, with what its surroundings say of it.
struct Commented {
  const ast::Stmt& statement;
  Comment comment;
  /// Whether it has no comment, and is on the lines right after the last that was added.
  bool continues = false;
};

void collectFile(const ast::File& file, const std::string& prefix, Shelf& shelf, std::vector<Page>& pages);

/// Makes the page of one module.
class Collector {
 public:
  Collector(Shelf& shelf, std::vector<Page>& pages) : shelf_(shelf), pages_(pages) {}

  void run(const ast::Module& module, const std::string& prefix, std::string text) {
    const size_t position = pages_.size();
    page_ = {.name = prefix + std::string(module.name), .text = std::move(text), .sections = {Section()}};
    std::string opening = addModule(module);
    if (page_.text.empty()) page_.text = std::move(opening);
    std::erase_if(page_.sections, [&](const Section& section) {
      return hiddenTypes_.contains(section.name) || (section.entries.empty() && section.signature.empty());
    });
    pages_.insert(pages_.begin() + static_cast<ptrdiff_t>(position), std::move(page_));
  }

 private:
  const Signatures& signatures() const { return shelf_.signatures(); }
  std::string_view code(uint32_t file, uint32_t begin, uint32_t end = UINT32_MAX) const {
    return shelf_.sources().text({file, begin, end});
  }

  /// Returns the comment that opens an implicit module.
  std::string addModule(const ast::Module& module) {
    Span header = module.nameSpan;
    std::string opening;
    if (module.isImplicit) {
      const uint32_t end =
          module.statements.empty() ? module.span.end : module.statements.front()->span.begin;
      std::string_view gap = code(header.file, 0, end);
      const bool isOnlyComment = module.statements.empty();
      opening = isOnlyComment ? commentEnding(gap, /*startsLine=*/true).text : takeOpeningComment(gap);
      header.end = end - static_cast<uint32_t>(gap.size());
    }
    addAll(module.statements, header, "");
    return opening;
  }

  void addAll(const std::vector<const ast::Stmt*>& statements, Span previous, const std::string& type) {
    bool isOpen = false;
    for (const ast::Stmt* statement : statements) {
      const Span span = statement->span;
      const std::string_view gap = code(span.file, previous.end, span.begin);
      Commented next{*statement, commentEnding(gap, previous.end == 0)};
      if (next.comment.text.empty()) next.comment = {commentTrailing(code(span.file, span.end))};
      next.continues = isOpen && next.comment.text.empty() && !hasBlankLine(gap);
      isOpen = add(next, type) && (next.continues || next.comment.isShared);
      previous = span;
    }
  }

  /// Returns whether the statement ends the last entry of a section.
  bool add(const Commented& commented, const std::string& type) {
    const ast::Stmt& statement = commented.statement;
    if (const auto modules = directiveOf(statement, "include"); modules && isInLibrary(statement)) {
      for (const std::string& name : *modules) addInternal(name);
      return false;
    }
    if (const auto* aggregate = statement.as<ast::Aggregate>())
      addType(*aggregate, commented.comment.text, type);
    if (isHidden(statement)) return false;
    if (const auto* module = statement.as<ast::Module>()) addSubmodule(*module, commented.comment.text);
    if (const auto* use = statement.as<ast::Use>(); use != nullptr && use->isPublic) addExports(*use);
    if (const auto* proc = statement.as<ast::ProcDecl>()) return addProc(*proc, commented, type);
    if (const auto* enumeration = statement.as<ast::Enum>()) return addEnum(*enumeration, commented, type);
    const auto* variables = statement.as<ast::Variables>();
    if (variables == nullptr) return false;
    Declaration declaration{.signature = signatures().of(*variables)};
    for (const ast::Declarator& declarator : variables->declarators)
      declaration.names.emplace_back(declarator.pattern.name);
    return addDeclaration(std::move(declaration), commented, type);
  }

  bool addProc(const ast::ProcDecl& proc, const Commented& commented, const std::string& type) {
    const bool isInitializer = proc.name == "init" || proc.name == "init=";
    if (signatures().nameOf(proc.name).empty() || proc.name == "deinit") return false;
    // A type with no signature is one that users cannot name, and so cannot make.
    if (isInitializer && sectionOf(type).signature.empty()) return false;
    const ast::Expr* receiver = proc.receiver;
    if (const auto* call = receiver != nullptr ? receiver->as<ast::Call>() : nullptr) receiver = call->callee;
    const std::optional<std::string> owner = receiver != nullptr ? signatures().textOf(receiver->span) : type;
    return owner && addDeclaration({{std::string(proc.name)}, signatures().of(proc)}, commented, *owner);
  }

  bool addEnum(const ast::Enum& enumeration, Commented commented, const std::string& type) {
    if (signatures().nameOf(enumeration.name).empty()) return false;
    std::string list;
    Span previous = enumeration.nameSpan;
    for (const ast::Enumerator& each : enumeration.enumerators) {
      const Span span = each.value != nullptr ? each.value->span : each.span;
      std::string text =
          commentEnding(code(span.file, previous.end, each.span.begin), /*startsLine=*/false).text;
      if (text.empty()) text = commentTrailing(code(span.file, span.end));
      if (!text.empty()) list += "\n- `" + std::string(each.name) + "`: " + text;
      previous = span;
    }
    if (!list.empty())
      commented.comment.text += commented.comment.text.empty() ? list.substr(1) : "\n" + list;
    commented.continues &= list.empty();
    return addDeclaration({{std::string(enumeration.name)}, signatures().of(enumeration)}, commented, type);
  }

  bool addDeclaration(Declaration declaration, const Commented& commented, const std::string& type) {
    if (declaration.signature.empty()) return false;
    std::vector<Entry>& entries = sectionOf(type).entries;
    const std::string& text = commented.comment.text;
    const bool joins = !entries.empty() && text.empty() &&
                       (entries.back().text.empty() || (commented.continues && type == lastType_));
    if (!joins) entries.push_back({.text = text});
    // Overloads may differ only in what is not shown.
    if (std::ranges::count(entries.back().declarations, declaration.signature, &Declaration::signature) == 0)
      entries.back().declarations.push_back(std::move(declaration));
    lastType_ = type;
    return true;
  }

  void addType(const ast::Aggregate& type, const std::string& text, const std::string& outer) {
    const std::string own = signatures().nameOf(type.name);
    if (own.empty()) return;
    const std::string name = outer.empty() ? own : outer + "." + own;
    if (isHidden(type)) {
      hiddenTypes_.insert(name);
      return;
    }
    Section& section = sectionOf(name);
    section.signature = signatures().of(type);
    section.text = text;
    addAll(type.members, type.nameSpan, name);
  }

  void addSubmodule(const ast::Module& module, const std::string& text) {
    const std::string prefix = page_.name + ".";
    if (!module.isIncluded) return Collector(shelf_, pages_).run(module, prefix, text);
    const SourceFile& source = shelf_.sources().file(module.span.file);
    const Path stem = Path(source.path).replace_extension() / module.name;
    const ast::File* file = shelf_.find(stem, source.isLibrary);
    if (file == nullptr)
      throw Failure("cannot find the module '" + std::string(module.name) + "' in " + stem.string() +
                    ".toy or .chpl");
    collectFile(*file, prefix, shelf_, pages_);
  }

  void addExports(const ast::Use& use) {
    for (const ast::UseClause& clause : use.clauses) {
      if (isInLibrary(use) && addInternal(clause.path.front())) continue;
      Export& passed = page_.exports.emplace_back(llvm::join(clause.path, "."));
      passed.excludes = clause.filter != ast::UseClause::Filter::Only;
      for (const ast::Rename& each : clause.names)
        passed.names.emplace_back(each.alias.empty() ? each.name : each.alias);
    }
  }

  /// Users cannot name an internal module, so its declarations belong to the page that passes them on.
  bool addInternal(std::string_view name) {
    const ast::File* file = shelf_.findInternal(name);
    if (file != nullptr) addModule(*file->modules.front());
    return file != nullptr;
  }

  bool isInLibrary(const ast::Stmt& statement) const { return shelf_.sources().isLibrary(statement.span); }

  Section& sectionOf(const std::string& type) {
    const auto found = std::ranges::find(page_.sections, type, &Section::name);
    return found != page_.sections.end() ? *found : page_.sections.emplace_back(Section{.name = type});
  }

  Shelf& shelf_;
  std::vector<Page>& pages_;
  Page page_;
  std::set<std::string> hiddenTypes_;
  std::string lastType_;
};

void collectFile(const ast::File& file, const std::string& prefix, Shelf& shelf, std::vector<Page>& pages) {
  uint32_t previous = 0;
  for (const ast::Module* module : file.modules) {
    const std::string_view gap = shelf.sources().text({file.id, previous, module->span.begin});
    previous = module->span.end;
    if (!isHidden(*module) && !module->name.starts_with('_'))
      Collector(shelf, pages).run(*module, prefix, commentEnding(gap, module == file.modules.front()).text);
  }
}

}  // namespace

std::vector<Page> pagesOf(const ast::File& file, Shelf& shelf) {
  std::vector<Page> pages;
  collectFile(file, "", shelf, pages);
  return pages;
}

}  // namespace toyc::driver::doc
