#pragma once

#include "sema/resolve/interface/analysis.h"

/// Everything that can be looped over, and the loops themselves.
namespace toyc::sema {

// sequences.cpp

const ir::Expr* product(Context& context, const Exprs& counts);
/// How many elements come before the one at these positions.
const ir::Expr* orderOf(Context& context, const Exprs& positions, const Exprs& counts);
/// The positions in `counts` of the element that comes `order`-th.
Exprs positionsAt(Context& context, const ir::Expr* order, const Exprs& counts);
Value sequenceValue(Sequence sequence);
/// An array, range, domain or sequence: what an operation on single values is promoted over.
bool isPromotable(const Value& value);
Sequence iterate(Context& context, const Value& value);
/// A record or object with `these` is promoted over only where it does not fit as it is. Empty for any other
/// value.
std::optional<Value> elementsForPromotion(Context& context, const Value& value);
/// The elements are packs. Checks that the operands have the same shape.
Sequence zip(Context& context, const Values& operands);
/// Applies `apply` to the elements of the promotable operands, and to the others as they are.
Value promote(Context& context, const Values& operands, std::function<Value(const Values&)> apply);
/// The sequence of `apply(element)`.
Sequence mapped(const Sequence& source, std::function<Value(const Value&)> apply);
/// The same elements, in one dimension and with no domain.
Sequence flattened(Context& context, Sequence source);
/// The type that an element has once it is stored.
const Type* elementTypeOf(Context& context, const Value& value);
const Type* elementTypeOf(Context& context, Sequence& sequence);
void forEachInOrder(Context& context, const Sequence& sequence, Consumer consume);

// parallel.cpp

/// One parallel loop, while it is being built.
struct ParallelPlan {
  ir::ParallelLoop loop;
  /// Declares each task's own variables.
  std::function<void(std::vector<tree::ArrayIntent>&)> setup;
};

/// Emits a parallel loop, or a serial one where the sequence demands it.
void forEachInParallel(Context& context, const Sequence& sequence, ParallelPlan plan, Consumer consume,
                       Consumer afterScan = {});
void analyzeParallelLoop(Context& context, const ast::Loop& loop);
/// `assertOnGpu()`, `setBlockSize(n)` or the primitive for that, which the enclosing loop takes as
/// attributes.
bool isAttributeCall(Context& context, const ast::Call& call);
/// The value of a primitive such as "gpu threadIdx x". Empty for any other, and outside a parallel loop.
std::optional<Value> threadCoordinate(Context& context, Name primitive);
/// A scope in which the body of a parallel construct sees the values that outer scalars have now.
Scope* captureScope(Context& context, Span header, const std::vector<ast::TaskIntent>& intents, Span body);
/// What a parallel construct sees of an outer variable with no intent, or `const`: a borrow, if it owns an
/// object.
Value borrowedByTask(Context& context, const Value& value);
/// The scope of a parallel construct: outer variables are read-only in it, unless `intents` says otherwise.
Scope* parallelScope(Context& context, Span header, const std::vector<ast::TaskIntent>& intents);
/// Declares, in the current scope and block, the variables of a `with` clause that each task has for itself.
/// `lock` guards those that a task merges into a reduction's target when it ends.
void declareTaskVariables(Context& context, const std::vector<ast::TaskIntent>& intents,
                          const ir::Expr* lock);

// loop_expressions.cpp

Value analyzeLoopExpression(Context& context, const ast::LoopExpr& expr);

// parallel_iterators.cpp

/// Gives a zip the leader of its first operand and the followers of all, if any of them is an iterator with
/// those.
Sequence withParallelZip(Context& context, Sequence zipped, const std::vector<Sequence>& parts);
/// The elements as a standalone iterator yields them, or else a leader and its followers. Empty if there are
/// none.
std::optional<Sequence> parallelVersion(Context& context, const Sequence& sequence);
/// Loops over such a version. `declare` gives the scope of each task's own variables, in which `consume`
/// runs.
void forEachInTasks(Context& context, const Sequence& version, const std::function<Scope*()>& declare,
                    Consumer consume);
/// Lasts while the code of a task or parallel loop is built. If that is in an iterator which drives a
/// parallel loop, the loop's body gets variables of its own there.
class IteratorTask {
 public:
  explicit IteratorTask(Context& context);
  ~IteratorTask();
  IteratorTask(const IteratorTask&) = delete;
  IteratorTask& operator=(const IteratorTask&) = delete;

  /// Declares them.
  void begin() const;

 private:
  TaskSetup* setup_;
  Scope* outer_;
};

// reductions.cpp

Value analyzeReduction(Context& context, const ast::Reduce& expr);
/// The class that defines a reduction, given its name or that of one of its objects. None for any other name.
Value reductionClass(Context& context, Name op);
/// A new object of such a class, for elements of this type.
Value makeReducer(Context& context, const Value& type, const Value& element);
Value reduce(Context& context, Name op, const Value& operand);
/// Declares nothing: the parallel loop declares the reduction's variable.
ir::Reduction makeReduction(Context& context, Name op, const Type* type, Name name = {});
/// What `accumulate` calls for two numbers of this type; null if it calls nothing.
const ir::Function* combinerOf(Context& context, Name op, const Type* type);
/// Folds one element, or one whole partial result, into an accumulator.
void accumulate(Context& context, Name op, const Value& accumulator, const Value& value, bool isPartial);
/// Gives each position, and the scan up to it, to `store`. The sequence is a scan.
void emitScan(Context& context, const Sequence& sequence, bool isNew,
              llvm::function_ref<void(const Exprs& positions, const Value& prefix)> store);

}  // namespace toyc::sema
