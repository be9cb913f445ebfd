// Requests to the server. Each carries the token from the page's own address.
import { signal } from "@preact/signals";
import { showError } from "./notifications.ts";
import { formatQuery, type Parameters } from "./router.ts";

const token = new URLSearchParams(location.search).get("token");
const DISCONNECTED_MESSAGE = "irinspect is not running. Start “irinspect app” again, and open the address it prints.";

export const isConnected = signal(true);
export const pendingWriteCount = signal(0);
export const lastWriteResult = signal<"saved" | "failed" | null>(null);

/** A response whose status is not 2xx. `message` is the server's. */
export class RequestError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Return the URL of `path` with the token and `parameters`, for a request, an image or a link. */
export function buildUrl(path: string, parameters: Parameters = {}): string {
  return `${path}?${formatQuery({ ...parameters, token })}`;
}

/** Send a request. It rejects with the server's message unless the status is 2xx. */
export async function fetchResponse(path: string, parameters?: Parameters, options?: RequestInit): Promise<Response> {
  const response = await fetch(buildUrl(path, parameters), options).catch((error) => {
    if (options?.signal?.aborted) throw error;
    isConnected.value = false;
    throw new Error(DISCONNECTED_MESSAGE);
  });
  isConnected.value = true;
  if (response.ok) return response;
  const isJson = response.headers.get("content-type") === "application/json";
  throw new RequestError(response.status, isJson ? (await response.json()).detail : await response.text());
}

export async function getJson<Result>(path: string, parameters?: Parameters): Promise<Result> {
  return (await fetchResponse(path, parameters)).json();
}

/** Send `body` as JSON, or a `Blob` as it is. It rejects with the server's message, which the caller must show. */
export async function sendJson<Result>(
  method: "POST" | "PUT" | "PATCH" | "DELETE",
  path: string,
  parameters?: Parameters,
  body?: unknown,
): Promise<Result> {
  const headers = { "content-type": "application/json" };
  const options = body instanceof Blob ? { method, body } : { method, headers, body: JSON.stringify(body) };
  return (await fetchResponse(path, parameters, options)).json();
}

/** Run `write` while the header shows "Saving". If it fails, show the error and resolve to undefined. */
export async function trackWrite<Result>(write: () => Promise<Result>): Promise<Result | undefined> {
  pendingWriteCount.value++;
  try {
    const result = await write();
    lastWriteResult.value = "saved";
    return result;
  } catch (error) {
    lastWriteResult.value = "failed";
    showError(`Not saved. ${getErrorMessage(error)}`);
    return undefined;
  } finally {
    pendingWriteCount.value--;
  }
}

/** Resolve when no tracked write is pending. */
export async function waitForWrites(): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const unsubscribe = pendingWriteCount.subscribe((count) => count === 0 && resolve());
  await promise;
  unsubscribe();
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

addEventListener("beforeunload", (event) => pendingWriteCount.value && event.preventDefault());
