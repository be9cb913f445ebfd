// The tools that take one or two pixels, from the pointer or from a cursor that the arrow keys move.
import { CirclePlus, Crosshair, type LucideIcon, ScanSearch, Slash, Square } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Point } from "../viewer/geometry.ts";

export type ToolName = "spot" | "box" | "line" | "reference" | "finding";

interface Tool {
  title: string;
  shortcut: string;
  icon: LucideIcon;
  /** The instruction for each pixel that it takes. */
  prompts: string[];
}

export const TOOLS: Record<ToolName, Tool> = {
  spot: { title: "Spot", shortcut: "1", icon: Crosshair, prompts: ["Select a pixel."] },
  box: {
    title: "Box",
    shortcut: "2",
    icon: Square,
    prompts: ["Drag a box, or select a corner.", "Select the opposite corner."],
  },
  line: {
    title: "Line profile",
    shortcut: "3",
    icon: Slash,
    prompts: ["Drag a line, or select its start.", "Select its end."],
  },
  reference: {
    title: "Move reference",
    shortcut: "F",
    icon: ScanSearch,
    prompts: ["Select the new reference: the same part of a healthy phase."],
  },
  finding: {
    title: "Add finding",
    shortcut: "N",
    icon: CirclePlus,
    prompts: ["Select the hot spot.", "Select its reference: the same part of a healthy phase."],
  },
};

export interface ToolState {
  name: ToolName;
  cursor: Point;
  /** The first pixel of a tool that takes two. */
  start?: Point;
}

/** Return the active tool and its setter. The tool ends when `contextKey` changes. */
export function useTool(contextKey: string): [ToolState | null, (tool: ToolState | null) => void] {
  const [state, setState] = useState<{ contextKey: string; tool: ToolState | null }>({ contextKey, tool: null });
  if (state.contextKey !== contextKey) setState({ contextKey, tool: null });
  return [state.contextKey === contextKey ? state.tool : null, (tool) => setState({ contextKey, tool })];
}

/** Return shortcuts that call `move` with a step of one pixel, or of ten with Shift. */
export function buildArrowShortcuts(move: (dx: number, dy: number) => void): Record<string, () => void> {
  const directions = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] } as const;
  return Object.fromEntries(
    Object.entries(directions).flatMap(([key, [dx, dy]]) => [
      [key, () => move(dx, dy)],
      [`Shift+${key}`, () => move(10 * dx, 10 * dy)],
    ]),
  );
}
