// A list with one selected row. Only the rows in view are rendered, so a long list stays fast.

import { useVirtualizer } from "@tanstack/react-virtual";
import { type ComponentChildren, Fragment, type JSX } from "preact";
import { useCallback, useEffect, useId, useLayoutEffect, useMemo, useRef } from "preact/hooks";

type Key = string | number;

const HEADING_HEIGHT = 46;

interface Props<Item> {
  label: string;
  items: readonly Item[];
  rowHeight: number;
  keyOf: (item: Item) => Key;
  selected: Item | undefined;
  onSelect: (item: Item) => void;
  /** Returns the heading of an item that begins a group. It lies above the item's own row. */
  headingOf?: (item: Item, index: number) => JSX.Element | null;
  /** Called when the last rows come into view. */
  onEnd?: () => void;
  children: (item: Item) => ComponentChildren;
}

export function Listbox<Item>(props: Props<Item>): JSX.Element {
  const { label, items, rowHeight, keyOf, selected, onSelect, headingOf, onEnd, children } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);

  const heights = useMemo(
    () => items.map((item, index) => rowHeight + (headingOf?.(item, index) ? HEADING_HEIGHT : 0)),
    [items, rowHeight, headingOf],
  );
  const virtualizer = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: (index) => heights[index] ?? rowHeight,
    // The rows are laid out anew whenever this function is another.
    getItemKey: useCallback((index: number) => `${index} ${heights[index] ?? 0}`, [heights]),
    overscan: 12,
  });
  const rows = virtualizer.getVirtualItems();

  // Rows that arrive at the top must not push away those that a person has scrolled to.
  const firstKey = useRef<Key>();
  useLayoutEffect(() => {
    if (scroller.current && scroller.current.scrollTop > 0) {
      const newRows = items.findIndex((item) => keyOf(item) === firstKey.current);
      const added = heights.slice(0, Math.max(newRows, 0)).reduce((sum, each) => sum + each, 0);
      scroller.current.scrollTop += added;
    }
    firstKey.current = items[0] === undefined ? undefined : keyOf(items[0]);
  }, [items, keyOf, heights]);

  const isAtEnd = rows.at(-1)?.index === items.length - 1;
  useEffect(() => (isAtEnd ? onEnd?.() : undefined), [isAtEnd, onEnd]);

  const selectedIndex = selected === undefined ? -1 : items.indexOf(selected);
  const selectedKey = selected === undefined ? undefined : keyOf(selected);
  const shownKey = useRef(selectedKey);
  useEffect(() => {
    if (shownKey.current !== selectedKey && selectedIndex >= 0) {
      virtualizer.scrollToIndex(selectedIndex);
    }
    shownKey.current = selectedKey;
  }, [selectedKey, selectedIndex, virtualizer]);

  function onKeyDown(event: KeyboardEvent): void {
    const pageRows = Math.floor((scroller.current?.clientHeight ?? 0) / rowHeight);
    const targets: Partial<Record<string, number>> = {
      ArrowUp: selectedIndex - 1,
      ArrowDown: selectedIndex + 1,
      PageUp: selectedIndex - pageRows,
      PageDown: selectedIndex + pageRows,
      Home: 0,
      End: items.length - 1,
    };
    const target = targets[event.key];
    if (target === undefined) {
      return;
    }
    event.preventDefault();
    const index = Math.max(0, Math.min(target, items.length - 1));
    const item = items[index];
    if (item !== undefined) {
      onSelect(item);
    }
  }

  return (
    <div
      ref={scroller}
      class="listbox"
      role="listbox"
      tabIndex={0}
      aria-label={label}
      aria-activedescendant={selectedIndex < 0 ? undefined : `${id}-${selectedIndex}`}
      onKeyDown={onKeyDown}
    >
      <div role="presentation" style={{ height: `${virtualizer.getTotalSize()}px` }}>
        {rows.map(({ index, start, end }) => {
          const item = items[index];
          if (item === undefined) {
            return null;
          }
          const heading = headingOf?.(item, index);
          return (
            <Fragment key={keyOf(item)}>
              {heading && (
                <div
                  class="group-heading"
                  role="presentation"
                  style={{ top: `${start}px`, height: `${HEADING_HEIGHT}px` }}
                >
                  {heading}
                </div>
              )}
              <div
                id={`${id}-${index}`}
                role="option"
                aria-selected={index === selectedIndex}
                aria-posinset={index + 1}
                aria-setsize={items.length}
                style={{ top: `${end - rowHeight}px`, height: `${rowHeight}px` }}
                onClick={() => onSelect(item)}
              >
                {children(item)}
              </div>
            </Fragment>
          );
        })}
      </div>
    </div>
  );
}
