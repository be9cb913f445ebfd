// Spots, boxes and lines: their state, their overlay and their table.
import { X } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type uPlot from "uplot";
import { formatCelsius } from "../review/format.ts";
import { Button } from "../shell/components.tsx";
import { Plot } from "../shell/Plot.tsx";
import { type Point, toPixel, toPixelCentre } from "../viewer/geometry.ts";
import { Anchor, Handle, Label } from "../viewer/overlay.tsx";
import { type Grid, iterateBox, listLinePixels, type Statistics } from "./grid.ts";

export type Shape = "spot" | "box" | "line";

export interface Measurement {
  shape: Shape;
  name: string;
  /** Pixels. They are equal for a spot. */
  start: Point;
  end: Point;
}

/** Formats a reading of the frame, as a lower bound where that is clipped. */
export type FormatReading = (valueC: number) => string;

const NAME_PREFIXES = { spot: "Sp", box: "Bx", line: "Li" };
const AXIS_FONT = "11px Inter";
const PROFILE_OPTIONS: Omit<uPlot.Options, "width" | "height"> = {
  scales: { x: { time: false } },
  cursor: { y: false, drag: { x: false } },
  axes: [
    { font: AXIS_FONT, size: 24, gap: 0, ticks: { show: false } },
    {
      font: AXIS_FONT,
      size: 52,
      space: 24,
      ticks: { show: false },
      values: (_, ticks) => ticks.map((tick) => `${tick} °C`),
    },
  ],
  series: [
    { label: "Pixel" },
    { label: "Temperature", stroke: "#1a5fc4", width: 2, value: (_, value) => formatCelsius(value) },
  ],
};

/** Return the measurements stored under `storageKey`, and their setter. They last as long as the tab. */
export function useMeasurements(storageKey: string): [Measurement[], (measurements: Measurement[]) => void] {
  const [writeCount, setWriteCount] = useState(0);
  const measurements = useMemo(() => JSON.parse(sessionStorage.getItem(storageKey) ?? "[]"), [storageKey, writeCount]);
  const setMeasurements = (newMeasurements: Measurement[]) => {
    sessionStorage.setItem(storageKey, JSON.stringify(newMeasurements));
    setWriteCount((count) => count + 1);
  };
  return [measurements, setMeasurements];
}

/** Return a measurement with a name that none of `others` has. */
export function createMeasurement(shape: Shape, start: Point, end: Point, others: Measurement[]): Measurement {
  let number = 1;
  while (others.some((other) => other.name === NAME_PREFIXES[shape] + number)) number++;
  return { shape, name: NAME_PREFIXES[shape] + number, start, end };
}

function useStatistics(grid: Grid, { shape, start, end }: Measurement): Statistics {
  const listPixels = shape === "box" ? iterateBox : listLinePixels;
  return useMemo(() => grid.computeStatistics(listPixels(start, end)), [grid, shape, start.x, start.y, end.x, end.y]);
}

interface MeasurementProps {
  grid: Grid;
  measurement: Measurement;
  formatReading: FormatReading;
}

/** A measurement on the image. With `onChange`, its points can be dragged. */
export function MeasurementOverlay(props: MeasurementProps & { onChange?: (measurement: Measurement) => void }) {
  const { grid, measurement, formatReading, onChange } = props;
  const { shape, name, start, end } = measurement;
  const { maxC, hottest } = useStatistics(grid, measurement);
  const [startCentre, endCentre] = [toPixelCentre(start), toPixelCentre(end)];
  const corner = { x: Math.min(start.x, end.x), y: Math.min(start.y, end.y) };
  const movePoint = (key: "start" | "end", point: Point) => {
    const pixel = toPixel(point, grid);
    onChange?.(shape === "spot" ? { ...measurement, start: pixel, end: pixel } : { ...measurement, [key]: pixel });
  };
  return (
    <g class="measurement">
      {shape === "box" && (
        <rect
          class="overlay-shape"
          {...corner}
          width={Math.abs(end.x - start.x) + 1}
          height={Math.abs(end.y - start.y) + 1}
        />
      )}
      {shape === "line" && (
        <line class="overlay-shape" x1={startCentre.x} y1={startCentre.y} x2={endCentre.x} y2={endCentre.y} />
      )}
      {!Number.isNaN(maxC) && (
        <Anchor {...toPixelCentre(hottest)}>
          <path class="overlay-shape" d="M-9 0h6M3 0h6M0-9v6M0 3v6" />
        </Anchor>
      )}
      {onChange && (
        <Handle {...startCentre} onDrag={(point) => movePoint("start", point)}>
          {shape === "spot" ? <g /> : undefined}
        </Handle>
      )}
      {onChange && shape !== "spot" && <Handle {...endCentre} onDrag={(point) => movePoint("end", point)} />}
      <Label {...(shape === "box" ? corner : startCentre)} dx={8} dy={-8} text={`${name} ${formatReading(maxC)}`} />
    </g>
  );
}

function MeasurementRow({ grid, measurement, formatReading, onDelete }: MeasurementProps & { onDelete: () => void }) {
  const { minC, maxC, meanC } = useStatistics(grid, measurement);
  const isSpot = measurement.shape === "spot";
  return (
    <tr>
      <th scope="row">{measurement.name}</th>
      <td class="number">{formatReading(maxC)}</td>
      <td class="number">{!isSpot && formatReading(minC)}</td>
      <td class="number">{!isSpot && formatCelsius(meanC)}</td>
      <td class="number">
        <Button variant="quiet" icon={X} label={`Delete ${measurement.name}`} onClick={onDelete} />
      </td>
    </tr>
  );
}

function LineProfile({ grid, line }: { grid: Grid; line: Measurement }) {
  const data = useMemo((): uPlot.AlignedData => {
    const readings = listLinePixels(line.start, line.end).map((pixel) => grid.getReading(pixel));
    return [[...readings.keys()], readings.map((reading) => (Number.isNaN(reading) ? null : reading))];
  }, [grid, line]);
  return <Plot label={`Temperature profile of ${line.name}`} height={120} data={data} options={PROFILE_OPTIONS} />;
}

interface MeasurementTableProps extends Omit<MeasurementProps, "measurement"> {
  measurements: Measurement[];
  onChange: (measurements: Measurement[]) => void;
}

export function MeasurementTable({ measurements, onChange, ...props }: MeasurementTableProps) {
  const lines = measurements.filter(({ shape }) => shape === "line");
  return (
    <div class="measurement-results">
      <table aria-label="Measurements">
        <thead>
          <tr>
            <td />
            <th class="number">Maximum</th>
            <th class="number">Minimum</th>
            <th class="number">Mean</th>
            <td />
          </tr>
        </thead>
        <tbody>
          {measurements.map((measurement) => (
            <MeasurementRow
              key={measurement.name}
              {...props}
              measurement={measurement}
              onDelete={() => onChange(measurements.filter((other) => other !== measurement))}
            />
          ))}
        </tbody>
      </table>
      {lines.map((line) => (
        <figure key={line.name}>
          <figcaption>{line.name}</figcaption>
          <LineProfile grid={props.grid} line={line} />
        </figure>
      ))}
    </div>
  );
}
