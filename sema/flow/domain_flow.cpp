#include "sema/flow/domain_flow.h"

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
/// A variable, a class's field, a function's result, or a type: for the values of it that are elements of
/// arrays, or that pointers reach.
using Node = const void*;
using Nodes = llvm::DenseSet<Node>;
using Edges = llvm::DenseMap<Node, std::vector<Node>>;

bool holdsDomain(const Type* type) {
  return ir::holds(type, TypeKind::Domain) || ir::holds(type, TypeKind::Array);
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

/// Visits the places whose arrays this value is made of.
void forEachSource(const ir::Expr* value, llvm::function_ref<void(Node)> visit) {
  if (value == nullptr || !ir::holdsBuffer(value->type)) return;
  if (value->isPlace()) return visit(nodeOf(value));
  for (const ir::Expr* operand : value->operands) forEachSource(operand, visit);
}

/// Whether a value of this type has elements that are among `nodes`: in its own bytes, or also `inBuffers`.
bool hasElementsAmong(const Type* type, const Nodes& nodes, bool inBuffers) {
  if (!ir::holdsBuffer(type) || (type->isHeapArray() && !inBuffers)) return false;
  if (type->is(TypeKind::Array))
    return nodes.contains(type->element) ||
           hasElementsAmong(type->element, nodes, type->isFixedArray() && inBuffers);
  return llvm::any_of(type->fields,
                      [&](const ir::Field& field) { return hasElementsAmong(field.type, nodes, inBuffers); });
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
    disturbed_ = spread(std::move(disturbed_), {&enclosers_});
    findChanges();
    findWatchers();
  }

  std::vector<DomainLink*> liveLinks() const {
    std::vector<DomainLink*> live;
    llvm::copy_if(links_, std::back_inserter(live),
                  [&](DomainLink* link) { return !link->isLive && matters(*link); });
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

  /// All that may come to hold what is stored in these nodes, or goes along these edges from there.
  Nodes carry(Nodes stored, std::initializer_list<const Edges*> graphs) const {
    for (;;) {
      stored = spread(std::move(stored), {&aliases_.backward});
      Nodes holders = spread(stored, {&aliases_.forward});
      const size_t known = stored.size();
      for (const Edges* edges : graphs) {
        for (const Node holder : holders) {
          if (const auto found = edges->find(holder); found != edges->end())
            stored.insert(found->second.begin(), found->second.end());
        }
      }
      if (stored.size() == known) return holders;
      stored = spread(std::move(stored), graphs);
    }
  }

  /// What comes to follow a link's domain at this level.
  static Node followerOf(const DomainLink& link, size_t level) {
    if (level == 0) return link.place != nullptr ? nodeOf(link.place) : nullptr;
    // The resizer reaches the domains of new elements through pointers.
    return link.step == Step::Follow ? link.domains[level].place->type : nullptr;
  }

  bool isAssigned(const ir::Expr* domain) const {
    return tree::arrayWithDomain(domain) == nullptr && assigned_.contains(nodeOf(domain));
  }

  bool changes(const ir::Expr* domain) const {
    return domain != nullptr && (isAssigned(domain) || leading_.contains(nodeOf(domain)));
  }

  void findChanges() {
    for (const DomainLink* link : links_) {
      if (link->step == Step::Change) assigned_.insert(nodeOf(link->place));
    }
    assigned_ = carry(std::move(assigned_), {});
    for (const DomainLink* link : links_) {
      for (const auto& [level, domain] : llvm::enumerate(link->domains)) {
        const Node follower = domain.place != nullptr ? followerOf(*link, level) : nullptr;
        if (follower == nullptr) continue;
        followers_.add(nodeOf(domain.place), follower);
        if (isAssigned(domain.place)) leading_.insert(follower);
      }
    }
    leading_ = carry(std::move(leading_), {&moves_.forward, &followers_.forward});
  }

  void findWatchers() {
    const auto watch = [&](const DomainLink& link) {
      for (const tree::WatchedDomain& domain : link.domains) {
        if (changes(domain.place)) watched_.insert(nodeOf(domain.place));
      }
    };
    for (const DomainLink* link : links_) {
      if (link->step != Step::Follow || !matters(*link) || link->place == nullptr) continue;
      holding_.insert(nodeOf(link->place));
      watch(*link);
    }
    holding_ = carry(std::move(holding_), {&moves_.forward});
    const auto backward = {&std::as_const(aliases_.backward), &std::as_const(moves_.backward),
                           &std::as_const(followers_.backward)};
    const Nodes followed = spread(watched_, backward);
    // A loan matters if a domain is assigned while it lasts, or if an array that may outlast it follows it.
    for (const DomainLink* link : links_) {
      if (link->step != Step::Lend) continue;
      const bool isDisturbed =
          disturbed_.contains(link) &&
          llvm::any_of(link->domains, [&](const tree::WatchedDomain& each) { return changes(each.place); });
      if (!isDisturbed && !(changes(link->domains[0].place) && followed.contains(nodeOf(link->place))))
        continue;
      lent_.insert(link->place);
      watch(*link);
    }
    watched_ = spread(spread(std::move(watched_), backward), {&aliases_.forward});
  }

  bool matters(const DomainLink& link) const {
    switch (link.step) {
      case Step::Change:
      case Step::Create:
        return assigned_.contains(nodeOf(link.place)) && watched_.contains(nodeOf(link.place));
      case Step::Follow:
        return changes(link.domains[0].place);
      case Step::Lend:
      case Step::Recall:
        return lent_.contains(link.place);
      case Step::Replace:
      case Step::Arrive:
      case Step::Depart:
      case Step::End:
        break;
    }
    bool holds = hasElementsAmong(link.place->type, holding_, link.step == Step::Replace);
    forEachSource(link.place, [&](Node source) { holds |= holding_.contains(source); });
    return holds;
  }

  void reach(const ir::Function* function) {
    if (function != nullptr && reached_.insert(function).second) waiting_.push_back(function);
  }

  void scan(const tree::Block& block, const ir::Function* function) {
    const llvm::SaveAndRestore outer(during_);
    for (tree::Node* node : block) {
      const tree::Parts parts = tree::partsOf(*node);
      scan(*node, function);
      for (const ir::Expr* operand : parts.operands) scanAddresses(operand);
      for (const tree::Block* inner : parts.blocks) scan(*inner, function);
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
      if (copy->isMove && ir::holdsBuffer(copy->source->type)) moves_.add(copy->source, copy->result);
      move(copy->copied, copy->result);
    }
    if (const auto* call = node.as<tree::Call>()) scanCall(*call);
    if (const auto* release = node.as<tree::Release>())
      scanCall({release->function, {release->place}, nullptr, release->place->type->is(TypeKind::Class)});
    if (const auto* parallel = node.as<tree::Parallel>()) {
      for (const ir::Reduction& reduction : parallel->loop.reductions) reach(reduction.combine);
      if (parallel->loop.scan) reach(parallel->loop.scan->combine);
    }
  }

  void scanAddresses(const ir::Expr* operand) {
    ir::forEachExpr(operand, [&](const ir::Expr* expr) {
      reach(expr->function);
      if (expr->op == Op::AddressOf && holdsDomain((*expr)[0]->type))
        aliases_.add(nodeOf((*expr)[0]), (*expr)[0]->type);
    });
  }

  void move(const ir::Expr* value, Node target) {
    forEachSource(value, [&](Node source) { moves_.add(source, target); });
  }

  void give(const ir::Expr* value, const ir::Variable* variable) {
    if (!variable->isReference) return move(value, variable);
    if (holdsDomain(value->type)) aliases_.add(nodeOf(value), variable);
  }

  void scanCall(const tree::Call& call) {
    const ir::Function* callee = call.target;
    if (callee == nullptr) return;
    reach(callee);
    enclosers_[callee].push_back(during_);
    for (const auto& [argument, parameter] : llvm::zip(call.arguments, callee->parameters))
      give(argument, parameter);
    if (call.result != nullptr && ir::holdsBuffer(call.result->type)) moves_.add(callee, call.result);
    for (size_t i = 0; call.dispatches && i < program_.classes.size(); ++i)
      scanCall({program_.classes[i]->implementation(callee), call.arguments, call.result});
  }

  void scanLink(DomainLink& link) {
    reach(link.function);
    if (link.step == Step::Follow && link.function != nullptr) give(link.place, link.function->parameters[0]);
    if (link.step == Step::Change) disturbed_.insert(during_);
    if (link.step == Step::Lend) enclosers_[&link].push_back(std::exchange(during_, &link));
    links_.push_back(&link);
  }

  const tree::Program& program_;
  std::vector<const ir::Function*> waiting_;
  llvm::DenseSet<const ir::Function*> reached_;
  /// The innermost loan, or else the function, that lasts while the node being scanned runs.
  Node during_ = nullptr;
  /// From a loan or a function to those that last while it does.
  Edges enclosers_;
  /// Those during which some domain is assigned.
  Nodes disturbed_;
  /// From a place to the references to it.
  Graph aliases_;
  /// From a place to where the bytes of its arrays go.
  Graph moves_;
  /// From a domain to the arrays over it.
  Graph followers_;
  std::vector<DomainLink*> links_;

  /// Those that hold a domain that is assigned.
  Nodes assigned_;
  /// Those that hold an array or a loan whose domain stands for one that is assigned.
  Nodes leading_;
  /// Those that hold an array that the runtime knows.
  Nodes holding_;
  /// Those that hold a domain that the runtime knows.
  Nodes watched_;
  llvm::DenseSet<const ir::Expr*> lent_;
};

}  // namespace

std::vector<DomainLink*> findLiveLinks(const tree::Program& program, const tree::Block& start) {
  Flow flow(program);
  flow.scanProgram(start);
  return flow.liveLinks();
}

}  // namespace toyc::sema::flow
