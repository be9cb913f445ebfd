"""Temperature matrices: exports of FLIR Tools, Fluke SmartView and HIKMICRO Analyzer, as text or as a workbook."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from irinspect.frames.frame import Unit, check_size
from irinspect.frames.matrix_cells import is_number, is_value, parse_cells
from irinspect.frames.stored_grid import StoredGrid
from irinspect.frames.units import find_unit_names
from irinspect.runtime.errors import InputError
from irinspect.storage.spreadsheets import DELIMITERS, decode_text, split_rows
from irinspect.storage.workbook_reader import is_workbook, read_worksheet_values

type _Row = list[str]
MAX_BYTES = 48 * 2**20
_MIN_SIDE = 4
_MIN_SENSOR_WIDTH = 32
_MAX_CAPTION_LENGTH = 1000
_FILE_PATH = re.compile(r"(?<!\S)[^\s\\/]*+[\\/]\S*\.\w+")
_NO_MATRIX = "holds no table of temperatures; export one row of numbers for each row of pixels."


def matches_format(data: bytes) -> bool:
    """Return whether `data` is the content of an exported temperature matrix."""
    is_text = data[:2] in (b"\xff\xfe", b"\xfe\xff") or not re.search(rb"[\0-\x08\x0e-\x19]", data[:4096])
    return is_text or is_workbook(data)


def decode_grid(data: bytes, encoding: str | None = None) -> StoredGrid:
    """Decode a matrix, whose text is in `encoding` if it is not Unicode.

    Raises:
        InputError: The file holds no single complete matrix, names two units, or is not in a known encoding.
    """
    if len(data) > MAX_BYTES:
        raise InputError(f"is over the limit of {MAX_BYTES >> 20} MB for a temperature matrix.")
    rows = next(read_worksheet_values(data), []) if is_workbook(data) else _split_text(decode_text(data, encoding))
    rows = [row for row in rows if any(map(str.strip, row))]
    if is_workbook(data):  # a workbook may omit the empty cells at the end of a row
        width = max(map(len, rows), default=0)
        check_size(max(width, 1), max(len(rows), 1))
        rows = [row + [""] * (width - len(row)) for row in rows]
    start, end = _locate_body(rows)
    _check_body(rows, start, end)
    values, clipped_mask, cell_units = parse_cells(_remove_labels(rows[start:end]))
    unit = _find_unit([*rows[:start], *rows[end:], rows[start][:1], cell_units])
    return StoredGrid(values, "temperature matrix", unit=unit, clipped_mask=clipped_mask)


def _split_text(text: str) -> list[_Row]:
    lines = text.splitlines()
    longest = max(lines[len(lines) // 2 :][:20], key=len, default="")
    unquoted = re.sub(r'"[^"]*"', "", longest)
    has_spaced_numbers = re.search(r"\d +-?\d", unquoted)
    delimiter = next(
        (char for char in DELIMITERS if char in unquoted and not (char == "," and has_spaced_numbers)), " "
    )
    if delimiter == "," and "." not in longest and '"' not in longest and _has_split_decimals(longest.split(",")):
        raise InputError("seems to use commas both between values and for decimals; export it with semicolons or tabs.")
    return list(split_rows(lines, delimiter))


def _has_split_decimals(cells: _Row) -> bool:
    """Whole degrees change slowly along a row, and the digits after them do not."""
    values = np.array([float(cell) for cell in cells if re.fullmatch(r"\s*-?\d+\s*", cell)])
    return len(values) > 7 and np.median(np.abs(np.diff(values))) > 3 + 2 * np.median(np.abs(np.diff(values[::2])))


def _locate_body(rows: list[_Row]) -> tuple[int, int]:
    """Return the range of rows between the title and the footer."""
    indices = [index for index, row in enumerate(rows) if _is_full_row(row)]
    if len(indices) < max(_MIN_SIDE, len(rows) / 4):
        raise InputError(_NO_MATRIX)
    start, end, width = indices[0], indices[-1] + 1, len(rows[indices[len(indices) // 2]])
    is_numbered = _is_numbering(
        _get_filled_cells(rows[end - 1 - index][0] for index in reversed(range(_MIN_SIDE))), None
    )
    while start and not _is_column_numbering(rows[start]) and _is_sparse_row(rows[start - 1], width, is_numbered):
        start -= 1
    while end < len(rows) and _is_sparse_row(rows[end], width, is_numbered):
        end += 1
    return start, end


def _is_full_row(row: _Row) -> bool:
    sample = _get_filled_cells(row[:: max(len(row) // 16, 1)])
    return len(row) >= _MIN_SIDE and sum(map(is_value, sample)) >= max(len(sample) - 1, _MIN_SIDE - 1)


def _is_sparse_row(row: _Row, width: int, is_numbered: bool) -> bool:
    """Whether a row next to the body belongs to it, though its cells are mostly empty or of an unknown kind.

    An unknown kind is then reported, which is better than a silent loss of the row.
    """
    if len(row) != width:
        return False
    cells = _get_filled_cells(row)
    if all(map(is_value, cells)):
        return is_numbered or any(map(str.strip, row[1:]))
    is_one_token = len(cells) >= width - 1 and len(set(cells[1:])) == 1 and not find_unit_names(f"({cells[-1]})")
    return is_one_token or sum(map(is_number, cells)) >= max(_MIN_SIDE, width / 4)


def _check_body(rows: list[_Row], start: int, end: int) -> None:
    width = len(rows[end - 1])
    if start and width <= len(_get_filled_cells(rows[start - 1])) < _MIN_SENSOR_WIDTH:
        raise InputError(_NO_MATRIX)  # a few named columns: some other table
    if any(len(row) != width for row in rows[start + 1 : end]):
        raise InputError("has rows of different lengths, so it is cut short or holds several tables; export it again.")
    if any(len(row) < width and is_number(row[0]) for row in rows[end:]):
        raise InputError("is cut short in its last row; export it again.")
    check_size(width, end - start)


def _remove_labels(body: list[_Row]) -> list[_Row]:
    """Remove the numbering of rows and columns, a column of captions, and empty columns at either side."""
    body = body[1:] if _is_column_numbering(body[0]) else body
    if len(body[0]) != len(body[-1]):
        raise InputError("has a first row of another length than the rest; export it again.")
    first_column = [row[0].strip() for row in body]
    captions = [cell for cell in first_column if not is_value(cell)]
    if len(captions) > 1 and "" in first_column:
        raise InputError("holds several frames; export each as its own file.")
    has_labels = (captions and not any(map(is_number, first_column))) or _is_numbering(first_column)
    columns = range(1 if has_labels else 0, len(body[0]))
    filled_columns = [column for column in columns if any(row[column].strip() for row in body)]
    if len(filled_columns) < _MIN_SIDE:
        raise InputError(_NO_MATRIX)
    return [row[filled_columns[0] : filled_columns[-1] + 1] for row in body]


def _is_column_numbering(row: _Row) -> bool:
    cells = _get_filled_cells(row)
    return len(cells) >= _MIN_SIDE and _is_numbering(cells if is_number(cells[0]) else cells[1:])


def _is_numbering(cells: _Row, first_numbers: tuple[int, ...] | None = (0, 1)) -> bool:
    """Whether `cells` are consecutive integers that start at one of `first_numbers`, or anywhere if that is None."""
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return False
    if not numbers or not numbers[0].is_integer() or (first_numbers and numbers[0] not in first_numbers):
        return False
    return numbers == [numbers[0] + index for index in range(len(numbers))]


def _get_filled_cells(cells: Iterable[str]) -> _Row:
    return [cell for cell in map(str.strip, cells) if cell]


def _find_unit(caption_rows: Sequence[_Row]) -> Unit | None:
    text = " ".join(cell[:_MAX_CAPTION_LENGTH] for row in caption_rows for cell in _get_filled_cells(row))
    named_units = find_unit_names(_FILE_PATH.sub("", text))
    if len(named_units) > 1:
        raise InputError(f"names both {' and '.join(named_units)} as its unit; remove the one that does not apply.")
    return named_units[0] if named_units else None
