import type { JSX } from "preact";

import { ActionButton } from "../controls/ActionButton";
import { Failure } from "../controls/Callout";
import type { WorkspaceOverview } from "../generated";
import { printable } from "../printable";
import * as shell from "../shell";
import { folderName } from "../wording";
import { Access } from "./Access";
import { ClientSetup } from "./ClientSetup";
import { Connections } from "./Connections";
import { HttpEndpoint } from "./HttpEndpoint";
import { LanguageServers } from "./LanguageServers";
import { clientsOf, statusOf } from "./runtimes";
import { Sandbox } from "./Sandbox";

interface Props {
  workspace: WorkspaceOverview;
  workspaces: WorkspaceOverview[];
}

/** Shows everything about the selected workspace, one section after another. */
export function WorkspaceDetail({ workspace, workspaces }: Props): JSX.Element {
  const status = statusOf(workspace);

  async function remove(): Promise<string> {
    await shell.forgetWorkspace(workspace.path);
    return clientsOf(workspace).length > 0
      ? "It stays in the list while a client is connected."
      : "Removed from the list. The folder and its history are untouched.";
  }

  return (
    <section class="pane" aria-label="Workspace details">
      <header class="pane-header">
        <div>
          <h2>{folderName(workspace.path)}</h2>
          <code class="hint">{printable(workspace.path)}</code>
        </div>
        <ActionButton action={remove}>Remove from list</ActionButton>
      </header>

      <Failure message={workspace.failure} />
      {status && (
        <>
          <Connections workspace={workspace} />
          <Access workspace={workspace} />
          <ClientSetup path={workspace.path} />
        </>
      )}
      <HttpEndpoint workspace={workspace} workspaces={workspaces} />
      {status && (
        <>
          <Sandbox status={status} />
          <LanguageServers servers={status.languageServers} />
        </>
      )}
    </section>
  );
}
