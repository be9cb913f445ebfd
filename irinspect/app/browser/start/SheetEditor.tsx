// The survey sheet as a grid of text fields. Only the visible rows are rendered.
import { useRef, useState } from "preact/hooks";

const ROW_HEIGHT_PX = 32;
const RENDERED_ROW_COUNT = 40;
const OVERSCAN_ROW_COUNT = 8;
const ROW_STEPS: Record<string, number> = { Enter: 1, ArrowDown: 1, ArrowUp: -1 };
const TEXT_COLUMN_PATTERN = /^(site|bay|asset|thermographer|weather)$/;
export const WHOLE_SURVEY = "all";
export const MAX_CELL_LENGTH = 2000;

export interface SheetTable {
  columns: string[];
  rows: [file: string, ...cells: string[]][];
}

/** Texts by file and then by column. */
export type Cells = Record<string, Record<string, string>>;

interface SheetEditorProps {
  table: SheetTable;
  getCell: (file: string, column: string) => string;
  onChange: (cells: Cells) => void;
}

/** Return the rows that cover `file`, the nearest first: its directories, then the whole survey. */
function listCoveringRows(file: string): string[] {
  const parts = file.replace(/\/$/, "").split("/");
  const directories = parts.slice(1).map((_, index) => `${parts.slice(0, index + 1).join("/")}/`);
  return [...directories.reverse(), WHOLE_SURVEY];
}

export function SheetEditor({ table, getCell, onChange }: SheetEditorProps) {
  const containerRef = useRef<HTMLDivElement>(null);
  const [scrollTop, setScrollTop] = useState(0);
  const columns = table.columns.slice(1);
  const startIndex = Math.max(Math.floor(scrollTop / ROW_HEIGHT_PX) - OVERSCAN_ROW_COUNT, 0);
  const rows = table.rows.slice(startIndex, startIndex + RENDERED_ROW_COUNT);

  const moveFocus = (event: KeyboardEvent, rowIndex: number, columnIndex: number) => {
    const step = ROW_STEPS[event.key];
    if (!step || event.isComposing) return;
    event.preventDefault();
    const input = containerRef.current?.querySelector<HTMLInputElement>(
      `[data-cell="${rowIndex + step},${columnIndex}"]`,
    );
    input?.focus();
    input?.select();
  };
  const pasteCells = (event: ClipboardEvent, rowIndex: number, columnIndex: number) => {
    const text = event.clipboardData?.getData("text/plain") ?? "";
    if (!/[\t\n]/.test(text)) return;
    event.preventDefault();
    const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
    const entries = table.rows.slice(rowIndex, rowIndex + lines.length).map(([file], offset) => {
      const texts = (lines[offset] ?? "").split("\t").slice(0, columns.length - columnIndex);
      return [file, Object.fromEntries(texts.map((cell, index) => [columns[columnIndex + index], cell]))];
    });
    onChange(Object.fromEntries(entries));
  };

  return (
    <div ref={containerRef} class="sheet" onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}>
      <table aria-label="Survey sheet" aria-rowcount={table.rows.length + 1}>
        <thead>
          <tr>
            {table.columns.map((column) => (
              <th key={column} scope="col" class={TEXT_COLUMN_PATTERN.test(column) ? "wide" : undefined}>
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr style={{ height: `${startIndex * ROW_HEIGHT_PX}px` }} />
          {rows.map(([file], offset) => {
            const rowIndex = startIndex + offset;
            const coveringRows = rowIndex ? listCoveringRows(file) : [];
            return (
              <tr key={rowIndex} class={!rowIndex || file.endsWith("/") ? "group" : undefined}>
                <th scope="row" title={file}>
                  <div>
                    <span class="muted">{rowIndex + 2}</span>
                    <span class="truncated">{rowIndex ? file : "Whole survey"}</span>
                  </div>
                </th>
                {columns.map((column, columnIndex) => (
                  <td key={column}>
                    <input
                      aria-label={`${column} of ${file}`}
                      data-cell={`${rowIndex},${columnIndex}`}
                      autocomplete="off"
                      maxLength={MAX_CELL_LENGTH}
                      value={getCell(file, column)}
                      placeholder={coveringRows.map((row) => getCell(row, column)).find(Boolean)}
                      onInput={(event) => onChange({ [file]: { [column]: event.currentTarget.value } })}
                      onKeyDown={(event) => moveFocus(event, rowIndex, columnIndex)}
                      onPaste={(event) => pasteCells(event, rowIndex, columnIndex)}
                    />
                  </td>
                ))}
              </tr>
            );
          })}
          <tr style={{ height: `${(table.rows.length - startIndex - rows.length) * ROW_HEIGHT_PX}px` }} />
        </tbody>
      </table>
    </div>
  );
}
