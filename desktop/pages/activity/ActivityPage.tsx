import { Activity, SearchX } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { Failure } from "../controls/Callout";
import { EmptyState } from "../controls/Page";
import type { WorkspaceOverview } from "../generated";
import { devServersOf } from "../workspaces/runtimes";
import { WorkspaceHeader, type WorkspacePageProps } from "../workspaces/WorkspaceHeader";
import { OperationPane } from "./OperationPane";
import { TaskSummary } from "./TaskSummary";
import { Timeline } from "./Timeline";
import { useTimeline } from "./useTimeline";

/** The page that shows one workspace's task and the timeline of its operations. */
export function ActivityPage(props: WorkspacePageProps): JSX.Element {
  const { workspace } = props;
  const [search, setSearch] = useState("");
  return (
    <>
      <WorkspaceHeader title="Activity" {...props}>
        <input
          type="search"
          aria-label="Search the timeline"
          placeholder="File, command or prompt"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
      </WorkspaceHeader>
      {workspace && (
        <WorkspaceActivity key={workspace.path} workspace={workspace} search={search} />
      )}
    </>
  );
}

interface ActivityProps {
  workspace: WorkspaceOverview;
  search: string;
}

function WorkspaceActivity({ workspace, search }: ActivityProps): JSX.Element {
  const { value: activity, failure, refresh, loadOlder } = useTimeline(workspace.path, search);
  const operations = activity?.operations ?? [];
  const servers = devServersOf(workspace);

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
      {activity && operations.length === 0 && <NoOperations isSearching={search.trim() !== ""} />}
      {operations.length > 0 && (
        <div class="split activity">
          <Timeline
            operations={operations}
            servers={servers}
            selected={selected}
            onSelect={setSelectedId}
            onEnd={loadOlder}
          />
          {selected ? (
            <OperationPane
              key={selected.id}
              workspace={workspace.path}
              operation={selected}
              servers={servers.filter(({ commandId }) => commandId === selected.id)}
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

function NoOperations({ isSearching }: { isSearching: boolean }): JSX.Element {
  return isSearching ? (
    <EmptyState
      icon={SearchX}
      title="Nothing matches"
      advice="Try a part of a file’s path, a command, a prompt or a goal."
    />
  ) : (
    <EmptyState
      icon={Activity}
      title="No activity yet"
      advice={
        "Connect a client and give its agent some work. Edits, commands and validations appear " +
        "here as they happen, and you can undo what they change."
      }
    />
  );
}
