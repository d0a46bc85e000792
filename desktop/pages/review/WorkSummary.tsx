// The top of a review: what was asked, how it was checked, and what the person has said.

import { CircleCheck, CircleX, Info, MessageSquare, TriangleAlert, Undo2 } from "lucide-preact";
import type { JSX } from "preact";

import { TaskColumns } from "../activity/TaskSummary";
import { ActionButton } from "../controls/ActionButton";
import { Badge, toneOf } from "../controls/Badge";
import { Callout } from "../controls/Callout";
import { Section } from "../controls/Page";
import type { EvidenceItem, Feedback, Review, Work, WorkChanges } from "../generated";
import { printable } from "../printable";
import { formatTime, statusName, titleOf } from "../wording";
import { Delivery } from "./Comments";
import type { ReviewActions } from "./useReview";

const ICONS = { good: CircleCheck, bad: CircleX, caution: TriangleAlert, neutral: Info };

const KEYS = {
  "J K": "file",
  "N P": "hunk",
  "↓ ↑": "line",
  C: "comment",
  V: "viewed",
  R: "revert hunk",
  "Shift R": "revert file",
  U: "bring back",
  S: "side by side",
};

interface Props {
  work: Work;
  changes: WorkChanges;
  review: Review;
  actions: ReviewActions;
}

export function WorkSummary({ work, changes, review, actions }: Props): JSX.Element {
  const { title, client, latestChange } = work;
  const { task, evidence, feedback } = review;

  return (
    <div class="work-summary">
      <header>
        <h2 class="verbatim">{titleOf(title)}</h2>
        <p class="cluster hint">
          {task && <Badge tone={toneOf(task.status)}>{statusName(task.status)}</Badge>}
          {client && `${printable(client)} · `}last change {formatTime(latestChange)}
        </p>
      </header>
      {task && <TaskColumns task={task} />}

      <ul class="evidence card" aria-label="Evidence">
        {evidence.map((item, index) => (
          <EvidenceRow key={index} item={item} />
        ))}
      </ul>

      {feedback.length > 0 && (
        <Section title="Your comments and reverts">
          <ul class="card rows">
            {feedback.map((item) => (
              <FeedbackRow key={item.id} item={item} actions={actions} />
            ))}
          </ul>
        </Section>
      )}
      {changes.notes.length > 0 && (
        <Callout tone="neutral">
          <p class="verbatim">{printable(changes.notes.join("\n"))}</p>
        </Callout>
      )}

      {changes.files.length === 0 ? (
        <p class="hint">No change to a file is left of this work.</p>
      ) : (
        <p class="keys hint">
          <span>Click a line’s number to comment.</span>
          {Object.entries(KEYS).map(([keys, meaning]) => (
            <span key={keys}>
              <kbd>{keys}</kbd> {meaning}
            </span>
          ))}
        </p>
      )}
    </div>
  );
}

function EvidenceRow({ item: { tone, text, details } }: { item: EvidenceItem }): JSX.Element {
  const Icon = ICONS[tone];
  return (
    <li>
      <Icon class={tone} />
      {details.length === 0 ? (
        <span>{printable(text)}</span>
      ) : (
        <details class="grow" open={tone === "bad"}>
          <summary>{printable(text)}</summary>
          <pre class="hint verbatim">{printable(details.join("\n"))}</pre>
        </details>
      )}
    </li>
  );
}

function FeedbackRow({ item, actions }: { item: Feedback; actions: ReviewActions }): JSX.Element {
  const { content, isUndone } = item;
  if (content.type === "comment") {
    const { path, line, text } = content.comment;
    return (
      <li>
        <MessageSquare class="neutral" />
        <p class="grow verbatim">
          <code class="hint">{printable(`${path}:${line}`)}</code> {printable(text)}
        </p>
        <Delivery item={item} actions={actions} />
      </li>
    );
  }

  return (
    <li>
      <Undo2 class="neutral" />
      <p class={isUndone ? "grow undone" : "grow"}>Reverted {printable(content.subject)}</p>
      {isUndone ? (
        <span class="hint delivery">Brought back</span>
      ) : (
        <Delivery {...{ item, actions }} />
      )}
      {!isUndone && content.type === "revert" && (
        <ActionButton look="quiet" action={() => actions.bringBack(content.mutationId)}>
          Bring back
        </ActionButton>
      )}
    </li>
  );
}
