#include "sema/flow/domain_graph.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include <utility>

#include "ir/walk.h"
#include "sema/tree/walk.h"

namespace toyc::sema::flow {
namespace {

using ir::Op;
using ir::Type;
using ir::TypeKind;
using tree::DomainLink;
using Step = DomainLink::Step;

bool holdsDomain(const Type* type) {
  return ir::holds(type, TypeKind::Domain) || ir::holds(type, TypeKind::Array);
}

bool isView(const Type* type) { return type->isHeapArray() && !ir::ownsBuffer(type); }

class Scanner {
 public:
  explicit Scanner(const tree::Program& program) : program_(program) {}

  DomainGraph run(const tree::Block& start) {
    during_ = program_.output.entry;
    scan(start, program_.output.entry);
    reach(program_.output.entry);
    while (!waiting_.empty()) {
      const ir::Function* function = waiting_.back();
      waiting_.pop_back();
      during_ = function;
      if (const tree::Block* body = program_.bodyOf(function)) scan(*body, function);
    }
    return std::move(graph_);
  }

 private:
  struct Open {
    const void* key = nullptr;
    Node outer = nullptr;
  };

  void reach(const ir::Function* function) {
    if (function != nullptr && reached_.insert(function).second) waiting_.push_back(function);
  }

  /// It lasts until the end of the block, or until `end` is given `key` there.
  void begin(Node period, const void* key) {
    graph_.enclosers[period].push_back(during_);
    open_[period] = {key, std::exchange(during_, period)};
  }

  void end(const void* key) {
    if (const Open open = open_.lookup(during_); open.key == key) during_ = open.outer;
  }

  void scan(const tree::Block& block, const ir::Function* function) {
    const llvm::SaveAndRestore outer(during_);
    for (tree::Node* node : block) {
      const tree::Parts parts = tree::partsOf(*node);
      scan(*node, function);
      for (const ir::Expr* operand : parts.operands) scanAddresses(operand);
      const auto* task = node->as<tree::Spawn>();
      const Node before = during_;
      if (task != nullptr) {
        begin(task, task);
        graph_.concurrent.insert(task);
        graph_.hasUnawaitedTasks |= task->isBegin;
      }
      for (const tree::Block* inner : parts.blocks) scan(*inner, function);
      during_ = before;
    }
  }

  void scan(tree::Node& node, const ir::Function* function) {
    if (auto* link = node.as<DomainLink>()) scanLink(*link);
    if (const auto* declaration = node.as<tree::Declare>();
        declaration != nullptr && declaration->value != nullptr)
      give(declaration->value, declaration->variable);
    if (const auto* assignment = node.as<tree::Assign>()) move(assignment->value, nodeOf(assignment->place));
    if (const auto* exit = node.as<tree::Return>()) move(exit->value, function);
    if (const auto* copy = node.as<tree::Copy>(); copy != nullptr && copy->result != nullptr) {
      if (copy->isMove && ir::holdsBuffer(copy->source->type)) graph_.moves.add(copy->source, copy->result);
      move(copy->copied, copy->result);
    }
    if (const auto* call = node.as<tree::Call>()) scanCall(*call);
    if (const auto* release = node.as<tree::Release>())
      scanCall({release->function, {release->place}, nullptr, release->place->type->is(TypeKind::Class)});
    if (node.kind == tree::Kind::Suspend) {
      graph_.interrupted.insert(during_);
      graph_.concurrent.insert(function);
    }
    if (const auto* cleanup = node.as<tree::Cleanup>(); cleanup != nullptr && cleanup->variable != nullptr &&
                                                        cleanup->variable->type != nullptr &&
                                                        ir::holdsBuffer(cleanup->variable->type)) {
      graph_.variables.insert(cleanup->variable);
      // One that starts inactive may be turned on again.
      begin(cleanup->variable, cleanup->startsActive ? cleanup : nullptr);
    }
    if (const auto* toggle = node.as<tree::Toggle>(); toggle != nullptr && !toggle->isActive)
      end(toggle->cleanup);
    if (const auto* parallel = node.as<tree::Parallel>()) {
      for (const ir::Reduction& reduction : parallel->loop.reductions) reach(reduction.combine);
      if (parallel->loop.scan) reach(parallel->loop.scan->combine);
    }
  }

  void scanAddresses(const ir::Expr* operand) {
    ir::forEachExpr(operand, [&](const ir::Expr* expr) {
      reach(expr->function);
      if (expr->function != nullptr) graph_.concurrent.insert(expr->function);
      if (expr->op == Op::AddressOf && holdsDomain((*expr)[0]->type))
        graph_.aliases.add(nodeOf((*expr)[0]), (*expr)[0]->type);
    });
  }

  void move(const ir::Expr* value, Node target) {
    if (value != nullptr && isView(value->type) && value->isPlace())
      graph_.aliases.add(nodeOf(value), target);
    forEachSource(value, [&](Node source) { graph_.moves.add(source, target); });
  }

  void give(const ir::Expr* value, const ir::Variable* variable) {
    if (!variable->isReference) return move(value, variable);
    if (holdsDomain(value->type)) graph_.aliases.add(nodeOf(value), variable);
  }

  void scanCall(const tree::Call& call) {
    const ir::Function* callee = call.target;
    if (callee == nullptr) return;
    reach(callee);
    graph_.enclosers[callee].push_back(during_);
    for (const auto& [argument, parameter] : llvm::zip(call.arguments, callee->parameters))
      give(argument, parameter);
    if (call.result != nullptr && ir::holdsBuffer(call.result->type)) graph_.moves.add(callee, call.result);
    if (call.result != nullptr && isView(call.result->type)) graph_.aliases.add(callee, call.result);
    for (size_t i = 0; call.dispatches && i < program_.classes.size(); ++i)
      scanCall({program_.classes[i]->implementation(callee), call.arguments, call.result});
  }

  void scanLink(DomainLink& link) {
    reach(link.function);
    if (link.step == Step::Follow && link.function != nullptr) give(link.place, link.function->parameters[0]);
    graph_.periodOf[&link] = during_;
    if (link.step == Step::Lend || link.step == Step::LendView) begin(&link, link.place);
    if (link.step == Step::Recall || link.step == Step::RecallView) end(link.place);
    graph_.links.push_back(&link);
  }

  const tree::Program& program_;
  std::vector<const ir::Function*> waiting_;
  llvm::DenseSet<const ir::Function*> reached_;
  /// The innermost period of the node being scanned.
  Node during_ = nullptr;
  llvm::DenseMap<Node, Open> open_;
  DomainGraph graph_;
};

}  // namespace

DomainGraph scanDomains(const tree::Program& program, const tree::Block& start) {
  return Scanner(program).run(start);
}

Nodes spread(Nodes nodes, std::initializer_list<const Edges*> graphs) {
  std::vector<Node> work(nodes.begin(), nodes.end());
  while (!work.empty()) {
    const Node node = work.back();
    work.pop_back();
    for (const Edges* edges : graphs) {
      const auto found = edges->find(node);
      if (found == edges->end()) continue;
      for (const Node next : found->second) {
        if (nodes.insert(next).second) work.push_back(next);
      }
    }
  }
  return nodes;
}

Node nodeOf(const ir::Expr* place) {
  while (place->op == Op::Field || place->op == Op::Component) place = (*place)[0];
  if (place->op == Op::Variable) return place->variable;
  if (place->op != Op::ObjectField) return place->type;
  const ir::Class* owner = (*place)[0]->type->declaration;
  while (owner->parent != nullptr && std::ssize(owner->parent->fields) > place->integer)
    owner = owner->parent;
  return &owner->fields[place->integer];
}

void forEachSource(const ir::Expr* value, llvm::function_ref<void(Node)> visit) {
  if (value == nullptr || !ir::holdsBuffer(value->type)) return;
  if (value->isPlace()) return visit(nodeOf(value));
  for (const ir::Expr* operand : value->operands) forEachSource(operand, visit);
}

}  // namespace toyc::sema::flow
