#include "driver/c/c_code.h"

#include "codegen/c_registers.h"
#include "driver/c/device_functions.h"
#include "driver/c/object_file.h"
#include "driver/cuda_toolkit.h"
#include "driver/errors.h"
#include "driver/installation.h"
#include "ir/walk.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

namespace toyc::driver {
namespace {

using ir::TypeKind;

ObjectFile readObject(const Path& path) {
  const auto file = llvm::MemoryBuffer::getFile(path.native());
  return file ? ObjectFile::read((*file)->getBuffer()) : ObjectFile();
}

/// As `cudaMemcpy`, `cuLaunchKernel` and `cublasSgemm` are.
bool isOfNvidia(llvm::StringRef symbol) {
  return llvm::any_of(std::array{"cu", "cuda", "__cuda", "cublas", "cudnn", "cufft", "curand", "cusolver",
                                 "cusparse", "cutensor", "nccl"},
                      [&](llvm::StringRef prefix) {
                        return symbol.size() > prefix.size() && symbol.starts_with(prefix) &&
                               llvm::isUpper(symbol[prefix.size()]);
                      });
}

bool isUsersFunction(const ir::Function* function) {
  return function->isExtern && !function->isLibrary && !function->name.empty() &&
         isCIdentifier(function->cpuSymbol);
}

std::string pointerInC(const ir::Type* element) {
  const std::string spelling = spellingInC(element);
  return (spelling.empty() ? "void" : spelling) + "*";
}

/// Only C knows whether the function is variadic, and so takes a `double`.
bool mayNeedPromotion(const ir::Function& function) {
  return llvm::any_of(function.parameters,
                      [](const ir::Variable* each) { return each->type->is(TypeKind::Pointer); }) &&
         llvm::any_of(function.parameters, [](const ir::Variable* each) {
           return each->type->is(TypeKind::Real) && each->type->bits == 32 && !each->isReference;
         });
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

/// The ways to call the function from one named `$`, the best first.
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

/// The same for a function that returns the address of a variable, or of a macro's value.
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

std::string named(llvm::StringRef wrapper, const std::string& name) {
  return llvm::join(llvm::split(wrapper, '$'), name);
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

CCode::CCode(CTools& tools, ir::Program& program, const Invocation& invocation)
    : tools_(tools), program_(program), flags_(invocation.linkFlags) {
  std::set<Path> seen;
  for (const std::string& input :
       llvm::concat<const std::string>(invocation.operands, program.requirements)) {
    if (input.starts_with('-')) {
      flags_.push_back(input);
    } else if (isLinkInput(input) && seen.insert(std::filesystem::weakly_canonical(input)).second) {
      files_.emplace_back(input);
    }
  }
}

const Path& CCode::objectOf(const Path& file) {
  Path& object = objects_[file];
  if (!object.empty()) return object;
  const bool isSource = file.extension() == ".c" || file.extension() == ".cu";
  // An absolute path cannot be taken for a flag or a response file.
  return object = isSource ? tools_.compile(file) : std::filesystem::absolute(file);
}

void CCode::findDeviceFunctions() {
  for (const Path& file : files_) {
    if (file.extension() != ".cu" || !llvm::StringRef(readFile(file)).contains("__device__")) continue;
    const std::string ptx = tools_.compileForDevice(file);
    const std::set<std::string> defined = deviceFunctionsIn(ptx);
    std::set<std::string> called;
    for (ir::Function* function : program_.functions) {
      const std::string symbol = function->cpuSymbol.empty() ? function->gpuSymbol : function->cpuSymbol;
      if (!function->isExtern || function->isLibrary || !defined.contains(symbol)) continue;
      if (function->result->isAggregate() || function->result->is(TypeKind::Pointer) ||
          llvm::any_of(function->parameters, [](const ir::Variable* each) {
            return each->type->isAggregate() && !each->isReference;
          })) {
        throw Failure("the __device__ function '" + symbol +
                      "' must take numbers, pointers and 'ref' formals, and return a number or nothing");
      }
      function->gpuSymbol = *called.insert(symbol).first;
      // For the CPU, nvcc makes of one that is not also `__host__` a stub that exits.
      ObjectFile object = readObject(objectOf(file));
      if (!object.functions.contains(symbol) || object.uses[symbol].contains("exit"))
        function->cpuSymbol.clear();
    }
    if (called.empty()) continue;
    linkage_.deviceCode.push_back(isolate(ptx, called, linkage_.deviceCode.size()));
    linkage_.deviceFunctions.merge(called);
  }
}

void CCode::findCudaFunctions() {
  for (const Path& file : files_) {
    ObjectFile object = readObject(objectOf(file));
    if (object.hasKernels || llvm::any_of(object.needs, isOfNvidia)) cudaFunctions_.merge(object.functions);
  }
}

bool CCode::isCuda(const std::string& symbol) const {
  return isOfNvidia(symbol) || cudaFunctions_.contains(symbol);
}

void CCode::wrap(const ProgramHeaders& headers) {
  std::vector<std::string> pieces;
  // For each piece: where its name goes, unless a better one has compiled.
  std::vector<std::string*> choices;
  const auto nameOf = [](size_t piece) { return "toy_c_" + std::to_string(piece); };
  const auto offer = [&](const std::vector<std::string>& ways, std::string& choice) {
    for (const std::string& way : ways) {
      pieces.push_back(named(way, nameOf(pieces.size())));
      choices.push_back(&choice);
    }
  };
  for (const ir::Function* function : program_.functions) {
    if (isUsersFunction(function) && (!headers.declarations().empty() || mayNeedPromotion(*function)))
      offer(wrappersOf(*function), linkage_.wrappers[function]);
    ir::forEachExpr(function->body, [&](const ir::Expr* expr) {
      const std::pair variable(std::string(expr->text), expr->type);
      if (expr->op == ir::Op::ExternValue && isCIdentifier(expr->text) &&
          !linkage_.locators.contains(variable))
        offer(wrappersOf(*expr), linkage_.locators[variable]);
    });
  }
  if (pieces.empty() && !headers.hasBlocks()) return;
  const CTools::Pieces compiled = tools_.compilePieces(
      headers.declarations() +
          "#include <stdbool.h>\n#include <stdint.h>\n#pragma GCC diagnostic ignored \"-Wint-conversion\"\n"
          "#pragma GCC diagnostic ignored \"-Wincompatible-pointer-types\"\n",
      pieces);
  for (const auto [piece, choice] : llvm::enumerate(choices)) {
    if (compiled.compiled[piece] && choice->empty()) *choice = nameOf(piece);
  }
  wrappers_ = compiled.object;
}

codegen::CLinkage CCode::compile(const ProgramHeaders& headers) {
  findCudaFunctions();
  wrap(headers);
  ObjectFile wrappers = readObject(wrappers_);
  for (const ir::Function* function : llvm::make_filter_range(program_.functions, isUsersFunction)) {
    const auto callsCuda = [&](const std::string& symbol) { return isCuda(symbol); };
    if (isCuda(function->cpuSymbol) || llvm::any_of(wrappers.uses[linkage_.wrappers[function]], callsCuda))
      linkage_.cudaFunctions.insert(function);
  }
  return linkage_;
}

Arguments CCode::objects() const {
  Arguments arguments;
  if (!wrappers_.empty()) arguments.push_back(wrappers_);
  for (const Path& file : files_) arguments.push_back(objects_.at(file));
  return arguments;
}

Arguments CCode::flags() const {
  Arguments arguments = flags_;
  const Path runtime = CudaToolkit::find().staticRuntime;
  if (runtime.empty()) return arguments;
  if (llvm::any_of(flags_,
                   [](const std::string& flag) { return flag.starts_with("-lcu") || flag == "-lnccl"; })) {
    const std::string folder = runtime.parent_path();
    llvm::append_range(arguments, Arguments{"-L" + folder, "-Wl,-rpath," + folder});
  }
  // As in Chapel, objects compiled by nvcc need no further flags.
  if (!cudaFunctions_.empty() || !linkage_.cudaFunctions.empty()) arguments.push_back(runtime);
  return arguments;
}

}  // namespace toyc::driver
