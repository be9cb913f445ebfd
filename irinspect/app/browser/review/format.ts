import type { Fault, Observation } from "./types.ts";

export const STATUS_TITLES = { "": "To review", accepted: "Accepted", rejected: "Rejected" };
const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

const formatValue = (value: number | null, unit: string, isLowerBound: boolean) =>
  value === null || Number.isNaN(value) ? "–" : `${isLowerBound ? "≥\u00a0" : ""}${value.toFixed(1)}\u00a0${unit}`;

export const formatCelsius = (value: number | null, isLowerBound = false) => formatValue(value, "°C", isLowerBound);
export const formatKelvin = (value: number | null, isLowerBound = false) => formatValue(value, "K", isLowerBound);
export const formatDifference = ({ delta_k, at_least }: Observation) => formatKelvin(delta_k, at_least);
export const formatTime = (isoText: string) => timeFormat.format(new Date(isoText));
export const formatCount = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Return the names that the user gave to `fault`, or else what the model saw there. */
export function formatFaultTitle(fault: Fault): string {
  const names = [
    fault.asset,
    fault.part || (!fault.asset && fault.detected_part),
    fault.phase && `phase ${fault.phase}`,
  ];
  const title = names.filter(Boolean).join(", ") || "hot spot";
  return fault.asset ? title : title.replace(/^./, (letter) => letter.toUpperCase());
}
