// The summary and the diffs of all files, as one page. Only those in view are rendered.

import { useVirtualizer } from "@tanstack/react-virtual";
import type { JSX } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";

import type { ChangedFile, Review } from "../generated";
import type { Draft } from "./Comments";
import { FileReview } from "./FileReview";
import { isViewed, type ReviewActions } from "./useReview";

/** These give a row's height until it has been measured. */
const ESTIMATES = { heading: 54, line: 18, maxLines: 400 };

/** Where the person is: at a file, or with no path at the summary. */
export interface Position {
  path: string | null;
  /** Whether the list has to scroll there, which it need not if scrolling has led there. */
  isToBeShown: boolean;
}

interface Props {
  summary: JSX.Element;
  files: ChangedFile[];
  review: Review;
  actions: ReviewActions;
  isSplit: boolean;
  position: Position;
  onMove: (position: Position) => void;
}

export function FileList(props: Props): JSX.Element {
  const { summary, files, review, actions, isSplit, position, onMove } = props;
  // A comment that is being written outlasts its file's scrolling out of view.
  const [draft, setDraft] = useState<Draft | null>(null);

  // The summary is row 0, so a file's row is one more than its index.
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: files.length + 1,
    getScrollElement: () => scroller.current,
    estimateSize: (row) => estimateHeight(files[row - 1], review),
    getItemKey: useCallback((row: number) => files[row - 1]?.path ?? "", [files]),
    overscan: 1,
  });
  const currentRow = files.findIndex(({ path }) => path === position.path) + 1;

  // Whether the person has scrolled since the list last went to a file by itself.
  const isLedByPerson = useRef(false);
  const takeLead = (): void => void (isLedByPerson.current = true);

  const shownPosition = useRef(position);
  useLayoutEffect(() => {
    if (position.isToBeShown && shownPosition.current !== position) {
      isLedByPerson.current = false;
      virtualizer.scrollToIndex(currentRow, { align: "start" });
    }
    shownPosition.current = position;
  }, [position, currentRow, virtualizer]);

  // The keys act on the current file, so that has to be one in view. A jump can miss it, since
  // the heights on the way are only estimates.
  const { range, isScrolling } = virtualizer;
  const wasScrolling = useRef(false);
  useLayoutEffect(() => {
    const hasStopped = wasScrolling.current && !isScrolling;
    wasScrolling.current = isScrolling;
    if (!hasStopped || !range || (currentRow >= range.startIndex && currentRow <= range.endIndex)) {
      return;
    }
    if (isLedByPerson.current) {
      onMove({ path: files[range.startIndex - 1]?.path ?? null, isToBeShown: false });
    } else {
      virtualizer.scrollToIndex(currentRow, { align: "start" });
    }
  });

  return (
    <div
      ref={scroller}
      class="file-list"
      role="region"
      aria-label="Changes"
      tabIndex={0}
      onWheel={takeLead}
      onPointerDown={takeLead}
      onFocusIn={takeLead}
      onKeyDown={takeLead}
    >
      <div style={{ height: `${virtualizer.getTotalSize()}px` }}>
        {virtualizer.getVirtualItems().map(({ key, index, start }) => {
          const file = files[index - 1];
          return (
            <div
              key={key}
              ref={virtualizer.measureElement}
              data-index={index}
              style={{ top: `${start}px` }}
              onPointerDown={() => onMove({ path: file?.path ?? null, isToBeShown: false })}
            >
              {file ? (
                <FileReview
                  key={file.version}
                  {...{ file, review, actions, isSplit }}
                  isCurrent={index === currentRow}
                  draft={draft}
                  onDraft={setDraft}
                />
              ) : (
                summary
              )}
            </div>
          );
        })}
      </div>
    </div>
  );
}

function estimateHeight(file: ChangedFile | undefined, review: Review): number {
  const lines = file && !isViewed(file, review) ? (file.diff?.split("\n").length ?? 0) : 0;
  return ESTIMATES.heading + ESTIMATES.line * Math.min(lines, ESTIMATES.maxLines);
}
