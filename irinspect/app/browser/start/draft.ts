// The user's entries for a survey. The server keeps them as a draft until the inspection starts.
import { useRef, useState } from "preact/hooks";
import { sendJson, trackWrite } from "../shell/api.ts";
import type { Cells } from "./SheetEditor.tsx";

export interface Edits {
  cells: Cells;
  standard?: string;
  run_directory?: string;
}

function mergeEdits(base: Edits, changes: Edits): Edits {
  const rows = Object.entries(changes.cells).map(([file, row]) => [file, { ...base.cells[file], ...row }]);
  return { ...base, ...changes, cells: { ...base.cells, ...Object.fromEntries(rows) } };
}

/** Return the edits, and a function that adds to them. Changes that could not be saved are sent with the next one. */
export function useDraft(directory: string, initialEdits: Edits): [Edits, (changes: Partial<Edits>) => void] {
  const [edits, setEdits] = useState(initialEdits);
  const queue = useRef<{ unsaved?: Edits; isSending?: boolean }>({}).current;
  const sendChanges = async () => {
    queue.isSending = true;
    try {
      for (let changes = queue.unsaved; changes; changes = queue.unsaved) {
        await sendJson("PATCH", "/api/surveys/draft", { directory }, changes);
        if (queue.unsaved === changes) queue.unsaved = undefined;
      }
    } finally {
      queue.isSending = false;
    }
  };
  const addEdits = (partial: Partial<Edits>) => {
    const changes = { cells: {}, ...partial };
    setEdits((current) => mergeEdits(current, changes));
    queue.unsaved = mergeEdits(queue.unsaved ?? { cells: {} }, changes);
    if (!queue.isSending) trackWrite(sendChanges);
  };
  return [edits, addEdits];
}
