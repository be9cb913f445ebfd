// What the run holds about a frame, drawn on its image: equipment, suppressed candidates and findings.
import { useState } from "preact/hooks";
import { formatCelsius } from "../review/format.ts";
import type { ReviewStore } from "../review/store.ts";
import type { Finding, Frame } from "../review/types.ts";
import { type Point, toPixel, toPixelCentre } from "../viewer/geometry.ts";
import { Anchor, Handle, Label } from "../viewer/overlay.tsx";
import type { Grid } from "./grid.ts";

export function EquipmentBoxes({ frame }: { frame: Frame }) {
  return (
    <g class="equipment-marker">
      {frame.equipment.map(({ label, x1, y1, x2, y2 }, index) => (
        <g key={index}>
          <rect class="overlay-shape" x={x1} y={y1} width={x2 - x1} height={y2 - y1} />
          <Label x={x1} y={y2} text={label} />
        </g>
      ))}
    </g>
  );
}

function PeakMarker(props: Point & { radius: number; text: string; class: string; isLabelBelow?: boolean }) {
  const centre = toPixelCentre(props);
  return (
    <g class={props.class}>
      <Anchor {...centre}>
        <circle class="marker-outline" r={props.radius} />
        <circle class="overlay-shape" r={props.radius} />
      </Anchor>
      <Label
        {...centre}
        dx={props.radius / 2}
        dy={props.isLabelBelow ? props.radius + 15 : -props.radius - 4}
        text={props.text}
      />
    </g>
  );
}

/** The candidates of `frame`, and its findings other than `selectedFinding`. */
export function PeakMarkers(props: { store: ReviewStore; frame: Frame; selectedFinding?: Finding }) {
  const { store, frame, selectedFinding } = props;
  return (
    <>
      {frame.candidates.map(({ x, y }, index) => (
        <PeakMarker key={index} x={x} y={y} radius={8} text={`S${index + 1}`} class="candidate-marker" />
      ))}
      {frame.findings.map((finding) => {
        const fault = store.getFaultOfFinding(finding.finding_id);
        if (!fault || finding === selectedFinding) return null;
        const className = fault.status === "rejected" ? "candidate-marker" : "finding-marker";
        const { finding_id, x, y } = finding;
        return <PeakMarker key={finding_id} x={x} y={y} radius={9} text={`#${fault.number}`} class={className} />;
      })}
    </>
  );
}

interface SelectedFindingProps {
  finding: Finding;
  grid: Grid;
  /** Without it, the reference cannot be dragged. */
  onMoveReference?: (pixel: Point) => Promise<unknown>;
}

export function SelectedFinding({ finding, grid, onMoveReference }: SelectedFindingProps) {
  const [draggedPixel, setDraggedPixel] = useState<Point | null>(null);
  const reference = toPixelCentre(draggedPixel ?? { x: finding.reference[0], y: finding.reference[1] });
  const dragReference = async (point: Point, isFinal: boolean) => {
    const pixel = toPixel(point, grid);
    setDraggedPixel(pixel);
    if (!isFinal) return;
    if (pixel.x !== finding.reference[0] || pixel.y !== finding.reference[1]) await onMoveReference?.(pixel);
    setDraggedPixel(null);
  };
  const square = ["marker-outline", "overlay-shape"].map((name) => (
    <rect key={name} class={name} x={-5} y={-5} width={10} height={10} />
  ));
  const referenceC = draggedPixel ? grid.getReading(draggedPixel) : finding.reference_c;
  const isReferenceAbove = reference.y < finding.y; // the two labels point away from each other
  const peakText = formatCelsius(finding.max_c, finding.at_least);
  return (
    <>
      <PeakMarker
        x={finding.x}
        y={finding.y}
        radius={14}
        text={peakText}
        class="selected-marker"
        isLabelBelow={isReferenceAbove}
      />
      <g class="reference-marker">
        {onMoveReference ? (
          <Handle {...reference} onDrag={dragReference}>
            {square}
          </Handle>
        ) : (
          <Anchor {...reference}>{square}</Anchor>
        )}
        <Label {...reference} dx={9} dy={isReferenceAbove ? -9 : 18} text={`Ref ${formatCelsius(referenceC)}`} />
      </g>
    </>
  );
}

/** The pixel that the keyboard or the pointer selects while a tool is active. */
export function PixelCursor({ pixel }: { pixel: Point }) {
  return (
    <Anchor {...toPixelCentre(pixel)}>
      {["marker-outline", "overlay-shape"].map((name) => (
        <path key={name} class={name} d="M-16 0h12M4 0h12M0-16v12M0 4v12" />
      ))}
    </Anchor>
  );
}
