// One event: its snapshot, and the decision on it.
import { Check, ImageOff, Undo2, X } from "lucide-preact";
import { useRef } from "preact/hooks";
import { formatTime } from "../review/format.ts";
import { buildUrl, sendJson, trackWrite } from "../shell/api.ts";
import { Button, EmptyState } from "../shell/components.tsx";
import { useShortcuts } from "../shell/hooks.ts";
import { useImage, Viewer } from "../viewer/Viewer.tsx";
import { REVIEW_TITLES } from "./EventFilters.tsx";
import type { Decision, EventPage, ReviewedEvent, WatchEvent } from "./types.ts";

const clockFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** Return the clock time of a camera's event, the position of a video's, or "" for a photo's. */
export function formatEventStart({ started_at, snapshot_s, start_s }: WatchEvent): string {
  if (started_at) return clockFormat.format(new Date(started_at));
  if (snapshot_s === null) return "";
  return `at ${Math.floor(start_s / 60)}:${String(Math.floor(start_s % 60)).padStart(2, "0")}`;
}

function formatDuration({ start_s, end_s }: WatchEvent): string {
  if (end_s === null) return "not ended";
  return end_s > start_s ? `for ${(end_s - start_s).toFixed(1)} s` : "";
}

function Snapshot({ directory, runId, event }: { directory: string; runId: string; event: WatchEvent }) {
  // A better snapshot replaces the first when the event ends.
  const parameters = { directory, event_id: event.event_id, version: `${runId} ${event.end_s}` };
  const { data, error } = useImage(event.snapshot && buildUrl("/api/watch/snapshot", parameters));
  if (event.snapshot && !error) {
    const size = { width: data?.naturalWidth ?? 16, height: data?.naturalHeight ?? 9 };
    return <Viewer label={`Snapshot of event ${event.event_id}`} image={data} {...size} />;
  }
  return (
    <EmptyState icon={ImageOff} title="No snapshot">
      <p>{event.rule === "source_lost" ? "The camera gave no frames at this time." : "The snapshot was deleted."}</p>
    </EmptyState>
  );
}

interface EventDetailsProps extends ReviewedEvent {
  directory: string;
  runId: string;
  title: string;
  /** Receives the event after a decision, or undefined after a refused one. */
  onChange: (page?: EventPage) => void;
}

export function EventDetails({ directory, runId, title, event, review, onChange }: EventDetailsProps) {
  const isSaving = useRef(false);
  const sendReview = async (path: string, decision?: Decision) => {
    if (isSaving.current || decision === review?.decision) return;
    isSaving.current = true;
    const parameters = { directory, event_id: event.event_id, run_id: runId };
    const body = { decision, revision: review?.revision };
    const page = await trackWrite(() => sendJson<EventPage>("POST", path, parameters, body));
    isSaving.current = false;
    onChange(page);
  };
  const confirmEvent = () => sendReview("/api/watch/review", "confirmed");
  const dismissEvent = () => sendReview("/api/watch/review", "dismissed");
  const undoReview = () => sendReview("/api/watch/review/undo");
  useShortcuts({ c: confirmEvent, d: dismissEvent, u: undoReview, "Ctrl+z": undoReview });
  return (
    <section class="event-details" aria-label="Event">
      <header>
        <div>
          <h2>
            {title} <span class="muted">· event {event.event_id}</span>
          </h2>
          <p class="muted">
            {[event.source, formatEventStart(event), formatDuration(event), event.reason].filter(Boolean).join(" · ")}
          </p>
          <p class={`event-review ${review?.decision ?? "muted"}`}>
            {review
              ? `${REVIEW_TITLES[review.decision]} by ${review.reviewed_by}, ${formatTime(review.reviewed_at)}`
              : "Not reviewed"}
          </p>
        </div>
        <div class="row">
          <Button icon={Check} shortcut="C" aria-pressed={review?.decision === "confirmed"} onClick={confirmEvent}>
            Confirm
          </Button>
          <Button icon={X} shortcut="D" aria-pressed={review?.decision === "dismissed"} onClick={dismissEvent}>
            Dismiss
          </Button>
          <Button variant="quiet" icon={Undo2} shortcut="U" disabled={!review} onClick={undoReview}>
            Undo
          </Button>
        </div>
      </header>
      <Snapshot directory={directory} runId={runId} event={event} />
    </section>
  );
}
