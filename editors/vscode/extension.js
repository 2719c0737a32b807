const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

exports.activate = (context) => {
  const command = vscode.workspace.getConfiguration("toy").get("compiler");
  const client = new LanguageClient("toyc", { command, args: ["lsp"] }, {
    documentSelector: [{ scheme: "file", language: "toy" }],
  });
  context.subscriptions.push(client);
  return client.start();
};
