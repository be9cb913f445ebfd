"""CSV and xlsx tables as users save them: any delimiter and letter case, empty rows, a title above the header."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.settings import normalise_name
from irinspect.storage.bounded_reads import read_bounded_bytes
from irinspect.storage.spreadsheets import DELIMITERS, decode_text, split_rows
from irinspect.storage.workbook_reader import EMPTY_CELL, Cell, is_workbook, read_worksheet_cells

MAX_TABLE_BYTES = 256 * 2**20
MAX_ROWS_TO_HEADER = 40
"""The header must be among this many non-empty rows."""
_DELIMITER_SAMPLE_LENGTH = 20_000


class TableRow(NamedTuple):
    """A non-empty row, with its number in the worksheet or the number of its first line in the CSV file."""

    number: int
    cells: list[Cell]

    @property
    def texts(self) -> list[str]:
        """The cells as they are shown."""
        return [cell.text for cell in self.cells]

    def get_cell(self, index: int) -> Cell:
        """Return the cell at `index`, which is empty past the end of the row."""
        return self.cells[index] if index < len(self.cells) else EMPTY_CELL


def read_tables(
    path: Path,
    score_header: Callable[[list[str]], int],
    encoding: str | None = None,
    encoding_option: str | None = None,
) -> dict[str, list[TableRow]]:
    """Read a CSV file, or every visible worksheet of a workbook.

    Args:
        path: The file.
        score_header: Counts the expected column names in a row. The CSV delimiter with the highest count is used.
        encoding: The encoding of a CSV file that is not Unicode.
        encoding_option: The option that sets `encoding`, for the error message.

    Returns:
        The non-empty rows of each worksheet, by its name. The name is empty for a CSV file.

    Raises:
        FileError: The file cannot be read or decoded, has an unclosed quote, or exceeds a limit.
    """
    data = read_bounded_bytes(path, MAX_TABLE_BYTES)
    try:
        if is_workbook(data):
            tables = {name: enumerate(rows, 1) for name, rows in read_worksheet_cells(data).items()}
            return {name: _drop_empty_rows(rows) for name, rows in tables.items()}
        text = decode_text(data, encoding, encoding_option)
        return {"": _drop_empty_rows(_parse_csv(text, select_delimiter(text, score_header)))}
    except InputError as error:
        raise FileError(path, str(error)) from None


def read_columns(
    path: Path, columns: Sequence[str], encoding: str | None = None, encoding_option: str | None = None
) -> list[tuple[int, list[str]]]:
    """Read named columns from a CSV file, or from every worksheet that has them all.

    Args:
        path: The file.
        columns: The column names, which match in any letter case.
        encoding: The encoding of a CSV file that is not Unicode.
        encoding_option: The option that sets `encoding`, for the error message.

    Returns:
        The row number and the cells of `columns`, for each row below the header that holds any of them.

    Raises:
        FileError: The file cannot be read, lacks the header, or has a formula with no result in those columns.
    """
    names = [normalise_name(column) for column in columns]

    def is_header(texts: list[str]) -> bool:
        return set(names) <= set(map(normalise_name, texts))

    records, has_header = [], False
    for rows in read_tables(path, is_header, encoding, encoding_option).values():
        if not (header := next((row for row in rows[:MAX_ROWS_TO_HEADER] if is_header(row.texts)), None)):
            continue
        has_header, indices = True, [list(map(normalise_name, header.texts)).index(name) for name in names]
        for row in rows:
            cells = [row.get_cell(index) for index in indices]
            if row.number > header.number and row.cells != header.cells and any(cell.text for cell in cells):
                if error_message := max(cell.error_message for cell in cells):
                    raise FileError(path, f"{error_message}.")
                records.append((row.number, [cell.text for cell in cells]))
    if not has_header:
        raise FileError(path, f"has no header row with the columns {', '.join(columns)}.")
    return records


def _drop_empty_rows(rows: Iterator[tuple[int, list[Cell]]]) -> list[TableRow]:
    return [TableRow(number, cells) for number, cells in rows if any(cell.text for cell in cells)]


def select_delimiter(text: str, score_header: Callable[[list[str]], int]) -> str:
    """Return the delimiter of the CSV `text` with which `score_header` finds the most column names."""
    lines = text[:_DELIMITER_SAMPLE_LENGTH].splitlines()
    lines = [line for line in lines if line.strip(f'{DELIMITERS} "')][:MAX_ROWS_TO_HEADER]

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        score = sum(map(score_header, split_rows(lines, delimiter)))
        return score, sum(delimiter in line for line in lines)

    return max(DELIMITERS, key=score_delimiter)


def _parse_csv(text: str, delimiter: str) -> Iterator[tuple[int, list[Cell]]]:
    """Yield the first line number and the cells of each record."""
    lines = io.StringIO(text + "\n", newline=None).readlines()
    reader, line_index = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    with suppress(csv.Error):  # a cell over the csv module's size limit
        for texts in reader:
            is_multiline = any("\n" in cell_text for cell_text in texts)
            if is_multiline and _has_unclosed_quote(lines[line_index : reader.line_num], delimiter, len(texts)):
                break
            yield line_index + 1, [Cell(cell_text.strip()) if cell_text else EMPTY_CELL for cell_text in texts]
            line_index = reader.line_num
    if line_index < len(lines):
        raise InputError(f'line {line_index + 1} has a quote (") that is not closed; close it or remove it.')


def _has_unclosed_quote(lines: list[str], delimiter: str, cell_count: int) -> bool:
    """Return whether the `lines` of one record are several rows, joined by a stray quote."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # A second stray quote, such as an inch mark in the same column, closes the first. Each line is then a whole row.
    return cell_count > 1 and all(line.count(delimiter) == cell_count - 1 for line in lines if line.strip())
