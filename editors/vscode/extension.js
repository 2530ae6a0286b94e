// Tells VS Code how to start the debug adapter, which does all the rest.
const vscode = require("vscode");

exports.activate = (context) => {
  const factory = {
    createDebugAdapterDescriptor(session) {
      const command = vscode.workspace.getConfiguration("refract").get("command");
      return new vscode.DebugAdapterExecutable(command, ["debug"], { cwd: session.workspaceFolder?.uri.fsPath });
    },
  };
  context.subscriptions.push(vscode.debug.registerDebugAdapterDescriptorFactory("refract", factory));
};
