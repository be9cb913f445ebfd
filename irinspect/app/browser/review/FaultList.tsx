import { CircleCheck, CircleX, Images } from "lucide-preact";
import { VirtualList } from "../shell/VirtualList.tsx";
import { formatDifference, formatFaultTitle, STATUS_TITLES } from "./format.ts";
import { ListRow } from "./ListRow.tsx";
import { SearchInput } from "./SearchInput.tsx";
import type { ReviewStore } from "./store.ts";
import type { Fault, Overview } from "./types.ts";

export interface FaultFilter {
  /** `all`, `status:NAME` or `grade:NAME`. */
  category: string;
  query: string;
}

export function filterFaults(faults: Fault[], { category, query }: FaultFilter): Fault[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return faults.filter((fault) => {
    if (!["all", `status:${fault.status}`, `grade:${fault.grade}`].includes(category)) return false;
    if (!words.length) return true;
    const files = fault.observations.map(({ file }) => file);
    const text = [`#${fault.number}`, formatFaultTitle(fault), fault.comment, ...files].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

export function FaultRow({ store, fault }: { store: ReviewStore; fault: Fault }) {
  const grade = store.getGrade(fault.grade);
  const observationCount = fault.observations.length;
  return (
    <ListRow
      colour={grade?.colour}
      title={`#${fault.number} ${formatFaultTitle(fault)}`}
      value={formatDifference(fault.observations[0])}
      subtitle={grade?.title ?? fault.grade}
      caption={fault.observations[0].file}
      isStruckOut={fault.status === "rejected"}
      status={
        <>
          {observationCount > 1 && <Images size={14} aria-label="Observations:" />}
          {observationCount > 1 && observationCount}
          {fault.status === "accepted" && <CircleCheck size={16} class="accepted" aria-label="Accepted" />}
          {fault.status === "rejected" && <CircleX size={16} aria-label="Rejected" />}
        </>
      }
    />
  );
}

interface FaultListProps {
  store: ReviewStore;
  overview: Overview;
  /** The faults that match `filter`. */
  faults: Fault[];
  selectedFault?: Fault;
  filter: FaultFilter;
  onFilter: (filter: FaultFilter) => void;
  onSelect: (fault: Fault) => void;
}

export function FaultList({ store, overview, faults, selectedFault, filter, onFilter, onSelect }: FaultListProps) {
  const totalCount = overview.faults.length;
  const reviewedCount = overview.faults.filter(({ status }) => status).length;
  return (
    <>
      <div class="list-header">
        <div class="row spread">
          <h2>Faults</h2>
          <span class="muted">
            {reviewedCount} of {totalCount} reviewed
          </span>
        </div>
        <progress aria-label="Reviewed" value={reviewedCount} max={totalCount || 1} />
        <div class="list-filters">
          <select
            aria-label="Filter"
            value={filter.category}
            onChange={(event) => onFilter({ ...filter, category: event.currentTarget.value })}
          >
            <option value="all">All</option>
            {Object.entries(STATUS_TITLES).map(([status, title]) => (
              <option key={status} value={`status:${status}`}>
                {title}
              </option>
            ))}
            <optgroup label="Grade">
              {overview.grades.map(({ name, title, fault_count }) => (
                <option key={name} value={`grade:${name}`}>
                  {title} ({fault_count})
                </option>
              ))}
            </optgroup>
          </select>
          <SearchInput value={filter.query} onChange={(query) => onFilter({ ...filter, query })} />
        </div>
      </div>
      {totalCount > 0 && faults.length === 0 && <p class="list-empty">No fault matches.</p>}
      <VirtualList
        label="Faults"
        items={faults}
        selectedIndex={selectedFault ? faults.indexOf(selectedFault) : -1}
        renderItem={(fault) => <FaultRow store={store} fault={fault} />}
        onSelect={onSelect}
      />
    </>
  );
}
