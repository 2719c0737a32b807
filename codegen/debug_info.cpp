#include "codegen/debug_info.h"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FileSystem.h>

namespace toyc::codegen {
namespace {

using ir::TypeKind;
namespace dwarf = llvm::dwarf;

class Dwarf final : public DebugInfo {
 public:
  Dwarf(llvm::Module& module, const Sources& sources, llvm::DICompileUnit::DebugEmissionKind kind)
      : builder_(module), sources_(sources), linesOnly_(kind != llvm::DICompileUnit::FullDebug) {
    if (llvm::sys::fs::current_path(directory_)) directory_ = ".";
    uint32_t main = 1;
    while (main < sources.size() && sources.file(main).isLibrary) ++main;
    unit_ = builder_.createCompileUnit(llvm::DISourceLanguageName(dwarf::DW_LANG_C11), file(main), "toyc",
                                       linesOnly_, "", 0, "", kind);
    module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  }

  void beginFunction(const ir::Function& source, llvm::IRBuilderBase& build) override {
    scopes_.clear();
    if (source.isLibrary && sources_.isLibrary(source.span)) return;
    llvm::Function& function = *build.GetInsertBlock()->getParent();
    const unsigned line = lineOf(source.span);
    llvm::DIFile* home = source.span.valid() ? file(source.span.file) : unit_->getFile();
    llvm::DISubroutineType* signature =
        builder_.createSubroutineType(builder_.getOrCreateTypeArray({type(source.result)}));
    function.setSubprogram(builder_.createFunction(
        home, source.name.empty() ? function.getName() : source.name, "", home, line, signature, line,
        llvm::DINode::FlagPrototyped, llvm::DISubprogram::SPFlagDefinition));
    scopes_.push_back(function.getSubprogram());
    locate(source.span, build);
  }

  void beginBlock() override {
    if (scopes_.empty()) return;
    llvm::DIScope* outer = scopes_.back();
    const bool isBody = scopes_.size() == 1;
    scopes_.push_back(linesOnly_ || isBody ? outer
                                           : builder_.createLexicalBlock(outer, outer->getFile(), 0, 0));
  }

  void endBlock() override {
    if (!scopes_.empty()) scopes_.pop_back();
  }

  void locate(Span span, llvm::IRBuilderBase& build) override {
    if (scopes_.empty()) return;
    llvm::DIScope* scope = scopes_.back();
    const Position position = sources_.isLibrary(span) ? Position() : sources_.position(span);
    if (position.line != 0 && file(span.file) != scope->getFile())
      scope = builder_.createLexicalBlockFile(scope, file(span.file));
    build.SetCurrentDebugLocation(
        llvm::DILocation::get(build.getContext(), position.line, position.column, scope));
  }

  void describeVariable(const ir::Variable& variable, llvm::Value* address, unsigned parameterNumber,
                        llvm::IRBuilderBase& build) override {
    if (scopes_.empty() || !isShown(variable)) return;
    llvm::DIScope* scope = scopes_.back();
    llvm::DIFile* home = file(variable.span.file);
    const unsigned line = lineOf(variable.span);
    llvm::DILocalVariable* described =
        parameterNumber != 0
            ? builder_.createParameterVariable(scope, variable.name, parameterNumber, home, line,
                                               type(variable.type))
            : builder_.createAutoVariable(scope, variable.name, home, line, type(variable.type));
    llvm::DIExpression* path = builder_.createExpression();
    if (!llvm::isa<llvm::AllocaInst>(address)) {
      // An address in a register would soon be lost.
      auto* slot = new llvm::AllocaInst(address->getType(), 0, "",
                                        build.GetInsertBlock()->getParent()->getEntryBlock().begin());
      build.CreateStore(address, slot);
      address = slot;
      path = builder_.createExpression({dwarf::DW_OP_deref});
    }
    builder_.insertDeclare(address, described, path,
                           llvm::DILocation::get(build.getContext(), line, 0, scope), build.GetInsertBlock());
  }

  void describeGlobal(const ir::Variable& variable, llvm::GlobalVariable& global) override {
    if (!isShown(variable)) return;
    global.addDebugInfo(
        builder_.createGlobalVariableExpression(unit_, variable.name, "", file(variable.span.file),
                                                lineOf(variable.span), type(variable.type), true));
  }

  void finish() override { builder_.finalize(); }

  bool isShown(const ir::Variable& variable) const override {
    return !linesOnly_ && !variable.name.empty() && !sources_.isLibrary(variable.span);
  }

 private:
  unsigned lineOf(Span span) const { return span.valid() ? sources_.position(span).line : 0; }

  llvm::DIFile* file(uint32_t id) {
    llvm::DIFile*& described = files_[id];
    if (described == nullptr) described = builder_.createFile(sources_.file(id).path, directory_);
    return described;
  }

  llvm::DIType* type(const ir::Type* source) {
    // A record that points to its own type finds the null that stands here meanwhile, which means void.
    if (const auto [entry, isNew] = types_.try_emplace(source); !isNew) return entry->second;
    llvm::DIType* described = describe(*source);
    return types_[source] = described;
  }

  llvm::DIType* describe(const ir::Type& source) {
    const ir::Layout layout = ir::layoutOf(&source);
    const uint64_t bits = 8 * layout.size;
    const auto basic = [&](unsigned encoding) {
      return builder_.createBasicType(source.name, bits, encoding);
    };
    const auto repeated = [&](int64_t count) {
      return builder_.createArrayType(bits, 0, type(source.element),
                                      builder_.getOrCreateArray({builder_.getOrCreateSubrange(0, count)}));
    };
    if (source.isFixedArray()) return repeated(source.fixedSize());
    switch (source.kind) {
      case TypeKind::Void:
        return nullptr;
      case TypeKind::Bool:
        return basic(dwarf::DW_ATE_boolean);
      case TypeKind::Int:
      case TypeKind::Enum:
        return basic(source.isSigned ? dwarf::DW_ATE_signed : dwarf::DW_ATE_unsigned);
      case TypeKind::Real:
        return basic(dwarf::DW_ATE_float);
      case TypeKind::Class:
      case TypeKind::Nil:
      case TypeKind::String:
        return builder_.createPointerType(nullptr, bits);
      case TypeKind::Pointer:
        return builder_.createPointerType(type(source.element), bits);
      case TypeKind::Atomic:
        return type(source.element);
      default:
        return source.is(TypeKind::Tuple) && source.element != nullptr ? repeated(std::ssize(source.fields))
                                                                       : structure(source, bits);
    }
  }

  llvm::DIType* structure(const ir::Type& source, uint64_t bits) {
    std::vector<llvm::Metadata*> members;
    for (const auto [index, field] : llvm::enumerate(source.fields)) {
      members.push_back(builder_.createMemberType(
          unit_, field.name, nullptr, 0, 8 * ir::layoutOf(field.type).size, 0,
          8 * ir::offsetOf(source.fields, index), llvm::DINode::FlagZero, type(field.type)));
    }
    return builder_.createStructType(unit_, source.name, nullptr, 0, bits, 0, llvm::DINode::FlagZero, nullptr,
                                     builder_.getOrCreateArray(members));
  }

  llvm::DIBuilder builder_;
  const Sources& sources_;
  bool linesOnly_;
  llvm::SmallString<128> directory_;
  llvm::DICompileUnit* unit_ = nullptr;
  llvm::DenseMap<uint32_t, llvm::DIFile*> files_;
  llvm::DenseMap<const ir::Type*, llvm::DIType*> types_;
  /// The function's, then those of the open blocks. Empty in a function that is not described.
  std::vector<llvm::DIScope*> scopes_;
};

}  // namespace

std::unique_ptr<DebugInfo> makeDebugInfo(llvm::Module& module, const Sources& sources, Side side,
                                         const Options& options) {
  using Unit = llvm::DICompileUnit;
  if (options.debugInfo)
    return std::make_unique<Dwarf>(module, sources,
                                   side == Side::Gpu ? Unit::DebugDirectivesOnly : Unit::FullDebug);
  return options.lineTables && side == Side::Host
             ? std::make_unique<Dwarf>(module, sources, Unit::LineTablesOnly)
             : nullptr;
}

}  // namespace toyc::codegen
