import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { ActionButton, CopyButton } from "../controls/ActionButton";
import { Badge } from "../controls/Badge";
import { Failure } from "../controls/Callout";
import { useAction } from "../controls/Notices";
import { Section } from "../controls/Page";
import type { EndpointOverview, WorkspaceOverview } from "../generated";
import * as shell from "../shell";

/** Starts or stops the workspace's HTTP endpoint, and offers its URL and token to copy. */
export function HttpEndpoint({ workspace }: { workspace: WorkspaceOverview }): JSX.Element {
  const { path, endpoint, suggestedPort } = workspace;
  return (
    <Section
      title="HTTP endpoint"
      hint="For clients that connect by URL. It restarts when a setting changes, which ends its commands."
    >
      <div class="card padded">
        {endpoint ? (
          <Started path={path} endpoint={endpoint} />
        ) : (
          <Stopped path={path} suggestion={suggestedPort} />
        )}
      </div>
    </Section>
  );
}

function Started({ path, endpoint }: { path: string; endpoint: EndpointOverview }): JSX.Element {
  const url = `http://127.0.0.1:${endpoint.port}/mcp`;
  const token = async (): Promise<string> => (await shell.ask({ type: "token" })).token;

  return (
    <>
      <div class="cluster spread">
        <code>{url}</code>
        {endpoint.isRunning && <Badge tone="good">Running</Badge>}
        {!endpoint.isRunning && (
          <Badge tone="caution">{endpoint.failure === null ? "Starting" : "Not running"}</Badge>
        )}
      </div>
      <Failure message={endpoint.failure} />
      <div class="cluster">
        <CopyButton label="Copy URL" text={url} />
        <CopyButton label="Copy token" text={token} />
        <span class="grow" />
        <ActionButton look="danger" action={() => shell.setEndpoint(path, null)}>
          Stop endpoint
        </ActionButton>
      </div>
    </>
  );
}

function Stopped({ path, suggestion }: { path: string; suggestion: number }): JSX.Element {
  const [typed, setTyped] = useState<string>();
  const { run } = useAction();
  const port = typed ?? String(suggestion);

  function onSubmit(event: Event): void {
    event.preventDefault();
    run(() => shell.setEndpoint(path, Number(port)));
  }

  return (
    <form class="cluster spread" onSubmit={onSubmit}>
      <label class="cluster">
        Port
        <input
          class="port"
          type="number"
          required
          min={1}
          max={65535}
          value={port}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </label>
      <button type="submit">Start endpoint</button>
    </form>
  );
}
