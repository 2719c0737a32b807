#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "ir/builder.h"
#include "ir/walk.h"

namespace toyc::ir {
namespace {

class FoldTest : public testing::Test {
 protected:
  const Expr* unknown(const Type* type) { return build.use(program.makeVariable("x", type)); }
  int64_t folded(Op op, int64_t left, int64_t right, const Type* type) {
    const Expr* result = build.binary(op, build.constant(left, type), build.constant(right, type));
    EXPECT_TRUE(result->isConstant());
    return result->integer;
  }

  Program program;
  Block block;
  Builder build{program, &block};
};

TEST_F(FoldTest, IntegersWrapToTheirType) {
  const Types& types = program.types;
  EXPECT_EQ(folded(Op::Add, 127, 1, types.integer(8)), -128);
  EXPECT_EQ(folded(Op::Subtract, 0, 1, types.integer(16, false)), 65535);
  EXPECT_EQ(folded(Op::Divide, INT64_MIN, -1, types.integer()), INT64_MIN);
  EXPECT_EQ(folded(Op::Remainder, -7, 3, types.integer()), -1);
  EXPECT_EQ(folded(Op::Less, 1, -1, types.integer(64, false)), 1);
  EXPECT_EQ(folded(Op::ShiftRight, -8, 65, types.integer()), -4);
}

TEST_F(FoldTest, LeavesDivisionByZeroForItsCheck) {
  EXPECT_EQ(build.binary(Op::Divide, build.constant(1), build.constant(0))->op, Op::Divide);
}

TEST_F(FoldTest, RealsSaturateWhenTheyBecomeIntegers) {
  const Types& types = program.types;
  const auto converted = [&](double value, const Type* type) {
    return build.convert(build.real(value, types.real()), type)->integer;
  };
  EXPECT_EQ(converted(1e30, types.integer(32)), INT32_MAX);
  EXPECT_EQ(converted(-1e30, types.integer()), INT64_MIN);
  EXPECT_EQ(converted(-3.9, types.integer(8, false)), 0);
  EXPECT_EQ(converted(std::numeric_limits<double>::quiet_NaN(), types.integer()), 0);
}

TEST_F(FoldTest, RoundsSinglePrecisionAtEachStep) {
  const Type* single = program.types.real(32);
  EXPECT_EQ(build.add(build.real(0.1, single), build.real(0.2, single))->real, 0.1F + 0.2F);
}

TEST_F(FoldTest, GathersConstantTermsOfIntegersOnly) {
  const Expr* integer = unknown(program.types.integer());
  EXPECT_EQ(build.add(build.subtract(integer, build.constant(1)), build.constant(1)), integer);
  const Type* real = program.types.real();
  EXPECT_EQ(build.add(unknown(real), build.real(0, real))->op, Op::Add);
  EXPECT_EQ(build.multiply(unknown(real), build.real(0, real))->op, Op::Multiply);
}

TEST_F(FoldTest, CloningGivesNewVariablesAndLabels) {
  const Expr* outer = unknown(program.types.integer());
  build.labelled(StmtKind::Loop, [&](uint32_t label) {
    build.local(outer->type, outer);
    build.leave(label);
  });
  Substitution substitution = {{outer->variable, build.constant(7)}};
  const Block copy = clone(program, block, substitution);
  const Block& body = copy[0]->blocks[0];
  EXPECT_NE(body[0]->variable, block[0]->blocks[0][0]->variable);
  EXPECT_TRUE(body[0]->operands[0]->isConstant(7));
  EXPECT_NE(copy[0]->label, block[0]->label);
  EXPECT_EQ(body[1]->label, copy[0]->label);
  EXPECT_TRUE(fallsThrough(copy));
}

}  // namespace
}  // namespace toyc::ir
