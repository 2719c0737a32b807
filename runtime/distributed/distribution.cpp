#include "runtime/distributed/distribution.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <span>

#include "runtime/nodes/address_space.h"
#include "runtime/nodes/post.h"
#include "runtime/process/program.h"

namespace toy {
namespace {

__extension__ using Wide = __int128;

/// A distribution as the library gives it: its kind and rank, each `Dimension`, and the locales.
using Words = std::vector<int64_t>;

constexpr size_t kHeaderWords = 2;
constexpr size_t kDimensionWords = 4;

Distribution parse(std::span<const int64_t> words) {
  Distribution result{.kind = static_cast<Distribution::Kind>(words[0])};
  const int64_t rank = words[1];
  for (words = words.subspan(kHeaderWords); result.rank() < rank; words = words.subspan(kDimensionWords))
    result.dimensions.push_back({words[0], words[1], words[2], words[3]});
  for (const int64_t locale : words) {
    result.targetsByNode.emplace(nodeOfLocale(static_cast<int32_t>(locale)), std::ssize(result.locales));
    result.locales.push_back(static_cast<int32_t>(locale));
  }
  return result;
}

/// The first node numbers them, from 1, so that equal ones have equal numbers. They last for good.
class Registry {
 public:
  int64_t add(Words words) {
    const std::lock_guard lock(mutex_);
    const auto [entry, isNew] = numbers_.try_emplace(std::move(words), std::ssize(numbers_) + 1);
    if (isNew) known_[entry->second] = {entry->first, parse(entry->first)};
    return entry->second;
  }

  void learn(int64_t number, Words words) {
    const std::lock_guard lock(mutex_);
    known_.try_emplace(number, words, parse(words));
  }

  const std::pair<Words, Distribution>* find(int64_t number) {
    const std::lock_guard lock(mutex_);
    const auto found = known_.find(number);
    return found != known_.end() ? &found->second : nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<Words, int64_t> numbers_;
  std::map<int64_t, std::pair<Words, Distribution>> known_;
};

Words takeWords(Message& message) {
  const std::span<const int64_t> words = message.takeArray<int64_t>();
  return {words.begin(), words.end()};
}

void tellNumber(Message& question) {
  Message answer = answerTo(question);
  answer.put(immortal<Registry>().add(takeWords(question)));
  send(question.sender, std::move(answer));
}

void tellWords(Message& question) {
  Message answer = answerTo(question);
  answer.putBytes(std::as_bytes(std::span(immortal<Registry>().find(question.take<int64_t>())->first)));
  send(question.sender, std::move(answer));
}

const std::pair<Words, Distribution>& entryFor(int64_t number) {
  auto& registry = immortal<Registry>();
  if (const auto* known = registry.find(number)) return *known;
  Question question(tellWords);
  question.message.put(number);
  question.ask(0);
  Message answer = question.awaitAnswer();
  registry.learn(number, takeWords(answer));
  return *registry.find(number);
}

}  // namespace

int64_t Distribution::ownerOf(int64_t dimension, int64_t index) const {
  const auto& [targets, start, extent, fluff] = dimensions[dimension];
  if (targets == 1 || kind == Kind::Replicated) return 0;
  if (kind == Kind::Block)
    return static_cast<int64_t>(std::clamp<Wide>((Wide{index} - start) * targets / extent, 0, targets - 1));
  const int64_t block = extent == 1 ? index - start : floorDivide(index - start, extent);
  return ((block % targets) + targets) % targets;
}

std::vector<Progression> Distribution::positionsOf(int64_t dimension, int64_t coordinate,
                                                   Progression indices) const {
  const Dimension& own = dimensions[dimension];
  std::vector<Progression> runs;
  const auto add = [&](const IntegerSet& set) {
    if (const Progression run = positionsIn(indices, set); run.count > 0) runs.push_back(run);
  };
  if (own.targets == 1 || kind == Kind::Replicated) {
    add({});
  } else if (kind == Kind::Block) {
    const auto startOf = [&](int64_t block) {
      return static_cast<int64_t>(own.start + (((Wide{block} * own.extent) + own.targets - 1) / own.targets));
    };
    add({coordinate == 0 ? INT64_MIN : startOf(coordinate),
         coordinate == own.targets - 1 ? INT64_MAX : startOf(coordinate + 1) - 1});
  } else if (own.extent == 1) {
    add({.modulus = own.targets, .residue = own.start + coordinate});
  } else if (indices.count > 0) {
    const Progression bounds = ascending(indices);
    const int64_t cycle = own.extent * own.targets;
    const int64_t firstCycle = own.start + (floorDivide(bounds.first - own.start, cycle) * cycle);
    for (int64_t low = firstCycle + (coordinate * own.extent); low <= lastOf(bounds); low += cycle)
      add({low, low + own.extent - 1});
    if (indices.step < 0) std::ranges::reverse(runs);
  }
  return runs;
}

bool Distribution::hasFluff() const {
  return std::ranges::any_of(dimensions, [](const Dimension& each) { return each.fluff > 0; });
}

int32_t Distribution::replicaLocale() const {
  const auto own = targetsByNode.find(thisNode);
  return own != targetsByNode.end() ? locales[own->second] : localeOn(thisNode, 0);
}

bool Distribution::isTrivial() const {
  return nodeCount == 1 && !hasFluff() &&
         std::ranges::all_of(locales, [](int32_t locale) { return locale == 0; });
}

const Distribution& distributionNumbered(int64_t number) { return entryFor(number).second; }

Partition::Partition(const Distribution& distribution, const Progression* indices)
    : distribution_(distribution) {
  for (int64_t d = distribution.rank(), step = 1; d-- > 0; step *= distribution.dimensions[d].targets) {
    indices_[d] = indices[d];
    gridSteps_[d] = step;
    for (int64_t coordinate = 0; coordinate < distribution.dimensions[d].targets; ++coordinate)
      isBoxed_ &= runs_[d].emplace_back(distribution.positionsOf(d, coordinate, indices[d])).size() <= 1;
  }
}

int64_t Partition::targetAt(const PerDimension<int64_t>& position) const {
  int64_t target = 0;
  for (int64_t d = 0; d < distribution_.rank(); ++d)
    target += gridSteps_[d] * distribution_.ownerOf(d, indices_[d].first + (position[d] * indices_[d].step));
  return target;
}

int64_t Partition::neighboursOf(int64_t target) const {
  int64_t count = 0;
  for (int64_t d = 0; d < distribution_.rank(); ++d) {
    const int64_t targets = distribution_.dimensions[d].targets;
    const int64_t coordinate = target / gridSteps_[d] % targets;
    count += (coordinate > 0 ? 1 : 0) + (coordinate < targets - 1 ? 1 : 0);
  }
  return count;
}

Box Partition::boxOf(int64_t target) const {
  Box box{distribution_.rank()};
  for (int64_t d = 0; d < box.rank; ++d)
    box.lines[d] = runsOf(target, d).empty() ? Progression{0, 1, 0} : runsOf(target, d).front();
  return box;
}

bool abi::toy_distributes(int64_t distribution) { return !distributionNumbered(distribution).isTrivial(); }

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

int64_t toy_number_distribution(const int64_t* first, int64_t count) {
  const Words words(first, first + count);
  // Loops look for distributions only once there is far memory.
  if (!parse(words).isTrivial()) windows();
  if (thisNode == 0) return immortal<Registry>().add(words);
  Question question(tellNumber);
  question.message.putBytes(std::as_bytes(std::span(words)));
  question.ask(0);
  return question.awaitAnswer().take<int64_t>();
}

int64_t toy_distribution_word(int64_t number, int64_t position) { return entryFor(number).first[position]; }

int64_t toy_distribution_owner(int64_t number, int64_t dimension, int64_t index) {
  return distributionNumbered(number).ownerOf(dimension, index);
}

/// Stores up to `room` of the runs of positions that a coordinate has, and returns how many there are.
int64_t toy_distribution_runs(int64_t number, int64_t dimension, int64_t coordinate,
                              const Progression* indices, Progression* runs, int64_t room) {
  const std::vector<Progression> all =
      distributionNumbered(number).positionsOf(dimension, coordinate, *indices);
  std::copy_n(all.begin(), std::min(room, std::ssize(all)), runs);
  return std::ssize(all);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
