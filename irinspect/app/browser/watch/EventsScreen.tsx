// The events of a watch run. The route holds the filter, the page and the selected event, which new events never move.
import "./watch.css";
import { ChevronRight, ChevronsLeft, Hourglass, SearchX, ShieldCheck, TriangleAlert } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { formatCount } from "../review/format.ts";
import { ListRow } from "../review/ListRow.tsx";
import type { ScreenProps } from "../screens.ts";
import { getErrorMessage, sendJson } from "../shell/api.ts";
import { Badge, Banner, Button, EmptyState, Placeholder } from "../shell/components.tsx";
import { useJson, useShortcuts } from "../shell/hooks.ts";
import { showError } from "../shell/notifications.ts";
import { navigate, type Parameters } from "../shell/router.ts";
import { VirtualList } from "../shell/VirtualList.tsx";
import { EventDetails, formatEventStart } from "./EventDetails.tsx";
import { EventFilters, FILTER_NAMES, REVIEW_TITLES } from "./EventFilters.tsx";
import type { EventPage, Overview, ReviewedEvent } from "./types.ts";

const POLL_INTERVAL_MS = 1500;
const REVIEW_COLOURS = { unreviewed: "#fca400", confirmed: "var(--danger)", dismissed: "var(--border-strong)" };
const STATE_BADGES = {
  running: { title: "Running", colour: "var(--success)" },
  finished: { title: "Ended", colour: undefined },
  interrupted: { title: "Interrupted", colour: "var(--warning)" },
};

function WatchWarnings({ overview }: { overview: Overview }) {
  const { failed_source_count, failure_messages } = overview;
  const omittedCount = failed_source_count - failure_messages.length;
  const uncheckedRules = Object.entries(overview.not_checked);
  const summaries = [
    overview.state === "interrupted" && "The watch was interrupted.",
    failed_source_count > 0 && `Not checked in full: ${formatCount(failed_source_count, "source")}.`,
    uncheckedRules.length > 0 && `Not checked at all: ${formatCount(uncheckedRules.length, "rule")}.`,
  ].filter(Boolean);
  return (
    <>
      {overview.pending_source_count > 0 && (
        <Banner level="info">Still to be checked: {formatCount(overview.pending_source_count, "file")}.</Banner>
      )}
      {summaries.length > 0 && (
        <Banner level="warning">
          <details>
            <summary>{summaries.join(" ")}</summary>
            <ul>
              {overview.state === "interrupted" && <li>These are the events until it stopped.</li>}
              {uncheckedRules.map(([rule, cause]) => (
                <li key={rule}>{`${rule}: ${cause}.`}</li>
              ))}
              {failure_messages.map((message) => (
                <li key={message}>{message}</li>
              ))}
              {omittedCount > 0 && <li>frames.csv lists {omittedCount} more.</li>}
            </ul>
          </details>
        </Banner>
      )}
      {overview.report_error && (
        <Banner level="error">
          Your decisions are saved, but events.csv and report.html are out of date. {overview.report_error}
        </Banner>
      )}
    </>
  );
}

function NoEvents({ overview, hasFilter }: { overview: Overview; hasFilter: boolean }) {
  if (hasFilter) return <EmptyState icon={SearchX} title="No event matches the filters" />;
  if (overview.state === "running") {
    return (
      <EmptyState icon={Hourglass} title="No events yet">
        <p>New events appear here while the watch runs.</p>
      </EmptyState>
    );
  }
  if (!overview.frame_count) return <EmptyState icon={TriangleAlert} title="No frame was checked" />;
  return <EmptyState icon={ShieldCheck} title={`No events in ${formatCount(overview.frame_count, "frame")}`} />;
}

export function EventsScreen({ directory, parameters }: ScreenProps) {
  const filter = Object.fromEntries(FILTER_NAMES.map((name) => [name, parameters[name]]));
  const eventId = Number(parameters.event) || undefined;
  const toTime = filter.to_time?.replace(/T\d+:\d+$/, "$&:59"); // the whole of that minute
  const query = { directory, ...filter, to_time: toTime, max_id: parameters.max_id };
  const overview = useJson<Overview>("/api/watch", { directory }, POLL_INTERVAL_MS);
  const page = useJson<EventPage>("/api/watch/events", query, POLL_INTERVAL_MS);
  const selection = useJson<EventPage>(
    eventId ? "/api/watch/event" : null,
    { directory, event_id: eventId },
    POLL_INTERVAL_MS,
  );
  const events = page.data?.events ?? [];
  const setRoute = (values: Parameters) => navigate("events", { directory, ...values }, { replace: true });
  const selectEvent = (item?: ReviewedEvent) => item && setRoute({ ...parameters, event: item.event.event_id });
  const selectNext = () => selectEvent(events.find(({ event }) => event.event_id < (eventId ?? Infinity)));
  const selectPrevious = () => selectEvent(events.findLast(({ event }) => event.event_id > (eventId ?? 0)));
  useShortcuts({ ArrowDown: selectNext, j: selectNext, ArrowUp: selectPrevious, k: selectPrevious });
  useEffect(() => {
    if (!eventId) selectEvent(events[0]);
  }, [eventId, page.data]);
  useEffect(() => {
    sendJson("POST", "/api/watch/reports", { directory }).catch((error) => showError(getErrorMessage(error)));
  }, []);
  if (!overview.data) return <Placeholder resource={overview} />;

  const { state, rule_titles, review_counts } = overview.data;
  const selectedPage = selection.data ?? page.data;
  const selected = selectedPage?.events.find(({ event }) => event.event_id === eventId);
  const showChange = (changedPage?: EventPage) => {
    if (changedPage) selection.setData(changedPage);
    for (const resource of [selection, page, overview]) resource.reload();
  };
  const showPage = (maxId?: number) => setRoute({ ...filter, max_id: maxId });
  return (
    <div class="watch-screen">
      <WatchWarnings overview={overview.data} />
      {page.data && page.error && <Banner level="error">{page.error}</Banner>}
      <EventFilters overview={overview.data} filter={filter} onChange={setRoute} />
      <div class="list-detail">
        <aside class="workspace-list">
          <div class="list-header">
            <div class="row spread">
              <h2>{page.data ? formatCount(page.data.match_count, "event") : "Events"}</h2>
              <Badge colour={STATE_BADGES[state].colour}>{STATE_BADGES[state].title}</Badge>
            </div>
            <span class="muted small">
              {review_counts.unreviewed ?? 0} to review · {review_counts.confirmed ?? 0} confirmed ·{" "}
              {review_counts.dismissed ?? 0} dismissed
            </span>
          </div>
          <VirtualList
            label="Events"
            items={events}
            selectedIndex={events.findIndex(({ event }) => event.event_id === eventId)}
            renderItem={({ event, review }) => (
              <ListRow
                colour={REVIEW_COLOURS[review?.decision ?? "unreviewed"]}
                title={rule_titles[event.rule] ?? event.rule}
                value={review ? REVIEW_TITLES[review.decision] : ""}
                subtitle={event.source}
                caption={formatEventStart(event)}
              />
            )}
            onSelect={selectEvent}
          />
          {(parameters.max_id || page.data?.has_older_events) && (
            <div class="list-footer">
              <Button variant="quiet" icon={ChevronsLeft} disabled={!parameters.max_id} onClick={() => showPage()}>
                Newest
              </Button>
              <Button
                variant="quiet"
                icon={ChevronRight}
                disabled={!page.data?.has_older_events}
                onClick={() => showPage((events.at(-1)?.event.event_id ?? 1) - 1)}
              >
                Older
              </Button>
            </div>
          )}
        </aside>
        {selectedPage && selected ? (
          <EventDetails
            key={eventId}
            directory={directory}
            runId={selectedPage.run_id}
            title={rule_titles[selected.event.rule] ?? selected.event.rule}
            onChange={showChange}
            {...selected}
          />
        ) : !page.data ? (
          <Placeholder resource={page} />
        ) : (
          events.length === 0 && <NoEvents overview={overview.data} hasFilter={Object.values(filter).some(Boolean)} />
        )}
      </div>
    </div>
  );
}
