import { FileDiff } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

import { Failure } from "../controls/Callout";
import { EmptyState } from "../controls/Page";
import { Select } from "../controls/Select";
import type { Work } from "../generated";
import { LIVE_POLL_MS, reuseIfEqual, usePolled } from "../polling";
import * as shell from "../shell";
import { formatTime, titleOf } from "../wording";
import { WorkspaceHeader, type WorkspacePageProps } from "../workspaces/WorkspaceHeader";
import { WorkReview } from "./WorkReview";

const KIND_LABELS = { task: "Task: ", turn: "Prompt: ", unassigned: "" };
const MAX_OPTION_LENGTH = 70;

/** The page on which a person reads and judges one piece of an agent's work. */
export function ReviewPage(props: WorkspacePageProps): JSX.Element {
  const path = props.workspace?.path;
  if (path === undefined) {
    return <WorkspaceHeader title="Review" {...props} />;
  }
  return <WorkspaceReview key={path} path={path} {...props} />;
}

function WorkspaceReview({ path, ...props }: WorkspacePageProps & { path: string }): JSX.Element {
  const load = useMemo(
    () => reuseIfEqual(() => shell.ask({ type: "work", workspace: path })),
    [path],
  );
  const { value, failure, refresh } = usePolled(load, LIVE_POLL_MS);
  const pieces = value?.pieces ?? [];

  // The choice does not follow new work, which would take the page from under its reader.
  const [chosen, setChosen] = useState<string>();
  const work = pieces.find((piece) => keyOf(piece) === chosen) ?? pieces[0];
  const key = work && keyOf(work);
  useEffect(() => setChosen(key), [key]);

  const newest = pieces[0];
  const hasNewer = work && newest && newest.latestChange !== work.latestChange;
  return (
    <>
      <WorkspaceHeader title="Review" {...props}>
        {hasNewer && (
          <button type="button" class="quiet" onClick={() => setChosen(keyOf(newest))}>
            Go to the latest
          </button>
        )}
        {key !== undefined && (
          <Select
            label="Work"
            value={key}
            options={pieces.map((piece) => ({ value: keyOf(piece), text: optionText(piece) }))}
            onChoose={setChosen}
          />
        )}
      </WorkspaceHeader>
      <Failure message={failure} />
      {work && <WorkReview key={key} workspace={path} work={work} onChanged={refresh} />}
      {value && !work && (
        <EmptyState
          icon={FileDiff}
          title="Nothing to review yet"
          advice={
            "Give an agent some work in this project. What it changes appears here, task by task " +
            "and prompt by prompt."
          }
        />
      )}
    </>
  );
}

function keyOf({ title: { id } }: Work): string {
  return id.type === "unassigned" ? id.type : id.id;
}

function optionText({ title, latestChange }: Work): string {
  const text = titleOf(title).slice(0, MAX_OPTION_LENGTH);
  return `${KIND_LABELS[title.id.type]}${text} · ${formatTime(latestChange)}`;
}
