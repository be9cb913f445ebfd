// The palette, the level and the span, and the colour bar that shows them.
import { signal } from "@preact/signals";
import { useState } from "preact/hooks";
import type { Frame } from "../review/types.ts";
import { Button } from "../shell/components.tsx";
import { useJson } from "../shell/hooks.ts";
import type { Palette } from "./grid.ts";

type Range = [minC: number, maxC: number];

export interface ColourScale {
  palettes: Record<string, Palette>;
  palette?: Palette;
  rangeC: Range;
  /** With null, the frame's default range applies. */
  setRange: (rangeC: Range | null) => void;
}

const MIN_SPAN_K = 0.5;
const TICK_COUNT = 6;
const paletteTitle = signal(localStorage.getItem("palette") ?? "Iron");
let cachedPalettes: ColourScale["palettes"] = {};

/** Return the scale of `frame`. The palette is the same for all frames; the range is reset for each. */
export function useColourScale(frame: Frame): ColourScale {
  const [override, setOverride] = useState<{ imageVersion: string; rangeC: Range | null } | null>(null);
  cachedPalettes = useJson<ColourScale["palettes"]>("/api/frames/palettes").data ?? cachedPalettes;
  return {
    palettes: cachedPalettes,
    palette: cachedPalettes[paletteTitle.value] ?? Object.values(cachedPalettes)[0],
    rangeC: (override?.imageVersion === frame.image_version && override.rangeC) || (frame.scale_range_c ?? [0, 1]),
    setRange: (rangeC) => setOverride({ imageVersion: frame.image_version, rangeC }),
  };
}

/** A number that applies while it is typed. What is typed stays as it is until the field loses the focus. */
function LiveNumberInput(props: { label: string; value: number; min?: number; onChange: (value: number) => void }) {
  const { label, value, min = Number.NEGATIVE_INFINITY, onChange } = props;
  const [text, setText] = useState<string | null>(null);
  return (
    <label>
      {label}
      <input
        type="number"
        step="any"
        value={text ?? Number(value.toFixed(1))}
        onInput={({ currentTarget }) => {
          setText(currentTarget.value);
          if (currentTarget.valueAsNumber >= min) onChange(currentTarget.valueAsNumber);
        }}
        onBlur={() => setText(null)}
      />
    </label>
  );
}

export function ColourScaleControls({ frame, scale }: { frame: Frame; scale: ColourScale }) {
  const [minC, maxC] = scale.rangeC;
  const [levelC, spanK] = [(minC + maxC) / 2, maxC - minC];
  const setLevelAndSpan = (level: number, span: number) => scale.setRange([level - span / 2, level + span / 2]);
  const showFullRange = () => {
    const [frameMinC, frameMaxC] = [frame.min_c ?? minC, frame.max_c ?? maxC];
    scale.setRange([frameMinC, Math.max(frameMaxC, frameMinC + MIN_SPAN_K)]);
  };
  return (
    <div class="scale-controls">
      <select
        aria-label="Palette"
        value={paletteTitle.value}
        onChange={({ currentTarget }) => {
          paletteTitle.value = currentTarget.value;
          localStorage.setItem("palette", currentTarget.value);
        }}
      >
        {Object.keys(scale.palettes).map((title) => (
          <option key={title}>{title}</option>
        ))}
      </select>
      <LiveNumberInput label="Level, °C" value={levelC} onChange={(level) => setLevelAndSpan(level, spanK)} />
      <LiveNumberInput
        label="Span, K"
        value={spanK}
        min={MIN_SPAN_K}
        onChange={(span) => setLevelAndSpan(levelC, span)}
      />
      <Button variant="quiet" title="Restore the default level and span" onClick={() => scale.setRange(null)}>
        Auto
      </Button>
      <Button variant="quiet" title="From the coldest to the hottest pixel" onClick={showFullRange}>
        Full range
      </Button>
    </div>
  );
}

export function ColourBar({ frame, scale }: { frame: Frame; scale: ColourScale }) {
  const [minC, maxC] = scale.rangeC;
  const stops = scale.palette?.filter((_, index) => index % 15 === 0).map((colour) => `rgb(${colour})`);
  const ticks = Array.from({ length: TICK_COUNT }, (_, index) => maxC - (index * (maxC - minC)) / (TICK_COUNT - 1));
  const isSaturated = (frame.max_c ?? maxC) > maxC;
  return (
    <div class="colour-bar" role="img" aria-label={`Colour scale, ${minC.toFixed(1)} to ${maxC.toFixed(1)} °C`}>
      <span class="colour-bar-unit">°C</span>
      <div class="colour-bar-gradient" style={{ background: `linear-gradient(to top, ${stops})` }} />
      <div class="colour-bar-ticks">
        {ticks.map((tick, index) => (
          <span key={index}>{(index === 0 && isSaturated ? "≥" : "") + tick.toFixed(1)}</span>
        ))}
      </div>
    </div>
  );
}
