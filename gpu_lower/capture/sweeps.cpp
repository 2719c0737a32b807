#include "gpu_lower/capture/sweeps.h"

#include <llvm/ADT/STLExtras.h>

#include <set>

#include "gpu_lower/model/affine.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kMostSweepsOfAnArray = 10;
/// That a later read is compared with.
constexpr size_t kMostStores = 16;

/// One place where the loop names an element.
struct Mention {
  const Expr* offset;
  int32_t mode;
  /// For kOverwrite: the counters of the inner loops around it.
  std::vector<Variable*> counters;
};

class MentionFinder {
 public:
  MentionFinder(const Footprint& footprint, Builder& build)
      : byBuffer(footprint.buffers.size()), footprint_(footprint), build_(build) {}

  /// `isCertain` if every iteration runs all of the block, once for each value of the counters.
  void visit(const Block& block, bool isCertain) {
    const size_t outerStores = stored_.size();
    for (Stmt* stmt : block) {
      forEachUse(*stmt, [&](const Expr*& operand, Role role) { visit(operand, role, isCertain); });
      const BufferAccess store =
          stmt->kind == StmtKind::Assign ? footprint_.resolve(build_, stmt->operands[0]) : BufferAccess();
      if (store && isTimeless(store.offset) && stored_.size() < kMostStores) stored_.push_back(store);
      const size_t depth = counters_.size();
      if (stmt->kind == StmtKind::For) counters_.push_back(stmt->variable);
      if (stmt->kind == StmtKind::Parallel) llvm::append_range(counters_, stmt->loop->indices);
      const bool isLeft = isCertain && anyStmt({stmt}, [&](const Stmt& inner) {
                            return inner.kind == StmtKind::Break && inner.label == stmt->label;
                          });
      for (const auto [index, inner] : llvm::enumerate(stmt->blocks)) {
        const bool runs = stmt->kind == StmtKind::Parallel ? index == kBody : stmt->kind != StmtKind::If;
        visit(inner, isCertain && runs && !isLeft);
      }
      counters_.resize(depth);
    }
    stored_.resize(outerStores);
  }

  std::vector<std::vector<Mention>> byBuffer;

 private:
  void visit(const Expr* operand, Role role, bool isCertain) {
    const Expr* whole = operand;
    while (isPart(whole)) whole = (*whole)[0];
    forEachExpr(operand, [&](const Expr* expr) {
      const BufferAccess access = footprint_.resolve(build_, expr);
      if (!access) return;
      int32_t mode = toy::abi::kRead;
      if (expr == whole && (role == Role::Assigned || role == Role::Shared)) {
        mode = toy::abi::kWrite;
        if (role == Role::Shared) mode |= toy::abi::kRead;
        if (role == Role::Assigned && expr == operand && isCertain) mode |= toy::abi::kOverwrite;
      }
      const auto isSame = [&](const BufferAccess& store) {
        return store.buffer == access.buffer && equal(store.offset, access.offset);
      };
      // What the iteration has stored need not have been there before.
      if (mode == toy::abi::kRead && llvm::any_of(stored_, isSame)) return;
      byBuffer[access.buffer - footprint_.buffers.data()].push_back({access.offset, mode, counters_});
    });
  }

  const Footprint& footprint_;
  Builder& build_;
  std::vector<Variable*> counters_;
  std::vector<BufferAccess> stored_;
};

/// Offsets that differ by constants, as those along a row of a stencil do.
struct Pattern {
  Affine form;
  int32_t uses = 0;
  int64_t least = 0;
  int64_t greatest = 0;
  std::set<int64_t> assigned = {};

  /// What is written stays apart from the reads around it.
  bool absorb(const Affine& other, int32_t mode) {
    const std::optional<int64_t> distance = (other.offset - form.offset).constant();
    if (!distance || other.terms != form.terms) return false;
    if ((uses & ~mode & toy::abi::kWrite) != 0 && (*distance < least || *distance > greatest)) return false;
    least = std::min(least, *distance);
    greatest = std::max(greatest, *distance);
    uses |= mode & ~toy::abi::kOverwrite;
    if ((mode & toy::abi::kOverwrite) != 0) assigned.insert(*distance);
    return true;
  }

  int32_t mode() const {
    return !assigned.empty() && least + std::ssize(assigned) - 1 == greatest ? uses | toy::abi::kOverwrite
                                                                             : uses;
  }
};

/// Empty if any offset has none.
std::vector<Pattern> patternsOf(std::vector<Mention> mentions, AffineAnalysis& analysis) {
  std::ranges::stable_partition(mentions,
                                [](const Mention& each) { return (each.mode & toy::abi::kWrite) != 0; });
  std::vector<Pattern> patterns;
  for (Mention& mention : mentions) {
    const std::optional<Affine> form = analysis.analyze(mention.offset);
    if (!form || !form->narrowings.empty() || form->terms.size() > toy::abi::Sweep::kMostLoops) return {};
    // The runtime would not know that such a loop has no steps.
    const auto isUnseen = [&](const Variable* counter) {
      return llvm::none_of(form->terms, [&](const Affine::Term& term) { return term.counter == counter; });
    };
    if (llvm::any_of(mention.counters, isUnseen)) mention.mode &= ~toy::abi::kOverwrite;
    if (llvm::none_of(patterns, [&](Pattern& known) { return known.absorb(*form, mention.mode); }))
      patterns.emplace_back(Pattern{*form}).absorb(*form, mention.mode);
    if (patterns.size() > kMostSweepsOfAnArray) return {};
  }
  return patterns;
}

std::optional<Sweep> sweepOf(const Pattern& pattern, size_t access, const ParallelLoop& loop,
                             AffineAnalysis& analysis, LaunchValues& launch) {
  bool isKnown = true;
  const auto atLaunch = [&](const Polynomial& polynomial) -> const Expr* {
    const Expr* value = polynomial.toExpr(launch.host);
    isKnown &= launch.isInvariant(value);
    return isKnown ? static_cast<const Expr*>(launch.pin(value)) : nullptr;
  };
  Sweep sweep{.heading = {.access = static_cast<int16_t>(access),
                          .mode = static_cast<int16_t>(pattern.mode()),
                          .dimensions = {}},
              .least = atLaunch(pattern.form.offset + pattern.least),
              .greatest = atLaunch(pattern.form.offset + pattern.greatest)};
  for (const Affine::Term& term : pattern.form.terms) {
    const std::optional<Affine> count = analysis.countOf(term.counter);
    if (!count || !count->isInvariant() || !count->narrowings.empty()) return std::nullopt;
    const auto index = llvm::find(loop.indices, term.counter);
    sweep.heading.dimensions[sweep.loops.size()] = index != loop.indices.end()
                                                       ? static_cast<int8_t>(index - loop.indices.begin() + 1)
                                                       : toy::abi::Sweep::kInnerLoop;
    const Expr* step = atLaunch(term.coefficient);
    sweep.loops.emplace_back(step, atLaunch(count->offset));
  }
  return isKnown ? std::optional(sweep) : std::nullopt;
}

}  // namespace

void findSweeps(Stmt& parallel, Footprint& footprint, LaunchValues& launch) {
  MentionFinder mentions(footprint, launch.host);
  for (const auto [index, block] : llvm::enumerate(parallel.blocks))
    mentions.visit(block, index == kBody && parallel.label == 0);
  AffineAnalysis analysis(launch.host.program, parallel);
  for (const auto [buffer, used] : llvm::zip(footprint.buffers, mentions.byBuffer)) {
    if (buffer.escapes || buffer.location.kind != LocationKind::Elements) continue;
    const size_t before = footprint.sweeps.size();
    for (const Pattern& pattern : patternsOf(used, analysis)) {
      const std::optional<Sweep> sweep = sweepOf(pattern, buffer.access, *parallel.loop, analysis, launch);
      if (!sweep) {
        footprint.sweeps.resize(before);
        break;
      }
      footprint.sweeps.push_back(*sweep);
    }
  }
}

}  // namespace toyc::lower
