#pragma once

#include "sema/resolve/interface/analysis.h"

/// Chooses which proc a call means.
namespace toyc::sema {

struct Call {
  Name name;
  /// None unless it calls a method.
  Value receiver = {};
  Arguments arguments = {};
  /// Runs the chosen method even if a subclass overrides it.
  bool isDirect = false;
  bool mayPromote = true;

  /// Counts the receiver first, as `Slot::argument` does.
  const Value& at(size_t index) const {
    if (receiver.is(ValueKind::None)) return arguments[index].value;
    return index == 0 ? receiver : arguments[index - 1].value;
  }
  Value& at(size_t index) { return const_cast<Value&>(std::as_const(*this).at(index)); }
};

struct Candidate {
  Proc* proc = nullptr;
  std::vector<Slot> slots;
  bool promotes = false;
  /// It returns no `ref`, and was preferred to one that does.
  bool isReader = false;
};

/// `levels` holds the procs of each scope, nearest first. If none applies, returns empty, with a reason for
/// each in `reasons`. An ambiguous call is an error.
std::optional<Candidate> chooseOverload(Context& context, const std::vector<Procs>& levels, const Call& call,
                                        std::vector<Note>* reasons = nullptr);
/// The same, with an error if none applies.
Candidate requireOverload(Context& context, const std::vector<Procs>& levels, const Call& call);

// matching.cpp

/// Adds each way in which the proc takes the call. Returns why there is none, or "".
std::string addMatches(Context& context, Proc& proc, const Call& call, bool explains,
                       std::vector<Candidate>& matches);
/// Only such a proc can have parameters that depend on more than its formals' types.
bool isCalledDirectly(const Context& context, const ast::ProcDecl& proc);
/// Whether a method is declared for this value's type, whatever its arguments.
bool acceptsReceiver(Context& context, Proc& method, const Value& receiver);

// formals.cpp

/// Whether the proc has room for this many arguments, and needs no more.
bool takesCount(const ast::ProcDecl& proc, size_t count);
/// Adds a slot for each formal, given the names of the arguments, which are numbered from `first`. Returns
/// why they do not fit, or "".
std::string assignArguments(const ast::ProcDecl& proc, const std::vector<Name>& names, size_t first,
                            std::vector<Slot>& slots);

/// Declares a proc's formals one by one, as each comes to have a value.
class FormalScope {
 public:
  FormalScope(Context& context, const Proc& proc);
  Scope* scope() const { return scope_; }
  /// Declares the formal of `slots[index]` once all of its slots have been given, with its queries.
  void bind(const std::vector<Slot>& slots, size_t index, const Value& value);

 private:
  Context& context_;
  const Proc& proc_;
  Scope* scope_;
  Values variadic_;
};

/// A scope in which the formals stand for these values.
Scope* bindFormals(Context& context, const Proc& proc, const std::vector<Slot>& slots, const Values& values);
/// What an `out` or `inout` formal stands for in its proc: a variable of its own. An `out` starts with
/// `initial`, or else with its type's default. A formal that the result may refer to, or that cannot be
/// copied, is the argument itself.
Value ownVariableFor(Context& context, const Value& argument, Intent intent, const Value& initial,
                     bool keepsAddress);
/// The same for an `inout` formal, where the caller makes it.
Value copyForInOut(Context& context, Value argument);
void assignFromOwn(Context& context, const Value& argument, const Value& own);
/// Each slot's type, param or stand-in.
Values valuesOf(const std::vector<Slot>& slots);

}  // namespace toyc::sema
