// Loads one piece of work, and carries out what the person decides about it.

import type { JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";

import type { Notice } from "../controls/Notices";
import { useUndo } from "../controls/useUndo";
import type {
  ChangedFile,
  LineComment,
  RevertedPart,
  Review,
  Work,
  WorkChanges,
} from "../generated";
import { LIVE_POLL_MS, reuseIfEqual, usePolled } from "../polling";
import * as shell from "../shell";

/** The changes are loaded again this often, since the person's own edits have no revision. */
const CHANGES_POLL_MS = 15_000;

export interface ReviewActions {
  revert: (part: RevertedPart) => Promise<Notice | string | null>;
  bringBack: (mutationId: string) => Promise<Notice | string | null>;
  setViewed: (file: ChangedFile, isViewed: boolean) => Promise<void>;
  comment: (comment: LineComment) => Promise<void>;
  withdraw: (id: number) => Promise<void>;
  /** Fetches a diff for which the list of changes had no room. */
  loadDiff: (file: ChangedFile) => Promise<string>;
}

export interface LoadedReview {
  changes: WorkChanges | undefined;
  review: Review | undefined;
  failure: string | null;
  /** The question about a revert that conflicts, while there is one. */
  question: JSX.Element | null;
  actions: ReviewActions;
}

export function useReview(
  workspace: string,
  { title, revision }: Work,
  onChanged: () => Promise<void>,
): LoadedReview {
  const subject = useRef({ workspace, work: title.id }).current;
  const loaders = useMemo(
    () => ({
      changes: reuseIfEqual(() => shell.ask({ type: "changes", ...subject, path: null })),
      review: reuseIfEqual(() => shell.ask({ type: "review", ...subject })),
    }),
    [subject],
  );
  const changes = usePolled(loaders.changes, CHANGES_POLL_MS);
  const review = usePolled(loaders.review, LIVE_POLL_MS);

  const loadedRevision = useRef(revision);
  const reloadChanges = changes.refresh;
  useEffect(() => {
    if (loadedRevision.current !== revision) {
      loadedRevision.current = revision;
      void reloadChanges();
    }
  }, [revision, reloadChanges]);

  const { undo, question } = useUndo(() =>
    Promise.all([changes.refresh(), review.refresh(), onChanged()]),
  );

  const actions: ReviewActions = {
    revert: (part) =>
      undo(
        { type: "revert", ...subject, part, force: false },
        "Reverted. Press U to bring it back.",
      ),
    bringBack: (id) => undo({ type: "undo", workspace, id, force: false }, "Brought back."),
    setViewed: ({ path, version }, isViewed) =>
      shell
        .perform({ type: "markViewed", ...subject, path, version: isViewed ? version : null })
        .then(review.refresh),
    comment: (comment) =>
      shell.perform({ type: "comment", ...subject, comment }).then(review.refresh),
    withdraw: (id) =>
      shell
        .perform({ type: "withdrawComment", workspace, id })
        .finally(() => void review.refresh()),
    loadDiff: async ({ path }) =>
      (await shell.ask({ type: "changes", ...subject, path })).changes.files[0]?.diff ?? "",
  };

  return {
    changes: changes.value?.changes,
    review: review.value?.review,
    failure: changes.failure ?? review.failure,
    question,
    actions,
  };
}

/** A file counts as viewed until it changes again. */
export function isViewed({ path, version }: ChangedFile, { viewed }: Review): boolean {
  return viewed[path] === version;
}
