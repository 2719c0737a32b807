#pragma once

#include <gtest/gtest.h>

#include "ir/builder.h"
#include "ir/walk.h"

namespace toyc::lower {

/// A function under construction, with the constant parameter `n`.
class IrTest : public testing::Test {
 protected:
  IrTest() {
    program.entry = function;
    program.functions.push_back(function);
  }

  const ir::Expr* parameter(ir::Function* owner, const ir::Type* type, bool isReference = false) {
    ir::Variable* variable = owner->parameters.emplace_back(program.makeVariable("p", type));
    variable->isReference = isReference;
    variable->isConstant = !isReference;
    return build.use(variable);
  }

  const ir::Expr* number(int64_t value) { return build.constant(value); }
  const ir::Expr* less(const ir::Expr* a, const ir::Expr* b) { return build.binary(ir::Op::Less, a, b); }

  ir::Program program;
  const ir::Type* integer = program.types.integer();
  ir::Function* function = program.makeFunction("f", program.types.voidType());
  ir::Builder build{program, &function->body};
  const ir::Expr* n = parameter(function, integer);
};

}  // namespace toyc::lower
