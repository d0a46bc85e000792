import { Timer } from "lucide-preact";
import type { JSX } from "preact";

import { ActionButton } from "../controls/ActionButton";
import { Badge } from "../controls/Badge";
import { CodeBlock } from "../controls/CodeBlock";
import { DiffView } from "../diff/DiffView";
import type { ApprovalRequest } from "../generated";
import { useNow } from "../polling";
import { printable } from "../printable";
import * as shell from "../shell";
import { sentenceCase } from "../wording";

/** The countdown is highlighted once no more than this is left. */
const URGENT_SECONDS = 15;

/** Shows a request in full. The person can deny it here, but allow it only in its dialog. */
export function WaitingRequest({ request }: { request: ApprovalRequest }): JSX.Element {
  const { id, workspace, remote, consequences, categories, undoable, command, diff, rule } =
    request;
  const client = printable(request.client);
  const tool = printable(request.tool);

  async function deny(): Promise<string> {
    await shell.deny(id);
    return "Denied.";
  }

  return (
    <article class="request card padded" aria-label={`Request for ${tool}`}>
      <header class="pane-header">
        <div>
          <h2>
            {request.isOwn ? "Confirm your own" : `${client} asks to use`} <code>{tool}</code>
          </h2>
          <code class="hint">{printable(workspace)}</code>
        </div>
        <div class="cluster">
          <TimeLeft expiresAt={request.expiresAt} />
          <ActionButton look="danger" action={deny}>
            Deny
          </ActionButton>
          <ActionButton look="primary" action={() => shell.review(id)}>
            Open the dialog
          </ActionButton>
        </div>
      </header>

      <div class="cluster">
        {undoable ? (
          <Badge tone="good">Can be undone</Badge>
        ) : (
          <Badge tone="bad">Cannot be undone</Badge>
        )}
        {remote && <Badge tone="caution">From another machine</Badge>}
        {categories.map((category) => (
          <Badge key={category}>{sentenceCase(category)}</Badge>
        ))}
      </div>
      <ul class="bullets" aria-label="Consequences">
        {consequences
          .trim()
          .split("\n")
          .map((effect, index) => (
            <li key={index}>{printable(effect)}</li>
          ))}
      </ul>
      {command !== null && <CodeBlock label="Command" text={command} />}
      {rule !== null && (
        <p class="hint">The dialog also offers a lasting rule: {printable(rule)}</p>
      )}
      {diff && <DiffView diff={diff} />}
    </article>
  );
}

function TimeLeft({ expiresAt }: { expiresAt: string }): JSX.Element {
  const seconds = Math.max(0, Math.ceil((Date.parse(expiresAt) - useNow()) / 1000));
  return (
    <span class={`time-left ${seconds <= URGENT_SECONDS ? "bad" : "hint"}`} role="timer">
      <Timer />
      {seconds} s left
    </span>
  );
}
