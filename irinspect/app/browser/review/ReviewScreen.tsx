// The review by fault. The route's `finding` is the selected observation, and its fault is the selected fault.
import "./review.css";
import { Check, CircleCheck, SearchX, X } from "lucide-preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Stage } from "../measure/Stage.tsx";
import type { ScreenProps } from "../screens.ts";
import { Banner, Button, EmptyState, Placeholder } from "../shell/components.tsx";
import { useShortcuts } from "../shell/hooks.ts";
import { showNotice } from "../shell/notifications.ts";
import { formatRoute, navigate } from "../shell/router.ts";
import { useListShortcuts } from "../shell/VirtualList.tsx";
import { type FaultFilter, FaultList, filterFaults } from "./FaultList.tsx";
import { GradeSection, ObservationSection, TextSection } from "./FaultPanel.tsx";
import { FrameSections } from "./FrameSections.tsx";
import { formatCount, formatFaultTitle, STATUS_TITLES } from "./format.ts";
import { useFrame } from "./frameCache.ts";
import { ListFooter } from "./ListFooter.tsx";
import { RunWarnings } from "./RunWarnings.tsx";
import { type ReviewStore, useReviewStore } from "./store.ts";
import type { Decision, Fault, Observation, Overview, Status } from "./types.ts";

export function ReviewScreen({ directory, parameters }: ScreenProps) {
  const store = useReviewStore(directory);
  const overview = store.overview.value;
  if (!overview) return <Placeholder resource={{ error: store.error.value, reload: store.refresh }} />;
  return <Review store={store} overview={overview} findingId={parameters.finding} />;
}

function Review({ store, overview, findingId }: { store: ReviewStore; overview: Overview; findingId?: string }) {
  const { directory } = store;
  const [filter, setFilter] = useState<FaultFilter>({ category: "all", query: "" });
  const faults = useMemo(() => filterFaults(overview.faults, filter), [overview, filter]);
  /** The faults whose decision is on its way to the server. */
  const pendingFaultIds = useRef(new Set<string>()).current;
  const fault = store.getFaultOfFinding(findingId) ?? faults.find(({ status }) => !status) ?? faults[0];
  const observation = fault?.observations.find(({ finding_id }) => finding_id === findingId) ?? fault?.observations[0];

  const followingFaults = faults.filter(({ number }) => number > (fault?.number ?? 0));
  const precedingFaults = faults.filter(({ number }) => number < (fault?.number ?? 0));
  const nextUnreviewed = [...followingFaults, ...precedingFaults].find(
    ({ status, fault_id }) => !status && !pendingFaultIds.has(fault_id),
  );
  const nextFaults = [nextUnreviewed, ...followingFaults.slice(0, 2), precedingFaults.at(-1)];
  const loadedFrame = useFrame(
    store,
    observation?.file,
    nextFaults.flatMap((next) => next?.observations[0].file ?? []),
  );
  const finding = loadedFrame.data?.frame.findings.find(({ finding_id }) => finding_id === observation?.finding_id);

  const selectObservation = (target?: Observation) =>
    target && navigate("review", { directory, finding: target.finding_id }, { replace: true });
  const selectFault = (target?: Fault) => selectObservation(target?.observations[0]);
  const selectResult = (decision?: Decision) => selectFault(store.getFault(decision?.fault_ids[0]));
  // Pin the default selection, so that a change of the order does not move it.
  useLayoutEffect(() => {
    if (observation?.finding_id !== findingId) selectObservation(observation);
  });
  const changeFilter = (newFilter: FaultFilter) => {
    setFilter(newFilter);
    const matches = filterFaults(overview.faults, newFilter);
    if (!fault || !matches.includes(fault)) selectFault(matches[0]);
  };
  /** Select the next fault at once, and return to this one if the decision cannot be stored. */
  const decideFault = async (status: Status) => {
    if (!fault) return;
    if (status) selectFault(nextUnreviewed);
    if (status === fault.status && !pendingFaultIds.has(fault.fault_id)) return;
    pendingFaultIds.add(fault.fault_id);
    const decision = await store.applyChange({ action: "edit_fault", fault_id: fault.fault_id, status });
    pendingFaultIds.delete(fault.fault_id);
    if (decision) showNotice(`${status ? STATUS_TITLES[status] : "Reopened"}: ${formatFaultTitle(fault)}`);
    else selectFault(fault);
  };
  useListShortcuts(faults, precedingFaults.at(-1), followingFaults[0], selectFault);
  useShortcuts({
    a: () => decideFault("accepted"),
    r: () => decideFault("rejected"),
  });

  return (
    <div class="workspace">
      <RunWarnings store={store} />
      <aside class="workspace-list">
        <FaultList
          {...{ store, overview, faults, filter }}
          selectedFault={fault}
          onFilter={changeFilter}
          onSelect={selectFault}
        />
        <ListFooter onUndo={async () => selectResult(await store.undoDecision())} />
      </aside>
      {!fault || !observation ? (
        <NoFaults overview={overview} directory={directory} />
      ) : (
        <>
          {loadedFrame.data ? (
            <Stage store={store} {...loadedFrame.data} finding={finding} onFindingAdded={selectResult} />
          ) : (
            <div class="stage stage-placeholder">
              <Placeholder resource={loadedFrame} />
            </div>
          )}
          <aside class="workspace-panel" aria-label="Fault">
            <header class="stack compact">
              <div class="fault-heading">
                <h2 class="truncated" title={formatFaultTitle(fault)}>
                  #{fault.number} {formatFaultTitle(fault)}
                </h2>
                <p class="muted small truncated" title={observation.file}>
                  {fault.observations.length > 1 &&
                    `Observation ${fault.observations.indexOf(observation) + 1} of ${fault.observations.length}: `}
                  {observation.file}
                </p>
              </div>
              <div class="decision-buttons">
                <Button
                  class="accept"
                  icon={Check}
                  shortcut="A"
                  aria-pressed={fault.status === "accepted"}
                  onClick={() => decideFault("accepted")}
                >
                  Accept
                </Button>
                <Button
                  class="reject"
                  icon={X}
                  shortcut="R"
                  aria-pressed={fault.status === "rejected"}
                  onClick={() => decideFault("rejected")}
                >
                  Reject
                </Button>
              </div>
            </header>
            <div class="panel-sections" key={fault.fault_id}>
              {overview.faults.every(({ status }) => status) && (
                <Banner level="info">
                  All faults are reviewed. <a href={formatRoute("report", { directory })}>Get the report</a>
                </Banner>
              )}
              <GradeSection {...{ store, fault, finding }} />
              <TextSection {...{ store, fault, overview }} />
              <ObservationSection {...{ store, fault, observation }} onSelect={selectObservation} />
              {fault.status && <Button onClick={() => decideFault("")}>Mark as not reviewed</Button>}
              {loadedFrame.data && (
                <FrameSections store={store} frame={loadedFrame.data.frame} onPromoted={selectResult} />
              )}
            </div>
          </aside>
        </>
      )}
    </div>
  );
}

function NoFaults({ overview, directory }: { overview: Overview; directory: string }) {
  const frameCount = overview.measured_frame_count;
  if (overview.faults.length) return <EmptyState icon={SearchX} title="No fault matches the filter" />;
  return (
    <EmptyState
      icon={frameCount ? CircleCheck : SearchX}
      title={frameCount ? "No faults were found" : "Nothing was measured"}
    >
      <p>
        {frameCount
          ? `${formatCount(frameCount, "frame")} had temperatures. Look through the frames to add a finding that was missed.`
          : "No file in this survey has temperatures. The list of frames gives the cause for each file."}
      </p>
      <a class="button" href={formatRoute("frames", { directory })}>
        Show the frames
      </a>
    </EmptyState>
  );
}
