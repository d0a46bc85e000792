import type { JSX } from "preact";

import { Badge } from "../controls/Badge";
import { Failure } from "../controls/Callout";
import { CodeBlock } from "../controls/CodeBlock";
import { Section } from "../controls/Page";
import type { CallPhase } from "../generated";
import { printable } from "../printable";
import { formatDuration, formatSize, formatTime, sentenceCase } from "../wording";
import { type Call, outcomeName } from "./trace";

const PHASES: CallPhase[] = ["arguments", "run", "render"];

/** Shows one traced call, with the times of its phases and its arguments. */
export function CallDetail({ call }: { call: Call }): JSX.Element {
  return (
    <section class="pane call-detail" aria-label="Call details">
      <header class="cluster spread">
        <h2>{printable(call.tool)}</h2>
        <Badge tone={call.status === "ok" ? "good" : "bad"}>{outcomeName(call.status)}</Badge>
      </header>
      <Failure message={call.failure} />

      <dl class="facts">
        <dt>Time</dt>
        <dd>{formatTime(call.time)}</dd>
        <dt>Client</dt>
        <dd>{printable(call.client)}</dd>
        <dt>Workspace</dt>
        <dd>{printable(call.workspace)}</dd>
        {call.variant !== null && (
          <>
            <dt>Variant</dt>
            <dd>{printable(call.variant)}</dd>
          </>
        )}
        <dt>Result</dt>
        <dd>
          {formatSize(call.bytes)} in {formatDuration(call.durationMs)}
        </dd>
        {call.waitedMs > 0 && (
          <>
            <dt>Approval</dt>
            <dd>Waited {formatDuration(call.waitedMs)} more for you</dd>
          </>
        )}
      </dl>

      <Section title="Phases">
        <PhaseBars call={call} />
      </Section>
      <Section title="Arguments">
        <CodeBlock
          label="Redacted arguments"
          text={JSON.stringify(call.arguments ?? {}, null, 2)}
        />
      </Section>
    </section>
  );
}

/** Draws a bar for each phase, which starts where the bar before it ends. */
function PhaseBars({ call }: { call: Call }): JSX.Element {
  const times = PHASES.map((phase) => call.phases[phase]);
  const sumBefore = (end: number): number =>
    times.slice(0, end).reduce<number>((sum, time) => sum + (time ?? 0), 0);
  const total = Math.max(call.durationMs, sumBefore(times.length), Number.EPSILON);
  const share = (time: number): string => `${(100 * time) / total}%`;

  return (
    <ul class="phases">
      {PHASES.map((phase, index) => {
        const time = times[index];
        return (
          <li key={phase}>
            <span class="hint">{sentenceCase(phase)}</span>
            <span class="track">
              <span style={{ width: share(sumBefore(index)) }} />
              {time !== undefined && <span class="bar" style={{ width: share(time) }} />}
            </span>
            <span class="numeric">{time === undefined ? "–" : formatDuration(time)}</span>
          </li>
        );
      })}
    </ul>
  );
}
