// An equipment box in a `Viewer`.
import { clamp, type Point } from "../viewer/geometry.ts";
import { Handle, Label } from "../viewer/overlay.tsx";
import { useView } from "../viewer/Viewer.tsx";

export interface Box {
  label: string;
  x1: number;
  y1: number;
  x2: number;
  y2: number;
}

/** Return the box whose opposite corners are `start` and `end`. */
export function createBox(label: string, start: Point, end: Point): Box {
  const [x1, x2] = [Math.min(start.x, end.x), Math.max(start.x, end.x)];
  return { label, x1, x2, y1: Math.min(start.y, end.y), y2: Math.max(start.y, end.y) };
}

interface BoxOverlayProps {
  box: Box;
  text: string;
  colour: string;
  /** With this, it has handles. The last call of a drag has `isFinal`. */
  onChange?: (box: Box, isFinal: boolean) => void;
}

export function BoxOverlay({ box, text, colour, onChange }: BoxOverlayProps) {
  const { imageSize } = useView();
  const { label, x1, y1, x2, y2 } = box;
  const [width, height] = [x2 - x1, y2 - y1];
  const corners = [
    { x: x1, y: y1 },
    { x: x2, y: y1 },
    { x: x2, y: y2 },
    { x: x1, y: y2 },
  ];
  const moveBox = (centre: Point, isFinal: boolean) => {
    const x = clamp(centre.x - width / 2, 0, imageSize.width - width);
    const y = clamp(centre.y - height / 2, 0, imageSize.height - height);
    onChange?.(createBox(label, { x, y }, { x: x + width, y: y + height }), isFinal);
  };
  return (
    <g style={{ "--shape-colour": colour }}>
      <rect
        class={onChange ? "overlay-shape box-selected" : "overlay-shape"}
        x={x1}
        y={y1}
        width={width}
        height={height}
      />
      <Label x={x1} y={y1} dy={-7} text={text} />
      {onChange && (
        <Handle x={x1 + width / 2} y={y1 + height / 2} onDrag={moveBox}>
          <rect class="handle-disc" x={-4} y={-4} width={8} height={8} />
        </Handle>
      )}
      {onChange &&
        corners.map((corner, index) => (
          <Handle
            key={index}
            {...corner}
            onDrag={(point, isFinal) => onChange(createBox(label, corners.at(index - 2) as Point, point), isFinal)}
          />
        ))}
    </g>
  );
}
