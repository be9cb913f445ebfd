import type { ComponentChildren } from "preact";

interface ListRowProps {
  /** The colour of the bar at its left edge. */
  colour?: string;
  title: string;
  value: string;
  subtitle: string;
  caption?: string;
  status?: ComponentChildren;
  isStruckOut?: boolean;
}

/** The content of a row in the list of faults or of frames. */
export function ListRow({ colour, title, value, subtitle, caption, status, isStruckOut }: ListRowProps) {
  return (
    <div class={isStruckOut ? "list-row struck-out" : "list-row"} style={{ borderLeftColor: colour }}>
      <b class="list-row-title truncated" title={title}>
        {title}
      </b>
      <span class="truncated">{subtitle}</span>
      <b class="number">{value}</b>
      <span class="muted truncated" title={caption}>
        {caption}
      </span>
      <span class="list-row-status">{status}</span>
    </div>
  );
}
