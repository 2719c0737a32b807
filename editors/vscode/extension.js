const { spawnSync } = require("child_process");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function reportMissing(command) {
  const message = `Cannot run '${command}'. Put toyc on the path, or name it in the setting toy.compiler.`;
  if (await vscode.window.showErrorMessage(message, "Open Settings"))
    vscode.commands.executeCommand("workbench.action.openSettings", "toy.compiler");
}

async function stop() {
  const stopping = client;
  client = undefined;
  await stopping?.dispose();
}

async function start(fileEvents) {
  const settings = vscode.workspace.getConfiguration("toy");
  const command = settings.get("compiler");
  if (spawnSync(command, ["--version"]).status !== 0) return void reportMissing(command);
  client = new LanguageClient("toyc", { command, args: ["lsp"] }, {
    documentSelector: [{ scheme: "file", language: "toy" }],
    initializationOptions: { modulePath: settings.get("modulePath") },
    synchronize: { fileEvents },
  });
  await client.start();
}

exports.activate = (context) => {
  const fileEvents = vscode.workspace.createFileSystemWatcher("**/*.{toy,chpl,compopts}");
  let started = start(fileEvents);
  const restart = () => stop().finally(() => start(fileEvents));
  context.subscriptions.push(fileEvents, vscode.workspace.onDidChangeConfiguration((change) => {
    if (change.affectsConfiguration("toy")) started = started.then(restart, restart);
  }));
  return started;
};

exports.deactivate = stop;
