#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include "sema/tree/program.h"

/// The ways by which domains and arrays get from place to place in a whole program.
namespace toyc::sema::flow {

/// A variable, a class's field, a function's result, or a type: for the values of it that are elements of
/// arrays, or that pointers reach.
using Node = const void*;
using Nodes = llvm::DenseSet<Node>;
using Edges = llvm::DenseMap<Node, std::vector<Node>>;

struct Graph {
  Edges forward;
  Edges backward;

  void add(Node from, Node to) {
    forward[from].push_back(to);
    backward[to].push_back(from);
  }
};

struct DomainGraph {
  /// Those in code that can run.
  std::vector<tree::DomainLink*> links;
  /// From a place to the references to it.
  Graph aliases;
  /// From a place to where the bytes of its arrays go.
  Graph moves;
  /// The loans during which some domain may be assigned, and those during which records are swapped.
  Nodes disturbed;
  Nodes spanningSwaps;
};

/// `start` runs before the entry's body.
DomainGraph scanDomains(const tree::Program& program, const tree::Block& start);

Node nodeOf(const ir::Expr* place);
/// Visits the places whose arrays this value is made of. It may be null.
void forEachSource(const ir::Expr* value, llvm::function_ref<void(Node)> visit);
/// These, and all that the edges lead to from them.
Nodes spread(Nodes nodes, std::initializer_list<const Edges*> graphs);

}  // namespace toyc::sema::flow
