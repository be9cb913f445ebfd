// The temperature difference of a fault over the surveys, with the load and the ambient temperature of each.
import { useMemo } from "preact/hooks";
import type uPlot from "uplot";
import { formatCelsius, formatKelvin } from "../review/format.ts";
import { Plot } from "../shell/Plot.tsx";
import { formatDate, type TrendPoint } from "./history.ts";

const DAY_MS = 86_400_000;
const MAX_LABEL_COUNT = 3;
const AXIS_STYLE = { stroke: "#566474", grid: { stroke: "#e8ecf0", width: 1 }, ticks: { show: false } };
const OPTIONS: Omit<uPlot.Options, "width" | "height"> = {
  legend: { show: false },
  cursor: { show: false },
  scales: {
    x: {
      time: false,
      range: (_, min, max) => [min - Math.max((max - min) / 6, DAY_MS), max + Math.max((max - min) / 6, DAY_MS)],
    },
    y: { range: (_, min, max) => [Math.min(min * 1.15, 0), Math.max(max * 1.15, 1)] },
  },
  axes: [
    {
      ...AXIS_STYLE,
      size: 30,
      splits: ({ data: [times] }) => {
        const [first = 0, last = 0] = [times[0], times[times.length - 1]];
        return times.length <= MAX_LABEL_COUNT ? [...new Set([first, last])] : [first, (first + last) / 2, last];
      },
      values: (_, times) => times.map(formatDate),
    },
    { ...AXIS_STYLE, values: (_, values) => values.map((value) => `${value} K`) },
  ],
  series: [{}, { stroke: "#1a5fc4", width: 2, points: { show: true, size: 9, fill: "#1a5fc4" } }],
};

function formatLoad({ load_percent, load_a }: TrendPoint): string {
  if (load_percent !== null) return `${load_percent.toFixed(0)} %`;
  return load_a === null ? "–" : `${load_a} A`;
}

export function Trend({ points }: { points: TrendPoint[] }) {
  const data = useMemo<uPlot.AlignedData>(
    () => [points.map(({ date }) => Date.parse(date)), points.map(({ delta_k }) => delta_k)],
    [points],
  );
  if (points.length === 0) return <p class="muted">No survey of this fault has a date, so there is no trend.</p>;
  return (
    <div class="trend">
      {points.length > 1 && <Plot label="Trend of the difference" height={170} data={data} options={OPTIONS} />}
      <div class="stack compact">
        <table>
          <thead>
            <tr>
              <th>Survey</th>
              {["Difference", "Maximum", "Load", "Ambient"].map((title) => (
                <th key={title} class="number">
                  {title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {points.map((point) => (
              <tr key={point.run_id}>
                <td>{formatDate(point.date)}</td>
                <td class="number">
                  <b>{formatKelvin(point.delta_k)}</b>
                  {!point.is_finding && "*"}
                </td>
                <td class="number">{formatCelsius(point.max_c)}</td>
                <td class="number">{formatLoad(point)}</td>
                <td class="number">{formatCelsius(point.ambient_c)}</td>
              </tr>
            ))}
          </tbody>
        </table>
        {points.some(({ is_finding }) => !is_finding) && (
          <p class="muted small">* Measured at the fault's location. That survey has no finding there.</p>
        )}
      </div>
    </div>
  );
}
