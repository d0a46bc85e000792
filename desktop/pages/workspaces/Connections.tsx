import { LoaderCircle } from "lucide-preact";
import type { JSX } from "preact";

import { Badge } from "../controls/Badge";
import { Section } from "../controls/Page";
import type { RuntimeStatus, WorkspaceOverview, WorkspaceStatus } from "../generated";
import { printable } from "../printable";
import { formatCount } from "../wording";
import { activeClients, servingRuntimes } from "./runtimes";

/** Lists the runtimes that serve the workspace, with their clients and indexing progress. */
export function Connections({ workspace }: { workspace: WorkspaceOverview }): JSX.Element {
  const runtimes = servingRuntimes(workspace);
  return (
    <Section title="Clients">
      <ul class="card rows">
        {runtimes.map((runtime) => (
          <Connection key={runtime.pid} runtime={runtime} />
        ))}
        {runtimes.length === 0 && (
          <li class="hint">None is connected. The code is indexed when one is.</li>
        )}
      </ul>
    </Section>
  );
}

function Connection({ runtime }: { runtime: RuntimeStatus }): JSX.Element {
  const [status] = runtime.workspaces;
  const names = runtime.clients.map((client) => {
    const name = printable(client) || "An unnamed client";
    return runtime.idleClients.includes(client) ? `${name} (idle)` : name;
  });
  return (
    <li>
      <span class={activeClients(runtime).length > 0 ? "dot good" : "dot"} />
      <div class="grow">
        <strong>{names.join(", ") || "No client yet"}</strong>
        <p class="hint">
          Process {runtime.pid} · version {printable(runtime.version)}
        </p>
      </div>
      {status && <IndexProgress status={status} />}
      <Badge>{printable(runtime.endpoint)}</Badge>
    </li>
  );
}

function IndexProgress({ status }: { status: WorkspaceStatus }): JSX.Element {
  return (
    <div class="index-progress">
      <span class="cluster">
        {status.isIndexing && <LoaderCircle class="spinning live" />}
        {status.isIndexing ? "Indexing" : "Indexed"}
      </span>
      <p class="hint">
        {formatCount(status.indexedFiles, "file")} · {formatCount(status.indexedSymbols, "symbol")}
      </p>
    </div>
  );
}
