#include "gpu_lower/model/assumptions.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/traits.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kMostPairs = 32;

bool hasAtomOutside(const Polynomial& left, const Polynomial& right) {
  const auto mentions = [](const Polynomial& polynomial, llvm::function_ref<bool(const Expr*)> test) {
    return llvm::any_of(polynomial.terms(),
                        [&](const Polynomial::Term& term) { return llvm::any_of(term.atoms, test); });
  };
  return mentions(left, [&](const Expr* atom) {
    return !mentions(right, [&](const Expr* other) { return equal(atom, other); });
  });
}

}  // namespace

const Expr* tableOf(Builder& build, const Exprs& words) {
  const Type* word = build.types.integer();
  const Expr* table = build.local(build.types.array(word, build.types.domain(1, word), Storage::Fixed,
                                                    {{0, std::max<int64_t>(std::ssize(words), 1)}}));
  for (const auto& [index, value] : llvm::enumerate(words))
    build.assign(build.element(table, {build.constant(static_cast<int64_t>(index))}), value);
  return build.addressOf(build.element(table, {build.constant(0)}));
}

Builder Assumptions::builder() const {
  Builder build(*program_);
  build.span = span_;
  return build;
}

bool Assumptions::assume(const Expr* test) {
  if (test == nullptr) return false;
  const Exprs conjuncts = conjunctsOf(test);
  if (llvm::any_of(conjuncts, [](const Expr* conjunct) { return conjunct->isConstant(0); })) return false;
  for (const Expr* conjunct : conjuncts) {
    if (!conjunct->isConstant() && known_.insert(conjunct).second) tests_.push_back(conjunct);
  }
  return true;
}

bool Assumptions::assumeAtMost(const Polynomial& low, const Polynomial& high) {
  Builder build = builder();
  return assume(build.binary(Op::LessEqual, build.constant(0), (high - low).toExpr(build)));
}

bool Assumptions::areEqual(const Polynomial& left, const Polynomial& right) const {
  return left == right || llvm::is_contained(zeros_, left - right) ||
         llvm::is_contained(zeros_, right - left);
}

bool Assumptions::assumeEqual(const Polynomial& left, const Polynomial& right) {
  if (areEqual(left, right)) return true;
  // Different polynomials in the same values are equal only by accident.
  if (!hasAtomOutside(left, right) && !hasAtomOutside(right, left)) return false;
  const auto contradicts = [&](const Polynomial& zero) {
    return (left - right - zero).constant() || (left - right + zero).constant();
  };
  Builder build = builder();
  if (llvm::any_of(zeros_, contradicts) ||
      !assume(build.binary(Op::Equal, left.toExpr(build), right.toExpr(build))))
    return false;
  zeros_.push_back(left - right);
  areGuesses = true;
  return true;
}

bool Assumptions::testsPairs() const { return pairs_.size() <= kMostPairs; }

void Assumptions::assumeSeparate(const Memory& written, const Memory& other) {
  if (areSeparate(written.name, other.name)) return;
  storage_.try_emplace(other.name, Known{other, false});
  storage_.try_emplace(written.name, Known{written, true}).first->second.isWritten = true;
  if (testsPairs()) pairs_.emplace_back(written.name, other.name);
  areGuesses |= !written.isWhole || !other.isWhole;
}

bool Assumptions::areSeparate(const Variable* first, const Variable* second) const {
  if (testsPairs())
    return llvm::is_contained(pairs_, std::pair(first, second)) ||
           llvm::is_contained(pairs_, std::pair(second, first));
  return first != second && storage_.contains(first) && storage_.contains(second) &&
         (storage_.lookup(first).isWritten || storage_.lookup(second).isWritten);
}

const Expr* Assumptions::emitTable(Builder& build) const {
  Exprs entries;
  for (const auto& [storage, isWritten] : llvm::make_second_range(storage_))
    llvm::append_values(entries, storage.addresses.begin, storage.addresses.end,
                        build.constant(isWritten ? 1 : 0));
  return build.callRuntime("toy_are_separate", build.types.boolean(),
                           {tableOf(build, entries), build.constant(std::ssize(storage_))});
}

const Expr* Assumptions::emit(Builder& build, Rewriter name) const {
  // A statement for each test keeps the tree shallow.
  const Expr* all = build.boolean(!areContradictory_);
  const auto include = [&](const Expr* test) {
    all = build.snapshot(build.binary(Op::And, all, name ? name(test) : test));
  };
  for (const Expr* test : tests_) include(test);
  if (!testsPairs()) {
    include(emitTable(build));
    return all;
  }
  for (const auto& [written, other] : pairs_) {
    const Memory first = storage_.lookup(written).storage;
    const Memory second = storage_.lookup(other).storage;
    include(first.isWhole && second.isWhole
                ? build.binary(Op::NotEqual, first.addresses.begin, second.addresses.begin)
                : areDisjoint(build, first.addresses, second.addresses));
  }
  return all;
}

}  // namespace toyc::lower
