#pragma once

#include "gpu_lower/model/usage.h"
#include "gpu_lower/transform/regions/region.h"

namespace toyc::lower {

/// Statements of the program, a working copy of them, and the ways to put the two together.
class Versions {
 public:
  /// `usages` are those of the whole function.
  Versions(ir::Program& program, ir::Block run, const Usages& usages);
  Versions(ir::Program& program, ir::Stmt& loop);

  /// The statements of the original that `choose` has found will rarely run.
  const ir::Block& fallback() const { return fallback_; }

  /// The frame for a Region.
  ir::Stmt& copy() { return *copy_; }

  /// Runs the region where its assumptions hold, and the original elsewhere. Of a For, the region runs the
  /// first `iterations`, or all if that is null.
  ir::Block choose(Region& region, const ir::Expr* iterations);

  /// Runs the region where its assumptions hold, and nothing elsewhere.
  ir::Block attempt(Region& region);
  /// The original run, which skips the given loops of the copy where the region's assumptions hold. Empty if
  /// one of them came from a callee.
  ir::Block skip(Region& region, const ir::Block& loops);

 private:
  /// A variable of the run that later statements use, and what carries its value out of either version.
  struct Export {
    const ir::Stmt* declaration = nullptr;
    const ir::Expr* carrier = nullptr;
  };

  ir::Block copyRun();
  ir::Block fastVersion(Region& region);
  const ir::Expr* test(Region& region, bool needsRoom);

  ir::Builder build_;
  ir::Block result_;
  ir::Block original_;
  ir::Block fallback_;
  std::vector<Export> exports_;
  ir::Stmt* copy_ = nullptr;
  /// How many iterations the original For has.
  const ir::Expr* count_ = nullptr;
  llvm::DenseMap<const ir::Stmt*, ir::Stmt*> originals_;
};

/// Makes a For of `count` iterations leave out the first `done`.
void resumeAt(ir::Builder& build, ir::Stmt& loop, const ir::Expr* count, const ir::Expr* done);

}  // namespace toyc::lower
