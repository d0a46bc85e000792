import type { JSX } from "preact";

import { ActionButton } from "../controls/ActionButton";
import { Section } from "../controls/Page";
import type { Grant } from "../generated";
import { printable } from "../printable";
import * as shell from "../shell";
import { formatTime } from "../wording";

interface GrantsProps {
  grants: Grant[];
  onChanged: () => Promise<void>;
}

/** The list of the remote clients that may use a route of the gateway. */
export function Grants({ grants, onChanged }: GrantsProps): JSX.Element {
  async function revoke(id: string): Promise<string> {
    await shell.perform({ type: "revokeGrant", id });
    await onChanged();
    return "Revoked. Its next request is refused.";
  }

  return (
    <Section title="Remote clients">
      <ul class="card rows">
        {grants.map(({ id, workspace, client, redirectHost, tier, refreshed }) => (
          <li key={id}>
            <div class="grow">
              <p>
                {printable(client)} at {redirectHost} has the {tier} tier
              </p>
              <p class="hint">
                <code>{printable(workspace)}</code> · last token {formatTime(refreshed)}
              </p>
            </div>
            <ActionButton label={`Revoke ${printable(client)}`} action={() => revoke(id)}>
              Revoke
            </ActionButton>
          </li>
        ))}
        {grants.length === 0 && (
          <li class="hint">None. A client that you let into the gateway can be revoked here.</li>
        )}
      </ul>
    </Section>
  );
}
