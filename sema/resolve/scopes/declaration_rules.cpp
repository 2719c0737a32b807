// The rules that a declaration can break by its text alone, whether or not anything uses it.

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "frontend/walk.h"
#include "sema/lookahead/paths.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/names.h"

namespace toyc::sema {
namespace {

bool isReserved(Name name) {
  return llvm::is_contained({"bool", "int", "uint", "real", "string", "void", "nothing"}, name);
}

bool holdsNamedQuery(const ast::Expr& type) {
  const auto* query = type.as<ast::Query>();
  bool found = query != nullptr && !query->name.empty();
  ast::forEachChild(
      type, [&](const ast::Expr& child) { found = found || holdsNamedQuery(child); },
      [](const ast::Stmt&) {});
  return found;
}

class Rules {
 public:
  explicit Rules(Context& context) : context_(context) {}

  void check(const ast::Stmt& statement, bool isMember) {
    if (const auto* proc = statement.as<ast::ProcDecl>()) check(*proc, isMember || proc->receiver != nullptr);
    if (const auto* variables = statement.as<ast::Variables>()) {
      for (const ast::Declarator& each : variables->declarators) check(each.pattern);
    }
    if (const auto* type = statement.as<ast::Aggregate>()) {
      check({type->nameSpan, type->name});
      checkFieldOrder(*type);
      checkMembers(*type);
    }
    if (const auto* use = statement.as<ast::Use>()) {
      for (const ast::UseClause& clause : use->clauses) check(clause, use->isImport);
    }
    if (const auto* type = statement.as<ast::Enum>()) {
      check({type->nameSpan, type->name});
      for (const ast::Enumerator& each : type->enumerators) check({each.span, each.name});
    }
    if (const auto* guarded = statement.as<ast::Try>()) checkCatches(*guarded);
    if (const auto* module = statement.as<ast::Module>()) checkSpecialProcs(*module);
    if (const auto* on = statement.as<ast::On>()) checkStaysInPlace(*on->body);
    if (const auto* select = statement.as<ast::Select>())
      require(!select->cases.empty(), select->value->span, "a 'select' needs at least one 'when'");
    if (const auto* task = statement.as<ast::Task>()) check(task->intents, true);
    if (const auto* loop = statement.as<ast::Loop>())
      check(loop->header.intents, loop->header.kind == ast::LoopKind::Coforall);
    ast::forEachChild(
        statement, [](const ast::Expr&) {},
        [&](const ast::Stmt& child) { check(child, statement.kind == ast::StmtKind::Aggregate); });
  }

 private:
  void require(bool holds, Span span, const std::string& message) {
    if (!holds) report(context_, {&code::kInvalidDeclaration, span, message});
  }

  void check(const ast::ProcDecl& proc, bool isMethod) {
    const Name name = proc.name;
    const std::string quoted = concat("'", name, "'");
    const auto demand = [&](bool holds, const std::string& message) {
      require(holds, proc.nameSpan, message);
    };
    if (isMethod && (name == "init" || name == "init=" || name == "postinit" || name == "deinit")) {
      demand(proc.hasParentheses, quoted + " needs parentheses");
      demand(!isReserved(ast::receiverName(proc)), concat("only a record or class can declare ", quoted));
      demand((proc.returnType == nullptr || (name != "deinit" && ast::isNamed(*proc.returnType, "void"))) &&
                 !summarize(proc).returnsValue,
             quoted + " cannot return a value");
      demand(name != "deinit" || !proc.throws, "'deinit' cannot throw");
      demand(name != "init=" || proc.formals.size() == 1, "'init=' takes exactly one argument");
      demand(name.starts_with("init") || proc.formals.empty(), quoted + " takes no arguments");
    }
    if (isMethod && name == "postinit" && proc.body != nullptr) checkInheritedPostinit(*proc.body, true);
    if (proc.procKind == ast::ProcKind::Operator) {
      const bool assigns =
          name.ends_with('=') && name != "==" && name != "!=" && name != "<=" && name != ">=";
      demand(!assigns || !summarize(proc).returnsValue, "an assignment operator cannot return a value");
      demand(name != ":" || proc.formals.size() == 2, "a cast operator takes a value and a type");
    }
    demand(isMethod || proc.thisIntent == Intent::Default,
           concat(quoted, " is no method, so it has no 'this' to give an intent"));
    demand(isMethod || !proc.isOverride, concat(quoted, " is no method, so it overrides nothing"));
    demand(proc.procKind != ast::ProcKind::Iterator || proc.returnIntent != Intent::Param,
           "an iterator cannot yield params");
    demand(std::ranges::count(proc.formals, true, &ast::Formal::isVariadic) <= 1,
           "only one formal can take a variable number of arguments");
    for (const ast::Formal& formal : proc.formals) {
      require(!formal.isVariadic || formal.pattern.elements.empty(), formal.span,
              "a formal that takes a variable number of arguments needs one name");
      require(formal.intent == Intent::Default || formal.pattern.elements.empty(), formal.span,
              "a tuple of names takes no intent");
      require(formal.intent != Intent::Out || formal.type == nullptr ||
                  formal.type->kind == ast::ExprKind::Query ||
                  !ast::holds(*formal.type, ast::ExprKind::Query),
              formal.span,
              "the type of an 'out' formal does not come from its argument, so it can hold no query");
      const bool isGeneric = formal.intent == Intent::Type || formal.intent == Intent::Param ||
                             formal.isVariadic || (formal.type == nullptr && formal.defaultValue == nullptr);
      require(!proc.isExport || !isGeneric, formal.span, "an exported proc cannot be generic");
      checkDefault(proc, formal);
    }
    demand(!proc.isExport || !proc.isInline, "an exported proc cannot be 'inline'");
    if (proc.isExport && !isMethod)
      demand(exported_.insert(proc.externName.empty() ? name : proc.externName).second,
             concat("a proc is exported as ", quoted, " already"));

    demand(!proc.isExport || proc.where == nullptr, "an exported proc cannot have a 'where' clause");
    demand(!proc.isExtern || proc.procKind != ast::ProcKind::Iterator, "an iterator cannot be 'extern'");
    const auto isTag = [](const ast::Formal& formal) { return formal.pattern.name == "tag"; };
    if (proc.procKind == ast::ProcKind::Iterator && proc.body != nullptr &&
        std::ranges::none_of(proc.formals, isTag))
      checkSerialYields(*proc.body, false);
    if (proc.returnIntent == Intent::Param && proc.body != nullptr) checkParamLoops(*proc.body);
  }

  /// A default sees the formals before its own, and an `out` one has no value yet.
  void checkDefault(const ast::ProcDecl& proc, const ast::Formal& formal) {
    if (formal.defaultValue == nullptr) return;
    for (const Mention& mention : context_.names.bindings(proc.span).mentionsIn(formal.defaultValue->span)) {
      for (const ast::Formal& other : proc.formals) {
        if (mention.binding == nullptr || mention.binding->declaration != other.pattern.span) continue;
        if (&other >= &formal) reportEarlyUse(other.pattern, mention.span);
        require(other.intent != Intent::Out, mention.span,
                concat("the 'out' formal '", mention.name, "' has no value here"));
      }
    }
  }

  void checkSerialYields(const ast::Stmt& statement, bool isInTask) {
    if (statement.kind == ast::StmtKind::Proc || statement.kind == ast::StmtKind::Aggregate) return;
    require(!isInTask || statement.kind != ast::StmtKind::Yield, statement.span,
            "only a parallel iterator, which has a 'tag', can yield from a task or a 'forall'");
    const auto* loop = statement.as<ast::Loop>();
    const auto* task = statement.as<ast::Task>();
    isInTask |= (loop != nullptr && (loop->header.kind == ast::LoopKind::Forall ||
                                     loop->header.kind == ast::LoopKind::Coforall)) ||
                (task != nullptr && task->taskKind != ast::TaskKind::Sync);
    ast::forEachChild(
        statement, [](const ast::Expr&) {},
        [&](const ast::Stmt& child) { checkSerialYields(child, isInTask); });
  }

  /// The superclass's `postinit` runs exactly once. Returns whether this statement calls it.
  bool checkInheritedPostinit(const ast::Stmt& statement, bool runsOnce) {
    using enum ast::StmtKind;
    if (const ast::Call* call = ast::callOf(statement)) {
      const auto* member = call->callee->as<ast::Member>();
      const bool calls =
          member != nullptr && member->name == "postinit" && ast::isNamed(*member->object, "super");
      require(!calls || runsOnce, statement.span,
              "'super.postinit()' must run once, so it cannot be in a loop or a task, or after another");
      return calls;
    }
    if (statement.kind == Proc || statement.kind == Aggregate) return false;
    if (const auto* branch = statement.as<ast::If>()) {
      const bool calls = checkInheritedPostinit(*branch->then, runsOnce);
      require(calls == (branch->otherwise != nullptr && checkInheritedPostinit(*branch->otherwise, runsOnce)),
              branch->condition->span, "only one of these branches calls 'super.postinit()'");
      return calls;
    }
    runsOnce &= !llvm::is_contained({Loop, While, Task}, statement.kind);
    bool calls = false;
    ast::forEachChild(
        statement, [](const ast::Expr&) {},
        [&](const ast::Stmt& child) {
          calls |= checkInheritedPostinit(child, runsOnce && (!calls || statement.kind == Select));
        });
    return calls;
  }

  void checkStaysInPlace(const ast::Block& body) {
    for (const ast::Stmt* statement : body.statements) {
      const ast::Call* call = ast::callOf(*statement);
      require(
          statement->kind != ast::StmtKind::InitThis && (call == nullptr || delegationTarget(*call).empty()),
          statement->span, "'init this' and calls of other initializers cannot be inside 'on'");
    }
  }

  void checkCatches(const ast::Try& statement) {
    for (size_t i = 0; i + 1 < statement.catches.size(); ++i)
      require(statement.catches[i].type != nullptr, statement.catches[i + 1].body->span,
              "an earlier 'catch' takes every error, so this one can never run");
  }

  void checkParamLoops(const ast::Stmt& statement) {
    if (statement.kind == ast::StmtKind::Proc || statement.kind == ast::StmtKind::Aggregate) return;
    const auto* loop = statement.as<ast::Loop>();
    require(statement.kind != ast::StmtKind::While &&
                (loop == nullptr || loop->header.kind == ast::LoopKind::ForParam),
            statement.span, "a proc that returns a param can only loop with 'for param'");
    ast::forEachChild(
        statement, [](const ast::Expr&) {}, [&](const ast::Stmt& child) { checkParamLoops(child); });
  }

  void checkSpecialProcs(const ast::Module& module) {
    for (const ast::Stmt* statement : module.statements) {
      const auto* proc = statement->as<ast::ProcDecl>();
      if (proc == nullptr || proc->receiver != nullptr) continue;
      require(proc->name != "deinit" || proc->hasParentheses, proc->nameSpan, "'deinit' needs parentheses");
      require(proc->body != nullptr || proc->isExtern, proc->nameSpan,
              concat("'", proc->name, "' has no body, and is not 'extern'"));
      require(
          proc->name != "main" || (proc->returnIntent != Intent::Param && proc->returnIntent != Intent::Type),
          proc->nameSpan, "'main' cannot return a param or a type");
    }
  }

  void checkMembers(const ast::Aggregate& type) {
    using enum ast::StmtKind;
    for (const ast::Stmt* member : type.members) {
      const auto* block = member->as<ast::Block>();
      const bool isEmpty = block != nullptr && block->statements.empty();
      require(isEmpty || llvm::is_contained({Variables, Proc, Aggregate, Enum, Forwarding, Use, Implements},
                                            member->kind),
              member->span, "the body of a type holds only declarations");
      if (const auto* proc = member->as<ast::ProcDecl>(); proc != nullptr && !type.isInterface) {
        require(proc->receiver == nullptr, proc->nameSpan, "a method inside its type does not name the type");
        require(proc->name != type.name, proc->nameSpan,
                "a method cannot have the name of its type: an initializer is called 'init'");
        require(proc->name != "init=" || !type.isClass, proc->nameSpan, "a class has no 'init='");
      }
      const auto* fields = member->as<ast::Variables>();
      for (size_t i = 0; fields != nullptr && i < fields->declarators.size(); ++i) {
        const ast::Declarator& field = fields->declarators[i];
        require(field.type == nullptr || !ast::isNamed(*field.type, "void"), field.pattern.span,
                "a field cannot have the type 'void': use 'nothing'");
        require(field.type == nullptr || !holdsNamedQuery(*field.type), field.pattern.span,
                "only a formal's type can ask for a name: write a bare '?'");
      }
    }
  }

  void check(const ast::Pattern& pattern) {
    for (const ast::Pattern& element : pattern.elements) check(element);
    require(!isReserved(pattern.name), pattern.span, concat("the name '", pattern.name, "' is reserved"));
    const Binding* binding = context_.names.bindings(pattern.span).declaredAt(pattern.span);
    if (binding != nullptr && binding->earlyUse.valid()) reportEarlyUse(pattern, binding->earlyUse);
  }

  /// A field's type and default see only the fields before it.
  void checkFieldOrder(const ast::Aggregate& type) {
    const Bindings& bindings = context_.names.bindings(type.span);
    for (const ast::Stmt* member : type.members) {
      if (member->kind != ast::StmtKind::Variables) continue;
      for (const Mention& mention : bindings.mentionsIn(member->span)) {
        const Span declaration = mention.binding != nullptr ? mention.binding->declaration : Span();
        if (!isWithin(declaration, type.span) || declaration.begin < mention.span.begin) continue;
        const auto* later = from(type.members, declaration.begin).front()->as<ast::Variables>();
        if (later != nullptr && later->intent != Intent::Type && later->intent != Intent::Param)
          reportEarlyUse({declaration, mention.name}, mention.span);
      }
    }
  }

  void reportEarlyUse(const ast::Pattern& name, Span use) {
    report(context_, {&code::kUninitialized,
                      use,
                      concat("'", name.name, "' is used before its declaration"),
                      {{name.span, "it is declared here"}}});
  }

  void check(const ast::UseClause& clause, bool isImport) {
    for (size_t i = 1; i < clause.path.size(); ++i) {
      const Name before = clause.path[i - 1];
      require(
          (clause.path[i] != "this" && clause.path[i] != "super") || before == "this" || before == "super",
          clause.span, concat("'", clause.path[i], "' can only begin a path"));
    }
    require(
        clause.path.size() > 1 || clause.path[0] != "this" || clause.filter != ast::UseClause::Filter::None,
        clause.span, "'this' can only begin a longer path");

    require(clause.filter != ast::UseClause::Filter::Except || !clause.names.empty(), clause.span,
            "'except' needs a name");
    require(!isImport || clause.alias != "_", clause.span, "an 'import' needs a name");
    std::map<Name, Name> originals;
    for (const ast::Rename& each : clause.names) {
      const Name name = each.alias.empty() ? each.name : each.alias;
      require(originals.try_emplace(name, each.name).first->second == each.name, each.span,
              concat("this list gives two things the name '", name, "'"));
      require(each.alias != "_", each.span, "a name in this list cannot be renamed to '_'");
      require(each.alias.empty() || clause.filter == ast::UseClause::Filter::Only, each.span,
              "'except' cannot rename");
    }
  }

  void check(const std::vector<ast::TaskIntent>& intents, bool isOfTasks) {
    for (const ast::TaskIntent& each : intents) {
      const Intent intent = each.intent;
      require(!isOfTasks || (each.type == nullptr && each.initializer == nullptr), each.span,
              "only a 'forall' or 'foreach' declares variables in its 'with' clause: declare this one in the "
              "task");
      require(intent != Intent::Out && intent != Intent::InOut && intent != Intent::Param &&
                  intent != Intent::Type,
              each.span, "a 'with' clause takes 'ref', 'const', 'in', 'var' and 'reduce' intents");
    }
  }

  Context& context_;
  std::set<Name> exported_;
};

}  // namespace

void checkDeclarations(Context& context, const ast::Module& module) { Rules(context).check(module, false); }

}  // namespace toyc::sema
