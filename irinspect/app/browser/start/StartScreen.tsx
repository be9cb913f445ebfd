import "./start.css";
import { Cctv, Flame, FolderOpen, FolderPlus, Play, TrendingUp } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { formatTime } from "../review/format.ts";
import { getErrorMessage, sendJson } from "../shell/api.ts";
import { Badge, Banner, Button } from "../shell/components.tsx";
import { useJson } from "../shell/hooks.ts";
import { navigate } from "../shell/router.ts";
import { DirectoryDialog } from "./DirectoryDialog.tsx";
import { chooseDirectory, type DirectoryEntry, formatPathEnd, type RecentDirectory } from "./directories.ts";
import { uploadEntries } from "./upload.ts";

const TYPES = {
  inspect: { icon: Flame, title: "Survey" },
  watch: { icon: Cctv, title: "Watch run" },
  history: { icon: TrendingUp, title: "Site history" },
};

const GENERIC_NAMES = ["run", "history", "out"];

const openEntry = ({ path, content }: DirectoryEntry) => navigate(content ? "" : "new", { directory: path });

function openExisting(entry: DirectoryEntry): void {
  if (!entry.content) throw new Error(`${entry.path} holds no survey, watch run or history.`);
  openEntry(entry);
}

function RecentRow({ entry, onOpen }: { entry: RecentDirectory; onOpen: () => void }) {
  const { icon: Icon, title } = TYPES[entry.type];
  return (
    <button type="button" class="choice recent-row" onClick={onOpen}>
      <Icon size={20} />
      <span class="recent-text">
        <b class="truncated">{GENERIC_NAMES.includes(entry.name) ? formatPathEnd(entry.path) : entry.name}</b>
        <span class="muted small truncated">{entry.path}</span>
      </span>
      {entry.type === "inspect" && (entry.is_running || !entry.is_complete) && (
        <Badge colour={entry.is_running ? "var(--accent)" : "var(--warning)"}>
          {entry.is_running ? "Running" : "Not finished"}
        </Badge>
      )}
      <span class="recent-text number muted small">
        <span>{title}</span>
        <span>{entry.time && formatTime(entry.time)}</span>
      </span>
    </button>
  );
}

export function StartScreen() {
  const recent = useJson<RecentDirectory[]>("/api/directories/recent");
  const [dialog, setDialog] = useState<"new" | "open" | null>(null);
  const [error, setError] = useState("");
  const [isDragging, setIsDragging] = useState(false);
  const [upload, setUpload] = useState<{ doneCount: number; totalCount: number } | null>(null);
  const abortRef = useRef<AbortController>(null);
  useEffect(() => () => abortRef.current?.abort(), []);

  const runAction = async (action: () => Promise<void>) => {
    setError("");
    await action().catch((cause) => cause?.name !== "AbortError" && setError(getErrorMessage(cause)));
  };
  const startDemo = () =>
    runAction(async () => navigate("progress", { directory: await sendJson<string>("POST", "/api/surveys/demo") }));
  const openRecent = (entry: RecentDirectory) =>
    runAction(async () => {
      const { path } = await chooseDirectory(entry.path);
      navigate(entry.is_running ? "progress" : entry.is_complete ? "" : "setup", { directory: path });
    });
  const handleDrop = async (event: DragEvent) => {
    event.preventDefault();
    setIsDragging(false);
    if (upload || dialog) return;
    const entries = [...(event.dataTransfer?.items ?? [])].flatMap((item) => item.webkitGetAsEntry() ?? []);
    const controller = new AbortController();
    abortRef.current = controller;
    setUpload({ doneCount: 0, totalCount: 0 });
    await runAction(async () => {
      const showProgress = (doneCount: number, totalCount: number) => setUpload({ doneCount, totalCount });
      navigate("new", { directory: await uploadEntries(entries, controller.signal, showProgress) });
    });
    setUpload(null);
  };

  const isFirstStart = recent.data?.length === 0;
  const demoButton = (
    <Button variant={isFirstStart ? "primary" : undefined} icon={Play} onClick={startDemo}>
      Try the demo
    </Button>
  );
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the button does the same as a drop
    <div
      class="start-screen"
      onDragOver={(event) => {
        event.preventDefault();
        setIsDragging(true);
      }}
      onDragLeave={() => setIsDragging(false)}
      onDrop={handleDrop}
    >
      <div class="page narrow-page">
        <h1>Start a survey</h1>
        <section class={isDragging ? "drop-zone dragging" : "drop-zone"}>
          <FolderPlus size={40} strokeWidth={1.4} />
          {upload ? (
            <>
              <h2 aria-live="polite">
                {upload.totalCount ? `Copying file ${upload.doneCount + 1} of ${upload.totalCount}` : "Listing files…"}
              </h2>
              <progress aria-label="Copy" value={upload.doneCount} max={upload.totalCount || 1} />
              <Button onClick={() => abortRef.current?.abort()}>Cancel</Button>
            </>
          ) : (
            <>
              <h2>Drop a directory of thermograms here</h2>
              <p class="muted">Your files are never changed, and nothing leaves this computer.</p>
              <Button variant="primary" icon={FolderOpen} onClick={() => setDialog("new")}>
                Choose a directory
              </Button>
            </>
          )}
        </section>
        {(error || recent.error) && <Banner level="error">{error || recent.error}</Banner>}
        {isFirstStart && (
          <section class="panel row spread">
            <div>
              <h2>New to irinspect?</h2>
              <p class="muted">The demo has two simulated surveys. One fault grew, and one was repaired.</p>
            </div>
            {demoButton}
          </section>
        )}
        <section class="panel stack compact">
          <div class="row spread">
            <h2>Recent</h2>
            <div class="row">
              {recent.data && !isFirstStart && demoButton}
              <Button icon={FolderOpen} onClick={() => setDialog("open")}>
                Open
              </Button>
            </div>
          </div>
          {recent.data?.map((entry) => (
            <RecentRow key={entry.path} entry={entry} onOpen={() => openRecent(entry)} />
          ))}
          {isFirstStart && <p class="muted">Your surveys, watch runs and site histories will be listed here.</p>}
        </section>
      </div>
      {dialog === "new" && (
        <DirectoryDialog
          title="Choose the directory with the thermograms"
          confirmLabel="Use this directory"
          onChoose={openEntry}
          onClose={() => setDialog(null)}
        />
      )}
      {dialog === "open" && (
        <DirectoryDialog
          title="Open a survey, a watch run or a history"
          confirmLabel="Open this directory"
          initialRoot="Surveys"
          onChoose={openExisting}
          onClose={() => setDialog(null)}
        />
      )}
    </div>
  );
}
