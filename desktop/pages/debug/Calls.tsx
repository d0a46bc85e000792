import { SearchX } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { Listbox } from "../controls/Listbox";
import { EmptyState } from "../controls/Page";
import { type Option, plainOptions, Select, workspaceOptions } from "../controls/Select";
import { printable } from "../printable";
import { folderName, formatCount, formatDuration, formatNumber, formatTime } from "../wording";
import { CallDetail } from "./CallDetail";
import {
  ANY_FAILURE,
  type Call,
  type Filter,
  filterChoices,
  matchesFilter,
  NO_FILTER,
  outcomeName,
} from "./trace";

interface Props {
  calls: Call[];
  filter: Filter;
  onFilter: (filter: Filter) => void;
}

/** The tab that lists the traced calls, with filters and the selected call's details. */
export function Calls({ calls, filter, onFilter }: Props): JSX.Element {
  const shown = useMemo(() => calls.filter((call) => matchesFilter(call, filter)), [calls, filter]);
  const choices = useMemo(() => filterChoices(calls), [calls]);

  // Until the person picks a call, the newest is shown.
  const [picked, setPicked] = useState<Call>();
  const selected = picked && matchesFilter(picked, filter) ? picked : shown[0];

  const select = (field: keyof Filter, all: string, options: Option[]): JSX.Element => (
    <Select
      label={`Filter by ${field}`}
      value={filter[field]}
      options={[{ value: "", text: all }, ...options]}
      onChoose={(value) => onFilter({ ...filter, [field]: value })}
    />
  );

  return (
    <>
      <div class="filters cluster">
        {select("tool", "All tools", plainOptions(choices.tool))}
        {select("status", "All statuses", [
          { value: ANY_FAILURE, text: "Any failure" },
          ...choices.status.map((value) => ({ value, text: outcomeName(value) })),
        ])}
        {select("workspace", "All workspaces", workspaceOptions(choices.workspace))}
        <span class="grow" />
        <span class="hint">
          {shown.length < calls.length && `${formatNumber(shown.length)} of `}
          {formatCount(calls.length, "call")}
        </span>
      </div>

      {selected ? (
        <div class="split calls">
          <div class="call-list">
            <div class="call call-heading" aria-hidden>
              <span>Time</span>
              <span>Tool</span>
              <span class="wide-only">Workspace</span>
              <span>Status</span>
              <span class="numeric">Duration</span>
            </div>
            <Listbox
              key={JSON.stringify(filter)}
              label="Calls"
              items={shown}
              rowHeight={30}
              keyOf={serialOf}
              selected={selected}
              onSelect={setPicked}
            >
              {(call) => (
                <CallRow call={call} folder={folderName(call.workspace, choices.workspace)} />
              )}
            </Listbox>
          </div>
          <CallDetail call={selected} />
        </div>
      ) : (
        <EmptyState icon={SearchX} title="No call matches" advice="Widen the filters to see more.">
          <button type="button" onClick={() => onFilter(NO_FILTER)}>
            Clear filters
          </button>
        </EmptyState>
      )}
    </>
  );
}

function CallRow({ call, folder }: { call: Call; folder: string }): JSX.Element {
  return (
    <div class="call">
      <span class="hint clipped">{formatTime(call.time)}</span>
      <code class="clipped">
        {printable(call.tool)}
        {call.variant !== null && <span class="hint"> {printable(call.variant)}</span>}
      </code>
      <span class="hint clipped wide-only">{folder}</span>
      <span class={`clipped ${call.status === "ok" ? "hint" : "bad"}`}>
        {outcomeName(call.status)}
      </span>
      <span class="numeric clipped">{formatDuration(call.durationMs)}</span>
    </div>
  );
}

function serialOf(call: Call): number {
  return call.serial;
}
