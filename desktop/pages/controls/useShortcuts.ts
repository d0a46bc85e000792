import { useLayoutEffect } from "preact/hooks";

const TAKES_KEYS_ITSELF = "textarea, select, input:not([type=checkbox])";

/**
 * Calls the function for a key that is pressed anywhere but in a field. Only keys that move the
 * person's place repeat while they are held.
 */
export function useShortcuts(actions: Partial<Record<string, () => void>> | null): void {
  useLayoutEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      const action = actions?.[event.key];
      const isInField = event.target instanceof Element && event.target.matches(TAKES_KEYS_ITSELF);
      const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
      if (!action || isInField || hasModifier || event.defaultPrevented) {
        return;
      }
      event.preventDefault();
      if (!event.repeat || /^([jknp]|Arrow.*)$/.test(event.key)) {
        action();
      }
    }
    window.addEventListener("keydown", onKeyDown);
    return () => window.removeEventListener("keydown", onKeyDown);
  }, [actions]);
}
