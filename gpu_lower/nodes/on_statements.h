#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// Moves what follows an early way out of an On, such as the cleanups of enclosing scopes, to after it: those
/// belong to the node that it was reached on. The On statements must be as sema made them.
void giveOnStatementsOneExit(ir::Program& program);

/// Makes a function of each On, for the runtime to run on the node of its locale. So too of each call that
/// uses a file or another of the runtime's handles, all of which belong to the first node.
void sendWorkToNodes(ir::Program& program);

}  // namespace toyc::lower
