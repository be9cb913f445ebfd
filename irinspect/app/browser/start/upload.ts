// Copying dropped files to the server.
import { sendJson } from "../shell/api.ts";

const MAX_FILE_COUNT = 100_000;
const DATABASE_NAMES = ["run.sqlite", "history.sqlite"];

/** Yield each visible file under `entry` with its path below `prefix`. */
async function* listFiles(entry: FileSystemEntry, prefix: string): AsyncGenerator<[string, File]> {
  if (entry.isFile) {
    yield [prefix, await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject))];
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return; // a call returns at most 100 entries
    for (const child of batch.filter(({ name }) => !name.startsWith("."))) {
      yield* listFiles(child, prefix ? `${prefix}/${child.name}` : child.name);
    }
  }
}

/** Copy `entries` to a new directory and return its path. After a failure or `signal`, no copy remains. */
export async function uploadEntries(
  entries: FileSystemEntry[],
  signal: AbortSignal,
  onProgress: (doneCount: number, totalCount: number) => void,
): Promise<string> {
  const root = entries.length === 1 && entries[0]?.isDirectory ? entries[0] : undefined;
  const files: [string, File][] = [];
  for (const entry of entries) {
    for await (const item of listFiles(entry, root ? "" : entry.name)) {
      signal.throwIfAborted();
      if (DATABASE_NAMES.includes(item[0])) throw new Error("This is a run or a history. Use “Open” for it.");
      if (files.push(item) > MAX_FILE_COUNT) throw new Error(`At most ${MAX_FILE_COUNT} files can be dropped.`);
    }
  }
  if (files.length === 0) throw new Error("What you dropped holds no files.");
  const upload_id = await sendJson<string>("POST", "/api/uploads");
  try {
    for (const [index, [name, file]] of files.entries()) {
      onProgress(index, files.length);
      await sendJson(
        "PUT",
        "/api/uploads/file",
        { upload_id, name, modified_ms: Math.max(file.lastModified, 0) },
        file,
      );
      signal.throwIfAborted();
    }
    return await sendJson<string>("POST", "/api/uploads/finish", { upload_id }, { name: root?.name ?? "" });
  } catch (error) {
    await Promise.allSettled([sendJson("DELETE", "/api/uploads", { upload_id })]);
    throw error;
  }
}
