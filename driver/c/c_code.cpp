#include "driver/c/c_code.h"

#include "driver/c/device_functions.h"
#include "driver/c/object_file.h"
#include "driver/c/wrappers.h"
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

/// Only C knows whether the function is variadic, and so takes a `double`.
bool mayNeedPromotion(const ir::Function& function) {
  return llvm::any_of(function.parameters,
                      [](const ir::Variable* each) { return each->type->is(TypeKind::Pointer); }) &&
         llvm::any_of(function.parameters, [](const ir::Variable* each) {
           return each->type->is(TypeKind::Real) && each->type->bits == 32 && !each->isReference;
         });
}

std::string named(llvm::StringRef wrapper, const std::string& name) {
  return llvm::join(llvm::split(wrapper, '$'), name);
}

}  // namespace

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
  // As in Chapel, objects compiled by nvcc need no further flags. librt is a part of the C library only from
  // glibc 2.34 on.
  if (!cudaFunctions_.empty() || !linkage_.cudaFunctions.empty())
    llvm::append_values(arguments, runtime.string(), "-lrt");
  return arguments;
}

}  // namespace toyc::driver
