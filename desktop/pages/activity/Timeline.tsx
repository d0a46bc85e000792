import { FileDiff, ListChecks, LoaderCircle, type LucideIcon, Terminal } from "lucide-preact";
import type { JSX } from "preact";

import { toneOf } from "../controls/Badge";
import { Listbox } from "../controls/Listbox";
import type { Operation } from "../generated";
import { printable } from "../printable";
import { formatCount, formatTime, sentenceCase } from "../wording";

const KINDS: Partial<Record<string, { name: string; Icon: LucideIcon }>> = {
  mutation: { name: "Change", Icon: FileDiff },
  command: { name: "Command", Icon: Terminal },
  validation: { name: "Validation", Icon: ListChecks },
};

interface Props {
  operations: Operation[];
  selected: Operation | undefined;
  onSelect: (id: string) => void;
}

/** The list of a workspace's operations, newest first. */
export function Timeline({ operations, selected, onSelect }: Props): JSX.Element {
  return (
    <Listbox
      label="Timeline"
      items={operations}
      rowHeight={56}
      keyOf={({ id }) => id}
      selected={selected}
      onSelect={({ id }) => onSelect(id)}
    >
      {(operation) => <OperationRow operation={operation} />}
    </Listbox>
  );
}

export function kindName({ kind }: Operation): string {
  return KINDS[kind]?.name ?? sentenceCase(kind);
}

function OperationRow({ operation }: { operation: Operation }): JSX.Element {
  const { kind, status, summary, started, changedFiles } = operation;
  const Icon = KINDS[kind]?.Icon ?? Terminal;
  // Success is the rule, so only the exceptions get a colour.
  const isRoutine = status === "succeeded";
  const tone = isRoutine ? "neutral" : toneOf(status);

  return (
    <div class="entry">
      <span class={`operation-icon ${tone}`}>
        {status === "running" ? <LoaderCircle class="spinning" /> : <Icon />}
      </span>
      <div>
        <strong class="clipped">{printable(summary)}</strong>
        <span class="hint clipped">
          {formatTime(started)} ·{" "}
          <span class={tone}>{isRoutine ? kindName(operation) : sentenceCase(status)}</span>
          {changedFiles > 0 && ` · ${formatCount(changedFiles, "file")}`}
        </span>
      </div>
    </div>
  );
}
