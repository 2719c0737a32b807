#include "gpu_lower/transform/kernels/object_tables.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/nest.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "gpu_lower/transform/kernels/field_names.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int64_t kLargestField = 64;

constexpr int64_t kSharedBytes = int64_t{42} << 10;

/// A row for each step of the loops that read the same references.
struct Table {
  /// The first of those loops' counter, count and load.
  Variable* counter = nullptr;
  const Expr* count = nullptr;
  const Expr* reference = nullptr;
  llvm::MapVector<FieldName, Views> fields = {};
  /// In bytes. The class comes after the fields.
  int64_t classOffset = 0;
  int64_t rowBytes = 0;
  const Expr* start = nullptr;

  /// A class lays out its fields after its parent's, so unrelated classes use the same bytes.
  int64_t offsetOf(const FieldName& name) const {
    int64_t end = 0;
    for (int64_t number = 0;; ++number) {
      const Class* owner = name.first;
      while (owner->parent != nullptr && number < std::ssize(owner->parent->fields)) owner = owner->parent;
      if (!fields.contains({owner, number})) continue;
      const Layout layout = layoutOf(owner->fields[number].type);
      const auto offset = static_cast<int64_t>(llvm::alignTo(end, layout.alignment));
      if (number == name.second) return offset;
      end = offset + layout.size;
    }
  }

  Value at(Emitter& build, Value row, int64_t offset, const Type* type) const {
    return build(build.addressOf(build(start)[(row.narrow() * rowBytes) + offset]))
        .to(build.types.pointer(type, true))[0];
  }
};

class Tabulator {
 public:
  explicit Tabulator(Draft& draft)
      : draft_(draft),
        analysis_(draft.program(), draft.parallel),
        build_(draft.program(), draft.parallel.span, &draft.parallel.blocks[kSetup]) {}

  size_t run() {
    findWritten();
    for (const Access& access : describeNest(draft_.parallel, analysis_).accesses) addWalk(access);
    for (const Walk& walk : walks_) {
      forEachExpr(walk.loop->blocks[0], [&](const Expr* expr) {
        if (isTabulated(walk, expr)) tables_[walk.table].fields[nameOf(expr)].insert((*expr)[0]->type);
      });
    }
    llvm::erase_if(walks_, [&](const Walk& walk) { return tables_[walk.table].fields.empty(); });
    if (walks_.empty()) return 0;
    Value bytes = build_.int64(0);
    for (Table& table : tables_) {
      if (!table.fields.empty()) bytes = fill(table, bytes);
    }
    build_.barrier();
    draft_.sharedBytes = bytes;
    draft_.require(bytes <= kSharedBytes);
    for (const Walk& walk : walks_) readFromTable(walk);
    return walks_.size();
  }

 private:
  struct Walk {
    Stmt* loop = nullptr;
    const Expr* load = nullptr;
    size_t table = 0;
  };

  void findWritten() {
    forEachStmt({&draft_.parallel}, [&](Stmt& stmt) {
      forEachUse(stmt, [&](const Expr*& operand, Role role) {
        const Expr* whole = operand;
        while (isPart(whole)) whole = (*whole)[0];
        if (whole->op == Op::ObjectField && (role == Role::Assigned || role == Role::Shared))
          written_.insert(nameOf(whole));
      });
    });
  }

  void addWalk(const Access& access) {
    const std::optional<Affine>& offset = access.positions.front();
    if (!isReadOnly(access.element) || !access.element->type->is(TypeKind::Class) || !offset ||
        offset->terms.size() != 1 || !offset->narrowings.empty())
      return;
    Variable* counter = offset->terms[0].counter;
    const auto loop =
        llvm::find_if(access.loops, [&](const Stmt* each) { return each->variable == counter; });
    const BufferAccess place = draft_.resolve(access.element);
    const Expr* count =
        loop != access.loops.end() ? draft_.atLaunch(analysis_, (*loop)->operands[0]) : nullptr;
    const Expr* isInside = count != nullptr ? draft_.alwaysInside(analysis_, place) : nullptr;
    if (isInside == nullptr) return;
    draft_.require(isInside);
    const Expr* reference = bufferElement(build_, *place.buffer, offset->toExpr(build_),
                                          static_cast<unsigned>(access.element->integer));
    auto table = llvm::find_if(tables_, [&](const Table& other) {
      return equal(other.count, count) &&
             equal(other.reference,
                   substitute(build_.program, reference, {{counter, build_.use(other.counter)}}));
    });
    if (table == tables_.end()) table = tables_.insert(table, {counter, count, reference});
    walks_.push_back({*loop, access.element, static_cast<size_t>(table - tables_.begin())});
  }

  bool isWalked(const Walk& walk, const Expr* object) const {
    object = analysis_.definition(object);
    return object->op == Op::Convert ? isWalked(walk, (*object)[0]) : equal(object, walk.load);
  }

  bool isTabulated(const Walk& walk, const Expr* expr) const {
    return expr->op == Op::ObjectField && isWalked(walk, (*expr)[0]) && !written_.contains(nameOf(expr)) &&
           layoutOf(expr->type).size <= kLargestField && !holds(expr->type, TypeKind::Array) &&
           !holds(expr->type, TypeKind::Atomic);
  }

  /// Returns where the table ends.
  Value fill(Table& table, Value start) {
    for (const FieldName& name : llvm::make_first_range(table.fields)) {
      const int64_t end = table.offsetOf(name) + layoutOf(name.first->fields[name.second].type).size;
      table.classOffset =
          std::max(table.classOffset, static_cast<int64_t>(llvm::alignTo(end, sizeof(int32_t))));
    }
    table.rowBytes = static_cast<int64_t>(llvm::alignTo(table.classOffset + sizeof(int32_t), kWidestAccess));
    // The mask tells the back end that rows are aligned.
    table.start = build_.region(Op::DynamicShared, build_.types.integer(8, false), start & -kWidestAccess);
    const Value count = draft_.launch().pin(build_(table.count).wide().max(0).min(kSharedBytes));
    build_.stride(build_.thread(), count.narrow(), build_.blockSize(), [&](Value row) {
      const Value object = build_.let(
          substitute(build_.program, table.reference, {{table.counter, row.to(table.counter->type)}}));
      const Expr* id = build_.make(Op::ClassId, build_.types.integer(32), {object});
      build_.assign(table.at(build_, row, table.classOffset, id->type), id);
      for (const auto& [name, views] : table.fields) {
        const Expr* field = fieldOf(build_, object, name);
        build_.branch(isViewed(build_, object, views), [&] {
          build_.assign(table.at(build_, row, table.offsetOf(name), field->type), field);
        });
      }
    });
    return draft_.launch().pin(start + (count * table.rowBytes));
  }

  void readFromTable(const Walk& walk) {
    const Table& table = tables_[walk.table];
    const Value row = build_(walk.loop->variable);
    rewrite(build_.program, walk.loop->blocks[0], [&](const Expr* expr) -> const Expr* {
      if (isTabulated(walk, expr)) return table.at(build_, row, table.offsetOf(nameOf(expr)), expr->type);
      return expr->op == Op::ClassId && isWalked(walk, (*expr)[0])
                 ? table.at(build_, row, table.classOffset, expr->type)
                 : expr;
    });
  }

  Draft& draft_;
  AffineAnalysis analysis_;
  Emitter build_;
  llvm::DenseSet<FieldName> written_;
  std::vector<Table> tables_;
  std::vector<Walk> walks_;
};

}  // namespace

size_t tabulateObjects(Draft& draft) {
  const auto isField = [](const Expr* expr) { return expr->op == Op::ObjectField; };
  const bool applies =
      draft.sharedBytes == nullptr && anyExpr(draft.body(), isField) && hasOnlyPlainAccesses(draft);
  return applies ? Tabulator(draft).run() : 0;
}

}  // namespace toyc::lower
