#include "sema/flow/domain_flow.h"

#include <llvm/ADT/STLExtras.h>

#include <optional>
#include <utility>

#include "sema/flow/domain_graph.h"
#include "sema/tree/walk.h"

namespace toyc::sema::flow {
namespace {

using ir::Type;
using ir::TypeKind;
using tree::DomainLink;
using Step = DomainLink::Step;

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
  explicit Flow(DomainGraph graph) : graph_(std::move(graph)) {
    findChanges();
    disturbed_ = periodsAround([](const DomainLink& link) { return link.step == Step::Change; });
    findWatchers();
    findLasting();
    findWatchers();
    findViews();
    findHolders();
  }

  std::vector<DomainLink*> liveLinks() const {
    std::vector<DomainLink*> live;
    llvm::copy_if(graph_.links, std::back_inserter(live),
                  [&](DomainLink* link) { return !link->isLive && matters(*link); });
    return live;
  }

 private:
  /// None stands for all.
  using Periods = std::optional<Nodes>;

  static bool spans(const Periods& periods, Node period) { return !periods || periods->contains(period); }

  /// Those during which one of these links may run.
  Periods periodsAround(llvm::function_ref<bool(const DomainLink&)> isChosen) const {
    Nodes periods;
    for (const DomainLink* link : graph_.links) {
      if (isChosen(*link)) periods.insert(graph_.periodOf.lookup(link));
    }
    if (periods.empty()) return periods;
    periods = spread(std::move(periods), {&graph_.enclosers});
    if (graph_.hasUnawaitedTasks ||
        llvm::any_of(graph_.concurrent, [&](Node each) { return periods.contains(each); }))
      return std::nullopt;
    periods.insert(graph_.interrupted.begin(), graph_.interrupted.end());
    return spread(std::move(periods), {&graph_.enclosers});
  }

  /// All that may come to hold what is stored in these nodes, or goes along these edges from there.
  Nodes carry(Nodes stored, std::initializer_list<const Edges*> graphs) const {
    for (;;) {
      stored = spread(std::move(stored), {&graph_.aliases.backward});
      Nodes holders = spread(stored, {&graph_.aliases.forward});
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
    if (link.step == Step::LendView) return nullptr;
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
    for (const DomainLink* link : graph_.links) {
      if (link->step == Step::Change) assigned_.insert(nodeOf(link->place));
    }
    // A record's domain is the same one after a move.
    assigned_ = spread(carry(std::move(assigned_), {}), {&graph_.moves.backward, &graph_.aliases.backward});
    assigned_ = spread(std::move(assigned_), {&graph_.aliases.forward});
    for (const DomainLink* link : graph_.links) {
      for (const auto& [level, domain] : llvm::enumerate(link->domains)) {
        const Node follower = domain.place != nullptr ? followerOf(*link, level) : nullptr;
        if (follower == nullptr) continue;
        followers_.add(nodeOf(domain.place), follower);
        if (isAssigned(domain.place)) leading_.insert(follower);
        if (link->step == Step::Follow) copied_.insert(nodeOf(domain.place));
      }
    }
    leading_ = carry(std::move(leading_), {&graph_.moves.forward, &followers_.forward});
    copied_ = spread(spread(std::move(copied_), {&graph_.aliases.backward}), {&graph_.aliases.forward});
  }

  /// An array need not follow its domain if it ends before that can change, and no other is made from it.
  void findLasting() {
    const Periods periods =
        periodsAround([&](const DomainLink& link) { return link.step == Step::Change && matters(link); });
    if (!periods) return;
    Nodes homes = *periods;
    for (const DomainLink* link : graph_.links) {
      if (link->step == Step::Arrive &&
          (link->place->op != ir::Op::Variable || !graph_.variables.contains(link->place->variable)))
        homes.insert(nodeOf(link->place));
    }
    lasting_ =
        spread(std::move(homes), {&graph_.aliases.backward, &graph_.moves.backward, &followers_.backward});
  }

  void findWatchers() {
    watched_.clear();
    lent_.clear();
    const auto watch = [&](const DomainLink& link) {
      for (const tree::WatchedDomain& domain : link.domains) {
        if (changes(domain.place)) watched_.insert(nodeOf(domain.place));
      }
    };
    for (const DomainLink* link : graph_.links) {
      if (link->step == Step::Follow && link->place != nullptr && matters(*link)) watch(*link);
    }
    const auto backward = {&graph_.aliases.backward, &graph_.moves.backward,
                           &std::as_const(followers_.backward)};
    const Nodes followed = spread(watched_, backward);
    // A loan matters if a domain is assigned while it lasts, or if an array that may outlast it follows it.
    for (const DomainLink* link : graph_.links) {
      if (link->step != Step::Lend) continue;
      const bool isDisturbed =
          spans(disturbed_, link) &&
          llvm::any_of(link->domains, [&](const tree::WatchedDomain& each) { return changes(each.place); });
      if (!isDisturbed && !(changes(link->domains[0].place) && followed.contains(nodeOf(link->place))))
        continue;
      lent_.insert(link->place);
      watch(*link);
    }
    watched_ =
        spread(spread(std::move(watched_), backward), {&graph_.aliases.forward, &graph_.moves.forward});
  }

  /// A view's loan matters if its array can be resized while that lasts.
  void findViews() {
    const auto loans = llvm::make_filter_range(
        graph_.links, [](const DomainLink* link) { return link->step == Step::LendView; });
    const Periods swapping = periodsAround([](const DomainLink& link) { return link.step == Step::Swap; });
    Nodes moving;
    Graph views;
    for (const DomainLink* loan : loans) {
      for (const tree::WatchedDomain& domain : loan->domains) {
        if (changes(domain.place)) moving.insert(nodeOf(loan->place));
        if (domain.place != nullptr) views.add(nodeOf(domain.place), nodeOf(loan->place));
      }
    }
    moving = spread(std::move(moving), {&graph_.aliases.forward, &views.forward});
    for (const DomainLink* loan : loans) {
      if (spans(disturbed_, loan) && moving.contains(nodeOf(loan->place))) lentViews_.insert(loan->place);
      if (spans(swapping, loan)) viewed_.insert(nodeOf(loan->place));
    }
    viewed_ = spread(spread(std::move(viewed_), {&graph_.aliases.backward, &views.backward}),
                     {&graph_.aliases.forward});
  }

  void findHolders() {
    for (const DomainLink* link : graph_.links) {
      const bool isMadeKnown =
          link->step == Step::Follow || link->step == Step::Anchor || link->step == Step::Carry;
      if (isMadeKnown && link->place != nullptr && matters(*link)) holding_.insert(nodeOf(link->place));
    }
    holding_ = carry(std::move(holding_), {&graph_.moves.forward});
  }

  bool matters(const DomainLink& link) const {
    switch (link.step) {
      case Step::Change:
      case Step::Create:
        return assigned_.contains(nodeOf(link.place)) && watched_.contains(nodeOf(link.place));
      case Step::Follow:
        return link.isLive || (changes(link.domains[0].place) && (link.place == nullptr || !lasting_ ||
                                                                  lasting_->contains(nodeOf(link.place))));
      case Step::Lend:
      case Step::Recall:
        return lent_.contains(link.place);
      case Step::LendView:
        return lentViews_.contains(link.place);
      case Step::RecallView:
        // A slice that is taken again is lent again.
        return lentViews_.contains(link.place) || lent_.contains(link.place);
      case Step::Swap:
        return viewed_.contains(nodeOf(link.place)) || holding_.contains(nodeOf(link.place));
      case Step::SwapUnequal:
        return copied_.contains(nodeOf(link.place));
      case Step::MoveViews:
        return !lentViews_.empty();
      case Step::Anchor:
      case Step::Carry:
        return isAssigned(link.domains[0].place) && watched_.contains(nodeOf(link.domains[0].place));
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

  const DomainGraph graph_;
  /// From a domain to the arrays over it.
  Graph followers_;
  /// Those in which some domain may be assigned.
  Periods disturbed_;
  /// Those whose arrays may be there when a domain changes, or lead to such arrays. None stands for all.
  std::optional<Nodes> lasting_;
  /// Those that hold a domain that is assigned.
  Nodes assigned_;
  /// Those that hold an array or a loan whose domain stands for one that is assigned.
  Nodes leading_;
  /// Those that hold an array that the runtime knows.
  Nodes holding_;
  /// Those that hold a domain that the runtime knows.
  Nodes watched_;
  /// Those that hold a domain that some array is made over.
  Nodes copied_;
  /// Those of which a view lasts while records are swapped.
  Nodes viewed_;
  llvm::DenseSet<const ir::Expr*> lent_;
  llvm::DenseSet<const ir::Expr*> lentViews_;
};

}  // namespace

std::vector<DomainLink*> findLiveLinks(const tree::Program& program, const tree::Block& start) {
  return Flow(scanDomains(program, start)).liveLinks();
}

}  // namespace toyc::sema::flow
