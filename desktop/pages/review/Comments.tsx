// The comments under the lines of a diff, and the form in which one is written.

import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type ChangeData, getChangeKey } from "react-diff-view";

import { ActionButton } from "../controls/ActionButton";
import { useAction } from "../controls/Notices";
import type { Feedback, LineComment } from "../generated";
import { printable } from "../printable";
import type { ReviewActions } from "./useReview";

/** A comment that is being written. Its text changes in place, so that typing renders nothing. */
export type Draft = LineComment;

interface Props {
  path: string;
  lines: ChangeData[];
  feedback: Feedback[];
  actions: ReviewActions;
  draft: Draft | null;
  onDraft: (draft: Draft | null) => void;
}

/** Begins a comment on a line. What has been typed for another line moves along. */
export function draftOn(path: string, line: ChangeData, earlier: Draft | null): Draft {
  const place = { path, line: lineNumberOf(line), isRemoved: line.type === "delete" };
  return { ...place, code: line.content, text: earlier?.text ?? "" };
}

export function lineNumberOf(line: ChangeData): number {
  return line.type === "normal" ? line.newLineNumber : line.lineNumber;
}

/** Returns what is shown under each line. A comment whose line has gone is only in the summary. */
export function commentsByLine(props: Props): Record<string, JSX.Element[]> {
  const { path, lines, feedback, actions, draft, onDraft } = props;
  const byLine: Record<string, JSX.Element[]> = {};
  function add(line: ChangeData | undefined, element: JSX.Element): void {
    if (line) {
      (byLine[getChangeKey(line)] ??= []).push(element);
    }
  }

  for (const item of feedback) {
    const comment = item.content.type === "comment" ? item.content.comment : undefined;
    if (comment?.path === path) {
      const box = (
        <div key={item.id} class="line-comment">
          <p class="verbatim grow">{printable(comment.text)}</p>
          <Delivery item={item} actions={actions} />
        </div>
      );
      add(findLine(lines, comment), box);
    }
  }
  if (draft?.path === path) {
    const form = <CommentForm key="form" draft={draft} actions={actions} onDraft={onDraft} />;
    add(findLine(lines, draft) ?? lines[0], form);
  }
  return byLine;
}

/** Says whether the agent has been told. Until it has, a comment can be withdrawn. */
export function Delivery({
  item,
  actions,
}: {
  item: Feedback;
  actions: ReviewActions;
}): JSX.Element {
  const { id, content, isDelivered } = item;
  return (
    <>
      <span class="hint delivery">
        {isDelivered ? "The agent was told" : "Waiting for the agent"}
      </span>
      {!isDelivered && content.type === "comment" && (
        <ActionButton look="quiet" action={() => actions.withdraw(id)}>
          Withdraw
        </ActionButton>
      )}
    </>
  );
}

/** Finds the line with the comment's code that is nearest to where that was. */
function findLine(lines: ChangeData[], comment: LineComment): ChangeData | undefined {
  const distance = (line: ChangeData): number => Math.abs(lineNumberOf(line) - comment.line);
  return lines
    .filter(
      ({ type, content }) => content === comment.code && (type === "delete") === comment.isRemoved,
    )
    .sort((one, other) => distance(one) - distance(other))[0];
}

function CommentForm({
  draft,
  actions,
  onDraft,
}: Pick<Props, "actions" | "onDraft"> & { draft: Draft }): JSX.Element {
  const { isBusy, run } = useAction();
  const field = useRef<HTMLTextAreaElement>(null);
  useEffect(() => field.current?.focus({ preventScroll: draft.text !== "" }), [draft]);

  function send(event: Event): void {
    event.preventDefault();
    if (!isBusy) {
      run(async () => {
        await actions.comment(draft);
        onDraft(null);
      });
    }
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Escape") {
      onDraft(null);
    } else if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      send(event);
    }
  }

  return (
    <form class="line-comment" onSubmit={send}>
      <textarea
        ref={field}
        aria-label="Comment"
        placeholder="Tell the agent. Enter sends, and Shift+Enter begins a new line."
        defaultValue={draft.text}
        onInput={(event) => (draft.text = event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <button type="submit" class="primary">
        Send
      </button>
      <button type="button" onClick={() => onDraft(null)}>
        Cancel
      </button>
    </form>
  );
}
