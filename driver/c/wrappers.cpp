#include "driver/c/wrappers.h"

#include "codegen/c_registers.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace toyc::driver {
namespace {

using ir::TypeKind;

std::string pointerInC(const ir::Type* element) {
  const std::string spelling = spellingInC(element);
  return (spelling.empty() ? "void" : spelling) + "*";
}

/// The members of a struct that travels as generated code passes this type; empty if it is no struct. C may
/// choose otherwise for its own, as only it knows of packing, omitted fields and vector registers.
std::string wordsInC(const ir::Type* type) {
  if (!type->isAggregate()) return {};
  const std::optional<std::vector<codegen::Register>> registers = codegen::registersFor(type);
  if (!registers) return llvm::formatv("char bytes[{0}]; ", ir::layoutOf(type).size);
  std::string members;
  for (const auto [word, each] : llvm::enumerate(*registers))
    members += llvm::formatv("{0} word{1}; ", each == codegen::Register::Real ? "double" : "uint64_t", word);
  return members;
}

}  // namespace

std::string spellingInC(const ir::Type* type) {
  switch (type->kind) {
    case TypeKind::Void:
      return "void";
    case TypeKind::Bool:
      return "bool";
    case TypeKind::Int:
      return (type->isSigned ? "int" : "uint") + std::to_string(type->bits) + "_t";
    case TypeKind::Real:
      return type->bits == 32 ? "float" : "double";
    case TypeKind::Pointer:
      return pointerInC(type->element);
    default:
      return type->cName;
  }
}

std::vector<std::string> wrappersOf(const ir::Function& function) {
  const std::string& name = function.cpuSymbol;
  const std::string result = spellingInC(function.result);
  std::string types;
  // Declares the struct `$_NAME`, and the union `$_NAME_cast` of it and the type that it carries.
  const auto declareCarrier = [&](const ir::Type* type, const std::string& carrier) {
    const std::string words = wordsInC(type);
    if (words.empty()) return false;
    types += llvm::formatv(
        "typedef struct {{ {0}} $_{1}; typedef union {{ $_{1} words; {2} value; } $_{1}_cast;\n", words,
        carrier, spellingInC(type));
    return true;
  };
  std::vector<std::string> formals;
  std::vector<std::string> arguments;
  bool isSpelled = !result.empty();
  for (const ir::Variable* parameter : function.parameters) {
    const std::string type =
        parameter->isReference ? pointerInC(parameter->type) : spellingInC(parameter->type);
    const std::string formal = "toy_" + std::to_string(arguments.size());
    isSpelled &= !type.empty();
    const bool isCarried = !parameter->isReference && declareCarrier(parameter->type, formal);
    formals.push_back((isCarried ? "$_" + formal : type) + " " + formal);
    arguments.push_back(isCarried ? llvm::formatv("(($_{0}_cast){{.words = {0}}).value", formal) : formal);
  }
  const bool isCarried = declareCarrier(function.result, "result");
  const std::string invocation = name + "(" + llvm::join(arguments, ", ") + ");";
  const std::string body = isCarried ? result + " toy_result = " + invocation +
                                           " return (($_result_cast){.value = toy_result}).words;"
                                     : (result == "void" ? "" : "return ") + invocation;
  // A name that is neither a macro nor declared would pass for an old-style function.
  const std::string call =
      llvm::formatv("{0}__attribute__((flatten)) {1} $({2}) {{\n#ifndef {3}\n(void)&{3};\n#endif\n{4} }",
                    types, isCarried ? "$_result" : result, llvm::join(formals, ", "), name, body);
  const std::string jump =
      "__attribute__((used)) static void* const $_target = (void*)&" + name +
      R"(; __asm__(".pushsection .text\n.globl $\n$: jmp *$_target(%rip)\n.popsection");)";
  return isSpelled ? std::vector{call, jump} : std::vector{jump};
}

std::vector<std::string> wrappersOf(const ir::Expr& value) {
  const std::string name(value.text);
  const std::string type = spellingInC(value.type);
  const std::string isSame = value.type->isAggregate()
                                 ? "1"
                                 : llvm::formatv(
                                       "sizeof({0}) == {1} && __builtin_types_compatible_p(__typeof__({0}), "
                                       "__typeof__(((void)0, {0})))",
                                       name, ir::layoutOf(value.type).size)
                                       .str();
  std::vector<std::string> ways = {
      llvm::formatv("void* $(void) {{ _Static_assert({1}, \"\"); return (void*)&({0}); }", name, isSame)};
  if (!type.empty()) {
    ways.push_back(llvm::formatv(
        "void* $(void) {{ static __thread {1} toy_value; toy_value = {0}; return &toy_value; }", name, type));
  }
  return ways;
}

}  // namespace toyc::driver
