#include "gpu_lower/plan/operands.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <functional>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/transform/kernels/guards.h"
#include "gpu_lower/transform/kernels/split_body.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kMostOperands = 4;
constexpr int64_t kLargestElement = 16;

/// The one For among constants that are always safe to compute, or null.
Stmt* soleLoopOf(const Block& block) {
  const auto isSimple = [](const Stmt* stmt) {
    return isTimelessConstant(*stmt) && isSpeculable(stmt->operands[0]);
  };
  const bool isPerfect = !block.empty() && block.back()->kind == StmtKind::For &&
                         !breaksOut(block.back()->blocks[0]) &&
                         llvm::all_of(llvm::ArrayRef(block).drop_back(), isSimple);
  return isPerfect ? block.back() : nullptr;
}

}  // namespace

bool isUnit(const Polynomial& step) { return step == 1 || step == -1; }

TileLayout layOut(const Operand& operand, const BlockTile& shape) {
  constexpr int kMatrixPadding = 4;
  const auto oneRow = [&](int length) {
    const int padded = static_cast<int>(llvm::alignTo(length, shape.threads()));
    return TileLayout{1, padded, padded};
  };
  const Pattern pattern = operand.pattern;
  if (pattern == Pattern::Uniform) return oneRow(shape.depth);
  if (pattern == Pattern::Window) return oneRow(shape.x.extent() + shape.depth);
  if (pattern == Pattern::Transposed) return {shape.x.extent(), shape.y.extent(), shape.y.extent() + 1};
  const TileAxis& axis = pattern == Pattern::AlongX ? shape.x : shape.y;
  if (shape.stages == 0) return {shape.depth, axis.extent(), axis.extent() + axis.run};
  if (operand.followsCounter) return {shape.depth, axis.extent(), 1, shape.depth + kMatrixPadding};
  return {shape.depth, axis.extent(), axis.extent() + kMatrixPadding};
}

int64_t stagedBytes(const StagingSite& site, const BlockTile& shape) {
  int64_t bytes = 0;
  for (const Operand& operand : site.operands)
    bytes += operand.elementBytes() * layOut(operand, shape).size();
  return bytes * std::max(shape.stages, 1);
}

bool StagingSite::has(Pattern pattern) const {
  return llvm::any_of(operands, [&](const Operand& operand) { return operand.pattern == pattern; });
}

int64_t StagingSite::widestElement() const {
  int64_t widest = 1;
  for (const Operand& operand : operands) widest = std::max(widest, operand.elementBytes());
  return widest;
}

bool StagingSite::suitsMatrixUnits() const {
  return product && llvm::all_of(operands, [](const Operand& operand) {
           return llvm::is_contained({4, 8}, operand.elementBytes());
         });
}

OperandFinder::OperandFinder(const Draft& draft, const Block& computation)
    : draft_(draft),
      parallel_(withBody(draft.parallel, computation)),
      analysis_(draft.program(), parallel_) {}

bool OperandFinder::isRepeatable() {
  const auto isErratic = [&](const Stmt& stmt) {
    return isLoop(stmt) && (stmt.kind != StmtKind::For || countOf(stmt) == nullptr);
  };
  const Block& computation = parallel_.blocks[kBody];
  return !mayFail(draft_.body()) && !anyStmt(computation, isErratic) &&
         draft_.toleratesAnyData(analysis_, computation);
}

std::vector<Operand> OperandFinder::unconditionalLoads(const Block& block) {
  std::vector<Operand> loads;
  const auto consider = [&](const Expr* expr) {
    const int64_t size = isReadOnly(expr) ? layoutOf(expr->type).size : 0;
    if (size == 0 || size > kLargestElement ||
        llvm::any_of(loads, [&](const Operand& known) { return equal(known.load, expr); }))
      return;
    const BufferAccess access = draft_.resolve(expr);
    const std::optional<Affine> offset = analysis_.analyze(access.offset);
    const Expr* isInside = draft_.alwaysInside(analysis_, access);
    if (offset && isInside != nullptr)
      loads.push_back({.load = expr, .buffer = access.buffer, .offset = *offset, .isInside = isInside});
  };
  for (const Stmt* stmt : block) {
    for (const Expr* operand : stmt->operands) forEachEvaluated(operand, consider);
  }
  return loads;
}

std::optional<StagingSite> OperandFinder::inLoop(const TileAxis& x, const TileAxis& y) {
  return isRepeatable() ? search(parallel_.blocks[kBody], x, y) : std::nullopt;
}

std::vector<StagingSite> OperandFinder::sitesFor(const BlockTile& shape) {
  std::optional<StagingSite> first =
      shape.depth != 0 ? inLoop(shape.x, shape.y) : transposed(shape.x, shape.y);
  if (!first) return {};
  std::vector<StagingSite> sites = {*first};
  const Block& block = parallel_.blocks[kBody];
  if (shape.depth == 0 || !shape.y.dimension) return sites;
  int64_t bytes = stagedBytes(*first, shape);
  for (Stmt* stmt : llvm::make_range(llvm::find(block, first->loops.front()), block.end())) {
    std::optional<StagingSite> site =
        stmt != first->loops.front() ? search({stmt}, shape.x, shape.y) : std::nullopt;
    if (!site || site->widestElement() > first->widestElement()) continue;
    // The matrix units' stages take turns in the same memory.
    const int64_t own = stagedBytes(*site, shape);
    if (shape.stages != 0 ? !site->suitsMatrixUnits() || own > kMatrixSharedBytes
                          : bytes + own > kStagedSharedBytes)
      continue;
    bytes += own;
    sites.push_back(std::move(*site));
  }
  return sites;
}

void OperandFinder::findMask(StagingSite& site, const TileAxis& x, const TileAxis& y) {
  const Expr* condition = nullptr;
  for (const Stmt* stmt : site.step) {
    if (stmt->kind == StmtKind::Declare && stmt->variable->isConstant) continue;
    if (stmt->kind != StmtKind::Assign) return;
    const Expr& value = *stmt->operands[1];
    if (value.op != Op::Conditional || !equal(value[2], stmt->operands[0]) ||
        (condition != nullptr && !equal(condition, value[0])))
      return;
    condition = value[0];
  }
  Exprs tests;
  std::optional<Affine> slack =
      condition != nullptr ? slackOf(analysis_, condition, true, tests) : std::nullopt;
  const Variable* counter = site.loops.back()->variable;
  const auto isPlain = [&](const Affine::Term& term) {
    return term.coefficient.constant() &&
           (term.counter == counter || llvm::is_contained(parallel_.loop->indices, term.counter));
  };
  if (!slack || site.loops.size() != 1 || !y.dimension || !x.outer.empty() || !y.outer.empty() ||
      !isUnit(slack->coefficient(counter)) || !llvm::all_of(slack->terms, isPlain))
    return;
  site.mask = std::move(slack);
  site.tests = std::move(tests);
}

std::optional<Pattern> OperandFinder::patternIn(const StagingSite& site, const Affine& offset,
                                                const TileAxis& x, const TileAxis& y) const {
  const auto movesWith = [&](const TileAxis& axis) {
    return llvm::any_of(axis.dimensions(), [&](size_t dimension) {
      return !offset.coefficient(draft_.index(dimension)).isZero();
    });
  };
  const auto isStill = [&](const Stmt* loop) { return offset.coefficient(loop->variable).isZero(); };
  if (llvm::all_of(site.loops, isStill) || (movesWith(x) && movesWith(y))) return std::nullopt;
  if (!movesWith(x)) return movesWith(y) ? Pattern::AlongY : Pattern::Uniform;
  const Polynomial alongK = offset.coefficient(site.loops.back()->variable);
  const Polynomial alongX = offset.coefficient(draft_.index(x.dimensions().back()));
  return !y.dimension && (alongX == alongK || (alongX + alongK).isZero()) ? Pattern::Window : Pattern::AlongX;
}

std::optional<StagingSite> OperandFinder::search(const Block& block, const TileAxis& x, const TileAxis& y) {
  for (Stmt* stmt : block) {
    if (stmt->kind != StmtKind::For || breaksOut(stmt->blocks[0])) continue;
    StagingSite site;
    Value count = draft_.launch().host.int64(1);
    for (Stmt* loop = stmt; loop != nullptr; loop = y.dimension ? soleLoopOf(loop->blocks[0]) : nullptr) {
      if (!site.step.empty()) site.step.pop_back();
      llvm::append_range(site.step, loop->blocks[0]);
      site.loops.push_back(loop);
      count = count * site.counts.emplace_back(countOf(*loop));
    }
    if (anyStmt(site.step, isLoop)) {
      if (std::optional<StagingSite> inner = search(stmt->blocks[0], x, y)) return inner;
      continue;
    }
    site.count = count;
    for (Operand& operand : unconditionalLoads(site.step)) {
      const std::optional<Pattern> pattern = patternIn(site, operand.offset, x, y);
      if (!pattern) continue;
      operand.pattern = *pattern;
      const size_t along = (*pattern == Pattern::AlongY ? y : x).dimensions().back();
      operand.followsCounter = isUnit(operand.offset.coefficient(site.loops.back()->variable)) &&
                               !isUnit(operand.offset.coefficient(draft_.index(along)));
      site.operands.push_back(std::move(operand));
    }
    findMask(site, x, y);
    site.product = findProduct(site);
    const bool moves = site.has(Pattern::AlongX) || site.has(Pattern::AlongY) || site.has(Pattern::Window);
    if (moves && site.operands.size() <= kMostOperands) return site;
  }
  return std::nullopt;
}

std::optional<ProductStep> OperandFinder::findProduct(const StagingSite& site) {
  const Stmt* update = site.step.empty() ? nullptr : site.step.back();
  const auto isConstant = [](const Stmt* stmt) {
    return stmt->kind == StmtKind::Declare && stmt->variable->isConstant;
  };
  if (update == nullptr || update->kind != StmtKind::Assign || update->operands[0]->op != Op::Variable ||
      !llvm::all_of(llvm::ArrayRef(site.step).drop_back(), isConstant))
    return std::nullopt;
  const Expr* sum = update->operands[0];
  const Expr& value = *analysis_.definition(site.mask ? (*update->operands[1])[1] : update->operands[1]);
  if (value.op != Op::MultiplyAdd || value.type->bits != 64 || !equal(analysis_.definition(value[2]), sum))
    return std::nullopt;
  // In terms of the operands of one pattern, or null.
  const std::function<const Expr*(const Expr*, Pattern)> side = [&](const Expr* expr,
                                                                    Pattern pattern) -> const Expr* {
    if (const Expr* known = draft_.atLaunch(analysis_, expr)) return known;
    Expr copy = *analysis_.definition(expr);
    const auto operand =
        llvm::find_if(site.operands, [&](const Operand& one) { return equal(one.load, &copy); });
    if (operand != site.operands.end())
      return operand->pattern == pattern || operand->pattern == Pattern::Uniform ? operand->load : nullptr;
    if (copy.isPlace() || copy.operands.empty() || copy.op == Op::Divide) return nullptr;
    for (const Expr*& part : copy.operands) part = side(part, pattern);
    return llvm::is_contained(copy.operands, nullptr) ? nullptr : draft_.launch().host.fold(std::move(copy));
  };
  for (const size_t first : {0, 1}) {
    const ProductStep step{sum, side(value[first], Pattern::AlongY), side(value[1 - first], Pattern::AlongX)};
    if (step.left != nullptr && step.right != nullptr) return step;
  }
  return std::nullopt;
}

std::optional<StagingSite> OperandFinder::transposed(const TileAxis& alongRows,
                                                     const TileAxis& alongColumns) {
  const Variable* x = draft_.index(alongRows.dimensions().back());
  const Variable* y = draft_.index(alongColumns.dimensions().back());
  if (!isRepeatable()) return std::nullopt;
  StagingSite site;
  for (Operand& operand : unconditionalLoads(parallel_.blocks[kBody])) {
    const std::optional<int64_t> alongX = operand.offset.coefficient(x).constant();
    if (!isUnit(operand.offset.coefficient(y)) || (alongX && std::abs(*alongX) < kWarpSize)) continue;
    operand.pattern = Pattern::Transposed;
    site.operands.push_back(std::move(operand));
  }
  if (site.operands.empty() || site.operands.size() > kMostOperands) return std::nullopt;
  return site;
}

}  // namespace toyc::lower
