import type { JSX } from "preact";

import { Failure } from "../controls/Callout";
import { Section } from "../controls/Page";
import type { WorkspaceOverview } from "../generated";
import { printable } from "../printable";
import { SettingRow } from "../settings/SettingRow";
import { effectiveValue, useSettings } from "../settings/useSettings";
import { servingRuntimes } from "./runtimes";

const ACCESS_KEYS = ["tier", "network", "confirm"] as const;

/** The settings that limit agents, each with a warning if a runtime is using another value. */
export function Access({ workspace }: { workspace: WorkspaceOverview }): JSX.Element {
  const { settings, failure, change } = useSettings(workspace.path);
  const statuses = servingRuntimes(workspace).flatMap((runtime) => runtime.workspaces);

  const rows = ACCESS_KEYS.map((key) => {
    const setting = settings?.find((candidate) => candidate.key === key);
    if (!setting) {
      return null;
    }
    const otherValues = new Set(statuses.map((status) => status[key]));
    otherValues.delete(effectiveValue(setting) ?? "");
    return (
      <SettingRow key={key} setting={setting} fallback="Inherited" onChange={change}>
        {otherValues.size > 0 && (
          <p class="caution small">
            Running with “{printable([...otherValues].join("” and “"))}”. A client gets a change
            when it next starts, and may have defaults and flags of its own.
          </p>
        )}
      </SettingRow>
    );
  });

  return (
    <Section title="Access">
      <Failure message={failure} />
      {settings && <ul class="card rows">{rows}</ul>}
    </Section>
  );
}
