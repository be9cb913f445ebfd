import { useRef } from "preact/hooks";
import { useShortcuts } from "../shell/hooks.ts";

/** The search field of a list. `/` enters it. */
export function SearchInput({ value, onChange }: { value: string; onChange: (value: string) => void }) {
  const inputRef = useRef<HTMLInputElement>(null);
  useShortcuts({ "/": () => inputRef.current?.select() });
  return (
    <input
      ref={inputRef}
      type="search"
      aria-label="Search"
      placeholder="Search"
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
  );
}
