#include "gpu_lower/scalar/split_functions.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

#include "gpu_lower/model/usage.h"
#include "gpu_lower/scalar/passes.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// A Scope whose statements become a function. Null stands for what stays in the original.
using Part = const Stmt*;
using Parts = llvm::DenseSet<Part>;

/// Wraps runs of statements in Scopes, innermost first, until no block is too long.
class Cutter {
 public:
  Cutter(Program& program, size_t limit) : program_(program), limit_(limit) {}

  Parts run(Block& body) {
    shorten(body);
    return std::move(parts_);
  }

 private:
  static constexpr size_t kCallSize = 8;
  /// Parts are shorter than the limit, which compiles faster.
  static constexpr size_t kPartsInLimit = 8;

  struct Extent {
    size_t size = 0;
    /// It holds something that means what it does only in the kernel's own function.
    bool isAnchored = false;

    void add(const Extent& other) {
      size += other.size;
      isAnchored |= other.isAnchored;
    }
  };

  Extent shorten(Stmt& stmt) {
    Extent extent = {1, stmt.is(Intrinsic::SetIteration) || stmt.is(Intrinsic::SharedArray) ||
                            stmt.is(Intrinsic::LocalArray)};
    for (const Expr* operand : stmt.operands)
      forEachExpr(operand, [&](const Expr* expr) { extent.add({1, expr->op == Op::DynamicShared}); });
    for (Block& inner : stmt.blocks) extent.add(shorten(inner));
    return extent;
  }

  Extent shorten(Block& block) {
    std::vector<Extent> extents;
    for (Stmt* stmt : block) extents.push_back(shorten(*stmt));
    for (size_t before = SIZE_MAX;;) {
      Extent total;
      for (const Extent& extent : extents) total.add(extent);
      if (total.size <= limit_ || total.size >= before) return total;
      before = total.size;
      cut(block, extents);
    }
  }

  void cut(Block& block, std::vector<Extent>& extents) {
    Block shorter;
    std::vector<Extent> shorterExtents;
    for (size_t next = 0; next < block.size();) {
      Block run;
      size_t size = 0;
      for (; next < block.size() && !extents[next].isAnchored && size < limit_ / kPartsInLimit; ++next) {
        run.push_back(block[next]);
        size += extents[next].size;
      }
      if (run.empty()) {
        shorter.push_back(block[next]);
        shorterExtents.push_back(extents[next++]);
        continue;
      }
      shorter.push_back(program_.make(Stmt{.span = run.front()->span, .blocks = {std::move(run)}}));
      shorterExtents.push_back({kCallSize});
      parts_.insert(shorter.back());
    }
    block = std::move(shorter);
    extents = std::move(shorterExtents);
  }

  Program& program_;
  size_t limit_;
  Parts parts_;
};

/// What decides whether a local variable can stay one.
struct Local {
  Part home = nullptr;
  /// It is in a part, and in no loop there: its address may be in use after the part returns.
  bool outlivesHome = false;
  bool isUsedElsewhere = false;
  bool isAddressed = false;
};

class Survey {
 public:
  Survey(const Function& function, const Parts& parts) : parts_(parts) {
    for (const Variable* parameter : function.parameters) locals[parameter] = {};
    visit(function.body, nullptr, false);
  }

  llvm::MapVector<const Variable*, Local> locals;
  llvm::DenseMap<uint32_t, Part> labels;

 private:
  void visit(const Block& block, Part part, bool runsOnce) {
    for (Stmt* stmt : block) {
      forEachUse(*stmt, [&](const Expr*& operand, Role role) {
        if (role == Role::Inspected || role == Role::Shared) noteAddress(operand);
        forEachExpr(operand, [&](const Expr* expr) {
          if (expr->op == Op::AddressOf) noteAddress((*expr)[0]);
          if (Local* local = find(expr->variable)) local->isUsedElsewhere |= local->home != part;
        });
      });
      if (stmt->variable != nullptr)
        locals[stmt->variable] = {.home = part, .outlivesHome = runsOnce && stmt->blocks.empty()};
      if (stmt->kind != StmtKind::Break) labels[stmt->label] = part;
      const bool isPart = parts_.contains(stmt);
      const bool repeats = stmt->kind == StmtKind::For || stmt->kind == StmtKind::Loop;
      for (const Block& inner : stmt->blocks)
        visit(inner, isPart ? stmt : part, isPart || (runsOnce && !repeats));
    }
  }

  Local* find(const Variable* variable) {
    auto* const found = locals.find(variable);
    return found != locals.end() ? &found->second : nullptr;
  }

  void noteAddress(const Expr* place) {
    if (Local* local = find(rootVariable(place))) local->isAddressed = true;
  }

  const Parts& parts_;
};

/// Makes a function of each part. The variables that parts share become fields of two records, which the
/// original declares: see `Function::isPart`. A part returns the label of the Break that left it, or 0.
class Splitter {
 public:
  Splitter(Program& program, Function& function, const Parts& parts)
      : program_(program),
        types_(program.types),
        function_(function),
        parts_(parts),
        survey_(function, parts) {}

  void run() {
    placeVariables();
    Site site;
    const Block body = std::exchange(function_.body, {});
    Builder build(program_, &function_.body);
    build.span = function_.span;
    for (const Holder holder : {kValues, kPlaces}) site.records[holder] = build.local(records_[holder]);
    for (Variable* parameter : function_.parameters) share(build, site, parameter);
    emit(build, site, body);
  }

 private:
  enum Holder : uint8_t { kValues, kPlaces };
  /// The exit that stands for a Return.
  static constexpr uint32_t kReturn = INT32_MAX;

  struct Slot {
    Holder holder = kValues;
    size_t field = 0;
  };

  /// The function that is being written.
  struct Site {
    Part part = nullptr;
    std::array<const Expr*, 2> records = {};
    llvm::SetVector<uint32_t> exits;
  };

  Slot addSlot(Holder holder, const std::string& name, const Type* type) {
    records_[holder]->fields.push_back({name, type});
    return {holder, records_[holder]->fields.size() - 1};
  }

  void placeVariables() {
    for (const auto& [variable, local] : survey_.locals) {
      if (variable->isReference) {
        if (local.isUsedElsewhere)
          slots_[variable] = addSlot(kValues, variable->name, types_.pointer(variable->type, true));
      } else if (local.isUsedElsewhere || (local.isAddressed && local.outlivesHome)) {
        slots_[variable] = addSlot(local.isAddressed ? kPlaces : kValues, variable->name, variable->type);
      }
    }
    if (!function_.result->is(TypeKind::Void)) result_ = addSlot(kValues, "result", function_.result);
  }

  static const Expr* placeOf(Builder& build, const Site& site, const Slot& slot) {
    return build.field(site.records[slot.holder], slot.field);
  }

  /// Follows the variable's declaration.
  void share(Builder& build, const Site& site, Variable* variable) {
    const auto slot = slots_.find(variable);
    if (slot == slots_.end()) return;
    const Expr* own = build.use(variable);
    build.assign(placeOf(build, site, slot->second), variable->isReference ? build.addressOf(own) : own);
  }

  const Expr* redirect(Builder& build, const Site& site, const Expr* expr) {
    const auto slot = slots_.find(expr->variable);
    if (slot == slots_.end()) return expr;
    if (!expr->variable->isReference) return placeOf(build, site, slot->second);
    if (survey_.locals[expr->variable].home == site.part) return expr;
    return build.dereference(placeOf(build, site, slot->second), kOwnType);
  }

  void emit(Builder& build, Site& site, const Block& block) {
    for (Stmt* stmt : block) {
      build.span = stmt->span;
      for (const Expr*& operand : stmt->operands)
        operand = rewrite(program_, operand, [&](const Expr* expr) { return redirect(build, site, expr); });
      if (parts_.contains(stmt)) {
        callPart(build, site, *stmt);
      } else if (stmt->kind == StmtKind::Break) {
        leave(build, site, stmt->label);
      } else if (stmt->kind == StmtKind::Return && site.part != nullptr) {
        if (result_) build.assign(placeOf(build, site, *result_), stmt->operands[0]);
        leave(build, site, kReturn);
      } else {
        keep(build, site, stmt);
      }
    }
  }

  void keep(Builder& build, Site& site, Stmt* stmt) {
    const auto slot = slots_.find(stmt->variable);
    if (stmt->kind == StmtKind::Declare && !stmt->variable->isReference && slot != slots_.end()) {
      if (!stmt->operands.empty()) build.assign(placeOf(build, site, slot->second), stmt->operands[0]);
      return;
    }
    build.block->push_back(stmt);
    if (stmt->blocks.empty()) share(build, site, stmt->variable);
    for (Block& inner : stmt->blocks) {
      inner = build.collect([&] {
        share(build, site, stmt->variable);
        emit(build, site, inner);
      });
    }
  }

  const Expr* codeOf(Builder& build, uint32_t exit) { return build.constant(exit, types_.integer(32)); }

  void leave(Builder& build, Site& site, uint32_t exit) {
    if (survey_.labels.lookup(exit) != site.part) {
      site.exits.insert(exit);
      build.append(StmtKind::Return, {codeOf(build, exit)});
    } else if (exit != kReturn) {
      build.leave(exit);
    } else {
      build.append(StmtKind::Return, result_ ? Exprs{placeOf(build, site, *result_)} : Exprs{});
    }
  }

  void callPart(Builder& build, Site& caller, const Stmt& scope) {
    Function* part = program_.makeFunction(function_.name, types_.integer(32), scope.span);
    part->isLibrary = function_.isLibrary;
    part->isPart = true;
    program_.functions.push_back(part);

    Builder inside(program_, &part->body);
    Site site = {.part = &scope};
    for (const Holder holder : {kValues, kPlaces}) {
      part->parameters.push_back(program_.makeVariable({}, records_[holder]));
      part->parameters.back()->isReference = true;
      site.records[holder] = inside.use(part->parameters.back());
    }
    emit(inside, site, scope.blocks[0]);
    inside.append(StmtKind::Return, {codeOf(inside, 0)});

    const Expr* taken = build.call(part, {caller.records.begin(), caller.records.end()});
    for (const uint32_t exit : site.exits)
      build.branch(build.binary(Op::Equal, taken, codeOf(build, exit)), [&] { leave(build, caller, exit); });
  }

  Program& program_;
  Types& types_;
  Function& function_;
  const Parts& parts_;
  Survey survey_;
  std::array<Type*, 2> records_ = {types_.nominal(TypeKind::Record, "values"),
                                   types_.nominal(TypeKind::Record, "places")};
  llvm::DenseMap<const Variable*, Slot> slots_;
  std::optional<Slot> result_;
};

}  // namespace

size_t splitLongFunctions(Program& program, const SplitLimits& limits) {
  const FunctionSearch onDevice = searchFromKernels(program);
  const size_t count = program.functions.size();
  for (size_t index = 0; index < count; ++index) {
    Function& function = *program.functions[index];
    const size_t limit = function.minBlocks != 0   ? limits.tiled
                         : onDevice.has(&function) ? limits.device
                                                   : limits.host;
    const Parts parts = Cutter(program, limit).run(function.body);
    if (!parts.empty()) Splitter(program, function, parts).run();
  }
  return program.functions.size() - count;
}

}  // namespace toyc::lower
