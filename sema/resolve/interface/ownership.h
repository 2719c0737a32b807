#pragma once

#include "sema/resolve/interface/analysis.h"

/// Who releases each value, and when.
namespace toyc::sema {

/// Whether this data is all of a variable that holds its own value.
bool isWholeVariable(const Value& value);
/// Whether this is an aggregate in a local variable, which a copy may take from if nothing mentions it again.
bool mayMove(Context& context, const Value& value);
/// Appends a Copy of such a value. If that turns out to be no move, `copy` runs, once the function is
/// complete.
tree::Copy& copyOrMove(Context& context, const Value& value, std::function<const ir::Expr*()> copy);
/// Finds the moves in the current function's complete body, and resolves the other copies.
void resolveCopies(Context& context, const tree::Block& body);
/// Reports a record whose own `=` or `init=` is declared `where false`.
void requireAllowed(Context& context, const Type* type, Name operation);
/// Whether the program declares `=` or `init=` from this record to another of its type.
bool hasOwnCopier(Context& context, const Type* type, Name operation);
/// Copied by its bytes, and needs no release.
bool isPlain(Context& context, const Type* type);
/// Whether the default intent gives a proc, an iterator or a task a copy: a number, a range, a borrow...
bool isCopiedByDefault(Context& context, const Type* type);
/// The type of a variable that is initialized from `value`; `declared` is a pattern or None.
const Type* storedType(Context& context, const Value& value, const Value& declared = {});

/// A value that the caller must store or release: a temporary is moved, anything else copied.
const ir::Expr* takeValue(Context& context, const Value& value);
/// Reads a place and leaves it nil.
const ir::Expr* moveOut(Context& context, const Value& place);
/// What a variable of the `declared` type, pattern or None holds when it is initialized from `value`.
const ir::Expr* initialValue(Context& context, const Value& value, const Value& declared, Name name = {});
/// What a variable of this type holds when it is given no value.
const ir::Expr* defaultValue(Context& context, const Value& type, Name name = {});
/// Whether `defaultValue` would give zero bytes and do nothing else.
bool hasZeroDefault(Context& context, const Type* type);
/// Stores a taken value in a field or element that holds nothing yet.
void initializePart(Context& context, const ir::Expr* place, const ir::Expr* value);
void release(Context& context, const ir::Expr* place);
/// Runs the `deinit` of a record or class, and releases all of its fields.
void finalize(Context& context, Composite& composite, const Value& self);
/// Releases its own fields before number `end`, and then finalizes its superclass's part.
void releaseFields(Context& context, Composite& composite, const Value& self, size_t end);

/// Holds a taken value until the end of the current scope or statement.
Value temporary(Context& context, const ir::Expr* value);
void releaseLater(Context& context, const ir::Expr* variable);
/// For a variable whose value has been taken. Returns whether it had a release to come.
bool cancelRelease(Context& context, const ir::Variable* variable);
/// The pending release of a variable, or null.
Cleanup* findRelease(Context& context, const ir::Variable* variable);
/// Appends `cleanup`, whose code `resolve` builds when the current scope ends.
tree::Cleanup& addCleanup(Context& context, std::function<void()> resolve, tree::Cleanup cleanup = {});
void cancelCleanup(Context& context, Cleanup& cleanup);
/// For a node that has something to do when the current scope ends.
void endsWithScope(Context& context);
/// Call this for each way out that runs the cleanups above the first `remaining`.
void noteExit(Context& context, size_t remaining);
/// Resolves one whose scope has not ended, but which has no more ways out to come.
void resolveCleanup(Context& context, const Cleanup& cleanup);
/// Resolves the cleanups above the first `remaining`, and removes them.
void endCleanups(Context& context, size_t remaining);
/// Runs `body`. The cleanups that it adds end with it.
void scoped(Context& context, ir::Emit body);
/// The same in a block of its own, which need not be run.
tree::Block nested(Context& context, ir::Emit body);
void emitIf(Context& context, const ir::Expr* condition, ir::Emit then, ir::Emit otherwise = {});
/// The same value, in a form that later code can use many times and that later changes to indices do not
/// affect.
Value stabilize(Context& context, const Value& value);
/// The same for an operand that every iteration of a loop reads: if it is only bytes, they are read now.
Value readOnce(Context& context, const Value& value);
const ir::Expr* asPlace(Context& context, const ir::Expr* value);

/// The variable, or the stand-in for a temporary, whose end releases this object.
Symbol* ownerOf(Context& context, const Value& value);
/// Whichever ends first; either may be null.
Symbol* shorterLived(Symbol* left, Symbol* right);
/// Whether a value of this type can hold a borrowed reference.
bool canBorrow(const Type* type);
/// Reports a borrow that would outlive its owner by being stored in `target`, or returned if that is null.
void checkLifetime(Context& context, const Value& value, const Value* target);

}  // namespace toyc::sema
