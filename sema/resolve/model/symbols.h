#pragma once

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "sema/lookahead/summary.h"
#include "sema/resolve/model/pattern.h"
#include "sema/resolve/model/sequence.h"
#include "sema/resolve/model/usage.h"

/// What declarations become.
namespace toyc::sema {

struct Closure;
struct Frame;
struct Instance;

enum class Progress : uint8_t { NotStarted, Started, Done, Failed };

struct Proc {
  const ast::ProcDecl* declaration = nullptr;
  Scope* scope = nullptr;
  /// The record or class whose body declares it.
  Aggregate* owner = nullptr;
  std::map<std::string, Instance*> instances;
  /// The type or pattern of `this`, once known.
  Value receiver;
  /// The record or class that the first formal's type names, or null; once known.
  std::optional<const Aggregate*> firstAggregate;
  /// The identifiers in its formals and its `where` clause, once known.
  std::optional<std::vector<Name>> namesInSignature;
  /// An interface declares it, for the types that have none of their own.
  bool isDefault = false;
  /// An iterator whose type is being sought, and whose calls of itself meanwhile yield nothing.
  bool skipsRecursion = false;
  /// Its body was deferred, and has been parsed.
  bool isCompleted = false;
  std::optional<Summary> knownSummary;

  const Summary& summary() {
    return knownSummary ? *knownSummary : knownSummary.emplace(summarize(*declaration));
  }

  bool isMethod() const {
    return declaration->procKind != ast::ProcKind::Operator &&
           (owner != nullptr || declaration->receiver != nullptr);
  }
};

using Procs = std::vector<Proc*>;

/// Something that ends with a scope. Its code is resolved then, once, if any way out needs it.
struct Cleanup {
  /// Null if lowering supplies the code.
  tree::Cleanup* node = nullptr;
  std::function<void()> resolve;
  /// How many exits the frame had when it was added.
  size_t exits = 0;
  /// False once it has been cancelled.
  bool isLive = true;
};

/// A module-level declaration. It is analyzed at its first use, and its code runs in its place.
struct Global {
  const ast::Stmt* statement = nullptr;
  Scope* scope = nullptr;
  Progress progress = Progress::NotStarted;
  tree::Block code;
  std::vector<Cleanup> cleanups;
  std::vector<Symbol*> tracked;
};

struct Symbol {
  enum class State : uint8_t {
    Ready,
    /// Declared with no value: its first assignment initializes it.
    Pending,
    /// A non-nilable `owned` whose object has gone elsewhere.
    Moved,
    /// Its declaration had an error, which has been reported.
    Broken,
  };

  Name name;
  Span span;
  Scope* scope = nullptr;
  Value value;
  State state = State::Ready;
  Intent intent = Intent::Const;
  bool isPrivate = false;
  bool isFormal = false;
  Procs procs;
  Aggregate* aggregate = nullptr;
  Global* global = nullptr;
  /// What a Pending symbol was declared as: a type, a pattern or None.
  std::unique_ptr<Value> declared;
  ir::Variable* pendingVariable = nullptr;
  /// Becomes active when that has its value.
  tree::NodeOf<tree::Cleanup>* release = nullptr;
  /// For a variable that holds its own value, the block that declares it.
  const tree::Block* block = nullptr;
  /// Something else may still refer to it after its last mention.
  bool isAliased = false;
  /// Some path has moved its object away.
  bool mayBeNil = false;
};

struct Import {
  const ast::Use* statement = nullptr;
  const ast::UseClause* clause = nullptr;
  /// The module, enum or imported symbol that the clause's path names.
  std::optional<Value> target;
  bool isResolving = false;
};

struct Scope {
  Scope* parent = nullptr;
  Module* module = nullptr;
  /// Null in a module.
  const Frame* frame = nullptr;
  /// Orders scopes by lifetime: an inner scope has a greater number than those around it.
  size_t serial = 0;
  std::unordered_map<Name, Symbol*> symbols;
  std::vector<Import> imports;
  /// The statements in which its names are visible: those of the block, module or proc.
  const std::vector<const ast::Stmt*>* statements = nullptr;
  /// Set on the formals of a generic proc: the procs that it cannot otherwise see are sought at its call.
  Instance* instance = nullptr;
  /// That of one iteration of a loop.
  bool repeats = false;
  /// Has `this`, whose members are visible too.
  bool hasReceiver = false;
  /// Its variables that are initialized after their declarations, by where that happens.
  std::multimap<uint32_t, Symbol*> splitVariables;
  /// The values that outer variables had when this parallel construct began.
  std::map<const Symbol*, const ir::Expr*> captures;
  /// Set on the scope of a parallel loop or task, whose outer variables are read-only.
  std::optional<Span> parallelHeader;
  const std::vector<ast::TaskIntent>* intents = nullptr;
  /// For each variable with a reduce intent, its operator.
  std::map<const Symbol*, Name> reductions;
  /// Where a class defines the operator, the object of it that gathers for the variable.
  std::map<const Symbol*, Value> reducers;
  Closure* closure = nullptr;
};

struct Module {
  const ast::Module* declaration = nullptr;
  Scope* scope = nullptr;
  /// The module that declares it, if any.
  Module* parent = nullptr;
  bool isLibrary = false;
  /// Whether its top-level code runs. Otherwise its variables are initialized only if they are used.
  bool runs = false;
};

/// One name in a field declaration.
struct FieldDeclaration {
  Name name;
  Span span;
  Intent intent = Intent::Var;
  const ast::Expr* type = nullptr;
  const ast::Expr* initializer = nullptr;
  Aggregate* owner = nullptr;
  /// A type or a param, or a value whose type each instantiation chooses.
  bool isGeneric = false;

  bool isStored() const { return intent != Intent::Type && intent != Intent::Param; }
};

struct Composite;

/// The declaration of a record or class, which may be generic.
struct Aggregate {
  const ast::Aggregate* declaration = nullptr;
  Scope* scope = nullptr;
  Progress progress = Progress::NotStarted;
  std::unordered_map<Name, Procs> methods;
  std::vector<FieldDeclaration> fields;
  /// The superclass: a pattern whose open arguments come first in `generics`.
  const Pattern* parent = nullptr;
  std::vector<const FieldDeclaration*> generics;
  std::map<std::string, Composite*> instances;
  /// Its `forwarding` statements and fields.
  std::vector<const ast::Stmt*> forwardings;
  /// One of those is being followed, and cannot lead back here.
  bool isForwarding = false;
};

/// An array in one of a record's fields that is declared over another.
struct Dependent {
  size_t domain;
  size_t field;
  /// Among `domainsIn` the field's type.
  size_t level;
};

/// A concrete record or class.
struct Composite {
  Aggregate* aggregate = nullptr;
  /// For a class, its borrowed reference.
  const Type* type = nullptr;
  std::vector<ir::Field>* fields = nullptr;
  ir::Class* irClass = nullptr;
  Composite* parent = nullptr;
  /// One for each of the aggregate's generics.
  Values arguments;
  /// Holds the type and param fields.
  Scope* scope = nullptr;
  Progress progress = Progress::NotStarted;
  /// One for each IR field; null for the count of references.
  std::vector<const FieldDeclaration*> declarations;
  std::vector<Dependent> dependents;

  /// Whether it, or a superclass, is an instance of this declaration.
  bool derivesFrom(const Aggregate* other) const {
    return aggregate == other || (parent != nullptr && parent->derivesFrom(other));
  }
};

struct Enumeration {
  const ast::Enum* declaration = nullptr;
  /// Empty for a constant with no integer value.
  std::vector<std::optional<int64_t>> values;
};

/// How one argument is passed. A variadic formal has one for each of its arguments.
struct Slot {
  /// Null for `this`.
  const ast::Formal* formal = nullptr;
  Intent intent = Intent::Default;
  /// The type or param itself; for data, a stand-in of the formal's type.
  Value value;
  /// Which argument fills it, counting the receiver; none for a default.
  std::optional<size_t> argument;
  /// Lower is a better match.
  int cost = 0;
  int generality = 0;
  /// How many arguments of a generic type the formal's type gives. More is a better match.
  int64_t givenArguments = 0;
  bool promotes = false;
  /// It takes its default, which is of another type, as a variable of the formal's type would.
  bool initializesDefault = false;
  /// In an instance, for a formal that it may write although the intent does not say so.
  Usage* usage = nullptr;
  /// The instance returns a reference to a part of that formal.
  bool isReturned = false;
  /// Something may change the argument during the call, so it is passed by its address however small it is.
  bool keepsAddress = false;
  /// The formal's variable is the caller's to make, and for an `inout` one to assign to the argument.
  bool isCopiedByCaller = false;
  /// For an object whose initializer is running: the class that it has until that ends.
  const ir::Class* exactClass = nullptr;

  bool isPassed() const {
    return intent != Intent::Type && intent != Intent::Param && value.is(ValueKind::Data);
  }
};

/// A proc with all of its generic formals chosen.
struct Instance {
  Proc* proc = nullptr;
  std::vector<Slot> slots;
  ir::Function* function = nullptr;
  Progress progress = Progress::NotStarted;
  /// A Type or param for such a proc; otherwise None, or a stand-in of the result's type.
  Value result;
  bool knowsResult = false;
  bool returnsPlace = false;
  bool neverReturns = false;
  /// Set if it returns what no function can: an iterator, or a type with bounds that are known only when it
  /// runs.
  const ast::Return* emittedAtCall = nullptr;
  /// The first call, for messages.
  Instance* caller = nullptr;
  Span callSpan;
  Scope* callScope = nullptr;
  /// The names that it looked up in `callScope`, and what it found. Another call shares the instance only if
  /// it finds the same.
  std::map<Name, std::vector<Procs>> foundAtCall;
  /// The same for the methods and operators that are declared away from their types.
  std::map<const Proc*, bool> seenAtCall;
  /// The parameters of the slots that have `keepsAddress`, and of those with an `exactClass`.
  std::set<const ir::Variable*> aliased;
  std::map<const ir::Variable*, const ir::Class*> exactClasses;
  /// The slots of each `ref` formal that it assigns a borrow, and of the formal that the borrow comes from.
  std::set<std::pair<size_t, size_t>> storedBorrows;
};

}  // namespace toyc::sema
