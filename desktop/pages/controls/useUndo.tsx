// Takes changes back, and asks the person first if that would overwrite later edits.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import * as shell from "../shell";
import { inPlainWords } from "../wording";
import { ActionButton } from "./ActionButton";
import { Callout } from "./Callout";
import type { Notice } from "./Notices";

export interface Undoer {
  /** Resolves to what the person is to be told, which is `success` if all went well. */
  undo: (query: shell.UndoQuery, success: string) => Promise<Notice | string | null>;
  /** The question about a conflict, while there is one. */
  question: JSX.Element | null;
}

interface Conflict {
  query: shell.UndoQuery;
  success: string;
  message: string;
}

export function useUndo(onChanged: () => Promise<unknown>): Undoer {
  const [conflict, setConflict] = useState<Conflict | null>(null);

  const undo: Undoer["undo"] = async (query, success) => {
    setConflict(null);
    try {
      const { notes, hasChangedFiles } = await shell.undo(query);
      if (notes.length > 0) {
        return {
          kind: "remark",
          text: [hasChangedFiles ? success : "", ...notes].join(" ").trim(),
        };
      }
      return hasChangedFiles ? success : "Nothing to do: the files are as they were before.";
    } catch (rejection) {
      const message = shell.messageOf(rejection);
      if (query.force || !message.startsWith("CONFLICT: nothing was changed")) {
        throw rejection;
      }
      setConflict({ query, success, message });
      return null;
    } finally {
      await onChanged();
    }
  };

  const question = conflict && (
    <Callout tone="caution" role="alert">
      <strong>This conflicts with later edits</strong>
      <p class="verbatim">{inPlainWords(conflict.message)}</p>
      <p>Going on overwrites them. Undo that in turn, and they come back.</p>
      <div class="cluster">
        <ActionButton
          look="danger"
          action={() => undo({ ...conflict.query, force: true }, conflict.success)}
        >
          Overwrite them
        </ActionButton>
        <button type="button" onClick={() => setConflict(null)}>
          Cancel
        </button>
      </div>
    </Callout>
  );
  return { undo, question };
}
