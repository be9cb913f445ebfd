import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useElementSize, useShortcuts } from "./hooks.ts";

const ROW_HEIGHT_PX = 64;
const OVERSCAN_ROW_COUNT = 4;

interface VirtualListProps<Item> {
  label: string;
  items: Item[];
  /** The index that is marked and scrolled into view, or -1. */
  selectedIndex: number;
  renderItem: (item: Item) => ComponentChildren;
  onSelect: (item: Item) => void;
}

/** Call `select` with the item that an arrow key, J, K, Home or End goes to, if there is one. */
export function useListShortcuts<Item>(
  items: Item[],
  previous: Item | undefined,
  next: Item | undefined,
  select: (item: Item) => void,
): void {
  const targets = { ArrowUp: previous, k: previous, ArrowDown: next, j: next, Home: items[0], End: items.at(-1) };
  useShortcuts(Object.fromEntries(Object.entries(targets).map(([key, item]) => [key, () => item && select(item)])));
}

/** A list that renders only its visible rows. The screen that holds it calls `useListShortcuts`. */
export function VirtualList<Item>({ label, items, selectedIndex, renderItem, onSelect }: VirtualListProps<Item>) {
  const listRef = useRef<HTMLDivElement>(null);
  const [scrollTop, setScrollTop] = useState(0);
  const { height } = useElementSize(listRef);
  useLayoutEffect(() => {
    const list = listRef.current as HTMLDivElement;
    const top = selectedIndex * ROW_HEIGHT_PX;
    if (selectedIndex < 0 || !height) return;
    list.scrollTop = Math.min(Math.max(list.scrollTop, top + 2 * ROW_HEIGHT_PX - height), top);
    setScrollTop(list.scrollTop);
  }, [selectedIndex, height]);
  const startIndex = Math.max(Math.floor(scrollTop / ROW_HEIGHT_PX) - OVERSCAN_ROW_COUNT, 0);
  const endIndex = Math.ceil((scrollTop + height) / ROW_HEIGHT_PX) + OVERSCAN_ROW_COUNT;
  return (
    <div
      ref={listRef}
      class="virtual-list"
      role="listbox"
      aria-label={label}
      tabIndex={0}
      onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
    >
      <div style={{ height: `${items.length * ROW_HEIGHT_PX}px`, paddingTop: `${startIndex * ROW_HEIGHT_PX}px` }}>
        {items.slice(startIndex, endIndex).map((item, offset) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents: the screen's shortcuts move the selection
          <div
            key={startIndex + offset}
            role="option"
            tabIndex={-1}
            aria-selected={startIndex + offset === selectedIndex}
            aria-posinset={startIndex + offset + 1}
            aria-setsize={items.length}
            style={{ height: `${ROW_HEIGHT_PX}px` }}
            onClick={() => onSelect(item)}
          >
            {renderItem(item)}
          </div>
        ))}
      </div>
    </div>
  );
}
