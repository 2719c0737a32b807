#include "ir/ir.h"

namespace toyc::ir {

bool Expr::isPlace() const {
  if (op == Op::Element && operands[0]->type->isHeapArray()) return true;
  if (op == Op::Field || op == Op::Component || op == Op::Element) return operands[0]->isPlace();
  return op == Op::Variable || op == Op::ObjectField || op == Op::Dereference || op == Op::ExternValue;
}

Variable* Program::makeVariable(std::string name, const Type* type, Span span) {
  const auto id = static_cast<uint32_t>(variables_.size() + 1);
  return &variables_.emplace_back(Variable{.name = std::move(name), .type = type, .span = span, .id = id});
}

Function* Program::makeFunction(std::string name, const Type* result, Span span) {
  Function& function = functions_.emplace_back();
  function.name = std::move(name);
  function.result = result;
  function.span = span;
  function.id = static_cast<uint32_t>(functions_.size());
  return &function;
}

Class* Program::makeClass(std::string name, Span span) {
  Class& declaration = classes_.emplace_back();
  declaration.name = std::move(name);
  declaration.span = span;
  return &declaration;
}

Function* Program::runtimeFunction(std::string_view symbol, const Type* result,
                                   const std::vector<const Type*>& parameters) {
  Function*& function = runtime_[std::string(symbol)];
  if (function == nullptr) {
    function = makeFunction({}, result);
    function->isExtern = true;
    function->isLibrary = true;
    function->cpuSymbol = symbol;
    for (const Type* type : parameters) function->parameters.push_back(makeVariable({}, type));
    functions.push_back(function);
  }
  return function;
}

}  // namespace toyc::ir
