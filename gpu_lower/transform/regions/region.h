#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpu_lower/model/assumptions.h"
#include "gpu_lower/model/nest.h"
#include "gpu_lower/transform/launches.h"

namespace toyc::lower {

/// What the optimized form of a region takes for granted. The tests are made once, before the region.
struct Premises : Assumptions {
  using Assumptions::Assumptions;

  /// Pointers whose home must be the current locale.
  ir::Exprs residents;
  /// How many bytes of the device's memory it allocates ahead of its statements, or null.
  const ir::Expr* room = nullptr;
};

/// What is known of the constants that are declared before a region.
struct OuterConstants {
  /// Those that are timeless.
  ir::Substitution definitions;
  /// The descriptors among them that are in scope.
  std::vector<ir::Variable*> arrays;
  /// What the program's constant globals were given, and the constants in those values. They are not in
  /// scope.
  ir::Substitution globals;
};

/// A working copy of neighbouring statements, or of the body of a For, with its calls inlined. Passes change
/// it freely, and state as assumptions what they cannot prove. If it ends up better, it runs where the locale
/// is a GPU and the assumptions hold; the original runs elsewhere.
class Region {
 public:
  /// `frame` is a For, or a Scope around the statements.
  Region(ir::Program& program, ir::Stmt& frame, const OuterConstants& outer);

  ir::Builder build;
  Premises assumptions;
  /// Whether `assumeEqual` may go on nothing but hope. A wrong guess loses all that the region would gain.
  bool mayGuess = true;
  /// The original For may have to go on from where the region stops, and uses its counter.
  bool resumes = false;
  /// Constants that the tests may use; then what runs before and after the frame.
  ir::Block prelude;
  ir::Block before;
  ir::Block after;
  /// The addresses of the arrays from outside that its loops have used, whenever `noteArrays` was called.
  llvm::MapVector<const ir::Variable*, Interval> arrays;
  /// Slices that the prelude makes, whose elements have no gaps between them.
  std::vector<const ir::Variable*> denseViews;
  /// For `--report-gpu`, by the span of the source's loop.
  std::vector<std::pair<Span, std::string>> remarks;

  ir::Stmt& frame() { return frame_; }
  ir::Block& body() { return frame_.blocks[0]; }
  bool repeats() const { return frame_.kind == ir::StmtKind::For; }
  /// Whether the body names the counter of its For.
  bool usesCounter() const;
  const std::vector<Nest>& steps() const { return steps_; }
  AffineAnalysis& analysis() { return *analysis_; }
  /// Simplifies the body after a change, and describes it anew.
  void update();
  void noteArrays();
  /// What the constants ahead of the region are, those of the prelude included.
  const ir::Substitution& outerDefinitions() const { return definitions_; }
  void define(const ir::Variable* constant, const ir::Expr* value) { definitions_[constant] = value; }

  // Each `assume` returns false if the claim is known to be false or cannot be tested. A pass that gives up
  // restores `assumptions`.

  bool assume(const ir::Expr* test) { return assumptions.assume(test); }
  bool assumeEqual(const Polynomial& left, const Polynomial& right);
  bool assumeAtMost(const Polynomial& low, const Polynomial& high) {
    return assumptions.assumeAtMost(low, high);
  }
  /// That two different descriptors share no element.
  bool assumeSeparate(ir::Variable* written, ir::Variable* other);
  /// That neither loop writes an array which the other, or itself, reaches under another name.
  bool assumeNoAliases(const Nest& left, const Nest& right);
  /// That the loop has iterations, and runs as a kernel if it is a copy. `Nest::counts` then holds.
  bool assumeLaunches(const Nest& loop);
  /// That the loop's iterations, in order, store the elements of `array`, all of them.
  bool assumeOverwrites(const Nest& loop, ir::Variable* array);

  bool areEqual(const Polynomial& left, const Polynomial& right) const {
    return assumptions.areEqual(left, right);
  }
  bool areSeparate(ir::Variable* left, ir::Variable* right);

  /// A field of a descriptor, seen through its definition.
  const ir::Expr* partOf(ir::Variable* array, std::initializer_list<unsigned> path);
  /// The size of an array that is not empty, if it is the same throughout the region.
  std::optional<Polynomial> sizeOf(ir::Variable* array, unsigned dimension);
  /// Where an array's elements are, if that is the same throughout the region.
  std::optional<Memory> storageOf(ir::Variable* array);
  /// The Owned array in scope whose `data` is this pointer, or null.
  ir::Variable* ownerOf(const ir::Expr* data);
  /// The variable of the AllocateArray in the body that made an array's elements, or null.
  ir::Variable* allocationOf(ir::Variable* array);
  /// Whether the body allocates and frees the array, and uses it only in `Nest::accesses` and in copies.
  bool isTemporary(ir::Variable* array);

  void remark(const Nest& loop, std::string text) { remarks.emplace_back(loop.stmt->span, std::move(text)); }

 private:
  bool foldLiteralFields();
  bool captureInvariants();
  /// Whether a pass has allocated the array for itself, ahead of the frame.
  bool isScratch(const ir::Variable* array) const;

  ir::Stmt& frame_;
  const OuterConstants& outer_;
  ir::Substitution definitions_;
  std::optional<AffineAnalysis> analysis_;
  std::vector<Nest> steps_;
  /// The places that the prelude reads, with their constants.
  std::vector<std::pair<const ir::Expr*, const ir::Expr*>> captures_;
};

/// How a remark names an array or a scalar.
std::string describe(const ir::Variable* variable);

}  // namespace toyc::lower
