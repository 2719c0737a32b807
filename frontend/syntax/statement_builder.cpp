#include "frontend/syntax/statement_builder.h"

#include <algorithm>

#include "frontend/diagnostic_codes.h"

namespace toyc::syntax {

using namespace ast;

namespace {

template <class T>
T* mutableAs(Stmt* statement) {
  return statement->kind == T::kKind ? static_cast<T*>(statement) : nullptr;
}

/// Sets a flag if the statement is of the kind that has it.
template <class T>
bool setFlag(Stmt* statement, bool T::* flag) {
  T* node = mutableAs<T>(statement);
  if (node != nullptr) node->*flag = true;
  return node != nullptr;
}

/// Returns false if the keyword does not suit the declaration.
bool applyModifier(Name keyword, Stmt* declaration) {
  if (keyword == "config") return setFlag(declaration, &Variables::isConfig);
  if (keyword == "inline") return setFlag(declaration, &ProcDecl::isInline);
  if (keyword == "forwarding") return setFlag(declaration, &Variables::isForwarding);
  if (keyword == "override") return setFlag(declaration, &ProcDecl::isOverride);
  if (keyword == "export") {
    const auto* aggregate = declaration->as<Aggregate>();
    return setFlag(declaration, &ProcDecl::isExport) ||
           (aggregate != nullptr && aggregate->isClass && setFlag(declaration, &Aggregate::isExport));
  }
  if (keyword == "prototype") return setFlag(declaration, &Module::isPrototype);
  if (keyword == "extern") {
    return setFlag(declaration, &ProcDecl::isExtern) || setFlag(declaration, &Variables::isExtern) ||
           setFlag(declaration, &Aggregate::isExtern);
  }
  if (keyword == "public") setFlag(declaration, &Use::isPublic);
  declaration->isPrivate = keyword == "private";
  return true;
}

bool isEmptyStatement(const Stmt* statement) {
  const auto* block = statement->as<Block>();
  return block != nullptr && block->statements.empty() && block->attributes.empty();
}

Name stemOf(Name path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path.substr(0, path.rfind('.'));
}

}  // namespace

template <class T>
T* StatementBuilder::declare(Span span, Span name) {
  T* node = tree_.make(span, &T::name, tree_.text(name));
  node->nameSpan = name;
  return node;
}

void StatementBuilder::finishFile(Statements statements) {
  std::erase_if(statements, isEmptyStatement);
  std::vector<const Module*>& modules = tree_.file().modules;
  const auto isModule = [](const Stmt* statement) { return statement->kind == StmtKind::Module; };
  if (!statements.empty() && std::all_of(statements.begin(), statements.end(), isModule)) {
    for (const Stmt* statement : statements) modules.push_back(&statement->cast<Module>());
    return;
  }
  const SourceFile& source = tree_.source();
  auto* implicit =
      declare<Module>({source.id, 0, static_cast<uint32_t>(source.text.size())}, {source.id, 0, 0});
  implicit->name = stemOf(source.path);
  implicit->isImplicit = true;
  implicit->statements = std::move(statements);
  modules.push_back(implicit);
}

Block* StatementBuilder::block(Span span, Statements statements) {
  std::erase_if(statements, isEmptyStatement);
  return tree_.make(span, &Block::statements, std::move(statements));
}

Block* StatementBuilder::asBlock(Stmt* statement) {
  auto* braced = mutableAs<Block>(statement);
  return braced != nullptr && braced->attributes.empty() ? braced : block(statement->span, {statement});
}

Block* StatementBuilder::returning(Span span, const Expr* value) {
  return asBlock(tree_.make(span, &Return::value, value));
}

Stmt* StatementBuilder::evaluate(Span span, const Expr* value) {
  return tree_.make(span, &ExprStmt::value, value);
}

Stmt* StatementBuilder::assign(Span span, const Expr* target, Span op, const Expr* value) {
  auto* node = tree_.make(span, &Assign::op, tree_.text(op));
  node->target = target;
  node->value = value;
  return node;
}

If* StatementBuilder::ifHead(Span span, Pattern binding, const Expr* condition) {
  auto* node = tree_.make(span, &If::binding, std::move(binding));
  node->condition = condition;
  return node;
}

Stmt* StatementBuilder::branches(Span span, If* head, const Block* then, const Block* otherwise) {
  tree_.checkDepth(span);
  head->span = span;
  head->then = then;
  head->otherwise = otherwise;
  return head;
}

Stmt* StatementBuilder::select(Span span, const Expr* value, std::vector<When> cases) {
  const auto isOtherwise = [](const When& when) { return when.values.empty(); };
  const auto first = std::find_if(cases.begin(), cases.end(), isOtherwise);
  if (first != cases.end() && first + 1 != cases.end()) {
    tree_.report(kSyntax, first[1].body->span, "this case follows 'otherwise', which must come last");
  }
  auto* node = tree_.make(span, &Select::value, value);
  node->cases = std::move(cases);
  return node;
}

Stmt* StatementBuilder::whileLoop(Span span, const Expr* condition, const Block* body, bool testsLast,
                                  Pattern binding) {
  auto* node = tree_.make(span, &While::condition, condition);
  node->binding = std::move(binding);
  node->body = body;
  node->testsLast = testsLast;
  return node;
}

Stmt* StatementBuilder::loop(Span span, LoopHeader header, const Block* body) {
  auto* node = tree_.make(span, &Loop::header, std::move(header));
  node->body = body;
  return node;
}

Stmt* StatementBuilder::labelled(Span label, Stmt* loop) {
  auto* conditional = mutableAs<While>(loop);
  (conditional != nullptr ? conditional->label : static_cast<Loop*>(loop)->label) = tree_.text(label);
  return loop;
}

Stmt* StatementBuilder::on(Span span, const Expr* locale, const Block* body) {
  auto* node = tree_.make(span, &On::locale, locale);
  node->body = body;
  return node;
}

Stmt* StatementBuilder::serial(Span span, const Expr* condition, const Block* body) {
  auto* node = tree_.make(span, &Serial::condition, condition);
  node->body = body;
  return node;
}

Stmt* StatementBuilder::local(Span span, const Expr* condition, const Block* body) {
  // On one node the body is local either way, so the condition is only evaluated.
  auto* test = tree_.make(condition->span, &If::condition, condition);
  test->then = block(condition->span, {});
  return block(span, {test, body});
}

Stmt* StatementBuilder::manage(Span span, std::vector<Manager> managers, const Block* body) {
  auto* node = tree_.make(span, &Manage::managers, std::move(managers));
  node->body = body;
  return node;
}

Stmt* StatementBuilder::task(Span span, TaskKind kind, TaskIntents intents, const Block* body) {
  auto* node = tree_.make(span, &Task::taskKind, kind);
  node->intents = std::move(intents);
  node->body = body;
  return node;
}

Try* StatementBuilder::tryBlock(Span span, Span keyword, const Block* body, std::vector<Catch> catches) {
  auto* node = tree_.make(span, &Try::body, body);
  node->halts = tree_.text(keyword) == "try!";
  node->catches = std::move(catches);
  return node;
}

Stmt* StatementBuilder::tryStatement(Span span, Span keyword, const Stmt* statement) {
  Try* node = tryBlock(span, keyword, block(statement->span, {statement}), {});
  node->isBlock = false;
  return node;
}

Catch StatementBuilder::handler(Catch filter, const Block* body) {
  filter.body = body;
  return filter;
}

Attribute StatementBuilder::attribute(Span span, const Path& name, Arguments arguments) {
  Attribute result{span, {}, std::move(arguments)};
  for (const Name part : name) result.name.append(result.name.empty() ? "" : ".").append(part);
  return result;
}

Statements StatementBuilder::appended(Statements statements, Stmt* next) {
  // A semicolon after attributes does not part them from their statement.
  const auto* last = statements.empty() ? nullptr : statements.back()->as<Block>();
  if (last != nullptr && !last->attributes.empty() && tree_.text(last->span).ends_with(';')) {
    next->attributes.insert(next->attributes.begin(), last->attributes.begin(), last->attributes.end());
    next->span = join(last->span, next->span);
    statements.pop_back();
  }
  statements.push_back(next);
  return statements;
}

Stmt* StatementBuilder::attributed(Span span, Attribute attribute, Stmt* statement) {
  tree_.checkDepth(span);
  statement->span = span;
  statement->attributes.insert(statement->attributes.begin(), std::move(attribute));
  return statement;
}

void StatementBuilder::reportDangling(const Attribute& attribute) {
  tree_.report(kSyntax, attribute.span, "the attribute '@" + attribute.name + "' applies to nothing",
               "put it just before a loop or a declaration");
}

Variables* StatementBuilder::variables(Span span, Intent intent, std::vector<Declarator> declarators) {
  auto* node = tree_.make(span, &Variables::intent, intent);
  node->declarators = std::move(declarators);
  return node;
}

Stmt* StatementBuilder::placed(Span span, const Expr* locale, Variables* variables) {
  variables->span = span;
  variables->locale = locale;
  return variables;
}

ProcDecl* StatementBuilder::proc(Span span, ProcKind kind, Intent thisIntent, const Expr* receiver, Span name,
                                 Formals formals) {
  auto* node = declare<ProcDecl>(span, name);
  node->procKind = kind;
  node->thisIntent = thisIntent;
  node->receiver = receiver;
  node->hasParentheses = formals.has_value();
  if (formals) node->formals = std::move(*formals);
  return node;
}

ProcDecl* StatementBuilder::result(ProcDecl* proc, Intent intent, const Expr* type, bool throws,
                                   const Constraints& constraints) {
  proc->returnIntent = intent;
  proc->returnType = type;
  proc->throws = throws;
  proc->where = constraints.where;
  if (constraints.lender.valid()) proc->lender = tree_.text(constraints.lender);
  return proc;
}

Stmt* StatementBuilder::define(Span span, ProcDecl* proc, const Block* body) {
  tree_.checkDepth(span);
  proc->span = span;
  proc->body = body;
  return proc;
}

Stmt* StatementBuilder::aggregate(Span span, Span keyword, Span name, Expressions parents, Block* body) {
  auto* node = declare<Aggregate>(span, name);
  node->isClass = tree_.text(keyword) == "class";
  node->isUnion = tree_.text(keyword) == "union";
  node->isInterface = tree_.text(keyword) == "interface";
  node->parents = std::move(parents);
  node->members = std::move(body->statements);
  return node;
}

Stmt* StatementBuilder::enumeration(Span span, Span name, std::vector<Enumerator> enumerators) {
  auto* node = declare<Enum>(span, name);
  node->enumerators = std::move(enumerators);
  return node;
}

Stmt* StatementBuilder::module(Span span, Span name, Block* body) {
  auto* node = declare<Module>(span, name);
  node->statements = std::move(body->statements);
  return node;
}

Stmt* StatementBuilder::included(Span span, Span modifiers, Span name) {
  auto* node = declare<Module>(span, name);
  node->isIncluded = true;
  node->isPrivate = tree_.text(modifiers).starts_with("private");
  return node;
}

Stmt* StatementBuilder::forwarding(Span span, const Expr* target, UseClause members) {
  auto* node = tree_.make(span, &Forwarding::target, target);
  node->members = std::move(members);
  return node;
}

Stmt* StatementBuilder::implements(Span span, const Expr* type, const Expr* interface) {
  auto* node = tree_.make(span, &Implements::type, type);
  node->interface = interface;
  return node;
}

Stmt* StatementBuilder::use(Span span, UseClauses clauses, bool isImport) {
  auto* node = tree_.make(span, &Use::clauses, std::move(clauses));
  node->isImport = isImport;
  return node;
}

UseClause StatementBuilder::filtered(UseClause clause, Span keyword, Renames names) {
  clause.filter = tree_.text(keyword) == "only" ? UseClause::Filter::Only : UseClause::Filter::Except;
  clause.names = std::move(names);
  // `except *` hides every name, as an empty `only` does.
  if (clause.filter == UseClause::Filter::Except && clause.names.size() == 1 && clause.names[0].name == "*") {
    clause.filter = UseClause::Filter::Only;
    clause.names.clear();
  }
  return clause;
}

Stmt* StatementBuilder::modified(Span span, Span keyword, Stmt* declaration) {
  if (!applyModifier(tree_.text(keyword), declaration)) {
    tree_.report(kSyntax, keyword,
                 "'" + std::string(tree_.text(keyword)) + "' does not apply to this declaration");
  }
  declaration->span = span;
  return declaration;
}

Stmt* StatementBuilder::renamed(const Expr* name, Stmt* declaration) {
  auto* proc = mutableAs<ProcDecl>(declaration);
  if (const auto* literal = name->as<String>()) {
    if (proc != nullptr) proc->externName = literal->value;
    if (auto* aggregate = mutableAs<Aggregate>(declaration)) aggregate->externName = literal->value;
    if (auto* variables = mutableAs<Variables>(declaration)) variables->externName = literal->value;
  } else if (proc != nullptr && proc->isExtern) {
    proc->attributes.push_back({name->span, "extern.name", {{{}, name}}});
  } else {
    tree_.report(kSyntax, name->span, "only an 'extern proc' can compute its name", "write a string literal");
  }
  return declaration;
}

Stmt* StatementBuilder::externBlock(Span span) {
  const auto opening = static_cast<uint32_t>(tree_.text(span).find('{'));
  return tree_.make(span, &Require::code, Span{span.file, span.begin + opening + 1, span.end - 1});
}

}  // namespace toyc::syntax
