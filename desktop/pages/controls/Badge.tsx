import type { ComponentChildren, JSX } from "preact";

/** The meaning of a colour. Each tone is also the name of a CSS class. */
export type Tone = "neutral" | "good" | "bad" | "caution" | "live";

const STATUS_TONES: Partial<Record<string, Tone>> = {
  ok: "good",
  pass: "good",
  succeeded: "good",
  completed: "good",
  fail: "bad",
  failed: "bad",
  timeout: "bad",
  blocked: "caution",
  inconclusive: "caution",
  outcome_unknown: "caution",
  running: "live",
  validating: "live",
};

/** Returns the tone for the status of an operation, a stage or a task. */
export function toneOf(status: string): Tone {
  return STATUS_TONES[status] ?? "neutral";
}

interface Props {
  tone?: Tone;
  children: ComponentChildren;
}

export function Badge({ tone = "neutral", children }: Props): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}
