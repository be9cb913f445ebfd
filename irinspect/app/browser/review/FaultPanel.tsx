// The sections of the side panel that describe one fault.
import { Merge, Split } from "lucide-preact";
import { useState } from "preact/hooks";
import { Badge, Banner, Button } from "../shell/components.tsx";
import { useShortcuts } from "../shell/hooks.ts";
import { SavedField } from "../shell/SavedField.tsx";
import { DefinitionList } from "./DefinitionList.tsx";
import { GradeDialog, MergeDialog } from "./dialogs.tsx";
import { formatCelsius, formatDifference, formatKelvin, formatTime } from "./format.ts";
import type { ReviewStore } from "./store.ts";
import type { Fault, FaultTextField, Finding, Observation, Overview } from "./types.ts";

interface SectionProps {
  store: ReviewStore;
  fault: Fault;
}

/** The grade, the temperatures and the reason. `finding` is undefined while its frame loads. */
export function GradeSection({ store, fault, finding }: SectionProps & { finding?: Finding }) {
  const [showsDialog, setShowsDialog] = useState(false);
  const grade = store.getGrade(fault.grade);
  const setGrade = (name: string) => {
    setShowsDialog(false);
    store.applyChange({ action: "edit_fault", fault_id: fault.fault_id, grade: name });
  };
  const restoreReference = ({ finding_id }: Finding) =>
    store.applyChange({ action: "move_reference", finding_id, reference: null });
  useShortcuts({ g: () => setShowsDialog(true) });
  const readings = {
    Maximum: formatCelsius(finding?.max_c ?? null, finding?.at_least),
    Reference: formatCelsius(finding?.reference_c ?? null),
    Difference: formatKelvin(finding?.delta_k ?? null, finding?.at_least),
    "Above air": finding?.above_ambient_k != null && formatKelvin(finding.above_ambient_k, finding.at_least),
    "At full load": finding?.full_load_delta_k != null && `≈ ${finding.full_load_delta_k.toFixed(0)} K`,
  };
  return (
    <section class="stack compact" aria-label="Grade">
      <div class="row spread">
        <Badge colour={grade?.colour}>{grade?.title}</Badge>
        <Button shortcut="G" onClick={() => setShowsDialog(true)}>
          Regrade
        </Button>
      </div>
      <b>{grade?.action}</b>
      {fault.is_stale && (
        <Banner level="warning">Its temperatures or grade changed after its review. Review it again.</Banner>
      )}
      <DefinitionList class="readings" entries={readings} />
      <p class="muted small">{finding?.reason.replace(/(\d) (°C|K)/g, "$1\u00a0$2")}</p>
      {finding?.has_moved_reference && <Button onClick={() => restoreReference(finding)}>Restore the reference</Button>}
      {showsDialog && (
        <GradeDialog
          fault={fault}
          grades={store.overview.value?.grades ?? []}
          onSelect={setGrade}
          onClose={() => setShowsDialog(false)}
        />
      )}
    </section>
  );
}

export function TextSection({ store, fault, overview }: SectionProps & { overview: Overview }) {
  const focusField = (name: FaultTextField) => {
    const field = document.querySelector<HTMLInputElement>(`.fault-fields [name=${name}]`);
    field?.focus();
    field?.setSelectionRange(field.value.length, field.value.length);
  };
  useShortcuts({ c: () => focusField("comment"), t: () => focusField("asset") });
  const renderField = (name: FaultTextField, label: string, options: { rows?: number; list?: string } = {}) => {
    const storageKey = JSON.stringify([store.directory, fault.fault_id, name]);
    const saveText = (text: string) =>
      store.applyChange({ action: "edit_fault", fault_id: fault.fault_id, [name]: text });
    return (
      <SavedField key={storageKey} {...{ storageKey, name, label, ...options }} value={fault[name]} onSave={saveText} />
    );
  };
  return (
    <section class="stack compact fault-fields" aria-label="Description">
      <div class="fault-names">
        {renderField("asset", "Asset")}
        {renderField("part", "Part", { list: "part-names" })}
        {renderField("phase", "Phase")}
      </div>
      <datalist id="part-names">
        {overview.parts.map((title) => (
          <option key={title} value={title} />
        ))}
      </datalist>
      {renderField("comment", "Comment", { rows: 2 })}
      {renderField("probable_causes", "Probable cause", { rows: 2 })}
      {renderField("repair", "Repair", { rows: 2 })}
      {fault.reviewed_at && (
        <p class="muted small">
          Last changed {fault.reviewer && `by ${fault.reviewer}, `}
          {formatTime(fault.reviewed_at)}
        </p>
      )}
    </section>
  );
}

interface ObservationSectionProps extends SectionProps {
  observation: Observation;
  onSelect: (observation: Observation) => void;
}

/** The fault's observations, and merging and splitting. The selection follows `observation` into its new fault. */
export function ObservationSection({ store, fault, observation, onSelect }: ObservationSectionProps) {
  const { fault_id, observations } = fault;
  const [showsDialog, setShowsDialog] = useState(false);
  const canSplit = observations.length > 1;
  const mergeFault = (other: Fault) => {
    setShowsDialog(false);
    store.applyChange({ action: "merge_faults", fault_ids: [fault_id, other.fault_id] });
  };
  const splitFault = () =>
    store.applyChange({ action: "split_fault", fault_id, finding_ids: [observation.finding_id] });
  useShortcuts({
    m: () => setShowsDialog(true),
    s: canSplit ? splitFault : undefined,
    o: () => onSelect(observations[observations.indexOf(observation) + 1] ?? observations[0]),
  });
  return (
    <section class="stack compact">
      <h3>Observations</h3>
      {observations.map((entry) => (
        <button
          key={entry.finding_id}
          type="button"
          class="choice"
          aria-current={entry === observation}
          onClick={() => onSelect(entry)}
        >
          <span class="truncated" title={entry.file}>
            {entry.file}
          </span>
          <b class="number">{formatDifference(entry)}</b>
        </button>
      ))}
      <div class="row">
        <Button icon={Merge} shortcut="M" onClick={() => setShowsDialog(true)}>
          Merge
        </Button>
        <Button
          icon={Split}
          shortcut="S"
          title="Make this observation a fault of its own"
          disabled={!canSplit}
          onClick={splitFault}
        >
          Split
        </Button>
      </div>
      {showsDialog && (
        <MergeDialog store={store} fault={fault} onSelect={mergeFault} onClose={() => setShowsDialog(false)} />
      )}
    </section>
  );
}
