// Overlay elements for a `Viewer`. They are positioned in image coordinates, and keep their size on screen.
import type { ComponentChildren } from "preact";
import type { Point } from "./geometry.ts";
import { useView } from "./Viewer.tsx";

const LABEL_CHARACTER_WIDTH_PX = 7;

/** Draw `children` in screen pixels, with their origin at the image position `x`, `y`. */
export function Anchor({ x, y, children }: Point & { children: ComponentChildren }) {
  return <g transform={`translate(${x} ${y}) scale(${1 / useView().scale})`}>{children}</g>;
}

/** Text beside a position, offset by screen pixels. It moves to the other side at the edges of the image. */
export function Label({ x, y, text, dx = 4, dy = -5 }: Point & { text: string; dx?: number; dy?: number }) {
  const { scale, imageSize } = useView();
  const isMirrored = (imageSize.width - x) * scale < dx + text.length * LABEL_CHARACTER_WIDTH_PX;
  const offsetY = Math.min(Math.max(dy, 14 - y * scale), (imageSize.height - y) * scale - 4);
  return (
    <Anchor x={x} y={y}>
      <text class="overlay-label" x={isMirrored ? -dx : dx} y={offsetY} text-anchor={isMirrored ? "end" : "start"}>
        {text}
      </text>
    </Anchor>
  );
}

interface HandleProps extends Point {
  /** Receives the pointer's position during a drag. The last call has `isFinal`. */
  onDrag: (point: Point, isFinal: boolean) => void;
  /** The shape, in screen pixels. The default is a small disc. */
  children?: ComponentChildren;
}

/** A point that the user can drag. */
export function Handle({ x, y, onDrag, children }: HandleProps) {
  const { locateEvent } = useView();
  const startDrag = (downEvent: PointerEvent) => {
    downEvent.stopPropagation();
    const element = downEvent.currentTarget as SVGElement;
    const start = locateEvent(downEvent);
    const controller = new AbortController();
    let hasMoved = false;
    const reportDrag = (event: PointerEvent) => {
      const isFinal = event.type !== "pointermove";
      const point = locateEvent(event);
      hasMoved ||= point.x !== start.x || point.y !== start.y;
      if (hasMoved) onDrag(event.type === "pointercancel" ? { x, y } : point, isFinal);
      if (isFinal) controller.abort();
    };
    element.setPointerCapture(downEvent.pointerId);
    for (const type of ["pointermove", "pointerup", "pointercancel"] as const) {
      element.addEventListener(type, reportDrag, { signal: controller.signal });
    }
  };
  return (
    <Anchor x={x} y={y}>
      <g class="handle" onPointerDown={startDrag}>
        <circle class="handle-target" r={12} />
        {children ?? <circle class="handle-disc" r={4.5} />}
      </g>
    </Anchor>
  );
}
