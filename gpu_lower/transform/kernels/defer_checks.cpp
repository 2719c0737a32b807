#include "gpu_lower/transform/kernels/defer_checks.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/capture/device_code.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/transform/hoist_checks.h"
#include "gpu_lower/transform/kernels/past_checks.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// In a larger step the checks cost little, and the copy much.
constexpr size_t kLargestStep = 300;
constexpr int64_t kMostSavedBytes = 128;

bool isCheck(const Stmt& stmt) { return stmt.kind == StmtKind::Check; }
bool isBarrier(const Stmt& stmt) { return stmt.is(Intrinsic::Barrier); }

class Deferrer {
 public:
  Deferrer(Draft& draft, Stmt& loop, bool isShort)
      : draft_(draft),
        original_(loop),
        isShort_(isShort),
        build_(draft.program(), loop.span),
        fast_(*cloneLoop(draft.program(), loop)),
        analysis_(draft.program(), fast_),
        before_(draft.program(), loop.span) {}

  /// Returns what takes the place of the loop, or nothing.
  Block run() {
    Block& body = fast_.blocks[0];
    const size_t hoisted =
        isShort_ ? 0 : hoistChecks(build_, body, analysis_, before_, Daring::Careful).count;
    const bool defers = anyStmt(body, isCheck) && canDefer(body);
    if (!defers && (hoisted == 0 || anyStmt(body, isCheck))) return {};
    return build_.collect([&] {
      const Value isDone = build_.var(build_.boolean(false));
      if (defers) defer(isDone);
      build_.branch(before_.emit(build_), [&] {
        std::vector<std::pair<const Expr*, const Expr*>> saved;
        for (Variable* variable : defers ? assignedOutside(original_.blocks[0]) : std::vector<Variable*>())
          saved.emplace_back(build_.use(variable), build_.snapshot(build_.use(variable)));
        build_.assign(isDone, build_.boolean(true));
        build_.append(Block{&fast_});
        build_.branch(!isDone, [&] {
          for (const auto& [variable, value] : saved) build_.assign(variable, value);
        });
      });
      build_.branch(!isDone, [&] { build_.append(Block{&original_}); });
    });
  }

 private:
  bool canDefer(const Block& body) {
    int64_t bytes = 0;
    for (const Variable* variable : assignedOutside(body)) bytes += layoutOf(variable->type).size;
    return bytes <= kMostSavedBytes && canRunPastChecks(draft_, analysis_, body);
  }

  void defer(Value isDone) {
    // Fields of the thread's own element are loaded once, ahead of the loop, if their address does not
    // change.
    const auto isTestedBefore = [&](const BufferAccess& access) {
      const std::optional<Affine> form = analysis_.analyze(access.offset);
      return form && (!isShort_ || form->isInvariant()) &&
             before_.assume(draft_.alwaysInside(analysis_, access));
    };
    Block& body = fast_.blocks[0];
    body = build_.collect(
        [&] { build_.assign(isDone, isDone & runPastChecks(draft_, build_, body, isTestedBefore)); });
  }

  Draft& draft_;
  Stmt& original_;
  bool isShort_;
  Emitter build_;
  Stmt& fast_;
  AffineAnalysis analysis_;
  /// What a thread tests before the loop.
  Assumptions before_;
};

}  // namespace

size_t deferChecks(Draft& draft, Block& code, bool areShort) {
  size_t count = 0;
  forEachBlock(code, [&](Block& block) {
    for (Stmt* stmt : std::exchange(block, {})) {
      const bool qualifies = stmt->kind == StmtKind::For && anyStmt(stmt->blocks[0], isCheck) &&
                             !anyStmt(stmt->blocks[0], isLoop) && !anyStmt(stmt->blocks[0], isBarrier) &&
                             estimateSize(stmt->blocks[0]) <= kLargestStep;
      const Block replacement = qualifies ? Deferrer(draft, *stmt, areShort).run() : Block{};
      count += replacement.empty() ? 0 : 1;
      llvm::append_range(block, replacement.empty() ? Block{stmt} : replacement);
    }
  });
  return count;
}

}  // namespace toyc::lower
