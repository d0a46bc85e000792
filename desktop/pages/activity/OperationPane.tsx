import { ExternalLink, Square, Undo2 } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

import { ActionButton } from "../controls/ActionButton";
import { Badge, toneOf } from "../controls/Badge";
import { Callout, Failure } from "../controls/Callout";
import type { Action } from "../controls/Notices";
import { useUndo } from "../controls/useUndo";
import type { DevServer, Operation } from "../generated";
import { LIVE_POLL_MS, reuseIfEqual, useNow, usePolled } from "../polling";
import { printable } from "../printable";
import * as shell from "../shell";
import { formatDuration, formatTime, statusName } from "../wording";
import { OperationOutput } from "./OperationOutput";
import { headlineOf } from "./Timeline";

interface Props {
  workspace: string;
  operation: Operation;
  /** What the operation is serving, if it is a command that runs. */
  servers: DevServer[];
  onChanged: () => Promise<void>;
}

/** Shows the selected operation, with a button to stop or undo it. */
export function OperationPane({ workspace, operation, servers, onChanged }: Props): JSX.Element {
  const { id, status, author, started, durationMs, mutationId, mayBeYours, isUndone } = operation;
  const isUnfinished = status === "running" || status === "queued";

  const load = useMemo(
    () => reuseIfEqual(() => shell.ask({ type: "detail", workspace, id })),
    [workspace, id],
  );
  const { value, failure, refresh } = usePolled(load, isUnfinished ? LIVE_POLL_MS : null);
  const detail = value?.detail;

  const { undo, question } = useUndo(() => Promise.all([onChanged(), refresh()]));
  const [isConfirming, setConfirming] = useState(false);
  useEffect(() => setConfirming(false), [isUndone]);

  async function stop(): Promise<void> {
    await shell.perform({ type: "stop", workspace, id });
    await onChanged();
  }

  const undoIt: Action = () =>
    undo(
      { type: "undo", workspace, id: mutationId ?? id, force: false },
      "Undone. The undo is in the timeline, and can itself be undone.",
    );

  function askFirst(): Promise<void> {
    setConfirming(true);
    return Promise.resolve();
  }

  return (
    <section class="pane" aria-label="Operation details">
      <header class="pane-header">
        <div>
          <h2 class="operation-summary">{headlineOf(operation)}</h2>
          <p class="cluster hint">
            <Badge tone={toneOf(status)}>{statusName(status)}</Badge>
            {isUndone && <Badge>Undone</Badge>}
            <span>
              {printable(author)} · {formatTime(started)}
              {isUnfinished && <Elapsed since={started} />}
              {!isUnfinished && durationMs !== null && ` · ${formatDuration(durationMs)}`}
              {typeof detail?.exitCode === "number" && ` · exit code ${detail.exitCode}`}
            </span>
          </p>
        </div>
        {isUnfinished && (
          <ActionButton key="stop" look="danger" action={stop}>
            <Square />
            Stop
          </ActionButton>
        )}
        {!isUnfinished && mutationId !== null && !isUndone && (
          <ActionButton key="undo" action={mayBeYours ? askFirst : undoIt}>
            <Undo2 />
            Undo
          </ActionButton>
        )}
      </header>

      {servers.length > 0 && (
        <div class="cluster">
          {servers.map(({ url }) => (
            <ActionButton key={url} action={() => shell.openDevServer(url)}>
              <ExternalLink />
              {url}
            </ActionButton>
          ))}
        </div>
      )}
      {isConfirming && question === null && (
        <Callout tone="caution" role="alert">
          <strong>Some of these changes may be yours</strong>
          <p>What you saved while this ran cannot be told from its own work, and is undone too.</p>
          <div class="cluster">
            <ActionButton look="danger" action={undoIt}>
              Undo them all
            </ActionButton>
            <button type="button" onClick={() => setConfirming(false)}>
              Cancel
            </button>
          </div>
        </Callout>
      )}
      {question}
      <Failure message={failure} />
      {detail && <OperationOutput detail={detail} isUnfinished={isUnfinished} />}
    </section>
  );
}

function Elapsed({ since }: { since: string }): JSX.Element {
  const milliseconds = useNow() - Date.parse(since);
  return <>{milliseconds >= 1000 && ` · ${formatDuration(milliseconds)}`}</>;
}
