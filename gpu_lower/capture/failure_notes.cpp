#include "gpu_lower/capture/failure_notes.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include "gpu_lower/capture/device_code.h"
#include "gpu_lower/capture/race_checks.h"
#include "gpu_lower/placement/blockers.h"
#include "gpu_lower/scalar/inline.h"
#include "gpu_lower/scalar/simplify.h"
#include "ir/walk.h"
#include "runtime/abi.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// How many statements inlining may add to the loop.
constexpr size_t kInlineBudget = 20000;

/// Lines for the end of a message. Each `abi::kSignedValue` stands for one of the values.
struct Notes {
  std::string text;
  Exprs values;
};

class Annotator {
 public:
  Annotator(Program& program, const Sources& sources, EffectAnalysis& effects)
      : program_(program), sources_(sources), effects_(effects) {}

  void inlineAll(Block& block) {
    foldOnGpu(program_, block);
    Block result;
    for (Stmt* stmt : block) {
      Block expanded = {stmt};
      const bool isInlined =
          fits(*stmt) && inlineCalls(program_, expanded, [&](const Stmt& call) { return &call == stmt; });
      if (isInlined) calls_[expanded.back()] = stmt;
      for (Block& inner : expanded.back()->blocks) inlineAll(inner);
      llvm::append_range(result, expanded);
    }
    block = std::move(result);
  }

  void annotate(Stmt& parallel) {
    Builder build(program_);
    build.span = parallel.span;
    const std::string value(1, toy::abi::kSignedValue);
    Notes notes{note(parallel.span, "in iteration " + value + " of this loop, counting from 0"),
                {iterationNumber(build, parallel)}};
    std::string indices;
    Exprs indexValues;
    Block result;
    for (Stmt* stmt : parallel.blocks[kBody]) {
      annotate(*stmt, notes, result);
      if (!isIndex(stmt->variable, parallel.span)) continue;
      const Expr* index = build.use(stmt->variable);
      indices += (indices.empty() ? "" : ", ") + stmt->variable->name + " = ";
      for (size_t part = 0; part < index->type->fields.size(); ++part) {
        indices += (part == 0 ? "(" : ", ") + value;
        indexValues.push_back(build.field(index, part));
      }
      if (index->type->is(TypeKind::Int)) indexValues.push_back(index);
      indices += index->type->is(TypeKind::Int) ? value : ")";
      notes = {note(parallel.span, "in the iteration of this loop where " + indices), indexValues};
    }
    parallel.blocks[kBody] = std::move(result);
  }

 private:
  bool fits(const Stmt& stmt) {
    if (stmt.kind != StmtKind::Call || isCpuOnly(stmt) || effects_.has(stmt.function, kRecurses))
      return false;
    const size_t size = countStatements(stmt.function->body);
    if (added_ + size > kInlineBudget) return false;
    added_ += size;
    return true;
  }

  static bool isIndex(const Variable* variable, Span header) {
    if (variable == nullptr || variable->name.empty() || variable->isReference ||
        variable->span.file != header.file || variable->span.begin < header.begin ||
        variable->span.end > header.end)
      return false;
    const Type* type = variable->type->is(TypeKind::Tuple) ? variable->type->element : variable->type;
    return type != nullptr && type->is(TypeKind::Int);
  }

  std::string note(Span span, const std::string& text) const {
    if (sources_.isLibrary(span)) return {};
    return "\n" + sources_.file(span.file).path + ":" + std::to_string(sources_.position(span).line) +
           ": note: " + text;
  }

  /// Appends the statement to `result`.
  void annotate(Stmt& stmt, Notes notes, Block& result) {
    Builder build(program_, &result);
    build.span = stmt.span;
    if (const Stmt* call = calls_.lookup(&stmt);
        call != nullptr && !call->function->isLibrary && !call->function->name.empty())
      notes.text.insert(0, note(call->span, "'" + call->function->name + "' is called here"));
    for (Block& block : stmt.blocks) {
      Block annotated;
      for (Stmt* inner : block) annotate(*inner, notes, annotated);
      block = std::move(annotated);
    }
    if (stmt.kind == StmtKind::Check) {
      stmt.text = program_.keep(std::string(stmt.text) + notes.text);
      for (const Expr* value : notes.values)
        stmt.operands.push_back(build.convert(value, build.types.integer()));
    }
    if (stmt.is(Intrinsic::EndFailure)) write(build, notes);
    result.push_back(&stmt);
  }

  static void write(Builder& build, const Notes& notes) {
    const auto output = [&](toy::abi::OutputOp op, const Expr* item) {
      build.intrinsic(Intrinsic::Output, {build.constant(static_cast<int64_t>(op)), item});
    };
    size_t next = 0;
    for (llvm::StringRef rest = notes.text; !rest.empty();) {
      const auto [before, after] = rest.split(toy::abi::kSignedValue);
      output(toy::abi::OutputOp::Bytes, build.string(before.str()));
      if (before.size() < rest.size() && next < notes.values.size())
        output(toy::abi::OutputOp::Int, notes.values[next++]);
      rest = after;
    }
  }

  Program& program_;
  const Sources& sources_;
  EffectAnalysis& effects_;
  /// By the Scope that has taken its place.
  llvm::DenseMap<const Stmt*, const Stmt*> calls_;
  size_t added_ = 0;
};

}  // namespace

Stmt* withFailureNotes(Program& program, const Sources& sources, EffectAnalysis& effects, Stmt& parallel,
                       bool checksRaces) {
  if (sources.isLibrary(parallel.span) || (!checksRaces && !effects.of(&parallel).has(kMayFail)))
    return &parallel;
  Stmt* copy = cloneLoop(program, parallel);
  Annotator annotator(program, sources, effects);
  annotator.inlineAll(copy->blocks[kBody]);
  if (checksRaces) addRaceChecks(program, sources, effects, *copy);
  annotator.annotate(*copy);
  return copy;
}

}  // namespace toyc::lower
