#include "driver/exports/formals.h"

#include "frontend/walk.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace toyc::driver {
namespace {

using ast::ExprKind;

template <class Node>
void forEachNode(
    const Node& node, ast::ExprVisitor onExpr, ast::StmtVisitor onStmt = [](const ast::Stmt&) {}) {
  if constexpr (std::is_same_v<Node, ast::Expr>) {
    onExpr(node);
  } else {
    onStmt(node);
  }
  const auto visit = [&](const auto& child) { forEachNode(child, onExpr, onStmt); };
  ast::forEachChild(node, visit, visit);
}

bool isGenericType(const ast::Expr& type) {
  bool isGeneric = false;
  forEachNode(type, [&](const ast::Expr& part) {
    isGeneric |=
        part.kind == ExprKind::Query || ast::isNamed(part, "integral") || ast::isNamed(part, "numeric");
  });
  return isGeneric;
}

/// By how many indices the body reaches the formal, or walks its domain.
unsigned likelyRank(const ast::Formal& formal, const ast::Stmt& body) {
  const auto* written = formal.type != nullptr ? formal.type->as<ast::LoopExpr>() : nullptr;
  const auto* query = written != nullptr && written->header.iterand != nullptr
                          ? written->header.iterand->as<ast::Query>()
                          : nullptr;
  size_t rank = 0;
  const auto noteLoop = [&](const ast::LoopHeader& header) {
    if (header.iterand == nullptr) return;
    const bool isZip = header.iterand->kind == ExprKind::Zip;
    forEachNode(*header.iterand, [&](const ast::Expr& part) {
      const auto* member = part.as<ast::Member>();
      const bool isDomain = (query != nullptr && ast::isNamed(part, query->name)) ||
                            (member != nullptr && member->name == "domain" &&
                             ast::isNamed(*member->object, formal.pattern.name));
      if (isDomain && !isZip) rank = std::max({rank, header.index.elements.size(), size_t{1}});
    });
    if (ast::isNamed(*header.iterand, formal.pattern.name)) rank = std::max(rank, size_t{1});
  };
  forEachNode(
      body,
      [&](const ast::Expr& expr) {
        const auto* call = expr.as<ast::Call>();
        if (call != nullptr && ast::isNamed(*call->callee, formal.pattern.name))
          rank = std::max(rank, call->arguments.size());
        if (const auto* loop = expr.as<ast::LoopExpr>()) noteLoop(loop->header);
      },
      [&](const ast::Stmt& statement) {
        if (const auto* loop = statement.as<ast::Loop>()) noteLoop(loop->header);
      });
  return static_cast<unsigned>(rank);
}

}  // namespace

ExportedFormal FormalReader::read(const ast::Formal& formal, const ast::Stmt* body) {
  ExportedFormal result{.name = std::string(formal.pattern.name), .intent = formal.intent};
  namesOther_ = false;
  const std::string value = valueName(count_++);
  const ast::Expr* type = formal.type;
  if (const auto* array = type != nullptr ? type->as<ast::LoopExpr>() : nullptr) {
    result.isArray = true;
    readDomain(array->header.iterand, value, result);
    type = array->body;
  }
  const bool domainNamesOther = std::exchange(namesOther_, false);
  if (type != nullptr && !isGenericType(*type))
    result.type = (isBareClass(*type) ? "borrowed " : "") + textOf(*type);
  // Arrays are declared before any formal has a value.
  if (result.isArray && namesOther_) result.type.clear();
  if (formal.defaultValue != nullptr) result.defaultValue = "(" + textOf(*formal.defaultValue) + ")";
  if (formal.type == nullptr && formal.defaultValue != nullptr) result.type = result.defaultValue + ".type";
  result.namesOtherFormal = namesOther_ || domainNamesOther;
  result.isUntyped = formal.type == nullptr && formal.defaultValue == nullptr;
  if (body != nullptr) result.likelyRank = likelyRank(formal, *body);
  if (type != nullptr) nameQueries(*type, value + (result.isArray ? ".eltType" : ".type"));
  renamed_[formal.pattern.name] = value;
  return result;
}

void FormalReader::readDomain(const ast::Expr* domain, const std::string& value, ExportedFormal& result) {
  if (domain == nullptr) return;
  if (const auto* query = domain->as<ast::Query>()) renamed_[query->name] = value + ".domain";
  if (ast::holds(*domain, ExprKind::Query)) return;
  const auto* literal = domain->as<ast::DomainLiteral>();
  const std::vector parts = literal != nullptr ? literal->ranges : std::vector{domain};
  result.domain =
      llvm::join(llvm::map_range(parts, [&](const ast::Expr* part) { return textOf(*part); }), ", ");
  if (literal != nullptr || domain->kind == ExprKind::Range) result.rank = parts.size();
}

void FormalReader::nameQueries(const ast::Expr& type, const std::string& whole) {
  if (const auto* query = type.as<ast::Query>()) renamed_[query->name] = whole;
  const auto* sized = type.as<ast::Call>();
  if (sized == nullptr || sized->arguments.size() != 1) return;
  if (const auto* width = sized->arguments[0].value->as<ast::Query>())
    renamed_[width->name] = "numBits(" + whole + ")";
}

bool FormalReader::isBareClass(const ast::Expr& type) const {
  if (const auto* nilable = type.as<ast::Unary>()) return isBareClass(*nilable->operand);
  const auto* name = type.as<ast::Identifier>();
  return name != nullptr && classes_.contains(name->name);
}

std::string FormalReader::textOf(const ast::Expr& expr) {
  std::map<uint32_t, const ast::Identifier*> mentions;
  forEachNode(expr, [&](const ast::Expr& part) {
    const auto* name = part.as<ast::Identifier>();
    if (name != nullptr && renamed_.contains(name->name))
      mentions[name->name.data() - source(expr).data()] = name;
  });
  std::string text;
  uint32_t next = expr.span.begin;
  for (const auto& [begin, name] : mentions) {
    text += source(expr).substr(next, begin - next) + renamed_.at(name->name);
    next = begin + name->name.size();
    namesOther_ = true;
  }
  return text + source(expr).substr(next, expr.span.end - next);
}

}  // namespace toyc::driver
