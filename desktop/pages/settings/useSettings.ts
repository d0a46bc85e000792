// Reads and changes one part of config.toml: the global settings, or a workspace's own.

import { useMemo } from "preact/hooks";

import type { Setting } from "../generated";
import { reuseIfEqual, usePolled } from "../polling";
import * as shell from "../shell";

/** The settings are polled, because the file may also be changed in an editor. */
const SETTINGS_POLL_MS = 5000;

/** Saves a setting, or with null removes its key. It resolves when the file has been read back. */
export type ChangeSetting = (key: string, values: string[] | null) => Promise<void>;

export interface Settings {
  file: string | undefined;
  settings: Setting[] | undefined;
  failure: string | null;
  change: ChangeSetting;
}

/** Loads a workspace's own settings, or the global ones if `workspace` is null. */
export function useSettings(workspace: string | null): Settings {
  const load = useMemo(
    () => reuseIfEqual(() => shell.ask({ type: "settings", workspace })),
    [workspace],
  );
  const { value, failure, refresh } = usePolled(load, SETTINGS_POLL_MS);

  async function change(key: string, values: string[] | null): Promise<void> {
    const isTrace = key === "trace" && workspace === null;
    if (isTrace) {
      // Unlike `changeSetting`, this query also reaches the runtimes that are running.
      await shell.perform({ type: "setTrace", level: values?.[0] ?? "off" });
    }
    if (!isTrace || values === null) {
      const change = { key, values: values ?? [], mayBeEmpty: values !== null };
      await shell.perform({ type: "changeSetting", workspace, ...change });
    }
    await refresh();
  }

  return { file: value?.file, settings: value?.settings, failure, change };
}

/** Returns the value in effect for a setting that is not a list. */
export function effectiveValue(setting: Setting): string | undefined {
  return setting.values[0] ?? setting.inherited[0];
}
