#pragma once

#include <optional>
#include <string>

#include "ir/builder.h"
#include "runtime/abi.h"

/// The resolved tree: one instantiation of a proc, with nothing left to decide. Each name has become a
/// variable, each call has its target, and each conversion, copy and release is written out once. What has an
/// effect, or steers control, is a node. The operands of nodes are the typed expressions that the IR has too,
/// which have no effects and which fold: that is how params are computed.
namespace toyc::sema::tree {

using ir::Exprs;

struct Node;
using Block = std::vector<Node*>;

// Variables and calls

/// The source names a variable whose value could be moved. That keeps it alive, even if nothing reads it.
struct Mention {
  ir::Variable* variable = nullptr;
};

/// With no `value` it holds nothing yet. A reference stands for the place `value`.
struct Declare {
  ir::Variable* variable = nullptr;
  const ir::Expr* value = nullptr;
};

/// Declares a reference to storage in the shared heap, which ends with the enclosing Region.
struct HeapVariable {
  ir::Variable* variable = nullptr;
  /// A kernel keeps the value to itself.
  bool mayBeInKernel = false;
};

/// Copies the bytes.
struct Assign {
  const ir::Expr* place = nullptr;
  const ir::Expr* value = nullptr;
};

/// Halts unless the condition holds. The message is from `checkMessage`.
struct Check {
  const ir::Expr* condition = nullptr;
  std::string message;
  Exprs values;
};

struct Primitive {
  ir::Intrinsic intrinsic = ir::Intrinsic::Fence;
  Exprs operands;
  ir::Variable* result = nullptr;
  ir::MemoryOrder order = ir::MemoryOrder::Sequential;
  std::string_view text;
};

struct RuntimeCall {
  std::string_view symbol;
  Exprs arguments;
  ir::Variable* result = nullptr;
  /// The code of the reason that keeps a loop which reaches it off the GPU.
  std::string_view reason;
};

/// Where an error goes. With no `slot` it halts the program. Otherwise it is stored there, and control goes
/// to the label of a Try or a Region, or with label 0 to the caller.
struct Handler {
  const ir::Expr* slot = nullptr;
  uint32_t label = 0;
};

/// The argument for a reference parameter is a place. The callee owns the argument for an `in` formal.
struct Call {
  ir::Function* target = nullptr;
  Exprs arguments;
  ir::Variable* result = nullptr;
  /// Runs the implementation for the class of the first argument.
  bool dispatches = false;
  /// Set if the target throws.
  std::optional<Handler> handler;
  bool isInParallelLoop = false;
};

// Ownership

enum class When : uint8_t { Always, OnError, OnSuccess };

/// From here on, `code` runs on each way out of the enclosing Region on which this is active, newest first.
struct Cleanup {
  Block code;
  When when = When::Always;
  /// The variable that it releases, if that is all it does.
  ir::Variable* variable = nullptr;
  bool startsActive = true;
  /// It is a DomainLink, which most likely comes to nothing.
  bool isFree = false;
};

/// Turns a cleanup on or off for the rest of this path.
struct Toggle {
  const Cleanup* cleanup = nullptr;
  bool isActive = false;
};

/// Takes the value of a local variable. If nothing needs the variable afterwards, the value moves, and
/// `release` is turned off. Otherwise it is `copied`. `code` prepares the one or computes the other.
/// `result`, if any, stands for it.
struct Copy {
  ir::Variable* source = nullptr;
  const Cleanup* release = nullptr;
  ir::Variable* result = nullptr;
  bool isMove = false;
  Block code;
  const ir::Expr* copied = nullptr;
};

/// Counts one more reference to a string or a `shared` object.
struct Retain {
  const ir::Expr* value = nullptr;
};

/// Ends a value. `function` deletes an object, by dispatch, or releases the parts of an aggregate; it is null
/// for a string, and for an array of plain elements.
struct Release {
  const ir::Expr* place = nullptr;
  ir::Function* function = nullptr;
};

/// Gives a new `shared` object its first reference.
struct StartCounting {
  const ir::Expr* reference = nullptr;
};

// Arrays

/// Declares an array in the heap, whose elements have no values yet.
struct NewArray {
  ir::Variable* variable = nullptr;
  const ir::Expr* domain = nullptr;
  Exprs sizes;
  /// For messages; may be empty.
  std::string name;
};

/// Finds the `positions`, counted from 0, of an array's element.
struct Subscript {
  const ir::Expr* array = nullptr;
  Exprs indices;
  /// The first index of each dimension, as an int(64).
  Exprs firsts;
  std::vector<ir::Variable*> positions;
  bool isChecked = false;
  /// For the message; may be empty.
  std::string_view name;
};

/// The arrays in this place now live inside something else, and may get other buffers.
struct Nest {
  const ir::Expr* place = nullptr;
};

struct WatchedDomain {
  using Role = toy::abi::WatchedDomain::Role;

  /// Null for one that cannot change.
  const ir::Expr* place = nullptr;
  /// The field of the link's shape that has its value, or 0.
  size_t field = 0;
  Role role = Role::Resizes;
};

/// A step that keeps arrays in line with their domains. It does nothing unless it is live, and has a place.
struct DomainLink {
  enum class Step : uint8_t {
    /// The domain `place` has been assigned.
    Change,
    /// A domain has come to be at `place`.
    Create,
    /// The new array `place` follows `domains`: its own, and then those of its elements.
    Follow,
    /// The arrays in `place` now live there.
    Arrive,
    /// They are about to leave.
    Depart,
    /// They may have other buffers, to which their elements have moved.
    Replace,
    /// The array `place` ends.
    End,
    /// As Follow, for an array or a domain that stands for another, and only until the end of the block.
    Lend,
    /// Until then, the view `place` keeps up with its array. If the library made it, that is over one of
    /// `domains`.
    LendView,
    /// End those loans of `place`.
    Recall,
    RecallView,
    /// The array `place` has been resized. `shape` has the buffer that it had, and its old and new axes.
    MoveViews,
    /// The array `place` is in a record, and over its field `domains[0]`.
    Anchor,
    /// The same, and it carries that domain's identity along.
    Carry,
    /// `place`, which holds arrays, is swapped. These only ask whether more than an exchange of bytes is
    /// needed:
    /// always, or if the two have different domains.
    Swap,
    SwapUnequal,
  };

  Step step = Step::Change;
  const ir::Expr* place = nullptr;
  std::vector<WatchedDomain> domains;
  /// What the runtime calls when one of `domains` changes, and the tuple that it keeps for that call.
  ir::Function* function = nullptr;
  const ir::Expr* shape = nullptr;
  bool isLive = false;
};

// Control

/// The cleanups in `body` run at its end. Its variables stay visible afterwards, unless it has a label.
struct Region {
  Block body;
  uint32_t label = 0;
};

struct If {
  const ir::Expr* condition = nullptr;
  Block then;
  Block otherwise;
};

/// Repeats until something leaves it.
struct Loop {
  Block body;
  uint32_t label = 0;
};

/// Runs `body` with `counter` from 0 to `count` - 1.
struct Repeat {
  ir::Variable* counter = nullptr;
  const ir::Expr* count = nullptr;
  /// If set and false, `count` has wrapped around.
  const ir::Expr* isCountable = nullptr;
  Block body;
};

/// Goes on after the Region or Loop with this label.
struct Jump {
  uint32_t label = 0;
};

struct Return {
  const ir::Expr* value = nullptr;
  /// The release of the variable that `value` is, which does not run.
  const Cleanup* kept = nullptr;
};

/// The handler takes the error.
struct Throw {
  const ir::Expr* error = nullptr;
  Handler handler;
};

/// Declares `slot`. An error that goes to `label` from `body` runs `catches`, which own it.
struct Try {
  ir::Variable* slot = nullptr;
  uint32_t label = 0;
  Block body;
  Block catches;
};

/// An iterator that is being pulled waits here to be resumed.
struct Suspend {};

// Parallelism

/// A reduce intent on an array, which a kernel can serve with atomic operations instead of copies.
struct ArrayIntent {
  /// A task's copy.
  ir::Variable* own = nullptr;
  const ir::Expr* target = nullptr;
  ir::Intrinsic atomic = ir::Intrinsic::AtomicAdd;
  /// What the operator calls for two elements; null for a sum, which calls nothing.
  const ir::Function* combine = nullptr;
};

/// The cleanups in `setup` run when each task ends.
struct Parallel {
  ir::ParallelLoop loop;
  Exprs counts;
  Block setup;
  Block body;
  Block afterScan;
  std::vector<ArrayIntent> arrays;
};

/// Makes or merges a task's copy of a reduction's target, wherever the task has one.
struct WithOwnCopy {
  const ir::Variable* own = nullptr;
  Block body;
};

/// Declares a group, whose tasks are waited for at the end of the enclosing Region.
struct TaskGroup {
  ir::Variable* group = nullptr;
  /// It takes the tasks that `begin` starts too.
  bool isSync = false;
};

/// The creator runs `prologue`, whose cleanups are the task's.
struct Spawn {
  const ir::Expr* group = nullptr;
  Block prologue;
  Block body;
  /// The task takes a copy of the bytes of every other variable that it uses and that is no reference.
  std::vector<const ir::Variable*> shared;
  /// Its creator does not wait for it.
  bool isBegin = false;
};

/// `lock` is an atomic bool.
struct Locked {
  const ir::Expr* lock = nullptr;
  Block body;
};

struct Serial {
  const ir::Expr* condition = nullptr;
  Block body;
};

struct On {
  const ir::Expr* locale = nullptr;
  ir::LocaleKind kind = ir::LocaleKind::Unknown;
  Block body;
};

enum class Kind : uint8_t {
#define TOYC_NODE(Name) Name,
#include "sema/tree/nodes.def"
#undef TOYC_NODE
};

#define TOYC_NODE(Name) \
  constexpr Kind kindOf(const struct Name*) { return Kind::Name; }
#include "sema/tree/nodes.def"
#undef TOYC_NODE

struct Node {
  virtual ~Node() = default;

  Kind kind = Kind::Mention;
  Span span;
  /// It is the last node of a statement of the source.
  bool endsStatement = false;

  /// Null if it is of another kind.
  template <class Data>
  Data* as();
  /// Calls the overload of `visitor` for this kind of node.
  template <class Visitor>
  void visit(const Visitor& visitor);
};

template <class Data>
struct NodeOf final : Node {
  Data data;
};

template <class Data>
Data* Node::as() {
  return kind == kindOf(static_cast<Data*>(nullptr)) ? &static_cast<NodeOf<Data>*>(this)->data : nullptr;
}

template <class Visitor>
void Node::visit(const Visitor& visitor) {
  switch (kind) {
#define TOYC_NODE(Name) \
  case Kind::Name:      \
    return visitor(*as<struct Name>());
#include "sema/tree/nodes.def"
#undef TOYC_NODE
  }
}

}  // namespace toyc::sema::tree
