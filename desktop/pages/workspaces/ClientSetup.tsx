import type { JSX } from "preact";
import { useCallback, useState } from "preact/hooks";

import { CopyButton } from "../controls/ActionButton";
import { Failure } from "../controls/Callout";
import { CodeBlock } from "../controls/CodeBlock";
import { Section } from "../controls/Page";
import { Select } from "../controls/Select";
import { usePolled } from "../polling";
import { printable } from "../printable";
import * as shell from "../shell";

/** Shows the configuration that connects a chosen MCP client to the workspace. */
export function ClientSetup({ path }: { path: string }): JSX.Element {
  const load = useCallback(() => shell.ask({ type: "clients", workspace: path }), [path]);
  const { value, failure } = usePolled(load, null);
  const [chosen, setChosen] = useState<string>();

  const clients = value?.clients ?? [];
  const setup = clients.find(({ client }) => client === chosen) ?? clients[0];

  return (
    <Section title="Connect a client here only" hint="Set-up connects one for all your projects.">
      <Failure message={failure} />
      {setup && (
        <div class="card padded">
          <div class="cluster spread">
            <Select
              label="Client"
              value={setup.client}
              options={clients.map(({ client, title }) => ({ value: client, text: title }))}
              onChoose={setChosen}
            />
            <CopyButton label="Copy configuration" text={setup.text} />
          </div>
          <p class="hint">
            Add this to <code>{printable(setup.file)}</code>, or run{" "}
            <code>{printable(setup.command)}</code> in the folder.
          </p>
          <CodeBlock label="Client configuration" text={setup.text} />
        </div>
      )}
    </Section>
  );
}
