import { FolderPlus } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { Listbox } from "../controls/Listbox";
import { EmptyState, PageHeader } from "../controls/Page";
import type { ServerInstallation, WorkspaceOverview } from "../generated";
import { printable } from "../printable";
import { folderName } from "../wording";
import { AddWorkspace } from "./AddWorkspace";
import { clientsOf } from "./runtimes";
import { WorkspaceDetail } from "./WorkspaceDetail";

/** The list of workspaces and the choice among them, which several pages share. */
export interface WorkspaceChoice {
  workspaces: WorkspaceOverview[];
  /** The chosen workspace. It is undefined only if the list is empty. */
  workspace: WorkspaceOverview | undefined;
  onChoose: (path: string) => void;
}

interface Props extends WorkspaceChoice {
  installations: ServerInstallation[];
}

/** The page that lists the workspaces, beside the details of the selected one. */
export function WorkspacesPage(props: Props): JSX.Element {
  const { workspaces, workspace, onChoose, installations } = props;
  const nameOf = ({ path }: WorkspaceOverview): string => folderName(path, workspaces.map(pathOf));

  // The shell does not say which folder was picked, so the next new workspace is selected.
  const beforeAdding = useRef<string[] | null>(null);
  useEffect(() => {
    const added = workspaces.find(({ path }) => beforeAdding.current?.includes(path) === false);
    if (added) {
      beforeAdding.current = null;
      onChoose(added.path);
    }
  }, [workspaces, onChoose]);

  const form = <AddWorkspace onAdding={() => (beforeAdding.current = workspaces.map(pathOf))} />;
  if (!workspace) {
    return (
      <>
        <PageHeader title="Workspaces" />
        <EmptyState
          icon={FolderPlus}
          title="No workspaces yet"
          advice={
            "Add a project’s folder to set what agents may do there and to connect a client. A " +
            "folder that Workgate already serves appears by itself."
          }
        >
          {form}
        </EmptyState>
      </>
    );
  }

  return (
    <>
      <PageHeader title="Workspaces">{form}</PageHeader>
      <div class="split workspaces">
        <Listbox
          label="Workspaces"
          items={workspaces}
          rowHeight={56}
          keyOf={pathOf}
          selected={workspace}
          onSelect={({ path }) => onChoose(path)}
        >
          {(item) => <WorkspaceRow workspace={item} name={nameOf(item)} />}
        </Listbox>
        <WorkspaceDetail
          key={workspace.path}
          workspace={workspace}
          name={nameOf(workspace)}
          installations={installations}
        />
      </div>
    </>
  );
}

function WorkspaceRow({
  workspace,
  name,
}: {
  workspace: WorkspaceOverview;
  name: string;
}): JSX.Element {
  const [tone, state] = stateOf(workspace);
  return (
    <div class="entry" title={printable(workspace.path)}>
      <span class={`dot ${tone}`} />
      <div>
        <strong class="clipped">{name}</strong>
        <span class="hint clipped">{state}</span>
      </div>
    </div>
  );
}

function stateOf(workspace: WorkspaceOverview): [tone: string, text: string] {
  const clients = clientsOf(workspace);
  if (workspace.failure !== null) {
    return ["bad", "Not served"];
  }
  if (clients.length > 0) {
    return ["good", printable(clients.join(", ")) || "An unnamed client"];
  }
  return ["", workspace.runtimes.length > 0 ? "No client" : "Starting…"];
}

function pathOf(workspace: WorkspaceOverview): string {
  return workspace.path;
}
