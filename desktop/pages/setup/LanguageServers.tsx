import { LoaderCircle } from "lucide-preact";
import type { JSX } from "preact";

import { ActionButton, CopyButton } from "../controls/ActionButton";
import { Badge } from "../controls/Badge";
import { CodeBlock } from "../controls/CodeBlock";
import { Section } from "../controls/Page";
import type { LanguageServer, ServerInstallation } from "../generated";
import { printable } from "../printable";
import * as shell from "../shell";
import { sentenceCase, withoutCode } from "../wording";

interface Props {
  servers: LanguageServer[];
  installations: ServerInstallation[];
}

/** Lists the language servers, with a button or a command that installs each missing one. */
export function LanguageServers({ servers, installations }: Props): JSX.Element {
  return (
    <Section
      title="Language servers"
      hint="They give agents diagnostics, types and definitions. Install those of your languages."
    >
      <ul class="card rows">
        {servers.map((server) => (
          <ServerRow
            key={server.languages}
            server={server}
            installation={installations.find(({ language }) => language === server.installableAs)}
          />
        ))}
      </ul>
    </Section>
  );
}

interface RowProps {
  server: LanguageServer;
  installation: ServerInstallation | undefined;
}

function ServerRow({ server, installation }: RowProps): JSX.Element {
  const { install, installableAs } = server;
  const names = printable(server.languages).replaceAll(" ", ", ");
  const output = installation?.output ?? [];

  function control(): JSX.Element {
    if (installation?.state === "running") {
      return (
        <span class="cluster live" role="status">
          <LoaderCircle class="spinning" />
          Installing
        </span>
      );
    }
    // The list of servers is not looked up again at once.
    const state = installation?.state === "succeeded" ? "installed" : server.state;
    if (state === "missing" && installableAs !== null) {
      return (
        <ActionButton label={`Install ${names}`} action={() => shell.installServer(installableAs)}>
          Install
        </ActionButton>
      );
    }
    return <Badge tone={state === "missing" ? "neutral" : "good"}>{sentenceCase(state)}</Badge>;
  }

  const command = installableAs === null ? install : null;
  return (
    <li class="server">
      <div class="grow">
        <p>{names}</p>
        {command !== null && <code class="hint">{printable(command)}</code>}
        {installation?.state === "running" && (
          <code class="hint clipped">{printable(output.at(-1) ?? "Starting…")}</code>
        )}
        {installation?.state === "failed" && (
          <>
            <p class="bad small">It could not be installed.</p>
            <CodeBlock label="Installer’s output" text={output.map(withoutCode).join("\n")} />
          </>
        )}
      </div>
      {command !== null && (
        <CopyButton look="icon" label={`Copy install command for ${names}`} text={command} />
      )}
      {control()}
    </li>
  );
}
