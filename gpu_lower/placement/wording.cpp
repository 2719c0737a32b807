#include "gpu_lower/placement/wording.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <array>

#include "gpu_lower/diagnostic_codes.h"

namespace toyc::lower {
namespace {

/// How much of a very long call chain is shown.
constexpr size_t kLinksAtEachEnd = 8;

/// In each text, `%` stands for the subject: the proc that the site calls, or else `anonymous`.
struct Phrasing {
  const DiagnosticCode* code;
  std::string_view anonymous;
  std::string_view statement;
  std::string_view help;
};

constexpr std::array kPhrasings = {
    Phrasing{&codes::kOn, "an 'on' statement", "% moves to another locale, which a GPU thread cannot do",
             "a kernel can use data from any locale directly: remove the 'on', or put it around the loop"},
    Phrasing{&codes::kTask, "this", "% starts or waits for tasks, which only the CPU can do",
             "do the work in order or in a nested 'forall', or start the tasks outside the loop"},
    Phrasing{&codes::kInputOutput, "this", "% uses a file or standard input, which only the CPU can do",
             "read into an array before the loop, and write results to files after it"},
    Phrasing{&codes::kClock, "this", "% uses the CPU's clock, which a GPU thread cannot reach",
             "time or pause the loop as a whole; inside a kernel, use 'gpuClock()'"},
    Phrasing{&codes::kSeed, "this", "% is given no seed, and only the CPU can choose one",
             "pass a seed that differs between iterations, as in 'new randomStream(real, seed = i)'"},
    Phrasing{&codes::kResize, "this", "% resizes arrays, which only the CPU can do",
             "give the domain its final size before the loop"},
    Phrasing{&codes::kExternCall, "this", "% is a C function, which only the CPU can call",
             "call % before the loop and pass its result in"},
    Phrasing{
        &codes::kArrayAllocation, "this",
        "% creates an array that outlasts the iteration or whose size depends on data, which only the CPU "
        "can allocate",
        "size the array by constants from before the loop, or declare one array there with a row for each "
        "iteration"},
    Phrasing{&codes::kThrow, "this", "% can throw an error, which a kernel cannot raise or catch",
             "use 'halt' to stop the program, or record the failure in an array and test it after the loop"},
    Phrasing{&codes::kString, "this", "% builds a string, which only the CPU can do",
             "build the string outside the loop; to print or halt, pass the pieces as separate arguments"},
    Phrasing{&codes::kHostOnly, "this", "% needs a part of the library that only the CPU has",
             "do it before or after the loop, or put it under 'if !onGpu()'"},
    Phrasing{
        &codes::kSerialIterator, "this",
        "% takes its indices from an iterator that yields them one after another",
        "store the values in an array first, or write the iterator as one 'foreach' loop around its 'yield'"},
    Phrasing{&codes::kReduceIntent, "this",
             "% reduces into an array or a string, which takes a lock that only the CPU has",
             "use the array only in updates such as 'A[i] += x', or reduce into a tuple"},
    Phrasing{&codes::kLeavesLoop, "this",
             "% leaves the loop early, but a kernel's iterations all run at once",
             "skip the rest of an iteration with 'continue', or find the first match with a 'min' reduction"},
    Phrasing{&codes::kGpuOnly, "this", "% exists only on the GPU, but this call runs on the CPU",
             "call % from a loop that runs on a GPU, or put the call under 'if onGpu()'"},
};

Phrasing phrasingOf(const Reason& reason) {
  const Blocker& blocker = reason.blocker;
  Phrasing phrasing =
      *llvm::find_if(kPhrasings, [&](const Phrasing& candidate) { return candidate.code == blocker.code; });
  if (blocker.code == &codes::kArrayAllocation && blocker.isIncidental) {
    phrasing.statement = "% frees or moves an array's elements, which only the CPU can do";
    phrasing.help = "keep the array, or the object that holds it, until after the loop";
  } else if (blocker.code == &codes::kArrayAllocation && isNameable(reason.chain.front().callee)) {
    phrasing.statement = "% allocates memory, which only the CPU can do";
    phrasing.help = "make room before the loop, and have each iteration write its own elements of an array";
  } else if (blocker.variable != nullptr) {
    phrasing.statement = "% is a C variable, which only the CPU can use";
    phrasing.help = "copy % to a constant before the loop";
  } else if (blocker.code == &codes::kExternCall && blocker.stmt->function->result->is(ir::TypeKind::Void)) {
    phrasing.help = "call % before or after the loop, or put the call under 'if !onGpu()'";
  }
  return phrasing;
}

/// `Shape.area` is `area` to the user who calls it.
std::string_view lastPart(std::string_view name) { return name.substr(name.rfind('.') + 1); }

std::string subjectOf(const Reason& reason, const Phrasing& phrasing) {
  if (reason.blocker.variable != nullptr) return quoted(reason.blocker.variable->text);
  const ir::Stmt& stmt = *reason.blocker.stmt;
  if (stmt.function != nullptr && stmt.function->isExtern && !isFolded(stmt.function))
    return quoted(stmt.function->name);

  const ir::Function* callee = reason.chain.front().callee;
  return isNameable(callee) ? quoted(lastPart(callee->name)) : std::string(phrasing.anonymous);
}

std::string phrase(const Reason& reason, std::string_view Phrasing::* part) {
  const Phrasing phrasing = phrasingOf(reason);
  std::string text(phrasing.*part);
  const size_t mark = text.find('%');
  return mark == std::string::npos ? text : text.replace(mark, 1, subjectOf(reason, phrasing));
}

std::string describeCall(const Link& link, const std::string& caller) {
  std::string text = caller + " calls " + describe(link.callee) + " here";
  const DispatchTarget* dispatch = link.dispatch;
  if (isNameable(link.through)) return text + ", through " + quoted(lastPart(link.through->name));
  if (dispatch == nullptr) return text;
  if (dispatch->classes.front().declaration->isProc) return text + ", through a proc value";
  const bool overrides = !isFolded(dispatch->method) && dispatch->method != link.callee;
  return overrides ? text + ", as an override of " + quoted(dispatch->method->name) : text;
}

/// Says how the object or proc value that selects a target gets to the call.
void addOrigin(const DispatchTarget& target, std::vector<Note>& notes) {
  const ReceiverClass& receiver = target.classes.front();
  const std::string name = quoted(receiver.declaration->name);
  const bool isProc = receiver.declaration->isProc;
  if (receiver.passed.valid())
    notes.push_back({receiver.passed, (isProc ? name : "an object of class " + name) + " is passed here"});
  const bool isInArgument = receiver.origin.file == receiver.passed.file &&
                            receiver.passed.begin <= receiver.origin.begin &&
                            receiver.origin.end <= receiver.passed.end;
  if (receiver.origin.valid() && !isInArgument) {
    notes.push_back({receiver.origin, isProc ? name + " is used as a value here"
                                             : "an object of class " + name + " is created here"});
  }
}

}  // namespace

std::string quoted(std::string_view name) {
  return name == "anonymous proc" ? "an anonymous proc" : "'" + std::string(name) + "'";
}

std::string listed(const std::vector<std::string>& items, std::string_view conjunction) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i != 0) text += i + 1 == items.size() ? " " + std::string(conjunction) + " " : ", ";
    text += items[i];
  }
  return text;
}

bool isNameable(const ir::Function* function) {
  if (function == nullptr || function->name.empty()) return false;
  const std::string_view name = lastPart(function->name);
  const bool isWord = !name.empty() && llvm::isAlpha(name.front()) && llvm::all_of(name, llvm::isAlnum);
  const bool isImplicit = name == "init" || name == "deinit" || name == "this" || name == "these";
  return !function->isLibrary || (isWord && !isImplicit);
}

std::string describe(const ir::Function* function) {
  const std::string name = quoted(function->name);
  return function->instantiation.empty() ? name : name + " (with " + function->instantiation + ")";
}

std::string_view nounFor(ir::LoopOrigin origin) {
  switch (origin) {
    case ir::LoopOrigin::Foreach:
    case ir::LoopOrigin::Forall:
      return "loop";
    case ir::LoopOrigin::Promotion:
      return "promoted expression";
    case ir::LoopOrigin::Assignment:
      return "array assignment";
    case ir::LoopOrigin::Expression:
      return "loop expression";
    case ir::LoopOrigin::Reduce:
      return "reduction";
    case ir::LoopOrigin::Scan:
      return "scan";
    case ir::LoopOrigin::Initialization:
      return "array initialization";
    case ir::LoopOrigin::Copy:
      return "array copy";
  }
  return "loop";
}

std::string statementOf(const Reason& reason) { return phrase(reason, &Phrasing::statement); }

std::string helpFor(const Reason& reason) { return phrase(reason, &Phrasing::help); }

std::vector<Note> chainOf(const Reason& reason, std::string_view root) {
  std::vector<Note> notes;
  const size_t length = reason.chain.size();
  for (const auto [position, link] : llvm::enumerate(reason.chain)) {
    if (length > kLinksAtEachEnd * 3 && position > kLinksAtEachEnd && position < length - kLinksAtEachEnd) {
      const size_t omitted = length - (2 * kLinksAtEachEnd) - 1;
      if (position == kLinksAtEachEnd + 1)
        notes.push_back({link.site, std::to_string(omitted) + " more calls lead here"});
      continue;
    }
    const bool isRoot = &link == &reason.chain.back() && !root.empty();
    std::string caller = link.caller->name.empty() ? "the program" : quoted(link.caller->name);
    if (isRoot) caller = root;
    if (&link != &reason.chain.front())
      notes.push_back({link.site, describeCall(link, link.expansion.valid() ? "this code" : caller)});
    if (link.dispatch != nullptr) addOrigin(*link.dispatch, notes);
    if (link.expansion.valid()) notes.push_back({link.expansion, caller + " reaches that code from here"});
  }
  return notes;
}

}  // namespace toyc::lower
