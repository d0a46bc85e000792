import type { JSX } from "preact";

import { Callout } from "../controls/Callout";
import { reuseIfEqual, usePolled } from "../polling";
import * as shell from "../shell";
import { inPlainWords } from "../wording";

const PROBLEM_POLL_MS = 2000;
const loadProblem = reuseIfEqual(() => shell.ask({ type: "settingsProblem" }));

/** Warns, on every page, of a mistake in config.toml. */
export function SettingsProblem(): JSX.Element | null {
  const problem = usePolled(loadProblem, PROBLEM_POLL_MS).value?.problem;
  if (!problem) {
    return null;
  }
  return (
    <Callout tone="bad" role="alert">
      <strong>No new client can connect until the settings are corrected</strong>
      <p class="verbatim">{inPlainWords(problem)}</p>
    </Callout>
  );
}
