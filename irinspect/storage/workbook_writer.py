"""xlsx files in which text is never interpreted as a formula, a link or a number."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from irinspect.storage.atomic_writes import write_atomically

type Worksheet = tuple[Sequence[str], Iterable[Iterable[object]]]
"""The column names and the rows of cells."""

MAX_ROWS_PER_WORKSHEET = 1_048_575  # Excel's limit, without the header
_COLUMN_WIDTHS = {"file": 34, "reason": 90, "message": 70, "comment": 40, "action": 30, "qualifiers": 24, "asset": 20}
_MIN_COLUMN_WIDTH, _WRAPPED_COLUMN_WIDTH = 12, 15


def write_workbook(
    path: Path,
    worksheets: Mapping[str, Worksheet],
    *,
    column_widths: Mapping[str, int] | None = None,
    cell_colours: Mapping[str, str] | None = None,
) -> None:
    """Write a workbook atomically, one row at a time. Rows past Excel's limit continue in a further worksheet.

    Args:
        path: A new file, or a temporary path of `OutputDirectory.write_file`.
        worksheets: The tables, by title.
        column_widths: Widths in characters, by column name. With them, headers and text wrap.
        cell_colours: Background colours, such as `#b3131b`, by the text of a cell. That text is then white.
    """
    import xlsxwriter

    with (
        write_atomically(path) as temporary_path,
        xlsxwriter.Workbook(temporary_path, {"constant_memory": True}) as workbook,
    ):
        wrapping = {"text_wrap": True, "valign": "top"} if column_widths else {}
        header_format = workbook.add_format({"bold": True, "bg_color": "#e8ecef"} | wrapping)
        column_format = workbook.add_format(wrapping) if wrapping else None
        cell_formats = {
            text: workbook.add_format({"bold": True, "font_color": "#ffffff", "bg_color": colour} | wrapping)
            for text, colour in (cell_colours or {}).items()
        }

        def add_worksheet(title: str, columns: Sequence[str]) -> xlsxwriter.worksheet.Worksheet:
            worksheet = workbook.add_worksheet(title)
            worksheet.write_row(0, 0, columns, header_format)
            worksheet.freeze_panes(1, 1)
            worksheet.autofilter(0, 0, 0, len(columns) - 1)
            for index, name in enumerate(columns):
                default_width = _WRAPPED_COLUMN_WIDTH if wrapping else max(len(name) + 4, _MIN_COLUMN_WIDTH)
                width = (column_widths or _COLUMN_WIDTHS).get(name, default_width)
                worksheet.set_column(index, index, width, column_format)
            return worksheet

        for title, (columns, rows) in worksheets.items():
            worksheet = add_worksheet(title, columns)
            for index, row in enumerate(rows):
                worksheet_index, row_index = divmod(index, MAX_ROWS_PER_WORKSHEET)
                if worksheet_index and not row_index:
                    worksheet = add_worksheet(f"{title} {worksheet_index + 1}", columns)
                for column_index, cell in enumerate(row):
                    if isinstance(cell, str):  # a lone surrogate, as in an undecodable file name, has no UTF-8 form
                        text = cell.encode(errors="backslashreplace").decode()
                        worksheet.write_string(row_index + 1, column_index, text, cell_formats.get(text))
                    elif cell is not None:
                        worksheet.write(row_index + 1, column_index, cell)
