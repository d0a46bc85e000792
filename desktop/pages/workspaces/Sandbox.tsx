import type { JSX } from "preact";

import { Callout } from "../controls/Callout";
import { Checklist } from "../controls/Checklist";
import { Section } from "../controls/Page";
import type { WorkspaceStatus } from "../generated";
import { printable } from "../printable";
import { sentenceCase } from "../wording";

const MECHANISMS: Partial<Record<string, string>> = {
  namespaces: "Commands are confined by Linux namespaces.",
  landlock: "Commands are confined by Landlock.",
  seatbelt: "Commands are confined by Seatbelt.",
  off: "The sandbox is off: commands run with all your rights.",
  unavailable: "No sandbox works on this machine, so commands are refused.",
};

/** Shows how commands are confined, and which guarantees hold on this machine. */
export function Sandbox({ status }: { status: WorkspaceStatus }): JSX.Element {
  const { sandbox, guarantees, shortfall } = status;
  return (
    <Section title="Sandbox">
      <div class="card padded">
        <strong>{MECHANISMS[sandbox] ?? sentenceCase(sandbox)}</strong>
        <Checklist label="Guarantees" items={guarantees} unmet="lacking" />
        {shortfall !== null && (
          <Callout tone="caution">
            <p class="verbatim">{printable(shortfall)}</p>
          </Callout>
        )}
      </div>
    </Section>
  );
}
