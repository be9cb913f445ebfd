// Zones in a `Viewer`.
import type { Point } from "../viewer/geometry.ts";
import { Anchor, Handle, Label } from "../viewer/overlay.tsx";
import { useView } from "../viewer/Viewer.tsx";
import type { Vertex, Zone } from "./types.ts";

/** The colours are those of the snapshots. */
export const ZONE_TYPES = {
  work_area: { title: "Work area", colour: "#00a0ff" },
  restricted: { title: "Restricted zone", colour: "#ff00c8" },
};
export const SNAP_DISTANCE_PX = 10;
export const MIN_VERTEX_COUNT = 3;

interface ZoneOverlayProps {
  zone: Zone;
  /** Whether it is being drawn, and is not yet closed. */
  isOpen?: boolean;
  /** With this, it has handles. The last call of a drag has `isFinal`. */
  onChange?: (polygon: Vertex[], isFinal: boolean) => void;
}

export function ZoneOverlay({ zone, isOpen, onChange }: ZoneOverlayProps) {
  const { imageSize, scale } = useView();
  const points = zone.polygon.map(([x, y]) => ({ x: x * imageSize.width, y: y * imageSize.height }));
  const toVertex = ({ x, y }: Point): Vertex => [x / imageSize.width, y / imageSize.height];
  const getPoint = (index: number) => points.at(index % points.length) as Point;
  const moveVertex = (index: number, point: Point, isFinal: boolean) => {
    const isOnNeighbour = [getPoint(index - 1), getPoint(index + 1)].some(
      ({ x, y }) => Math.hypot(x - point.x, y - point.y) * scale < SNAP_DISTANCE_PX,
    );
    const isRemoved = isFinal && isOnNeighbour && points.length > MIN_VERTEX_COUNT;
    onChange?.(isRemoved ? zone.polygon.toSpliced(index, 1) : zone.polygon.with(index, toVertex(point)), isFinal);
  };
  const Shape = isOpen ? "polyline" : "polygon";
  const [topPoint] = points.toSorted((first, second) => first.y - second.y);
  return (
    <g style={{ "--shape-colour": ZONE_TYPES[zone.zone_type].colour }}>
      <Shape class="overlay-shape zone-shape" points={points.map(({ x, y }) => `${x},${y}`).join(" ")} />
      {topPoint && !isOpen && <Label {...topPoint} dy={-10} text={zone.name} />}
      {isOpen &&
        points.map((point, index) => (
          <Anchor key={index} {...point}>
            <circle class="handle-disc" r={index ? 4 : 7} />
          </Anchor>
        ))}
      {onChange &&
        points.map(({ x, y }, index) => (
          <Handle
            key={`edge ${index}`}
            x={(x + getPoint(index + 1).x) / 2}
            y={(y + getPoint(index + 1).y) / 2}
            onDrag={(point, isFinal) => onChange(zone.polygon.toSpliced(index + 1, 0, toVertex(point)), isFinal)}
          >
            <circle class="handle-disc zone-midpoint" r={3.5} />
          </Handle>
        ))}
      {onChange &&
        points.map((point, index) => (
          <Handle key={index} {...point} onDrag={(target, isFinal) => moveVertex(index, target, isFinal)} />
        ))}
    </g>
  );
}
