// The boxes of one frame: the image, and the list beside it.
import { Check, RotateCcw, SquareDashed, Trash2 } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { buildUrl } from "../shell/api.ts";
import { Badge, Banner, Button } from "../shell/components.tsx";
import { useShortcuts } from "../shell/hooks.ts";
import { clamp, type Point, type Size } from "../viewer/geometry.ts";
import { useImage, Viewer } from "../viewer/Viewer.tsx";
import { type Box, BoxOverlay, createBox } from "./BoxOverlay.tsx";

export interface FrameBoxes extends Size {
  file: string;
  image_version: string;
  is_checked: boolean;
  boxes: Box[];
}

interface BoxEditorProps {
  directory: string;
  frame: FrameBoxes;
  classNames: string[];
  /** Stores all boxes of the frame, or with null restores the model's. Resolves to whether that succeeded. */
  onSave: (boxes: Box[] | null) => Promise<boolean>;
  onNext: () => void;
}

const CLASS_COLOURS = ["#ffffff", "#35c8ff", "#c6ff4a", "#3ddc84", "#7dfff0", "#a9b8ff"];
const MIN_SIDE_PX = 1;

const computeArea = ({ x1, y1, x2, y2 }: Box) => (x2 - x1) * (y2 - y1);
const hasMinSize = ({ x1, y1, x2, y2 }: Box) => Math.min(x2 - x1, y2 - y1) >= MIN_SIDE_PX;

/** Return only the stored fields of `box`, rounded, and inside an image of `size`. */
function normaliseBox({ label, x1, y1, x2, y2 }: Box, { width, height }: Size): Box {
  const round = (value: number, max: number) => clamp(Math.round(value * 10) / 10, 0, max);
  return { label, x1: round(x1, width), y1: round(y1, height), x2: round(x2, width), y2: round(y2, height) };
}

export function BoxEditor({ directory, frame, classNames, onSave, onNext }: BoxEditorProps) {
  const { file, image_version, width, height } = frame;
  const image = useImage(buildUrl("/api/frames/image", { directory, file, version: image_version }));
  const [unsavedBoxes, setUnsavedBoxes] = useState<Box[]>();
  const [drawnBox, setDrawnBox] = useState<Box>();
  const [selectedIndex, setSelectedIndex] = useState(-1);
  const [drawingLabel, setDrawingLabel] = useState<string>();
  const pendingCount = useRef(0);
  const boxes = unsavedBoxes ?? frame.boxes;
  const selectedBox = boxes[selectedIndex];
  const getColour = (label: string) => CLASS_COLOURS.at(classNames.indexOf(label) % CLASS_COLOURS.length) as string;

  const saveBoxes = async (newBoxes: Box[] | null) => {
    setUnsavedBoxes(newBoxes ?? undefined);
    pendingCount.current++;
    const isSaved = await onSave(newBoxes?.map((box) => normaliseBox(box, frame)) ?? null);
    if (--pendingCount.current === 0) setUnsavedBoxes(undefined);
    return isSaved;
  };
  const changeBox = (index: number, box: Box, isFinal = true) => {
    if (!isFinal) setUnsavedBoxes(boxes.with(index, box));
    else if (hasMinSize(box)) saveBoxes(boxes.with(index, box));
    else setUnsavedBoxes(undefined);
  };
  const deleteBox = (index: number) => {
    setSelectedIndex(-1);
    saveBoxes(boxes.toSpliced(index, 1));
  };
  const drawBox = (start: Point, end: Point, isFinal: boolean) => {
    const box = createBox(drawingLabel ?? "", start, end);
    setDrawnBox(isFinal ? undefined : box);
    if (!isFinal || !hasMinSize(box)) return;
    setDrawingLabel(undefined);
    setSelectedIndex(boxes.length);
    saveBoxes([...boxes, box]);
  };
  const selectBoxAt = ({ x, y }: Point) => {
    const candidates = boxes.filter(({ x1, y1, x2, y2 }) => x1 <= x && x <= x2 && y1 <= y && y <= y2);
    const [smallest] = candidates.toSorted((first, second) => computeArea(first) - computeArea(second));
    setSelectedIndex(boxes.indexOf(smallest as Box));
  };
  const toggleDrawing = (label: string) => setDrawingLabel(label === drawingLabel ? undefined : label);
  const acceptBoxes = async () => {
    if (image.data && !pendingCount.current && (frame.is_checked || (await saveBoxes(boxes)))) onNext();
  };
  const deleteSelected = selectedBox && (() => deleteBox(selectedIndex));
  useShortcuts({
    ...Object.fromEntries(classNames.map((label, index) => [index + 1, () => toggleDrawing(label)])),
    a: acceptBoxes,
    Delete: deleteSelected,
    Backspace: deleteSelected,
    Escape: () => (drawingLabel ? setDrawingLabel(undefined) : setSelectedIndex(-1)),
  });

  return (
    <>
      <Viewer
        label={`Image of ${file}`}
        image={image.data}
        width={width}
        height={height}
        onClick={selectBoxAt}
        onDraw={drawingLabel ? drawBox : undefined}
      >
        {boxes.map((box, index) => (
          <BoxOverlay
            key={index}
            box={box}
            text={`${index + 1} ${box.label}`}
            colour={getColour(box.label)}
            onChange={
              index === selectedIndex && !drawingLabel
                ? (changedBox, isFinal) => changeBox(index, changedBox, isFinal)
                : undefined
            }
          />
        ))}
        {drawnBox && <BoxOverlay box={drawnBox} text={drawnBox.label} colour={getColour(drawnBox.label)} />}
      </Viewer>
      <aside class="workspace-panel" aria-label="Boxes">
        <header class="stack compact">
          <div class="box-title">
            <h2 class="truncated" title={file}>
              {file}
            </h2>
            {frame.is_checked && <Badge colour="var(--success)">Checked</Badge>}
          </div>
          <Button variant="primary" icon={Check} shortcut="A" onClick={acceptBoxes}>
            {frame.is_checked ? "Next frame" : "All boxes are correct"}
          </Button>
        </header>
        <div class="panel-sections">
          {image.error && <Banner level="error">The image could not be loaded.</Banner>}
          <section class="stack compact">
            <h3>Draw a box</h3>
            <div class="box-classes">
              {classNames.map((label, index) => (
                <Button
                  key={label}
                  icon={SquareDashed}
                  shortcut={index < 9 ? String(index + 1) : undefined}
                  aria-pressed={label === drawingLabel}
                  onClick={() => toggleDrawing(label)}
                >
                  <span class="truncated">{label}</span>
                </Button>
              ))}
            </div>
            <p class="muted small">
              {drawingLabel
                ? `Drag over the ${drawingLabel} in the image.`
                : "Click a box to move or resize it. Give every unit in the image a box."}
            </p>
          </section>
          <section class="stack compact">
            <h3>Boxes</h3>
            {boxes.length === 0 && <p class="muted small">This frame has no boxes.</p>}
            {boxes.map((box, index) => (
              <div key={index} class="box-row" style={{ "--shape-colour": getColour(box.label) }}>
                <Button
                  class="box-number"
                  label={`Select box ${index + 1}`}
                  aria-pressed={index === selectedIndex}
                  onClick={() => setSelectedIndex(index)}
                >
                  {String(index + 1)}
                </Button>
                <select
                  aria-label={`Class of box ${index + 1}`}
                  value={box.label}
                  onFocus={() => setSelectedIndex(index)}
                  onChange={(event) => changeBox(index, { ...box, label: event.currentTarget.value })}
                >
                  {classNames.map((label) => (
                    <option key={label}>{label}</option>
                  ))}
                </select>
                <Button
                  variant="quiet"
                  icon={Trash2}
                  label={`Delete box ${index + 1}`}
                  onClick={() => deleteBox(index)}
                />
              </div>
            ))}
            {frame.is_checked && (
              <Button variant="quiet" icon={RotateCcw} onClick={() => saveBoxes(null)}>
                Restore the model's boxes
              </Button>
            )}
          </section>
        </div>
      </aside>
    </>
  );
}
