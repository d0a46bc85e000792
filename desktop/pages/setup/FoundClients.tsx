import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { ActionButton } from "../controls/ActionButton";
import { Badge } from "../controls/Badge";
import { Failure } from "../controls/Callout";
import { Section } from "../controls/Page";
import type { FoundClient } from "../generated";
import { reuseIfEqual, usePolled } from "../polling";
import { printable } from "../printable";
import * as shell from "../shell";

const CLIENTS_POLL_MS = 5000;
const loadClients = reuseIfEqual(() => shell.ask({ type: "foundClients" }));

/** Lists the clients on this machine, each with a button that connects it. */
export function FoundClients({ workspace }: { workspace: string | null }): JSX.Element {
  const { value, failure, refresh } = usePolled(loadClients, CLIENTS_POLL_MS);
  return (
    <Section
      title="Connect your agents"
      hint="A client gets Workgate’s tools without asking about each call, and hooks by which its own edits can be reviewed and undone."
    >
      <Failure message={failure} />
      {value && (
        <ul class="card rows">
          {value.clients.map((found) => (
            <ClientRow key={found.client} found={found} workspace={workspace} onChanged={refresh} />
          ))}
          {value.clients.length === 0 && (
            <li class="hint">
              No client was found. Install one, such as Claude Code, Codex or Gemini CLI.
            </li>
          )}
        </ul>
      )}
    </Section>
  );
}

interface RowProps {
  found: FoundClient;
  workspace: string | null;
  onChanged: () => Promise<void>;
}

function ClientRow({ found, workspace, onChanged }: RowProps): JSX.Element {
  const { client, title, isSetUp, needsFolder } = found;
  const [report, setReport] = useState<string[]>([]);

  async function connect(): Promise<void> {
    const { files, remarks } = await shell.ask({ type: "connect", client, workspace });
    setReport([`Restart ${title} to finish.`, ...remarks, `Changed: ${files.join(", ")}`]);
    await onChanged();
  }

  return (
    <li>
      <div class="grow">
        <strong>{title}</strong>
        {needsFolder && !isSetUp && (
          <p class="hint">
            It will serve {printable(workspace ?? "one project, so add that first")}.
          </p>
        )}
        {report.map((line) => (
          <p key={line} class="hint">
            {printable(line)}
          </p>
        ))}
      </div>
      {isSetUp ? (
        <Badge tone="good">Set up</Badge>
      ) : (
        <ActionButton look="primary" label={`Connect ${title}`} action={connect}>
          Connect
        </ActionButton>
      )}
    </li>
  );
}
