import { Square, Undo2 } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { ActionButton } from "../controls/ActionButton";
import { Badge, toneOf } from "../controls/Badge";
import { Callout, Failure } from "../controls/Callout";
import type { Operation } from "../generated";
import { LIVE_POLL_MS, reuseIfEqual, useNow, usePolled } from "../polling";
import { printable } from "../printable";
import * as shell from "../shell";
import { formatDuration, formatTime, sentenceCase } from "../wording";
import { OperationOutput } from "./OperationOutput";
import { kindName } from "./Timeline";

interface Props {
  workspace: string;
  operation: Operation;
  onChanged: () => Promise<void>;
}

/** Shows the selected operation, with a button to stop or undo it. */
export function OperationPane({ workspace, operation, onChanged }: Props): JSX.Element {
  const { id, status, summary, started, durationMs, mutationId } = operation;
  const isUnfinished = status === "running" || status === "queued";

  const load = useMemo(
    () => reuseIfEqual(() => shell.ask({ type: "detail", workspace, id })),
    [workspace, id],
  );
  const { value, failure, refresh } = usePolled(load, isUnfinished ? LIVE_POLL_MS : null);
  const detail = value?.detail;
  const [conflict, setConflict] = useState<string | null>(null);

  async function stop(): Promise<void> {
    await shell.perform({ type: "stop", workspace, id });
    await onChanged();
  }

  /** Resolves to the notice to show, or to null if the person must first confirm a conflict. */
  async function undo(mutation: string, force: boolean): Promise<string | null> {
    let reply: shell.ReplyTo<"undo">;
    try {
      reply = await shell.ask({ type: "undo", workspace, id: mutation, force });
    } catch (rejection) {
      const message = shell.messageOf(rejection);
      if (force || !message.startsWith("CONFLICT")) {
        throw rejection;
      }
      setConflict(message.replace(/^CONFLICT:?\s*/, ""));
      return null;
    }
    setConflict(null);
    await Promise.all([onChanged(), refresh()]);
    if (reply.notes.length > 0) {
      // The notes are thrown as a failure, because that kind of notice stays until it is read.
      throw new Error(`Not everything is as it was. ${reply.notes.join(" ")}`);
    }
    return reply.hasChangedFiles
      ? "Undone. The undo is in the timeline, and can itself be undone."
      : "Nothing to undo: the files are as they were before.";
  }

  return (
    <section class="pane" aria-label="Operation details">
      <header class="pane-header">
        <div>
          <h2 class="operation-summary">{printable(summary)}</h2>
          <p class="cluster hint">
            <Badge tone={toneOf(status)}>{sentenceCase(status)}</Badge>
            <span>
              {kindName(operation)} · {formatTime(started)}
              {isUnfinished && <Elapsed since={started} />}
              {!isUnfinished && durationMs !== null && ` · ${formatDuration(durationMs)}`}
              {typeof detail?.exitCode === "number" && ` · exit code ${detail.exitCode}`}
            </span>
          </p>
        </div>
        {isUnfinished && (
          <ActionButton look="danger" action={stop}>
            <Square />
            Stop
          </ActionButton>
        )}
        {!isUnfinished && mutationId !== null && (
          <ActionButton action={() => undo(mutationId, false)}>
            <Undo2 />
            Undo
          </ActionButton>
        )}
      </header>

      {conflict !== null && mutationId !== null && (
        <Callout tone="caution" role="alert">
          <strong>This conflicts with later edits</strong>
          <p class="verbatim">{printable(conflict)}</p>
          <p>Undoing anyway overwrites them. Undo that in turn, and they come back.</p>
          <div class="cluster">
            <ActionButton look="danger" action={() => undo(mutationId, true)}>
              Undo anyway
            </ActionButton>
            <button type="button" onClick={() => setConflict(null)}>
              Cancel
            </button>
          </div>
        </Callout>
      )}
      <Failure message={failure} />
      {detail && <OperationOutput detail={detail} isUnfinished={isUnfinished} />}
    </section>
  );
}

function Elapsed({ since }: { since: string }): JSX.Element {
  const milliseconds = useNow() - Date.parse(since);
  return <>{milliseconds >= 1000 && ` · ${formatDuration(milliseconds)}`}</>;
}
