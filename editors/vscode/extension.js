// Starts `kbshell lsp` for .kb files. The server does all the rest.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("kbshell").get("path"), args: ["lsp"] };
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "kb" }));
  client = new LanguageClient("kbshell", "kbshell", server, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
