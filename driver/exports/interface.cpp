#include "driver/exports/interface.h"

#include <algorithm>

#include "driver/c/extern_blocks.h"
#include "driver/errors.h"
#include "driver/exports/build_files.h"
#include "driver/exports/entries.h"
#include "driver/exports/instances.h"
#include "frontend/json_text.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace toyc::driver {
namespace {

namespace json = llvm::json;

Path firstSource(const Invocation& invocation) { return *llvm::find_if(invocation.operands, isSourceFile); }

/// It is no file, but modules are looked for beside each source.
std::string servingPath(const Invocation& invocation) {
  return firstSource(invocation).parent_path() / "_Serving.toy";
}

/// A library does not run `main`.
void eraseMain(const ast::Module& module, Amendments& amendments) {
  for (const ast::Stmt* statement : module.statements) {
    if (const auto* inner = statement->as<ast::Module>()) eraseMain(*inner, amendments);
    const auto* proc = statement->as<ast::ProcDecl>();
    if (proc != nullptr && proc->name == "main" && proc->receiver == nullptr && !proc->isExport)
      amendments.erase(proc->span);
  }
}

/// An entry serves as the proc's symbol, so sema's rule that such a proc is not generic does not apply.
void eraseKeyword(const ast::ProcDecl& proc, const Sources& sources, Amendments& amendments) {
  const std::string_view heading = sources.text({proc.span.file, proc.span.begin, proc.nameSpan.begin});
  const size_t begin =
      heading.rfind("export", proc.externName.empty() ? heading.size() : heading.rfind(proc.externName) - 1);
  const size_t end =
      proc.externName.empty() ? begin + std::size("export") - 1 : heading.find_last_of("\"'") + 1;
  if (begin < end)
    amendments.erase({proc.span.file, static_cast<uint32_t>(proc.span.begin + begin),
                      static_cast<uint32_t>(proc.span.begin + end)});
}

json::Value describeForPython(const Export& exported, const Reach& reach, const Sources& sources) {
  constexpr std::array kKinds = {"proc", "initializer", "method", "field"};
  json::Array formals;
  for (const ExportedFormal& formal : exported.formals) {
    formals.push_back(json::Object{{"name", jsonText(formal.name)},
                                   {"isArray", formal.isArray},
                                   {"hasType", !formal.type.empty()},
                                   {"hasDefault", !formal.defaultValue.empty()}});
  }
  const ast::ProcDecl* proc = exported.declaration;
  const Span heading = proc != nullptr && proc->body != nullptr
                           ? Span{proc->span.file, proc->span.begin, proc->body->span.begin}
                           : exported.nameSpan;
  const bool isRenamed = proc != nullptr && !proc->externName.empty();
  return json::Object{{"kind", kKinds[static_cast<size_t>(exported.kind)]},
                      {"name", jsonText(isRenamed ? proc->externName : exported.name)},
                      {"className", jsonText(exported.className)},
                      {"key", jsonText(exported.key)},
                      {"entry", exported.number},
                      {"formals", std::move(formals)},
                      {"heading", jsonText(llvm::StringRef(sources.text(heading)).trim())},
                      {"hasParentheses", proc == nullptr || proc->hasParentheses},
                      {"usesState", reach.usesState},
                      {"changesLocale", reach.changesLocale},
                      {"prints", reach.prints}};
}

}  // namespace

Interface::Interface(const Installation& installation, const Invocation& invocation, Compilation& original)
    : installation_(installation),
      invocation_(invocation),
      original_(original),
      name_(invocation.output.empty() ? firstSource(invocation).stem() : Path(invocation.output).filename()),
      base_(original.sources()),
      amendments_(original.sources()) {
  if (invocation.library.kind != LibraryKind::None) invocation_.operands.push_back(servingPath(invocation));
  if (name_.starts_with("lib") && name_.size() > 3 && !invocation.output.empty()) name_.erase(0, 3);
  if (name_.ends_with(".so") || name_.ends_with(".a")) name_ = Path(name_).stem();
}

std::unique_ptr<Compilation> Interface::compilationOf(std::span<const Export> exports,
                                                      Amendments& amendments) const {
  const bool isLibrary = invocation_.library.kind != LibraryKind::None;
  addEntries(exports, original_.sources(), isLibrary, amendments);
  Compilation::Overlay overlay = amendments.texts();
  if (isLibrary) overlay[servingPath(invocation_)] = servingModule();
  return std::make_unique<Compilation>(installation_, invocation_, std::move(overlay));
}

std::unique_ptr<Compilation> Interface::amend() {
  const bool isLibrary = invocation_.library.kind != LibraryKind::None;
  declareWhatBlocksDo(original_, base_);
  const bool hasC = original_.headers().isAnythingRequired() || !invocation_.linkFlags.empty() ||
                    llvm::any_of(invocation_.operands, isLinkInput);
  if (isLibrary || hasC)
    exports_ = findExports(original_.ownFiles(), original_.sources(), isLibrary, original_.diagnostics());
  if (!isLibrary) {
    std::erase_if(exports_, [](const Export& each) {
      return llvm::any_of(each.formals, [](const ExportedFormal& formal) { return formal.type.empty(); });
    });
  }
  if (original_.diagnostics().hasErrors() || (!isLibrary && exports_.empty() && base_.isEmpty()))
    return nullptr;
  for (const ast::File* file : isLibrary ? original_.ownFiles() : std::vector<const ast::File*>()) {
    for (const ast::Module* module : file->modules) eraseMain(*module, base_);
  }
  for (const Export& exported : exports_) {
    if (isLibrary && exported.kind == Export::Kind::Proc)
      eraseKeyword(*exported.declaration, original_.sources(), base_);
  }
  chooseInstances(exports_, invocation_.library, [&](const Export& sample) {
    Amendments amendments = base_;
    const std::unique_ptr<Compilation> compilation = compilationOf({&sample, 1}, amendments);
    Trial trial;
    if (compilation->parse() && compilation->analyze())
      trial.reach = reachOf(sample, compilation->program(), compilation->sources(), compilation->ownFiles());
    for (const Diagnostic& diagnostic : compilation->diagnostics().all()) {
      if (diagnostic.code->severity == Severity::Error) trial.errorCodes.push_back(diagnostic.code->name);
    }
    return trial;
  });
  amendments_ = base_;
  return compilationOf(exports_, amendments_);
}

void Interface::describe(Compilation& amended) {
  registerEntriesFirst(amended.program());
  for (const Export& exported : exports_)
    reaches_.push_back(reachOf(exported, amended.program(), amended.sources(), amended.ownFiles()));
  const LibraryKind kind = invocation_.library.kind;
  if (kind == LibraryKind::Python) return;
  c_ = writeCInterface(exports_, reaches_, original_.ownFiles(),
                       kind == LibraryKind::C ? identifierFrom(name_) : "");
  if (kind == LibraryKind::None) return;
  for (const auto& [exported, type] : c_.refused) {
    refuseExport(
        amended.diagnostics(), amendments_.placeOf(exported->nameSpan, amended.sources()),
        "C cannot call '" + exported->name + "', since it has no type for " + type,
        "C can pass numbers, pointers, strings, arrays and objects, and records and tuples of numbers");
  }
}

std::vector<Diagnostic> Interface::diagnosticsOf(Compilation& amended) const {
  Diagnostics restated;
  for (const Diagnostic& diagnostic : amended.diagnostics().all())
    restated.report(amendments_.restate(diagnostic, amended.sources()));
  return restated.all();
}

Arguments Interface::compileFunctions(Compilation& amended) const {
  if (c_.definitions.empty()) return {};
  const std::string text = "#include \"toyc_call.h\"\n" +
                           (c_.needsHeaders ? amended.headers().declarations() : "") + c_.declarations +
                           c_.definitions;
  CTools& tools = amended.tools();
  const Path object = tools.temporary(".o");
  Arguments command = tools.commandForC(tools.temporary(".c", text), object);
  llvm::append_range(command, Arguments{"-w", "-fno-builtin", "-iquote", installation_.headers()});
  tools.run(command,
            "the C functions for the exported procs do not compile; perhaps C has one of their names");
  return {object};
}

std::vector<std::string> Interface::symbols() const {
  if (invocation_.library.kind == LibraryKind::C) return c_.symbols;
  return {"toy_library_start", "toy_library_finish", "toy_library_call", "toy_library_error"};
}

Path Interface::libraryPath() const {
  const LibraryOptions& options = invocation_.library;
  const Path named = Path(invocation_.output).parent_path();
  const bool isShared = options.isShared || options.kind == LibraryKind::Python;
  return (named.empty() ? Path(options.folder) : named) / ("lib" + name_ + (isShared ? ".so" : ".a"));
}

std::string Interface::header(const Compilation& amended) const {
  std::string includes;
  for (const std::string& name : amended.headers().names())
    includes += c_.needsHeaders ? "#include \"" + name + "\"\n" : "";
  return llvm::formatv(
      "/* Written by toyc --library. */\n#ifndef TOYC_LIBRARY_{0}\n#define TOYC_LIBRARY_{0}\n\n{1}{2}\n"
      "#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n{3}#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
      identifierFrom(name_), readFile(installation_.headers() / "toyc.h"), includes, c_.declarations);
}

std::string Interface::manifest(Compilation& amended) const {
  json::Array exports;
  for (const auto [exported, reach] : llvm::zip(exports_, reaches_))
    exports.push_back(describeForPython(exported, reach, original_.sources()));
  std::set<Path> paths = amended.inputs();
  paths.erase(std::filesystem::absolute(servingPath(invocation_)));
  json::Array inputs;
  // A path need not be UTF-8.
  for (const Path& path : paths) inputs.push_back(llvm::toHex(path.native()));
  return llvm::formatv(
      "{0}\n", json::Value(json::Object{{"exports", std::move(exports)}, {"inputs", std::move(inputs)}}));
}

void Interface::writeCompanions(Compilation& amended, const Arguments& flags) const {
  const LibraryOptions& options = invocation_.library;
  const Path folder = libraryPath().parent_path();
  const auto write = [&](const Path& path, const std::string& text) {
    // The files named after the library itself cannot be a user's.
    if (path.stem() != libraryPath().stem() && std::filesystem::exists(path) &&
        readFile(path).find("Written by toyc --library") == std::string::npos)
      throw UsageError("'" + path.string() + "' would be overwritten; name another with -o or --library-dir");
    writeFile(path, text);
  };
  if (options.kind == LibraryKind::Python) {
    write(libraryPath().replace_extension(".json"), manifest(amended));
    return write(
        folder / (identifierFrom(name_) + ".py"),
        llvm::formatv(
            "\"\"\"Written by toyc --library-python.\"\"\"\n\nimport pathlib\nimport sys\n\nimport toyc\n\n"
            "sys.modules[__name__] = toyc.load_library(pathlib.Path(__file__).with_name({0}))\n",
            quotedLiteral(libraryPath().filename().native())));
  }
  const std::string& named = options.header.empty() ? name_ : options.header;
  write(folder / (named.ends_with(".h") ? named : named + ".h"), header(amended));
  for (const auto& [path, text] : buildFilesFor(libraryPath(), options, flags, amended.inputs()))
    write(path, text);
}

}  // namespace toyc::driver
