#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "ir/ir.h"

namespace toyc::lower {

/// Replaces each Call in `block` that `shouldInline` accepts with a copy of the callee's body, and then does
/// the same for the calls in that copy. Never offers an extern or dispatched call, nor one to a function
/// whose copy encloses it, so recursion ends. Returns whether it inlined any. `simplify` tidies what it
/// leaves.
bool inlineCalls(ir::Program& program, ir::Block& block,
                 llvm::function_ref<bool(const ir::Stmt& call)> shouldInline);

/// As `inlineCalls`, but leaves those inside Parallel statements, and those on the way to a halt.
bool inlineHostCalls(ir::Program& program, ir::Block& block,
                     llvm::function_ref<bool(const ir::Stmt& call)> shouldInline);

/// The steps of a For whose count is a constant, one after the other. No Break may go to its label.
ir::Block writeOut(ir::Program& program, const ir::Stmt& loop);

/// How many statements a block holds, at any depth.
size_t countStatements(const ir::Block& block);

}  // namespace toyc::lower
