#include "sema/lookahead/split_initialization.h"

#include <algorithm>

#include "frontend/walk.h"

namespace toyc::sema {
namespace {

/// What the paths through some code do first with the variable.
enum class First : uint8_t { Nothing, Initialize, Use };

class Search {
 public:
  Search(const Binding& variable, Instantiation& instantiation, Splitting splitting)
      : variable_(variable), instantiation_(instantiation), splitting_(splitting) {}

  std::optional<uint32_t> run(Statements statements) {
    return in(statements) == First::Initialize ? first_ : std::nullopt;
  }

 private:
  First in(Statements statements) {
    for (;; statements = statements.drop_front()) {
      const size_t before = countBeforeMention(statements, variable_);
      if (std::ranges::any_of(statements.take_front(before),
                              [&](const ast::Stmt* each) { return returnsIt(*each); }))
        return First::Use;
      statements = statements.drop_front(before);
      if (statements.empty()) return First::Nothing;
      if (const First first = in(*statements.front()); first != First::Nothing) return first;
    }
  }

  First in(const ast::Stmt& statement) {
    // A proc's mentions take effect where it is called.
    if (statement.kind == ast::StmtKind::Proc || statement.kind == ast::StmtKind::Aggregate)
      return First::Nothing;
    if (const auto* on = statement.as<ast::On>(); on != nullptr && splitting_ != Splitting::HasDefault)
      return among({{on->body}, {on->locale}});
    if (const auto* task = statement.as<ast::Task>();
        task != nullptr && task->taskKind == ast::TaskKind::Sync)
      return in(task->body->statements);
    if (const auto* guarded = statement.as<ast::Try>(); guarded != nullptr && !guarded->catches.empty()) {
      const auto leavesAlone = [&](const ast::Catch& clause) {
        return !variable_.isMentionedIn(clause.body->span) && !returnsIt(*clause.body) &&
               leaves(*clause.body, instantiation_);
      };
      return std::ranges::all_of(guarded->catches, leavesAlone) ? in(guarded->body->statements) : First::Use;
    }
    if (const Branches branches = branchesOf(statement, instantiation_); !branches.blocks.empty())
      return among(branches);
    const auto mentions = variable_.mentionsIn(statement.span);
    const bool mayRepeat = splitting_ == Splitting::HasDefault && statement.kind != ast::StmtKind::Assign;
    if ((mentions.size() != 1 && !mayRepeat) || countInitializations(statement) != mentions.size())
      return First::Use;
    if (!first_) first_ = mentions.front();
    return First::Initialize;
  }

  First among(const Branches& branches) {
    if (branches.testsMention(variable_)) return First::Use;
    bool isInitialized = false;
    std::vector<const ast::Block*> others;
    for (const ast::Block* block : branches.blocks) {
      const First first = block != nullptr ? in(block->statements) : First::Nothing;
      if (first == First::Use) return First::Use;
      isInitialized |= first == First::Initialize;
      if (first == First::Nothing) others.push_back(block);
    }
    if (!isInitialized) return First::Nothing;
    const auto goesOn = [&](const ast::Block* block) {
      return block == nullptr || !leaves(*block, instantiation_);
    };
    return std::ranges::any_of(others, goesOn) ? First::Use : First::Initialize;
  }

  bool returnsIt(const ast::Stmt& statement) {
    if (splitting_ != Splitting::OutFormal || statement.kind == ast::StmtKind::Proc ||
        statement.kind == ast::StmtKind::Aggregate)
      return false;
    bool found = statement.kind == ast::StmtKind::Return;
    const auto visit = [&](const ast::Stmt& child) { found = found || returnsIt(child); };
    if (statement.kind == ast::StmtKind::If || statement.kind == ast::StmtKind::Select) {
      for (const ast::Block* block : branchesOf(statement, instantiation_).blocks) {
        if (block != nullptr) visit(*block);
      }
    } else {
      ast::forEachChild(statement, [](const ast::Expr&) {}, visit);
    }
    return found;
  }

  size_t countInitializations(const ast::Stmt& statement) {
    const auto* assignment = statement.as<ast::Assign>();
    if (assignment != nullptr && assignment->op == "=" && isMention(*assignment->target, variable_)) return 1;
    size_t count = 0;
    if (assignment != nullptr || statement.kind == ast::StmtKind::Expression ||
        statement.kind == ast::StmtKind::Variables) {
      ast::forEachChild(
          statement, [&](const ast::Expr& child) { count = std::max(count, countOuts(child)); },
          [](const ast::Stmt&) {});
    }
    return count;
  }

  /// How many `out` arguments of one call are the variable.
  size_t countOuts(const ast::Expr& expr) {
    const auto* call = expr.as<ast::Call>();
    size_t own = 0;
    size_t inner = 0;
    for (size_t i = 0; call != nullptr && i < call->arguments.size(); ++i) {
      const ast::Expr& argument = *call->arguments[i].value;
      if (isMention(argument, variable_) && instantiation_.isOutArgument(*call, i)) ++own;
      inner = std::max(inner, countOuts(argument));
    }
    return std::max(own, inner);
  }

  const Binding& variable_;
  Instantiation& instantiation_;
  Splitting splitting_;
  std::optional<uint32_t> first_;
};

}  // namespace

std::optional<uint32_t> findInitialization(const Binding& variable, Statements following,
                                           Instantiation& instantiation, Splitting splitting) {
  return Search(variable, instantiation, splitting).run(following);
}

}  // namespace toyc::sema
