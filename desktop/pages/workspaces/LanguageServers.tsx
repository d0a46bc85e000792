import type { JSX } from "preact";

import { CopyButton } from "../controls/ActionButton";
import { Badge } from "../controls/Badge";
import { Section } from "../controls/Page";
import type { LanguageServer } from "../generated";
import { printable } from "../printable";
import { sentenceCase } from "../wording";

/** Lists the language servers, with the command that installs each missing one. */
export function LanguageServers({ servers }: { servers: LanguageServer[] }): JSX.Element {
  return (
    <Section title="Language servers" hint="They give agents diagnostics, types and definitions.">
      <ul class="card rows">
        {servers.map((server, index) => (
          <ServerRow key={index} server={server} />
        ))}
        {servers.length === 0 && <li class="hint">None. Name one in Settings.</li>}
      </ul>
    </Section>
  );
}

function ServerRow({
  server: { languages, state, install },
}: {
  server: LanguageServer;
}): JSX.Element {
  const names = printable(languages).replaceAll(" ", ", ");
  return (
    <li>
      <div class="grow">
        <p>{names}</p>
        {install !== null && <code class="hint">{printable(install)}</code>}
      </div>
      {install !== null && (
        <CopyButton look="icon" label={`Copy install command for ${names}`} text={install} />
      )}
      <Badge tone={state === "missing" ? "neutral" : "good"}>{sentenceCase(state)}</Badge>
    </li>
  );
}
