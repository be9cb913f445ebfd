// Correcting the equipment boxes of a survey, and exporting them as labels. The route's `file` is the selected frame.
import "./boxes.css";
import { ImageOff, Package, Undo2 } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { ListRow } from "../review/ListRow.tsx";
import { useReviewStore } from "../review/store.ts";
import type { ScreenProps } from "../screens.ts";
import { getJson, sendJson, waitForWrites } from "../shell/api.ts";
import { Banner, Button, Dialog, EmptyState, Placeholder } from "../shell/components.tsx";
import { useAsync, useJson, useShortcuts } from "../shell/hooks.ts";
import { navigate } from "../shell/router.ts";
import { VirtualList } from "../shell/VirtualList.tsx";
import { BoxEditor, type FrameBoxes } from "./BoxEditor.tsx";
import type { Box } from "./BoxOverlay.tsx";

interface SurveyBoxes {
  revision: string;
  class_names: string[];
  frames: FrameBoxes[];
}

function ExportDialog({ directory, onClose }: { directory: string; onClose: () => void }) {
  const { data, ...resource } = useAsync(directory, async () => {
    await waitForWrites();
    type LabelExport = { config_path: string; frame_count: number; box_count: number };
    return sendJson<LabelExport>("POST", "/api/boxes/export", { directory });
  });
  return (
    <Dialog title="Labels for training" onClose={onClose}>
      {resource.error && <Banner level="error">{resource.error}</Banner>}
      {!data && !resource.error && <Placeholder resource={resource} />}
      {data && (
        <div class="stack">
          <p>
            Exported the checked frames. Frames: {data.frame_count}. Boxes: {data.box_count}. To train a model on them,
            run:
          </p>
          <code class="command">
            irinspect train --data "{data.config_path}" --model equipment --recipe equipment --out trained
          </code>
          <p class="muted small">A model needs about a hundred checked frames or more to improve.</p>
        </div>
      )}
    </Dialog>
  );
}

export function BoxesScreen({ directory, parameters }: ScreenProps) {
  const store = useReviewStore(directory);
  const revision = store.overview.value?.revision;
  const survey = useJson<SurveyBoxes>(revision ? "/api/boxes" : null, { directory });
  const [isExporting, setIsExporting] = useState(false);
  useEffect(() => {
    if (survey.data && survey.data.revision !== revision) survey.reload();
  }, [revision]);
  const frames = survey.data?.frames ?? [];
  const frame = frames.find(({ file }) => file === parameters.file) ?? frames[0];
  const index = frames.indexOf(frame as FrameBoxes);
  const selectFrame = (target?: FrameBoxes) =>
    target && navigate("boxes", { directory, file: target.file }, { replace: true });
  const selectNext = () => selectFrame(frames[index + 1]);
  const selectPrevious = () => selectFrame(frames[index - 1]);
  const undoDecision = () => store.undoDecision();
  useShortcuts({
    ArrowDown: selectNext,
    j: selectNext,
    ArrowUp: selectPrevious,
    k: selectPrevious,
    u: undoDecision,
    "Ctrl+z": undoDecision,
  });
  if (!survey.data) {
    return <Placeholder resource={revision ? survey : { error: store.error.value, reload: store.refresh }} />;
  }
  if (!frame) return <EmptyState icon={ImageOff} title="This survey has no readable frames" />;

  const saveBoxes = async (boxes: Box[] | null) => {
    const decision = await store.applyChange({ action: "correct_boxes", file: frame.file, boxes });
    await getJson<SurveyBoxes>("/api/boxes", { directory }).then(survey.setData, survey.reload);
    return Boolean(decision);
  };
  const checkedCount = frames.filter(({ is_checked }) => is_checked).length;
  return (
    <div class="workspace">
      <div class="run-warnings" />
      <aside class="workspace-list">
        <div class="list-header">
          <div class="row spread">
            <h2>Equipment</h2>
            <span class="muted">
              {checkedCount} of {frames.length} checked
            </span>
          </div>
          <Button icon={Package} disabled={!checkedCount} onClick={() => setIsExporting(true)}>
            Export labels
          </Button>
        </div>
        <VirtualList
          label="Frames"
          items={frames}
          selectedIndex={index}
          renderItem={({ file, boxes, is_checked }) => (
            <ListRow
              colour={is_checked ? "var(--success)" : undefined}
              title={file}
              value=""
              subtitle={boxes.length === 1 ? "1 box" : `${boxes.length} boxes`}
              status={is_checked && "Checked"}
            />
          )}
          onSelect={selectFrame}
        />
        <div class="list-footer">
          <Button variant="quiet" icon={Undo2} shortcut="U" onClick={undoDecision}>
            Undo
          </Button>
        </div>
      </aside>
      <BoxEditor
        key={frame.file}
        directory={directory}
        frame={frame}
        classNames={survey.data.class_names}
        onSave={saveBoxes}
        onNext={selectNext}
      />
      {isExporting && <ExportDialog directory={directory} onClose={() => setIsExporting(false)} />}
    </div>
  );
}
