#include "gpu_lower/capture/buffers.h"

#include <algorithm>
#include <map>

#include "gpu_lower/capture/links.h"
#include "gpu_lower/model/affine.h"
#include "gpu_lower/model/usage.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;
using toy::abi::AccessKind;

bool isUntraced(const Location& location) {
  return location.root == nullptr && location.kind != LocationKind::ObjectField;
}

/// Whether a use that has a root is made through the captured pointer at `captured`.
bool goesThrough(const Location& used, const Location& captured) {
  if (used.root != captured.root || used.kind != captured.kind) return false;
  const size_t common = std::min(used.path.size(), captured.path.size());
  return std::equal(used.path.begin(), used.path.begin() + common, captured.path.begin());
}

class Describer {
 public:
  Describer(const Effects& effects, const std::vector<CapturedPointer>& pointers, LaunchValues& launch)
      : effects_(effects), pointers_(pointers), launch_(launch), host_(launch.host) {}

  Footprint describe(Stmt& parallel) {
    for (const CapturedPointer& captured : pointers_) addPointer(captured);
    for (const Use& use : effects_.uses) addUnbounded(use);
    for (const Class* managed : effects_.managedClasses)
      addClasses(AccessKind::NewObjects, managed, toy::abi::kRead | toy::abi::kWrite);
    if (!wholes_.empty() || effects_.has(kReadsStrings | kCountsStrings)) addWholes(Links(parallel, launch_));
    footprint_.hasAtomics = effects_.has(kAtomics);
    return std::move(footprint_);
  }

 private:
  /// An access that names no pointer.
  struct Whole {
    int mode = 0;
    /// Of a group. For other arrays, the types that the kernel finds in them.
    std::vector<const Type*> elements;
  };

  void addWholes(const Links& links) {
    for (MemoryAccess& access : footprint_.accesses)
      access.ignoredWords = links.ignoredIn(access.pointer->type->element);
    if (effects_.has(kReadsStrings | kCountsStrings) && links.reachesStrings())
      wholes_[{AccessKind::Strings, 0}].mode =
          toy::abi::kRead | (effects_.has(kCountsStrings) ? toy::abi::kWrite : 0);
    for (const auto& [key, whole] : wholes_) {
      const auto [kind, id] = key;
      if (kind == AccessKind::Objects && wholes_.contains({AccessKind::NewObjects, id})) continue;
      MemoryAccess access{.kind = kind, .mode = host_.int32(whole.mode), .id = id};
      if (kind == AccessKind::Group) {
        access.ignoredWords = links.ignoredIn(whole.elements[0]);
        access.elementBytes = layoutOf(whole.elements[0]).size;
      } else if (kind == AccessKind::Arrays) {
        const auto isPlain = [&](const Type* element) { return ~links.ignoredIn(element) == 0; };
        access.ignoredWords = std::ranges::all_of(whole.elements, isPlain) ? ~uint64_t{0} : 0;
      } else if (kind != AccessKind::Strings) {
        const Class* object = host_.program.classes[id - 1];
        access.ignoredWords = links.ignoredIn(object);
        access.elementBytes = layoutOf(object->fields).size;
      }
      footprint_.accesses.push_back(access);
    }
  }

  /// Where the trail of a pointer is lost, it may lead to anything of a fitting type.
  int untracedMode(const Location& location) const {
    int mode = 0;
    for (const Use& use : effects_.uses) {
      if (isUntraced(use.location) && mayOverlap(use.location, location)) mode |= use.mode();
    }
    return mode;
  }

  void addPointer(const CapturedPointer& captured) {
    const Location& location = captured.location;
    int mode = untracedMode(location);
    for (const Use& use : effects_.uses) {
      if (goesThrough(use.location, location)) mode |= use.mode();
    }
    if (location.kind == LocationKind::Variable) mode |= toy::abi::kRead;
    if (mode == 0) return;

    Buffer buffer{.location = location,
                  .data = captured.pointer,
                  .begin = host_.int64(0),
                  .end = host_.int64(1),
                  .isRead = (mode & toy::abi::kRead) != 0,
                  .isWritten = (mode & toy::abi::kWrite) != 0,
                  .access = footprint_.accesses.size()};
    if (captured.descriptor != nullptr) measure(captured.descriptor, buffer);
    const int64_t size = layoutOf(captured.pointer->type->element).size;
    footprint_.accesses.push_back({.mode = host_.int32(mode),
                                   .pointer = captured.pointer,
                                   .offset = host_(buffer.begin) * size,
                                   .bytes = (host_(buffer.end) - buffer.begin) * size,
                                   .elementBytes = size});
    if (location.kind == LocationKind::Pointee) {
      footprint_.accesses.push_back(
          {.kind = AccessKind::Allocation, .mode = host_.int32(mode), .pointer = captured.pointer});
      return;
    }
    buffer.mayBeAliased = std::any_of(effects_.uses.begin(), effects_.uses.end(), [&](const Use& use) {
      return (use.writes || buffer.isWritten) && !isBounded(use.location) &&
             mayOverlap(use.location, location);
    });
    footprint_.buffers.push_back(std::move(buffer));
  }

  /// Whether a location is a buffer of its own, or a variable that the kernel has a copy of.
  bool isBounded(const Location& location) const {
    if (location.kind == LocationKind::Variable) return true;
    return location.kind == LocationKind::Elements &&
           std::any_of(pointers_.begin(), pointers_.end(), [&](const CapturedPointer& captured) {
             return captured.location.path == location.path && goesThrough(location, captured.location);
           });
  }

  void measure(const Expr* descriptor, Buffer& buffer) {
    const Type* type = descriptor->type;
    Value least = host_.int64(0);
    Value greatest = host_.int64(0);
    Value count = host_.int64(1);
    Value smallest = launch_.pin(host_.arraySize(descriptor, 0));
    for (unsigned dimension = 0; dimension < type->rank; ++dimension) {
      const Value size = launch_.pin(host_.arraySize(descriptor, dimension));
      count = count * size;
      if (type->storage == Storage::Owned) continue;
      const Value span = launch_.pin((size - 1) * host_.arrayStep(descriptor, dimension));
      least = least + span.min(0);
      greatest = greatest + span.max(0);
      smallest = smallest.min(size);
    }
    buffer.begin = launch_.pin(least);
    buffer.end =
        launch_.pin(type->storage == Storage::Owned ? count : (smallest > 0).select(greatest + 1, least));
  }

  void addUnbounded(const Use& use) {
    const Location& location = use.location;
    if (location.kind == LocationKind::ObjectField) {
      addClasses(AccessKind::Objects, location.owner, toy::abi::kRead | use.mode() | untracedMode(location));
    } else if (location.kind == LocationKind::Elements && !isBounded(location)) {
      addArrays(wholes_[{AccessKind::Group, location.type->id}], use);
    } else if (location.kind == LocationKind::Pointee && location.root == nullptr) {
      addArrays(wholes_[{AccessKind::Arrays, 0}], use);
    }
  }

  static void addArrays(Whole& whole, const Use& use) {
    whole.mode |= use.mode();
    whole.elements.push_back(use.location.type);
  }

  void addClasses(AccessKind kind, const Class* base, int mode) {
    for (uint32_t id = base->id; id <= base->lastId; ++id) wholes_[{kind, id}].mode |= mode;
  }

  const Effects& effects_;
  const std::vector<CapturedPointer>& pointers_;
  LaunchValues& launch_;
  Emitter& host_;
  Footprint footprint_;
  std::map<std::pair<AccessKind, uint32_t>, Whole> wholes_;
};

/// The launch's test that `offset` takes every value of the buffer once, in row-major order.
const Expr* coversInOrder(const Affine& offset, const Buffer& buffer, const Stmt& parallel, Emitter& host) {
  Value covers = host(offset.offset.toExpr(host)).equals(buffer.begin);
  Value step = host.int64(1);
  for (size_t dimension = parallel.operands.size(); dimension-- > 0;) {
    covers = covers & step.equals(offset.coefficient(parallel.loop->indices[dimension]).toExpr(host));
    step = step * parallel.operands[dimension];
  }
  return covers & step.equals(host(buffer.end) - buffer.begin);
}

/// Whether the loop uses `pointer` for anything but the one element that it points to.
bool isIndexed(const Expr* pointer, Stmt& parallel) {
  const auto isElement = [&](const Expr* expr) {
    if (expr->op != Op::Dereference || expr->type != pointer->type->element) return false;
    const Expr* address = (*expr)[0];
    return equal(address->op == Op::Convert ? (*address)[0] : address, pointer);
  };
  int otherMentions = 0;
  forEachStmt({&parallel}, [&](Stmt& stmt) {
    forEachUse(stmt, [&](const Expr*& operand, Role) {
      forEachExpr(operand, [&](const Expr* expr) {
        otherMentions += (equal(expr, pointer) ? 1 : 0) - (isElement(expr) ? 1 : 0);
      });
    });
  });
  return otherMentions != 0;
}

}  // namespace

BufferAccess Footprint::resolve(Builder& build, const Expr* expr) const {
  if (expr->op != Op::Dereference) return {};
  const Expr* pointer = (*expr)[0];
  const bool hasOffset = pointer->op == Op::PointerAdd;
  const Expr* data = hasOffset ? (*pointer)[0] : pointer;
  for (const Buffer& buffer : buffers) {
    if (equal(data, buffer.data)) return {&buffer, hasOffset ? (*pointer)[1] : build.constant(0)};
  }
  return {};
}

const Expr* bufferElement(Builder& build, const Buffer& buffer, const Expr* offset, unsigned hints) {
  return build.dereference(build.make(Op::PointerAdd, buffer.data->type, {buffer.data, offset}), hints);
}

Footprint describeFootprint(Stmt& parallel, const Effects& effects,
                            const std::vector<CapturedPointer>& pointers, LaunchValues& launch) {
  return Describer(effects, pointers, launch).describe(parallel);
}

void resolveBuffers(Stmt& parallel, const Footprint& footprint, LaunchValues& launch) {
  Emitter& build = launch.host;
  const AffineAnalysis analysis(build.program, parallel);
  rewrite(build.program, {&parallel}, [&](const Expr* expr) {
    if (expr->op != Op::Dereference) return expr;
    const Expr* pointer = (*expr)[0];
    Value offset = build.int64(0);
    while (true) {
      if (const Expr* defined = analysis.definition(pointer); isTimeless(defined)) pointer = defined;
      if (pointer->op != Op::PointerAdd) break;
      offset = offset + (*pointer)[1];
      pointer = (*pointer)[0];
    }
    for (const Buffer& buffer : footprint.buffers) {
      if (equal(pointer, buffer.data)) return bufferElement(build, buffer, offset);
    }
    return expr;
  });
}

void markEscapes(Stmt& parallel, Footprint& footprint, LaunchValues& launch) {
  for (MemoryAccess& access : footprint.accesses) {
    // The pointer's first element has an access of its own, and an empty range asks for nothing more.
    if (access.kind == AccessKind::Allocation && !isIndexed(access.pointer, parallel))
      access.kind = AccessKind::Range;
  }
  for (Buffer& buffer : footprint.buffers) {
    const auto isAccess = [&](const Expr* expr) {
      return footprint.resolve(launch.host, expr).buffer == &buffer;
    };
    const auto isInside = [&](const Expr* place) {
      while (isPart(place)) place = (*place)[0];
      return isAccess(place);
    };
    int otherMentions = 0;
    forEachStmt({&parallel}, [&](Stmt& stmt) {
      const bool binds = stmt.kind == StmtKind::Call || stmt.kind == StmtKind::Declare;
      forEachUse(stmt, [&](const Expr*& operand, Role role) {
        buffer.escapes |= binds && role != Role::Value && isInside(operand);
        forEachExpr(operand, [&](const Expr* expr) {
          buffer.escapes |= expr->op == Op::AddressOf && isInside((*expr)[0]);
          otherMentions += (equal(expr, buffer.data) ? 1 : 0) - (isAccess(expr) ? 1 : 0);
        });
      });
    });
    buffer.escapes |= otherMentions != 0;
  }
}

void markOverwrites(Stmt& parallel, Footprint& footprint, LaunchValues& launch) {
  Emitter& host = launch.host;
  AffineAnalysis analysis(host.program, parallel);
  for (const ParallelBlock part : {kBody, kAfterScan}) {
    for (const Stmt* stmt : parallel.blocks[part]) {
      if (stmt->kind != StmtKind::Assign) continue;
      const BufferAccess store = footprint.resolve(host, stmt->operands[0]);
      if (!store || store.buffer->isRead || store.buffer->mayBeAliased) continue;
      const std::optional<Affine> offset = analysis.analyze(store.offset);
      if (!offset || !offset->narrowings.empty()) continue;
      const Expr*& mode = footprint.accesses[store.buffer->access].mode;
      mode = host.conditional(coversInOrder(*offset, *store.buffer, parallel, host),
                              host.int32(toy::abi::kWrite | toy::abi::kOverwrite), mode);
    }
  }
}

}  // namespace toyc::lower
