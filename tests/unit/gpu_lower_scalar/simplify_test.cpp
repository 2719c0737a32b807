#include "gpu_lower/scalar/simplify.h"

#include "gpu_lower/scalar/inline.h"
#include "ir/printer.h"
#include "tests/unit/gpu_lower_scalar/fixture.h"

namespace toyc::lower {
namespace {

using namespace ir;

class Simplify : public IrTest {
 protected:
  void print(const Expr* value) {
    build.intrinsic(Intrinsic::Output, {build.constant(2, program.types.integer(32)), value});
  }

  void run() {
    inlineCalls(program, function->body, [](const Stmt&) { return true; });
    simplify(program, function->body);
  }

  size_t count(StmtKind kind) const {
    size_t found = 0;
    forEachStmt(function->body, [&](const Stmt& stmt) { found += stmt.kind == kind ? 1 : 0; });
    return found;
  }

  const Expr* printed() const { return function->body.back()->operands[1]; }
};

TEST_F(Simplify, SeesThroughLocalsAndAggregates) {
  const Expr* pair = build.local(program.types.tuple({integer, integer}));
  build.assign(pair, build.tuple({build.local(integer, number(3)), n}));
  print(build.add(build.field(pair, 0), number(4)));
  run();
  EXPECT_EQ(function->body.size(), 1U) << toString(function->body);
  EXPECT_TRUE(printed()->isConstant(7));
}

TEST_F(Simplify, KeepsTheCopyOfAVariableThatChanges) {
  const Expr* variable = build.local(integer, n);
  // Without this branch, the copy is known to be `n`.
  build.branch(less(n, number(0)), [&] { build.assign(variable, number(0)); });
  const Expr* before = build.snapshot(variable);
  build.assign(variable, build.add(variable, number(1)));
  print(variable);
  print(before);
  run();
  EXPECT_EQ(printed()->variable, before->variable);
}

TEST_F(Simplify, TurnsAnEarlyReturnIntoAConditional) {
  Function* clamp = program.makeFunction("clamp", integer);
  const Expr* x = parameter(clamp, integer);
  clamp->body = build.collect([&] {
    build.branch(less(x, number(0)), [&] { build.append(StmtKind::Return, {number(0)}); });
    build.append(StmtKind::Return, {x});
  });
  print(build.call(clamp, {n}));
  run();
  ASSERT_EQ(function->body.size(), 2U) << toString(function->body);
  EXPECT_TRUE(function->body[0]->variable->isConstant);
  EXPECT_TRUE(equal(function->body[0]->operands[0], build.conditional(less(n, number(0)), number(0), n)));
}

TEST_F(Simplify, WritesThroughAReturnedReference) {
  Function* same = program.makeFunction("same", program.types.pointer(integer, true));
  const Expr* x = parameter(same, integer, true);
  same->body = build.collect([&] { build.append(StmtKind::Return, {build.addressOf(x)}); });
  const Expr* variable = build.local(integer, number(1));
  build.assign(build.dereference(build.call(same, {variable})), number(2));
  print(variable);
  run();
  EXPECT_TRUE(printed()->isConstant(2)) << toString(function->body);
}

TEST_F(Simplify, DropsOnlyTheChecksThatHavePassed) {
  build.branch(less(number(9), n), [&] { build.check(less(n, number(20)), "inner"); });
  build.check(less(n, number(20)), "first");
  build.check(less(n, number(20)), "again");
  run();
  EXPECT_EQ(count(StmtKind::Check), 2U);
  EXPECT_EQ(function->body.back()->text, "first");
}

TEST_F(Simplify, InlinesARecursiveFunctionOnce) {
  Function* forever = program.makeFunction("forever", program.types.voidType());
  forever->body = build.collect([&] {
    print(number(1));
    build.call(forever, {});
  });
  build.call(forever, {});
  run();
  EXPECT_EQ(count(StmtKind::Intrinsic), 1U);
  EXPECT_EQ(count(StmtKind::Call), 1U);
}

}  // namespace
}  // namespace toyc::lower
