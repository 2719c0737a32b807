#include "driver/doc/signatures.h"

#include <array>

#include "driver/doc/comments.h"
#include "llvm/ADT/StringExtras.h"

namespace toyc::driver::doc {
namespace {

/// A longer initializer is the variable's implementation.
constexpr size_t kLongestInitializer = 60;

/// With the space after it.
std::string keywordOf(ast::Intent intent) {
  constexpr std::array kKeywords = {"",     "var ",   "const ", "const in ", "const ref ", "in ",
                                    "out ", "inout ", "ref ",   "param ",    "type ",      "reduce "};
  return kKeywords.at(static_cast<size_t>(intent));
}

bool isNameCharacter(char character) {
  return llvm::isAlnum(character) || character == '_' || character == '$';
}

size_t sizeOfString(llvm::StringRef code) {
  const llvm::StringRef triple = code.take_front(3);
  if (triple.count(code[0]) == 3) return std::min(code.find(triple, 3), code.size()) + 3;
  size_t size = 1;
  while (size < code.size() && code[size] != code[0]) size += code[size] == '\\' ? 2 : 1;
  return size + 1;
}

}  // namespace

std::optional<std::vector<std::string>> directiveOf(const ast::Stmt& statement, std::string_view name) {
  for (const ast::Attribute& attribute : statement.attributes) {
    if (attribute.name != "chpldoc." + std::string(name)) continue;
    std::vector<std::string> strings;
    for (const ast::Argument& argument : attribute.arguments) {
      if (const auto* string = argument.value->as<ast::String>()) strings.push_back(string->value);
    }
    return strings;
  }
  return std::nullopt;
}

void Signatures::addNames(const ast::File& file) {
  for (const ast::Module* module : file.modules) {
    for (const ast::Stmt* statement : module->statements) {
      const auto* type = statement->as<ast::Aggregate>();
      const auto name = directiveOf(*statement, "name");
      if (type != nullptr && name && name->size() == 1) names_.emplace(type->name, name->front());
    }
  }
}

std::string Signatures::nameOf(std::string_view name) const {
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  return std::string(name.starts_with('_') ? "" : name);
}

std::optional<std::string> Signatures::textOf(Span span) const {
  std::string text;
  for (llvm::StringRef rest = sources_.text(span); !rest.empty();) {
    size_t size = std::max(sizeOfComment(rest), rest.size() - rest.ltrim().size());
    if (size > 0) {
      if (!text.ends_with(' ')) text += ' ';
    } else if (isNameCharacter(rest[0])) {
      size = rest.take_while(isNameCharacter).size();
      const std::string name = nameOf(rest.take_front(size));
      if (name.empty()) return std::nullopt;
      text += name;
    } else {
      size = rest[0] == '"' || rest[0] == '\'' ? sizeOfString(rest) : 1;
      text += rest.take_front(size);
    }
    rest = rest.substr(size);
  }
  return text;
}

std::string Signatures::prefixed(std::string_view prefix, const ast::Expr* expression) const {
  const std::optional<std::string> text = expression != nullptr ? textOf(expression->span) : std::nullopt;
  return text ? std::string(prefix) + *text : "";
}

std::string Signatures::of(const ast::Formal& formal) const {
  std::string text =
      keywordOf(formal.intent) + textOf(formal.pattern.span).value_or("_") + prefixed(": ", formal.type);
  if (formal.isVariadic) text += "..." + prefixed("", formal.count);
  if (formal.defaultValue != nullptr) text += " = " + textOf(formal.defaultValue->span).value_or("...");
  return text;
}

std::string Signatures::of(const ast::ProcDecl& proc) const {
  constexpr std::array kKinds = {"proc ", "iter ", "operator "};
  std::vector<std::string> formals;
  for (const ast::Formal& formal : proc.formals) {
    // Nothing but its operands' types says what an operator is for.
    if (proc.procKind == ast::ProcKind::Operator && formal.type != nullptr && !textOf(formal.type->span))
      return {};
    formals.push_back(of(formal));
  }
  std::string text = std::string(proc.isOverride ? "override " : "") +
                     kKinds.at(static_cast<size_t>(proc.procKind)) + keywordOf(proc.thisIntent) +
                     std::string(proc.name);
  if (proc.hasParentheses) text += "(" + llvm::join(formals, ", ") + ")";
  text = llvm::StringRef(text + " " + keywordOf(proc.returnIntent)).rtrim();
  return text + prefixed(": ", proc.returnType) + (proc.throws ? " throws" : "") +
         prefixed(" where ", proc.where);
}

std::string Signatures::of(const ast::Variables& variables) const {
  std::vector<std::string> parts;
  // In `var a, b: int`, the type is `a`'s too.
  bool lacksType = false;
  for (const ast::Declarator& declarator : variables.declarators) {
    const std::optional<std::string> name = textOf(declarator.pattern.span);
    const std::string initializer = prefixed(" = ", declarator.initializer);
    if (!name && !lacksType) continue;
    if (name) parts.push_back(*name);
    parts.back() +=
        prefixed(": ", declarator.type) + (initializer.size() > kLongestInitializer ? " = ..." : initializer);
    lacksType = declarator.type == nullptr && declarator.initializer == nullptr;
  }
  if (parts.empty()) return {};
  return (variables.isConfig ? "config " : "") + keywordOf(variables.intent) + llvm::join(parts, ", ");
}

std::string Signatures::of(const ast::Aggregate& type) const {
  if (type.name.starts_with('_')) return {};
  std::string text = type.isInterface ? "interface "
                     : type.isUnion   ? "union "
                     : type.isClass   ? "class "
                                      : "record ";
  text += type.name;
  const size_t bare = text.size();
  for (const ast::Expr* parent : type.parents) text += prefixed(text.size() == bare ? ": " : ", ", parent);
  return text;
}

std::string Signatures::of(const ast::Enum& enumeration) const {
  std::vector<std::string> constants;
  constants.reserve(enumeration.enumerators.size());
  for (const ast::Enumerator& each : enumeration.enumerators)
    constants.push_back(std::string(each.name) + prefixed(" = ", each.value));
  return "enum " + std::string(enumeration.name) + " { " + llvm::join(constants, ", ") + " }";
}

}  // namespace toyc::driver::doc
