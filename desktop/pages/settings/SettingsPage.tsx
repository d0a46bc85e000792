import { SearchX, SlidersHorizontal } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { Failure } from "../controls/Callout";
import { EmptyState, PageHeader, Section } from "../controls/Page";
import { Select, workspaceOptions } from "../controls/Select";
import type { Setting, WorkspaceOverview } from "../generated";
import { printable } from "../printable";
import { groupSettings, titleOf } from "./groups";
import { SettingRow } from "./SettingRow";
import { useSettings } from "./useSettings";

/** The page that edits config.toml, for all workspaces or for one. */
export function SettingsPage({ workspaces }: { workspaces: WorkspaceOverview[] }): JSX.Element {
  const [chosen, setChosen] = useState("");
  const [search, setSearch] = useState("");

  const paths = workspaces.map(({ path }) => path);
  const scope = paths.includes(chosen) ? chosen : null;
  const { file, settings, failure, change } = useSettings(scope);
  const groups = groupSettings(settings?.filter((setting) => matchesSearch(setting, search)) ?? []);

  return (
    <>
      <PageHeader title="Settings">
        <input
          type="search"
          aria-label="Search settings"
          placeholder="Search settings"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <Select
          label="Applies to"
          value={scope ?? ""}
          options={[{ value: "", text: "All workspaces" }, ...workspaceOptions(paths)]}
          onChoose={setChosen}
        />
      </PageHeader>
      <Failure message={failure} />

      {!settings && failure !== null && (
        <EmptyState
          icon={SlidersHorizontal}
          title="The settings cannot be read"
          advice="Correct config.toml in an editor, and they appear here."
        />
      )}
      {settings && groups.length === 0 && (
        <EmptyState
          icon={SearchX}
          title="No setting matches"
          advice="Try another word, or a key of config.toml."
        />
      )}
      {groups.length > 0 && (
        <div key={scope} class="pane column">
          <p class="hint">
            Saved to <code>{printable(file ?? "")}</code> as you go, with its comments kept. A
            change applies to clients that start afterwards, and to the app’s HTTP endpoints at
            once. A client’s own flags override it.
          </p>
          {groups.map((group) => (
            <Section key={group.title} title={group.title}>
              <ul class="card rows">
                {group.settings.map((setting) => (
                  <SettingRow
                    key={setting.key}
                    setting={setting}
                    fallback={scope === null ? "Default" : "Inherited"}
                    onChange={change}
                  />
                ))}
              </ul>
            </Section>
          ))}
        </div>
      )}
    </>
  );
}

function matchesSearch(setting: Setting, search: string): boolean {
  const text = `${titleOf(setting)} ${setting.key} ${setting.help}`;
  return text.toLowerCase().includes(search.trim().toLowerCase());
}
