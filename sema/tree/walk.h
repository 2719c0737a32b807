#pragma once

#include <llvm/ADT/SmallVector.h>

#include "sema/tree/nodes.h"

namespace toyc::sema::tree {

/// What one node holds directly. None is null.
struct Parts {
  llvm::SmallVector<const ir::Expr*> operands;
  llvm::SmallVector<const Block*, 3> blocks;
  llvm::SmallVector<ir::Variable*, 2> declared;
};

Parts partsOf(Node& node);
/// Visits every node in a block, each before those inside it.
void forEachNode(const Block& block, llvm::function_ref<void(Node&)> visit);

template <class Data>
void forEach(const Block& block, llvm::function_ref<void(Data&)> visit) {
  forEachNode(block, [&](Node& node) {
    if (Data* data = node.as<Data>()) visit(*data);
  });
}

/// Visits each use of a variable in a node's own operands.
void forEachUse(const Parts& parts, llvm::function_ref<void(ir::Variable*)> visit);

/// The array whose own copy this domain is, or null.
const ir::Expr* arrayWithDomain(const ir::Expr* domain);

}  // namespace toyc::sema::tree
