// A chooser of the computer's directories. A browser's own chooser does not reveal the path.
import { ArrowUp, ChevronRight, Folder, HardDrive } from "lucide-preact";
import { useState } from "preact/hooks";
import { formatCount } from "../review/format.ts";
import { getErrorMessage } from "../shell/api.ts";
import { Badge, Banner, Button, Dialog, Placeholder } from "../shell/components.tsx";
import { useJson } from "../shell/hooks.ts";
import { chooseDirectory, type DirectoryEntry } from "./directories.ts";

interface Listing extends DirectoryEntry {
  parent: string | null;
  subdirectories: DirectoryEntry[];
  omitted_count: number;
  file_count: number;
}

interface DirectoryDialogProps {
  title: string;
  confirmLabel: string;
  /** The title of the root to show first, if it exists. */
  initialRoot?: string;
  /** May throw, to refuse the directory with a message. */
  onChoose: (entry: DirectoryEntry) => unknown;
  onClose: () => void;
}

export function DirectoryDialog({
  title,
  confirmLabel,
  initialRoot = "Home",
  onChoose,
  onClose,
}: DirectoryDialogProps) {
  const roots = useJson<Record<string, string>>("/api/directories/roots");
  const [selectedPath, setSelectedPath] = useState<string>();
  const [typedPath, setTypedPath] = useState<string>();
  const [error, setError] = useState("");
  const path = selectedPath ?? (roots.data && (roots.data[initialRoot] ?? "~"));
  const listing = useJson<Listing>(path ? "/api/directories" : null, { path });
  const shownPath = typedPath ?? listing.data?.path ?? path ?? "";
  const showDirectory = (nextPath: string) => {
    setSelectedPath(nextPath);
    setTypedPath(undefined);
    setError("");
  };
  const confirmDirectory = async () => {
    try {
      await onChoose(await chooseDirectory(shownPath));
      onClose();
    } catch (cause) {
      setError(getErrorMessage(cause));
    }
  };
  const parentPath = listing.data?.parent;
  return (
    <Dialog title={title} onClose={onClose}>
      <div class="stack">
        <div class="row">
          {Object.entries(roots.data ?? {}).map(([name, rootPath]) => (
            <Button key={rootPath} icon={HardDrive} onClick={() => showDirectory(rootPath)}>
              {name}
            </Button>
          ))}
        </div>
        <div class="directory-path">
          <Button
            icon={ArrowUp}
            label="Parent directory"
            disabled={!parentPath}
            onClick={() => showDirectory(parentPath ?? "")}
          />
          <input
            aria-label="Path"
            spellcheck={false}
            value={shownPath}
            onInput={(event) => setTypedPath(event.currentTarget.value)}
            onKeyDown={(event) => event.key === "Enter" && showDirectory(shownPath)}
          />
        </div>
        <div class="directory-list">
          {listing.data?.subdirectories.map((entry) => (
            <Button key={entry.path} variant="quiet" icon={Folder} onClick={() => showDirectory(entry.path)}>
              <span class="truncated">{entry.name}</span>
              {entry.content && <Badge>{entry.content}</Badge>}
              <ChevronRight size={16} />
            </Button>
          ))}
          {listing.data?.subdirectories.length === 0 && <p class="list-empty">No subdirectories</p>}
          {Boolean(listing.data?.omitted_count) && (
            <p class="list-empty">{listing.data?.omitted_count} more are not listed. Type the path above.</p>
          )}
          {!listing.data && <Placeholder resource={roots.data ? listing : roots} />}
        </div>
        {error && <Banner level="error">{error}</Banner>}
        <div class="row spread">
          <span class="muted">{listing.data && `${formatCount(listing.data.file_count, "file")} here`}</span>
          <Button variant="primary" disabled={!shownPath} onClick={confirmDirectory}>
            {confirmLabel}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
