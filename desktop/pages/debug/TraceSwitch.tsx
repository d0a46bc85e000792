import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { useAction } from "../controls/Notices";
import { sentenceCase } from "../wording";

const LEVELS = {
  off: "Record nothing",
  basic: "Record calls with the names of their arguments",
  detailed: "Record calls with their arguments, secrets redacted",
};

interface Props {
  level: string;
  onChoose: (level: string) => Promise<void>;
}

/** The radio buttons for the trace level. A new choice is shown while it is being saved. */
export function TraceSwitch({ level, onChoose }: Props): JSX.Element {
  const { isBusy, run } = useAction();
  const [chosen, setChosen] = useState(level);
  const shown = isBusy ? chosen : level;

  function choose(next: string): void {
    setChosen(next);
    run(() => onChoose(next));
  }

  return (
    <div class="cluster" role="radiogroup" aria-label="Trace">
      <span class="hint">Trace</span>
      <div class="segmented">
        {Object.entries(LEVELS).map(([value, meaning]) => (
          <label key={value} title={meaning}>
            <input
              type="radio"
              name="trace"
              value={value}
              checked={value === shown}
              onChange={() => choose(value)}
            />
            <span>{sentenceCase(value)}</span>
          </label>
        ))}
      </div>
    </div>
  );
}
