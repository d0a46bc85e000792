// The parts that give every page the same outline.

import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";

interface TitledProps {
  title: string;
  children?: ComponentChildren;
}

export function PageHeader({ title, children }: TitledProps): JSX.Element {
  return (
    <header class="page-header">
      <h1>{title}</h1>
      {children}
    </header>
  );
}

export function Section({ title, hint, children }: TitledProps & { hint?: string }): JSX.Element {
  return (
    <section class="section" aria-label={title}>
      <header>
        <h3>{title}</h3>
        {hint && <p class="hint">{hint}</p>}
      </header>
      {children}
    </section>
  );
}

interface EmptyProps extends TitledProps {
  icon: LucideIcon;
  /** What the person can do to fill the empty place. */
  advice: string;
}

export function EmptyState({ icon: Icon, title, advice, children }: EmptyProps): JSX.Element {
  return (
    <div class="empty">
      <span class="empty-icon">
        <Icon />
      </span>
      <h2>{title}</h2>
      <p>{advice}</p>
      {children}
    </div>
  );
}
