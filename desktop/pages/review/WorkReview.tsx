import { Columns2, Undo2 } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { ActionButton } from "../controls/ActionButton";
import { Failure } from "../controls/Callout";
import { useAction } from "../controls/Notices";
import { useShortcuts } from "../controls/useShortcuts";
import { LineCounts } from "../diff/FileDiff";
import type { Review, Work, WorkChanges } from "../generated";
import { formatCount, formatNumber } from "../wording";
import { FileList, type Position } from "./FileList";
import { FileTree } from "./FileTree";
import { inTreeOrder } from "./tree";
import { isViewed, type ReviewActions, useReview } from "./useReview";
import { WorkSummary } from "./WorkSummary";

const LAYOUT_KEY = "diff layout";

interface Props {
  workspace: string;
  work: Work;
  onChanged: () => Promise<void>;
}

/** Shows a piece of work once it has been loaded. */
export function WorkReview({ workspace, work, onChanged }: Props): JSX.Element {
  const { changes, review, failure, question, actions } = useReview(workspace, work, onChanged);
  return (
    <>
      <Failure message={failure} />
      {question}
      {changes && review && <Panes {...{ work, changes, review, actions }} />}
    </>
  );
}

interface PanesProps {
  work: Work;
  changes: WorkChanges;
  review: Review;
  actions: ReviewActions;
}

/** The tree of files beside their diffs, with the keys that concern more than one file. */
function Panes({ work, changes, review, actions }: PanesProps): JSX.Element {
  const { run } = useAction();
  const files = useMemo(() => inTreeOrder(changes.files), [changes.files]);
  const [position, setPosition] = useState<Position>({ path: null, isToBeShown: false });
  const index = files.findIndex(({ path }) => path === position.path);
  const goTo = (path: string | null): void => setPosition({ path, isToBeShown: true });

  const [isSplit, setSplit] = useState(() => localStorage.getItem(LAYOUT_KEY) === "split");
  function switchLayout(): void {
    localStorage.setItem(LAYOUT_KEY, isSplit ? "unified" : "split");
    setSplit(!isSplit);
  }

  function bringBackLatest(): void {
    const reverts = review.feedback.flatMap(({ content, isUndone }) =>
      content.type === "revert" && !isUndone ? [content.mutationId] : [],
    );
    const latest = reverts.at(-1);
    run(() => (latest ? actions.bringBack(latest) : Promise.resolve("Nothing is reverted.")));
  }

  useShortcuts({
    j: () => goTo(files[index + 1]?.path ?? position.path),
    k: () => goTo(files[index - 1]?.path ?? null),
    s: switchLayout,
    u: bringBackLatest,
  });

  const sum = (field: "additions" | "deletions"): number =>
    files.reduce((total, file) => total + file[field], 0);
  const viewedCount = files.filter((file) => isViewed(file, review)).length;

  return (
    <>
      <div class="review-bar">
        <strong>{formatCount(files.length, "file")}</strong>
        <LineCounts additions={sum("additions")} deletions={sum("deletions")} />
        <span class="hint grow">{formatNumber(viewedCount)} viewed</span>
        <button type="button" class="quiet" aria-pressed={isSplit} onClick={switchLayout}>
          <Columns2 />
          Side by side
        </button>
        {files.length > 0 && (
          <ActionButton
            look="quiet"
            action={() => actions.revert({ type: "all", version: changes.version })}
          >
            <Undo2 />
            Revert all
          </ActionButton>
        )}
      </div>
      <div class="split review">
        <FileTree
          files={files}
          review={review}
          current={files[index]?.path ?? null}
          onOpen={goTo}
        />
        <FileList
          {...{ files, review, actions, isSplit, position }}
          onMove={setPosition}
          summary={<WorkSummary {...{ work, changes, review, actions }} />}
        />
      </div>
    </>
  );
}
