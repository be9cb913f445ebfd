// The conditions of a survey. `directory` holds the images of a new one, or is an existing run.
import { CircleAlert, FolderOpen, Play } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { formatCount } from "../review/format.ts";
import type { ScreenProps } from "../screens.ts";
import { getErrorMessage, sendJson, trackWrite, waitForWrites } from "../shell/api.ts";
import { Banner, Button, EmptyState, Field, Placeholder } from "../shell/components.tsx";
import { useJson } from "../shell/hooks.ts";
import { formatRoute, navigate } from "../shell/router.ts";
import { DirectoryDialog } from "./DirectoryDialog.tsx";
import { type Edits, useDraft } from "./draft.ts";
import { MAX_CELL_LENGTH, SheetEditor, type SheetTable, WHOLE_SURVEY } from "./SheetEditor.tsx";

interface Setup {
  input_paths: string[];
  run_directory: string;
  state: "new" | "running" | "incomplete" | "complete";
  standard: string;
  standards: Record<string, string>;
  table: SheetTable;
  sheet_error: string;
  draft: Edits;
}

const SURVEY_FIELDS = [
  { column: "site", label: "Site" },
  { column: "ambient (°C)", label: "Ambient air", hint: "In °C, or for example 68 °F" },
  { column: "load (A)", label: "Load", hint: "In A, or for example 60 %" },
  { column: "rated current (A)", label: "Rated current", hint: "In A" },
];
const START_LABELS = { new: "Start inspection", running: "Running", incomplete: "Resume", complete: "Inspect again" };

function SetupForm({ directory, setup, onReload }: { directory: string; setup: Setup; onReload: () => void }) {
  const [edits, addEdits] = useDraft(directory, setup.draft);
  const [status, setStatus] = useState<{ isBusy?: boolean; error?: string }>({});
  const [isChoosing, setIsChoosing] = useState(false);
  const { columns, rows } = setup.table;
  const rowsByFile = useMemo(() => new Map(rows.map((row) => [row[0], row])), [rows]);
  const isNew = setup.state === "new";
  const runDirectory = edits.run_directory ?? setup.run_directory;
  const getCell = (file: string, column: string) =>
    edits.cells[file]?.[column] ?? rowsByFile.get(file)?.[columns.indexOf(column)] ?? "";

  const startSurvey = async () => {
    setStatus({ isBusy: true });
    try {
      await waitForWrites();
      const body = isNew ? { ...edits, run_directory: runDirectory } : edits;
      navigate("progress", { directory: await sendJson<string>("POST", "/api/surveys/start", { directory }, body) });
    } catch (error) {
      setStatus({ error: getErrorMessage(error) });
    }
  };
  const discardDraft = async () => {
    await waitForWrites();
    if (await trackWrite(() => sendJson("DELETE", "/api/surveys/draft", { directory }))) onReload();
  };
  const hasRestoredDraft = Object.keys(setup.draft).length > 1 || Object.keys(setup.draft.cells).length > 0;
  const fileCount = rows.slice(1).filter(([file]) => !file.endsWith("/")).length;
  return (
    <div class="page setup-page">
      <div class="setup-header">
        <div>
          <h1>{isNew ? "New survey" : "Survey conditions"}</h1>
          <p class="muted">
            {formatCount(fileCount, "file")} in {setup.input_paths.join(", ")}
          </p>
        </div>
        <Button
          variant="primary"
          icon={Play}
          isBusy={status.isBusy}
          disabled={setup.state === "running"}
          onClick={startSurvey}
        >
          {START_LABELS[setup.state]}
        </Button>
      </div>
      {status.error && <Banner level="error">{status.error}</Banner>}
      {setup.state === "running" && (
        <Banner level="info">
          This survey is being inspected. <a href={formatRoute("progress", { directory })}>Show the progress</a>.
        </Banner>
      )}
      {setup.state === "incomplete" && (
        <Banner level="warning">This inspection stopped before its end. Resume it to read the remaining files.</Banner>
      )}
      {setup.sheet_error && (
        <Banner level="warning">
          Your sheet is not used. {setup.sheet_error} Correct it and reload this page, or fill in the table below.
        </Banner>
      )}
      {hasRestoredDraft && (
        <Banner level="info">
          Your earlier entries are restored. They apply when you {isNew ? "start" : "inspect again"}.{" "}
          <button type="button" class="text-button" onClick={discardDraft}>
            Discard them
          </button>
        </Banner>
      )}
      <section class="panel setup-fields">
        {SURVEY_FIELDS.map(({ column, label, hint }) => (
          <Field key={column} label={label} hint={hint}>
            <input
              autocomplete="off"
              maxLength={MAX_CELL_LENGTH}
              value={getCell(WHOLE_SURVEY, column)}
              onInput={(event) => addEdits({ cells: { [WHOLE_SURVEY]: { [column]: event.currentTarget.value } } })}
            />
          </Field>
        ))}
        <Field label="Standard">
          <select
            value={edits.standard ?? setup.standard}
            onChange={(event) => addEdits({ standard: event.currentTarget.value })}
          >
            {Object.entries(setup.standards).map(([name, title]) => (
              <option key={name} value={name}>
                {title}
              </option>
            ))}
          </select>
        </Field>
        {isNew && (
          <div class="setup-output">
            <Field label="Save the results in">
              <input
                spellcheck={false}
                value={runDirectory}
                onInput={(event) => addEdits({ run_directory: event.currentTarget.value })}
              />
            </Field>
            <Button icon={FolderOpen} onClick={() => setIsChoosing(true)}>
              Choose
            </Button>
          </div>
        )}
      </section>
      <section class="panel stack setup-sheet">
        <div>
          <h2>Survey sheet</h2>
          <p class="muted small">
            Fill in only what you know. A grey value comes from a row above. You can paste cells from a spreadsheet.
            {!isNew && " Changes apply when you inspect again, and your review is kept."}
          </p>
        </div>
        <SheetEditor table={setup.table} getCell={getCell} onChange={(cells) => addEdits({ cells })} />
      </section>
      {isChoosing && (
        <DirectoryDialog
          title="Choose where to create the results' directory"
          confirmLabel="Save here"
          initialRoot="Surveys"
          onChoose={({ path }) => addEdits({ run_directory: path + setup.run_directory.match(/[\\/][^\\/]*$/) })}
          onClose={() => setIsChoosing(false)}
        />
      )}
    </div>
  );
}

export function SetupScreen({ directory }: ScreenProps) {
  const [loadCount, setLoadCount] = useState(0);
  const setup = useJson<Setup>("/api/surveys/setup", { directory, load_count: loadCount });
  if (setup.error) {
    return (
      <EmptyState icon={CircleAlert} title="The survey's images could not be listed">
        <p role="alert">{setup.error}</p>
        <div class="row">
          <a class="button" href={formatRoute("")}>
            Back to the start
          </a>
          <Button onClick={setup.reload}>Try again</Button>
        </div>
      </EmptyState>
    );
  }
  if (!setup.data) return <Placeholder resource={setup} />;
  return <SetupForm directory={directory} setup={setup.data} onReload={() => setLoadCount(loadCount + 1)} />;
}
