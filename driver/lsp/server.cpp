// The protocol: what an editor sends, and which part of the server answers it.

#include "driver/commands.h"
#include "driver/errors.h"
#include "driver/lsp/analyzer.h"
#include "driver/lsp/findings.h"
#include "driver/lsp/occurrences.h"
#include "driver/lsp/outline.h"
#include "driver/lsp/positions.h"
#include "driver/lsp/request.h"
#include "driver/lsp/tokens.h"
#include "frontend/json_text.h"
#include "llvm/Support/LSP/Transport.h"

namespace toyc::driver {
namespace {

namespace lsp = llvm::lsp;
using llvm::json::Array;
using llvm::json::Object;
using llvm::json::Value;
using Patience = Analyzer::Patience;
using Reply = lsp::Callback<Value>;

Object capabilities() {
  return Object{{"textDocumentSync", Object{{"openClose", true},
                                            {"change", static_cast<int>(lsp::TextDocumentSyncKind::Full)},
                                            {"save", true}}},
                {"hoverProvider", true},
                {"definitionProvider", true},
                {"referencesProvider", true},
                {"renameProvider", true},
                {"completionProvider", Object{{"triggerCharacters", Array{"."}}}},
                {"signatureHelpProvider", Object{{"triggerCharacters", Array{"(", ","}}}},
                {"documentSymbolProvider", true},
                {"workspaceSymbolProvider", true},
                {"inlayHintProvider", true},
                {"codeActionProvider", true}};
}

class Server {
 public:
  Server(const Installation& installation, Invocation flags, lsp::MessageHandler& handler)
      : installation_(installation),
        flags_(std::move(flags)),
        publish_(handler.outgoingNotification<Value>("textDocument/publishDiagnostics")),
        showMessage_(handler.outgoingNotification<Value>("window/showMessage")),
        refreshHints_(handler.outgoingRequest<Value, lsp::NoParams>(
            "workspace/inlayHint/refresh", [](const Value&, llvm::Expected<lsp::NoParams> reply) {
              llvm::consumeError(reply.takeError());
            })) {
    handler.method("initialize", this, &Server::initialize);
    handler.method("shutdown", this, &Server::shutDown);
    handler.notification("textDocument/didOpen", this, &Server::open);
    handler.notification("textDocument/didChange", this, &Server::change);
    handler.notification("textDocument/didClose", this, &Server::close);
    handler.notification("textDocument/didSave", this, &Server::rescan);
    handler.notification("workspace/didChangeWatchedFiles", this, &Server::rescan);
    handler.method("textDocument/hover", this, &Server::serve<&Server::hover>);
    handler.method("textDocument/definition", this, &Server::serve<&Server::definition>);
    handler.method("textDocument/completion", this, &Server::serve<&Server::completion>);
    handler.method("textDocument/signatureHelp", this, &Server::serve<&Server::signatureHelp>);
    handler.method("textDocument/references", this, &Server::serve<&Server::references>);
    handler.method("textDocument/rename", this, &Server::serve<&Server::renaming>);
    handler.method("textDocument/documentSymbol", this, &Server::serve<&Server::outline>);
    handler.method("workspace/symbol", this, &Server::serve<&Server::symbols>);
    handler.method("textDocument/inlayHint", this, &Server::serve<&Server::hints>);
    handler.method("textDocument/codeAction", this, &Server::serve<&Server::fixes>);
  }

  bool wasShutDown() const { return wasShutDown_; }

 private:
  using Question = llvm::function_ref<Value(const Cursor&)>;

  void initialize(const Request& request, Reply reply) {
    analyzer_.reset();
    wasShutDown_ = false;
    const std::vector<Path> folders = request.folders();
    for (const Path& folder : folders) workspace_.addFolder(folder);
    Invocation flags = flags_;
    for (const Value& folder : request.list({"initializationOptions", "modulePath"})) {
      if (const std::optional<llvm::StringRef> text = folder.getAsString())
        flags.modulePath.push_back((folders.empty() ? Path() : folders.front()) / text->str());
    }
    for (std::string& folder : flags.modulePath)
      folder = std::filesystem::absolute(folder).lexically_normal();
    refreshesHints_ = request.says({"capabilities", "workspace", "inlayHint", "refreshSupport"});
    analyzer_ = std::make_unique<Analyzer>(
        installation_, workspace_, std::move(flags),
        Analyzer::Listener{[this](const std::vector<const Analysis*>& analyses) { publish(analyses); },
                           [this](const std::string& message) { showError(message); }});
    reply(Object{{"serverInfo", Object{{"name", "toyc"}, {"version", jsonText(version())}}},
                 {"capabilities", capabilities()}});
  }

  void shutDown(const lsp::NoParams& /*params*/, Reply reply) {
    analyzer_.reset();
    wasShutDown_ = true;
    reply(nullptr);
  }

  void open(const lsp::DidOpenTextDocumentParams& params) {
    edit(params.textDocument.uri, params.textDocument.text);
  }

  void change(const lsp::DidChangeTextDocumentParams& params) {
    if (!params.contentChanges.empty()) edit(params.textDocument.uri, params.contentChanges.back().text);
  }

  void edit(const lsp::URIForFile& uri, const std::string& text) {
    const Path path = pathOf(uri);
    if (analyzer_ == nullptr || !isSourceFile(path)) return;
    workspace_.edit(path, text);
    analyzer_->refresh(path);
  }

  void close(const Request& request) {
    workspace_.close(request.file());
    rescan({});
  }

  void rescan(const lsp::NoParams& /*params*/) {
    workspace_.rescan();
    if (analyzer_ != nullptr) analyzer_->refresh();
  }

  void showError(const std::string& message) {
    showMessage_(Object{{"type", static_cast<int>(lsp::MessageType::Error)}, {"message", jsonText(message)}});
  }

  /// Runs on the analyzer's thread.
  void publish(const std::vector<const Analysis*>& analyses) {
    std::map<Path, Array> byFile;
    for (const Path& path : flagged_) byFile[path];
    for (const Analysis* analysis : analyses) addDiagnostics(*analysis, byFile);
    const std::set<Path> open = workspace_.openFiles();
    for (auto& [path, diagnostics] : byFile) {
      // The library's files do not compile as a program's.
      if (isInLibrary(path)) diagnostics.clear();
      const bool wasFlagged = flagged_.erase(path) != 0;
      if (!diagnostics.empty()) flagged_.insert(path);
      if (wasFlagged || !diagnostics.empty() || open.contains(path))
        publish_(Object{{"uri", uriOf(path)}, {"diagnostics", std::move(diagnostics)}});
    }
    if (refreshesHints_) refreshHints_(Object{}, ++requestCount_);
  }

  bool isInLibrary(const Path& path) const {
    std::error_code absent;
    const Path library = std::filesystem::weakly_canonical(installation_.modules(), absent);
    return std::filesystem::weakly_canonical(path, absent).native().starts_with((library / "").native());
  }

  template <Value (Server::*Answer)(const Request&)>
  void serve(const Request& request, Reply reply) {
    if (analyzer_ == nullptr)
      return reply(
          llvm::make_error<lsp::LSPError>("the server is not running", lsp::ErrorCode::ServerNotInitialized));
    try {
      reply((this->*Answer)(request));
    } catch (const std::runtime_error& error) {
      reply(llvm::make_error<lsp::LSPError>(error.what(), lsp::ErrorCode::RequestFailed));
    }
  }

  /// Asks the file's programs in turn. While one has errors, its last complete analysis may know more.
  Value ask(const Request& request, Patience patience, std::initializer_list<Question> questions) {
    std::deque<View> views;
    for (const auto& [latest, complete] : analyzer_->programsOf(request.file(), patience)) {
      views.emplace_back(latest, workspace_);
      if (complete != nullptr && complete != latest) views.emplace_back(complete, workspace_);
    }
    for (const Question question : questions) {
      for (View& view : views) {
        const View::File* file = view.file(request.file());
        if (file == nullptr) continue;
        Value answer = question({view, *file, offsetOf(request.position, 1, file->document->sources())});
        if (!answer.getAsNull()) return answer;
      }
    }
    return nullptr;
  }

  /// Waits for the analysis of the latest edit only if no earlier one has an answer.
  Value askSoon(const Request& request, std::initializer_list<Question> questions) {
    Value answer = ask(request, Patience::Brief, questions);
    return answer.getAsNull() ? ask(request, Patience::First, questions) : std::move(answer);
  }

  bool isOnWord(const Request& request) {
    const DocumentPointer document = workspace_.document(request.file());
    return document != nullptr &&
           Tokens(*document).wordAt(offsetOf(request.position, 1, document->sources()));
  }

  Value hover(const Request& request) {
    if (!isOnWord(request)) return nullptr;
    return askSoon(request, {[](const Cursor& cursor) { return hoverAt(cursor, /*needsTypes=*/true); },
                             [](const Cursor& cursor) { return hoverAt(cursor, /*needsTypes=*/false); }});
  }

  Value definition(const Request& request) {
    return isOnWord(request) ? askSoon(request, {definitionsAt}) : nullptr;
  }
  Value completion(const Request& request) { return askSoon(request, {completionsAt}); }
  Value signatureHelp(const Request& request) { return ask(request, Patience::Brief, {signaturesAt}); }

  /// Gives `use` what the word means, and every program that can name that.
  Value withTarget(const Request& request, Patience patience,
                   llvm::function_ref<Value(std::span<View>, const Target&)> use) {
    std::optional<Target> target;
    const auto find = [&](const Cursor& cursor) {
      return (target = targetAt(cursor)) ? Value(true) : nullptr;
    };
    patience == Patience::Brief ? askSoon(request, {find}) : ask(request, patience, {find});
    if (!target) return nullptr;
    std::vector<View> views;
    std::set<const Analysis*> seen;
    for (const Path& file : {request.file(), isInLibrary(target->file) ? request.file() : target->file}) {
      for (const auto& [latest, complete] : analyzer_->programsOf(file, patience)) {
        if (seen.insert(latest.get()).second) views.emplace_back(latest, workspace_);
      }
    }
    return use(views, *target);
  }

  Value references(const Request& request) {
    return withTarget(request, Patience::Brief, [&](std::span<View> views, const Target& target) {
      return findReferences(views, target, request.says({"context", "includeDeclaration"}));
    });
  }

  Value renaming(const Request& request) {
    Value edit = withTarget(request, Patience::None, [&](std::span<View> views, const Target& target) {
      const bool isKnown = isSettled(views, target, request.newName) &&
                           analyzer_->hasSeenProgramsOf(request.file()) &&
                           analyzer_->hasSeenProgramsOf(target.file);
      return isKnown ? rename(views, target, request.newName) : nullptr;
    });
    if (edit.getAsNull()) {
      edit = withTarget(request, Patience::All, [&](std::span<View> views, const Target& target) {
        return rename(views, target, request.newName);
      });
    }
    if (edit.getAsNull()) throw Failure("there is no name of the program's here");
    return edit;
  }

  Value outline(const Request& request) {
    const DocumentPointer document = workspace_.document(request.file());
    return document != nullptr ? Value(outlineOf(*document)) : nullptr;
  }

  Value symbols(const Request& request) { return findSymbols(workspace_, request.query); }

  Value hints(const Request& request) {
    for (const auto& [latest, complete] :
         analyzer_->programsOf(request.file(), refreshesHints_ ? Patience::Brief : Patience::First)) {
      View view(complete != nullptr ? complete : latest, workspace_);
      if (Array found = inlayHints(view, request.file(), request.range); !found.empty()) return found;
    }
    return Array{};
  }

  /// Editors ask at every move of the cursor. An analysis that is out of date has none to offer.
  Value fixes(const Request& request) {
    const Patience patience =
        request.list({"context", "diagnostics"}).empty() ? Patience::Brief : Patience::First;
    for (const auto& [latest, complete] : analyzer_->programsOf(request.file(), patience)) {
      const auto isCurrent = [&](const auto& entry) {
        return workspace_.document(entry.first) == entry.second;
      };
      if (!llvm::all_of(latest->program().documents, isCurrent)) continue;
      if (Array found = quickFixes(*latest, request.file(), request.range); !found.empty()) return found;
    }
    return Array{};
  }

  const Installation& installation_;
  const Invocation flags_;
  lsp::OutgoingNotification<Value> publish_;
  lsp::OutgoingNotification<Value> showMessage_;
  lsp::OutgoingRequest<Value> refreshHints_;
  bool refreshesHints_ = false;
  bool wasShutDown_ = false;
  Workspace workspace_;
  /// These two are the analyzer's thread's: the files that the editor has diagnostics for, and the last id.
  std::set<Path> flagged_;
  int requestCount_ = 0;
  /// Last, since its thread uses the rest.
  std::unique_ptr<Analyzer> analyzer_;
};

}  // namespace

int serveEditor(const Installation& installation, const Invocation& invocation) {
  lsp::JSONTransport transport(stdin, llvm::outs());
  lsp::MessageHandler handler(transport);
  Server server(installation, invocation, handler);
  // The protocol asks for a failing status unless `shutdown` came first, however the input ends.
  llvm::consumeError(transport.run(handler));
  return server.wasShutDown() ? kStatusSuccess : kStatusFailure;
}

}  // namespace toyc::driver
