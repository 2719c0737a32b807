#include "driver/lsp/occurrences.h"

#include "driver/errors.h"
#include "driver/lsp/names.h"
#include "driver/lsp/positions.h"
#include "frontend/json_text.h"
#include "frontend/parse.h"

namespace toyc::driver {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using llvm::json::Value;

struct Occurrence {
  DocumentPointer document;
  bool isDeclaration = false;
  /// It may mean something else, in some instantiation or for all that is known.
  bool isDoubtful = false;
};

/// By path and offset.
using Occurrences = std::map<std::pair<std::string, Span>, Occurrence>;

std::string placeOf(const Document& document, Span span) {
  return Path(document.path()).filename().string() + ":" +
         std::to_string(document.sources().position(span).line);
}

/// Null if the program does not have it.
const Declaration* declarationOf(View& view, const Target& target) {
  const View::File* file = view.file(target.file);
  if (file == nullptr) return nullptr;
  const std::optional<uint32_t> offset = file->edits.backward(target.offset);
  const std::deque<Declaration>& all = view.analysis().files().at(file->id).declarations;
  const auto found = llvm::find_if(llvm::reverse(all),
                                   [&](const Declaration& each) { return each.nameSpan.begin == offset; });
  return found != all.rend() ? &*found : nullptr;
}

/// The declarations that must keep one name.
Declarations familyOf(const Analysis& analysis, const Declaration& declaration) {
  Declarations family = {&declaration};
  const auto inherits = [&](const Declaration& heir, const Declaration& method) {
    return llvm::is_contained(membersOfType(analysis, heir.owner), &method);
  };
  for (size_t next = 0; declaration.proc() != nullptr && next < family.size(); ++next) {
    const Declaration& known = *family[next];
    for (const Declaration* other : analysis.named(declaration.name)) {
      if (other->proc() == nullptr || other->owner.empty() != known.owner.empty()) continue;
      const bool isKin = known.owner.empty() ? other->scope == known.scope
                                             : inherits(known, *other) || inherits(*other, known);
      if (isKin && !llvm::is_contained(family, other)) family.push_back(other);
    }
  }
  return family;
}

/// Visits each word of the program's own files that is spelled so.
void forEachWord(View& view, std::string_view word,
                 llvm::function_ref<void(const View::File&, const Names&, int token)> visit) {
  for (const auto& [path, analysed] : view.analysis().program().documents) {
    const View::File* file = view.file(path);
    if (file == nullptr || !llvm::StringRef(file->document->text()).contains(word)) continue;
    const Names names(view.analysis(), *file);
    for (int token = 0; token < names.tokens.count(); ++token) {
      if (names.tokens[token] == word) visit(*file, names, token);
    }
  }
}

void addOccurrences(View& view, const Declarations& family, Occurrences& found) {
  const auto isKin = [&](const Declaration* each) { return llvm::is_contained(family, each); };
  forEachWord(view, family.front()->name, [&](const View::File& file, const Names& names, int token) {
    const Names::Meaning meaning = names.meaningOf(token);
    if (llvm::none_of(meaning.declarations, isKin)) return;
    const Span span = names.tokens.spanOf(token);
    const Span declared = meaning.declarations.front()->nameSpan;
    Occurrence& occurrence = found[{file.document->path(), span}];
    occurrence.document = file.document;
    occurrence.isDeclaration = declared.file == file.id && file.edits.backward(span.begin) == declared.begin;
    occurrence.isDoubtful |= !llvm::all_of(meaning.declarations, isKin);
  });
}

void requireName(const std::string& name) {
  Sources sources;
  Diagnostics errors;
  const SourceFile& declaration = sources.add("name.toy", "var " + name + ";");
  parseFile(declaration, errors);
  if (errors.hasErrors() || scanTokens(declaration).size() != 3 || name == "_" ||
      llvm::StringRef(name).trim() != name || name.find('/') != std::string::npos)
    throw Failure("'" + name + "' cannot be a name");
}

void requireRenamable(const Analysis& analysis, const Declaration& declaration) {
  const std::string name = "'" + std::string(declaration.name) + "'";
  const SourceFile& home = analysis.sources().file(declaration.span.file);
  if (home.isLibrary) throw Failure(name + " belongs to the standard library");
  if (declaration.module() != nullptr && Path(home.path).stem() == declaration.name)
    throw Failure("the module " + name + " is found by the name of its file");
  const ast::ProcDecl* proc = declaration.proc();
  if (proc == nullptr) return;
  if (llvm::is_contained({"main", "init", "postinit", "deinit", "this", "these", "serialize"}, proc->name))
    throw Failure("the language gives " + name + " its meaning");
  if (proc->isExtern && proc->externName.empty()) throw Failure(name + " is the name of a function in C");
}

/// The new name must neither hide another, nor be hidden where the old one is used.
void requireNoClash(View& view, const Declaration& declaration, const std::string& name,
                    const Occurrences& found) {
  const Analysis& analysis = view.analysis();
  const auto clash = [&](const std::string& place) {
    return Failure("'" + name + "' would clash with another of that name, at " + place);
  };
  for (const Declaration* other : analysis.named(name)) {
    const bool isBeside = declaration.owner.empty()
                              ? other->owner.empty() && other->scope.file == declaration.scope.file &&
                                    other->scope.end == declaration.scope.end
                              : llvm::is_contained(membersOfType(analysis, declaration.owner), other) ||
                                    llvm::is_contained(membersOfType(analysis, other->owner), &declaration);
    if (isBeside)
      throw clash(Path(analysis.sources().file(other->span.file).path).filename().string() + ":" +
                  std::to_string(analysis.sources().position(other->nameSpan).line));
  }
  const auto check = [&](const View::File& file, const Names& names, int token) {
    const Span span = names.tokens.spanOf(token);
    const bool isNew = names.tokens[token] == name;
    if (names.tokens[token - 1] == "." || (!isNew && !found.contains({file.document->path(), span}))) return;
    const Scopes scopes = names.scopesAt(span.begin);
    const std::optional<int64_t> own = scopes.nearnessOf(declaration);
    const Declarations others = scopes.find(name);
    const int64_t theirs =
        others.empty() ? INT64_MIN : scopes.nearnessOf(*others.front()).value_or(INT64_MIN);
    if (own && (isNew ? *own >= theirs : *own <= theirs)) throw clash(placeOf(*file.document, span));
  };
  forEachWord(view, name, check);
  if (!analysis.named(name).empty()) forEachWord(view, declaration.name, check);
}

}  // namespace

std::optional<Target> targetAt(const Cursor& cursor) {
  const Names names(cursor.view.analysis(), cursor.file);
  const std::optional<int> word = names.tokens.wordAt(cursor.offset);
  const Declarations declarations = word ? names.meaningOf(*word).declarations : Declarations();
  if (declarations.empty()) return std::nullopt;
  const Span place = declarations.front()->nameSpan;
  const View::File* file = cursor.view.file(place.file);
  const std::optional<uint32_t> offset = file != nullptr ? file->edits.forward(place.begin) : std::nullopt;
  if (!offset) return std::nullopt;
  return Target{file->document->path(), *offset};
}

Array findReferences(std::span<View> programs, const Target& target, bool includesDeclarations) {
  Occurrences found;
  for (View& view : programs) {
    if (const Declaration* declaration = declarationOf(view, target))
      addOccurrences(view, familyOf(view.analysis(), *declaration), found);
  }
  Array locations;
  for (const auto& [place, occurrence] : found) {
    if (includesDeclarations || !occurrence.isDeclaration)
      locations.push_back(locationOf(place.second, occurrence.document->sources()));
  }
  return locations;
}

bool isSettled(std::span<View> programs, const Target& target, const std::string& name) {
  return !programs.empty() && llvm::all_of(programs, [&](View& view) {
    const Analysis& analysis = view.analysis();
    const Declaration* declaration = declarationOf(view, target);
    // Where both names have one meaning at most, types and scopes play no part.
    if (declaration == nullptr || !analysis.isComplete() || !analysis.named(name).empty() ||
        analysis.named(declaration->name).size() != familyOf(analysis, *declaration).size())
      return false;
    bool isUntouched = true;
    for (const std::string_view word : {declaration->name, std::string_view(name)}) {
      forEachWord(view, word, [&](const View::File& /*file*/, const Names& names, int token) {
        isUntouched &= names.analysedOffsetOf(token).has_value();
      });
    }
    return isUntouched && llvm::all_of(analysis.program().documents, [&](const auto& entry) {
             const View::File* file = view.file(entry.first);
             return file != nullptr && modulesUsedBy(*file->document) == modulesUsedBy(*entry.second);
           });
  });
}

Value rename(std::span<View> programs, const Target& target, const std::string& name) {
  requireName(name);
  Occurrences found;
  for (View& view : programs) {
    const Declaration* declaration = declarationOf(view, target);
    if (declaration == nullptr || declaration->name == name) continue;
    const Declarations family = familyOf(view.analysis(), *declaration);
    for (const Declaration* member : family) requireRenamable(view.analysis(), *member);
    addOccurrences(view, family, found);
    requireNoClash(view, *declaration, name, found);
  }
  std::map<std::string, Array> edits;
  for (const auto& [place, occurrence] : found) {
    const Sources& sources = occurrence.document->sources();
    if (occurrence.isDoubtful) {
      throw Failure("'" + std::string(sources.text(place.second)) + "' at " +
                    placeOf(*occurrence.document, place.second) + " can also mean something else");
    }
    edits[uriOf(place.second, sources)].push_back(
        Object{{"range", rangeOf(place.second, sources)}, {"newText", jsonText(name)}});
  }
  Object changes;
  for (auto& [uri, list] : edits) changes[uri] = std::move(list);
  return Object{{"changes", std::move(changes)}};
}

}  // namespace toyc::driver
