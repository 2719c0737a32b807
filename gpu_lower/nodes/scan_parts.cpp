#include "gpu_lower/nodes/scan_parts.h"

#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

void sum(Emitter& build, Stmt& scan, const Expr* total) {
  Substitution renamed;
  Stmt* copy = clone(build.program, {&scan}, renamed).front();
  const Reduction step = *std::exchange(copy->loop->scan, std::nullopt);
  Variable* own = build.program.makeVariable({}, step.variable->type);
  copy->blocks[kBody] = build.collect([&] {
    build.declare(step.variable, step.identity);
    build.append(copy->blocks[kBody]);
    build.assign(build.use(own), build.call(step.combine, {build.use(own), build.use(step.variable)}));
  });
  copy->blocks[kAfterScan].clear();
  copy->loop->origin = LoopOrigin::Reduce;
  copy->loop->reductions = {{own, step.identity, step.combine, total}};
  build.append(Block{copy});
}

void scanFrom(Emitter& build, Stmt& scan, const Expr* carry) {
  Variable* prefix = scan.loop->scan->variable;
  const Expr* start = build.snapshot(carry);
  scan.blocks[kAfterScan] = build.collect([&] {
    Substitution whole = {{prefix, build.call(scan.loop->scan->combine, {start, build.use(prefix)})}};
    build.append(clone(build.program, scan.blocks[kAfterScan], whole));
  });
  // The runtime has seen that no store changes another iteration's input.
  scan.loop->fillsNewArray = true;
  build.append(Block{&scan});
}

}  // namespace

Block sumOrScan(Emitter& part, Stmt& scan, const Expr* totals) {
  const Block sums = part.collect([&] { sum(part, scan, part.field(totals, 0)); });
  return part.collect([&] {
    part.branch(
        part.field(totals, 1), [&] { scanFrom(part, scan, part.field(totals, 0)); },
        [&] { part.append(sums); });
  });
}

}  // namespace toyc::lower
