import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";

const ARROW_STEPS: Partial<Record<string, number>> = { ArrowLeft: -1, ArrowRight: 1 };

interface Props<Name extends string> {
  label: string;
  names: readonly Name[];
  open: Name;
  onOpen: (name: Name) => void;
  /** The open tab's content. */
  children: ComponentChildren;
}

/** A row of tabs above the open tab's content. The arrow keys move between the tabs. */
export function Tabs<Name extends string>(props: Props<Name>): JSX.Element {
  const { label, names, open, onOpen, children } = props;
  const id = useId();

  function onKeyDown(event: KeyboardEvent): void {
    const step = ARROW_STEPS[event.key];
    const next = step && names.at((names.indexOf(open) + step) % names.length);
    if (next) {
      event.preventDefault();
      onOpen(next);
      document.getElementById(`${id}-${next}`)?.focus();
    }
  }

  return (
    <>
      <div class="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
        {names.map((name) => (
          <button
            key={name}
            id={`${id}-${name}`}
            type="button"
            role="tab"
            tabIndex={name === open ? 0 : -1}
            aria-selected={name === open}
            onClick={() => onOpen(name)}
          >
            {name}
          </button>
        ))}
      </div>
      <div class="tab-panel" role="tabpanel" aria-labelledby={`${id}-${open}`}>
        {children}
      </div>
    </>
  );
}
