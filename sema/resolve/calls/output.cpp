// A loop expression, a promotion or an iterator is written on one line, an element at a time, whatever its
// shape.

#include <algorithm>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/tree/walk.h"

namespace toyc::sema {
namespace {

/// A scan is an array.
bool isLazy(const Argument& argument) {
  return argument.value.is(ValueKind::Sequence) && argument.value.sequence->scan.empty();
}

/// Whether the program could tell if all the elements were computed before the first is written.
bool runsProgram(Context& context, const Sequence& sequence) {
  bool runs = sequence.isSerial && !sequence.candidates;
  if (runs) return true;
  probe(context, [&] {
    forEachInOrder(context, sequence, [](const Value&) {});
    tree::forEach<tree::Call>(*context.build().block,
                              [&](const tree::Call& call) { runs |= !call.target->isLibrary; });
  });
  return runs;
}

void writeAsItGoes(Context& context, const Sequence& sequence) {
  tree::Builder& build = context.build();
  const Value isFirst = Value::data(build.local(context.types.boolean(), build.boolean(true)), true);
  forEachInOrder(context, sequence,
                 [&](const Value& element) { callCore(context, "_writeElement", {element, isFirst}); });
}

}  // namespace

std::optional<Value> writeSequences(Context& context, const Candidate& candidate, Call call) {
  if (!hasAttribute(*candidate.proc->declaration, "writesArguments") ||
      std::ranges::none_of(call.arguments, isLazy))
    return std::nullopt;
  const bool mayStream = !candidate.proc->isMethod() && context.frame->attributes == nullptr;
  bool streams = false;
  for (Argument& argument : call.arguments) {
    if (!isLazy(argument)) continue;
    streams = streams || (mayStream && runsProgram(context, *argument.value.sequence));
    argument.value.sequence = std::make_shared<Sequence>(flattened(context, *argument.value.sequence));
  }
  if (!streams) return callProcs(context, {{candidate.proc}}, call);
  scoped(context, [&] {
    callCore(context, "_beginWriting", {});
    addCleanup(context, [&context] { callCore(context, "_endWriting", {}); });
    for (const Argument& argument : call.arguments) {
      if (isLazy(argument)) {
        writeAsItGoes(context, *argument.value.sequence);
      } else {
        callCore(context, "_write", {argument.value});
      }
    }
    // What is left for the proc is how it ends.
    call.arguments = {{{}, Value::param(context.build().string({}))}};
    if (!context.frame->hasLeft) callProcs(context, {{candidate.proc}}, call);
  });
  return Value();
}

}  // namespace toyc::sema
