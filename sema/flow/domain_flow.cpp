#include "sema/flow/domain_flow.h"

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
using Kind = DomainLink::Step;
/// A variable, a class's field, a function's result, or null for whatever a pointer reaches.
using Node = const void*;
using Nodes = llvm::DenseSet<Node>;
using Edges = llvm::DenseMap<Node, std::vector<Node>>;

bool holdsDomain(const Type* type) {
  return ir::holds(type, TypeKind::Domain) || ir::holds(type, TypeKind::Array);
}

void spread(Nodes& nodes, std::initializer_list<const Edges*> graphs) {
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
}

class Flow {
 public:
  explicit Flow(const tree::Program& program) : program_(program) {}

  void scanProgram(const tree::Block& start) {
    during_ = program_.output.entry;
    scan(start, program_.output.entry);
    reach(program_.output.entry);
    while (!waiting_.empty()) {
      const ir::Function* function = waiting_.back();
      waiting_.pop_back();
      during_ = function;
      if (const tree::Block* body = program_.bodyOf(function)) scan(*body, function);
    }
    spread(disturbed_, {&enclosers_});
  }

  std::vector<DomainLink*> liveLinks() const {
    Nodes changing = sourcesOf(Kind::Change, nullptr);
    spread(changing, {&aliases_.backward});
    spread(changing, {&aliases_.forward, &followers_.forward});
    Nodes followed = sourcesOf(Kind::Follow, &changing);
    spread(followed, {&aliases_.backward, &followers_.backward});
    Nodes watched = followed;
    for (const auto& [link, subject] : steps_) {
      if (link->step == Kind::Lend && disturbed_.contains(link) && changing.contains(subject))
        watched.insert(subject);
    }
    spread(watched, {&aliases_.backward, &followers_.backward});
    spread(watched, {&aliases_.forward});

    std::vector<DomainLink*> live;
    llvm::DenseSet<const ir::Expr*> lent;
    for (const auto& [link, subject] : steps_) {
      bool matters = changing.contains(subject);
      if (link->step == Kind::Change || link->step == Kind::Create) matters &= watched.contains(subject);
      // A loan matters if a domain is assigned while it lasts, or if an array that may outlast it follows it.
      if (link->step == Kind::Lend) {
        matters &= disturbed_.contains(link) || (link->level == 0 && followed.contains(nodeOf(link->target)));
        if (matters) lent.insert(link->target);
      }
      if (link->step == Kind::Recall) matters = lent.contains(link->source);
      if (matters && !link->isLive) live.push_back(link);
    }
    return live;
  }

 private:
  struct Graph {
    Edges forward;
    Edges backward;

    void add(Node from, Node to) {
      forward[from].push_back(to);
      backward[to].push_back(from);
    }
  };
  struct Step {
    DomainLink* link;
    /// The link matters if this can change.
    Node subject;
  };

  Nodes sourcesOf(Kind kind, const Nodes* among) const {
    Nodes nodes;
    for (const Step& step : steps_) {
      if (step.link->step == kind && (among == nullptr || among->contains(step.subject)))
        nodes.insert(step.subject);
    }
    return nodes;
  }

  Node nodeOf(const ir::Expr* place) const {
    while (place->op == Op::Field || place->op == Op::Component || place->op == Op::Element)
      place = (*place)[0];
    if (place->op == Op::ObjectField) {
      const ir::Class* owner = (*place)[0]->type->declaration;
      while (owner->parent != nullptr && std::ssize(owner->parent->fields) > place->integer)
        owner = owner->parent;
      return &owner->fields[place->integer];
    }
    if (place->op == Op::Dereference && identities_.contains((*place)[0]->variable))
      return (*place)[0]->variable;
    return place->variable;
  }

  void reach(const ir::Function* function) {
    if (function != nullptr && reached_.insert(function).second) waiting_.push_back(function);
  }

  void scan(const tree::Block& block, const ir::Function* function) {
    const llvm::SaveAndRestore outer(during_);
    for (tree::Node* node : block) {
      scan(*node, function);
      for (const tree::Block* inner : tree::partsOf(*node).blocks) scan(*inner, function);
    }
  }

  void scan(tree::Node& node, const ir::Function* function) {
    if (auto* link = node.as<DomainLink>()) return scanLink(*link, function);
    if (const auto* declaration = node.as<tree::Declare>();
        declaration != nullptr && declaration->value != nullptr)
      alias(declaration->value, declaration->variable);
    if (const auto* heap = node.as<tree::HeapVariable>();
        heap != nullptr && holdsDomain(heap->variable->type))
      aliases_.add(nullptr, heap->variable);
    if (const auto* call = node.as<tree::Call>()) scanCall(call->target, call->arguments, call->dispatches);
    if (const auto* release = node.as<tree::Release>())
      scanCall(release->function, {release->place}, release->place->type->is(TypeKind::Class));
    if (const auto* parallel = node.as<tree::Parallel>()) {
      for (const ir::Reduction& reduction : parallel->loop.reductions) reach(reduction.combine);
      if (parallel->loop.scan) reach(parallel->loop.scan->combine);
    }
    for (const ir::Expr* operand : tree::partsOf(node).operands) scanAddresses(operand);
  }

  void scanAddresses(const ir::Expr* operand) {
    ir::forEachExpr(operand, [&](const ir::Expr* expr) {
      reach(expr->function);
      if (expr->op == Op::AddressOf && holdsDomain((*expr)[0]->type))
        aliases_.add(nodeOf((*expr)[0]), nullptr);
    });
  }

  void alias(const ir::Expr* place, const ir::Variable* variable) {
    if (variable->isReference && holdsDomain(variable->type)) aliases_.add(nodeOf(place), variable);
  }

  void scanCall(const ir::Function* callee, const ir::Exprs& arguments, bool dispatches) {
    if (callee == nullptr) return;
    reach(callee);
    enclosers_[callee].push_back(during_);
    for (size_t i = 0; i < std::min(callee->parameters.size(), arguments.size()); ++i) {
      alias(arguments[i], callee->parameters[i]);
      if (!identities_.contains(arguments[i]->variable)) continue;
      identities_.insert(callee->parameters[i]);
      followers_.add(arguments[i]->variable, callee->parameters[i]);
    }
    for (size_t i = 0; dispatches && i < program_.classes.size(); ++i) {
      const ir::Function* actual = program_.classes[i]->implementation(callee);
      scanCall(actual, arguments, false);
      if (actual == nullptr || !ir::holds(actual->result, TypeKind::Array)) continue;
      // If one of them passes its result's domain back, all must.
      followers_.add(actual, callee);
      followers_.add(callee, actual);
    }
  }

  void scanLink(DomainLink& link, const ir::Function* function) {
    Node subject = link.source != nullptr ? nodeOf(link.source) : nullptr;
    if (link.step == Kind::Receive || link.step == Kind::Keep) identities_.insert(link.identity);
    if (link.step == Kind::Receive) {
      subject = link.function;
    } else {
      reach(link.function);
    }
    if (link.step == Kind::Change) disturbed_.insert(during_);
    if (link.step == Kind::Lend) enclosers_[&link].push_back(std::exchange(during_, &link));
    if (link.target != nullptr && (link.step != Kind::Lend || link.level == 0))
      followers_.add(subject, nodeOf(link.target));
    if (link.identity != nullptr && link.step != Kind::Receive) {
      const bool returns = link.step == Kind::Identify || link.step == Kind::Return;
      const Node holder = returns ? static_cast<Node>(function) : link.identity;
      if (link.source != nullptr) followers_.add(subject, holder);
      subject = holder;
    }
    steps_.push_back({&link, subject});
  }

  const tree::Program& program_;
  std::vector<const ir::Function*> waiting_;
  llvm::DenseSet<const ir::Function*> reached_;
  /// The pointers that stand for a domain's identity.
  llvm::DenseSet<const ir::Variable*> identities_;
  /// The innermost loan, or else the function, that lasts while the node being scanned runs.
  Node during_ = nullptr;
  /// From a loan or a function to those that last while it does.
  Edges enclosers_;
  /// Those during which some domain is assigned.
  Nodes disturbed_;
  /// From a place to the references to it.
  Graph aliases_;
  /// From a domain to the arrays over it.
  Graph followers_;
  std::vector<Step> steps_;
};

}  // namespace

std::vector<DomainLink*> findLiveLinks(const tree::Program& program, const tree::Block& start) {
  Flow flow(program);
  flow.scanProgram(start);
  return flow.liveLinks();
}

}  // namespace toyc::sema::flow
