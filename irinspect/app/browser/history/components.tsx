import "./history.css";
import { Undo2, Wrench } from "lucide-preact";
import { useState } from "preact/hooks";
import { formatCelsius } from "../review/format.ts";
import { Badge, Button } from "../shell/components.tsx";
import { useJson } from "../shell/hooks.ts";
import {
  buildFileUrl,
  type Comparison,
  formatDate,
  type History,
  STATUS_COLOURS,
  type TrackedFault,
} from "./history.ts";

const GRADIENT_STEP = 17;

export function StatusBadge({ history, fault }: { history: History; fault: TrackedFault }) {
  return <Badge colour={STATUS_COLOURS[fault.status]}>{history.status_titles[fault.status]}</Badge>;
}

export function DueDate({ fault }: { fault: TrackedFault }) {
  return (
    <span class={fault.is_overdue ? "overdue" : undefined}>
      {formatDate(fault.due_date)}
      {fault.is_overdue && ", overdue"}
    </span>
  );
}

interface RepairButtonProps {
  fault: TrackedFault;
  onChange: (faultId: string, isRepaired: boolean) => Promise<void>;
}

/** Marks an open fault as repaired, or removes a mark that no survey has checked yet. */
export function RepairButton({ fault, onChange }: RepairButtonProps) {
  const [isBusy, setIsBusy] = useState(false);
  if (!fault.is_open && fault.repair?.state !== "pending") return null;
  const changeMark = async () => {
    setIsBusy(true);
    await onChange(fault.fault_id, fault.is_open);
    setIsBusy(false);
  };
  return (
    <Button icon={fault.is_open ? Wrench : Undo2} isBusy={isBusy} onClick={changeMark}>
      {fault.is_open ? "Mark repaired" : "Undo repair mark"}
    </Button>
  );
}

/** Then and now, with their common temperature scale. */
export function ComparisonImages({ directory, comparison }: { directory: string; comparison: Comparison }) {
  const colours = useJson<Record<string, number[][]>>("/api/frames/palettes").data?.Iron ?? [];
  const stops = colours.filter((_, index) => index % GRADIENT_STEP === 0).map((rgb) => `rgb(${rgb})`);
  return (
    <div class="comparison">
      <figure>
        <img src={buildFileUrl(directory, comparison.then_image_name)} alt="The earlier thermogram" />
        <figcaption>
          <b>Then, {comparison.is_aligned ? "aligned" : "from another view"}.</b> {comparison.then_caption}
        </figcaption>
      </figure>
      <figure>
        <img src={buildFileUrl(directory, comparison.now_image_name)} alt="The later thermogram" />
        <figcaption>
          <b>Now.</b> {comparison.now_caption}
        </figcaption>
      </figure>
      <div class="comparison-scale">
        {formatCelsius(comparison.min_c)}
        <span style={{ background: `linear-gradient(to right, ${stops})` }} />
        {formatCelsius(comparison.max_c)}
      </div>
    </div>
  );
}
