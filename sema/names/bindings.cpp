#include "sema/names/bindings.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/SaveAndRestore.h>

#include <algorithm>

#include "frontend/walk.h"

namespace toyc::sema {

class Bindings::Binder {
 public:
  explicit Binder(Bindings& result) : result_(result) {}

  void bind(const ast::Stmt& node) {
    using ast::StmtKind;
    switch (node.kind) {
      case StmtKind::Block:
        return scoped([&] { bindAll(node.cast<ast::Block>().statements, false); });
      case StmtKind::Module:
        return scoped([&] { bindAll(node.cast<ast::Module>().statements, true); });
      case StmtKind::Aggregate: {
        const llvm::SaveAndRestore inside(depth_.procs, depth_.procs + 1);
        return scoped([&] { bindAll(node.cast<ast::Aggregate>().members, true); });
      }
      case StmtKind::Proc: {
        const llvm::SaveAndRestore inside(depth_.procs, depth_.procs + 1);
        return scoped([&] {
          for (const ast::Formal& formal : node.cast<ast::ProcDecl>().formals) declare(formal.pattern);
          bindChildren(node);
        });
      }
      case StmtKind::Defer: {
        const llvm::SaveAndRestore inside(depth_.defers, depth_.defers + 1);
        return bindChildren(node);
      }
      case StmtKind::Variables:
        bindAttributes(node);
        return bindVariables(node.cast<ast::Variables>());
      case StmtKind::If:
        return bindIf(node.cast<ast::If>());
      case StmtKind::While:
        return bindWhile(node.cast<ast::While>());
      case StmtKind::Loop:
        bindAttributes(node);
        return bindLoop(node.cast<ast::Loop>().header, node.cast<ast::Loop>().body);
      case StmtKind::Task:
        return scoped([&] {
          bindIntents(node.cast<ast::Task>().intents);
          bind(node.cast<ast::Task>().body);
        });
      case StmtKind::Try:
        return bindTry(node.cast<ast::Try>());
      case StmtKind::Manage:
        return scoped([&] {
          for (const ast::Manager& manager : node.cast<ast::Manage>().managers) {
            bind(manager.value);
            declare(manager.resource);
          }
          bind(node.cast<ast::Manage>().body);
        });
      default:
        return bindChildren(node);
    }
  }

 private:
  /// How many of each enclose a point.
  struct Depth {
    unsigned procs = 0;
    unsigned defers = 0;
  };
  struct Visible {
    Binding* binding = nullptr;
    Depth depth;
    Span lastUse;
  };

  void bind(const ast::Expr& node) {
    if (const auto* identifier = node.as<ast::Identifier>()) return mention(identifier->name, node.span);
    if (const auto* loop = node.as<ast::LoopExpr>()) return bindLoop(loop->header, loop->body);
    if (node.kind != ast::ExprKind::Let) return bindChildren(node);
    const llvm::SaveAndRestore start(blockStart_, UINT32_MAX);
    scoped([&] { bindChildren(node); });
  }

  template <class Node>
  void bind(const Node* node) {
    if (node != nullptr) bind(*node);
  }

  template <class Node>
  void bindChildren(const Node& node) {
    ast::forEachChild(
        node, [&](const ast::Expr& child) { bind(child); }, [&](const ast::Stmt& child) { bind(child); });
  }

  void bindAttributes(const ast::Stmt& statement) {
    for (const ast::Attribute& attribute : statement.attributes) {
      for (const ast::Argument& argument : attribute.arguments) bind(argument.value);
    }
  }

  /// A block's variables are visible after their declarations, and to all of its procs and types.
  void bindAll(const std::vector<const ast::Stmt*>& statements, bool seesAhead) {
    const llvm::SaveAndRestore start(
        blockStart_, seesAhead || statements.empty() ? UINT32_MAX : statements.front()->span.begin);
    const auto waits = [](const ast::Stmt* statement) {
      return statement->kind == ast::StmtKind::Proc || statement->kind == ast::StmtKind::Aggregate;
    };
    for (const ast::Stmt* statement : statements) {
      const auto* proc = statement->as<ast::ProcDecl>();
      if (proc != nullptr && proc->receiver == nullptr) declare(proc->name, proc->nameSpan);
      if (const auto* type = statement->as<ast::Aggregate>()) declare(type->name, type->nameSpan);
      if (const auto* type = statement->as<ast::Enum>()) declare(type->name, type->nameSpan);
      if (!seesAhead || statement->kind != ast::StmtKind::Variables) continue;
      for (const ast::Declarator& each : statement->cast<ast::Variables>().declarators) declare(each.pattern);
    }
    for (const bool isLater : {false, true}) {
      for (const ast::Stmt* statement : statements) {
        if (waits(statement) == isLater) bind(*statement);
      }
    }
  }

  void bindVariables(const ast::Variables& statement) {
    bind(statement.locale);
    for (const ast::Declarator& declarator : statement.declarators) {
      bind(declarator.type);
      bind(declarator.initializer);
      findEarlyUses(declarator.pattern, statement.span.end);
      declare(declarator.pattern);
    }
  }

  void findEarlyUses(const ast::Pattern& pattern, uint32_t end) {
    for (const ast::Pattern& element : pattern.elements) findEarlyUses(element, end);
    const Visible outer = visible_.lookup(pattern.name);
    const Span before{pattern.span.file, blockStart_, end};
    if (outer.binding != nullptr && !isWithin(outer.binding->declaration, before) &&
        isWithin(outer.lastUse, before) && pattern.name != "_")
      result_.bindings_[pattern.span].earlyUse = outer.lastUse;
  }

  void bindIf(const ast::If& statement) {
    bind(statement.condition);
    scoped([&] {
      declare(statement.binding);
      bind(statement.then);
    });
    bind(statement.otherwise);
  }

  void bindWhile(const ast::While& loop) {
    if (!loop.testsLast) bind(loop.condition);
    scoped([&] {
      declare(loop.binding);
      if (!loop.testsLast) return bind(loop.body);
      bindAll(loop.body->statements, false);
      bind(loop.condition);
    });
  }

  template <class Body>
  void bindLoop(const ast::LoopHeader& header, const Body* body) {
    bind(header.iterand);
    scoped([&] {
      bindIntents(header.intents);
      declare(header.index);
      bind(body);
    });
  }

  void bindIntents(const std::vector<ast::TaskIntent>& intents) {
    for (const ast::TaskIntent& intent : intents) {
      bind(intent.type);
      bind(intent.initializer);
      if (intent.intent == ast::Intent::Reduce || (intent.type == nullptr && intent.initializer == nullptr))
        mention(intent.name, intent.span);
      declare(intent.name, intent.span);
    }
  }

  void bindTry(const ast::Try& statement) {
    if (!statement.isBlock) return bind(statement.body->statements.front());
    bind(statement.body);
    for (const ast::Catch& clause : statement.catches) {
      bind(clause.type);
      scoped([&] {
        declare(clause.binding);
        bind(clause.body);
      });
    }
  }

  void declare(const ast::Pattern& pattern) {
    for (const ast::Pattern& element : pattern.elements) declare(element);
    if (!pattern.name.empty()) declare(pattern.name, pattern.span);
  }

  void declare(ast::Name name, Span span) {
    Binding& binding = result_.bindings_[span];
    binding.declaration = span;
    hidden_.emplace_back(name, std::exchange(visible_[name], {&binding, depth_}));
  }

  void mention(ast::Name name, Span span) {
    auto& [binding, depth, lastUse] = visible_[name];
    lastUse = span;
    result_.mentions_.push_back({span, name, binding});
    if (binding == nullptr) return;
    binding->mentions.push_back(span.begin);
    binding->isUsedByProc |= depth_.procs > depth.procs;
    binding->isUsedByDefer |= depth_.defers > depth.defers;
  }

  void scoped(llvm::function_ref<void()> body) {
    const size_t outer = hidden_.size();
    body();
    for (; hidden_.size() > outer; hidden_.pop_back()) visible_[hidden_.back().first] = hidden_.back().second;
  }

  Bindings& result_;
  Depth depth_;
  /// Of the innermost block whose variables are declared in order.
  uint32_t blockStart_ = UINT32_MAX;
  llvm::DenseMap<llvm::StringRef, Visible> visible_;
  /// What each declaration in the open scopes hides.
  std::vector<std::pair<ast::Name, Visible>> hidden_;
};

llvm::ArrayRef<uint32_t> Binding::mentionsIn(Span span) const {
  const auto first = std::ranges::lower_bound(mentions, span.begin);
  const auto last = std::lower_bound(first, mentions.end(), span.end);
  return llvm::ArrayRef(mentions).slice(first - mentions.begin(), last - first);
}

Bindings::Bindings(const std::vector<const ast::Stmt*>& statements) {
  Binder binder(*this);
  for (const ast::Stmt* statement : statements) binder.bind(*statement);
  for (auto& [span, binding] : bindings_) std::ranges::sort(binding.mentions);
  std::ranges::sort(mentions_, {}, &Mention::span);
}

const Binding* Bindings::declaredAt(Span name) const {
  const auto found = bindings_.find(name);
  return found != bindings_.end() ? &found->second : nullptr;
}

llvm::ArrayRef<Mention> Bindings::mentionsIn(Span span) const {
  const auto from = [&](uint32_t offset) {
    return std::ranges::lower_bound(mentions_, offset, {},
                                    [](const Mention& each) { return each.span.begin; }) -
           mentions_.begin();
  };
  return llvm::ArrayRef(mentions_).slice(from(span.begin), from(span.end) - from(span.begin));
}

}  // namespace toyc::sema
