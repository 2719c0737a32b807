#pragma once

#include <llvm/Support/SaveAndRestore.h>

#include "frontend/diagnostics.h"
#include "sema/input.h"
#include "sema/resolve/model/frame.h"
#include "sema/resolve/model/tables.h"

namespace toyc::sema {

using llvm::SaveAndRestore;

/// The state of one analysis. The logic lives in the files that use it, one to a construct.
struct Context {
  Context(const Input& request, const Sources& files, Diagnostics& sink, tree::Program& result)
      : input(request),
        sources(files),
        diagnostics(sink),
        resolved(result),
        program(result.output),
        types(program.types) {}

  const Input& input;
  const Sources& sources;
  Diagnostics& diagnostics;
  tree::Program& resolved;
  /// Owns the types, variables and expressions.
  ir::Program& program;
  ir::Types& types;

  Frame* frame = nullptr;
  /// While positive, errors are not reported.
  int silence = 0;
  /// Nor are those in the procs that are being called, which are forgotten if they fail.
  bool isTrying = false;
  uintptr_t stackStart = 0;
  /// How many times a loop's body has been copied, for a param index, a tuple's element or a `yield`.
  int64_t expansions = 0;
  /// How many statements have been given up for an error.
  size_t abandoned = 0;

  Scope* core = nullptr;
  NameTable names;
  TypeTable typeTable;
  ClassTable classTable;
  ProcValueTable procValues;
  /// Functions that sema makes, by purpose and type.
  std::map<std::pair<std::string, const Type*>, ir::Function*> helpers;

  /// Those of the earlier rounds of resolution, and those of this one, which then needs another.
  Refutations refutations;
  Refutations newRefutations;

  Agenda agenda;
  Arena arena;

  /// Whether an operation on all of this array is better done in order than launched.
  bool staysSerial(const Type* array) const {
    constexpr int64_t kMaxSerialElements = 64;
    return array->isFixedArray() && array->fixedSize() <= kMaxSerialElements &&
           frame->attributes == nullptr && (!frame->isDataParallel || frame->position != nullptr);
  }
  tree::Builder& build() const { return frame->build; }
  Span span() const { return frame->build.span; }
};

}  // namespace toyc::sema
