import type { JSX } from "preact";

import { ActionButton } from "../controls/ActionButton";
import { Failure } from "../controls/Callout";
import type { ServerInstallation, WorkspaceOverview } from "../generated";
import { printable } from "../printable";
import { LanguageServers } from "../setup/LanguageServers";
import * as shell from "../shell";
import { Access } from "./Access";
import { ClientSetup } from "./ClientSetup";
import { Connections } from "./Connections";
import { HttpEndpoint } from "./HttpEndpoint";
import { statusOf } from "./runtimes";
import { Sandbox } from "./Sandbox";

interface Props {
  workspace: WorkspaceOverview;
  /** The name that tells the folder from the others in the list. */
  name: string;
  installations: ServerInstallation[];
}

/** Shows everything about the selected workspace, one section after another. */
export function WorkspaceDetail({ workspace, name, installations }: Props): JSX.Element {
  const status = statusOf(workspace);

  async function remove(): Promise<string> {
    await shell.forgetWorkspace(workspace.path);
    return "Removed from the list. The folder and its history are untouched.";
  }

  return (
    <section class="pane" aria-label="Workspace details">
      <header class="pane-header">
        <div>
          <h2>{name}</h2>
          <code class="hint">{printable(workspace.path)}</code>
        </div>
        <ActionButton action={remove}>Remove from list</ActionButton>
      </header>

      <Failure message={workspace.failure} />
      <Connections workspace={workspace} />
      <Access workspace={workspace} />
      <ClientSetup path={workspace.path} />
      <HttpEndpoint workspace={workspace} />
      {status && (
        <>
          <Sandbox status={status} />
          <LanguageServers servers={status.languageServers} installations={installations} />
        </>
      )}
    </section>
  );
}
