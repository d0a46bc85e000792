import { Circle, CircleCheck, CircleX } from "lucide-preact";
import type { JSX } from "preact";

import { printable } from "../printable";

interface Props {
  label: string;
  /** The text of each item, paired with whether the item is met. */
  items: [string, boolean][];
  /** Whether an unmet item is shown as still to come, or as a shortcoming. */
  unmet: "pending" | "lacking";
}

export function Checklist({ label, items, unmet }: Props): JSX.Element {
  const unmetIcon = unmet === "pending" ? <Circle class="hint" /> : <CircleX class="caution" />;
  return (
    <ul class="checklist" aria-label={label}>
      {items.map(([text, holds], index) => (
        <li key={index}>
          {holds ? <CircleCheck class="good" /> : unmetIcon}
          <span class="unseen">{holds ? "Met: " : "Not met: "}</span>
          <span>{printable(text)}</span>
        </li>
      ))}
    </ul>
  );
}
