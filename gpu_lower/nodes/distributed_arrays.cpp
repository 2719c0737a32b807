#include "gpu_lower/nodes/distributed_arrays.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/assumptions.h"
#include "gpu_lower/nodes/far_memory.h"
#include "ir/domain_maps.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kWordsOfDimension = 3;

void allocateBy(Emitter& build, const Stmt& allocation, const Expr* placement) {
  const Type* pointer = allocation.variable->type;
  const Value distribution = build(placement).field(0);
  const Expr* isDistributed = build.var(build.boolean(false));
  ifFarMemory(build, [&] {
    build.branch(!distribution.equals(0), [&] {
      build.assign(isDistributed, build.callRuntime("toy_distributes", isDistributed->type, {distribution}));
    });
  });
  const Expr* data = build.local(pointer);
  const auto distribute = [&] {
    Exprs indices;
    for (size_t word = 1; word < placement->type->fields.size(); ++word)
      indices.push_back(build.field(placement, word));
    const Expr* rank = build.int64(static_cast<int64_t>(indices.size() / kWordsOfDimension));
    const Expr* window =
        build.callRuntime("toy_allocate_distributed", build.types.pointer(build.types.voidType(), false),
                          {distribution, tableOf(build, indices), rank,
                           build.int64(layoutOf(pointer->element).size), allocation.operands[1]});
    build.assign(data, build.convert(window, pointer));
  };
  build.branch(isDistributed, distribute, [&] {
    build.assign(data, build.intrinsic(Intrinsic::AllocateArray, allocation.operands, pointer));
  });
  build.declare(allocation.variable, data);
}

}  // namespace

void placeArrays(Program& program, bool mayBeDistributed) {
  for (Function* function : std::vector(program.functions)) {
    forEachBlock(function->body, [&](Block& block) {
      if (llvm::none_of(block, [](const Stmt* stmt) { return placementIn(*stmt) != nullptr; })) return;
      const Expr* placement = nullptr;
      for (Stmt* stmt : std::exchange(block, {})) {
        Emitter build(program, stmt->span, &block);
        if (placementIn(*stmt) != nullptr) {
          placement = mayBeDistributed ? placementIn(*stmt) : nullptr;
        } else if (placement != nullptr && stmt->is(Intrinsic::AllocateArray)) {
          allocateBy(build, *stmt, std::exchange(placement, nullptr));
        } else {
          // An array that is local to a kernel's thread is allocated in a branch.
          if (!stmt->blocks.empty()) placement = nullptr;
          block.push_back(stmt);
        }
      }
    });
  }
}

void dropPlacements(Block& block) {
  forEachBlock(block,
               [](Block& inner) { std::erase_if(inner, [](Stmt* stmt) { return placementIn(*stmt); }); });
}

}  // namespace toyc::lower
