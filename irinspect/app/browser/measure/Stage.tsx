// A frame with the tools that measure it: the middle of the review and the frames screens.
import "./measure.css";
import { signal } from "@preact/signals";
import { Camera, Layers, SlidersHorizontal } from "lucide-preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { formatCelsius } from "../review/format.ts";
import type { LoadedFrame } from "../review/frameCache.ts";
import type { ReviewStore } from "../review/store.ts";
import type { Decision, Finding } from "../review/types.ts";
import { buildUrl } from "../shell/api.ts";
import { Button } from "../shell/components.tsx";
import { useShortcuts } from "../shell/hooks.ts";
import { type Point, toPixel, toPixelCentre } from "../viewer/geometry.ts";
import { useImage, Viewer, type ViewerControls } from "../viewer/Viewer.tsx";
import { ColourBar, ColourScaleControls, useColourScale } from "./ColourScale.tsx";
import { Grid } from "./grid.ts";
import { EquipmentBoxes, PeakMarkers, PixelCursor, SelectedFinding } from "./markers.tsx";
import { createMeasurement, MeasurementOverlay, MeasurementTable, useMeasurements } from "./measurements.tsx";
import { SettingsDialog } from "./SettingsDialog.tsx";
import { buildArrowShortcuts, TOOLS, type ToolName, useTool } from "./tools.ts";

/** A selection misses a small hot spot by a few screen pixels, so the hottest pixel within this radius is taken. */
const SNAP_RADIUS_SCREEN_PX = 8;
const showsMarkers = signal(true);
const showsPhoto = signal(true);

interface StageProps extends LoadedFrame {
  store: ReviewStore;
  /** The finding that is emphasised, with its reference. */
  finding?: Finding;
  onFindingAdded?: (decision: Decision) => void;
}

function Photo({ url }: { url: string }) {
  const { data: image } = useImage(url);
  const size = { width: image?.naturalWidth ?? 4, height: image?.naturalHeight ?? 3 };
  return <Viewer label="Visible photo" viewKey={url} image={image} {...size} />;
}

export function Stage({ store, frame, pixels, finding, onFindingAdded }: StageProps) {
  const { file, width, height } = frame;
  const grid = pixels instanceof Grid ? pixels : null;
  const viewerRef = useRef<ViewerControls>(null);
  const selectionKey = `${file}\n${finding?.finding_id}`;
  const [tool, setTool] = useTool(selectionKey);
  const [hover, setHover] = useState<{ file: string; pixel: Point } | null>(null);
  const [showsSettings, setShowsSettings] = useState(false);
  const [measurements, setMeasurements] = useMeasurements(JSON.stringify(["measurements", store.directory, file]));
  const scale = useColourScale(frame);
  const image = useMemo(
    () => (pixels instanceof Grid ? scale.palette && pixels.renderImage(scale.palette, ...scale.rangeC) : pixels),
    [pixels, scale.palette, ...scale.rangeC],
  );
  const shape = tool && tool.name !== "reference" && tool.name !== "finding" ? tool.name : null;
  const hoveredPixel = tool?.cursor ?? (hover?.file === file ? hover.pixel : undefined);
  const focusPixel = tool?.cursor ?? finding ?? toPixel({ x: width / 2, y: height / 2 }, frame);
  // The grid holds float32 values, which can be slightly below the decimal that they stand for.
  const formatReading = (valueC: number) => formatCelsius(valueC, valueC + 0.01 >= (frame.min_clipped_c ?? Infinity));

  const moveReference = async ({ x, y }: Point) =>
    finding && store.applyChange({ action: "move_reference", finding_id: finding.finding_id, reference: [x, y] });
  const addFinding = async ({ x, y }: Point, reference: Point) => {
    const decision = await store.applyChange({
      action: "add_finding",
      file,
      x,
      y,
      reference: [reference.x, reference.y],
    });
    if (decision) onFindingAdded?.(decision);
  };
  const finishTool = (start: Point, end: Point) => {
    setTool(null);
    if (shape) setMeasurements([...measurements, createMeasurement(shape, start, end, measurements)]);
    else if (tool?.name === "reference") moveReference(end);
    else addFinding(start, end);
  };
  const selectPixel = (pixel: Point) => {
    if (!tool || !grid) return;
    if (tool.start || TOOLS[tool.name].prompts.length === 1) return finishTool(tool.start ?? pixel, pixel);
    const radiusPx = shape ? 0 : Math.floor(SNAP_RADIUS_SCREEN_PX / (viewerRef.current?.scale ?? 1));
    setTool({ ...tool, cursor: pixel, start: grid.findHottestPixel(pixel, radiusPx) });
  };
  const drawShape = (startPoint: Point, endPoint: Point, isFinal: boolean) => {
    const [start, cursor] = [toPixel(startPoint, frame), toPixel(endPoint, frame)];
    if (isFinal) finishTool(start, cursor);
    else if (tool) setTool({ ...tool, start, cursor });
  };
  const trackPointer = (point: Point | null) => {
    setHover(point && { file, pixel: toPixel(point, frame) });
    if (tool && point) setTool({ ...tool, cursor: toPixel(point, frame) });
  };
  const moveCursor = (dx: number, dy: number) => {
    const cursor = toPixel({ x: focusPixel.x + dx, y: focusPixel.y + dy }, frame);
    if (tool) setTool({ ...tool, cursor });
    viewerRef.current?.revealPoint(toPixelCentre(cursor));
  };
  const toggleTool = (name: ToolName) =>
    setTool(tool?.name === name ? null : { name, cursor: { x: focusPixel.x, y: focusPixel.y } });
  const toggleMarkers = () => {
    showsMarkers.value = !showsMarkers.value;
  };
  const togglePhoto = () => {
    showsPhoto.value = !showsPhoto.value;
  };
  const zoomIn = () => viewerRef.current?.zoomBy(2, toPixelCentre(focusPixel));
  const toolNames = (Object.keys(TOOLS) as ToolName[]).filter((name) => grid && (finding || name !== "reference"));

  useShortcuts({
    ...Object.fromEntries(toolNames.map((name) => [TOOLS[name].shortcut.toLowerCase(), () => toggleTool(name)])),
    "+": zoomIn,
    "=": zoomIn,
    "-": () => viewerRef.current?.zoomBy(1 / 2),
    "0": () => viewerRef.current?.zoomToFit(),
    h: toggleMarkers,
    v: togglePhoto,
    e: () => setShowsSettings(grid !== null),
    Delete: () => setMeasurements(measurements.slice(0, -1)),
  });
  useShortcuts(
    tool
      ? { ...buildArrowShortcuts(moveCursor), Enter: () => selectPixel(tool.cursor), Escape: () => setTool(null) }
      : {},
    { hasPriority: true },
  );

  return (
    <section class="stage" aria-label="Image">
      <div class="stage-toolbar" role="toolbar" aria-label="Tools">
        {toolNames.map((name) => (
          <Button
            key={name}
            variant="quiet"
            icon={TOOLS[name].icon}
            label={TOOLS[name].title}
            shortcut={TOOLS[name].shortcut}
            aria-pressed={tool?.name === name}
            onClick={() => toggleTool(name)}
          >
            {TOOLS[name].title}
          </Button>
        ))}
        <span class="spacer" />
        {grid && (
          <Button
            variant="quiet"
            icon={SlidersHorizontal}
            label="Emissivity, reflected temperature and distance"
            shortcut="E"
            onClick={() => setShowsSettings(true)}
          />
        )}
        {frame.has_photo && (
          <Button
            variant="quiet"
            icon={Camera}
            label="Show the photo"
            shortcut="V"
            aria-pressed={showsPhoto.value}
            onClick={togglePhoto}
          />
        )}
        <Button
          variant="quiet"
          icon={Layers}
          label="Show markers"
          shortcut="H"
          aria-pressed={showsMarkers.value}
          onClick={toggleMarkers}
        />
      </div>
      <div class="stage-images">
        <div class="stage-thermogram">
          <Viewer
            {...{ width, height, image }}
            label={file}
            viewKey={selectionKey}
            controlsRef={viewerRef}
            onHover={trackPointer}
            onClick={tool ? (point) => selectPixel(toPixel(point, frame)) : undefined}
            onDraw={shape === "box" || shape === "line" ? drawShape : undefined}
          >
            {showsMarkers.value && <EquipmentBoxes frame={frame} />}
            {showsMarkers.value && <PeakMarkers store={store} frame={frame} selectedFinding={finding} />}
            {showsMarkers.value && grid && finding && (
              <SelectedFinding
                key={finding.finding_id}
                finding={finding}
                grid={grid}
                onMoveReference={tool ? undefined : moveReference}
              />
            )}
            {grid &&
              measurements.map((measurement, index) => (
                <MeasurementOverlay
                  key={measurement.name}
                  {...{ grid, measurement, formatReading }}
                  onChange={tool ? undefined : (changed) => setMeasurements(measurements.with(index, changed))}
                />
              ))}
            {grid && tool?.start && (
              <MeasurementOverlay
                {...{ grid, formatReading }}
                measurement={{
                  shape: shape ?? "spot",
                  name: "",
                  start: tool.start,
                  end: shape ? tool.cursor : tool.start,
                }}
              />
            )}
            {tool && <PixelCursor pixel={tool.cursor} />}
          </Viewer>
          {tool && (
            <p class="stage-prompt" role="status">
              <b>{TOOLS[tool.name].prompts[tool.start ? 1 : 0]}</b> Click, or use the arrows and Enter. Esc cancels.
            </p>
          )}
          {grid && hoveredPixel && (
            <output class="stage-readout" aria-label="Temperature under the pointer">
              <b>{formatReading(grid.getReading(hoveredPixel))}</b> x {hoveredPixel.x}, y {hoveredPixel.y}
            </output>
          )}
          {grid && <ColourBar frame={frame} scale={scale} />}
        </div>
        {frame.has_photo && showsPhoto.value && (
          <Photo url={buildUrl("/api/frames/photo", { directory: store.directory, file })} />
        )}
      </div>
      {grid && <ColourScaleControls frame={frame} scale={scale} />}
      {grid && measurements.length > 0 && (
        <MeasurementTable {...{ grid, measurements, formatReading }} onChange={setMeasurements} />
      )}
      {showsSettings && <SettingsDialog store={store} frame={frame} onClose={() => setShowsSettings(false)} />}
    </section>
  );
}
