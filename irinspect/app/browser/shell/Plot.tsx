import "uplot/dist/uPlot.min.css";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { useElementSize } from "./hooks.ts";

interface PlotProps {
  label: string;
  height: number;
  data: uPlot.AlignedData;
  /** The plot is rebuilt when this object changes, so it must be a constant or memoised. */
  options: Omit<uPlot.Options, "width" | "height">;
}

/** A uPlot chart as wide as its parent. */
export function Plot({ label, height, data, options }: PlotProps) {
  const containerRef = useRef<HTMLDivElement>(null);
  const plotRef = useRef<uPlot>(null);
  const { width } = useElementSize(containerRef);
  useLayoutEffect(() => {
    const plot = new uPlot({ ...options, width, height }, data, containerRef.current as HTMLElement);
    plotRef.current = plot;
    return () => plot.destroy();
  }, [options, width, height]);
  useLayoutEffect(() => plotRef.current?.setData(data), [data]);
  return <div ref={containerRef} class="plot" role="img" aria-label={label} />;
}
