// The route is the URL's fragment, `#screen?name=value`, so that a reload and a second tab show the same screen.
import { signal } from "@preact/signals";

export type Parameters = Record<string, string | number | boolean | null | undefined>;

/** Browsers refuse more than about ten changes of the URL a second, and a held arrow key makes more. */
const MIN_REPLACE_INTERVAL_MS = 120;
let lastReplaceMs = Number.NEGATIVE_INFINITY;
let replaceTimer: number | undefined;

function parseRoute(hash: string) {
  const [, screen = "", query] = hash.match(/^#([^?]*)\??(.*)$/) ?? [];
  return { screen, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export const route = signal(parseRoute(location.hash));
addEventListener("hashchange", () => {
  clearTimeout(replaceTimer);
  route.value = parseRoute(location.hash);
});

/** Return `parameters` as a query string, without those that are null or undefined. */
export function formatQuery(parameters: Parameters): string {
  const entries = Object.entries(parameters).filter(([, value]) => value != null);
  return new URLSearchParams(entries.map(([name, value]) => [name, String(value)])).toString();
}

/** Return the `href` of a screen. With an empty `screen`, it is the default one for `parameters.directory`. */
export function formatRoute(screen: string, parameters: Parameters = {}): string {
  return `#${screen}?${formatQuery(parameters)}`;
}

/** Show a screen. With `replace`, the browser's history gets no new entry. */
export function navigate(screen: string, parameters: Parameters = {}, { replace = false } = {}): void {
  const hash = formatRoute(screen, parameters);
  const replaceUrl = () => {
    lastReplaceMs = performance.now();
    history.replaceState(null, "", hash);
  };
  const delayMs = lastReplaceMs + MIN_REPLACE_INTERVAL_MS - performance.now();
  clearTimeout(replaceTimer);
  if (!replace) history.pushState(null, "", hash);
  else if (delayMs > 0) replaceTimer = window.setTimeout(replaceUrl, delayMs);
  else replaceUrl();
  route.value = parseRoute(hash);
}
