import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { buildUrl, getErrorMessage, getJson } from "./api.ts";
import type { Parameters } from "./router.ts";

export interface Resource<Data> {
  /** Undefined until the first response for the current key. */
  data?: Data;
  error?: string;
  /** Load again. `data` stays until the response arrives. */
  reload: () => void;
}

export interface EditableResource<Data> extends Resource<Data> {
  /** Replace `data`, as with the response to a write. */
  setData: (data: Data) => void;
}

/** Call `load` whenever `key` changes, and `pollIntervalMs` after each result if that is given. */
export function useAsync<Data>(
  key: string | null,
  load: () => Promise<Data>,
  pollIntervalMs?: number,
): EditableResource<Data> {
  const [result, setResult] = useState<{ key?: string; data?: Data; error?: string }>({});
  const [reloadCount, setReloadCount] = useState(0);
  const reload = () => setReloadCount((count) => count + 1);
  useLayoutEffect(() => {
    if (key === null) return;
    let isCurrent = true;
    let timer: number | undefined;
    load()
      .then((data) => isCurrent && setResult({ key, data }))
      .catch((error) => {
        if (isCurrent) setResult((last) => ({ ...(last.key === key && last), key, error: getErrorMessage(error) }));
      })
      .finally(() => {
        if (isCurrent && pollIntervalMs) timer = window.setTimeout(reload, pollIntervalMs);
      });
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [key, reloadCount, pollIntervalMs]);
  const setData = (data: Data) => setResult({ key: key ?? undefined, data });
  return { ...(result.key === key && { data: result.data, error: result.error }), reload, setData };
}

/** GET `path` as JSON. With a null `path`, nothing is requested. */
export function useJson<Data>(
  path: string | null,
  parameters?: Parameters,
  pollIntervalMs?: number,
): EditableResource<Data> {
  return useAsync(path && buildUrl(path, parameters), () => getJson<Data>(path ?? "", parameters), pollIntervalMs);
}

const FIELD_SELECTOR = "input:not([type=checkbox]), textarea, select";
const TYPING_TIMEOUT_MS = 1500;
let typingDeadlineMs = 0;

// A field can be removed while the user types in it, as when a failed save selects another fault. The rest of their
// text must not act as shortcuts, so typing lasts until a pause, a click, or a key that is not text.
addEventListener(
  "keydown",
  (event) => {
    const field = (event.target as Element).closest<HTMLElement>(FIELD_SELECTOR);
    const isText = event.key.length === 1 || ["Shift", "Backspace"].includes(event.key);
    const isTyping = isText && (field !== null || event.timeStamp < typingDeadlineMs);
    typingDeadlineMs = isTyping ? event.timeStamp + TYPING_TIMEOUT_MS : 0;
    if (event.key === "Escape" && field && !event.isComposing && !field.closest("dialog")) {
      event.preventDefault(); // a search field would be cleared
      field.blur();
    }
  },
  { capture: true },
);
addEventListener(
  "pointerdown",
  () => {
    typingDeadlineMs = 0;
  },
  { capture: true },
);

const REPEATABLE_KEYS = /^(Shift\+)?(Arrow\w+|Page\w+|[jk+=-])$/;

/**
 * Handle keys by name: `a`, `?`, `ArrowDown`, `Shift+ArrowDown`, `Ctrl+z`.
 * Keys are ignored in a form field, which Esc leaves, and while a dialog is open. Only navigation keys repeat while they are held.
 * Handlers with `hasPriority` take their keys from the other components' handlers.
 */
export function useShortcuts(handlers: Record<string, (() => void) | undefined>, { hasPriority = false } = {}): void {
  const latestHandlers = useRef(handlers);
  latestHandlers.current = handlers;
  useLayoutEffect(() => {
    const handleKey = (event: KeyboardEvent) => {
      const isTyping = typingDeadlineMs > 0 || (event.target as Element).closest(FIELD_SELECTOR);
      if (isTyping || event.defaultPrevented || event.altKey || document.querySelector("dialog[open]")) return;
      const key = event.key.length === 1 ? event.key.toLowerCase() : `${event.shiftKey ? "Shift+" : ""}${event.key}`;
      const name = event.ctrlKey || event.metaKey ? `Ctrl+${key}` : key;
      const handler = latestHandlers.current[name];
      if (!handler) return;
      event.preventDefault();
      if (!event.repeat || REPEATABLE_KEYS.test(name)) handler();
    };
    addEventListener("keydown", handleKey, { capture: hasPriority });
    return () => removeEventListener("keydown", handleKey, { capture: hasPriority });
  }, []);
}

/** Return the size of the element in `ref`, in CSS pixels; zero until it is laid out. */
export function useElementSize(ref: { current: Element | null }): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current as Element;
    const measure = () => setSize({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return size;
}
