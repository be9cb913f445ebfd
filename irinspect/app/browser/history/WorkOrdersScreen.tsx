import { ClipboardCheck, Download } from "lucide-preact";
import { useState } from "preact/hooks";
import { formatCount } from "../review/format.ts";
import type { ScreenProps } from "../screens.ts";
import { getErrorMessage, sendJson, waitForWrites } from "../shell/api.ts";
import { Banner, Button, EmptyState, Placeholder } from "../shell/components.tsx";
import { downloadUrl } from "../shell/download.ts";
import { formatRoute } from "../shell/router.ts";
import { DueDate, RepairButton, StatusBadge } from "./components.tsx";
import { buildFileUrl, formatDate, formatFaultName, type TrackedFault, useHistory } from "./history.ts";

const PAGE_SIZE = 200;
const MAX_EXPORT_COUNT = 10;

export function WorkOrdersScreen({ directory }: ScreenProps) {
  const resource = useHistory(directory);
  const [onlyNew, setOnlyNew] = useState(false);
  const [rowLimit, setRowLimit] = useState(PAGE_SIZE);
  const [result, setResult] = useState<{ isBusy?: boolean; error?: string }>({});
  const history = resource.data;
  if (!history) return <Placeholder resource={resource} />;

  const exportWorkOrders = async () => {
    setResult({ isBusy: true });
    try {
      await waitForWrites();
      for (const name of await sendJson<string[]>(
        "POST",
        "/api/history/export",
        { directory },
        { only_new: onlyNew },
      )) {
        downloadUrl(buildFileUrl(directory, name));
      }
      setResult({});
    } catch (error) {
      setResult({ error: getErrorMessage(error) });
    }
    resource.reload();
  };
  const faultsById = new Map(history.faults.map((fault) => [fault.fault_id, fault]));
  const workOrders = history.work_order_ids.flatMap((faultId) => faultsById.get(faultId) ?? []);
  const markedFaults = history.faults.filter(({ repair }) => repair?.state === "pending");
  const renderTable = (label: string, faults: TrackedFault[], lastTitle: string) => (
    <table class="work-orders" aria-label={label}>
      <thead>
        <tr>
          {["Asset", "Status", "Grade and action", lastTitle, ""].map((title) => (
            <th key={title}>{title}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {faults.map((fault) => (
          <tr key={fault.fault_id}>
            <td>
              <a href={formatRoute("trends", { directory, fault: fault.fault_id })}>{formatFaultName(fault)}</a>
              <p class="muted small">{fault.fault_id}</p>
            </td>
            <td>
              <StatusBadge history={history} fault={fault} />
            </td>
            <td>
              <b>{fault.grade_title}</b>
              <p class="muted small">{fault.action}</p>
            </td>
            <td>
              {fault.is_open ? (
                <DueDate fault={fault} />
              ) : (
                `${formatDate(fault.repair?.marked_on ?? null)}, ${fault.repair?.user}`
              )}
            </td>
            <td class="number">
              <RepairButton fault={fault} onChange={resource.setRepaired} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
  return (
    <div class="page">
      <div class="row spread">
        <div>
          <h1>Work orders</h1>
          <p class="muted">
            {formatCount(workOrders.length, "open fault")}, {workOrders.filter(({ is_overdue }) => is_overdue).length}{" "}
            overdue
          </p>
        </div>
        <div class="row">
          <label class="row">
            <input type="checkbox" checked={onlyNew} onChange={() => setOnlyNew(!onlyNew)} />
            Only new since the last export
          </label>
          <Button
            variant="primary"
            icon={Download}
            isBusy={result.isBusy}
            disabled={!workOrders.length}
            onClick={exportWorkOrders}
          >
            Export CSV and workbook
          </Button>
        </div>
      </div>
      {result.error && <Banner level="error">{result.error}</Banner>}
      <section class="panel stack">
        {workOrders.length === 0 ? (
          <EmptyState icon={ClipboardCheck} title="No fault is open" />
        ) : (
          renderTable("Open", workOrders.slice(0, rowLimit), "Due")
        )}
        {workOrders.length > rowLimit && <Button onClick={() => setRowLimit(rowLimit + PAGE_SIZE)}>Show more</Button>}
      </section>
      {markedFaults.length > 0 && (
        <section class="panel stack compact">
          <h2>Marked as repaired</h2>
          <p class="muted">The next survey that shows the location confirms the repair, or reopens the fault.</p>
          {renderTable("Marked as repaired", markedFaults, "Marked")}
        </section>
      )}
      {history.export_stems.length > 0 && (
        <section class="panel stack compact">
          <h2>Earlier exports</h2>
          {history.export_stems.slice(0, MAX_EXPORT_COUNT).map((stem) => (
            <p key={stem} class="row">
              {stem}
              <a href={buildFileUrl(directory, `exports/${stem}.csv`)} download>
                CSV
              </a>
              <a href={buildFileUrl(directory, `exports/${stem}.xlsx`)} download>
                Workbook
              </a>
            </p>
          ))}
        </section>
      )}
    </div>
  );
}
