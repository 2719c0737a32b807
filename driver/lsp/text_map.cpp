#include "driver/lsp/text_map.h"

#include <algorithm>
#include <unordered_map>

#include "llvm/ADT/StringExtras.h"

namespace toyc::driver {
namespace {

using LinePair = std::pair<std::string_view, std::string_view>;

/// The lines that each text has exactly once, in the order of the first.
std::vector<LinePair> uniqueLines(std::string_view before, std::string_view after) {
  struct Counts {
    int before = 0;
    int after = 0;
    std::string_view place;
  };
  std::unordered_map<std::string_view, Counts> lines;
  for (const std::string_view line : llvm::split(before, '\n')) ++lines[line].before;
  for (const std::string_view line : llvm::split(after, '\n')) {
    ++lines[line].after;
    lines[line].place = line;
  }
  std::vector<LinePair> pairs;
  for (const std::string_view line : llvm::split(before, '\n')) {
    const Counts& counts = lines[line];
    if (counts.before == 1 && counts.after == 1) pairs.emplace_back(line, counts.place);
  }
  return pairs;
}

/// The most pairs that are in order in the second text too.
std::vector<LinePair> longestInOrder(const std::vector<LinePair>& pairs) {
  std::vector<size_t> ends;
  std::vector<size_t> previous(pairs.size());
  const auto place = [&](size_t index) { return pairs[index].second.data(); };
  for (size_t index = 0; index < pairs.size(); ++index) {
    const auto slot = std::ranges::lower_bound(ends, place(index), {}, place);
    previous[index] = slot == ends.begin() ? index : *(slot - 1);
    (slot == ends.end() ? ends.emplace_back() : *slot) = index;
  }
  std::vector<LinePair> chosen(ends.size());
  for (size_t left = ends.size(), index = left > 0 ? ends.back() : 0; left-- > 0; index = previous[index])
    chosen[left] = pairs[index];
  return chosen;
}

}  // namespace

TextMap::TextMap(std::string_view before, std::string_view after)
    : before_(before.data()), after_(after.data()) {
  match(before, after, /*seeksLines=*/true);
}

void TextMap::match(std::string_view before, std::string_view after, bool seeksLines) {
  const size_t head = std::ranges::mismatch(before, after).in1 - before.begin();
  add(before, after, head);
  before.remove_prefix(head);
  after.remove_prefix(head);
  const size_t tail =
      std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend()).first - before.rbegin();
  if (seeksLines) matchLines(before.substr(0, before.size() - tail), after.substr(0, after.size() - tail));
  add(before.substr(before.size() - tail), after.substr(after.size() - tail), tail);
}

void TextMap::matchLines(std::string_view before, std::string_view after) {
  for (const auto& [old, now] : longestInOrder(uniqueLines(before, after))) {
    match({before.data(), old.data()}, {after.data(), now.data()}, /*seeksLines=*/false);
    add(old, now, old.size());
    before = {old.end(), before.end()};
    after = {now.end(), after.end()};
  }
  match(before, after, /*seeksLines=*/false);
}

void TextMap::add(std::string_view before, std::string_view after, size_t size) {
  if (size == 0) return;
  runs_.push_back({static_cast<uint32_t>(before.data() - before_),
                   static_cast<uint32_t>(after.data() - after_), static_cast<uint32_t>(size)});
}

const TextMap::Run* TextMap::lastRunFrom(uint32_t offset, Side side) const {
  const auto next = std::ranges::upper_bound(runs_, offset, {}, side);
  return next == runs_.begin() ? nullptr : &*(next - 1);
}

std::optional<uint32_t> TextMap::move(uint32_t offset, Side from, Side to) const {
  const Run* run = lastRunFrom(offset, from);
  if (run == nullptr || offset - run->*from >= run->size) return std::nullopt;
  return run->*to + (offset - run->*from);
}

uint32_t TextMap::moveNear(uint32_t offset, Side from, Side to) const {
  const Run* run = lastRunFrom(offset, from);
  return run == nullptr ? 0 : run->*to + std::min(offset - run->*from, run->size);
}

}  // namespace toyc::driver
