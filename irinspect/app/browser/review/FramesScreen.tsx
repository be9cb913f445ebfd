// Every file of a survey, with or without faults. The route's `file` is the selected one.
import { FileX, SearchX } from "lucide-preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Stage } from "../measure/Stage.tsx";
import type { ScreenProps } from "../screens.ts";
import { EmptyState, Placeholder } from "../shell/components.tsx";
import { useJson } from "../shell/hooks.ts";
import { formatRoute, navigate } from "../shell/router.ts";
import { useListShortcuts, VirtualList } from "../shell/VirtualList.tsx";
import { FaultRow } from "./FaultList.tsx";
import { FrameSections } from "./FrameSections.tsx";
import { formatCelsius, formatCount } from "./format.ts";
import { useFrame } from "./frameCache.ts";
import { ListFooter } from "./ListFooter.tsx";
import { ListRow } from "./ListRow.tsx";
import { RunWarnings } from "./RunWarnings.tsx";
import { SearchInput } from "./SearchInput.tsx";
import { type ReviewStore, useReviewStore } from "./store.ts";
import type { Frame, FrameSummary } from "./types.ts";

const FILTERS: Record<string, (frame: FrameSummary) => boolean> = {
  All: () => true,
  "With faults": ({ grade }) => grade !== null,
  "Without faults": ({ status, grade }) => status === "ok" && grade === null,
  "With suppressed candidates": ({ candidate_count }) => candidate_count > 0,
  "Not measured": ({ status }) => status !== "ok",
};
const FRAME_STATUS_TITLES: Record<string, string> = {
  ok: "No fault",
  no_temperatures: "No temperatures",
  failed: "Could not be read",
  ignored: "Ignored",
  paired_photo: "Photo of a thermogram",
  duplicate: "Duplicate",
};

function FrameRow({ store, frame }: { store: ReviewStore; frame: FrameSummary }) {
  const grade = store.getGrade(frame.grade);
  return (
    <ListRow
      colour={grade?.colour}
      title={frame.file}
      value={frame.max_c === null ? "" : formatCelsius(frame.max_c, frame.is_clipped)}
      subtitle={grade?.title ?? FRAME_STATUS_TITLES[frame.status] ?? frame.status}
      caption={frame.candidate_count ? formatCount(frame.candidate_count, "suppressed candidate") : undefined}
    />
  );
}

function FramePanel({ store, frame }: { store: ReviewStore; frame: Frame }) {
  return (
    <div class="panel-sections" key={frame.file}>
      <section class="stack compact">
        <h3>Faults</h3>
        {frame.findings.map(({ finding_id }) => {
          const fault = store.getFaultOfFinding(finding_id);
          const href = formatRoute("review", { directory: store.directory, finding: finding_id });
          return (
            fault && (
              <a key={finding_id} class="choice" href={href}>
                <FaultRow store={store} fault={fault} />
              </a>
            )
          );
        })}
        {frame.findings.length === 0 && (
          <p class="muted">
            {frame.scale_range_c ? "None was found. Press N to add one." : "This image was not inspected."}
          </p>
        )}
      </section>
      <FrameSections store={store} frame={frame} />
      {frame.equipment.length > 0 && (
        <section class="stack compact">
          <h3>Equipment</h3>
          <dl class="properties">
            {frame.equipment.map(({ label, max_c }, index) => (
              <div key={index}>
                <dt>{label}</dt>
                <dd>
                  {max_c === null
                    ? "not measured"
                    : `maximum ${formatCelsius(max_c, max_c >= (frame.min_clipped_c ?? Infinity))}`}
                </dd>
              </div>
            ))}
          </dl>
        </section>
      )}
    </div>
  );
}

export function FramesScreen({ directory, parameters }: ScreenProps) {
  const store = useReviewStore(directory);
  const revision = store.overview.value?.revision;
  const summaries = useJson<FrameSummary[]>(revision ? "/api/frames" : null, { directory });
  useEffect(() => {
    if (summaries.data) summaries.reload();
  }, [revision]);
  const [category, setCategory] = useState("All");
  const [query, setQuery] = useState("");
  const frames = useMemo(() => {
    const matches = summaries.data?.filter(({ file }) => file.toLowerCase().includes(query.trim().toLowerCase()));
    return matches?.filter((frame) => FILTERS[category]?.(frame)) ?? [];
  }, [summaries.data, category, query]);
  const index = Math.max(
    frames.findIndex(({ file }) => file === parameters.file),
    0,
  );
  const summary = frames[index];
  const nextFiles = [frames[index + 1], frames[index - 1]].flatMap((next) => (next?.has_image ? next.file : []));
  const loadedFrame = useFrame(store, summary?.has_image ? summary.file : undefined, nextFiles);
  const selectFrame = (frame: FrameSummary) => navigate("frames", { directory, file: frame.file }, { replace: true });
  useListShortcuts(frames, frames[index - 1], frames[index + 1], selectFrame);
  if (!summaries.data) {
    return <Placeholder resource={revision ? summaries : { error: store.error.value, reload: store.refresh }} />;
  }
  return (
    <div class="workspace">
      <RunWarnings store={store} />
      <aside class="workspace-list">
        <div class="list-header">
          <div class="row spread">
            <h2>Frames</h2>
            <span class="muted">{formatCount(frames.length, "file")}</span>
          </div>
          <div class="list-filters">
            <select aria-label="Filter" value={category} onChange={(event) => setCategory(event.currentTarget.value)}>
              {Object.keys(FILTERS).map((title) => (
                <option key={title}>{title}</option>
              ))}
            </select>
            <SearchInput value={query} onChange={setQuery} />
          </div>
        </div>
        <VirtualList
          label="Frames"
          items={frames}
          selectedIndex={index}
          renderItem={(frame) => <FrameRow store={store} frame={frame} />}
          onSelect={selectFrame}
        />
        <ListFooter onUndo={() => store.undoDecision()} />
      </aside>
      {!summary && <EmptyState icon={SearchX} title="No file matches the filter" />}
      {summary && !summary.has_image && (
        <EmptyState icon={FileX} title={FRAME_STATUS_TITLES[summary.status] ?? summary.status}>
          <p>{summary.message}</p>
        </EmptyState>
      )}
      {summary?.has_image && (
        <>
          {loadedFrame.data ? (
            <Stage store={store} {...loadedFrame.data} />
          ) : (
            <div class="stage stage-placeholder">
              <Placeholder resource={loadedFrame} />
            </div>
          )}
          <aside class="workspace-panel" aria-label="Frame">
            {loadedFrame.data && <FramePanel store={store} frame={loadedFrame.data.frame} />}
          </aside>
        </>
      )}
    </div>
  );
}
