#pragma once

#include <set>

#include "sema/resolve/model/symbols.h"

/// Where in a function the analysis stands.
namespace toyc::sema {

/// Somewhere that control can jump to, and how many cleanups are still pending there.
struct Exit {
  uint32_t label = 0;
  size_t cleanups = 0;
  /// How many tasks of the current function enclose it.
  unsigned tasks = 0;
};

struct LoopExits {
  Name name;
  /// Label 0 for a loop that cannot be left.
  Exit end;
  Exit next;
};

/// Where a thrown error goes. With no `slot` it halts the program; with label 0 it leaves the proc.
struct Handler {
  const ir::Expr* slot = nullptr;
  Exit exit;
};

/// What a statement's GPU attributes ask of its parallel loops.
struct LoopAttributes {
  ir::GpuDemand demand = ir::GpuDemand::None;
  const ir::Expr* blockSize = nullptr;
  const ir::Expr* iterationsPerThread = nullptr;
  Span span;
  bool isUsed = false;
};

/// Which iteration of a parallel loop the code being built is in.
struct LoopPosition {
  ir::ParallelLoop* loop = nullptr;
  Exprs counts;
  Exprs positions;
};

/// An iterator whose body is being emitted into a loop.
struct Generator {
  std::function<void(const ast::Yield&)> yield;
  Exit end;
};

/// The variables that a parallel loop's body has for each task of the iterator that drives it.
struct TaskSetup {
  std::function<Scope*()> declare;
  /// Those of the innermost task around this point.
  Scope* scope = nullptr;
  /// Those of the loop, which go to the iterator's own parallel loop.
  LoopAttributes* attributes = nullptr;
};

/// The progress of an `init` through the fields, on one path.
struct FieldProgress {
  size_t nextField = 0;
  bool hasParent = false;
  /// Past `init this`.
  bool isComplete = false;
  /// The fields that took their defaults because a later one was assigned.
  std::set<size_t> defaulted;
  /// The type and param fields that it has assigned.
  std::set<Name> generics;
};

struct Construction : FieldProgress {
  Composite* composite = nullptr;
  Value self;
  /// Where fields can be initialized: the block of the `init`, or of one of its branches.
  const tree::Block* block = nullptr;
  /// If the `init` throws: what an error must undo, for the superclass and then for each field of its own.
  std::vector<const tree::Cleanup*> undos;
};

/// What depends on where a statement stands in the source. An iterator and the loop over it each have their
/// own.
struct Control {
  Scope* scope = nullptr;
  Instance* instance = nullptr;
  std::vector<LoopExits> loops;
  Handler handler;
  const Generator* generator = nullptr;
  TaskSetup* taskSetup = nullptr;
  Construction* construction = nullptr;
  LoopAttributes* attributes = nullptr;
  /// Inside a task, a `forall` or a `defer`, what `return` cannot leave.
  Name enclosure;
  Span statement;
  /// While default arguments are analyzed: the outermost call that needs one, and the scope of that call.
  Span callSpan;
  Scope* callScope = nullptr;

  /// The expression being analyzed, if nothing so far writes its result.
  Span read;
  /// The same, if the result is bound by `const ref`, or is copied.
  Span bound;
  Span copied;
  /// The same, if it is a statement of its own.
  Span dropped;
  /// The expression being analyzed, if it is the target of `=`.
  Span written;
};

/// A `return` whose value is converted once the proc's result type is known.
struct OpenReturn {
  /// Holds nothing but the Return.
  tree::Region* holder = nullptr;
  Value value;
};

/// The function being built.
struct Frame : Control {
  Frame(tree::Program& program, tree::Block* block) : build(program, block) {}

  tree::Builder build;
  ir::Function* function = nullptr;
  std::vector<Cleanup> cleanups;
  /// How many jumps, returns and ways out for errors it has so far.
  size_t exits = 0;
  /// How many copies of cleanups those need, where they run a long list of them.
  int64_t cleanupCopies = 0;
  /// The cleanups below this one belong to code outside the innermost trial.
  size_t trialStart = 0;
  /// Each resolves a copy that has turned out to be no move.
  std::map<const tree::Copy*, std::function<void()>> copies;
  /// Control cannot reach this point.
  bool hasLeft = false;

  /// Arrays with constant bounds are stored inline up to this many bytes.
  int64_t inlineArrayBytes = 0;
  /// In the outermost parallel loop around this point; null outside any.
  const LoopPosition* position = nullptr;
  /// The proc has parallel loops of its own, so what it does to inline arrays is parallel too, however small.
  bool isDataParallel = false;
  bool initializesField = false;
  /// The symbols whose state depends on the path taken.
  std::vector<Symbol*> tracked;
  /// The records among them that have something to release, in the order of their first assignments.
  std::vector<const Symbol*> initialized;
  /// The declared result: a type, a pattern or None.
  Value declaredResult;
  std::vector<OpenReturn> returns;
  /// The type of a `return` that only follows a halt.
  const Type* unreachedResult = nullptr;
  /// An error can leave it.
  bool throws = false;
  /// A `return` that has no value, if there is one.
  Span bareReturn;
  std::set<uint32_t> usedLabels;
  /// How many branches and loops that are decided at run time enclose this point.
  unsigned runtimeBranches = 0;
  /// How many tasks enclose this point, and where the innermost one's errors go.
  unsigned tasks = 0;
  Handler taskHandler;
  /// The object of a method is being resolved on trial, to find the methods that it has.
  bool triesReceiver = false;
  /// How many yields have been emitted.
  size_t yields = 0;
};

}  // namespace toyc::sema
