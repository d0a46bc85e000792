import { Activity, FolderPlus } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

import { Failure } from "../controls/Callout";
import { EmptyState, PageHeader } from "../controls/Page";
import { Select, workspaceOptions } from "../controls/Select";
import { LIVE_POLL_MS, reuseIfEqual, usePolled } from "../polling";
import * as shell from "../shell";
import type { WorkspaceChoice } from "../workspaces/WorkspacesPage";
import { OperationPane } from "./OperationPane";
import { TaskSummary } from "./TaskSummary";
import { Timeline } from "./Timeline";

interface Props extends WorkspaceChoice {
  onOpenWorkspaces: () => void;
}

/** The page that shows one workspace's task and the timeline of its operations. */
export function ActivityPage(props: Props): JSX.Element {
  const { workspaces, workspace, onChoose, onOpenWorkspaces } = props;
  if (!workspace) {
    return (
      <>
        <PageHeader title="Activity" />
        <EmptyState
          icon={FolderPlus}
          title="No workspace to watch"
          advice="Add a project’s folder, and what agents do in it appears here."
        >
          <button type="button" onClick={onOpenWorkspaces}>
            Go to Workspaces
          </button>
        </EmptyState>
      </>
    );
  }

  return (
    <>
      <PageHeader title="Activity">
        <Select
          label="Workspace"
          value={workspace.path}
          options={workspaceOptions(workspaces.map(({ path }) => path))}
          onChoose={onChoose}
        />
      </PageHeader>
      <WorkspaceActivity key={workspace.path} workspace={workspace.path} />
    </>
  );
}

function WorkspaceActivity({ workspace }: { workspace: string }): JSX.Element {
  const load = useMemo(
    () => reuseIfEqual(() => shell.ask({ type: "activity", workspace })),
    [workspace],
  );
  const { value: activity, failure, refresh } = usePolled(load, LIVE_POLL_MS);
  const operations = activity?.operations ?? [];

  // The selection does not follow new operations, or Undo could change its target under the
  // pointer.
  const [selectedId, setSelectedId] = useState<string>();
  const selected = operations.find(({ id }) => id === selectedId);
  const newestId = operations[0]?.id;
  useEffect(() => setSelectedId((id) => id ?? newestId), [newestId]);

  return (
    <>
      <Failure message={failure} />
      {activity?.task && <TaskSummary task={activity.task} />}
      {activity && operations.length === 0 && (
        <EmptyState
          icon={Activity}
          title="No activity yet"
          advice="Connect a client and give its agent some work. Patches, commands and validations appear here as they happen, and you can undo what they change."
        />
      )}
      {operations.length > 0 && (
        <div class="split activity">
          <Timeline operations={operations} selected={selected} onSelect={setSelectedId} />
          {selected ? (
            <OperationPane
              key={selected.id}
              workspace={workspace}
              operation={selected}
              onChanged={refresh}
            />
          ) : (
            <p class="pane hint">Select an operation to see what it did.</p>
          )}
        </div>
      )}
    </>
  );
}
