#include "driver/lsp/outline.h"

#include "driver/lsp/positions.h"

namespace toyc::driver {
namespace {

using llvm::lsp::DocumentSymbol;
using llvm::lsp::SymbolKind;
using Symbols = std::vector<DocumentSymbol>;

enum class Scope : uint8_t { Module, Type, Proc };

class Outliner {
 public:
  explicit Outliner(const Sources& sources) : sources_(sources) {}

  void add(const ast::Stmt& statement, Scope scope, Symbols& symbols) const {
    if (const auto* module = statement.as<ast::Module>()) {
      addAll(module->statements, Scope::Module,
             module->isImplicit ? symbols : declare(*module, SymbolKind::Module, symbols));
    } else if (const auto* type = statement.as<ast::Aggregate>()) {
      addAll(type->members, Scope::Type,
             declare(*type, type->isClass ? SymbolKind::Class : SymbolKind::Struct, symbols));
    } else if (const auto* proc = statement.as<ast::ProcDecl>()) {
      const bool isMethod = scope == Scope::Type || proc->receiver != nullptr;
      Symbols& nested = declare(*proc, isMethod ? SymbolKind::Method : SymbolKind::Function, symbols);
      if (proc->body != nullptr) addAll(proc->body->statements, Scope::Proc, nested);
    } else if (const auto* enumeration = statement.as<ast::Enum>()) {
      Symbols& constants = declare(*enumeration, SymbolKind::Enum, symbols);
      for (const ast::Enumerator& each : enumeration->enumerators) {
        declare(each.name, each.span, each.span, SymbolKind::EnumMember, constants);
      }
    } else if (const auto* variables = statement.as<ast::Variables>();
               variables != nullptr && scope != Scope::Proc) {
      const SymbolKind global =
          variables->intent == ast::Intent::Var ? SymbolKind::Variable : SymbolKind::Constant;
      for (const ast::Declarator& declarator : variables->declarators) {
        addNames(declarator.pattern, scope == Scope::Type ? SymbolKind::Field : global, symbols);
      }
    }
  }

 private:
  void addAll(const std::vector<const ast::Stmt*>& statements, Scope scope, Symbols& symbols) const {
    for (const ast::Stmt* statement : statements) add(*statement, scope, symbols);
  }

  void addNames(const ast::Pattern& pattern, SymbolKind kind, Symbols& symbols) const {
    for (const ast::Pattern& element : pattern.elements) addNames(element, kind, symbols);
    if (!pattern.name.empty() && pattern.name != "_")
      declare(pattern.name, pattern.span, pattern.span, kind, symbols);
  }

  /// Returns the new symbol's children.
  Symbols& declare(ast::Name name, Span span, Span nameSpan, SymbolKind kind, Symbols& symbols) const {
    return symbols.emplace_back(name, kind, rangeOf(span, sources_), rangeOf(nameSpan, sources_)).children;
  }

  template <class Declaration>
  Symbols& declare(const Declaration& declaration, SymbolKind kind, Symbols& symbols) const {
    return declare(declaration.name, declaration.span, declaration.nameSpan, kind, symbols);
  }

  const Sources& sources_;
};

}  // namespace

Symbols outlineOf(const ast::File& file, const Sources& sources) {
  Symbols symbols;
  for (const ast::Module* module : file.modules) Outliner(sources).add(*module, Scope::Module, symbols);
  return symbols;
}

}  // namespace toyc::driver
