// The top of a page that shows one workspace, and what it shows while there is none.

import { FolderPlus } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";

import { EmptyState, PageHeader } from "../controls/Page";
import { Select, workspaceOptions } from "../controls/Select";
import type { WorkspaceChoice } from "./WorkspacesPage";

export interface WorkspacePageProps extends WorkspaceChoice {
  onOpenSetup: () => void;
}

interface Props extends WorkspacePageProps {
  title: string;
  /** The page's own controls. */
  children?: ComponentChildren;
}

export function WorkspaceHeader(props: Props): JSX.Element {
  const { title, workspaces, workspace, onChoose, onOpenSetup, children } = props;
  if (workspace) {
    return (
      <PageHeader title={title}>
        {children}
        <Select
          label="Workspace"
          value={workspace.path}
          options={workspaceOptions(workspaces.map(({ path }) => path))}
          onChoose={onChoose}
        />
      </PageHeader>
    );
  }

  return (
    <>
      <PageHeader title={title} />
      <EmptyState
        icon={FolderPlus}
        title="No workspace yet"
        advice="Connect a client, and the projects in which its agent works appear here."
      >
        <button type="button" onClick={onOpenSetup}>
          Go to Set-up
        </button>
      </EmptyState>
    </>
  );
}
