import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";

import { Failure } from "../controls/Callout";
import type { CallStatistics } from "../generated";
import { type Polled, usePolled } from "../polling";
import { printable } from "../printable";
import * as shell from "../shell";
import { formatDuration, formatNumber } from "../wording";
import type { Call } from "./trace";

const STATISTICS_POLL_MS = 3000;

const COLUMNS = [
  { key: "calls", title: "Calls", format: formatNumber },
  { key: "failures", title: "Failures", format: formatNumber },
  { key: "p50Ms", title: "p50", format: formatDuration },
  { key: "p95Ms", title: "p95", format: formatDuration },
] as const;

/** The tab with a sortable table of counts and timings for each tool and variant. */
export function Statistics({ calls }: { calls: Call[] }): JSX.Element {
  const { value: statistics = [], failure } = useStatistics(calls);
  const [sortKey, setSortKey] = useState<(typeof COLUMNS)[number]["key"]>("calls");
  const sorted = [...statistics].sort((one, other) => other[sortKey] - one[sortKey]);

  return (
    <div class="pane column">
      <Failure message={failure} />
      <p class="hint">
        Over the whole trace, in all workspaces. Waiting for your approval does not count.
      </p>
      <table class="card table" aria-label="Statistics">
        <thead>
          <tr>
            <th scope="col">Tool</th>
            <th scope="col">Variant</th>
            {COLUMNS.map(({ key, title }) => (
              <th
                key={key}
                scope="col"
                class="numeric"
                aria-sort={key === sortKey ? "descending" : "none"}
              >
                <button
                  type="button"
                  aria-label={`Sort by ${title}`}
                  onClick={() => setSortKey(key)}
                >
                  {title}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {sorted.map((row) => (
            <tr key={JSON.stringify([row.tool, row.variant])}>
              <th scope="row">
                <code>{printable(row.tool)}</code>
              </th>
              <td class="hint">{printable(row.variant ?? "")}</td>
              {COLUMNS.map(({ key, format }) => (
                <td
                  key={key}
                  class={key === "failures" && row[key] > 0 ? "numeric bad" : "numeric"}
                >
                  {format(row[key])}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/**
 * Loads the statistics. Computing them reads the whole trace file, so they are loaded again only
 * after new calls.
 */
function useStatistics(calls: Call[]): Polled<CallStatistics[]> {
  const latest = useRef(calls);
  latest.current = calls;

  const load = useMemo(() => {
    let known: { calls: Call[]; statistics: CallStatistics[] } | undefined;
    return async () => {
      const counted = latest.current;
      if (known?.calls !== counted) {
        const { statistics } = await shell.ask({ type: "statistics" });
        known = { calls: counted, statistics };
      }
      return known.statistics;
    };
  }, []);

  return usePolled(load, STATISTICS_POLL_MS);
}
