#pragma once

#include "sema/resolve/interface/overloads.h"

/// Calls, and the functions that procs become.
namespace toyc::sema {

Value analyzeCall(Context& context, const ast::Call& call);
struct FormalOf {
  Proc* proc = nullptr;
  const ast::Formal* formal = nullptr;
};
/// The formal that takes an argument, in each of the callee's procs that has room for all of the arguments.
std::vector<FormalOf> formalsFor(Context& context, const Value& callee,
                                 const std::vector<ast::Argument>& arguments, size_t index);
/// Calls a proc or method that is declared without parentheses; leaves any other as it is.
Value callIfBare(Context& context, const Value& procs);
Value callProcs(Context& context, const std::vector<Procs>& levels, const Call& call);
Value callMethod(Context& context, const Value& receiver, Name name, const Arguments& arguments = {});
/// A collection that has no method of this name offers those of its elements.
Procs methodsOn(Context& context, const Value& receiver, Name name);
/// Calls a proc of the library's core.
Value callCore(Context& context, Name name, const Values& arguments);
/// What such a call would run.
ir::Function* coreFunction(Context& context, Name name, const Values& arguments);
/// Calls a declared operator, if one applies without promotion.
std::optional<Value> tryOperator(Context& context, Name op, const Values& operands);
/// The same for one of the program's own that is declared for exactly these types, and so hides a built-in
/// one.
std::optional<Value> tryProgramsOperator(Context& context, Name op, const Values& operands);
Value emitCall(Context& context, const Candidate& candidate, const Call& call);

/// Converts and checks an argument for a formal. One that the callee will own is not taken yet.
Value prepareArgument(Context& context, const Value& actual, Intent intent, const Type* type);
/// Adds what `callee` is passed for a prepared argument.
void passArgument(Context& context, const Value& value, Intent intent, const ir::Function& callee,
                  Exprs& arguments);
/// Emits the call, and passes on its error if it `throws`. Returns its result, or null.
const ir::Expr* invoke(Context& context, ir::Function* function, Exprs arguments, bool throws,
                       bool dispatches);

/// The `result` of the call just made, which is a value or null.
Value returnedBy(Context& context, const ir::Expr* result);

// arguments.cpp
Arguments analyzeArgumentsFor(Context& context, const Value& callee, const ast::Call& call);
/// The object of `object.name`, which is only read unless the member, or what is done to that, may change it.
Value analyzeReceiver(Context& context, const ast::Member& member);
/// The class that an object is known to have while its initializer runs; null at any other time.
const ir::Class* classInInitializer(const Context& context, const Value& object);
/// Sets what the slots say of their arguments beyond their types.
Candidate specialize(Context& context, Candidate candidate, const Call& call);
/// A tuple expression refers to the variables that it names. Where its bytes would not, it is passed as a
/// tuple of this type, which holds their addresses. For any other argument this gives `tuple`, its own type.
const Type* referringType(Context& context, const Value& actual, const Type* tuple);
bool isReferring(const Type* type);
/// From a pack to such a tuple, and back.
Value referTo(Context& context, const Value& pack, const Type* type);
Value referents(Context& context, const Value& tuple);

/// The type of a pack whose `owned` items stay so, where a tuple made of it would borrow them.
const Type* typeOfReferents(Context& context, const Value& pack);

// output.cpp

/// A call of `write` or the like with a sequence among its arguments. Empty for any other call.
std::optional<Value> writeSequences(Context& context, const Candidate& candidate, Call call);

// evaluation.cpp

/// Whether this is a record of the library that has params, as a built-in type does.
bool isParamRecord(const Context& context, const Type* type);
/// The result of an inline proc of the library that takes or gives such a param, if it can be computed now.
std::optional<Value> evaluate(Context& context, const Instance& instance, const Values& arguments);

// instances.cpp

/// The instance's function and result are known afterwards; its body may not have been analyzed yet.
Instance& instantiate(Context& context, const Candidate& candidate);
/// The instance that is being resolved for this candidate, if its result is not known yet; else null.
Instance* unfinishedInstance(Context& context, const Candidate& candidate);
/// Adds a parameter for a formal of this intent and type, and returns what the formal stands for.
Value declareParameter(Context& context, Intent intent, const Type* type, Name name = {},
                       bool keepsAddress = false);
/// Does so for each slot that is passed.
Values declareParameters(Context& context, const Proc& proc, const std::vector<Slot>& slots);
/// Adds the parameter through which the current function throws.
void declareErrorParameter(Context& context);
/// Analyzes a proc whose formals all have types, although nothing calls it.
void checkUncalled(Context& context, Proc& proc);
/// The call that gives each formal of a proc its declared type. Empty if the proc is generic.
std::optional<Call> declaredCall(Context& context, const Proc& proc);

// returns.cpp

void analyzeReturn(Context& context, const ast::Return& statement);
/// A `return` after a halt still says what type the proc has.
void noteUnreachedReturn(Context& context, const ast::Return& statement);
/// Returns a value of the current function's result type.
void returnValue(Context& context, const Value& value);

/// Settles the result type, once the body has been analyzed.
void finishReturns(Context& context);

// iterators.cpp

/// What the iterator or `for` expression at this span yields for a value. A copy that nobody could tell from
/// the original is not made: the loop cannot reach the iterator's own variables, and the iterations of a
/// parallel loop must not write what others read.
Value yieldedCopy(Context& context, Span iterator, const Value& value);
/// The scope of the formals of a proc whose body is emitted into its caller.
Scope* enterInline(Context& context, const Candidate& candidate, Values values);
/// Enters a scope for the block, which the caller must leave, and analyzes its statements before `end`.
void declareBefore(Context& context, const ast::Block& block, const ast::Stmt& end);
/// `values` has a prepared argument for each slot.
Value callIterator(Context& context, Candidate candidate, const Call& call, const Values& values,
                   bool dispatches);

// lazy_calls.cpp

/// Whether this is a sequence for which an array of its elements could not stand.
bool mustStayLazy(Context& context, const Value& value);
/// The candidate with such arguments as the values of their slots, if it has any that it can take so.
std::optional<Candidate> withLazyArguments(Context& context, const Candidate& candidate, const Call& call);
/// Whether this is the only `return` that the current proc can reach, and the proc can be emitted where it is
/// called.
bool canEmitAtCall(const Context& context, const ast::Return& statement);
/// Does so, and gives what it returns. The variables that that names last as long as the caller's
/// temporaries.
Value emitAtCall(Context& context, const Candidate& candidate, const ast::Return& exit, const Values& values);

}  // namespace toyc::sema
