import type { JSX } from "preact";

import { Failure } from "../controls/Callout";
import { PageHeader, Section } from "../controls/Page";
import type { Overview, WorkspaceOverview } from "../generated";
import { usePolled } from "../polling";
import * as shell from "../shell";
import { formatCount } from "../wording";
import { AddWorkspace } from "../workspaces/AddWorkspace";
import { FoundClients } from "./FoundClients";
import { LanguageServers } from "./LanguageServers";

interface Props {
  overview: Overview;
  workspace: WorkspaceOverview | undefined;
}

function loadServers(): Promise<shell.ReplyTo<"languageServers">> {
  return shell.ask({ type: "languageServers" });
}

/** The page of the first start, which connects clients and installs language servers. */
export function SetupPage({ overview, workspace }: Props): JSX.Element {
  const { value, failure } = usePolled(loadServers, null);
  const known = overview.workspaces.length;

  return (
    <>
      <PageHeader title="Set-up" />
      <div class="pane column">
        <FoundClients workspace={workspace?.path ?? null} />
        <Section
          title="Projects"
          hint="A project appears by itself once an agent works in it. Add one to set its limits first."
        >
          <div class="card padded cluster spread">
            <span class="hint">{known > 0 ? formatCount(known, "project") : "None yet"}</span>
            <AddWorkspace />
          </div>
        </Section>
        <Failure message={failure} />
        {value && (
          <LanguageServers servers={value.servers} installations={overview.installations} />
        )}
      </div>
    </>
  );
}
