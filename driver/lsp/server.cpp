#include <map>
#include <memory>

#include "driver/commands.h"
#include "driver/errors.h"
#include "driver/lsp/document.h"
#include "frontend/json_text.h"
#include "llvm/Support/LSP/Transport.h"

namespace toyc::driver {
namespace {

namespace lsp = llvm::lsp;
using llvm::json::Array;
using llvm::json::Object;
using llvm::json::Value;
using Reply = lsp::Callback<Value>;

/// What inlay hints and code actions are asked for.
struct RangeParams {
  lsp::TextDocumentIdentifier textDocument;
  lsp::Range range;
};

bool fromJSON(const Value& value, RangeParams& params, llvm::json::Path path) {
  llvm::json::ObjectMapper mapper(value, path);
  return mapper && mapper.map("textDocument", params.textDocument) && mapper.map("range", params.range);
}

class Server {
 public:
  Server(const Installation& installation, lsp::MessageHandler& handler)
      : installation_(installation),
        publish_(handler.outgoingNotification<Value>("textDocument/publishDiagnostics")),
        showMessage_(handler.outgoingNotification<Value>("window/showMessage")) {
    handler.method("initialize", this, &Server::initialize);
    handler.method("shutdown", this, &Server::shutDown);
    handler.notification("textDocument/didOpen", this, &Server::open);
    handler.notification("textDocument/didChange", this, &Server::change);
    handler.notification("textDocument/didSave", this, &Server::save);
    handler.notification("textDocument/didClose", this, &Server::close);
    handler.method("textDocument/hover", this, &Server::hover);
    handler.method("textDocument/definition", this, &Server::definition);
    handler.method("textDocument/documentSymbol", this, &Server::symbols);
    handler.method("textDocument/inlayHint", this, &Server::inlayHints);
    handler.method("textDocument/codeAction", this, &Server::codeActions);
  }

  bool wasShutDown() const { return wasShutDown_; }

 private:
  void initialize(const lsp::NoParams& /*params*/, Reply reply) {
    wasShutDown_ = false;
    Object sync{
        {"openClose", true}, {"change", static_cast<int>(lsp::TextDocumentSyncKind::Full)}, {"save", true}};
    reply(Object{{"serverInfo", Object{{"name", "toyc"}, {"version", jsonText(version())}}},
                 {"capabilities", Object{{"textDocumentSync", std::move(sync)},
                                         {"hoverProvider", true},
                                         {"definitionProvider", true},
                                         {"documentSymbolProvider", true},
                                         {"inlayHintProvider", true},
                                         {"codeActionProvider", true}}}});
  }

  void shutDown(const lsp::NoParams& /*params*/, Reply reply) {
    wasShutDown_ = true;
    reply(nullptr);
  }

  void open(const lsp::DidOpenTextDocumentParams& params) {
    update(params.textDocument.uri, params.textDocument.text);
  }

  void change(const lsp::DidChangeTextDocumentParams& params) {
    if (!params.contentChanges.empty()) update(params.textDocument.uri, params.contentChanges.back().text);
  }

  /// The saved file may be a module that the other open files use.
  void save(const lsp::NoParams& /*params*/) {
    for (const auto& entry : documents_) analyze(entry.first);
  }

  void close(const lsp::DidCloseTextDocumentParams& params) {
    const lsp::URIForFile& uri = params.textDocument.uri;
    buffers_.erase(uri.file().str());
    documents_.erase(uri);
    publish_(Object{{"uri", uri}, {"diagnostics", Array{}}});
  }

  void update(const lsp::URIForFile& uri, const std::string& text) {
    if (!isSourceFile(uri.file().str())) return;
    buffers_[uri.file().str()] = text;
    analyze(uri);
  }

  void analyze(const lsp::URIForFile& uri) {
    try {
      auto document = std::make_unique<Document>(installation_, uri, buffers_);
      publish_(Object{{"uri", uri}, {"diagnostics", document->diagnostics()}});
      documents_[uri] = std::move(document);
    } catch (const std::runtime_error& error) {
      showMessage_(
          Object{{"type", static_cast<int>(lsp::MessageType::Error)}, {"message", jsonText(error.what())}});
    }
  }

  /// Replies with what `query` finds in the document that a request names, or null if that is not open.
  template <class Params, class Query>
  void answer(const Params& params, Reply reply, Query query) {
    const auto found = documents_.find(params.textDocument.uri);
    reply(found == documents_.end() ? Value(nullptr) : Value(query(*found->second)));
  }

  void hover(const lsp::TextDocumentPositionParams& params, Reply reply) {
    answer(params, std::move(reply), [&](Document& document) { return document.hover(params.position); });
  }
  void definition(const lsp::TextDocumentPositionParams& params, Reply reply) {
    answer(params, std::move(reply),
           [&](Document& document) { return document.definitions(params.position); });
  }
  void symbols(const lsp::DocumentSymbolParams& params, Reply reply) {
    answer(params, std::move(reply), [](Document& document) { return document.symbols(); });
  }
  void inlayHints(const RangeParams& params, Reply reply) {
    answer(params, std::move(reply), [&](Document& document) { return document.inlayHints(params.range); });
  }
  void codeActions(const RangeParams& params, Reply reply) {
    answer(params, std::move(reply), [&](Document& document) { return document.quickFixes(params.range); });
  }

  const Installation& installation_;
  lsp::OutgoingNotification<Value> publish_;
  lsp::OutgoingNotification<Value> showMessage_;
  Compilation::Overlay buffers_;
  std::map<lsp::URIForFile, std::unique_ptr<Document>> documents_;
  bool wasShutDown_ = false;
};

}  // namespace

int serveEditor(const Installation& installation) {
  lsp::JSONTransport transport(stdin, llvm::outs());
  lsp::MessageHandler handler(transport);
  Server server(installation, handler);
  // The protocol asks for a failing status unless `shutdown` came first, however the input ends.
  llvm::consumeError(transport.run(handler));
  return server.wasShutDown() ? kStatusSuccess : kStatusFailure;
}

}  // namespace toyc::driver
