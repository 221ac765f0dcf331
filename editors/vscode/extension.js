const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("hotplate").get("path");
  const documentSelector = ["file", "untitled"].flatMap((scheme) =>
    ["yaml", "json"].map((language) => ({ scheme, language })),
  );
  documentSelector.push({ scheme: "file", pattern: "**/hotplate.toml" });
  client = new LanguageClient("hotplate", { command, args: ["lsp"] }, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
