#include "driver/lsp/declarations.h"

#include "driver/doc/comments.h"
#include "frontend/one_line.h"
#include "frontend/walk.h"
#include "llvm/Support/SaveAndRestore.h"

namespace toyc::driver {
namespace {

using llvm::SaveAndRestore;
using llvm::lsp::SymbolKind;

class Indexer {
 public:
  Indexer(const Sources& sources, FileIndex& index) : sources_(sources), index_(index) {}

  void visit(const ast::Stmt& node) {
    if (const auto* module = node.as<ast::Module>()) return visitModule(*module);
    if (const auto* type = node.as<ast::Aggregate>())
      return enter(declare(*type, type->isClass ? SymbolKind::Class : SymbolKind::Struct), node);
    if (const auto* proc = node.as<ast::ProcDecl>()) return visitProc(*proc);
    if (const auto* enumeration = node.as<ast::Enum>()) return visitEnum(*enumeration);
    if (const auto* variables = node.as<ast::Variables>()) declareVariables(*variables);
    if (const auto* use = node.as<ast::Use>()) index_.imports.push_back({use, parent_, scope_});
    const auto* attempt = node.as<ast::Try>();
    if (attempt != nullptr && !attempt->isBlock) return visit(*attempt->body->statements.front());
    const SaveAndRestore inner(scope_, node.span);
    if (const auto* loop = node.as<ast::Loop>()) declareHeader(loop->header);
    if (const auto* task = node.as<ast::Task>()) declareIntents(task->intents);
    if (const auto* choice = node.as<ast::If>()) declare(choice->binding, choice->condition);
    if (const auto* loop = node.as<ast::While>()) declare(loop->binding, loop->condition);
    if (const auto* manage = node.as<ast::Manage>()) {
      for (const ast::Manager& manager : manage->managers) declare(manager.resource, nullptr);
    }
    for (size_t i = 0; attempt != nullptr && i < attempt->catches.size(); ++i) {
      const SaveAndRestore handler(scope_, attempt->catches[i].body->span);
      declare(attempt->catches[i].binding, attempt->catches[i].type);
    }
    visitChildren(node);
  }

 private:
  void visit(const ast::Expr& node) {
    if (const auto* query = node.as<ast::Query>(); query != nullptr && !query->name.empty())
      add(query->name, node.span, SymbolKind::TypeParameter);
    const auto* loop = node.as<ast::LoopExpr>();
    const SaveAndRestore inner(scope_,
                               loop != nullptr || node.kind == ast::ExprKind::Let ? node.span : scope_);
    if (loop != nullptr) declareHeader(loop->header);
    visitChildren(node);
  }

  template <class Node>
  void visitChildren(const Node& node) {
    ast::forEachChild(
        node, [&](const ast::Expr& child) { visit(child); }, [&](const ast::Stmt& child) { visit(child); });
  }

  void enter(const Declaration& declaration, const ast::Stmt& node) {
    const SaveAndRestore<const Declaration*> parent(parent_, &declaration);
    const SaveAndRestore inner(scope_, declaration.span);
    visitChildren(node);
  }

  void visitModule(const ast::Module& module) {
    const uint32_t file = module.span.file;
    Declaration& declaration = declare(module, SymbolKind::Module);
    if (module.isImplicit) {
      declaration.span = {file, 0, static_cast<uint32_t>(sources_.file(file).text.size())};
      declaration.nameSpan = {file, 0, 0};
    }
    if (parent_ == nullptr) declaration.scope = declaration.span;
    enter(declaration, module);
  }

  void visitProc(const ast::ProcDecl& proc) {
    Declaration& declaration = declare(proc, SymbolKind::Function);
    declaration.type = proc.returnType;
    if (proc.procKind == ast::ProcKind::Operator) declaration.owner = {};
    if (proc.receiver != nullptr) declaration.owner = ast::receiverName(proc);
    if (!declaration.owner.empty()) declaration.kind = SymbolKind::Method;
    if (sources_.isLibrary(proc.span)) return;
    {
      const SaveAndRestore<const Declaration*> parent(parent_, &declaration);
      const SaveAndRestore inner(scope_, proc.span);
      const size_t first = index_.declarations.size();
      for (const ast::Formal& formal : proc.formals)
        declare(formal.pattern, formal.type != nullptr ? formal.type : formal.defaultValue, formal.span);
      for (Declaration& formal : llvm::drop_begin(index_.declarations, first)) formal.isFormal = true;
    }
    enter(declaration, proc);
  }

  void visitEnum(const ast::Enum& enumeration) {
    const SaveAndRestore<const Declaration*> parent(parent_, &declare(enumeration, SymbolKind::Enum));
    const SaveAndRestore inner(scope_, enumeration.span);
    for (const ast::Enumerator& each : enumeration.enumerators)
      add(each.name, each.span, SymbolKind::EnumMember);
  }

  void declareVariables(const ast::Variables& variables) {
    const size_t first = index_.declarations.size();
    const ast::Expr* type = nullptr;
    for (auto next = variables.declarators.begin(); next != variables.declarators.end(); ++next) {
      const auto typed = std::find_if(next, variables.declarators.end(), [](const ast::Declarator& each) {
        return each.type != nullptr || each.initializer != nullptr;
      });
      if (typed != variables.declarators.end())
        type = typed->type != nullptr ? typed->type : typed->initializer;
      declare(next->pattern, type, variables.span);
    }
    const bool isMutable = variables.intent == ast::Intent::Var || variables.intent == ast::Intent::Ref;
    for (Declaration& each : llvm::drop_begin(index_.declarations, first)) {
      each.statement = &variables;
      each.kind = !each.owner.empty() ? SymbolKind::Field
                  : isMutable         ? SymbolKind::Variable
                                      : SymbolKind::Constant;
      if (each.owner.empty() && !each.isInModule()) each.scope.begin = each.nameSpan.begin;
    }
  }

  void declareHeader(const ast::LoopHeader& header) {
    declare(header.index, nullptr);
    declareIntents(header.intents);
  }

  void declareIntents(const std::vector<ast::TaskIntent>& intents) {
    for (const ast::TaskIntent& intent : intents) {
      if (intent.type != nullptr || intent.initializer != nullptr)
        add(intent.name, intent.span, SymbolKind::Variable).type = intent.type;
    }
  }

  void declare(const ast::Pattern& pattern, const ast::Expr* type, Span whole = {}) {
    for (const ast::Pattern& element : pattern.elements) declare(element, nullptr, whole);
    if (pattern.name.empty() || pattern.name == "_") return;
    Declaration& declaration = add(pattern.name, pattern.span, SymbolKind::Variable);
    declaration.type = type;
    if (whole.valid()) declaration.span = whole;
  }

  template <class Statement>
  Declaration& declare(const Statement& statement, SymbolKind kind) {
    Declaration& declaration = add(statement.name, statement.nameSpan, kind);
    declaration.span = statement.span;
    declaration.statement = &statement;
    return declaration;
  }

  /// A name is a view of its place in the text, unless the parser made it up.
  Declaration& add(ast::Name name, Span span, SymbolKind kind) {
    const std::string_view text = sources_.text(span);
    Span nameSpan = span;
    if (std::less_equal()(text.data(), name.data()) && std::less()(name.data(), text.data() + text.size())) {
      nameSpan.begin += static_cast<uint32_t>(name.data() - text.data());
      nameSpan.end = nameSpan.begin + static_cast<uint32_t>(name.size());
    }
    const bool isMember = parent_ != nullptr && parent_->isType() && scope_ == parent_->span;
    return index_.declarations.emplace_back(
        Declaration{name, kind, nameSpan, span, scope_, parent_, isMember ? parent_->name : ast::Name()});
  }

  const Sources& sources_;
  FileIndex& index_;
  const Declaration* parent_ = nullptr;
  Span scope_;
};

}  // namespace

bool Declaration::isListed() const {
  if (name.empty() || (module() != nullptr && module()->isImplicit)) return false;
  return proc() != nullptr || isType() || module() != nullptr || !owner.empty() ||
         (statement != nullptr && isInModule());
}

FileIndex indexFile(const ast::File& file, const Sources& sources) {
  FileIndex index;
  for (const ast::Module* module : file.modules) {
    if (module->span.valid()) Indexer(sources, index).visit(*module);
  }
  return index;
}

std::string headOf(const Declaration& declaration, const Sources& sources) {
  constexpr size_t kLongest = 400;
  if (declaration.module() != nullptr) return "module " + std::string(declaration.name);
  if (declaration.kind == SymbolKind::EnumMember)
    return std::string(declaration.owner) + "." + onOneLine(sources.text(declaration.span));
  Span span = declaration.span;
  const ast::ProcDecl* proc = declaration.proc();
  if (proc != nullptr && proc->body != nullptr) span.end = proc->body->span.begin;
  const std::string text = onOneLine(sources.text(span).substr(0, kLongest));
  llvm::StringRef head = declaration.aggregate() != nullptr ? llvm::StringRef(text).split('{').first : text;
  head = head.rtrim("; ");
  head.consume_back(" do");
  return head.str();
}

std::string commentOn(const Declaration& declaration, const Sources& sources) {
  if (declaration.statement == nullptr) return {};
  // A comment on an earlier declaration's line is not about this one, so the search starts below that line.
  const uint32_t file = declaration.span.file;
  uint32_t line = sources.position(declaration.span).line;
  for (bool isInBlock = false; line > 1; --line) {
    const llvm::StringRef above = llvm::StringRef(sources.line(file, line - 1)).trim();
    isInBlock |= above.ends_with("*/");
    if (above.contains("/*") ? !above.starts_with("/*") : !isInBlock && !above.starts_with("//")) break;
    isInBlock &= !above.starts_with("/*");
  }
  const Span gap{file, sources.file(file).lineStarts[line - 1], declaration.span.begin};
  return doc::commentEnding(sources.text(gap), /*startsLine=*/true).text;
}

}  // namespace toyc::driver
