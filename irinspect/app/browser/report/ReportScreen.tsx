// The signed report: the state of the review, the export, and the details that the report prints.
import "./report.css";
import { Download, FileText } from "lucide-preact";
import { useState } from "preact/hooks";
import { AddToHistory } from "../history/AddToHistory.tsx";
import { formatCount } from "../review/format.ts";
import { useReviewStore } from "../review/store.ts";
import type { Overview } from "../review/types.ts";
import type { ScreenProps } from "../screens.ts";
import { buildUrl, getErrorMessage, sendJson, waitForWrites } from "../shell/api.ts";
import { Banner, Button, Placeholder } from "../shell/components.tsx";
import { formatRoute } from "../shell/router.ts";
import { DetailsForm } from "./DetailsForm.tsx";

const FILE_TITLES: Record<string, string> = {
  "report.pdf": "PDF",
  "report.xlsx": "Workbook",
  "report.html": "Web page",
  "findings.geojson": "Map",
};
const DOWNLOADED_NAMES = ["report.pdf", "report.xlsx"];

function ExportPanel({ directory, overview }: { directory: string; overview: Overview }) {
  const [result, setResult] = useState<{ isBusy?: boolean; names?: string[]; error?: string }>({});
  const unreviewedCount = overview.faults.filter(({ status }) => !status).length;
  const buildFileUrl = (name: string) => buildUrl("/api/report/file", { directory, name });
  const exportReports = async () => {
    setResult({ isBusy: true });
    try {
      await waitForWrites(); // the click ends the edit of a field, which is then being saved
      setResult({ names: await sendJson<string[]>("POST", "/api/report/export", { directory }) });
      for (const name of DOWNLOADED_NAMES) {
        Object.assign(document.createElement("a"), { href: buildFileUrl(name), download: "" }).click();
      }
    } catch (error) {
      setResult({ error: getErrorMessage(error) });
    }
  };
  return (
    <section class="panel stack">
      <h2>Faults in the report</h2>
      <table class="grade-counts">
        <tbody>
          {overview.grades
            .filter(({ is_in_pack, fault_count }) => is_in_pack || fault_count)
            .map(({ name, title, colour, fault_count }) => (
              <tr key={name} class={fault_count ? undefined : "muted"}>
                <td>
                  <span class="grade-swatch" style={{ background: colour }} />
                  {title}
                </td>
                <td class="number">{fault_count}</td>
              </tr>
            ))}
        </tbody>
      </table>
      {unreviewedCount > 0 && (
        <Banner level="warning">
          Not yet reviewed: <a href={formatRoute("review", { directory })}>{formatCount(unreviewedCount, "fault")}</a>.
        </Banner>
      )}
      <Button class="export-button" variant="primary" icon={FileText} isBusy={result.isBusy} onClick={exportReports}>
        {result.isBusy ? "Writing the report…" : "Get PDF and workbook"}
      </Button>
      {result.error && <Banner level="error">{result.error}</Banner>}
      {result.names && (
        <>
          <div class="row">
            {result.names.map((name) => (
              <a key={name} class="button" href={buildFileUrl(name)} download>
                <Download size={16} />
                {FILE_TITLES[name] ?? name}
              </a>
            ))}
          </div>
          <p class="muted small">The files are also in {directory}.</p>
        </>
      )}
    </section>
  );
}

function NoteList({ title, notes }: { title: string; notes: string[] }) {
  if (notes.length === 0) return null;
  return (
    <section class="panel stack">
      <h2>{title}</h2>
      {notes.map((note) => (
        <p key={note} class="small">
          {note}
        </p>
      ))}
    </section>
  );
}

export function ReportScreen({ directory }: ScreenProps) {
  const store = useReviewStore(directory);
  const overview = store.overview.value;
  if (!overview) return <Placeholder resource={{ error: store.error.value, reload: store.refresh }} />;
  return (
    <div class="page">
      <h1>Report</h1>
      <div class="report-columns">
        <div class="stack">
          <ExportPanel directory={directory} overview={overview} />
          <AddToHistory directory={directory} />
          <NoteList title="Warnings that the report prints" notes={overview.warnings} />
          <NoteList title="Notes for you, not printed" notes={overview.operator_notes} />
        </div>
        <DetailsForm directory={directory} overview={overview} />
      </div>
    </div>
  );
}
