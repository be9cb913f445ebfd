// The JSON of the history routes, and what the history's screens share.
import { buildUrl, sendJson, trackWrite } from "../shell/api.ts";
import { useJson } from "../shell/hooks.ts";

export interface TrendPoint {
  run_id: string;
  date: string;
  max_c: number;
  delta_k: number;
  load_percent: number | null;
  load_a: number | null;
  ambient_c: number | null;
  is_finding: boolean;
}

export interface Comparison extends Record<`${"then" | "now"}_${"image_name" | "caption"}`, string> {
  min_c: number;
  max_c: number;
  is_aligned: boolean;
}

export interface TrackedFault extends Record<"asset" | "bay" | "phase" | "part_name", string | null> {
  fault_id: string;
  status: keyof typeof STATUS_COLOURS;
  grade_title: string;
  action: string;
  due_date: string | null;
  is_open: boolean;
  is_overdue: boolean;
  repair: { user: string; marked_on: string; state: "pending" | "confirmed" | "reopened" } | null;
  notes: string[];
  trend: TrendPoint[];
  latest_observation: { file: string; max_c: number; delta_k: number };
  comparison: Comparison | null;
  image_name: string;
}

export interface History {
  title: string;
  surveys: { run_id: string; name: string; date: string | null; frame_count: number }[];
  faults: TrackedFault[];
  missed_scenes: {
    scene_id: string;
    asset: string | null;
    file: string;
    date: string | null;
    open_fault_count: number;
    image_name: string | null;
  }[];
  warmed_locations: { file: string; asset: string | null; rise_k: number; comparison: Comparison }[];
  notes: string[];
  status_titles: Record<string, string>;
  work_order_ids: string[];
  export_stems: string[];
}

export const STATUS_COLOURS = {
  new: "#c2530a",
  worsened: "var(--danger)",
  unchanged: "#8a6d00",
  improved: "var(--accent)",
  not_observed: "var(--muted)",
  resolved: "var(--success)",
};
const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });

export const formatDate = (date: string | number | null) =>
  date === null ? "No date" : dateFormat.format(new Date(date));
export const buildFileUrl = (directory: string, name: string) => buildUrl("/api/history/file", { directory, name });

export function formatFaultName({ bay, asset, phase, part_name, latest_observation }: TrackedFault): string {
  return [bay, asset || latest_observation.file, phase && `phase ${phase}`, part_name].filter(Boolean).join(", ");
}

/** Load the history in `directory`. `setRepaired` marks a fault as repaired, or undoes that. */
export function useHistory(directory: string) {
  const resource = useJson<History>("/api/history", { directory });
  const setRepaired = async (fault_id: string, isRepaired: boolean) => {
    const path = isRepaired ? "/api/history/repair" : "/api/history/repair/undo";
    const history = await trackWrite(() => sendJson<History>("POST", path, { directory }, { fault_id }));
    if (history) resource.setData(history);
    else resource.reload();
  };
  return { ...resource, setRepaired };
}
