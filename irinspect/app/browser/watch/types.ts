// The JSON of the watch routes.

export type Decision = "confirmed" | "dismissed";

export interface Overview {
  state: "running" | "finished" | "interrupted";
  rule_titles: Record<string, string>;
  not_checked: Record<string, string>;
  camera_names: string[];
  source_types: ("photo" | "recording" | "camera")[];
  frame_count: number;
  review_counts: Partial<Record<Decision | "unreviewed", number>>;
  pending_source_count: number;
  failed_source_count: number;
  failure_messages: string[];
  report_error: string;
}

export interface WatchEvent {
  event_id: number;
  source: string;
  rule: string;
  start_s: number;
  end_s: number | null;
  reason: string;
  snapshot: string | null;
  snapshot_s: number | null;
  started_at: string | null;
}

export interface ReviewedEvent {
  event: WatchEvent;
  review: { revision: number; decision: Decision; reviewed_by: string; reviewed_at: string } | null;
}

export interface EventPage {
  run_id: string;
  events: ReviewedEvent[];
  match_count: number;
  has_older_events: boolean;
}

/** A vertex, as fractions of the image's width and height. */
export type Vertex = [x: number, y: number];

export interface Zone {
  name: string;
  zone_type: "work_area" | "restricted";
  polygon: Vertex[];
}

export interface CameraZones {
  camera: { name: string; site_path: string | null };
  zones: Zone[];
  revision: number | null;
  edited_by: string | null;
  edited_at: string | null;
}
