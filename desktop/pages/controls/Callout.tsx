import { CircleAlert, Info, TriangleAlert } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";

import { inPlainWords } from "../wording";

const ICONS = { neutral: Info, caution: TriangleAlert, bad: CircleAlert };

interface Props {
  tone: keyof typeof ICONS;
  role?: "alert";
  children: ComponentChildren;
}

/** A box with an icon, which sets a message apart from the page. */
export function Callout({ tone, role, children }: Props): JSX.Element {
  const Icon = ICONS[tone];
  return (
    <div class={`callout ${tone}`} role={role}>
      <Icon />
      <div>{children}</div>
    </div>
  );
}

/** Shows an error message as an alert, or nothing if the message is null. */
export function Failure({ message }: { message: string | null }): JSX.Element | null {
  if (message === null) {
    return null;
  }
  return (
    <Callout tone="bad" role="alert">
      <p class="verbatim">{inPlainWords(message)}</p>
    </Callout>
  );
}
