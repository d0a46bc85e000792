import { Copy } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";

import * as shell from "../shell";
import { type Action, useAction } from "./Notices";

interface Props {
  action: Action;
  look?: "primary" | "danger" | "icon" | "quiet";
  /** The accessible name, where the content does not say enough. */
  label?: string;
  children: ComponentChildren;
}

/**
 * A button that runs an asynchronous action. While the action runs, the button ignores clicks but
 * is not `disabled`, which would take the focus from it.
 */
export function ActionButton({ action, look, label, children }: Props): JSX.Element {
  const { isBusy, run } = useAction();
  return (
    <button
      type="button"
      class={look}
      title={look === "icon" ? label : undefined}
      aria-label={label}
      aria-disabled={isBusy}
      onClick={isBusy ? undefined : () => run(action)}
    >
      {children}
    </button>
  );
}

interface CopyProps {
  label: string;
  /** The text to copy, or a function that fetches it, for a secret that the page must not hold. */
  text: string | (() => Promise<string>);
  look?: "icon";
}

export function CopyButton({ label, text, look }: CopyProps): JSX.Element {
  async function copy(): Promise<string> {
    await shell.copy(typeof text === "string" ? text : await text());
    return "Copied to the clipboard.";
  }

  return (
    <ActionButton action={copy} look={look} label={label}>
      <Copy />
      {look !== "icon" && label}
    </ActionButton>
  );
}
