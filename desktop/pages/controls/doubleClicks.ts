// A click often changes what lies under the pointer: Undo takes the place of Stop, or the next row
// moves up. The second half of a double click must not press that.

/** This is longer than the time within which systems count two clicks as a double click. */
const SECOND_CLICK_MS = 700;
const SAME_PLACE_PIXELS = 6;

/** Keeps every button from taking a click that closely follows one on a button in that place. */
export function ignoreSecondClicks(): void {
  let first: MouseEvent | undefined;

  function onClick(event: MouseEvent): void {
    const button = event.target instanceof Element ? event.target.closest("button") : null;
    // A click that a key has made has no count, and what only folds or switches does no harm.
    if (!button || event.detail === 0 || button.matches("[aria-expanded], [aria-pressed]")) {
      return;
    }
    const isSecond =
      first !== undefined &&
      event.timeStamp - first.timeStamp < SECOND_CLICK_MS &&
      Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < SAME_PLACE_PIXELS;
    if (isSecond) {
      event.preventDefault();
      event.stopPropagation();
    } else {
      first = event;
    }
  }

  window.addEventListener("click", onClick, { capture: true });
}
