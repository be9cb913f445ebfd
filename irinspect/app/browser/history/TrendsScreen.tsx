// The faults of a site across its surveys. The route's `fault` is the selected one.
import { SearchX, ShieldCheck } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { formatCelsius, formatCount, formatKelvin } from "../review/format.ts";
import { ListRow } from "../review/ListRow.tsx";
import { SearchInput } from "../review/SearchInput.tsx";
import type { ScreenProps } from "../screens.ts";
import { Banner, EmptyState, Placeholder } from "../shell/components.tsx";
import { useShortcuts } from "../shell/hooks.ts";
import { navigate } from "../shell/router.ts";
import { VirtualList } from "../shell/VirtualList.tsx";
import { ComparisonImages, DueDate, RepairButton, StatusBadge } from "./components.tsx";
import { buildFileUrl, formatDate, formatFaultName, STATUS_COLOURS, type TrackedFault, useHistory } from "./history.ts";
import { Trend } from "./Trend.tsx";

const REPAIR_TEXTS = {
  pending: "No survey has confirmed the repair yet.",
  confirmed: "A later survey confirmed the repair.",
  reopened: "A later survey reopened it.",
};

function FaultEvidence({ directory, fault }: { directory: string; fault: TrackedFault }) {
  const { repair, comparison, latest_observation: observation } = fault;
  return (
    <>
      {repair && (
        <Banner level={repair.state === "reopened" ? "warning" : "info"}>
          Marked as repaired on {formatDate(repair.marked_on)}
          {repair.user && ` by ${repair.user}`}. {REPAIR_TEXTS[repair.state]}
        </Banner>
      )}
      {fault.notes.map((note) => (
        <Banner key={note} level="warning">
          {note}
        </Banner>
      ))}
      <section class="panel">
        {comparison ? (
          <ComparisonImages directory={directory} comparison={comparison} />
        ) : (
          <div class="comparison">
            <figure>
              <img src={buildFileUrl(directory, fault.image_name)} alt="The thermogram of the fault" />
              <figcaption>
                {observation.file}: {formatCelsius(observation.max_c)}, {formatKelvin(observation.delta_k)}
              </figcaption>
            </figure>
            <p class="list-empty">No other survey shows this location.</p>
          </div>
        )}
      </section>
      <section class="panel stack compact">
        <h3>Trend</h3>
        <Trend points={fault.trend} />
      </section>
    </>
  );
}

export function TrendsScreen({ directory, parameters }: ScreenProps) {
  const resource = useHistory(directory);
  const [status, setStatus] = useState("");
  const [query, setQuery] = useState("");
  const history = resource.data;
  const faults = (history?.faults ?? []).filter(
    (fault) =>
      (!status || fault.status === status) &&
      `${formatFaultName(fault)} ${fault.fault_id}`.toLowerCase().includes(query.trim().toLowerCase()),
  );
  const fault = faults.find(({ fault_id }) => fault_id === parameters.fault) ?? faults[0];
  const index = faults.indexOf(fault as TrackedFault);
  const selectFault = (target?: TrackedFault) =>
    target && navigate("trends", { directory, fault: target.fault_id }, { replace: true });
  const [selectNext, selectPrevious] = [1, -1].map((step) => () => selectFault(faults[index + step]));
  useShortcuts({ ArrowDown: selectNext, j: selectNext, ArrowUp: selectPrevious, k: selectPrevious });
  useEffect(() => void selectFault(fault), [fault?.fault_id]); // it stays selected when a repair mark reorders the list
  if (!history) return <Placeholder resource={resource} />;
  if (history.faults.length === 0)
    return <EmptyState icon={ShieldCheck} title="No survey of this site found a fault" />;
  return (
    <div class="list-detail">
      <aside class="workspace-list">
        <div class="list-header">
          <div class="row spread">
            <h2>{history.title || "Faults"}</h2>
            <span class="muted">{formatCount(faults.length, "fault")}</span>
          </div>
          <div class="list-filters">
            <select aria-label="Status" value={status} onChange={(event) => setStatus(event.currentTarget.value)}>
              <option value="">All</option>
              {Object.entries(history.status_titles).map(([name, title]) => (
                <option key={name} value={name}>
                  {title} ({history.faults.filter((other) => other.status === name).length})
                </option>
              ))}
            </select>
            <SearchInput value={query} onChange={setQuery} />
          </div>
        </div>
        <VirtualList
          label="Faults"
          items={faults}
          selectedIndex={index}
          renderItem={(item) => (
            <ListRow
              colour={STATUS_COLOURS[item.status]}
              title={formatFaultName(item)}
              value={formatKelvin((item.trend.at(-1) ?? item.latest_observation).delta_k)}
              subtitle={history.status_titles[item.status] ?? ""}
              caption={item.status === "resolved" ? "" : item.grade_title}
              status={
                item.is_overdue ? (
                  <span class="overdue">Overdue</span>
                ) : (
                  item.repair?.state === "pending" && "Marked repaired"
                )
              }
            />
          )}
          onSelect={selectFault}
        />
      </aside>
      {!fault && <EmptyState icon={SearchX} title="No fault matches the filter" />}
      {fault && (
        <article class="tracked-fault" key={fault.fault_id}>
          <div class="page">
            {history.notes.map((note) => (
              <Banner key={note} level="warning">
                {note}
              </Banner>
            ))}
            <header class="row spread">
              <div>
                <div class="row">
                  <h1>{formatFaultName(fault)}</h1>
                  <StatusBadge history={history} fault={fault} />
                </div>
                <p class="muted">
                  {fault.status === "resolved"
                    ? "A later frame shows the location cool"
                    : `${fault.grade_title} · ${fault.action}`}
                  {fault.is_open && fault.due_date && (
                    <>
                      {" · Due "}
                      <DueDate fault={fault} />
                    </>
                  )}
                  {` · ${fault.fault_id}`}
                </p>
              </div>
              <RepairButton fault={fault} onChange={resource.setRepaired} />
            </header>
            <FaultEvidence directory={directory} fault={fault} />
          </div>
        </article>
      )}
    </div>
  );
}
