import { Button, Field } from "../shell/components.tsx";
import type { Overview } from "./types.ts";

export const REVIEW_TITLES = { unreviewed: "To review", confirmed: "Confirmed", dismissed: "Dismissed" };
/** The route's parameters that are also those of the search. */
export const FILTER_NAMES = ["camera", "source_text", "rule", "review", "from_time", "to_time", "from_s", "to_s"];

type Filter = Record<string, string | undefined>;

interface EventFiltersProps {
  overview: Overview;
  filter: Filter;
  onChange: (filter: Filter) => void;
}

export function EventFilters({ overview, filter, onChange }: EventFiltersProps) {
  const setValue = (name: string, value: string) => onChange({ ...filter, [name]: value || undefined });
  const renderSelect = (name: string, label: string, options: [string, string][]) => (
    <Field label={label}>
      <select value={filter[name] ?? ""} onChange={(event) => setValue(name, event.currentTarget.value)}>
        <option value="">All</option>
        {options.map(([value, title]) => (
          <option key={value} value={value}>
            {title}
          </option>
        ))}
      </select>
    </Field>
  );
  const renderInput = (name: string, label: string, type: "search" | "datetime-local" | "number") => (
    <Field label={label}>
      <input
        {...({ type } as object)}
        min={type === "number" ? 0 : undefined}
        value={filter[name] ?? ""}
        onInput={(event) => setValue(name, event.currentTarget.value)}
      />
    </Field>
  );
  const [hasPhotos, hasRecordings, hasCameras] = (["photo", "recording", "camera"] as const).map((type) =>
    overview.source_types.includes(type),
  );
  const cameras = overview.camera_names.map((name): [string, string] => [name, name]);
  return (
    <search class="event-filters">
      {cameras.length > 0 && renderSelect("camera", "Camera", cameras)}
      {hasPhotos && renderInput("source_text", "Source name", "search")}
      {renderSelect("rule", "Rule", Object.entries(overview.rule_titles))}
      {renderSelect("review", "Review", Object.entries(REVIEW_TITLES))}
      {hasCameras && renderInput("from_time", "From", "datetime-local")}
      {hasCameras && renderInput("to_time", "To", "datetime-local")}
      {hasRecordings && renderInput("from_s", "From second", "number")}
      {hasRecordings && renderInput("to_s", "To second", "number")}
      {Object.values(filter).some(Boolean) && (
        <Button variant="quiet" onClick={() => onChange({})}>
          Clear filters
        </Button>
      )}
    </search>
  );
}
