#include "codegen/debug_info.h"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "codegen/debug_types.h"

namespace toyc::codegen {
namespace {

namespace dwarf = llvm::dwarf;

/// In one function. They nest, and each lists the stretches of code in it, so their size is quadratic.
constexpr unsigned kMostDeclarationScopes = 200;

/// What is not one of the user's procs has a phrase for its name, so that `break NAME` passes it by.
std::string nameOf(const ir::Function& function) {
  if (function.name.empty()) return function.isKernel ? "a kernel" : "top-level code";
  return function.isKernel ? "a kernel of " + function.name : function.name;
}

/// gdb loads the script with the program, if its settings allow that.
void nameGdbScript(llvm::Module& module, const std::string& path) {
  constexpr char kPythonFile = 1;
  llvm::Constant* entry = llvm::ConstantDataArray::getString(module.getContext(), kPythonFile + path);
  auto* data = new llvm::GlobalVariable(module, entry->getType(), true, llvm::GlobalValue::PrivateLinkage,
                                        entry, "toy.gdb_script");
  data->setSection(".debug_gdb_scripts");
  data->setAlignment(llvm::Align(1));
  llvm::appendToUsed(module, {data});
}

class Dwarf final : public DebugInfo {
 public:
  Dwarf(llvm::Module& module, Shared& shared, llvm::DICompileUnit::DebugEmissionKind kind)
      : builder_(module),
        sources_(shared.sources),
        tables_(shared.tables),
        linesOnly_(kind != llvm::DICompileUnit::FullDebug) {
    if (llvm::sys::fs::current_path(directory_)) directory_ = ".";
    uint32_t main = 1;
    while (main < sources_.size() && sources_.file(main).isLibrary) ++main;
    unit_ = builder_.createCompileUnit(llvm::DISourceLanguageName(dwarf::DW_LANG_C11), file(main), "toyc",
                                       linesOnly_, "", 0, "", kind);
    types_.emplace(builder_, unit_, shared);
    module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  }

  void beginFunction(const ir::Function& source, llvm::IRBuilderBase& build) override {
    scopes_.clear();
    declared_ = {};
    declarationScopes_ = 0;
    if (source.isLibrary && sources_.isLibrary(source.span)) return;
    llvm::Function& function = *build.GetInsertBlock()->getParent();
    const unsigned line = lineOf(source.span);
    llvm::DIFile* home = source.span.valid() ? file(source.span.file) : unit_->getFile();
    // An aggregate is not returned as C's is, so a debugger must not look for it where C would put it.
    const bool isLikeC = !source.result->isAggregate();
    llvm::DISubroutineType* signature =
        builder_.createSubroutineType(builder_.getOrCreateTypeArray({type(source.result)}),
                                      llvm::DINode::FlagZero, isLikeC ? 0 : dwarf::DW_CC_nocall);
    function.setSubprogram(builder_.createFunction(home, nameOf(source), "", home, line, signature, line,
                                                   llvm::DINode::FlagPrototyped,
                                                   llvm::DISubprogram::SPFlagDefinition));
    scopes_.push_back(function.getSubprogram());
    line_ = line;
    // A breakpoint goes after the code that has no line, which stores the formals.
    locate(linesOnly_ ? source.span : Span(), build);
  }

  void beginBlock() override {
    if (scopes_.empty()) return;
    enterDeclarations();
    headingLine_ = line_;
    llvm::DIScope* outer = scopes_.back();
    const bool isBody = scopes_.size() == 1;
    scopes_.push_back(linesOnly_ || isBody ? outer
                                           : builder_.createLexicalBlock(outer, outer->getFile(), 0, 0));
  }

  void endBlock() override {
    if (!scopes_.empty()) scopes_.pop_back();
    declared_ = {};
  }

  void locate(Span span, llvm::IRBuilderBase& build) override {
    if (scopes_.empty()) return;
    const Position position = sources_.isLibrary(span) ? Position() : sources_.position(span);
    if (position.line != declared_.line) enterDeclarations();
    if (position.line != 0) line_ = position.line;
    llvm::DIScope* scope = scopes_.back();
    if (position.line != 0 && file(span.file) != scope->getFile())
      scope = builder_.createLexicalBlockFile(scope, file(span.file));
    build.SetCurrentDebugLocation(
        llvm::DILocation::get(build.getContext(), position.line, position.column, scope));
  }

  void describeVariable(const ir::Variable& variable, llvm::Value* address, unsigned parameterNumber,
                        llvm::IRBuilderBase& build) override {
    if (scopes_.empty() || !isShown(variable)) return;
    llvm::DIFile* home = file(variable.span.file);
    const unsigned line = lineOf(variable.span);
    llvm::DIScope* scope = parameterNumber != 0 ? scopes_.back() : scopeForDeclarationsOn(line);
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

  void finish() override {
    types_->finish();
    builder_.finalize();
  }

  bool isShown(const ir::Variable& variable) const override {
    return !linesOnly_ && !variable.name.empty() && !sources_.isLibrary(variable.span);
  }

 private:
  /// It begins on the next line, so that no variable is shown before it has a value, and a breakpoint on this
  /// line has one place. What a block's heading declares, such as an index, is in all of the block.
  llvm::DIScope* scopeForDeclarationsOn(unsigned line) {
    llvm::DIScope* outer = scopes_.back();
    if (declared_.scope != nullptr) return declared_.scope;
    if (scopes_.size() == 1 || line == headingLine_ || ++declarationScopes_ > kMostDeclarationScopes)
      return outer;
    declared_ = {builder_.createLexicalBlock(outer, outer->getFile(), line, 0), line};
    return declared_.scope;
  }

  void enterDeclarations() {
    if (declared_.scope != nullptr) scopes_.back() = std::exchange(declared_, {}).scope;
  }

  unsigned lineOf(Span span) const { return span.valid() ? sources_.position(span).line : 0; }

  llvm::DIFile* file(uint32_t id) {
    llvm::DIFile*& described = files_[id];
    if (described != nullptr) return described;
    // The runtime knows the user's files by their sites.
    tables_.site({id, 0, 0}, {});
    return described = builder_.createFile(sources_.file(id).path, directory_);
  }

  llvm::DIType* type(const ir::Type* source) { return linesOnly_ ? nullptr : types_->of(source); }

  llvm::DIBuilder builder_;
  const Sources& sources_;
  Tables& tables_;
  bool linesOnly_;
  llvm::SmallString<128> directory_;
  llvm::DICompileUnit* unit_ = nullptr;
  llvm::DenseMap<uint32_t, llvm::DIFile*> files_;
  std::optional<DebugTypes> types_;
  /// The function's, then those of the open blocks. Empty in a function that is not described.
  std::vector<llvm::DIScope*> scopes_;
  /// That of the variables that the present line has declared, if any.
  struct {
    llvm::DIScope* scope = nullptr;
    unsigned line = 0;
  } declared_;
  unsigned declarationScopes_ = 0;
  /// The present line, and the one on which the latest block began.
  unsigned line_ = 0;
  unsigned headingLine_ = 0;
};

}  // namespace

std::unique_ptr<DebugInfo> makeDebugInfo(llvm::Module& module, Shared& shared, Side side) {
  using Unit = llvm::DICompileUnit;
  const Options& options = shared.options;
  if (options.debugInfo && side == Side::Host) nameGdbScript(module, options.gdbScriptPath);
  if (options.debugInfo)
    return std::make_unique<Dwarf>(module, shared,
                                   side == Side::Gpu ? Unit::DebugDirectivesOnly : Unit::FullDebug);
  return options.lineTables && side == Side::Host
             ? std::make_unique<Dwarf>(module, shared, Unit::LineTablesOnly)
             : nullptr;
}

}  // namespace toyc::codegen
