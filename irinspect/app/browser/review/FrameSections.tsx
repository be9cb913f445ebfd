import { useState } from "preact/hooks";
import { Banner, Button } from "../shell/components.tsx";
import { useShortcuts } from "../shell/hooks.ts";
import { DefinitionList } from "./DefinitionList.tsx";
import { PromoteDialog } from "./dialogs.tsx";
import { formatCelsius, formatKelvin, formatTime } from "./format.ts";
import type { ReviewStore } from "./store.ts";
import type { Candidate, Decision, Frame } from "./types.ts";

interface FrameSectionsProps {
  store: ReviewStore;
  frame: Frame;
  onPromoted?: (decision: Decision) => void;
}

/** A frame's suppressed candidates and its metadata, for a side panel. */
export function FrameSections({ store, frame, onPromoted }: FrameSectionsProps) {
  const { file, candidates, settings } = frame;
  const [showsDialog, setShowsDialog] = useState(false);
  const promoteCandidate = async ({ x, y }: Candidate) => {
    setShowsDialog(false);
    const decision = await store.applyChange({ action: "promote_candidate", file, x, y });
    if (decision) onPromoted?.(decision);
  };
  useShortcuts({ p: () => setShowsDialog(candidates.length > 0) });
  const properties = {
    File: file,
    Taken: frame.captured_at && formatTime(frame.captured_at),
    Camera: frame.camera,
    Format: `${frame.format}, ${frame.width} × ${frame.height}`,
    Range:
      frame.max_c !== null &&
      `${formatCelsius(frame.min_c)} to ${formatCelsius(frame.max_c, frame.min_clipped_c !== null)}`,
    Emissivity: settings.emissivity?.toFixed(2),
    Reflected: settings.reflected_c !== null && formatCelsius(settings.reflected_c),
    Distance: settings.distance_m !== null && `${settings.distance_m} m`,
  };
  return (
    <>
      {candidates.length > 0 && (
        <section class="stack compact">
          <h3>Suppressed candidates</h3>
          {candidates.map((candidate, index) => (
            <div key={`${candidate.x},${candidate.y}`}>
              <div class="row spread">
                <b>
                  S{index + 1}: {formatCelsius(candidate.max_c)}, {formatKelvin(candidate.delta_k)}
                </b>
                <Button label={`Promote S${index + 1}`} onClick={() => promoteCandidate(candidate)}>
                  Promote
                </Button>
              </div>
              <p class="muted small">{candidate.reason}</p>
            </div>
          ))}
        </section>
      )}
      <section class="stack compact">
        <h3>Frame</h3>
        {frame.message && <Banner level="warning">{frame.message}</Banner>}
        <DefinitionList class="properties" entries={properties} />
      </section>
      {showsDialog && (
        <PromoteDialog candidates={candidates} onSelect={promoteCandidate} onClose={() => setShowsDialog(false)} />
      )}
    </>
  );
}
