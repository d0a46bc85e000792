// The lines of one file in a review: with a cursor, with comments, and with a revert for each hunk.

import { Undo2 } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { type ChangeData, getChangeKey, type HunkData } from "react-diff-view";

import { ActionButton } from "../controls/ActionButton";
import { type Action, useAction } from "../controls/Notices";
import { useShortcuts } from "../controls/useShortcuts";
import type { DiffFile } from "../diff/files";
import { Hunks, useHunks } from "../diff/Hunks";
import type { ChangedFile, Review } from "../generated";
import { commentsByLine, type Draft, draftOn, lineNumberOf } from "./Comments";
import type { ReviewActions } from "./useReview";

export interface FileProps {
  file: ChangedFile;
  review: Review;
  actions: ReviewActions;
  isSplit: boolean;
  /** Whether the keys act on this file. */
  isCurrent: boolean;
  draft: Draft | null;
  onDraft: (draft: Draft | null) => void;
}

export function ReviewedLines(props: FileProps & { diff: DiffFile }): JSX.Element {
  const { file, diff, review, actions, isSplit, isCurrent, draft, onDraft } = props;
  const { path, version } = file;
  const { isBusy, run } = useAction();
  const shown = useHunks(diff);
  const hunks = useMemo(() => shown.hunks ?? [], [shown.hunks]);
  const lines = useMemo(() => hunks.flatMap((hunk) => hunk.changes), [hunks]);

  const [cursor, setCursor] = useState<ChangeData>();
  const hunkIndex = hunks.findIndex((hunk) => cursor && hunk.changes.includes(cursor));
  const table = useRef<HTMLDivElement>(null);
  useEffect(() => void showCursor(table.current), [cursor]);

  const toLine = (step: number): void =>
    setCursor((last) => lines[(last ? lines.indexOf(last) : -1) + step] ?? last);
  const toHunk = (step: number): void => setCursor(firstChange(hunks[hunkIndex + step]) ?? cursor);

  const revertHunk =
    (index: number): Action =>
    () => {
      const first = firstChange(hunks[index]);
      const line = first ? lineNumberOf(first) : 1;
      return actions.revert({ type: "hunk", path, version, number: index + 1, line });
    };

  /** Takes back only a hunk that the person can see. Any other is first brought into view. */
  function revertAtCursor(): void {
    if (hunkIndex < 0) {
      toHunk(1);
    } else if (!showCursor(table.current) && !isBusy) {
      run(revertHunk(hunkIndex));
    }
  }

  const keys = {
    ArrowDown: () => toLine(1),
    ArrowUp: () => toLine(-1),
    n: () => toHunk(1),
    p: () => toHunk(-1),
    c: () => (cursor ? onDraft(draftOn(path, cursor, draft)) : toHunk(1)),
    r: revertAtCursor,
  };
  useShortcuts(isCurrent ? keys : null);

  const options = {
    viewType: isSplit ? ("split" as const) : ("unified" as const),
    selectedChanges: cursor && isCurrent ? [getChangeKey(cursor)] : [],
    widgets: commentsByLine({ path, lines, feedback: review.feedback, actions, draft, onDraft }),
    gutterEvents: {
      onClick: ({ change }: { change: ChangeData | null }) => {
        if (change) {
          onDraft(draftOn(path, change, draft));
        }
      },
    },
  };

  return (
    <div ref={table}>
      <Hunks
        shown={shown}
        options={options}
        controlsOf={(_, index) => (
          <ActionButton look="quiet" label={`Revert hunk ${index + 1}`} action={revertHunk(index)}>
            <Undo2 />
            Revert
          </ActionButton>
        )}
      />
    </div>
  );
}

/** Scrolls to the line at the cursor. Returns whether that was out of view. */
function showCursor(table: HTMLElement | null): boolean {
  const line = table?.querySelector(".diff-code-selected");
  const place = line?.getBoundingClientRect();
  const view = table?.closest(".file-list")?.getBoundingClientRect();
  line?.scrollIntoView({ block: "nearest" });
  return !place || !view || place.bottom < view.top || place.top > view.bottom;
}

function firstChange(hunk: HunkData | undefined): ChangeData | undefined {
  return hunk?.changes.find(({ type }) => type !== "normal");
}
