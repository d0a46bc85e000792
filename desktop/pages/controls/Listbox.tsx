// A list with one selected row. Only the rows in view are rendered, so a long list stays fast.

import { useVirtualizer } from "@tanstack/react-virtual";
import type { ComponentChildren, JSX } from "preact";
import { useCallback, useId, useLayoutEffect, useRef } from "preact/hooks";

type Key = string | number;

interface Props<Item> {
  label: string;
  items: readonly Item[];
  rowHeight: number;
  keyOf: (item: Item) => Key;
  selected: Item | undefined;
  onSelect: (item: Item) => void;
  children: (item: Item) => ComponentChildren;
}

export function Listbox<Item>(props: Props<Item>): JSX.Element {
  const { label, items, rowHeight, keyOf, selected, onSelect, children } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: useCallback(() => rowHeight, [rowHeight]),
    overscan: 12,
  });

  // Rows that arrive at the top must not push away those that a person has scrolled to.
  const firstKey = useRef<Key>();
  useLayoutEffect(() => {
    if (scroller.current && scroller.current.scrollTop > 0) {
      const newRows = items.findIndex((item) => keyOf(item) === firstKey.current);
      if (newRows > 0) {
        scroller.current.scrollTop += newRows * rowHeight;
      }
    }
    firstKey.current = items[0] === undefined ? undefined : keyOf(items[0]);
  }, [items, keyOf, rowHeight]);

  const selectedIndex = selected === undefined ? -1 : items.indexOf(selected);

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
      virtualizer.scrollToIndex(index);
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
        {virtualizer.getVirtualItems().map(({ index, start }) => {
          const item = items[index];
          return item === undefined ? null : (
            <div
              key={keyOf(item)}
              id={`${id}-${index}`}
              role="option"
              aria-selected={index === selectedIndex}
              aria-posinset={index + 1}
              aria-setsize={items.length}
              style={{ top: `${start}px`, height: `${rowHeight}px` }}
              onClick={() => onSelect(item)}
            >
              {children(item)}
            </div>
          );
        })}
      </div>
    </div>
  );
}
