import {
  FileDiff,
  Flag,
  ListChecks,
  LoaderCircle,
  type LucideIcon,
  MessageSquare,
  Terminal,
  Undo2,
} from "lucide-preact";
import type { JSX } from "preact";
import { useCallback } from "preact/hooks";

import { toneOf } from "../controls/Badge";
import { Listbox } from "../controls/Listbox";
import type { DevServer, Operation } from "../generated";
import { printable } from "../printable";
import { formatCount, formatTime, sentenceCase, statusName, titleOf } from "../wording";

const ICONS: Partial<Record<string, LucideIcon>> = { mutation: FileDiff, validation: ListChecks };

interface Props {
  operations: Operation[];
  servers: DevServer[];
  selected: Operation | undefined;
  onSelect: (id: string) => void;
  onEnd: () => void;
}

/** The list of a workspace's operations, newest first, under their tasks and prompts. */
export function Timeline({ operations, servers, selected, onSelect, onEnd }: Props): JSX.Element {
  const headingOf = useCallback(
    (operation: Operation, index: number) => {
      const above = operations[index - 1];
      const beginsGroup = groupOf(operation) !== groupOf(above ?? { task: null, turn: null });
      return beginsGroup ? <GroupHeading operation={operation} /> : null;
    },
    [operations],
  );

  return (
    <Listbox
      label="Timeline"
      items={operations}
      rowHeight={52}
      keyOf={idOf}
      selected={selected}
      onSelect={({ id }) => onSelect(id)}
      headingOf={headingOf}
      onEnd={onEnd}
    >
      {(operation) => (
        <OperationRow
          operation={operation}
          server={servers.find(({ commandId }) => commandId === operation.id)}
        />
      )}
    </Listbox>
  );
}

/** Names a change by its files, and any other operation by what it ran. */
export function headlineOf(operation: Operation): string {
  const { kind, summary, paths } = operation;
  if (kind === "command") {
    return printable(summary);
  }
  if (paths.length === 0) {
    return isUndo(operation) ? "Undo in git or folders" : sentenceCase(summary);
  }
  return isUndo(operation) ? `Undo in ${listFiles(operation)}` : listFiles(operation);
}

function listFiles({ paths, changedFiles }: Operation): string {
  const more = changedFiles - paths.length;
  // A row has no room for a deep path, and its end tells most.
  const names = printable(
    paths.map((path) => path.replace(/^.*(\/[^/]+\/[^/]+)$/, "…$1")).join(", "),
  );
  return more > 0 ? `${names} and ${formatCount(more, "more file")}` : names;
}

function isUndo({ kind, summary }: Operation): boolean {
  return kind === "mutation" && summary.startsWith("undo ");
}

function GroupHeading({ operation: { task, turn } }: { operation: Operation }): JSX.Element {
  if (task === null && turn === null) {
    return <span class="hint">Outside any task or prompt</span>;
  }
  return (
    <>
      {task && (
        <p title={titleOf(task)}>
          <Flag aria-label="Task" />
          <strong class="clipped">{titleOf(task)}</strong>
          {task.status !== null && task.status !== "running" && (
            <span class={toneOf(task.status)}>{statusName(task.status)}</span>
          )}
        </p>
      )}
      {turn && (
        <p title={titleOf(turn)}>
          <MessageSquare aria-label="Prompt" />
          <span class="clipped">{titleOf(turn)}</span>
        </p>
      )}
    </>
  );
}

interface RowProps {
  operation: Operation;
  server: DevServer | undefined;
}

function OperationRow({ operation, server }: RowProps): JSX.Element {
  const { kind, status, started, author, paths, isUndone } = operation;
  const Icon = isUndo(operation) ? Undo2 : (ICONS[kind] ?? Terminal);
  // Success is the rule, so only the exceptions get a colour.
  const isRoutine = status === "succeeded";
  const tone = isRoutine ? "neutral" : toneOf(status);

  return (
    <div class="entry">
      <span class={`operation-icon ${tone}`}>
        {status === "running" ? <LoaderCircle class="spinning" /> : <Icon />}
      </span>
      <div>
        <strong class={isUndone ? "clipped undone" : "clipped"}>{headlineOf(operation)}</strong>
        <span class="hint clipped">
          {formatTime(started)} · {printable(author)}
          {!isRoutine && <span class={tone}> · {server?.url ?? statusName(status)}</span>}
          {isUndone && " · Undone"}
          {kind === "command" && paths.length > 0 && ` · ${listFiles(operation)}`}
        </span>
      </div>
    </div>
  );
}

function groupOf({ task, turn }: Pick<Operation, "task" | "turn">): string {
  return JSON.stringify([task?.id, turn?.id]);
}

function idOf({ id }: Operation): string {
  return id;
}
