// The JSON of the review routes. irinspect/app/views.py builds it.

export type Status = "" | "accepted" | "rejected";
export type FaultTextField = "asset" | "part" | "phase" | "comment" | "probable_causes" | "repair";
export type Pixel = [x: number, y: number];

export interface Grade {
  name: string;
  title: string;
  action: string;
  colour: string;
  fault_count: number;
  is_in_pack: boolean;
}

export interface Observation {
  finding_id: string;
  file: string;
  /** The size of its frame. */
  width: number;
  height: number;
  x: number;
  y: number;
  max_c: number;
  delta_k: number;
  at_least: boolean;
}

export interface Fault extends Record<FaultTextField, string> {
  fault_id: string;
  number: number;
  grade: string;
  status: Status;
  is_stale: boolean;
  is_regraded: boolean;
  /** The part that the detected equipment implies; empty if there is none. */
  detected_part: string;
  reviewer: string | null;
  reviewed_at: string | null;
  /** The representative one is first. */
  observations: [Observation, ...Observation[]];
}

export interface Overview {
  revision: string;
  measured_frame_count: number;
  grades: Grade[];
  parts: string[];
  operator_notes: string[];
  warnings: string[];
  faults: Fault[];
}

export interface Finding extends Observation {
  reference: Pixel;
  reference_c: number;
  has_moved_reference: boolean;
  above_ambient_k: number | null;
  full_load_delta_k: number | null;
  reason: string;
}

export interface Candidate {
  x: number;
  y: number;
  max_c: number;
  delta_k: number;
  reason: string;
}

export interface Equipment {
  label: string;
  x1: number;
  y1: number;
  x2: number;
  y2: number;
  max_c: number | null;
}

export type MeasurementSettings = Record<"emissivity" | "reflected_c" | "distance_m", number | null>;

export interface Frame {
  file: string;
  message: string;
  width: number;
  height: number;
  format: string;
  camera: string | null;
  captured_at: string | null;
  /** Null for an image without temperatures. */
  scale_range_c: [min: number, max: number] | null;
  min_c: number | null;
  max_c: number | null;
  min_clipped_c: number | null;
  /** Changes when the pixels do. */
  image_version: string;
  has_photo: boolean;
  is_remeasured: boolean;
  settings: MeasurementSettings;
  findings: Finding[];
  candidates: Candidate[];
  equipment: Equipment[];
}

export interface FrameSummary {
  file: string;
  status: string;
  message: string;
  has_image: boolean;
  is_clipped: boolean;
  max_c: number | null;
  /** The worst grade of its findings that are not rejected. */
  grade: string | null;
  candidate_count: number;
}

export interface Decision {
  decision_id: number;
  action: string;
  description: string;
  reviewer: string;
  decided_at: string;
  fault_ids: string[];
  is_undone: boolean;
}

export type FaultEdit = Partial<Pick<Fault, FaultTextField | "status" | "grade">>;

export type Change =
  | { action: "correct_boxes"; file: string; boxes: Omit<Equipment, "max_c">[] | null }
  | ({ action: "edit_fault"; fault_id: string } & FaultEdit)
  | { action: "merge_faults"; fault_ids: string[] }
  | { action: "split_fault"; fault_id: string; finding_ids: string[] }
  | { action: "promote_candidate"; file: string; x: number; y: number }
  | { action: "add_finding"; file: string; x: number; y: number; reference: Pixel }
  | { action: "move_reference"; finding_id: string; reference: Pixel | null }
  | ({ action: "remeasure_frame"; file: string } & Partial<MeasurementSettings>);
