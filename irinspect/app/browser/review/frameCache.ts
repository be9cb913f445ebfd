// Frames with their pixels, loaded ahead of the selection so that a step waits for no request.
import { type Signal, signal } from "@preact/signals";
import { useEffect, useLayoutEffect } from "preact/hooks";
import { Grid } from "../measure/grid.ts";
import { fetchResponse, getErrorMessage, getJson } from "../shell/api.ts";
import type { Resource } from "../shell/hooks.ts";
import type { ReviewStore } from "./store.ts";
import type { Frame } from "./types.ts";

export interface LoadedFrame {
  frame: Frame;
  /** The temperatures or, without them, the image. */
  pixels: Grid | ImageBitmap;
}

interface Entry {
  result: Signal<{ data?: LoadedFrame; error?: string }>;
  /** The revision of the latest request. */
  revision?: string;
}

const MAX_ENTRY_COUNT = 12;
const entries = new Map<string, Entry>();

function getEntry(store: ReviewStore, file: string): Entry {
  const key = JSON.stringify([store.directory, file]);
  const entry = entries.get(key) ?? { result: signal({}) };
  entries.delete(key); // a Map iterates in insertion order, so its first key is the least recently used
  entries.set(key, entry);
  if (entries.size > MAX_ENTRY_COUNT) entries.delete(entries.keys().next().value as string);
  return entry;
}

async function loadPixels(directory: string, frame: Frame): Promise<LoadedFrame["pixels"]> {
  const parameters = { directory, file: frame.file };
  if (!frame.scale_range_c) {
    return createImageBitmap(await (await fetchResponse("/api/frames/image", parameters)).blob());
  }
  const buffer = await (await fetchResponse("/api/frames/grid", parameters)).arrayBuffer();
  return new Grid(new Float32Array(buffer), frame.width, frame.height);
}

async function updateEntry(store: ReviewStore, file: string, force = false): Promise<void> {
  const entry = getEntry(store, file);
  const revision = store.overview.peek()?.revision;
  if (entry.revision === revision && !entry.result.peek().error && !force) return;
  entry.revision = revision;
  try {
    const frame = await getJson<Frame>("/api/frames/details", { directory: store.directory, file });
    const previous = entry.result.peek().data;
    const isUnchanged = previous?.frame.image_version === frame.image_version;
    const pixels = isUnchanged ? previous.pixels : await loadPixels(store.directory, frame);
    if (entry.revision === revision) entry.result.value = { data: { frame, pixels } };
  } catch (error) {
    if (entry.revision === revision) entry.result.value = { error: getErrorMessage(error) };
  }
}

/** Return the frame `file`, and load `nextFiles` after it. Its data stays while a newer revision loads. */
export function useFrame(store: ReviewStore, file: string | undefined, nextFiles: string[]): Resource<LoadedFrame> {
  const revision = store.overview.value?.revision;
  const result = file === undefined ? {} : getEntry(store, file).result.value;
  const isLoaded = result.data !== undefined;
  useLayoutEffect(() => {
    if (file !== undefined) updateEntry(store, file);
  }, [file, revision]);
  useEffect(() => {
    if (isLoaded) for (const nextFile of nextFiles) updateEntry(store, nextFile);
  }, [JSON.stringify(nextFiles), revision, isLoaded]);
  return { ...result, reload: () => file !== undefined && updateEntry(store, file, true) };
}
