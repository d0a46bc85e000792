import { ChevronRight } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { Badge, toneOf } from "../controls/Badge";
import { Checklist } from "../controls/Checklist";
import type { Task } from "../generated";
import { printable } from "../printable";
import { statusName } from "../wording";

/** The task starts unfolded only in a window that is tall enough for the timeline as well. */
const TALL_WINDOW = "(min-height: 680px)";

/** A foldable summary of the active task, with its criteria and what blocks its completion. */
export function TaskSummary({ task }: { task: Task }): JSX.Element {
  const { goal, status, criteria } = task;
  const [isUnfolded, setUnfolded] = useState(() => matchMedia(TALL_WINDOW).matches);
  const met = criteria.filter(([, isMet]) => isMet).length;

  return (
    <section class="task" aria-label="Active task">
      <button type="button" aria-expanded={isUnfolded} onClick={() => setUnfolded(!isUnfolded)}>
        <ChevronRight class="chevron" />
        <strong class={isUnfolded ? "grow" : "grow clipped"}>{printable(goal)}</strong>
        <span class="hint">
          {met} of {criteria.length} met
        </span>
        <Badge tone={toneOf(status)}>{statusName(status)}</Badge>
      </button>

      {isUnfolded && <TaskColumns task={task} />}
    </section>
  );
}

/** A task's criteria, beside what blocks it while it is active and what the agent has noted. */
export function TaskColumns({ task }: { task: Task }): JSX.Element {
  const { status, criteria, blockers, amendments } = task;
  const hasEnded = ["completed", "failed", "cancelled"].includes(status);
  return (
    <div class="task-columns" tabIndex={0}>
      <div>
        <h3>Criteria</h3>
        <Checklist label="Criteria" items={criteria} unmet="pending" />
      </div>
      {!hasEnded && <Remarks title="What blocks the gate" remarks={blockers} />}
      {amendments.length > 0 && <Remarks title="The agent’s notes" remarks={amendments} />}
    </div>
  );
}

function Remarks({ title, remarks }: { title: string; remarks: string[] }): JSX.Element {
  return (
    <div>
      <h3>{title}</h3>
      {remarks.length === 0 && <p class="hint">Nothing.</p>}
      <ul class="bullets" aria-label={title}>
        {remarks.map((remark, index) => (
          <li key={index}>{printable(remark)}</li>
        ))}
      </ul>
    </div>
  );
}
