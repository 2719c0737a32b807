const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

exports.activate = (context) => {
  const settings = vscode.workspace.getConfiguration("toy");
  const command = settings.get("compiler");
  const client = new LanguageClient("toyc", { command, args: ["lsp"] }, {
    documentSelector: [{ scheme: "file", language: "toy" }],
    initializationOptions: { modulePath: settings.get("modulePath") },
    synchronize: { fileEvents: vscode.workspace.createFileSystemWatcher("**/*.{toy,chpl,compopts}") },
  });
  context.subscriptions.push(client);
  return client.start();
};
