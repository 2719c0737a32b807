#include "driver/lsp/names.h"

namespace toyc::driver {
namespace {

using ir::TypeKind;

ast::Name nameOfType(const ir::Type& type) {
  const auto withoutArguments = [](std::string_view name) { return name.substr(0, name.find('(')); };
  switch (type.kind) {
    case TypeKind::Array:
      return "_array";
    case TypeKind::Tuple:
      return "_tuple";
    case TypeKind::Atomic:
      return "_atomic";
    case TypeKind::Class:
      return withoutArguments(type.declaration->name);
    case TypeKind::Record:
      // These two are shown as they are written.
      if (type.name.starts_with('[')) return "_IrregularArray";
      if (type.name.starts_with("domain(") || type.name.starts_with("sparse ")) return "_IrregularDomain";
      return withoutArguments(type.name);
    default:
      return withoutArguments(type.name);
  }
}

Declarations named(const Declarations& all, ast::Name name) {
  Declarations found;
  llvm::copy_if(all, std::back_inserter(found), [&](const Declaration* each) { return each->name == name; });
  return found;
}

}  // namespace

std::optional<uint32_t> Names::analysedOffsetOf(int token) const {
  const Span span = tokens.spanOf(token);
  const std::optional<uint32_t> begin = file_.edits.backward(span.begin);
  if (!begin) return std::nullopt;
  const llvm::StringRef rest = llvm::StringRef(analysis_.sources().file(file_.id).text).substr(*begin);
  const llvm::StringRef word = rest.take_while(isWordCharacter);
  return word == llvm::StringRef(tokens[token]) ? begin : std::nullopt;
}

llvm::ArrayRef<Analysis::Reference> Names::referencesAt(int token) const {
  const std::optional<uint32_t> offset = analysedOffsetOf(token);
  if (!offset) return {};
  return analysis_.referencesAt(file_.id, *offset);
}

Names::Meaning Names::meaningOf(int token) const {
  const ast::Name name = tokens[token];
  const std::optional<uint32_t> offset = analysedOffsetOf(token);
  for (const Declaration* declaration : analysis_.named(name)) {
    const Span place = declaration->nameSpan;
    if (place.file == file_.id && place.begin == offset && place.end != 0) return {{declaration}};
  }
  Meaning meaning;
  for (const Analysis::Reference& reference : referencesAt(token)) {
    const Declaration* declaration = analysis_.declarationOf(reference);
    // A longer expression may begin with this word.
    const bool isOfWord =
        llvm::StringRef(analysis_.sources().text(reference.use)).rtrim(") ") == llvm::StringRef(name);
    if (declaration != nullptr && isOfWord && !llvm::is_contained(meaning.declarations, declaration))
      meaning.declarations.push_back(declaration);
  }
  if (!meaning.declarations.empty()) return meaning;
  if (tokens[token - 1] == ".") return meaningOfMember(token);
  if (std::optional<Meaning> label = meaningOfLabel(token)) return *label;
  return {scopesAt(tokens.spanOf(token).begin).find(name)};
}

Names::Meaning Names::meaningOfMember(int token) const {
  const ast::Name name = tokens[token];
  Meaning meaning;
  bool isResolved = false;
  for (const Analysis::Reference& reference : referencesAt(token)) {
    if (reference.receiver == nullptr) continue;
    isResolved = true;
    if (meaning.declarations.empty())
      meaning.declarations = named(membersOfType(analysis_, nameOfType(*reference.receiver)), name);
  }
  if (isResolved) return meaning;
  if (const std::optional<Declarations> members = membersAfter(token - 1)) return {named(*members, name)};
  llvm::copy_if(analysis_.named(name), std::back_inserter(meaning.declarations),
                [](const Declaration* each) { return !each->owner.empty(); });
  meaning.isGuess = meaning.declarations.size() > 1;
  return meaning;
}

/// The `name` of `f(name = value)`.
std::optional<Names::Meaning> Names::meaningOfLabel(int token) const {
  if (tokens[token + 1] != "=" || (tokens[token - 1] != "(" && tokens[token - 1] != ",")) return std::nullopt;
  const std::optional<int> bracket = tokens.openBracket(token);
  if (!bracket || !tokens.isWord(*bracket - 1)) return std::nullopt;
  Meaning meaning;
  for (const Declaration* callee : calleesOf(*bracket)) {
    if (callee->aggregate() != nullptr)
      llvm::append_range(meaning.declarations, named(membersOfType(analysis_, callee->name), tokens[token]));
    llvm::copy_if(analysis_.named(tokens[token]), std::back_inserter(meaning.declarations),
                  [&](const Declaration* each) { return each->isFormal && each->parent == callee; });
  }
  meaning.isGuess = meaning.declarations.size() > 1;
  return meaning;
}

Declarations Names::calleesOf(int bracket) const {
  if (!tokens.isWord(bracket - 1)) return {};
  Declarations callees;
  for (const Declaration* declaration : meaningOf(bracket - 1).declarations) {
    if (declaration->proc() != nullptr) callees.push_back(declaration);
    if (declaration->aggregate() == nullptr) continue;
    const Declarations initializers = named(analysis_.membersOf(declaration->name), "init");
    llvm::append_range(callees, initializers.empty() ? Declarations{declaration} : initializers);
  }
  return callees;
}

std::optional<Declarations> Names::membersAfter(int dot) const {
  const Subject subject = subjectEndingAt(dot - 1);
  if (subject.module != nullptr) return membersOfModule(analysis_, *subject.module);
  const ast::Name type = nameOf(subject);
  Declarations members = membersOfType(analysis_, type);
  if (members.empty() && subject.type == nullptr) return std::nullopt;
  return members;
}

ast::Name Names::nameOf(const Subject& subject) {
  if (subject.type != nullptr) return nameOfType(*subject.type);
  return subject.written != nullptr ? typeNamedBy(subject.written) : subject.typeName;
}

Names::Subject Names::subjectEndingAt(int token) const {
  const std::string_view text = tokens[token];
  if (text == "!" || text == "?") return subjectEndingAt(token - 1);
  if (text.starts_with('"') || text.starts_with('\'')) return {.typeName = "string"};
  if (tokens.isWord(token)) return subjectOfWord(token);
  const std::optional<int> bracket =
      text == ")" || text == "]" ? tokens.openBracket(token - 1) : std::nullopt;
  if (!bracket) return {};
  const auto takesArguments = [](const Declaration* each) {
    return each->proc() == nullptr || each->proc()->hasParentheses;
  };
  if (llvm::any_of(calleesOf(*bracket), takesArguments)) return subjectOfWord(*bracket - 1);
  const Subject whole = subjectEndingAt(*bracket - 1);
  if (nameOf(whole).empty())
    return text == ")" && !tokens.isWord(*bracket - 1) ? subjectEndingAt(token - 1) : whole;
  for (int inner = *bracket; inner < token; ++inner) {
    if (tokens[inner].starts_with("..")) return whole;
  }
  if (whole.type != nullptr) return {.type = whole.type->element};
  const auto* array = whole.written != nullptr ? whole.written->as<ast::LoopExpr>() : nullptr;
  return {.written = array != nullptr ? array->body : nullptr};
}

Names::Subject Names::subjectOfWord(int token) const {
  const ast::Name name = tokens[token];
  if (name == "this") return {.typeName = scopesAt(tokens.spanOf(token).begin).receiver()};
  if (name == "domain" && tokens[token - 1] == ".") return {.typeName = "domain"};
  const Meaning meaning = meaningOf(token);
  if (meaning.declarations.empty() || meaning.isGuess) return {};
  const Declaration& declaration = *meaning.declarations.front();
  if (declaration.module() != nullptr) return {.module = &declaration};
  if (declaration.isType()) return {.typeName = declaration.name};
  for (const Analysis::Reference& reference : referencesAt(token)) {
    if (reference.type != nullptr && analysis_.declarationOf(reference) == &declaration)
      return {reference.type};
  }
  const Analysis::Reference* other = analysis_.referenceTo(declaration);
  return {.type = other != nullptr ? other->type : nullptr, .written = declaration.type};
}

}  // namespace toyc::driver
