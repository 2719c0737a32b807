#include "driver/lsp/scopes.h"

#include <algorithm>

namespace toyc::driver {
namespace {

constexpr int64_t kInCore = -2;
constexpr int64_t kImported = -1;

bool lets(const ast::UseClause& clause, ast::Name name) {
  const bool isListed =
      llvm::any_of(clause.names, [&](const ast::Rename& each) { return each.name == name; });
  return isListed == (clause.filter == ast::UseClause::Filter::Only);
}

bool isPrivate(const Declaration& declaration) {
  return declaration.statement != nullptr && declaration.statement->isPrivate;
}

void addPublicNames(const Analysis& analysis, const Declaration& module,
                    std::set<const Declaration*>& visited, Declarations& found) {
  if (!visited.insert(&module).second) return;
  const FileIndex& index = analysis.files().at(module.span.file);
  for (const Declaration& each : index.declarations) {
    if (each.parent == &module && each.isInModule() && each.owner.empty() && !isPrivate(each))
      found.push_back(&each);
  }
  for (const Import& entry : index.imports) {
    if (entry.parent != &module || !entry.statement->isPublic) continue;
    for (const ast::UseClause& clause : entry.statement->clauses) {
      for (const Declaration* other : analysis.named(clause.path.back())) {
        if (other->module() != nullptr) addPublicNames(analysis, *other, visited, found);
      }
    }
  }
}

}  // namespace

Scopes::Scopes(const Analysis& analysis, uint32_t file, uint32_t offset)
    : analysis_(analysis), file_(file), offset_(offset) {
  const FileIndex& index = analysis.files().at(file);
  for (const Declaration& declaration : index.declarations) {
    const bool hasReceiver =
        declaration.aggregate() != nullptr || declaration.kind == llvm::lsp::SymbolKind::Method;
    if (!hasReceiver || !contains(declaration.span, file, offset)) continue;
    receiver_ = declaration.aggregate() != nullptr ? declaration.name : declaration.owner;
    receiverStart_ = declaration.span.begin;
  }
  receiverMembers_ = membersOfType(analysis, receiver_);
  for (const Import& entry : index.imports) {
    if (contains(entry.scope, file, offset)) open(entry);
  }
}

void Scopes::open(const Import& entry) {
  for (const ast::UseClause& clause : entry.statement->clauses) {
    imported_.insert(clause.path.begin(), clause.path.end());
    if (entry.statement->isImport && clause.filter != ast::UseClause::Filter::Only) continue;
    for (const Declaration* target : analysis_.named(clause.path.back())) {
      if (target->module() == nullptr && target->kind != llvm::lsp::SymbolKind::Enum) continue;
      const auto [first, last] = opened_.equal_range(target);
      if (llvm::is_contained(llvm::make_second_range(llvm::make_range(first, last)), &clause)) continue;
      opened_.emplace(target, &clause);
      for (const Import& inner : analysis_.files().at(target->span.file).imports) {
        if (inner.parent == target && inner.statement->isPublic) open(inner);
      }
    }
  }
}

std::optional<int64_t> Scopes::nearnessOf(const Declaration& declaration) const {
  if (!declaration.owner.empty() && llvm::is_contained(receiverMembers_, &declaration))
    return 2 * int64_t{receiverStart_};
  if (declaration.kind == llvm::lsp::SymbolKind::Method) return std::nullopt;
  if (contains(declaration.scope, file_, offset_)) return (2 * int64_t{declaration.scope.begin}) + 1;
  const bool isConstant = declaration.kind == llvm::lsp::SymbolKind::EnumMember;
  if (declaration.parent != nullptr && !declaration.isInModule() && !isConstant) return std::nullopt;
  if (isPrivate(declaration)) return std::nullopt;
  if (imported_.contains(declaration.name) && !isConstant) return kImported;
  for (auto [next, last] = opened_.equal_range(declaration.parent); next != last; ++next) {
    // The names that a clause lists are written inside it.
    if (lets(*next->second, declaration.name) || contains(next->second->span, file_, offset_))
      return kImported;
  }
  const SourceFile& home = analysis_.sources().file(declaration.span.file);
  if (declaration.isInModule() && home.isLibrary && Path(home.path).parent_path().filename() == "core")
    return kInCore;
  return std::nullopt;
}

Declarations Scopes::find(ast::Name name) const {
  std::multimap<int64_t, const Declaration*, std::greater<>> visible;
  for (const Declaration* declaration : analysis_.named(name)) {
    // A file's module often has the name of what it declares.
    if (const std::optional<int64_t> nearness = nearnessOf(*declaration))
      visible.emplace(declaration->module() != nullptr ? kInCore - 1 : *nearness, declaration);
  }
  Declarations found;
  for (const auto& [nearness, declaration] : visible) {
    if (found.empty() || (found.front()->proc() != nullptr && declaration->proc() != nullptr))
      found.push_back(declaration);
  }
  return found;
}

Declarations membersOfType(const Analysis& analysis, ast::Name type) {
  const auto isLibrarys = [&](const Declaration* each) { return analysis.sources().isLibrary(each->span); };
  Declarations members;
  std::vector<ast::Name> types = {type};
  for (size_t next = 0; next < types.size(); ++next) {
    bool isUsers = false;
    for (const Declaration* declaration : analysis.named(types[next])) {
      isUsers |= declaration->isType() && !isLibrarys(declaration);
      if (declaration->aggregate() == nullptr) continue;
      for (const ast::Expr* parent : declaration->aggregate()->parents) {
        if (!llvm::is_contained(types, typeNamedBy(parent))) types.push_back(typeNamedBy(parent));
      }
    }
    llvm::copy_if(analysis.membersOf(types[next]), std::back_inserter(members),
                  [&](const Declaration* member) { return !isUsers || !isLibrarys(member); });
  }
  return members;
}

Declarations membersOfModule(const Analysis& analysis, const Declaration& module) {
  std::set<const Declaration*> visited;
  Declarations found;
  addPublicNames(analysis, module, visited, found);
  return found;
}

ast::Name typeNamedBy(const ast::Expr* expr) {
  if (expr == nullptr) return {};
  if (const auto* name = expr->as<ast::Identifier>()) return name->name;
  if (const auto* member = expr->as<ast::Member>()) return member->name;
  if (const auto* call = expr->as<ast::Call>()) return typeNamedBy(call->callee);
  if (const auto* made = expr->as<ast::New>()) return typeNamedBy(made->type);
  if (const auto* managed = expr->as<ast::Decorated>())
    return managed->keyword == "atomic" ? "_atomic" : typeNamedBy(managed->type);
  if (const auto* nilable = expr->as<ast::Unary>()) return typeNamedBy(nilable->operand);
  switch (expr->kind) {
    case ast::ExprKind::Loop:
    case ast::ExprKind::ArrayLiteral:
      return "_array";
    case ast::ExprKind::String:
      return "string";
    case ast::ExprKind::Range:
      return "range";
    case ast::ExprKind::DomainLiteral:
      return "domain";
    default:
      return {};
  }
}

}  // namespace toyc::driver
