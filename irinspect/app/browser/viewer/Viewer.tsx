// An image with zoom and pan, under an SVG overlay whose user units are the image's pixels.
import "./viewer.css";
import { select } from "d3-selection";
import { zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import { Maximize, ZoomIn, ZoomOut } from "lucide-preact";
import { type ComponentChildren, createContext, type Ref } from "preact";
import { useContext, useImperativeHandle, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Button } from "../shell/components.tsx";
import { type Resource, useAsync, useElementSize } from "../shell/hooks.ts";
import { clamp, isInside, type Point, type Size } from "./geometry.ts";

const MAX_SCALE = 80;
const ZOOM_STEP = 1.6;
const MAX_CLICK_DISTANCE_PX = 4;

interface ViewContext {
  /** Screen pixels for each image pixel. */
  scale: number;
  imageSize: Size;
  /** Return the image position of a pointer event, limited to the image. */
  locateEvent: (event: MouseEvent) => Point;
}

export interface ViewerControls {
  scale: number;
  zoomBy: (factor: number, centre?: Point) => void;
  zoomToFit: () => void;
  /** Pan so that `point` is in view. */
  revealPoint: (point: Point) => void;
}

interface ViewerProps extends Size {
  label: string;
  /** It is stretched to `width` and `height`. */
  image?: CanvasImageSource;
  /** The view is fitted again when this changes. The default is `label`. */
  viewKey?: string;
  controlsRef?: Ref<ViewerControls>;
  /** Receives null when the pointer leaves the image. */
  onHover?: (point: Point | null) => void;
  onClick?: (point: Point) => void;
  /** While this is set, a drag draws instead of panning. The last call of a drag has `isFinal`. */
  onDraw?: (start: Point, end: Point, isFinal: boolean) => void;
  /** SVG elements in image coordinates. */
  children?: ComponentChildren;
}

const viewContext = createContext<ViewContext | null>(null);

/** Return the view of the enclosing `Viewer`. */
export const useView = () => useContext(viewContext) as ViewContext;

/** Load the image at `url` for a `Viewer`. */
export function useImage(url: string | null): Resource<HTMLImageElement> {
  return useAsync(url, async () => {
    const image = Object.assign(new Image(), { src: url });
    await image.decode();
    return image;
  });
}

export function Viewer(props: ViewerProps) {
  const { width, height, label, image, viewKey = label, onHover, onClick, onDraw } = props;
  const surfaceRef = useRef<HTMLDivElement>(null);
  const canvasRef = useRef<HTMLCanvasElement>(null);
  const pressRef = useRef<{ event: PointerEvent; point: Point; isDrag: boolean }>(null);
  const viewport = useElementSize(surfaceRef);
  const [transform, setTransform] = useState(zoomIdentity);
  const behaviour = useMemo(() => zoom<HTMLDivElement, unknown>(), []);
  const selectSurface = () => select(surfaceRef.current as HTMLDivElement);
  const fitScale = Math.min(viewport.width / width, viewport.height / height) || 1;

  const locateUnclamped = (event: MouseEvent): Point => {
    const surface = surfaceRef.current as HTMLDivElement;
    const bounds = surface.getBoundingClientRect();
    const [x, y] = zoomTransform(surface).invert([event.clientX - bounds.left, event.clientY - bounds.top]);
    return { x, y };
  };
  const locateEvent = (event: MouseEvent): Point => {
    const { x, y } = locateUnclamped(event);
    return { x: clamp(x, 0, width), y: clamp(y, 0, height) };
  };
  const reportHover = (event: MouseEvent) => {
    const point = locateUnclamped(event);
    onHover?.(isInside(point, props) ? point : null);
  };
  const controls: ViewerControls = {
    scale: transform.k,
    zoomBy(factor, centre) {
      behaviour.scaleBy(selectSurface(), factor);
      if (centre) behaviour.translateTo(selectSurface(), centre.x, centre.y);
    },
    zoomToFit: () => behaviour.scaleTo(selectSurface(), fitScale),
    revealPoint(point) {
      const [x, y] = transform.apply([point.x, point.y]);
      if (!isInside({ x, y }, viewport)) behaviour.translateTo(selectSurface(), point.x, point.y);
    },
  };
  useImperativeHandle(props.controlsRef ?? null, () => controls);

  behaviour
    .scaleExtent([fitScale, Math.max(MAX_SCALE, fitScale)])
    .translateExtent([
      [0, 0],
      [width, height],
    ])
    .filter((event) => {
      if (event.type === "wheel" || event.touches?.length > 1) return true;
      return !onDraw && !event.button && !event.target.closest(".handle");
    })
    .on("zoom", (event) => {
      setTransform((previous) => (`${previous}` === `${event.transform}` ? previous : event.transform));
      if (event.sourceEvent instanceof WheelEvent) reportHover(event.sourceEvent);
    });
  useLayoutEffect(() => void selectSurface().call(behaviour).on("dblclick.zoom", null), []);
  // A change of the viewport keeps the zoom, unless the image was fitted.
  const isFittedRef = useRef(true);
  useLayoutEffect(() => controls.zoomBy(isFittedRef.current ? 0 : 1), [viewport.width, viewport.height]);
  useLayoutEffect(controls.zoomToFit, [viewKey, width, height]);
  useLayoutEffect(() => {
    isFittedRef.current = zoomTransform(surfaceRef.current as HTMLDivElement).k <= fitScale;
  });

  useLayoutEffect(() => {
    const canvas = canvasRef.current as HTMLCanvasElement;
    canvas.width = viewport.width * devicePixelRatio;
    canvas.height = viewport.height * devicePixelRatio;
    const context = canvas.getContext("2d") as CanvasRenderingContext2D;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingEnabled = transform.k < 3;
    if (image) context.drawImage(image, transform.x, transform.y, width * transform.k, height * transform.k);
  }, [image, transform, viewport, width, height]);

  const startPress = (event: PointerEvent) => {
    const isOnImage = isInside(locateUnclamped(event), props);
    const isPress = event.isPrimary && !event.button && (isOnImage || onDraw);
    pressRef.current = isPress ? { event, point: locateEvent(event), isDrag: false } : null;
    if (isPress && onDraw) surfaceRef.current?.setPointerCapture(event.pointerId);
    reportHover(event);
  };
  const movePointer = (event: PointerEvent) => {
    reportHover(event);
    const press = pressRef.current;
    if (!press || !event.buttons) return;
    const distancePx = Math.hypot(event.clientX - press.event.clientX, event.clientY - press.event.clientY);
    press.isDrag ||= distancePx > MAX_CLICK_DISTANCE_PX;
    if (press.isDrag) onDraw?.(press.point, locateEvent(event), false);
  };
  const endPress = (event: PointerEvent) => {
    const press = pressRef.current;
    pressRef.current = null;
    if (press?.isDrag) onDraw?.(press.point, locateEvent(event), true);
    else if (press && isInside(locateUnclamped(event), props)) onClick?.(press.point);
  };

  return (
    <div class="viewer">
      <div
        ref={surfaceRef}
        class={onDraw || onClick ? "viewer-surface picking" : "viewer-surface"}
        onPointerDown={startPress}
        onPointerMove={movePointer}
        onPointerUp={endPress}
        onPointerLeave={(event) => event.pointerType === "mouse" && onHover?.(null)}
      >
        <canvas ref={canvasRef} role="img" aria-label={label} aria-busy={!image} />
        <svg role="presentation">
          <g transform={transform.toString()}>
            <viewContext.Provider value={{ scale: transform.k, imageSize: { width, height }, locateEvent }}>
              {props.children}
            </viewContext.Provider>
          </g>
        </svg>
      </div>
      <div class="viewer-zoom">
        <Button icon={ZoomOut} label="Zoom out" isRepeatable onClick={() => controls.zoomBy(1 / ZOOM_STEP)} />
        <span>{Math.round(transform.k * 100)}%</span>
        <Button icon={ZoomIn} label="Zoom in" isRepeatable onClick={() => controls.zoomBy(ZOOM_STEP)} />
        <Button icon={Maximize} label="Fit the image" onClick={controls.zoomToFit} />
      </div>
    </div>
  );
}
