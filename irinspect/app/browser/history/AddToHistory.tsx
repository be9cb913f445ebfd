// The panel that adds the open survey to a site's history.
import { FolderOpen, TrendingUp } from "lucide-preact";
import { useState } from "preact/hooks";
import { getErrorMessage, sendJson, waitForWrites } from "../shell/api.ts";
import { Banner, Button, Dialog, Field, Placeholder } from "../shell/components.tsx";
import { useJson } from "../shell/hooks.ts";
import { navigate } from "../shell/router.ts";
import { DirectoryDialog } from "../start/DirectoryDialog.tsx";
import { formatPathEnd } from "../start/directories.ts";

function HistoryDialog({ directory, onClose }: { directory: string; onClose: () => void }) {
  const targets = useJson<{ histories: string[]; default_path: string }>("/api/history/targets", { directory });
  const [chosenPath, setChosenPath] = useState<string>();
  const [date, setDate] = useState("");
  const [isChoosing, setIsChoosing] = useState(false);
  const [error, setError] = useState("");
  const path = chosenPath ?? targets.data?.default_path ?? "";
  const addSurvey = async (event: Event) => {
    event.preventDefault();
    try {
      await waitForWrites();
      const body = { path, date: date || null };
      navigate("progress", { directory: await sendJson<string>("POST", "/api/history/add", { directory }, body) });
    } catch (cause) {
      setError(getErrorMessage(cause));
    }
  };
  if (isChoosing) {
    return (
      <DirectoryDialog
        title="Choose the site's history"
        confirmLabel="Use this directory"
        initialRoot="Surveys"
        onChoose={(entry) => setChosenPath(entry.path)}
        onClose={() => setIsChoosing(false)}
      />
    );
  }
  return (
    <Dialog title="Add to a site's history" onClose={onClose}>
      {!targets.data && <Placeholder resource={targets} />}
      {targets.data && (
        <form class="stack" onSubmit={addSurvey}>
          <div class="setup-output">
            <Field label="History directory">
              <input
                required
                spellcheck={false}
                value={path}
                onInput={(event) => setChosenPath(event.currentTarget.value)}
              />
            </Field>
            <Button icon={FolderOpen} onClick={() => setIsChoosing(true)}>
              Choose
            </Button>
          </div>
          <p class="muted small">Use one history for each site. It is created if it does not exist.</p>
          {targets.data.histories.length > 0 && (
            <div class="choices">
              <h3>Recent histories</h3>
              {targets.data.histories.map((history) => (
                <button
                  key={history}
                  type="button"
                  class="choice"
                  aria-current={history === path}
                  onClick={() => setChosenPath(history)}
                >
                  <TrendingUp size={16} />
                  <span class="truncated" title={history}>
                    {formatPathEnd(history)}
                  </span>
                </button>
              ))}
            </div>
          )}
          <Field label="Date of the survey" hint="Needed only if neither the images nor the survey sheet give one.">
            <input type="date" value={date} onInput={(event) => setDate(event.currentTarget.value)} />
          </Field>
          {error && <Banner level="error">{error}</Banner>}
          <div class="row end">
            <Button type="submit" variant="primary">
              Add the survey
            </Button>
          </div>
        </form>
      )}
    </Dialog>
  );
}

export function AddToHistory({ directory }: { directory: string }) {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <section class="panel stack">
      <h2>Site history</h2>
      <p class="muted small">A history compares the surveys of a site. It shows trends, and lists work orders.</p>
      <Button icon={TrendingUp} onClick={() => setIsOpen(true)}>
        Add to history
      </Button>
      {isOpen && <HistoryDialog directory={directory} onClose={() => setIsOpen(false)} />}
    </section>
  );
}
