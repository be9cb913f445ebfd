"""Bounded reading of xlsx workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, time
from itertools import islice
from typing import Any, NamedTuple

from irinspect.runtime.errors import InputError
from irinspect.storage.number_formats import format_date, format_number, format_quantity

MAX_CELLS = 30_000_000
MAX_MERGED_CELLS = 1_000_000
MAX_UNPACKED_BYTES = 512 * 2**20
_MAX_COLUMNS = 8192


class Cell(NamedTuple):
    """One cell of a table.

    Attributes:
        text: The content as a spreadsheet shows it.
        exact_text: Of a number, its unrounded value with the unit that it is shown in. Otherwise empty.
        error_message: Why the content is unknown, if it is. Only an error where the cell is used.
    """

    text: str = ""
    exact_text: str = ""
    error_message: str = ""


EMPTY_CELL = Cell()


def is_workbook(data: bytes) -> bool:
    """Return whether `data` is the content of an xlsx file."""
    return data.startswith(b"PK\3\4") and b"xl/workbook" in data


def read_worksheet_values(data: bytes) -> Iterator[list[list[str]]]:
    """Yield the rows of each visible worksheet in `data`. A number is unrounded, with the unit that it is shown in.

    Raises:
        InputError: The workbook is corrupt or exceeds a limit.
    """
    with _open_worksheets(data) as (_, worksheets):
        for worksheet in worksheets:
            yield _read_rows(worksheet, _format_value)


def read_worksheet_cells(data: bytes) -> dict[str, list[list[Cell]]]:
    """Return the rows of each visible worksheet in `data`, by its name. A merged cell repeats in each of its rows.

    Raises:
        InputError: The workbook is corrupt or exceeds a limit.
    """
    with _open_worksheets(data) as (archive, worksheets):
        rows_by_name = {worksheet.title: _read_rows(worksheet, _convert_cell) for worksheet in worksheets}
        for worksheet in worksheets:
            _apply_formulas_and_merges(archive, worksheet, rows_by_name[worksheet.title])
    return rows_by_name


def find_worksheet_member(data: bytes, worksheet_name: str) -> str:
    """Return the name of the archive member that holds the visible worksheet `worksheet_name` of `data`."""
    with _open_worksheets(data) as (_, worksheets):
        return {worksheet.title: worksheet for worksheet in worksheets}[worksheet_name]._worksheet_path


@contextmanager
def _open_worksheets(data: bytes) -> Iterator[tuple[zipfile.ZipFile, list[Any]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"unpacks to over the limit of {MAX_UNPACKED_BYTES >> 20} MB.")
            workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            yield archive, [worksheet for worksheet in workbook.worksheets if worksheet.sheet_state == "visible"]
    except (
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        ValueError,
        TypeError,
        SyntaxError,
        EOFError,
        OSError,
    ) as error:
        raise InputError(f"is a damaged workbook ({error}); save it again.") from None


def _read_rows[Value](worksheet: Any, convert_cell: Callable[[Any], Value]) -> list[list[Value]]:
    worksheet.reset_dimensions()
    rows, cell_count = [], 0
    for row in worksheet.iter_rows():
        rows.append([convert_cell(cell) for cell in islice(row, _MAX_COLUMNS)])
        if (cell_count := cell_count + len(row) + 1) > MAX_CELLS:
            raise InputError(f"has over the limit of {MAX_CELLS:,} cells.")
    return rows


def _format_value(cell: Any) -> str:
    if type(cell.value) in (int, float):
        return format_quantity(cell.value, cell.number_format or "")
    return "" if cell.value is None else str(cell.value)


def _convert_cell(cell: Any) -> Cell:
    if type(cell.value) in (int, float):
        return Cell(format_number(cell.value, cell.number_format or ""), _format_value(cell))
    if isinstance(cell.value, date | time):
        return Cell(format_date(cell.value, cell.number_format), f"the date {cell.value}")
    return EMPTY_CELL if cell.value is None else Cell(str(cell.value).strip())


def _apply_formulas_and_merges(archive: zipfile.ZipFile, worksheet: Any, rows: list[list[Cell]]) -> None:
    """Mark the formulas that have no stored result in `rows`, and copy each merged cell down its range.

    openpyxl's read-only mode exposes neither, and its other mode allocates every cell of a merged range.
    """
    from defusedxml.ElementTree import iterparse
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    def set_cell(row_number: int, column_number: int, cell: Cell) -> None:
        row = rows[row_number - 1]
        row += [EMPTY_CELL] * (column_number - len(row))
        row[column_number - 1] = cell

    # Libraries that cannot calculate store no result or 0, and ask for a calculation when the file is opened.
    is_uncalculated = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
    merged_cell_count = 0
    with archive.open(worksheet._worksheet_path) as stream:
        for _, element in iterparse(stream):
            tag = element.tag.rpartition("}")[2]
            if tag == "c" and element.find("{*}f") is not None and (reference := element.get("r")):
                result = element.findtext("{*}v")
                if (not result and element.get("t") != "str") or (is_uncalculated and result == "0"):
                    message = f"cell {reference} holds a formula with no stored result"
                    remedy = "open the workbook in a spreadsheet program and save it, or type the value"
                    cell = Cell(f"={element.findtext('{*}f')}", error_message=f"{message}; {remedy}")
                    row, column = coordinate_to_tuple(reference)
                    set_cell(row, column, cell)
            elif tag == "mergeCell":
                column_number, first_row, _, last_row = range_boundaries(element.get("ref", ""))
                if first_row and column_number and first_row <= len(rows) and column_number <= len(rows[first_row - 1]):
                    row_numbers = range(first_row + 1, min(last_row, len(rows)) + 1)
                    if (merged_cell_count := merged_cell_count + len(row_numbers)) > MAX_MERGED_CELLS:
                        raise InputError(f"has over the limit of {MAX_MERGED_CELLS:,} merged cells.")
                    for row_number in row_numbers:
                        set_cell(row_number, column_number, rows[first_row - 1][column_number - 1])
            elif tag == "row":
                element.clear()
