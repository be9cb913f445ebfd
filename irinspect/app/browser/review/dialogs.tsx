// The dialogs in which the user selects a grade, another fault or a candidate.
import type { ComponentChildren, TargetedKeyboardEvent } from "preact";
import { useState } from "preact/hooks";
import { buildUrl } from "../shell/api.ts";
import { Badge, Button, Dialog } from "../shell/components.tsx";
import { FaultRow, filterFaults } from "./FaultList.tsx";
import { formatCelsius, formatKelvin } from "./format.ts";
import type { ReviewStore } from "./store.ts";
import type { Candidate, Fault, Grade } from "./types.ts";

const MAX_MERGE_CHOICE_COUNT = 30;

/** Move the focus through the dialog's choices with the arrow keys. */
function moveFocus(event: TargetedKeyboardEvent<HTMLElement>): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const controls = [...event.currentTarget.querySelectorAll<HTMLElement>("input, .choice")];
  controls.at((controls.indexOf(event.target as HTMLElement) + step) % controls.length)?.focus();
}

function ChoiceDialog(props: { title: string; onClose: () => void; children: ComponentChildren }) {
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <fieldset class="choices" onKeyDown={moveFocus}>
        {props.children}
      </fieldset>
    </Dialog>
  );
}

function Choice(props: { isCurrent?: boolean; onSelect: () => void; children: ComponentChildren }) {
  return (
    <button
      type="button"
      class="choice"
      aria-current={props.isCurrent}
      autofocus={props.isCurrent}
      // The second click of a double click on the button that opened the dialog lands here.
      onClick={(event) => event.detail < 2 && props.onSelect()}
    >
      {props.children}
    </button>
  );
}

interface GradeDialogProps {
  fault: Fault;
  grades: Grade[];
  /** Receives the empty string for the grade that the rule pack computes. */
  onSelect: (grade: string) => void;
  onClose: () => void;
}

export function GradeDialog({ fault, grades, onSelect, onClose }: GradeDialogProps) {
  return (
    <ChoiceDialog title={`Grade of fault #${fault.number}`} onClose={onClose}>
      {grades.map(({ name, title, colour, action }) => (
        <Choice
          key={name}
          isCurrent={name === fault.grade}
          onSelect={() => (name === fault.grade ? onClose() : onSelect(name))}
        >
          <Badge colour={colour}>{title}</Badge>
          <span class="muted">{action}</span>
        </Choice>
      ))}
      {fault.is_regraded && <Choice onSelect={() => onSelect("")}>Restore the computed grade</Choice>}
    </ChoiceDialog>
  );
}

function FaultThumbnail({ store, fault }: { store: ReviewStore; fault: Fault }) {
  const { file, width, height, x, y } = fault.observations[0];
  return (
    <svg class="thumbnail" viewBox={`0 0 ${width} ${height}`}>
      <title>{file}</title>
      <image href={buildUrl("/api/frames/image", { directory: store.directory, file })} width={width} height={height} />
      <circle class="overlay-shape" cx={x + 0.5} cy={y + 0.5} r={width / 16} vector-effect="non-scaling-stroke" />
    </svg>
  );
}

interface MergeDialogProps {
  store: ReviewStore;
  fault: Fault;
  onSelect: (other: Fault) => void;
  onClose: () => void;
}

export function MergeDialog({ store, fault, onSelect, onClose }: MergeDialogProps) {
  const [query, setQuery] = useState("");
  const [selectedId, setSelectedId] = useState<string>();
  const selected = store.getFault(selectedId);
  // Views of one defect are taken one after another, so the nearest file names come first.
  const byFile = (store.overview.value?.faults ?? []).toSorted((first, second) =>
    first.observations[0].file < second.observations[0].file ? -1 : 1,
  );
  const ownIndex = byFile.indexOf(fault);
  const distances = new Map(byFile.map((other, index) => [other, Math.abs(index - ownIndex)]));
  const others = filterFaults(byFile.toSpliced(ownIndex, 1), { category: "all", query }).sort(
    (first, second) => (distances.get(first) ?? 0) - (distances.get(second) ?? 0),
  );
  if (selected) {
    return (
      <Dialog key="confirm" title="Are these one physical defect?" onClose={onClose}>
        <div class="stack">
          <div class="merge-comparison">
            {[fault, selected].map((entry) => (
              <div key={entry.fault_id}>
                <FaultThumbnail store={store} fault={entry} />
                <FaultRow store={store} fault={entry} />
              </div>
            ))}
          </div>
          <div class="row end">
            <Button onClick={() => setSelectedId(undefined)}>Back</Button>
            <Button variant="primary" autofocus onClick={() => onSelect(selected)}>
              Merge
            </Button>
          </div>
        </div>
      </Dialog>
    );
  }
  return (
    <ChoiceDialog title={`Merge fault #${fault.number} with`} onClose={onClose}>
      <input
        type="search"
        aria-label="Search faults"
        placeholder="Search by #number, asset or file"
        value={query}
        onInput={(event) => setQuery(event.currentTarget.value)}
      />
      {others.slice(0, MAX_MERGE_CHOICE_COUNT).map((other) => (
        <Choice key={other.fault_id} onSelect={() => setSelectedId(other.fault_id)}>
          <FaultThumbnail store={store} fault={other} />
          <FaultRow store={store} fault={other} />
        </Choice>
      ))}
      {others.length === 0 && <p class="muted">No other fault matches.</p>}
      {others.length > MAX_MERGE_CHOICE_COUNT && <p class="muted">Search to find the other faults.</p>}
    </ChoiceDialog>
  );
}

interface PromoteDialogProps {
  candidates: Candidate[];
  onSelect: (candidate: Candidate) => void;
  onClose: () => void;
}

export function PromoteDialog({ candidates, onSelect, onClose }: PromoteDialogProps) {
  return (
    <ChoiceDialog title="Promote a suppressed candidate to a fault" onClose={onClose}>
      {candidates.map((candidate, index) => (
        <Choice key={index} onSelect={() => onSelect(candidate)}>
          <Badge>S{index + 1}</Badge>
          {formatCelsius(candidate.max_c)}, difference {formatKelvin(candidate.delta_k)}
        </Choice>
      ))}
    </ChoiceDialog>
  );
}
