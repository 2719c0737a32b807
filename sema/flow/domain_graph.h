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
  /// From a place to the references to it, and from a view to its copies.
  Graph aliases;
  /// From a place to where the bytes of its arrays go.
  Graph moves;
  /// A period is the time of a function, a loan or a variable that holds arrays. From each to those that last
  /// while it does.
  Edges enclosers;
  /// The innermost period in which each link runs.
  llvm::DenseMap<const tree::DomainLink*, Node> periodOf;
  /// The variables that are periods.
  Nodes variables;
  /// The periods that run in no known order with the rest: tasks, iterators that are pulled, and functions
  /// that are called by address.
  Nodes concurrent;
  /// Those in which an iterator waits to be pulled, while any other code runs.
  Nodes interrupted;
  bool hasUnawaitedTasks = false;
};

/// `start` runs before the entry's body.
DomainGraph scanDomains(const tree::Program& program, const tree::Block& start);

Node nodeOf(const ir::Expr* place);
/// Visits the places whose arrays this value is made of. It may be null.
void forEachSource(const ir::Expr* value, llvm::function_ref<void(Node)> visit);
/// These, and all that the edges lead to from them.
Nodes spread(Nodes nodes, std::initializer_list<const Edges*> graphs);

}  // namespace toyc::sema::flow
