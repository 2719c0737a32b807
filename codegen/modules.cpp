#include "codegen/modules.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/IRBuilder.h>

#include "codegen/statements.h"
#include "codegen/unit.h"
#include "gpu_lower/placement/shared_memory.h"
#include "runtime/abi.h"

namespace toyc::codegen {
namespace {

using llvm::Constant;
namespace abi = toy::abi;

constexpr const char* kPtxSymbol = "toy.ptx";
constexpr const char* kDependentPtxSymbol = "toy.dependent_ptx";
constexpr const char* kCubinSymbol = "toy.cubin";

llvm::GlobalVariable* makeData(llvm::Module& module, Constant* value, llvm::StringRef exportedAs = {}) {
  auto* data = new llvm::GlobalVariable(
      module, value->getType(), true,
      exportedAs.empty() ? llvm::GlobalValue::PrivateLinkage : llvm::GlobalValue::ExternalLinkage, value,
      exportedAs);
  data->setAlignment(llvm::Align(alignof(int64_t)));
  return data;
}

/// Writes the `abi::Program`, and all that it points to.
class ProgramTables {
 public:
  explicit ProgramTables(Unit& unit) : unit_(unit), shared_(unit.shared), build_(unit.context()) {}

  Constant* emit() {
    const ir::Program& program = shared_.program;
    const Options& options = shared_.options;
    const bool hasPtx = !shared_.device.kernels.empty() && options.supportsGpus;
    Constant* kernelTable = kernels();
    const std::string& literals = shared_.tables.literals();
    using abi::Program;
    return data(record<Program>({
        {offsetof(Program, entry), unit_.function(program.entry)},
        {offsetof(Program, sites), sites()},
        {offsetof(Program, classes), classes()},
        {offsetof(Program, configs), configs()},
        {offsetof(Program, kernels), kernelTable},
        {offsetof(Program, ptx), image(kPtxSymbol, hasPtx)},
        {offsetof(Program, dependentPtx), image(kDependentPtxSymbol, hasPtx)},
        {offsetof(Program, cubin), image(kCubinSymbol, hasPtx && !options.gpuArch.empty())},
        {offsetof(Program, literals), text(literals)},
        {offsetof(Program, literalBytes), build_.getInt64(literals.size())},
        {offsetof(Program, siteCount), build_.getInt32(shared_.tables.sites().size())},
        {offsetof(Program, classCount), build_.getInt32(program.classes.size() + 1)},
        {offsetof(Program, configCount), build_.getInt32(program.configs.size())},
        {offsetof(Program, kernelCount), build_.getInt32(shared_.device.kernels.size())},
        {offsetof(Program, takesArguments), build_.getInt32(program.takesArguments ? 1 : 0)},
        {offsetof(Program, cpuLevel), build_.getInt32(options.cpuLevel)},
        {offsetof(Program, hasCpuFallback), build_.getInt32(options.hasCpuFallback ? 1 : 0)},
        {offsetof(Program, tracesCalls), build_.getInt32(options.debugInfo && !options.isLibrary ? 1 : 0)},
        {offsetof(Program, checksRaces), build_.getInt32(options.checksRaces ? 1 : 0)},
    }));
  }

 private:
  /// A `Struct` with these values at these offsets, and zeros elsewhere.
  template <class Struct>
  Constant* record(const std::map<size_t, Constant*>& fields) {
    std::vector<Constant*> parts;
    size_t end = 0;
    const auto padTo = [&](size_t offset) {
      if (offset > end)
        parts.push_back(Constant::getNullValue(llvm::ArrayType::get(build_.getInt8Ty(), offset - end)));
    };
    for (const auto& [offset, value] : fields) {
      padTo(offset);
      parts.push_back(value);
      end = offset + unit_.module().getDataLayout().getTypeStoreSize(value->getType());
    }
    padTo(sizeof(Struct));
    return llvm::ConstantStruct::getAnon(parts, true);
  }

  Constant* null() { return llvm::ConstantPointerNull::get(build_.getPtrTy()); }
  Constant* data(Constant* value) { return makeData(unit_.module(), value); }

  Constant* table(const std::vector<Constant*>& rows) {
    return rows.empty()
               ? null()
               : data(llvm::ConstantArray::get(llvm::ArrayType::get(rows[0]->getType(), rows.size()), rows));
  }

  Constant* text(llvm::StringRef bytes) {
    Constant*& made = texts_[bytes];
    if (made == nullptr) made = data(llvm::ConstantDataArray::getString(unit_.context(), bytes));
    return made;
  }

  Constant* image(const char* symbol, bool exists) {
    return exists ? unit_.module().getOrInsertGlobal(symbol, build_.getInt8Ty()) : null();
  }

  Constant* sites() {
    std::vector<Constant*> rows;
    for (const auto& [span, name] : shared_.tables.sites()) {
      const Position position = span.valid() ? shared_.sources.position(span) : Position();
      rows.push_back(record<abi::Site>({
          {offsetof(abi::Site, file), text(span.valid() ? shared_.sources.file(span.file).path : "")},
          {offsetof(abi::Site, name), text(name)},
          {offsetof(abi::Site, line), build_.getInt32(position.line)},
          {offsetof(abi::Site, column), build_.getInt32(position.column)},
      }));
    }
    return table(rows);
  }

  Constant* classes() {
    const auto row = [&](const std::string& name, int64_t size) {
      return record<abi::Class>(
          {{offsetof(abi::Class, name), text(name)}, {offsetof(abi::Class, size), build_.getInt64(size)}});
    };
    std::vector<Constant*> rows = {row("", 0)};
    for (const ir::Class* declared : shared_.program.classes)
      rows.push_back(row(declared->name, unit_.shape(declared).size));
    return table(rows);
  }

  Constant* configs() {
    std::vector<Constant*> rows;
    for (const ir::Config& config : shared_.program.configs) {
      rows.push_back(record<abi::Config>({
          {offsetof(abi::Config, module), text(config.module)},
          {offsetof(abi::Config, name), text(config.name)},
          {offsetof(abi::Config, type), text(config.type)},
          {offsetof(abi::Config, isBool), build_.getInt64(config.isBool ? 1 : 0)},
      }));
    }
    return table(rows);
  }

  Constant* loopsOf(const ir::Function* kernel) {
    std::vector<Constant*> sites;
    const auto& known = shared_.options.kernelLoops;
    if (const auto loops = known.find(kernel); loops != known.end()) {
      for (const Span loop : loops->second) sites.push_back(build_.getInt32(shared_.tables.site(loop, {})));
    }
    sites.push_back(build_.getInt32(-1));
    return table(sites);
  }

  Constant* kernels() {
    std::vector<Constant*> rows;
    for (const auto& [function, kernel] : shared_.device.kernels) {
      std::map<size_t, Constant*> fields = {
          {offsetof(abi::Kernel, name), text(kernel.name)},
          {offsetof(abi::Kernel, site), build_.getInt32(shared_.tables.site(function->span, {}))},
          {offsetof(abi::Kernel, sharedBytes), build_.getInt32(kernel.sharedBytes)},
          {offsetof(abi::Kernel, flags), build_.getInt32(kernel.flags)},
          {offsetof(abi::Kernel, loops), loopsOf(function)},
      };
      if (!kernel.framedName.empty()) {
        std::map<size_t, Constant*> framed = fields;
        framed[offsetof(abi::Kernel, name)] = text(kernel.framedName);
        fields[offsetof(abi::Kernel, framed)] = data(record<abi::Kernel>(framed));
      }
      fields[offsetof(abi::Kernel, emulated)] = unit_.function(function);
      fields[offsetof(abi::Kernel, localBytes)] = build_.getInt64(kernel.localBytes);
      llvm::GlobalVariable* row = unit_.kernelRecord(function);
      row->replaceInitializer(record<abi::Kernel>(fields));
      rows.push_back(row);
    }
    return table(rows);
  }

  Unit& unit_;
  Shared& shared_;
  llvm::IRBuilder<> build_;
  llvm::StringMap<Constant*> texts_;
};

void emitMain(Unit& unit) {
  llvm::IRBuilder<> build(unit.context());
  llvm::Type* status = build.getInt32Ty();
  llvm::Type* pointer = build.getPtrTy();
  auto* main = llvm::Function::Create(
      llvm::FunctionType::get(status, {status, pointer}, false), llvm::Function::ExternalLinkage,
      unit.shared.options.isLibrary ? "toy_library_main" : "main", unit.module());
  build.SetInsertPoint(llvm::BasicBlock::Create(unit.context(), "", main));
  build.CreateRet(
      build.CreateCall(unit.module().getOrInsertFunction("toy_main", status, status, pointer, pointer),
                       {main->getArg(0), main->getArg(1), ProgramTables(unit).emit()}));
}

}  // namespace

llvm::Error fillModule(Shared& shared, Side side, llvm::Module& module) {
  Unit unit(shared, side, module);
  if (side == Side::Host) {
    unit.function(shared.program.entry);
  } else {
    for (const auto& [function, kernel] : shared.device.kernels) {
      // The user's arrays alone are known to fit, but a reduction or a tile may have added its own.
      if (kernel.sharedBytes > lower::kMostSharedBytes) {
        unit.fail(function->span, "with what the compiler needs for it, a loop's shared arrays take " +
                                      std::to_string(kernel.sharedBytes) +
                                      " bytes, but a block of GPU threads can share at most " +
                                      std::to_string(lower::kMostSharedBytes));
      }
      unit.function(function);
    }
  }
  emitFunctions(unit);
  if (side == Side::Host) emitMain(unit);
  return unit.failure().empty() ? llvm::Error::success() : llvm::createStringError(unit.failure());
}

void embedImages(const GpuImages& images, llvm::Module& module) {
  const auto embed = [&](const char* symbol, const std::string& bytes) {
    makeData(module, llvm::ConstantDataArray::getString(module.getContext(), bytes), symbol);
  };
  embed(kPtxSymbol, images.ptx);
  embed(kDependentPtxSymbol, images.dependentPtx);
  embed(kCubinSymbol, images.cubin);
}

}  // namespace toyc::codegen
