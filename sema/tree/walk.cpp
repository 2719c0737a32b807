#include "sema/tree/walk.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/walk.h"

namespace toyc::sema::tree {
namespace {

class Collector {
 public:
  explicit Collector(Parts& parts) : parts_(parts) {}

  void operator()(const Mention&) const {}
  void operator()(const Declare& node) const { add(node.variable, node.value); }
  void operator()(const HeapVariable& node) const { add(node.variable); }
  void operator()(const Assign& node) const { add(node.place, node.value); }
  void operator()(const Check& node) const { add(node.condition, node.values); }
  void operator()(const Primitive& node) const { add(node.operands, node.result); }
  void operator()(const RuntimeCall& node) const { add(node.arguments, node.result); }
  void operator()(const Call& node) const {
    add(node.arguments, node.result, node.handler.value_or(Handler()).slot);
  }
  void operator()(const Cleanup& node) const { add(node.code); }
  void operator()(const Toggle&) const {}
  void operator()(const Copy& node) const { add(node.result, node.code); }
  void operator()(const Retain& node) const { add(node.value); }
  void operator()(const Release& node) const { add(node.place); }
  void operator()(const StartCounting& node) const { add(node.reference); }
  void operator()(const NewArray& node) const { add(node.variable, node.domain, node.sizes); }
  void operator()(const Subscript& node) const { add(node.array, node.indices, node.firsts, node.positions); }
  void operator()(const Nest& node) const { add(node.place); }
  void operator()(const DomainLink& node) const { add(node.place, node.domains, node.shape); }
  void operator()(const Region& node) const { add(node.body); }
  void operator()(const If& node) const { add(node.condition, node.then, node.otherwise); }
  void operator()(const Loop& node) const { add(node.body); }
  void operator()(const Repeat& node) const { add(node.counter, node.count, node.isCountable, node.body); }
  void operator()(const Jump&) const {}
  void operator()(const Return& node) const { add(node.value); }
  void operator()(const Throw& node) const { add(node.error, node.handler.slot); }
  void operator()(const Try& node) const { add(node.slot, node.body, node.catches); }
  void operator()(const Suspend&) const {}
  void operator()(const Parallel& node) const {
    const ir::ParallelLoop& loop = node.loop;
    add(node.counts, loop.indices, loop.reductions, loop.copyTarget, loop.copySource, loop.blockSize,
        loop.iterationsPerThread, node.setup, node.body, node.afterScan);
    if (loop.scan) add(*loop.scan);
  }
  void operator()(const WithOwnCopy& node) const { add(node.body); }
  void operator()(const TaskGroup& node) const { add(node.group); }
  void operator()(const Spawn& node) const { add(node.group, node.prologue, node.body); }
  void operator()(const Locked& node) const { add(node.lock, node.body); }
  void operator()(const Serial& node) const { add(node.condition, node.body); }
  void operator()(const On& node) const { add(node.locale, node.body); }

 private:
  template <class... Each>
  void add(const Each&... parts) const {
    (addOne(parts), ...);
  }

  void addOne(const ir::Expr* operand) const {
    if (operand != nullptr) parts_.operands.push_back(operand);
  }
  void addOne(ir::Variable* variable) const {
    if (variable != nullptr) parts_.declared.push_back(variable);
  }
  void addOne(const Block& block) const { parts_.blocks.push_back(&block); }
  void addOne(const ir::Reduction& each) const { add(each.variable, each.identity, each.target); }
  void addOne(const WatchedDomain& domain) const { add(domain.place); }
  template <class Element>
  void addOne(const std::vector<Element>& list) const {
    for (const Element& element : list) addOne(element);
  }

  Parts& parts_;
};

}  // namespace

Parts partsOf(Node& node) {
  Parts parts;
  node.visit(Collector(parts));
  return parts;
}

void forEachNode(const Block& block, llvm::function_ref<void(Node&)> visit) {
  for (Node* node : block) {
    visit(*node);
    for (const Block* inner : partsOf(*node).blocks) forEachNode(*inner, visit);
  }
}

void forEachUse(const Parts& parts, llvm::function_ref<void(ir::Variable*)> visit) {
  for (const ir::Expr* operand : parts.operands) {
    ir::forEachExpr(operand, [&](const ir::Expr* expr) {
      if (expr->op == ir::Op::Variable) visit(expr->variable);
    });
  }
}

const ir::Expr* arrayWithDomain(const ir::Expr* domain) {
  return domain->op == ir::Op::Field && (*domain)[0]->type->isHeapArray() ? (*domain)[0] : nullptr;
}

}  // namespace toyc::sema::tree
