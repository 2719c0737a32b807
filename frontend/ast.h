#pragma once

#include <cassert>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/source.h"

/// The syntax tree. Types are expressions. Names and operators are views of text that outlives the tree.
namespace toyc::ast {

using Name = std::string_view;

enum class ExprKind : uint8_t {
  Identifier,
  Integer,
  Real,
  Imaginary,
  Bool,
  String,
  Nil,
  Query,
  Unary,
  Binary,
  Range,
  Call,
  Member,
  Tuple,
  Expand,
  ArrayLiteral,
  DomainLiteral,
  Zip,
  New,
  Decorated,
  Conditional,
  Loop,
  Reduce,
  Proc,
  Try,
  Let,
};

enum class StmtKind : uint8_t {
  Block,
  Expression,
  Assign,
  Variables,
  Proc,
  Aggregate,
  Enum,
  Module,
  Use,
  Require,
  If,
  Select,
  While,
  Loop,
  Break,
  Continue,
  Return,
  Yield,
  Delete,
  On,
  Task,
  Defer,
  Throw,
  Try,
  InitThis,
  Serial,
  Manage,
  Forwarding,
  Implements,
};

struct Node {
  Span span;
  virtual ~Node() = default;
};

template <class KindType>
struct Kinded : Node {
  KindType kind{};

  template <class T>
  const T* as() const {
    return kind == T::kKind ? static_cast<const T*>(this) : nullptr;
  }
  template <class T>
  const T& cast() const {
    assert(kind == T::kKind);
    return static_cast<const T&>(*this);
  }
};

struct Expr : Kinded<ExprKind> {
  bool parenthesized = false;
};

/// A call's argument, `value` or `name = value`.
struct Argument {
  Name name;
  const Expr* value = nullptr;
};

/// `@gpu.blockSize(64)` has the name "gpu.blockSize".
struct Attribute {
  Span span;
  std::string name;
  std::vector<Argument> arguments;
};

/// A statement's span starts at its first attribute.
struct Stmt : Kinded<StmtKind> {
  std::vector<Attribute> attributes;
  bool isPrivate = false;
};

template <ExprKind Kind>
struct ExprOf : Expr {
  static constexpr ExprKind kKind = Kind;
  ExprOf() { kind = Kind; }
};

template <StmtKind Kind>
struct StmtOf : Stmt {
  static constexpr StmtKind kKind = Kind;
  StmtOf() { kind = Kind; }
};

/// A declared name, `_`, or a tuple of patterns (then `name` is empty).
struct Pattern {
  Span span;
  Name name;
  std::vector<Pattern> elements;
};

/// How a formal, a variable, a task variable, `this` or a result is bound.
enum class Intent : uint8_t {
  Default,
  Var,
  Const,
  ConstIn,
  ConstRef,
  In,
  Out,
  InOut,
  Ref,
  Param,
  Type,
  Reduce
};

/// One entry of a `with` clause. It declares a task-private variable when it has a type or an initializer.
struct TaskIntent {
  Span span;
  Intent intent = Intent::Default;
  Name name;
  Name reduction;
  const Expr* type = nullptr;
  const Expr* initializer = nullptr;
};

/// `Bracket` is `[i in D] ...`.
enum class LoopKind : uint8_t { For, ForParam, Foreach, Forall, Coforall, Bracket };

/// `span` runs from the keyword to the end of the iterand or `with` clause. With no index, `index` is `_`.
/// `[a, b] x` has a DomainLiteral of a and b as its iterand, and `[] x` has none.
struct LoopHeader {
  Span span;
  LoopKind kind = LoopKind::For;
  bool hasIndex = false;
  Pattern index;
  const Expr* iterand = nullptr;
  std::vector<TaskIntent> intents;

  bool isDataParallel() const {
    return kind == LoopKind::Foreach || kind == LoopKind::Forall || kind == LoopKind::Bracket;
  }
};

struct Block;
struct ProcDecl;
struct Variables;

// Expressions

/// Also `this`, `super`, `noinit`, `_`, and the names of built-in types (`int`, `domain`, `owned`...).
struct Identifier : ExprOf<ExprKind::Identifier> {
  Name name;
};
struct Integer : ExprOf<ExprKind::Integer> {
  uint64_t value = 0;
};
struct Real : ExprOf<ExprKind::Real> {
  double value = 0;
};
struct Imaginary : ExprOf<ExprKind::Imaginary> {
  double value = 0;
};
struct Bool : ExprOf<ExprKind::Bool> {
  bool value = false;
};
/// `value` has its escapes decoded.
struct String : ExprOf<ExprKind::String> {
  std::string value;
};
struct Nil : ExprOf<ExprKind::Nil> {};
/// `?t`, or a bare `?` with an empty name.
struct Query : ExprOf<ExprKind::Query> {
  Name name;
};

/// Prefix `+ - ! ~`, and the postfix operators, spelled "postfix!" and "postfix?".
struct Unary : ExprOf<ExprKind::Unary> {
  Name op;
  const Expr* operand = nullptr;
};

/// Includes the cast `:`, and `implements`, `by`, `#` and `align`.
struct Binary : ExprOf<ExprKind::Binary> {
  Name op;
  const Expr* left = nullptr;
  const Expr* right = nullptr;
};

/// Either bound may be null. `excludesHigh` is `..<`.
struct Range : ExprOf<ExprKind::Range> {
  const Expr* low = nullptr;
  const Expr* high = nullptr;
  bool excludesHigh = false;
};

/// `f(x)` or `f[x]`.
struct Call : ExprOf<ExprKind::Call> {
  const Expr* callee = nullptr;
  std::vector<Argument> arguments;
  bool usesBrackets = false;
};

/// `object.name`, where the name may be a keyword such as `type`, `domain`, `locale`, `init` or `this`.
struct Member : ExprOf<ExprKind::Member> {
  const Expr* object = nullptr;
  Name name;
  Span nameSpan;
};

struct Tuple : ExprOf<ExprKind::Tuple> {
  std::vector<const Expr*> elements;
};
/// `(...tuple)`.
struct Expand : ExprOf<ExprKind::Expand> {
  const Expr* tuple = nullptr;
};
/// `[1, 2; 3, 4]` has its elements in row-major order, and the shape (2, 2). A plain list has no shape.
struct ArrayLiteral : ExprOf<ExprKind::ArrayLiteral> {
  std::vector<const Expr*> elements;
  std::vector<size_t> shape;
};
struct DomainLiteral : ExprOf<ExprKind::DomainLiteral> {
  std::vector<const Expr*> ranges;
};
struct Zip : ExprOf<ExprKind::Zip> {
  std::vector<const Expr*> operands;
};

/// `new owned M.C(x)` has the management "owned", the type `M.C` and one argument.
struct New : ExprOf<ExprKind::New> {
  Name management;
  const Expr* type = nullptr;
  std::vector<Argument> arguments;
  bool nilable = false;
};

/// `owned`, `shared`, `borrowed`, `unmanaged`, `atomic` or `sync` before a type.
struct Decorated : ExprOf<ExprKind::Decorated> {
  Name keyword;
  const Expr* type = nullptr;
};

/// `otherwise` is null only in the body of a loop expression, where the condition filters.
struct Conditional : ExprOf<ExprKind::Conditional> {
  const Expr* condition = nullptr;
  const Expr* then = nullptr;
  const Expr* otherwise = nullptr;
};

/// A loop expression. An array type `[D] T` is a Bracket loop whose body is a type; `[]` and `[D]` have no
/// body.
struct LoopExpr : ExprOf<ExprKind::Loop> {
  LoopHeader header;
  const Expr* body = nullptr;
};

/// `op reduce operand` or `op scan operand`.
struct Reduce : ExprOf<ExprKind::Reduce> {
  Name op;
  const Expr* operand = nullptr;
  bool isScan = false;
};

/// An anonymous proc, or a proc type when the declaration has no body.
struct ProcExpr : ExprOf<ExprKind::Proc> {
  const ProcDecl* proc = nullptr;
};

struct TryExpr : ExprOf<ExprKind::Try> {
  const Expr* operand = nullptr;
  bool halts = false;
};

struct Let : ExprOf<ExprKind::Let> {
  const Variables* variables = nullptr;
  const Expr* body = nullptr;
};

// Statements. A body written with `do` or `then` is a Block of one statement.

/// Also `local { }` and the empty statement.
struct Block : StmtOf<StmtKind::Block> {
  std::vector<const Stmt*> statements;
};
struct ExprStmt : StmtOf<StmtKind::Expression> {
  const Expr* value = nullptr;
};

/// `op` is "=", a compound form such as "+=", "<=>" or "reduce=".
struct Assign : StmtOf<StmtKind::Assign> {
  Name op;
  const Expr* target = nullptr;
  const Expr* value = nullptr;
};

/// In `var a, b: int = 1`, `a` has neither type nor initializer: it shares those of the next that has one.
struct Declarator {
  Pattern pattern;
  const Expr* type = nullptr;
  const Expr* initializer = nullptr;
};

/// `intent` is Var, Const, Ref, ConstRef, Param or Type. `locale` is set by `on loc var x`.
struct Variables : StmtOf<StmtKind::Variables> {
  Intent intent = Intent::Var;
  bool isConfig = false;
  /// A field declared `forwarding var`.
  bool isForwarding = false;
  bool isExtern = false;
  std::string externName;
  const Expr* locale = nullptr;
  std::vector<Declarator> declarators;
};

/// `count` is what follows the dots of a variadic formal: null, a Query or a param.
struct Formal {
  Span span;
  Intent intent = Intent::Default;
  Pattern pattern;
  const Expr* type = nullptr;
  const Expr* defaultValue = nullptr;
  bool isVariadic = false;
  const Expr* count = nullptr;
};

enum class ProcKind : uint8_t { Proc, Iterator, Operator };

/// `name` may be "init", "init=", "deinit", "this", "these" or an operator. `receiver` is the `T` of
/// `proc T.f()` or `proc (T).f()`. `proc f() do return x;` has a Block as its body, like any other.
struct ProcDecl : StmtOf<StmtKind::Proc> {
  ProcKind procKind = ProcKind::Proc;
  Name name;
  Span nameSpan;
  const Expr* receiver = nullptr;
  Intent thisIntent = Intent::Default;
  bool hasParentheses = true;
  std::vector<Formal> formals;
  Intent returnIntent = Intent::Default;
  const Expr* returnType = nullptr;
  const Expr* where = nullptr;
  /// From `lifetime return x`: the only formal, or else the outer variable, that the result borrows from.
  Name lender;
  mutable const Block* body = nullptr;
  /// Where the body is, if `parseOutline` has left it for later. Until `parseBody`, the block is empty.
  Span deferredBody;
  bool throws = false;
  bool isInline = false;
  bool isOverride = false;
  bool isExtern = false;
  bool isExport = false;
  /// The name in C of an extern or exported proc, if that differs.
  std::string externName;
};

/// A record, a class, a union or an interface. `parents` lists a superclass and interfaces.
struct Aggregate : StmtOf<StmtKind::Aggregate> {
  Name name;
  Span nameSpan;
  bool isClass = false;
  bool isUnion = false;
  bool isInterface = false;
  bool isExtern = false;
  bool isExport = false;
  std::string externName;
  std::vector<const Expr*> parents;
  std::vector<const Stmt*> members;
};

struct Enumerator {
  Span span;
  Name name;
  const Expr* value = nullptr;
};

struct Enum : StmtOf<StmtKind::Enum> {
  Name name;
  Span nameSpan;
  std::vector<Enumerator> enumerators;
};

struct Module : StmtOf<StmtKind::Module> {
  Name name;
  Span nameSpan;
  /// Made for a file that has code outside any module, and named after the file.
  bool isImplicit = false;
  /// Declared by `include module`: its statements are in a file of its own.
  bool isIncluded = false;
  /// An error that nothing handles halts the program, as it does in an implicit module.
  bool isPrototype = false;
  std::vector<const Stmt*> statements;
};

/// `name`, or `name as alias`.
struct Rename {
  Span span;
  Name name;
  Name alias;
};

/// `use A.B as C only x, y as z`. `import A.{x, y}` has the path A and the filter Only.
struct UseClause {
  enum class Filter : uint8_t { None, Only, Except };
  Span span;
  std::vector<Name> path;
  Name alias;
  Filter filter = Filter::None;
  std::vector<Rename> names;
};

struct Use : StmtOf<StmtKind::Use> {
  bool isImport = false;
  bool isPublic = false;
  std::vector<UseClause> clauses;
};

/// Also `extern { }`, which has no files: `code` is then the C between its braces.
struct Require : StmtOf<StmtKind::Require> {
  std::vector<const Expr*> files;
  Span code;
};

/// `binding` is the `x` of `if const x = nilable`.
struct If : StmtOf<StmtKind::If> {
  Pattern binding;
  const Expr* condition = nullptr;
  const Block* then = nullptr;
  const Block* otherwise = nullptr;
};

/// `otherwise` has no values.
struct When {
  std::vector<const Expr*> values;
  const Block* body = nullptr;
};

struct Select : StmtOf<StmtKind::Select> {
  const Expr* value = nullptr;
  std::vector<When> cases;
};

struct While : StmtOf<StmtKind::While> {
  Name label;
  /// As that of an If.
  Pattern binding;
  const Expr* condition = nullptr;
  const Block* body = nullptr;
  bool testsLast = false;
};

struct Loop : StmtOf<StmtKind::Loop> {
  Name label;
  LoopHeader header;
  const Block* body = nullptr;
};

struct Break : StmtOf<StmtKind::Break> {
  Name label;
};
struct Continue : StmtOf<StmtKind::Continue> {
  Name label;
};
struct Return : StmtOf<StmtKind::Return> {
  const Expr* value = nullptr;
};
struct Yield : StmtOf<StmtKind::Yield> {
  const Expr* value = nullptr;
};
struct Delete : StmtOf<StmtKind::Delete> {
  std::vector<const Expr*> objects;
};

struct On : StmtOf<StmtKind::On> {
  const Expr* locale = nullptr;
  const Block* body = nullptr;
};

enum class TaskKind : uint8_t { Begin, Cobegin, Sync };

struct Task : StmtOf<StmtKind::Task> {
  TaskKind taskKind = TaskKind::Begin;
  std::vector<TaskIntent> intents;
  const Block* body = nullptr;
};

struct Defer : StmtOf<StmtKind::Defer> {
  const Block* body = nullptr;
};
struct Throw : StmtOf<StmtKind::Throw> {
  const Expr* error = nullptr;
};

/// Both the name and the type are optional.
struct Catch {
  Pattern binding;
  const Expr* type = nullptr;
  const Block* body = nullptr;
};

/// `try statement;` has `isBlock` false, and declares into the enclosing scope.
struct Try : StmtOf<StmtKind::Try> {
  bool halts = false;
  bool isBlock = true;
  const Block* body = nullptr;
  std::vector<Catch> catches;
};

struct InitThis : StmtOf<StmtKind::InitThis> {};

/// The condition may be null.
struct Serial : StmtOf<StmtKind::Serial> {
  const Expr* condition = nullptr;
  const Block* body = nullptr;
};

/// `expression as intent name`, where the name and the intent are optional.
struct Manager {
  const Expr* value = nullptr;
  Intent intent = Intent::Default;
  Pattern resource;
};

struct Manage : StmtOf<StmtKind::Manage> {
  std::vector<Manager> managers;
  const Block* body = nullptr;
};

/// `forwarding target only a, b;` in a record or class. Only the filter and names of `members` are used.
struct Forwarding : StmtOf<StmtKind::Forwarding> {
  const Expr* target = nullptr;
  UseClause members;
};

/// `type implements interface;`, or `implements interface(type);`.
struct Implements : StmtOf<StmtKind::Implements> {
  const Expr* type = nullptr;
  const Expr* interface = nullptr;
};

/// The syntax of one file, and the owner of its nodes.
struct File {
  uint32_t id = 0;
  std::vector<const Module*> modules;
  std::vector<std::unique_ptr<Node>> nodes;
};

}  // namespace toyc::ast
