#include "ir/verifier.h"

#include <gmock/gmock.h>

#include "ir/builder.h"
#include "ir/printer.h"

namespace toyc::ir {
namespace {

using testing::HasSubstr;

class Verifier : public testing::Test {
 protected:
  Verifier() {
    program.entry = program.functions.emplace_back(program.makeFunction("main", program.types.voidType()));
    build.block = &program.entry->body;
  }

  const Expr* variable(const char* name, const Expr* value) {
    Variable* declared = program.makeVariable(name, value->type);
    build.declare(declared, value);
    return build.use(declared);
  }

  Program program;
  Builder build{program};
};

TEST_F(Verifier, AcceptsAndPrintsAWellFormedFunction) {
  const Expr* sum = variable("sum", build.constant(0));
  build.repeat(build.constant(10), [&](const Expr* i) {
    build.branch(
        build.binary(Op::Less, i, sum), [&] { build.assign(sum, build.multiply(build.add(sum, i), i)); },
        [&] { build.check(build.binary(Op::InRange, i, sum), "out\n", {i}); });
  });
  EXPECT_EQ(verify(program, Stage::Lowered), "");
  EXPECT_EQ(toString(*program.entry), R"(proc main.1()
  var sum.1: int(64) = 0
  for %2 < 10
    if %2 < sum.1
      sum.1 = (sum.1 + %2) * %2
    else
      check InRange(%2, sum.1), Site, %2 "out\n"
)");
}

TEST_F(Verifier, NamesTheFunctionTheFaultAndTheStatement) {
  build.assign(variable("x", build.constant(0)), build.boolean(true));
  EXPECT_EQ(verify(program), "in main.1: the value true has type bool, not int(64)\n    x.1 = true\n");
}

TEST_F(Verifier, RejectsAUseAfterItsScope) {
  const Expr* inner = nullptr;
  build.labelled(StmtKind::Scope, [&](uint32_t) { inner = variable("x", build.constant(0)); });
  variable("y", inner);
  EXPECT_THAT(verify(program), HasSubstr("x.1 is not in scope"));
}

TEST_F(Verifier, RejectsASecondDeclaration) {
  build.declare(variable("x", build.constant(0))->variable);
  EXPECT_THAT(verify(program), HasSubstr("x.1 is declared twice"));
}

TEST_F(Verifier, RejectsAssigningPartOfAConstant) {
  const Expr* pair = variable("pair", build.tuple({build.constant(1), build.constant(2)}));
  pair->variable->isConstant = true;
  build.assign(build.field(pair, 1), build.constant(3));
  EXPECT_THAT(verify(program), HasSubstr("the constant pair.1 may change"));
}

TEST_F(Verifier, RejectsABreakOutsideItsStatement) {
  build.leave(build.labelled(StmtKind::Scope, [](uint32_t) {})->label);
  EXPECT_THAT(verify(program), HasSubstr("no enclosing statement has the label"));
}

TEST_F(Verifier, RejectsMixedOperands) {
  variable("y", build.add(variable("x", build.constant(0)),
                          variable("z", build.constant(1, program.types.real()))));
  EXPECT_THAT(verify(program), HasSubstr("an operand has type real(64), not int(64)"));
}

TEST_F(Verifier, RejectsAValueForAReferenceParameter) {
  Function* callee = program.runtimeFunction("f", program.types.voidType(), {program.types.integer()});
  callee->parameters[0]->isReference = true;
  build.call(callee, {build.constant(1)});
  EXPECT_THAT(verify(program), HasSubstr("1 is not a place"));
}

TEST_F(Verifier, RejectsATaskOnlyOnceLowered) {
  build.append(StmtKind::Spawn, {build.zero(program.types.pointer(program.types.voidType(), true))})
      ->blocks.resize(1);
  EXPECT_EQ(verify(program), "");
  EXPECT_THAT(verify(program, Stage::Lowered), HasSubstr("not lowered"));
}

}  // namespace
}  // namespace toyc::ir
